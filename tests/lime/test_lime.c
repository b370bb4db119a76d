/* Records, lattices and fields through the public API, judged by the bytes in the file. */
#include "grid.h"
#include "mpi_test.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const plait_file_options quick = {.size = sizeof quick, .replace = 1, .no_sync = 1};
static const lattice gauge = {4, {3, 2, 2, 5}, 72, PLAIT_TYPE_FLOAT64};
static char path[4096];

#define assert_fails(call, status, words)                                                                              \
    do {                                                                                                               \
        assert_int_equal(call, status);                                                                                \
        if (!strstr(plait_context_error(test_context), words))                                                         \
            fail_msg("%s", plait_context_error(test_context));                                                         \
    } while (0)

static plait_lime *create(void) {
    plait_lime *lime = NULL;
    (void)snprintf(path, sizeof path, "%s/a.lime", test_folder);
    assert_ok(plait_lime_create(test_context, path, &quick, &lime));
    return lime;
}

static plait_lime *commit_and_open(plait_lime *lime) {
    assert_ok(plait_lime_commit(lime));
    plait_lime_destroy(lime);
    assert_ok(plait_lime_open(test_context, path, NULL, &lime));
    return lime;
}

static plait_lime_record record_at(const plait_lime *lime, int64_t number) {
    plait_lime_record record = {.size = sizeof record};
    assert_ok(plait_lime_get_record(lime, number, &record));
    return record;
}

static int64_t add_text(plait_lime *lime, const char *type, const char *text, int ends_message) {
    int64_t record = -1;
    assert_ok(plait_lime_add_record(lime, type, (int64_t)strlen(text), ends_message, &record));
    assert_ok(plait_lime_write(lime, record, 0, (int64_t)strlen(text), test_rank == 0 ? text : NULL));
    return record;
}

static void assert_text(plait_lime *lime, int64_t record, const char *expected) {
    char text[64] = "";
    assert_ok(plait_lime_read(lime, record, 0, record_at(lime, record).bytes, text));
    assert_string_equal(text, expected);
}

static double decode(plait_type type, const unsigned char *stored) {
    union {
        uint64_t bits;
        double real;
    } wide;
    union {
        uint32_t bits;
        int32_t integer;
        float real;
    } narrow;
    if (type == PLAIT_TYPE_FLOAT64) {
        memcpy(&wide, stored, 8);
        wide.bits = be64toh(wide.bits);
        return wide.real;
    }
    memcpy(&narrow, stored, 4);
    narrow.bits = be32toh(narrow.bits);
    return type == PLAIT_TYPE_FLOAT32 ? (double)narrow.real : narrow.integer;
}

static void assert_stored(const plait_lime *lime, const plait_lime_field *field) {
    plait_lime_record record = record_at(lime, field->record);
    unsigned char *bytes = malloc((size_t)record.bytes);
    int descriptor = open(path, O_RDONLY);
    int64_t size = (int64_t)plait_type_size(field->stored_type);
    assert_int_equal(pread(descriptor, bytes, (size_t)record.bytes, record.offset), record.bytes);
    for (int64_t i = 0; i < record.bytes / size; i++)
        assert_true(decode(field->stored_type, bytes + i * size) == value_at(i));
    close(descriptor);
    free(bytes);
}

static plait_type random_float(uint64_t *seed) {
    return test_random(seed, 2) ? PLAIT_TYPE_FLOAT32 : PLAIT_TYPE_FLOAT64;
}

