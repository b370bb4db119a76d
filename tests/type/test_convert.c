/* Unifying types and converting values, with HDF5's own conversions as the judge of numbers. */
#include "hdf5_types.h"

#include <math.h>

static const pl_type *unified(int64_t count, const hid_t *ids) {
    const pl_type *types[4];
    for (int64_t at = 0; at < count; at++)
        types[at] = imported(ids[at]);
    const pl_type *type = pl_type_unify(test_context, &arena, types, count);
    assert_true(pl_ok(test_context));
    return type;
}
#define UNIFIED(...) unified(sizeof((hid_t[]){__VA_ARGS__}) / sizeof(hid_t), (hid_t[]){__VA_ARGS__})

static void assert_type(const pl_type *type, hid_t expected) {
    assert_non_null(type);
    assert_true(pl_type_equal(type, imported(expected)));
}

/* Converts, and describes the values before the first that does not fit. */
static const char *converted(hid_t from, int64_t count, const void *values, const pl_type *to) {
    static char description[PL_TYPE_TEXT_SIZE];
    void *results = pl_arena_allocate(test_context, &arena, count, (size_t)to->size);
    int64_t done = pl_convert(test_context, &arena, count, imported(from), values, to, results);
    return pl_values_describe(to, done, results, description);
}

static void numbers_widen_only_without_loss(void **state) {
    (void)state;
    assert_type(UNIFIED(H5T_STD_I16BE, H5T_STD_I32BE), H5T_NATIVE_INT32);
    assert_type(UNIFIED(H5T_STD_I32BE, H5T_STD_U16LE, H5T_STD_I32LE), H5T_STD_I32BE);
    assert_type(UNIFIED(H5T_STD_U32LE, H5T_STD_I8LE), H5T_NATIVE_INT64);
    assert_type(UNIFIED(H5T_STD_U8LE, H5T_STD_U64BE), H5T_NATIVE_UINT64);
    assert_type(UNIFIED(H5T_STD_U32LE, H5T_STD_I8LE, H5T_IEEE_F32LE), H5T_NATIVE_DOUBLE);
    assert_type(UNIFIED(H5T_STD_U8LE, half(H5T_ORDER_BE)), half(H5Tget_order(H5T_NATIVE_FLOAT)));
    assert_type(UNIFIED(half(H5T_ORDER_LE), H5T_STD_I16LE), H5T_NATIVE_FLOAT);
    assert_type(UNIFIED(H5T_IEEE_F64BE, H5T_NATIVE_LDOUBLE), H5T_NATIVE_LDOUBLE);
    assert_null(UNIFIED(H5T_STD_U64LE, H5T_STD_I8LE));
    assert_null(UNIFIED(H5T_STD_I64LE, H5T_IEEE_F64LE));
    assert_null(UNIFIED(H5T_STD_U8LE, H5T_STD_B8LE));
    assert_null(UNIFIED(H5T_STD_B16LE, H5T_STD_B8LE));
    assert_null(UNIFIED(H5T_STD_U8LE, free_text()));
}

/* HDF5 converts in place; the result is at an odd address every other time. */
static unsigned char *by_hdf5(hid_t from, hid_t to, int64_t count, const void *values) {
    static int turn;
    unsigned char *result = pl_arena_allocate(test_context, &arena, count + 1, sizeof(long double));
    memcpy(result, values, (size_t)count * H5Tget_size(from));
    assert_true(H5Tconvert(from, to, (size_t)count, result, NULL, H5P_DEFAULT) >= 0);
    return memmove(result + turn++ / 3 % 2, result, (size_t)count * H5Tget_size(to));
}

static bool fits(long double value, const pl_type *type) {
    if (type->kind != PL_INTEGER)
        return !isfinite(value) || type->size > 4 || fabsl(value) < (type->size == 2 ? 65520 : 0x1.ffffffp127L);
    long double end = ldexpl(1, (int)(8 * type->size) - type->is_signed);
    return value == truncl(value) && value < end && value >= (type->is_signed ? -end : 0);
}

static void check_pair(hid_t from, hid_t to, int64_t count, const long double *numbers) {
    const pl_type *from_type = imported(from), *to_type = imported(to);
    const unsigned char *values = by_hdf5(H5T_NATIVE_LDOUBLE, from, count, numbers);
    const unsigned char *exact = by_hdf5(from, H5T_NATIVE_LDOUBLE, count, values);
    const unsigned char *expected = by_hdf5(H5T_NATIVE_LDOUBLE, to, count, exact);
    unsigned char *results = by_hdf5(from, from, count, values);
    for (int64_t start = 0, end = 0; start < count; start = ++end) {
        for (long double value = 0; end < count; end++) {
            memcpy(&value, exact + end * sizeof value, sizeof value);
            if (!fits(value, to_type))
                break;
        }
        assert_int_equal(pl_convert(test_context, NULL, count - start, from_type, values + start * from_type->size,
                                    to_type, results),
                         end - start);
        if (to_type->size > 2 || to_type->kind == PL_INTEGER) /* HDF5 does not round float16 to even */
            assert_int_equal(pl_values_compare(to_type, end - start, results, expected + start * to_type->size),
                             end - start);
    }
}

