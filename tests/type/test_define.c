/* Defining and describing types, and using one that ranks defined in different orders. */
#include "mpi_test.h"

#include <plait.h>
#include <stdio.h>
#include <string.h>

#define DATATYPE(...) (&(plait_datatype){.size = sizeof(plait_datatype), __VA_ARGS__})
#define MEMBERS(bytes, count, ...)                                                                                     \
    DATATYPE(.kind = PLAIT_KIND_COMPOUND, .element_size = (bytes), .member_count = (count),                            \
             .members = (plait_member[]){__VA_ARGS__})

static plait_type defined(const plait_datatype *description) {
    plait_type type = PLAIT_TYPE_STORED;
    assert_ok(plait_type_define(test_context, description, &type));
    return type;
}

static plait_type text(int64_t size) {
    return defined(DATATYPE(.kind = PLAIT_KIND_TEXT, .element_size = size));
}

static void a_description_defines_its_type_again(void **state) {
    (void)state;
    plait_type swapped = defined(DATATYPE(.kind = PLAIT_KIND_SWAPPED, .base = PLAIT_TYPE_UINT64));
    plait_type flags = defined(DATATYPE(.kind = PLAIT_KIND_ENUM, .base = swapped, .label_count = 2,
                                        .labels = (plait_label[]){{"none", 0}, {"all", -1}}));
    plait_type grid = defined(DATATYPE(.kind = PLAIT_KIND_ARRAY, .base = flags, .rank = 2, .shape = (int64_t[]){2, 3}));
    plait_type record = defined(MEMBERS(64, 2, {"grid", grid, 16}, {"tag", text(5), 1}));
    plait_type types[] = {swapped,
                          flags,
                          grid,
                          record,
                          text(5),
                          PLAIT_TYPE_SEQUENCE_OF(record),
                          PLAIT_TYPE_BOOL,
                          PLAIT_TYPE_STRING,
                          PLAIT_TYPE_COMPLEX64,
                          PLAIT_TYPE_SEQUENCE_OF(PLAIT_TYPE_FLOAT16)};
    size_t sizes[] = {8, 8, 48, 64, 5, sizeof(plait_sequence), 1, sizeof(char *), 8, sizeof(plait_sequence)};
    for (size_t at = 0; at < sizeof types / sizeof *types; at++) {
        plait_datatype found = {.size = sizeof found};
        assert_ok(plait_type_describe(test_context, types[at], &found));
        assert_int_equal(found.element_size, sizes[at]);
        assert_int_equal(plait_type_size(types[at]), sizes[at]);
        assert_int_equal(defined(&found), types[at]);
    }
    assert_int_equal(defined(MEMBERS(8, 2, {"r", PLAIT_TYPE_FLOAT32, 0}, {"i", PLAIT_TYPE_FLOAT32, 4})),
                     PLAIT_TYPE_COMPLEX64);
}

/* Ranks that define so many in opposite orders give other numbers to those whose hashes collide. */
static void types_whose_hashes_collide(void **state) {
    (void)state;
    enum {
        COUNT = 20000
    };
    static int types[COUNT], of_last[COUNT];
    for (int step = 0; step < COUNT; step++) {
        int at = test_rank ? COUNT - 1 - step : step;
        char name[16];
        (void)snprintf(name, sizeof name, "%x", (unsigned)at * 2654435761U);
        types[at] = of_last[at] = defined(MEMBERS(1, 1, {name, PLAIT_TYPE_INT8, 0}));
        plait_datatype found = {.size = sizeof found};
        assert_ok(plait_type_describe(test_context, types[at], &found));
        assert_string_equal(found.members[0].name, name);
    }
    if (test_size == 1)
        return;
    MPI_Bcast(of_last, COUNT, MPI_INT, test_size - 1, MPI_COMM_WORLD);
    int at = 0;
    while (at < COUNT && types[at] == of_last[at])
        at++;
    MPI_Bcast(&at, 1, MPI_INT, 0, MPI_COMM_WORLD);
    assert_true(at < COUNT);

    char path[4096];
    (void)snprintf(path, sizeof path, "%s/collided.h5", test_folder);
    plait_writer *writer = NULL;
    assert_ok(plait_writer_create(test_context, path, NULL, &writer));
    assert_ok(plait_writer_add_dataset(writer, "alike", types[at], NULL));
    assert_int_equal(plait_writer_add_dataset(writer, "other", of_last[at], NULL), PLAIT_ERROR_MISMATCH);
    plait_writer_destroy(writer);
}

