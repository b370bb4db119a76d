/* The LZF format, as a filter of HDF5's.
 *
 * A control byte below 32 is followed by that many literal bytes and one more. In any other, the top three bits are a
 * match's length less 2, to which the next byte is added if they are all set. The low five bits and one further byte
 * are the match's distance less 1. */
#include "h5/lzf.h"

#include "core/sizes.h"
#include "h5/library.h"

#include <string.h>

enum {
    MOST_LITERALS = 32,
    LONG_MATCH = 7,
    SHORTEST_MATCH = 3,
    LONGEST_MATCH = 2 + LONG_MATCH + UINT8_MAX,
    FARTHEST_MATCH = 1 << 13,
    HASH_BITS = 13
};

/* Counts the bytes that it has no room for too. */
typedef struct sink {
    unsigned char *bytes;
    int64_t room, count;
} sink;

static void put(sink *out, int64_t byte) {
    if (out->count < out->room)
        out->bytes[out->count] = (unsigned char)byte;
    out->count++;
}

static void put_literals(sink *out, const unsigned char *raw, pl_range literals) {
    for (int64_t at = literals.start; at < literals.end; at++) {
        if ((at - literals.start) % MOST_LITERALS == 0)
            put(out, pl_min(literals.end - at, MOST_LITERALS) - 1);
        put(out, raw[at]);
    }
}

static void put_match(sink *out, int64_t length, int64_t distance) {
    put(out, pl_min(length - 2, LONG_MATCH) << 5 | (distance - 1) >> 8);
    if (length - 2 >= LONG_MATCH)
        put(out, length - 2 - LONG_MATCH);
    put(out, (distance - 1) & UINT8_MAX);
}

/* Returns false unless the bytes shrink. */
static bool encode(const unsigned char *raw, int64_t size, sink *out) {
    uint32_t last_seen[1 << HASH_BITS] = {0}; /* by a hash of three bytes; a chunk holds less than 4 GiB */
    int64_t at = 0, unmatched = 0;
    while (at + SHORTEST_MATCH <= size) {
        uint32_t three = raw[at] | (uint32_t)raw[at + 1] << 8 | (uint32_t)raw[at + 2] << 16;
        uint32_t *seen = &last_seen[three * 2654435761U >> (32 - HASH_BITS)];
        int64_t distance = at - *seen, length = 0;
        int64_t most = distance > 0 && distance <= FARTHEST_MATCH ? pl_min(size - at, LONGEST_MATCH) : 0;
        *seen = (uint32_t)at;
        while (length < most && raw[at + length] == raw[at + length - distance])
            length++;
        if (length < SHORTEST_MATCH) {
            at++;
            continue;
        }
        put_literals(out, raw, (pl_range){unmatched, at});
        put_match(out, length, distance);
        unmatched = at += length;
    }
    put_literals(out, raw, (pl_range){unmatched, size});
    return out->count < size;
}

/* Returns false if the bytes are damaged. A sink has room for all or for nothing. */
static bool decode(const unsigned char *stored, int64_t size, sink *out) {
    for (int64_t at = 0; at < size;) {
        int64_t control = stored[at++], length = control >> 5;
        int64_t following = control < MOST_LITERALS ? control + 1 : 1 + (length == LONG_MATCH);
        if (following > size - at)
            return false;
        if (control < MOST_LITERALS) {
            while (following-- > 0)
                put(out, stored[at++]);
            continue;
        }
        length += 2 + (length == LONG_MATCH ? stored[at++] : 0);
        int64_t distance = ((control & 31) << 8 | stored[at++]) + 1;
        if (distance > out->count)
            return false;
        while (length-- > 0)
            put(out, out->bytes ? out->bytes[out->count - distance] : 0);
    }
    return out->count > 0 && out->count <= UINT32_MAX;
}

/* Returns the new size, or 0 for a failure, after which HDF5 stores a chunk without this filter. */
static size_t filter(unsigned flags, size_t value_count, const unsigned values[], size_t size, size_t *room,
                     void **bytes) {
    (void)value_count, (void)values;
    bool decodes = flags & H5Z_FLAG_REVERSE;
    sink measure = {0};
    if (decodes && !decode(*bytes, (int64_t)size, &measure))
        return 0;
    sink out = {.room = decodes ? measure.count : (int64_t)size};
    out.bytes = H5allocate_memory((size_t)out.room, false);
    if (!out.bytes || !(decodes ? decode : encode)(*bytes, (int64_t)size, &out)) {
        H5free_memory(out.bytes);
        return 0;
    }
    H5free_memory(*bytes);
    *bytes = out.bytes;
    *room = (size_t)out.room;
    return (size_t)out.count;
}

bool pl_h5_register_lzf(void) {
    static const H5Z_class2_t LZF = {H5Z_CLASS_T_VERS, PL_FILTER_LZF, true, true, "lzf", .filter = filter};
    return H5Zregister(&LZF) >= 0;
}
