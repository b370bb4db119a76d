/* Cuts off and spoils the small files that plait writes for itself: the journal, and a channel's contact file. */
#include "couple/meet.h"
#include "mpi_test.h"

#include <libdeflate.h>
#include <plait/file.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    OLD_SIZE = 100,
    GROWN_SIZE = 120,
    PATCH = 16
};

/* As docs/journal.md lays it out, with one record. */
typedef struct journal {
    char magic[8];
    int64_t version, inode, birth, old_size, fingerprint, header_crc, unused[57];
    int64_t records_size, new_size, seal_crc, gap;
    char stage[480];
    int64_t offset, size, record_crc;
    char old_bytes[PATCH], new_bytes[PATCH];
} journal;

static char old_file[OLD_SIZE], torn_file[GROWN_SIZE];

static void put(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

static bool file_holds(const char *bytes, size_t size) {
    char found[2 * GROWN_SIZE];
    FILE *file = fopen("file", "rb");
    size_t count = file ? fread(found, 1, sizeof found, file) : 0;
    return file && !fclose(file) && count == size && !memcmp(found, bytes, size);
}

static void add_checksums(journal *made) {
    made->header_crc = libdeflate_crc32(0, made, offsetof(journal, header_crc));
    made->seal_crc = libdeflate_crc32(0, (char *)made + offsetof(journal, records_size), 16);
    uint32_t head = libdeflate_crc32(0, (char *)made + offsetof(journal, offset), 16);
    made->record_crc = libdeflate_crc32(head, (char *)made + offsetof(journal, old_bytes), (size_t)2 * PATCH);
}

static journal sound_journal(void) {
    memset(old_file, 'o', sizeof old_file);
    memset(torn_file, 'o', sizeof torn_file);
    memset(torn_file + 40, 'n', PATCH / 2);
    journal made = {.version = 1, .inode = 1, .old_size = OLD_SIZE, .stage = "P", .offset = 40, .size = PATCH};
    memcpy(made.magic, "PLAITJNL", sizeof made.magic);
    /* So short a file is both its own first part and its last. */
    made.fingerprint = libdeflate_crc32(libdeflate_crc32(0, old_file, OLD_SIZE), old_file, OLD_SIZE);
    made.records_size = sizeof made - offsetof(journal, offset);
    made.new_size = OLD_SIZE;
    memset(made.old_bytes, 'o', PATCH);
    memset(made.new_bytes, 'n', PATCH);
    add_checksums(&made);
    return made;
}

/* The file must be rolled back or left alone. Returns whether it was rolled back. */
static bool recover(const journal *given, size_t size) {
    put("file", torn_file, sizeof torn_file);
    put("file.plait-journal", given, size);
    plait_status status = plait_file_recover(test_context, "file", NULL);
    bool undone = file_holds(old_file, sizeof old_file);
    assert_true(undone ? status == PLAIT_OK : file_holds(torn_file, sizeof torn_file));
    if (status) {
        assert_true(status == PLAIT_ERROR_FORMAT || status == PLAIT_ERROR_UNSUPPORTED);
        assert_non_null(strstr(plait_context_error(test_context), "file.plait-journal"));
    }
    return undone;
}

static void a_cut_off_journal_changes_nothing(void **state) {
    (void)state;
    assert_int_equal(chdir(test_folder), 0);
    journal sound = sound_journal();
    assert_true(recover(&sound, sizeof sound));
    for (size_t size = 0; size < sizeof sound; size += size % 512 < 60 ? 1 : 113)
        assert_false(recover(&sound, size));
}

static void absurd_numbers_with_right_checksums_do_no_harm(void **state) {
    (void)state;
    static const int64_t absurd[] = {INT64_MIN, -1, 0, 1, OLD_SIZE + 1, 32769, (int64_t)1 << 40, INT64_MAX};
    for (int field = 0; field < 6; field++)
        for (size_t at = 0; at < sizeof absurd / sizeof *absurd; at++) {
            journal made = sound_journal();
            int64_t *fields[] = {&made.version,  &made.old_size, &made.records_size,
                                 &made.new_size, &made.offset,   &made.size};
            *fields[field] = absurd[at];
            add_checksums(&made);
            recover(&made, sizeof made);
        }
}

/* No server answers, so the client opens no connection. */
static void try_contact(const char *text, size_t size) {
    put("a.contact", text, size);
    plait_channel channel = {.context = test_context, .stem = "a"};
    char port[MPI_MAX_PORT_NAME] = "";
    pl_enter(test_context, "test");
    pl_meet_by_file(&channel, port);
    assert_int_equal(pl_status(test_context), PLAIT_ERROR_TIMEOUT);
    assert_non_null(strstr(plait_context_error(test_context), "a.contact"));
    assert_string_equal(port, "");
    pl_forgive(test_context);
}

static void a_damaged_contact_file_is_not_followed(void **state) {
    (void)state;
    static const char sound[] = "plait contact 1\n0123456789abcdef\n000000000\nport\n";
    char text[4 * MPI_MAX_PORT_NAME];
    assert_int_equal(chdir(test_folder), 0);
    for (size_t at = 0; at < sizeof sound; at++) {
        try_contact(sound, at);
        memset(text, 'f', sizeof text);
        memcpy(text, sound, at);
        try_contact(text, sizeof text);
        memcpy(text, sound, sizeof sound);
        text[at] = "/\0\xff"[at % 3];
        try_contact(text, sizeof sound);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_cut_off_journal_changes_nothing),
                                       cmocka_unit_test(absurd_numbers_with_right_checksums_do_no_harm),
                                       cmocka_unit_test(a_damaged_contact_file_is_not_followed)};
    return RUN_MPI_TESTS(tests);
}