static void refused(const plait_datatype *description, const char *naming) {
    plait_type type = PLAIT_TYPE_INT8;
    assert_int_equal(plait_type_define(test_context, description, &type), PLAIT_ERROR_ARGUMENT);
    assert_non_null(strstr(plait_context_error(test_context), naming));
    assert_true(type != PLAIT_TYPE_STORED && plait_type_size(type) == 0);
}

static void wrong_descriptions_are_refused(void **state) {
    (void)state;
    refused(NULL, "NULL");
    refused(DATATYPE(.kind = PLAIT_KIND_OPAQUE, .element_size = 4), "kind");
    refused(DATATYPE(.kind = PLAIT_KIND_TEXT), "element_size");
    refused(DATATYPE(.kind = PLAIT_KIND_SWAPPED, .base = PLAIT_TYPE_STRING), "swapped");
    refused(DATATYPE(.kind = PLAIT_KIND_ENUM, .base = PLAIT_TYPE_FLOAT32), "integer");
    refused(DATATYPE(.kind = PLAIT_KIND_ENUM, .base = PLAIT_TYPE_INT8, .label_count = 1), "labels");
    refused(DATATYPE(.kind = PLAIT_KIND_SEQUENCE, .base = PLAIT_TYPE_STRING), "pointers");
    refused(DATATYPE(.kind = PLAIT_KIND_ARRAY, .base = PLAIT_TYPE_INT64, .rank = 1, .shape = (int64_t[]){INT64_MAX}),
            "1 GiB");
    refused(MEMBERS(8, 1, {NULL, PLAIT_TYPE_INT8, 0}), "name");
    refused(MEMBERS(8, 1, {"a", PLAIT_TYPE_STORED, 0}), "'a' has an unknown type");
    refused(MEMBERS(8, 1, {"a", PLAIT_TYPE_INT32, 5}), "'a' does not lie within");
    refused(MEMBERS(8, 2, {"a", PLAIT_TYPE_INT8, 0}, {"a", PLAIT_TYPE_INT8, 1}), "'a' is named twice");
    plait_type deep = PLAIT_TYPE_INT8;
    for (int depth = 0; depth < 64; depth++)
        deep = defined(MEMBERS(1, 1, {"in", deep, 0}));
    refused(MEMBERS(1, 1, {"in", deep, 0}), "64 deep");
}

static void ranks_agree_on_a_type_whatever_else_they_define(void **state) {
    (void)state;
    for (int at = 0; at < test_rank; at++)
        text(100 + at);
    typedef struct row {
        int32_t rank;
        const char *name;
    } row;
    plait_type type = defined(MEMBERS(sizeof(row), 2, {"rank", PLAIT_TYPE_INT32, offsetof(row, rank)},
                                      {"name", PLAIT_TYPE_STRING, offsetof(row, name)}));
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/rows.h5", test_folder);
    plait_writer *writer = NULL;
    assert_ok(plait_writer_create(test_context, path, NULL, &writer));
    assert_int_equal(plait_writer_add_dataset(writer, "rows", text(1 + test_rank), NULL),
                     test_size > 1 ? PLAIT_ERROR_MISMATCH : PLAIT_OK);
    assert_ok(plait_writer_add_dataset(writer, "named", type, NULL));
    assert_ok(plait_writer_append(writer, "named", type, 2, (row[]){{test_rank, "a"}, {test_rank, NULL}}));
    assert_ok(plait_writer_commit(writer));
    plait_writer_destroy(writer);

    plait_table *table = NULL;
    plait_selection *last = NULL;
    row got[2];
    assert_ok(plait_table_open(test_context, 1, (const char *[]){path}, &table));
    assert_ok(plait_selection_create(test_context, 1, (int64_t[]){2L * test_size - 2, 2L * test_size}, &last));
    assert_ok(plait_table_read(table, last, "named", type, got));
    assert_int_equal(got[1].rank, test_size - 1);
    assert_string_equal(got[0].name, "a");
    assert_string_equal(got[1].name, "");
    plait_selection_destroy(last);
    plait_table_destroy(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_description_defines_its_type_again),
        cmocka_unit_test(wrong_descriptions_are_refused),
        cmocka_unit_test(ranks_agree_on_a_type_whatever_else_they_define),
        cmocka_unit_test(types_whose_hashes_collide),
    };
    return RUN_MPI_TESTS(tests);
}
