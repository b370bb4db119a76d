/* Conversion between numeric types, in blocks that fit the first-level cache: gather into the machine's own form,
 * convert in a loop without branches, scatter. The first and last steps are skipped where they would change nothing. */
#include "type/values.h"

#include "core/box.h"
#include "type/half.h"
#include "type/scalars.h"

#include <math.h>

enum {
    BLOCK = 512
};

typedef long double long_double;
typedef union block {
    long_double widest[BLOCK];
    double doubles[BLOCK];
    float floats[BLOCK];
} block;

/* Converts aligned values, and returns whether all of them fit. */
typedef bool kernel(int64_t count, const void *from, void *to);

#define IS_SIGNED(T) ((T)-1 < 1)

/* Each step sets `result` from `value`, and clears `fits` if that changes it by more than rounding. */
#define INTEGER_TO_INTEGER(From, To)                                                                                   \
    To result = (To)value;                                                                                             \
    fits &= (sizeof(To) > sizeof(From) && IS_SIGNED(To) >= IS_SIGNED(From)) ||                                         \
            (((From)result == value) & ((result > 0) == (value > 0)))
#define INTEGER_TO_FLOAT(From, To) To result = (To)value
#define FLOAT_TO_FLOAT(From, To)                                                                                       \
    To result = (To)value;                                                                                             \
    fits &= sizeof(To) >= sizeof(From) || !isinf(result) || isinf(value)
#define HALF_RANGE(From, To) ((From)((uint64_t)1 << (8 * sizeof(To) - 1)))
#define FLOAT_TO_INTEGER(From, To)                                                                                     \
    bool inside = IS_SIGNED(To) ? (value >= -HALF_RANGE(From, To)) & (value < HALF_RANGE(From, To))                    \
                                : (value >= 0) & (value < 2 * HALF_RANGE(From, To));                                   \
    To result = (To)(inside ? value : 0);                                                                              \
    fits &= (From)result == value

#define DEFINE(From, To, STEP)                                                                                         \
    static bool From##_to_##To(int64_t count, const void *from, void *to) {                                            \
        int fits = 1;                                                                                                  \
        _Pragma("omp simd reduction(& : fits)") for (int64_t at = 0; at < count; at++) {                               \
            From value = ((const From *)from)[at];                                                                     \
            STEP(From, To);                                                                                            \
            ((To *)to)[at] = result;                                                                                   \
        }                                                                                                              \
        return fits;                                                                                                   \
    }
#define NAME(From, To, STEP) From##_to_##To,

