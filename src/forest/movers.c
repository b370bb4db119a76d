/* The loops that copy and combine items along links. Each is compiled for its type and reduction, and for common item
 * sizes, so that a small item costs a few instructions and no call. Values pass through memcpy, and need no alignment.
 */
#include "forest/links.h"

#include "type/half.h"

#define SPECIALISED static inline __attribute__((always_inline))

enum {
    VECTOR = 16,        /* bytes in one instruction */
    LONGEST_LOOP = 1024 /* bytes that are copied without memcpy */
};

/* Copies or combines `size` adjoining bytes. */
typedef void step(char *to, const char *from, int64_t size);

typedef struct move {
    const pl_links *links;
    pl_link_end from_end, to_end;
    const char *from;
    char *to;
} move;

SPECIALISED void move_runs(move way, step *take, int64_t size) {
    for (const pl_link_run *run = way.links->runs, *end = run + way.links->run_count; run < end; run++) {
        char *to = way.to + run->starts[way.to_end] * size;
        const char *from = way.from + run->starts[way.from_end] * size;
        if (run->count == 1) /* as at the corners of a halo */
            take(to, from, size);
        else
            take(to, from, run->count * size);
    }
}

SPECIALISED void move_sized(move way, step *take, int64_t size) {
    uint32_t *const *places = way.links->places;
    int64_t count = way.links->count;
    const uint32_t *from = way.from_end == PL_AT_STAGE ? NULL : places[way.from_end];
    const uint32_t *to = way.to_end == PL_AT_STAGE ? NULL : places[way.to_end];
    if (way.links->runs)
        move_runs(way, take, size);
    else if (way.to_end == PL_AT_STAGE && way.from_end != PL_AT_STAGE)
#pragma GCC unroll 2
        for (int64_t at = 0; at < count; at++)
            take(way.to + at * size, way.from + from[at] * size, size);
    else if (way.from_end == PL_AT_STAGE && way.to_end != PL_AT_STAGE)
#pragma GCC unroll 2
        for (int64_t at = 0; at < count; at++)
            take(way.to + to[at] * size, way.from + at * size, size);
    else if (way.to_end != PL_AT_STAGE)
#pragma GCC unroll 2
        for (int64_t at = 0; at < count; at++)
            take(way.to + to[at] * size, way.from + from[at] * size, size);
}

/* Items of 1 to `widths` units get loops of their own; `widths` is 1 or 4. */
SPECIALISED void move_items(move way, step *take, int64_t size, int64_t unit, int widths) {
    if (size == unit)
        move_sized(way, take, unit);
    else if (widths > 1 && size == 2 * unit)
        move_sized(way, take, 2 * unit);
    else if (widths > 1 && size == 3 * unit)
        move_sized(way, take, 3 * unit);
    else if (widths > 1 && size == 4 * unit)
        move_sized(way, take, 4 * unit);
    else
        move_sized(way, take, size);
}

/* For short runs this loop beats a call of memcpy, most of all into memory that another core has just read. */
SPECIALISED void copy(char *to, const char *from, int64_t size) {
    if (size <= 2 * VECTOR || size > LONGEST_LOOP) {
        memcpy(to, from, (size_t)size);
        return;
    }
    for (int64_t at = 0; at < size - VECTOR; at += VECTOR)
        memcpy(to + at, from + at, VECTOR);
    memcpy(to + size - VECTOR, from + size - VECTOR, VECTOR);
}

void pl_links_copy(const pl_links *links, int64_t size, pl_link_end from_end, const char *from, pl_link_end to_end,
                   char *to) {
    move way = {links, from_end, to_end, from, to};
    if (size % 8 == 0)
        move_items(way, copy, size, 8, 4);
    else if (size % 4 == 0)
        move_items(way, copy, size, 4, 4);
    else
        move_items(way, copy, size, 1, 4);
}

static uint16_t half_sum(uint16_t root, uint16_t leaf) {
    uint16_t sum = 0;
    pl_double_to_half((double)pl_half_to_float(root) + pl_half_to_float(leaf), &sum);
    return sum;
}

