/* Short ways to make HDF5 types for the tests. They stay open until HDF5 shuts down. */
#ifndef HDF5_TYPES_H
#define HDF5_TYPES_H

#include "core/sizes.h"
#include "h5/types.h"
#include "mpi_test.h"
#include "type/values.h"

#include <string.h>

static pl_arena arena;

static inline const pl_type *imported(hid_t id) {
    const pl_type *type = pl_h5_type_import(test_context, &arena, id);
    assert_ok(pl_status(test_context));
    return type;
}

static inline hid_t text(size_t size, H5T_str_t padding, H5T_cset_t set) {
    hid_t id = H5Tcopy(H5T_C_S1);
    assert_true(H5Tset_size(id, size) >= 0 && H5Tset_strpad(id, padding) >= 0 && H5Tset_cset(id, set) >= 0);
    return id;
}

static inline hid_t free_text(void) {
    return text(H5T_VARIABLE, H5T_STR_NULLTERM, H5T_CSET_UTF8);
}

static inline hid_t half(H5T_order_t order) {
    hid_t id = H5Tcopy(H5T_IEEE_F32LE);
    assert_true(H5Tset_fields(id, 15, 10, 5, 0, 10) >= 0 && H5Tset_size(id, 2) >= 0 && H5Tset_ebias(id, 15) >= 0);
    H5Tset_order(id, order);
    return id;
}

static inline hid_t array(hid_t base, hsize_t length) {
    return H5Tarray_create2(base, 1, &length);
}

/* Each letter of `names` is a label. */
static inline hid_t labels(hid_t base, const char *names, const int64_t *values) {
    hid_t id = H5Tenum_create(base);
    for (int at = 0; names[at]; at++) {
        int64_t value = values[at];
        H5Tconvert(H5T_NATIVE_INT64, base, 1, &value, NULL, H5P_DEFAULT);
        assert_true(H5Tenum_insert(id, (char[]){names[at], 0}, &value) >= 0);
    }
    return id;
}
#define LABELS(base, names, ...) labels(base, names, (int64_t[]){__VA_ARGS__})

/* Each letter of `names` is a member, followed by `gap` bytes of padding. */
static inline hid_t record(const char *names, size_t gap, const hid_t *types) {
    size_t size = 0, offset = 0;
    for (int at = 0; names[at]; at++)
        size += H5Tget_size(types[at]) + gap;
    hid_t id = H5Tcreate(H5T_COMPOUND, size);
    for (int at = 0; names[at]; offset += H5Tget_size(types[at++]) + gap)
        assert_true(H5Tinsert(id, (char[]){names[at], 0}, offset, types[at]) >= 0);
    return id;
}
#define RECORD(names, gap, ...) record(names, gap, (hid_t[]){__VA_ARGS__})

#endif