/* clang-format off */
/* Both lists are in the order of plait_type. */
#define EACH_TARGET(DO, From, CLASS)                                                                                   \
    DO(From, int8_t, CLASS##_TO_INTEGER) DO(From, int16_t, CLASS##_TO_INTEGER)                                         \
    DO(From, int32_t, CLASS##_TO_INTEGER) DO(From, int64_t, CLASS##_TO_INTEGER)                                        \
    DO(From, uint8_t, CLASS##_TO_INTEGER) DO(From, uint16_t, CLASS##_TO_INTEGER)                                       \
    DO(From, uint32_t, CLASS##_TO_INTEGER) DO(From, uint64_t, CLASS##_TO_INTEGER)                                      \
    DO(From, float, CLASS##_TO_FLOAT) DO(From, double, CLASS##_TO_FLOAT) DO(From, long_double, CLASS##_TO_FLOAT)
#define EACH_PAIR(DO)                                                                                                  \
    EACH_TARGET(DO, int8_t, INTEGER) EACH_TARGET(DO, int16_t, INTEGER)                                                 \
    EACH_TARGET(DO, int32_t, INTEGER) EACH_TARGET(DO, int64_t, INTEGER)                                                \
    EACH_TARGET(DO, uint8_t, INTEGER) EACH_TARGET(DO, uint16_t, INTEGER)                                               \
    EACH_TARGET(DO, uint32_t, INTEGER) EACH_TARGET(DO, uint64_t, INTEGER)                                              \
    EACH_TARGET(DO, float, FLOAT) EACH_TARGET(DO, double, FLOAT) EACH_TARGET(DO, long_double, FLOAT)
/* clang-format on */

EACH_PAIR(DEFINE) /* NOLINT(bugprone-signed-char-misuse,cert-str34-c): int8_t is a number here */

static kernel *kernel_for(plait_type from, plait_type to) {
    static kernel *const kernels[] = {EACH_PAIR(NAME)};
    return kernels[(from - PLAIT_TYPE_INT8) * PLAIT_TYPE_LONG_DOUBLE + to - PLAIT_TYPE_INT8];
}

#define MOVE_SWAPPED(Word, swap)                                                                                       \
    for (int64_t at = 0; at < count; at++) {                                                                           \
        Word word;                                                                                                     \
        memcpy(&word, from + at * from_step, sizeof word);                                                             \
        word = swap(word);                                                                                             \
        memcpy(to + at * to_step, &word, sizeof word);                                                                 \
    }

static void move(int64_t count, int64_t size, bool swapped, const char *from, int64_t from_step, char *to,
                 int64_t to_step) {
    if (size > 8) {
        for (int64_t at = 0; at < count; at++) {
            memset(to + at * to_step, 0, (size_t)size);
            memcpy(to + at * to_step, from + at * from_step, PL_LONG_DOUBLE_BYTES);
        }
    } else if (!swapped || size == 1) {
        pl_copy_spaced(count, size, from, from_step, to, to_step);
    } else if (size == 8) {
        MOVE_SWAPPED(uint64_t, __builtin_bswap64)
    } else if (size == 4) {
        MOVE_SWAPPED(uint32_t, __builtin_bswap32)
    } else {
        MOVE_SWAPPED(uint16_t, __builtin_bswap16)
    }
}

/* One end of a conversion. */
typedef struct side {
    int64_t size, step;
    bool swapped, is_half;
    bool direct;     /* a kernel can use the values where they lie */
    plait_type form; /* what the kernel sees */
} side;

static side side_of(const pl_type *type, const void *values, int64_t step, plait_type half_form) {
    if (type->kind == PL_ENUM)
        type = type->base;
    side end = {.size = type->size, .step = step, .is_half = type->kind == PL_FLOAT && type->size == 2};
    end.swapped = type->kind != PL_OTHER && type->size > 1 && type->big_endian != PL_BIG_ENDIAN;
    end.form = end.is_half ? half_form : pl_type_public(type);
    end.direct = !end.swapped && !end.is_half && end.size <= 8 && step == end.size &&
                 (uintptr_t)values % (uintptr_t)end.size == 0;
    return end;
}

static bool convert_block(int64_t count, const side *source, const char *from, const side *target, char *to) {
    block input, output;
    uint16_t halves[BLOCK];
    if (!source->direct)
        move(count, source->size, source->swapped, from, source->step,
             source->is_half ? (char *)halves : (char *)&input, source->size);
    for (int64_t at = 0; source->is_half && at < count; at++)
        input.floats[at] = pl_half_to_float(halves[at]);

    bool fits = kernel_for(source->form, target->form)(count, source->direct ? from : (const char *)&input,
                                                       target->direct ? to : (char *)&output);

    for (int64_t at = 0; target->is_half && at < count; at++)
        fits &= pl_double_to_half(output.doubles[at], &halves[at]);
    if (!target->direct)
        move(count, target->size, target->swapped, target->is_half ? (char *)halves : (char *)&output, target->size, to,
             target->step);
    return fits;
}

int64_t pl_convert_numbers(int64_t count, const pl_type *from_type, const void *from, int64_t from_step,
                           const pl_type *to_type, void *to, int64_t to_step) {
    side source = side_of(from_type, from, from_step, PLAIT_TYPE_FLOAT32);
    side target = side_of(to_type, to, to_step, PLAIT_TYPE_FLOAT64);
    const char *values = from;
    char *results = to;
    if (source.size == target.size && (source.form == target.form || (source.is_half && target.is_half))) {
        move(count, source.size, source.swapped != target.swapped, values, from_step, results, to_step);
        return count;
    }
    for (int64_t start = 0; start < count; start += BLOCK) {
        int64_t end = pl_min(start + BLOCK, count);
        if (convert_block(end - start, &source, values + start * from_step, &target, results + start * to_step))
            continue;
        for (int64_t at = start; at < end; at++)
            if (!convert_block(1, &source, values + at * from_step, &target, results + at * to_step))
                return at;
    }
    return count;
}
