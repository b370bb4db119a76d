/* A row's values in a key's columns, as a tuple of 64-bit integers. */
#ifndef PL_KEY_TUPLES_H
#define PL_KEY_TUPLES_H

#include "key/groups.h"
#include "table/reader.h"

enum {
    PL_TUPLE_TEXT_SIZE = 24 * PL_MOST_KEY_VALUES
};

/* Fails unless the group's columns, which it must have, are equally long and make tuples; sets its `tuple`. With a
 * `master` that has been through this, they must be as wide as its tuples. */
plait_status pl_key_require_tuples(const pl_key_file *file, pl_key_group *group, const pl_key_group *master);

static inline int64_t pl_key_group_rows(const pl_key_group *group) {
    return group->columns[0].rows;
}

/* Room for some rows of a group's columns. Read each of the `requests` into it, and then take tuples. Free `values`. */
typedef struct pl_tuples {
    pl_request requests[PL_MOST_KEY_VALUES]; /* column by column */
    int request_count;
    int64_t *values;
    struct {
        const int64_t *first;
        int64_t stride;
    } members[PL_MOST_KEY_VALUES];
    int width;
} pl_tuples;

void pl_tuples_create(plait_context *context, const pl_key_group *group, int64_t most_rows, pl_tuples *out);

static inline void pl_tuples_get(const pl_tuples *tuples, int64_t row, int64_t *tuple) {
    for (int at = 0; at < tuples->width; at++)
        tuple[at] = tuples->members[at].first[row * tuples->members[at].stride];
}

/* Writes "7" or "(1, 2, 7)", and returns it. */
const char *pl_tuple_text(const pl_tuple_spec *spec, const int64_t *tuple, char text[PL_TUPLE_TEXT_SIZE]);

static inline int pl_tuple_compare(const int64_t *a, const int64_t *b, int width) {
    for (int at = 0; at < width; at++)
        if (a[at] != b[at])
            return a[at] < b[at] ? -1 : 1;
    return 0;
}

static inline uint64_t pl_tuple_hash(const int64_t *tuple, int width) {
    uint64_t hash = 0;
    for (int at = 0; at < width; at++) {
        hash = (hash ^ (uint64_t)tuple[at]) * 0x9e3779b97f4a7c15U;
        hash = (hash ^ hash >> 32U) * 0xd6e8feb86659fd93U;
        hash ^= hash >> 32U;
    }
    return hash;
}

/* Whether the same bits would mean another number in `other`: a negative one and a huge unsigned one can be equal. */
static inline bool pl_tuple_differs_in_sign(const pl_tuple_spec *spec, const pl_tuple_spec *other,
                                            const int64_t *tuple) {
    for (int at = 0; at < spec->width; at++)
        if (tuple[at] < 0 && spec->is_unsigned[at] != other->is_unsigned[at])
            return true;
    return false;
}

#endif
