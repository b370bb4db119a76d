/* What everything that handles partition keys shares: a row's key as a tuple of integers, and how files name it. */
#ifndef PL_KEY_TUPLES_H
#define PL_KEY_TUPLES_H

#include "h5/model.h"

/* On the master's key datasets: the paths of the key's columns, with commas between them. */
#define PL_KEY_ATTRIBUTE "plait_key"

enum {
    PL_MOST_KEY_VALUES = 16, /* in one row, over all the key's columns */
    PL_TUPLE_TEXT_SIZE = 24 * PL_MOST_KEY_VALUES
};

/* How the values of one group's tuples are to be read. Starts zeroed. */
typedef struct pl_tuple_spec {
    int width;
    bool is_unsigned[PL_MOST_KEY_VALUES]; /* the value's bits are those of a uint64 */
} pl_tuple_spec;

/* False unless the column holds integers, has at most two axes and fits in the tuple. */
bool pl_tuple_add_column(pl_tuple_spec *spec, const pl_spec *column);

/* Writes "7" or "(1, 2, 7)", and returns it. */
const char *pl_tuple_text(const pl_tuple_spec *spec, const int64_t *tuple, char text[PL_TUPLE_TEXT_SIZE]);

/* Whether a file that does not record its master is likely to mean this group. */
bool pl_is_usual_master(const char *group);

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