static void write_and_read_one_field(uint64_t seed) {
    int ildg = (int)test_random(&seed, 2), integers = !ildg && test_random(&seed, 3) == 0;
    lattice whole = {.axes = ildg ? 4 : 1 + test_random(&seed, 5), .numbers = ildg ? 72 : 1 + test_random(&seed, 25)};
    for (int64_t axis = 0; axis < whole.axes; axis++)
        whole.shape[axis] = 1 + test_random(&seed, whole.axes > 2 ? 6 : 200);
    whole.type = integers ? PLAIT_TYPE_INT32 : random_float(&seed);
    plait_lime_field_options options = {.size = sizeof options,
                                        .format = ildg ? PLAIT_LIME_ILDG : PLAIT_LIME_SCIDAC,
                                        .stored_type = integers ? whole.type : random_float(&seed)};
    part written, read;
    part_create(&whole, &seed, &written);
    plait_lime *lime = create();
    assert_ok((test_random(&seed, 2) ? plait_lime_write_field : plait_lime_write_field_begin)(
        lime, &written.block, whole.type, written.expected, &options));
    lime = commit_and_open(lime);

    plait_lime_field field = {.size = sizeof field};
    assert_ok(plait_lime_get_field(lime, 0, &field));
    assert_int_equal(field.stored_type, options.stored_type);
    assert_memory_equal(field.shape, whole.shape, sizeof whole.shape);
    assert_stored(lime, &field);
    assert_ok(plait_lime_verify_field(lime, 0, 0, NULL));

    whole.type = integers ? whole.type : random_float(&seed);
    part_create(&whole, &seed, &read);
    assert_ok((test_random(&seed, 2) ? plait_lime_read_field : plait_lime_read_field_begin)(lime, 0, &read.block,
                                                                                            whole.type, 0, read.blank));
    assert_ok(plait_lime_end(lime));
    assert_memory_equal(read.blank, read.expected, read.size);
    plait_lime_destroy(lime);
    part_destroy(&written);
    part_destroy(&read);
}

static void a_field_written_on_one_grid_reads_on_another(void **state) {
    (void)state;
    plait_context *usual = test_context;
    for (plait_io io = PLAIT_IO_POSIX; io <= PLAIT_IO_MPIIO; io++) {
        plait_options options = {.size = sizeof options, .io = io, .memory = 1 << 20};
        assert_ok(plait_context_create(MPI_COMM_WORLD, &options, &test_context));
        for (uint64_t seed = 1; seed <= (io == PLAIT_IO_POSIX ? 40 : 10); seed++)
            write_and_read_one_field(seed * 1000 + (uint64_t)test_size * 10 + io);
        plait_context_destroy(test_context);
    }
    test_context = usual;
}

static void records_are_written_in_any_order_and_appended(void **state) {
    (void)state;
    plait_lime *lime = create();
    int64_t first = -1;
    assert_fails(plait_lime_commit(lime), PLAIT_ERROR_ARGUMENT, "needs a record");
    assert_ok(plait_lime_add_record(lime, "first", 9, 0, &first));
    add_text(lime, "empty", "", 1);
    add_text(lime, "last", "end", 0);
    assert_ok(plait_lime_write(lime, first, 3, 3, "dXf"));
    assert_ok(plait_lime_write_begin(lime, first, 0, 3, "abc"));
    assert_fails(plait_lime_commit(lime), PLAIT_ERROR_ARGUMENT, "3 bytes at offset 6 of record 0 (first)");
    assert_fails(plait_lime_write(lime, first, 6, 4, "ghij"), PLAIT_ERROR_ARGUMENT, "do not lie in record 0");
    assert_ok(plait_lime_write(lime, first, 4, 5, "efghi"));
    plait_lime_destroy(commit_and_open(lime));

    assert_ok(plait_lime_append(test_context, path, &quick, &lime));
    assert_fails(plait_lime_write(lime, 0, 0, 1, "x"), PLAIT_ERROR_ARGUMENT, "record 0");
    add_text(lime, "last", "more", 0);
    lime = commit_and_open(lime);
    assert_text(lime, 0, "abcdefghi");
    assert_text(lime, plait_lime_find(lime, "last", 3), "more");
    char middle[4] = "";
    assert_ok(plait_lime_read_begin(lime, 0, 2, 3, middle));
    assert_ok(plait_lime_end(lime));
    assert_string_equal(middle, "cde");
    assert_int_equal(plait_lime_record_count(lime), 4);
    for (int64_t i = 0; i < 4; i++) {
        assert_int_equal(record_at(lime, i).message, ((int[]){0, 0, 1, 2})[i]);
        assert_int_equal(record_at(lime, i).begins_message, i != 1);
        assert_int_equal(record_at(lime, i).ends_message, i != 0);
    }
    plait_lime_destroy(lime);
}

