/* Arithmetic on 64-bit sizes. */
#ifndef PL_CORE_SIZES_H
#define PL_CORE_SIZES_H

#include <stdbool.h>
#include <stdint.h>

#define PL_COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

/* The half-open range [start, end). */
typedef struct pl_range {
    int64_t start, end;
} pl_range;

static inline int64_t pl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t pl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t pl_clamp(int64_t value, int64_t least, int64_t most) {
    return pl_max(least, pl_min(value, most));
}

static inline int64_t pl_divide_up(int64_t count, int64_t unit) {
    return count / unit + (count % unit != 0);
}

static inline int64_t pl_round_up(int64_t count, int64_t unit) {
    return pl_divide_up(count, unit) * unit;
}

/* These two return false on overflow. */
static inline bool pl_add(int64_t a, int64_t b, int64_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool pl_multiply(int64_t a, int64_t b, int64_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

static inline int64_t pl_length(pl_range range) {
    return pl_max(range.end - range.start, 0);
}

static inline pl_range pl_overlap(pl_range a, pl_range b) {
    return (pl_range){pl_max(a.start, b.start), pl_min(a.end, b.end)};
}

/* Binary search: the first `at` in [start, end) for which the condition holds, or `end`. The condition is an expression
 * in `at`, and must hold for every later one too. A macro, so that it costs no call. */
#define PL_SEARCH(at, start, end, ...)                                                                                 \
    __extension__({                                                                                                    \
        int64_t at##_low = (start), at##_high = (end);                                                                 \
        while (at##_low < at##_high) {                                                                                 \
            int64_t(at) = at##_low + (at##_high - at##_low) / 2;                                                       \
            if (__VA_ARGS__)                                                                                           \
                at##_high = (at);                                                                                      \
            else                                                                                                       \
                at##_low = (at) + 1;                                                                                   \
        }                                                                                                              \
        at##_low;                                                                                                      \
    })

static inline int pl_compare_pairs(const int64_t (*pairs)[2], int64_t count) {
    for (int64_t at = 0; at < count; at++)
        if (pairs[at][0] != pairs[at][1])
            return pairs[at][0] < pairs[at][1] ? -1 : 1;
    return 0;
}

/* For qsort: the order of the first pair that differs, as in PL_COMPARE({a->file, b->file}, {a->row, b->row}). */
#define PL_COMPARE(...)                                                                                                \
    pl_compare_pairs((const int64_t[][2]){__VA_ARGS__}, PL_COUNT(((const int64_t[][2]){__VA_ARGS__})))

/* Which of plait_block_start's blocks holds `item`. */
int pl_block_owner(int64_t count, int parts, int64_t item);

#endif
