/* Feeds the record and metadata parsers seeded mutations of a sound file. PLAIT_FUZZ_ROUNDS sets how many. */
#include "core/sizes.h"
#include "lime/metadata.h"
#include "mpi_test.h"

#include <string.h>

static const plait_lime_field sound = {
    .stored_type = PLAIT_TYPE_FLOAT32, .axes = 4, .shape = {2, 1, 1, 1}, .site_size = 8};

static void make_sound_file(pl_buffer *file) {
    plait_lime_field_options options = {.datatype = "x", .datacount = 2};
    pl_buffer payload = {0};
    for (pl_role role = 0; role < PL_ROLE_COUNT; role++) {
        pl_lime_compose(test_context, role == PL_ROLE_ETMC_FORMAT ? PL_ROLE_ILDG_FORMAT : role, &sound, &options,
                        &payload);
        pl_lime_record record = {.size = role == PL_ROLE_ILDG_DATA || role == PL_ROLE_SCIDAC_DATA ? 16 : payload.count};
        memcpy(record.type, pl_role_types[role], strlen(pl_role_types[role]));
        pl_lime_encode_header(&record, pl_buffer_extend(test_context, file, PL_LIME_HEADER_SIZE));
        pl_put(test_context, file, payload.items, record.size);
        pl_put(test_context, file, (char[8]){0}, -record.size & 7);
    }
    free(payload.items);
}

static void mutate(pl_buffer *file, uint64_t *seed) {
    static const char *const words[] = {"<",
                                        ">",
                                        "<!--",
                                        "/>",
                                        "0",
                                        "-1",
                                        "9223372036854775807",
                                        "4294967296<",
                                        "1 2 3 4 5 6 7 8 9<",
                                        "<dims>",
                                        "<lx>0<",
                                        "<recordtype>1<",
                                        "\xff\xff\xff\xff\xff\xff\xff\xff",
                                        "\x7f\xff\xff\xff\xff\xff\xff\xff"};
    int64_t at = test_random(seed, file->count), kind = test_random(seed, 20);
    const char *word = words[test_random(seed, PL_COUNT(words))];
    const unsigned char *tag_end = memchr(file->items + at, '>', (size_t)(file->count - at));
    const unsigned char *header = memmem(file->items + at, (size_t)(file->count - at), "\x45\x67\x89\xab", 4);
    /* Most of a file is filling, so aim at the contents of elements and at headers. */
    if (kind < 9 && tag_end)
        at = tag_end + 1 - file->items;
    else if (kind < 13 && header)
        at = header - file->items + test_random(seed, 17);
    if (kind == 19)
        file->count = at + 1;
    else if (kind % 3 == 0 && at < file->count)
        file->items[at] = (unsigned char)test_random(seed, 256);
    else if (at < file->count)
        memcpy(file->items + at, word, (size_t)pl_min((int64_t)strlen(word), file->count - at));
}

static plait_status read_memory(void *state, int64_t offset, int64_t size, void *bytes) {
    const pl_buffer *file = state;
    assert_true(offset >= 0 && size >= 0 && offset <= file->count - size);
    memcpy(bytes, file->items + offset, (size_t)size);
    return PLAIT_OK;
}

static void assert_consistent(const plait_lime_field *field, const pl_lime_records *records) {
    assert_in_range(field->record, 0, records->count - 1);
    assert_in_range(field->axes, 0, PLAIT_LIME_MOST_AXES);
    int64_t size = field->site_size;
    for (int64_t axis = 0; axis < field->axes; axis++)
        assert_true(field->shape[axis] > 0 && pl_multiply(size, field->shape[axis], &size));
    if (field->axes > 0)
        assert_int_equal(size, records->items[field->record].size);
}

/* Returns how many fields could be described. */
static int64_t parse(pl_buffer *file) {
    pl_lime_source source = {file->count, file, read_memory};
    pl_lime_records records = {0};
    pl_lime_fields fields = {0};
    char damage[PL_LIME_DAMAGE_SIZE];
    assert_ok(pl_lime_scan(test_context, &source, &records, damage));
    assert_ok(pl_lime_find_fields(test_context, &records, &fields));
    int64_t end = 0, described = 0;
    for (int64_t i = 0; i < records.count; i++) {
        assert_int_equal(records.items[i].start, end + PL_LIME_HEADER_SIZE);
        assert_in_range(records.items[i].size, 0, file->count - records.items[i].start);
        end = pl_lime_record_end(&records.items[i]);
    }
    assert_int_equal(damage[0] != '\0', end < file->count);
    for (int64_t i = 0; i < fields.count; i++) {
        plait_lime_field field;
        plait_status status = pl_lime_describe(test_context, &source, &records, &fields.items[i], &field);
        if (status == PLAIT_OK)
            assert_consistent(&field, &records);
        else
            assert_true(status == PLAIT_ERROR_FORMAT || status == PLAIT_ERROR_UNSUPPORTED);
        described += status == PLAIT_OK;
        pl_forgive(test_context);
    }
    free(records.items);
    free(fields.items);
    return described;
}

static void mutated_files_are_described_consistently_or_refused(void **state) {
    (void)state;
    const char *setting = getenv("PLAIT_FUZZ_ROUNDS");
    int64_t rounds = setting ? strtoll(setting, NULL, 10) : 30000, described = 0;
    pl_buffer original = {0}, file = {0};
    make_sound_file(&original);
    assert_int_equal(parse(&original), 2);
    uint64_t seed = 1;
    for (int64_t round = 0; round < rounds; round++) {
        file.count = 0;
        pl_put(test_context, &file, original.items, original.count);
        for (int64_t left = 1 + test_random(&seed, 4); left > 0; left--)
            mutate(&file, &seed);
        described += parse(&file);
    }
    /* Both outcomes are common, or the mutations test little. */
    assert_in_range(described, rounds / 5, rounds * 9 / 5);
    free(original.items);
    free(file.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(mutated_files_are_described_consistently_or_refused)};
    return RUN_MPI_TESTS(tests);
}
