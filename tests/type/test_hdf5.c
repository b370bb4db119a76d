/* Types and values keep everything on their way from one HDF5 file, through a message, into another. */
#include "h5/library.h"
#include "h5/model.h"
#include "hdf5_types.h"

#include <stdio.h>

static hid_t new_file(const char *name) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 1 << 16, 0);
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Pclose(access);
    return file;
}

static hid_t new_dataset(hid_t file, hid_t type, hsize_t count) {
    hid_t space = H5Screate_simple(1, &count, NULL);
    hid_t dataset = H5Dcreate_anon(file, type, space, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(dataset >= 0);
    H5Sclose(space);
    return dataset;
}

static hid_t as_stored(hid_t file, hid_t type) {
    hid_t dataset = new_dataset(file, type, 1), stored = H5Dget_type(dataset);
    H5Dclose(dataset);
    return stored;
}

static const pl_type *sent(const pl_type *type) {
    pl_buffer first = {0}, second = {0};
    pl_type_pack(test_context, type, &first);
    pl_cursor cursor = {first.items, first.count, false};
    const pl_type *received = pl_type_unpack(test_context, &arena, &cursor);
    assert_true(received && cursor.left == 0 && pl_type_equal(type, received));
    pl_type_pack(test_context, received, &second);
    assert_int_equal(first.count, second.count);
    assert_memory_equal(first.items, second.items, first.count);
    free(first.items);
    free(second.items);
    return received;
}

static hid_t odd_integer(void) {
    hid_t id = H5Tcopy(H5T_STD_I32BE);
    assert_true(H5Tset_precision(id, 17) >= 0 && H5Tset_offset(id, 3) >= 0);
    return id;
}

static hid_t opaque(const char *tag) {
    hid_t id = H5Tcreate(H5T_OPAQUE, 5);
    H5Tset_tag(id, tag);
    return id;
}

static void types_survive_a_round_trip(void **state) {
    (void)state;
    hid_t inner = RECORD("xs", 3, H5T_IEEE_F32BE, free_text()), file = new_file("types");
    const struct {
        hid_t id;
        pl_kind kind;
        const char *description;
    } cases[] = {
        {H5T_STD_I8LE, PL_INTEGER, "int8"},
        {H5T_STD_U8BE, PL_INTEGER, "uint8"},
        {H5T_STD_I16BE, PL_INTEGER, "int16 big-endian"},
        {H5T_STD_U32LE, PL_INTEGER, "uint32"},
        {H5T_STD_I64LE, PL_INTEGER, "int64"},
        {half(H5T_ORDER_LE), PL_FLOAT, "float16"},
        {half(H5T_ORDER_BE), PL_FLOAT, "float16 big-endian"},
        {H5T_IEEE_F32LE, PL_FLOAT, "float32"},
        {H5T_IEEE_F64BE, PL_FLOAT, "float64 big-endian"},
        {H5T_NATIVE_LDOUBLE, PL_OTHER, "long double"},
        {odd_integer(), PL_OTHER, "17-bit integer in 4 bytes big-endian"},
        {H5T_STD_B16BE, PL_OTHER, "bitfield16 big-endian"},
        {opaque("photo"), PL_OTHER, "opaque[5] photo"},
        {opaque("sound"), PL_OTHER, "opaque[5] sound"},
        {text(7, H5T_STR_SPACEPAD, H5T_CSET_ASCII), PL_FIXED_STRING, "string[7] space-padded"},
        {text(7, H5T_STR_NULLPAD, H5T_CSET_UTF8), PL_FIXED_STRING, "string[7] UTF-8"},
        {text(7, H5T_STR_NULLTERM, H5T_CSET_ASCII), PL_FIXED_STRING, "string[7]"},
        {free_text(), PL_STRING, "string"},
        {LABELS(H5T_STD_I16BE, "ab", -2, 300), PL_ENUM, "enum int16 big-endian {a=-2, b=300}"},
        {LABELS(H5T_STD_U8LE, "ab", 1, 200), PL_ENUM, "enum uint8 {a=1, b=200}"},
        {H5Tarray_create2(H5T_STD_U16LE, 2, (hsize_t[]){2, 3}), PL_ARRAY, "uint16[2][3]"},
        {RECORD("ne", 0, H5T_STD_I16LE, H5T_IEEE_F32LE), PL_COMPOUND, "{n: int16, e: float32}"},
        {RECORD("ne", 2, H5T_STD_I16LE, H5T_IEEE_F32LE), PL_COMPOUND, "{n: int16, e: float32}"},
        {RECORD("avo", 1, array(inner, 2), H5Tvlen_create(inner), opaque("")), PL_COMPOUND, NULL},
        {H5Tvlen_create(H5T_STD_REF_OBJ), PL_SEQUENCE, "sequence of object reference"},
#if H5_VERSION_GE(2, 0, 0)
        {H5T_COMPLEX_IEEE_F64LE, PL_OTHER, "complex128"},
        {H5T_COMPLEX_IEEE_F32BE, PL_OTHER, "complex64 big-endian"},
#endif
    };
    const pl_type *types[PL_COUNT(cases)];
    for (int at = 0; at < PL_COUNT(cases); at++) {
        hid_t stored = as_stored(file, cases[at].id);
        types[at] = sent(imported(stored));
        assert_int_equal(types[at]->kind, cases[at].kind);
        char description[PL_TYPE_TEXT_SIZE];
        if (cases[at].description)
            assert_string_equal(pl_type_describe(types[at], description), cases[at].description);
        hid_t again = as_stored(file, pl_h5_type_export(test_context, types[at]));
        assert_true(H5Tequal(again, stored) > 0);
        assert_true(pl_type_equal(imported(again), types[at]));
        for (int other = 0; other < at; other++)
            assert_false(pl_type_equal(types[at], types[other]));
    }
    for (plait_type type = PLAIT_TYPE_INT8; type <= PLAIT_TYPE_STRING; type++) {
        const pl_type *stored = imported(as_stored(file, pl_h5_type_export(test_context, pl_type_native(type))));
        assert_true(pl_type_equal(stored, pl_type_native(type)));
        assert_int_equal(pl_type_public(stored), type);
        assert_int_equal(stored->size, plait_type_size(type));
    }
    H5Fclose(file);
}

static void expect_failure(plait_status status, const char *words) {
    assert_int_equal(pl_status(test_context), status);
    assert_non_null(strstr(plait_context_error(test_context), words));
    pl_forgive(test_context);
}

static void what_cannot_be_read_is_named(void **state) {
    (void)state;
#if H5_VERSION_GE(1, 12, 0)
    const pl_type *type = sent(imported(RECORD("nr", 0, H5T_STD_I8LE, H5T_STD_REF)));
    assert_true(pl_type_holds(type, PL_UNSUPPORTED) && !pl_type_is_flat(type));
    assert_true(pl_h5_type_export(test_context, type) < 0);
    expect_failure(PLAIT_ERROR_UNSUPPORTED, "1.12 reference");
#endif
    hid_t deep = H5T_STD_I8LE;
    for (int depth = 0; depth < PL_MAX_NESTING; depth++)
        deep = RECORD("x", 0, deep);
    char description[PL_TYPE_TEXT_SIZE];
    assert_string_equal(pl_type_describe(sent(imported(deep)), description) + PL_TYPE_TEXT_SIZE - 4, "...");
    assert_null(pl_h5_type_import(test_context, &arena, RECORD("x", 0, deep)));
    expect_failure(PLAIT_ERROR_LIMIT, "64");
}

static void make_groups(hid_t file, const char *first, const char *second) {
    H5Gclose(H5Gcreate2(file, first, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    H5Gclose(H5Gcreate2(file, second, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

static hobj_ref_t reference(hid_t file, const char *path) {
    hobj_ref_t address = 0;
    assert_true(H5Rcreate(&address, file, path, H5R_OBJECT, H5I_INVALID_HID) >= 0);
    return address;
}

typedef struct linked {
    const char *name;
    hvl_t targets;
    hobj_ref_t pair[2];
} linked;

static void values_with_pointers_reach_another_file(void **state) {
    (void)state;
    hid_t id = RECORD("ntp", 0, free_text(), H5Tvlen_create(H5T_STD_REF_OBJ), array(H5T_STD_REF_OBJ, 2));
    hid_t from = new_file("from"), to = new_file("to"), source = new_dataset(from, id, 2),
          copy = new_dataset(to, id, 2);
    make_groups(from, "a", "b");
    make_groups(from, "b/c", "gone");
    H5Lcreate_hard(from, "a", from, "z", H5P_DEFAULT, H5P_DEFAULT);
    hobj_ref_t targets[] = {reference(from, "b/c"), reference(from, "z"), reference(from, "b/c")};
    linked rows[] = {{"é\n", {3, targets}, {reference(from, "/"), 0}},
                     {"", {0}, {reference(from, "gone"), targets[1]}}};
    assert_true(H5Dwrite(source, id, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows) >= 0);
    H5Ldelete(from, "gone", H5P_DEFAULT);

    const pl_type *type = imported(H5Dget_type(source));
    assert_true(H5Dread(source, pl_h5_type_export(test_context, type), H5S_ALL, H5S_ALL, H5P_DEFAULT, rows) >= 0);
    pl_h5_paths paths = {0};
    assert_true(pl_h5_values_import(test_context, &arena, source, &paths, type, 2, rows));
    pl_h5_paths_clear(&paths);
    pl_attribute attribute = {"links", type, PL_SPACE_SIMPLE, 1, (int64_t[]){2}, 2, rows}, received;
    pl_buffer bytes = {0};
    pl_attribute_pack(test_context, &attribute, &bytes);
    assert_true(pl_attribute_unpack(test_context, &arena, &(pl_cursor){bytes.items, bytes.count, false}, &received));
    free(bytes.items);
    assert_int_equal(pl_values_compare(type, 2, rows, received.values), 2);
    char description[PL_TYPE_TEXT_SIZE];
    assert_string_equal(pl_values_describe(received.type, received.count, received.values, description),
                        "[{n: \"é\\x0a\", t: [\"/b/c\", \"/a\", \"/b/c\"], p: [\"/\", \"\"]}, "
                        "{n: \"\", t: [], p: [\"\", \"/a\"]}]");

    make_groups(to, "b", "b/c");
    pl_h5_handler handler = pl_h5_silence();
    assert_null(pl_h5_values_export(test_context, &arena, copy, type, 2, received.values));
    pl_h5_restore(handler);
    expect_failure(PLAIT_ERROR_NOT_FOUND, "/a");
    make_groups(to, "other", "a");
    const linked *exported = pl_h5_values_export(test_context, &arena, copy, type, 2, received.values);
    assert_true(H5Dwrite(copy, id, H5S_ALL, H5S_ALL, H5P_DEFAULT, exported) >= 0);
    hobj_ref_t expected[] = {reference(to, "b/c"), reference(to, "a"), reference(to, "b/c")};
    assert_memory_equal(exported[0].targets.p, expected, sizeof expected);
    assert_true(exported[0].pair[0] == reference(to, "/") && !exported[1].pair[0] &&
                exported[1].pair[1] == expected[1]);
    assert_int_equal(pl_values_compare(type, 2, rows, received.values), 2);
    H5Dclose(source);
    H5Dclose(copy);
    H5Fclose(from);
    H5Fclose(to);
}

static void specs_are_sent_and_compared(void **state) {
    (void)state;
    pl_filter filters[] = {{PL_FILTER_SHUFFLE, 1, "shuffle", 1, (unsigned[]){4}},
                           {PL_FILTER_DEFLATE, 0, NULL, 1, (unsigned[]){6}}};
    pl_spec spec = {.type = pl_type_native(PLAIT_TYPE_INT32),
                    .rank = 3,
                    .shape = {0, 5, 7},
                    .chunk = {10, 2, 3},
                    .layout = PL_CHUNKED,
                    .pipeline = {2, filters},
                    .fill = &(int32_t){0}};
    pl_buffer bytes = {0};
    pl_spec_pack(test_context, &spec, &bytes);
    const pl_spec *received = pl_spec_unpack(test_context, &arena, &(pl_cursor){bytes.items, bytes.count, false});
    for (int64_t size = 0; size < bytes.count; size++) {
        assert_null(pl_spec_unpack(test_context, &arena, &(pl_cursor){bytes.items, size, false}));
        expect_failure(PLAIT_ERROR_FORMAT, "cut short");
    }
    free(bytes.items);
    assert_int_equal(pl_spec_row_size(received), 140);
    assert_int_equal(pl_spec_chunk_size(received), 240);
    assert_int_equal(pl_spec_chunks_across(received), 9);
    pl_box box;
    pl_spec_chunk_box(received, 2 * 9 + 1 * 3 + 2, &box);
    assert_memory_equal(box.start, ((int64_t[]){20, 2, 6}), 3 * sizeof(int64_t));

    filters[1].values = (unsigned[]){1};
    spec.fill = NULL;
    assert_true(pl_spec_shares_chunks(&spec, received));
    spec.fill = &(int32_t){-1};
    assert_false(pl_spec_shares_chunks(&spec, received));
    spec.fill = NULL;
    filters[0].values = (unsigned[]){2};
    assert_false(pl_spec_shares_chunks(&spec, received));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_survive_a_round_trip),
        cmocka_unit_test(what_cannot_be_read_is_named),
        cmocka_unit_test(values_with_pointers_reach_another_file),
        cmocka_unit_test(specs_are_sent_and_compared),
    };
    int failed = RUN_MPI_TESTS(tests);
    pl_arena_clear(&arena);
    return failed;
}