static void every_pair_of_numbers_converts_as_in_hdf5(void **state) {
    (void)state;
    const hid_t ids[] = {H5T_STD_I8LE,  H5T_STD_I16LE,  H5T_STD_I32LE,  H5T_STD_I64LE,      H5T_STD_U8LE,
                         H5T_STD_U16LE, H5T_STD_U32LE,  H5T_STD_U64LE,  H5T_STD_I16BE,      H5T_STD_U32BE,
                         H5T_STD_I64BE, H5T_IEEE_F32LE, H5T_IEEE_F64LE, H5T_NATIVE_LDOUBLE, half(H5T_ORDER_BE)};
    long double numbers[700] = {0};
    int64_t count = 0;
    for (; count < 600; count++)
        numbers[count] = (long double)(count % 101);
    static const int edges[] = {7, 8, 15, 16, 31, 32, 62, 63, 64, 200};
    for (int64_t at = 0; at < PL_COUNT(edges); at++)
        for (int step = -1; step <= 1; step++) {
            numbers[count++] = ldexpl(1, edges[at]) + step;
            numbers[count++] = -ldexpl(1, edges[at]) + step;
        }
    numbers[count++] = 0.5;
    numbers[count++] = -1;
    for (int64_t from = 0; from < PL_COUNT(ids); from++)
        for (int64_t to = 0; to < PL_COUNT(ids); to++)
            check_pair(ids[from], ids[to], count, numbers);
    double special[] = {0.1, INFINITY, NAN, 1e300};
    assert_string_equal(converted(H5T_NATIVE_DOUBLE, 4, special, imported(H5T_IEEE_F32BE)), "[0.1, inf, nan]");
    assert_string_equal(converted(H5T_NATIVE_DOUBLE, 1, special + 2, imported(H5T_STD_I64LE)), "[]");
}

static void every_float16_comes_back(void **state) {
    (void)state;
    const pl_type *narrow = pl_type_number(PL_FLOAT, 2, false), *wide = pl_type_native(PLAIT_TYPE_FLOAT64);
    for (unsigned bits = 0; bits < 0x7bff; bits++) {
        uint16_t halves[] = {(uint16_t)bits, (uint16_t)(bits + 1), (uint16_t)(bits | 0x8000)}, back[4];
        double values[4];
        assert_int_equal(pl_convert(test_context, NULL, 3, narrow, halves, wide, values), 3);
        assert_true(values[0] == (bits < 1024 ? ldexp(bits, -24) : ldexp(1024 + bits % 1024, (int)(bits >> 10) - 25)));
        values[3] = (values[0] + values[1]) / 2;
        assert_int_equal(pl_convert(test_context, NULL, 4, wide, values, narrow, back), 4);
        assert_memory_equal(back, halves, sizeof halves);
        assert_int_equal(back[3], bits + bits % 2);
    }
}

static void strings_keep_every_byte(void **state) {
    (void)state;
    hid_t ended = text(4, H5T_STR_NULLTERM, H5T_CSET_ASCII), padded = text(3, H5T_STR_NULLPAD, H5T_CSET_UTF8);
    hid_t spaced = text(5, H5T_STR_SPACEPAD, H5T_CSET_ASCII), longer = text(6, H5T_STR_NULLTERM, H5T_CSET_ASCII);
    const pl_type *fixed = UNIFIED(ended, padded), *any = UNIFIED(spaced, free_text());
    assert_type(fixed, text(4, H5T_STR_NULLPAD, H5T_CSET_UTF8));
    assert_type(any, free_text());
    assert_string_equal(converted(ended, 2, "fulla\0zz", fixed), "[\"full\", \"a\"]");
    assert_string_equal(converted(ended, 2, "fulla\0zz", any), "[\"full\", \"a\"]");
    assert_string_equal(converted(padded, 2, "a \0a\0b", fixed), "[\"a \", \"a\\x00b\"]");
    assert_string_equal(converted(padded, 2, "a \0a\0b", any), "\"a \"");
    assert_string_equal(converted(spaced, 2, " a b      ", UNIFIED(padded, spaced)), "[\" a b\", \"\"]");

    char wide[6];
    assert_type(UNIFIED(ended, longer), longer);
    assert_int_equal(pl_convert(test_context, NULL, 1, imported(ended), "a\0zz", imported(longer), wide), 1);
    assert_memory_equal(wide, "a\0zz\0", sizeof wide);
    assert_int_equal(pl_values_compare(imported(ended), 2, "a\0zzabcd", "a\0yyabce"), 1);
}