static void a_record_after_a_nonblocking_lattice_lands_after_it(void **state) {
    (void)state;
    uint64_t seed = 5;
    part written, read;
    part_create(&gauge, &seed, &written);
    part_create(&gauge, &seed, &read);
    plait_lime *lime = create();
    int64_t record = -1;
    assert_ok(plait_lime_add_record(lime, "lattice", 3 + 60 * 576, 0, &record));
    assert_ok(plait_lime_write(lime, record, 0, 3, "odd"));
    assert_ok(plait_lime_write_lattice_begin(lime, record, 3, &written.block, written.expected));
    add_text(lime, "after", "text", 1);
    lime = commit_and_open(lime);
    assert_ok(plait_lime_read_lattice(lime, record, 3, &read.block, read.blank));
    assert_memory_equal(read.blank, read.expected, read.size);
    assert_text(lime, 1, "text");
    assert_fails(plait_lime_read_lattice(lime, record, 4, &read.block, read.blank), PLAIT_ERROR_ARGUMENT, "do not lie");
    plait_lime_destroy(lime);
    part_destroy(&written);
    part_destroy(&read);
}

static void flip_bit(int64_t offset) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0) {
        unsigned char byte = 0;
        int descriptor = open(path, O_RDWR);
        assert_int_equal(pread(descriptor, &byte, 1, offset), 1);
        byte ^= 1;
        assert_int_equal(pwrite(descriptor, &byte, 1, offset), 1);
        close(descriptor);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void reading_checks_the_lattice_and_the_checksum(void **state) {
    (void)state;
    uint64_t seed = 6;
    part mine;
    part_create(&gauge, &seed, &mine);
    plait_lime *lime = create();
    assert_ok(plait_lime_write_field(lime, &mine.block, gauge.type, mine.expected, NULL));
    lime = commit_and_open(lime);
    double site[72];
    plait_file_block corner = {sizeof corner, 4, 576, gauge.shape, (int64_t[4]){0}, .count = (int64_t[]){1, 1, 1, 1}};
    assert_ok(plait_lime_read_field(lime, 0, &corner, gauge.type, 0, site));
    assert_true(site[71] == value_at(71));
    assert_fails(plait_lime_read_field(lime, 0, &corner, PLAIT_TYPE_FLOAT32, 0, site), PLAIT_ERROR_DATA, "144 numbers");
    assert_fails(plait_lime_read_field(lime, 0, &corner, PLAIT_TYPE_INT32, 0, site), PLAIT_ERROR_DATA, "not integers");
    assert_fails(plait_lime_read_field(lime, 1, &corner, gauge.type, 0, site), PLAIT_ERROR_NOT_FOUND, "no field 1");

    flip_bit(record_at(lime, plait_lime_find(lime, "ildg-binary-data", 0)).offset + 59 * 576);
    assert_fails(plait_lime_read_field(lime, 0, &mine.block, gauge.type, 0, mine.blank), PLAIT_ERROR_DATA, "checksum");
    assert_fails(plait_lime_read_field(lime, 0, &corner, gauge.type, 0, site), PLAIT_ERROR_DATA, "checksum");
    assert_ok(plait_lime_read_field(lime, 0, &mine.block, gauge.type, 1, mine.blank));
    corner.shape = (int64_t[]){5, 2, 2, 3};
    assert_fails(plait_lime_read_field(lime, 0, &corner, gauge.type, 0, site), PLAIT_ERROR_DATA, "is 3 x 2 x 2 x 5");
    plait_lime_destroy(lime);
    part_destroy(&mine);
}

static void a_stride_is_for_reads_and_keeps_the_checksum(void **state) {
    (void)state;
    uint64_t seed = 7;
    part mine;
    part_create(&gauge, &seed, &mine);
    plait_lime *lime = create();
    plait_file_block sparse = {sizeof sparse,
                               4,
                               576,
                               gauge.shape,
                               .start = (int64_t[]){0, 1, 0, test_rank % 2},
                               .count = (int64_t[]){2, 1, 1, 2},
                               .stride = (int64_t[]){2, 1, 1, 3}};
    double sites[4][72] = {{0}};
    uint64_t stored[4][72];
    assert_fails(plait_lime_write_field(lime, &sparse, gauge.type, sites, NULL), PLAIT_ERROR_ARGUMENT, "only a read");
    assert_ok(plait_lime_write_field(lime, &mine.block, gauge.type, mine.expected, NULL));
    lime = commit_and_open(lime);
    int64_t record = plait_lime_find(lime, "ildg-binary-data", 0);
    assert_ok(plait_lime_read_field(lime, 0, &sparse, gauge.type, 0, sites));
    assert_ok(plait_lime_read_lattice(lime, record, 0, &sparse, stored));
    for (int64_t at = 0; at < 4; at++) {
        int64_t site = at / 2 * 40 + 10 + test_rank % 2 + at % 2 * 3;
        assert_true(sites[at][71] == value_at(site * 72 + 71));
        assert_true(decode(gauge.type, (const unsigned char *)&stored[at][71]) == sites[at][71]);
    }
    flip_bit(record_at(lime, record).offset + 12 * 576); /* a site that the stride skips */
    assert_fails(plait_lime_read_field(lime, 0, &sparse, gauge.type, 0, sites), PLAIT_ERROR_DATA, "checksum");
    plait_lime_destroy(lime);
    part_destroy(&mine);
}

static void a_bare_record_reads_in_the_precision_of_its_size(void **state) {
    (void)state;
    uint32_t stored[72];
    for (int i = 0; i < 72; i++) {
        memcpy(&stored[i], &(float){(float)i}, 4);
        stored[i] = htobe32(stored[i]);
    }
    plait_lime *lime = create();
    assert_ok(plait_lime_add_record(lime, "ildg-binary-data", sizeof stored, 1, NULL));
    assert_ok(plait_lime_write(lime, 0, 0, sizeof stored, stored));
    lime = commit_and_open(lime);
    double site[72];
    plait_file_block one = {sizeof one, 1, 576, (int64_t[]){1}, (int64_t[]){0}, .count = (int64_t[]){1}};
    assert_ok(plait_lime_read_field(lime, 0, &one, PLAIT_TYPE_FLOAT64, 0, site));
    assert_true(site[71] == 71);
    plait_lime_destroy(lime);
}

static void a_refused_field_leaves_no_trace_and_a_failed_one_no_file(void **state) {
    (void)state;
    double sites[2] = {1e300, 1};
    int64_t count = test_rank == test_size - 1;
    plait_file_block block = {sizeof block, 1, 8, (int64_t[]){2}, (int64_t[]){0}, .count = &count};
    plait_lime_field_options options = {.size = sizeof options, .format = PLAIT_LIME_SCIDAC};
    plait_lime *lime = create();
    add_text(lime, "note", "kept", 0);
    assert_fails(plait_lime_write_field(lime, &block, gauge.type, sites, NULL), PLAIT_ERROR_ARGUMENT, "72 real");
    assert_int_equal(plait_lime_write_field(lime, &block, gauge.type, sites, &options), PLAIT_ERROR_ARGUMENT);
    assert_int_equal(plait_lime_write_field(lime, NULL, gauge.type, sites, &options), PLAIT_ERROR_ARGUMENT);
    if (test_size > 1)
        assert_int_equal(plait_lime_add_record(lime, "x", test_rank, 0, NULL), PLAIT_ERROR_MISMATCH);
    assert_int_equal(plait_lime_record_count(lime), 1);
    count *= 2;
    assert_ok(plait_lime_write_field(lime, &block, gauge.type, sites, &options));
    plait_lime_destroy(commit_and_open(lime));

    assert_ok(plait_lime_append(test_context, path, &quick, &lime));
    assert_ok(plait_lime_write_field(lime, &block, gauge.type, sites, &options));
    plait_lime_destroy(commit_and_open(lime));

    lime = create();
    options.stored_type = PLAIT_TYPE_FLOAT32;
    assert_fails(plait_lime_write_field(lime, &block, gauge.type, sites, &options), PLAIT_ERROR_DATA, "too large");
    assert_fails(plait_lime_commit(lime), PLAIT_ERROR_IO, "failed write");
    plait_lime_destroy(lime);
    assert_ok(plait_lime_open(test_context, path, NULL, &lime));
    assert_int_equal(plait_lime_record_count(lime), 1 + 2 + 4 + 4);
    assert_ok(plait_lime_verify_field(lime, 1, 0, NULL));
    plait_lime_destroy(lime);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_written_on_one_grid_reads_on_another),
        cmocka_unit_test(records_are_written_in_any_order_and_appended),
        cmocka_unit_test(a_record_after_a_nonblocking_lattice_lands_after_it),
        cmocka_unit_test(reading_checks_the_lattice_and_the_checksum),
        cmocka_unit_test(a_stride_is_for_reads_and_keeps_the_checksum),
        cmocka_unit_test(a_bare_record_reads_in_the_precision_of_its_size),
        cmocka_unit_test(a_refused_field_leaves_no_trace_and_a_failed_one_no_file),
    };
    return RUN_MPI_TESTS(tests);
}
