/* Types that HDF5 cannot store, or stores wrongly. */
#include "h5/write/limits.h"

#include "type/heap.h"

#include <hdf5.h>

/* A message in an object's header has less than 64 KiB, its padding included. */
static const int64_t LARGEST_DESCRIPTION = 65500;

/* The bytes of a datatype message in the format of HDF5 1.8. */
static int64_t description_size(const pl_type *type) {
    static const int64_t own_sizes[PL_UNSUPPORTED + 1] = {
        [PL_INTEGER] = 4, [PL_FLOAT] = 12, [PL_OTHER] = 12, [PL_STRING] = 12, [PL_ARRAY] = 1};
    int64_t size = 8 + own_sizes[type->kind] + 4L * type->rank + type->encoded_size;
    int64_t offset_size = 1 + (63 - __builtin_clzll((uint64_t)pl_type_stored_size(type))) / 8;
    for (int at = 0; at < type->member_count; at++) {
        const pl_member *member = &type->members[at];
        size += (int64_t)strlen(member->name) + 1;
        size += type->kind == PL_ENUM ? type->size : offset_size + description_size(member->type);
    }
    return size + (type->base ? description_size(type->base) : 0);
}

const char *pl_h5_type_fault(const pl_type *type) {
    return description_size(type) > LARGEST_DESCRIPTION
               ? "its type has so many members or labels that their description exceeds HDF5's 64 KiB"
               : NULL;
}

static bool holds_compound_with_heap(const pl_type *type) {
    if (type->kind == PL_COMPOUND)
        return pl_type_holds(type, PL_STRING) || pl_type_holds(type, PL_SEQUENCE);
    return type->base && holds_compound_with_heap(type->base);
}

/* Older HDF5 converts a run of arrays of compounds with one background buffer. It takes what the last array left there
 * for values to overwrite, frees their strings and sequences, and reports success. */
static bool has_run_of_arrays(const pl_type *type, bool is_run) {
    if (type->kind == PL_ARRAY && is_run && holds_compound_with_heap(type))
        return true;
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        if (has_run_of_arrays(type->members[at].type, is_run))
            return true;
    return type->base && has_run_of_arrays(type->base, true);
}

const char *pl_h5_values_fault(const pl_type *type, int64_t count) {
    if (H5_VERSION_GE(1, 14, 6) || count == 0 || !has_run_of_arrays(type, count > 1))
        return NULL;
    return "it has several arrays of compounds with strings or sequences, which take HDF5 1.14.6 to write safely";
}
