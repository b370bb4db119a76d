/* The copy loops between the caller's order and packed order. Each is compiled once for each direction and common item
 * size, so that a small item costs a load and a store and no call. */
#include "exchange/packing.h"

#include <string.h>

#define SPECIALISED static inline __attribute__((always_inline))

enum {
    LOOK_AHEAD = 32, /* items */
    SPARSE = 4       /* items in the buffer for each that is copied */
};

/* One side is the caller's buffer and the other a message; `packs` says that `from` is the caller's. */
typedef struct ends {
    const char *from;
    char *to;
    bool packs;
} ends;

SPECIALISED void copy(ends sides, int64_t in_items, int64_t in_message, int64_t size) {
    memcpy(sides.to + (sides.packs ? in_message : in_items), sides.from + (sides.packs ? in_items : in_message),
           (size_t)size);
}

SPECIALISED void copy_each(ends sides, const uint32_t *positions, int64_t count, int64_t in_message, int64_t size) {
    int64_t at = 0;
    /* The hardware cannot foresee items that lie far apart. */
    if (count > LOOK_AHEAD && (positions[count - 1] - positions[0]) / count >= SPARSE)
        for (; at < count - LOOK_AHEAD; at++) {
            __builtin_prefetch((sides.packs ? sides.from : sides.to) + positions[at + LOOK_AHEAD] * size);
            copy(sides, positions[at] * size, in_message + at * size, size);
        }
#pragma GCC unroll 4
    for (; at < count; at++)
        copy(sides, positions[at] * size, in_message + at * size, size);
}

SPECIALISED void copy_items(ends sides, const uint32_t *positions, int64_t count, int64_t in_message, int64_t size) {
#define SIZE_CASE(constant)                                                                                            \
    case constant:                                                                                                     \
        copy_each(sides, positions, count, in_message, constant);                                                      \
        break
    switch (size) {
        SIZE_CASE(1);
        SIZE_CASE(2);
        SIZE_CASE(4);
        SIZE_CASE(8);
        SIZE_CASE(12);
        SIZE_CASE(16);
        SIZE_CASE(24);
        SIZE_CASE(32);
        SIZE_CASE(48);
        SIZE_CASE(64);
    default:
        copy_each(sides, positions, count, in_message, size);
    }
}

SPECIALISED void copy_by_position(ends sides, const uint32_t *positions, int64_t item_size, pl_range bytes) {
    int64_t item = bytes.start / item_size, cut = bytes.start % item_size, size = pl_length(bytes), done = 0;
    if (cut) {
        done = pl_min(item_size - cut, size);
        copy(sides, positions[item++] * item_size + cut, 0, done);
    }
    int64_t whole = (size - done) / item_size;
    copy_items(sides, positions + item, whole, done, item_size);
    done += whole * item_size;
    if (done < size)
        copy(sides, positions[item + whole] * item_size, done, size - done);
}

SPECIALISED void copy_by_run(ends sides, const pl_packing *packing, int64_t item_size, pl_range bytes) {
    const pl_packed_run *runs = packing->runs;
    int64_t first = bytes.start / item_size;
    const pl_packed_run *run = runs + PL_SEARCH(at, 0, packing->run_count, runs[at + 1].packed > first);
    for (int64_t at = bytes.start; at < bytes.end; run++) {
        int64_t end = pl_min(run[1].packed * item_size, bytes.end);
        copy(sides, (run->start - run->packed) * item_size + at, at - bytes.start, end - at);
        at = end;
    }
}

SPECIALISED void copy_range(ends sides, const pl_packing *packing, int64_t item_size, pl_range bytes) {
    if (packing->positions)
        copy_by_position(sides, packing->positions, item_size, bytes);
    else
        copy_by_run(sides, packing, item_size, bytes);
}

void pl_pack(const pl_packing *packing, int64_t item_size, pl_range bytes, const char *items, char *message) {
    copy_range((ends){items, message, true}, packing, item_size, bytes);
}

void pl_unpack(const pl_packing *packing, int64_t item_size, pl_range bytes, const char *message, char *items) {
    copy_range((ends){message, items, false}, packing, item_size, bytes);
}
