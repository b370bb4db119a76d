/* Deflate gains from bytes that are more frequent than others, and from repeats. Samples look for each. */
#include "codec/noise.h"

#include <string.h>

enum {
    LEAST_SIZE = 16 << 10,
    SAMPLE_COUNT = 4096,
    SAMPLE_STEP = 40507, /* a prime, so that samples fall in all columns of any table */
    /* Of equal samples: 4% more than uniform bytes give, which is seven standard deviations. */
    MOST_PAIRS = SAMPLE_COUNT * SAMPLE_COUNT / 2 / 256 * 104 / 100,
    ANCHOR = 0x5b,
    SLOT_BITS = 10 /* several times the anchors in deflate's window */
};

static bool is_uniform(const unsigned char *bytes, int64_t size) {
    int counts[256] = {0}, pairs = 0;
    int64_t step = SAMPLE_STEP % size, at = 0;
    for (int taken = 0; taken < SAMPLE_COUNT && pairs <= MOST_PAIRS; taken++) {
        pairs += counts[bytes[at]]++;
        at += at + step < size ? step : step - size;
    }
    return pairs <= MOST_PAIRS;
}

/* Compares the words that start with one byte. Whatever the distance of a repeat, both copies have those at the same
 * places. */
static bool has_repeats(const unsigned char *bytes, int64_t size) {
    uint32_t seen[1 << SLOT_BITS] = {0}, word = 0;
    int64_t anchors = 0, repeats = 0;
    const unsigned char *end = bytes + size - sizeof word;
    for (const unsigned char *at = bytes; (at = memchr(at, ANCHOR, (size_t)(end - at))); at++) {
        memcpy(&word, at, sizeof word);
        uint32_t *slot = &seen[word * 0x9e3779b1U >> (32 - SLOT_BITS)];
        anchors++;
        repeats += *slot == word;
        *slot = word;
    }
    return 100 * repeats >= anchors;
}

bool pl_is_noise(const unsigned char *bytes, int64_t size) {
    return size >= LEAST_SIZE && is_uniform(bytes, size) && !has_repeats(bytes, size);
}