/* `result` is an expression in `root` and `leaf`. A block of a fixed size becomes one vector instruction. */
#define REDUCER(name, Type, widths, result)                                                                            \
    SPECIALISED void name##_block(char *to, const char *from, size_t count) {                                          \
        Type roots[VECTOR / sizeof(Type)], leaves[VECTOR / sizeof(Type)];                                              \
        memcpy(roots, to, count * sizeof(Type));                                                                       \
        memcpy(leaves, from, count * sizeof(Type));                                                                    \
        for (size_t at = 0; at < count; at++) {                                                                        \
            Type root = roots[at], leaf = leaves[at];                                                                  \
            roots[at] = (Type)(result);                                                                                \
        }                                                                                                              \
        memcpy(to, roots, count * sizeof(Type));                                                                       \
    }                                                                                                                  \
    SPECIALISED void name##_step(char *to, const char *from, int64_t size) {                                           \
        int64_t at = 0;                                                                                                \
        for (; at + VECTOR <= size; at += VECTOR)                                                                      \
            name##_block(to + at, from + at, VECTOR / sizeof(Type));                                                   \
        for (; at < size; at += sizeof(Type))                                                                          \
            name##_block(to + at, from + at, 1);                                                                       \
    }                                                                                                                  \
    static void name(const pl_links *links, int64_t size, pl_link_end from_end, const char *from, pl_link_end to_end,  \
                     char *to) {                                                                                       \
        (void)to_end;                                                                                                  \
        move_items((move){links, from_end, PL_AT_ROOTS, from, to}, name##_step, size, sizeof(Type), widths);           \
    }

#define INTEGERS(bits)                                                                                                 \
    REDUCER(sum_##bits, uint##bits##_t, 1, root + leaf)                                                                \
    REDUCER(min_int##bits, int##bits##_t, 1, leaf < root ? leaf : root)                                                \
    REDUCER(max_int##bits, int##bits##_t, 1, leaf > root ? leaf : root)                                                \
    REDUCER(min_uint##bits, uint##bits##_t, 1, leaf < root ? leaf : root)                                              \
    REDUCER(max_uint##bits, uint##bits##_t, 1, leaf > root ? leaf : root)

#define FLOATS(name, Type, widths, value, sum)                                                                         \
    REDUCER(sum_##name, Type, widths, sum)                                                                             \
    REDUCER(min_##name, Type, 1, value(leaf) < value(root) || isnan(value(leaf)) ? leaf : root)                        \
    REDUCER(max_##name, Type, 1, value(leaf) > value(root) || isnan(value(leaf)) ? leaf : root)

INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)
FLOATS(half, uint16_t, 1, pl_half_to_float, half_sum(root, leaf))
FLOATS(float, float, 4, +, root + leaf)
FLOATS(double, double, 4, +, root + leaf)
FLOATS(long_double, long double, 1, +, root + leaf)

pl_mover *pl_links_reducer(plait_reduction reduction, plait_type type) {
    static pl_mover *const reducers[][PLAIT_REDUCTION_REPLACE + 1] = {
        [PLAIT_TYPE_INT8] = {sum_8, min_int8, max_int8, pl_links_copy},
        [PLAIT_TYPE_INT16] = {sum_16, min_int16, max_int16, pl_links_copy},
        [PLAIT_TYPE_INT32] = {sum_32, min_int32, max_int32, pl_links_copy},
        [PLAIT_TYPE_INT64] = {sum_64, min_int64, max_int64, pl_links_copy},
        [PLAIT_TYPE_UINT8] = {sum_8, min_uint8, max_uint8, pl_links_copy},
        [PLAIT_TYPE_UINT16] = {sum_16, min_uint16, max_uint16, pl_links_copy},
        [PLAIT_TYPE_UINT32] = {sum_32, min_uint32, max_uint32, pl_links_copy},
        [PLAIT_TYPE_UINT64] = {sum_64, min_uint64, max_uint64, pl_links_copy},
        [PLAIT_TYPE_FLOAT16] = {sum_half, min_half, max_half, pl_links_copy},
        [PLAIT_TYPE_FLOAT32] = {sum_float, min_float, max_float, pl_links_copy},
        [PLAIT_TYPE_FLOAT64] = {sum_double, min_double, max_double, pl_links_copy},
        [PLAIT_TYPE_LONG_DOUBLE] = {sum_long_double, min_long_double, max_long_double, pl_links_copy},
        [PLAIT_TYPE_COMPLEX64] = {sum_float, NULL, NULL, pl_links_copy},
        [PLAIT_TYPE_COMPLEX128] = {sum_double, NULL, NULL, pl_links_copy},
        [PLAIT_TYPE_BOOL] = {max_uint8, min_uint8, max_uint8, pl_links_copy},
    };
    bool known = (unsigned)type < PL_COUNT(reducers) && (unsigned)reduction < PL_COUNT(*reducers);
    return known ? reducers[type][reduction] : NULL;
}