static void enums_go_by_label(void **state) {
    (void)state;
    hid_t ab = LABELS(H5T_STD_U8LE, "ab", 0, 1), ba = LABELS(H5T_STD_U8LE, "ab", 1, 0);
    hid_t bc = LABELS(H5T_STD_I16BE, "bc", 1, -300);
    assert_type(UNIFIED(ab, ba), ab);
    assert_string_equal(converted(ba, 3, (uint8_t[]){0, 1, 9}, imported(ab)), "[b, a, 9]");
    const pl_type *merged = UNIFIED(ab, bc);
    assert_type(merged, LABELS(H5T_NATIVE_INT16, "abc", 0, 1, -300));
    /* The last value has no label, and would gain one. */
    assert_string_equal(converted(bc, 3, "\xfe\xd4\0\1\0", merged), "[c, b]");
    assert_type(UNIFIED(LABELS(H5T_STD_U8LE, "b", 0), ab), ab);
    assert_null(UNIFIED(ab, LABELS(H5T_STD_U8LE, "ac", 0, 1)));
    assert_null(UNIFIED(ab, H5T_STD_U8LE));
    assert_string_equal(converted(bc, 1, "\xfe\xd4", pl_type_native(PLAIT_TYPE_FLOAT32)), "-300");
}

static void compounds_go_by_name(void **state) {
    (void)state;
    hid_t a = RECORD("nv", 0, H5T_STD_U16LE, RECORD("xy", 1, H5T_IEEE_F32BE, array(H5T_STD_I8LE, 3)));
    hid_t b = RECORD("vn", 5, RECORD("yx", 0, array(H5T_STD_U8LE, 3), H5T_IEEE_F64LE), H5T_STD_I8LE);
    hid_t both = RECORD("nv", 0, H5T_NATIVE_INT32, RECORD("xy", 0, H5T_NATIVE_DOUBLE, array(H5T_NATIVE_INT16, 3)));
    assert_type(UNIFIED(a, b), both);
    assert_type(UNIFIED(both, a, b), both);
    assert_null(UNIFIED(RECORD("n", 0, H5T_STD_U16LE), a));
    assert_null(UNIFIED(RECORD("n", 0, H5T_STD_U16LE), RECORD("m", 0, H5T_STD_U16LE)));
    assert_null(UNIFIED(array(H5T_STD_I8LE, 2), array(H5T_STD_I8LE, 3)));

    const int64_t count = 5000;
    const pl_type *from = imported(b), *to = imported(both);
    unsigned char *values = pl_arena_allocate(test_context, &arena, 4 * count, 32), *results = values + count * 32;
    unsigned char *expected = results + count * 32, *background = expected + count * 32;
    uint64_t seed = 1;
    for (int64_t at = 0; at < count * from->size; at++)
        expected[at] = values[at] = (unsigned char)(test_random(&seed, 256) & 0xbf); /* never a NaN */
    assert_true(H5Tconvert(b, both, count, expected, background, H5P_DEFAULT) >= 0);
    assert_int_equal(pl_convert(test_context, NULL, count, from, values, to, results), count);
    assert_memory_equal(results, expected, count * to->size);

    results[4321 * to->size + 2] ^= 1;
    assert_int_equal(pl_values_compare(to, count, results, expected), 4321);
    assert_int_equal(pl_convert(test_context, NULL, count, to, results, from, background), 4321);
    assert_int_equal(pl_values_compare(from, 4321, background, values), 4321);
    assert_int_equal(background[from->size - 1], 0);
}

static void sequences_widen(void **state) {
    (void)state;
    hid_t bytes = H5Tvlen_create(H5T_STD_I8LE);
    const pl_type *type = UNIFIED(bytes, H5Tvlen_create(H5T_STD_U8LE));
    assert_type(type, H5Tvlen_create(H5T_NATIVE_INT16));
    pl_sequence rows[] = {{0, NULL}, {7, (int8_t[]){-1, 2, 3, 4, 5, 6, 7}}};
    assert_string_equal(converted(bytes, 2, rows, type), "[[], [-1, 2, 3, 4, 5, 6, ...]]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_widen_only_without_loss),
        cmocka_unit_test(every_pair_of_numbers_converts_as_in_hdf5),
        cmocka_unit_test(every_float16_comes_back),
        cmocka_unit_test(strings_keep_every_byte),
        cmocka_unit_test(enums_go_by_label),
        cmocka_unit_test(compounds_go_by_name),
        cmocka_unit_test(sequences_widen),
    };
    int failed = RUN_MPI_TESTS(tests);
    pl_arena_clear(&arena);
    return failed;
}
