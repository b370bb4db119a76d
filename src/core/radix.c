/* A radix sort, from the lowest digit up, over just the bits in which the keys differ. */
#include "core/radix.h"

#include <string.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

static void distribute(const uint64_t *from, uint64_t *to, int64_t count, int64_t words, unsigned shift) {
    int64_t next[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        next[(from[i * words] >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (int64_t i = 0; i < count; i++, from += words) {
        uint64_t *place = to + words * next[(*from >> shift) % DIGITS]++;
        for (int64_t word = 0; word < words; word++)
            place[word] = from[word];
    }
}

bool pl_sort_records(plait_context *context, void *records, int64_t count, size_t size) {
    uint64_t *from = records, differing = 0;
    int64_t words = (int64_t)(size / sizeof *from);
    bool sorted = true;
    for (int64_t i = 1; i < count; i++) {
        differing |= from[i * words] ^ from[0];
        sorted &= from[i * words] >= from[(i - 1) * words];
    }
    if (sorted)
        return true;
    uint64_t *spare = pl_allocate(context, count, size), *to = spare;
    if (!spare)
        return false;
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        distribute(from, to, count, words, shift);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        uint64_t *emptied = from;
        from = to;
        to = emptied;
    }
    if (from != records)
        memcpy(records, from, (size_t)count * size);
    free(spare);
    return true;
}
