/* On a small stream a general inflater spends its time on building tables of thousands of entries, and on taking care
 * near the ends of its buffers. Here a table is only as large as its longest code needs, the fixed codes' tables are
 * built once, and both buffers have margins. RFC 1950 and RFC 1951 give the format. */
#include "codec/small_inflate.h"

#include "core/sizes.h"

#include <endian.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_CODE = 15,
    LONGEST_TAKEN = 11, /* a longer code takes more symbols than a small stream has */
    END_SYMBOL = 256,
    LITERAL_SYMBOLS = 288, /* with the end, the lengths of matches and two unused ones */
    DISTANCE_SYMBOLS = 32,
    HEADER_SYMBOLS = 19, /* in which the lengths of the other codes are written */
    COPY_STEP = 16,
    MARGIN = 32
};

/* A table's entry: the bits that it takes in all, those of its code alone, its kind, and its least value. */
enum {
    COUNT_MASK = 63,
    CODE_SHIFT = 8,
    IS_LITERAL = 1 << 7,
    IS_END = 1 << 14,
    IS_INVALID = 1 << 15,
    VALUE_SHIFT = 16
};

typedef struct table {
    uint64_t mask;
    uint32_t entries[1 << LONGEST_TAKEN]; /* by the next bits */
} table;

/* The symbols that have a code, by its length. */
typedef struct alphabet {
    uint16_t counts[LONGEST_CODE + 1], symbols[LONGEST_CODE + 1][LITERAL_SYMBOLS];
} alphabet;

typedef struct codes {
    table literals, distances;
} codes;

struct pl_small_inflater {
    uint32_t literal_meanings[LITERAL_SYMBOLS], distance_meanings[DISTANCE_SYMBOLS], header_meanings[HEADER_SYMBOLS];
    uint16_t reversed[1 << LONGEST_TAKEN];
    codes fixed, dynamic;
    table header;
    alphabet alphabets[2];
    unsigned char stream[PL_SMALL_STREAM + MARGIN], result[PL_SMALL_RESULT + MARGIN];
};

typedef struct bit_reader {
    const unsigned char *next, *end;
    uint64_t bits;
    uint32_t count;
} bit_reader;

/* Makes 56 bits ready. False once the reader has left the stream. */
static inline bool refill(bit_reader *in) {
    uint64_t word = 0;
    memcpy(&word, in->next, sizeof word);
    in->bits |= le64toh(word) << in->count;
    in->next += (63 - in->count) / 8;
    in->count |= 56;
    return in->next <= in->end + sizeof word;
}

static inline void drop(bit_reader *in, uint32_t count) {
    in->bits >>= count;
    in->count -= count;
}

static inline uint32_t take(bit_reader *in, uint32_t count) {
    uint32_t value = (uint32_t)in->bits & ((1U << count) - 1);
    drop(in, count);
    return value;
}

/* Takes an entry's code and its extra bits. */
static inline uint32_t take_value(bit_reader *in, uint32_t entry) {
    return (entry >> VALUE_SHIFT) + (take(in, entry & COUNT_MASK) >> (entry >> CODE_SHIFT & LONGEST_CODE));
}

/* Skips to a whole byte, and returns it. */
static const unsigned char *next_byte(const bit_reader *in) {
    return in->next - in->count / 8;
}

static inline void add_symbol(alphabet *to, uint32_t length, uint32_t symbol) {
    to->symbols[length][to->counts[length]++] = (uint16_t)symbol;
}

/* The table doubles for each further bit, which repeats the shorter codes. False unless the codes fill it exactly. */
static bool build_table(const pl_small_inflater *inflater, const alphabet *from, const uint32_t *meanings, table *out) {
    int shortest = 1, longest = LONGEST_CODE;
    while (longest > 0 && !from->counts[longest])
        longest--;
    while (shortest < longest && !from->counts[shortest])
        shortest++;
    uint32_t code = 0;
    for (int length = shortest; length <= longest; length++) {
        code *= 2;
        if (length > LONGEST_TAKEN || code + from->counts[length] > 1U << length)
            return false;
        if (length > shortest)
            memcpy(out->entries + (1 << (length - 1)), out->entries, sizeof *out->entries << (length - 1));
        uint32_t sizes = (uint32_t)(length << CODE_SHIFT | length);
        for (int at = 0; at < from->counts[length]; at++, code++)
            out->entries[inflater->reversed[code << (LONGEST_TAKEN - length)]] =
                meanings[from->symbols[length][at]] + sizes;
    }
    out->mask = (1U << longest) - 1;
    return code == 1U << longest;
}

static bool build_codes(pl_small_inflater *inflater, codes *out) {
    return build_table(inflater, &inflater->alphabets[0], inflater->literal_meanings, &out->literals) &&
           build_table(inflater, &inflater->alphabets[1], inflater->distance_meanings, &out->distances);
}

static bool read_header_code(pl_small_inflater *inflater, bit_reader *in) {
    static const unsigned char ORDER[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                        11, 4,  12, 3, 13, 2, 14, 1, 15};
    unsigned char lengths[HEADER_SYMBOLS] = {0};
    uint32_t count = take(in, 4) + 4;
    lengths[ORDER[0]] = (unsigned char)take(in, 3);
    if (!refill(in))
        return false;
    for (uint32_t at = 1; at < count; at++)
        lengths[ORDER[at]] = (unsigned char)take(in, 3);
    alphabet *symbols = inflater->alphabets;
    memset(symbols->counts, 0, sizeof symbols->counts);
    for (uint32_t symbol = 0; symbol < HEADER_SYMBOLS; symbol++)
        add_symbol(symbols, lengths[symbol], symbol);
    return build_table(inflater, symbols, inflater->header_meanings, &inflater->header);
}

/* Lists those of the next `count` symbols that have a code. Runs that go on into the next alphabet are left alone. */
static inline bool read_alphabet(const table *header, bit_reader *in, uint32_t count, alphabet *out) {
    memset(out->counts, 0, sizeof out->counts);
    uint32_t symbol = 0, length = 0;
    while (symbol < count && refill(in)) {
        uint32_t entry = header->entries[in->bits & header->mask], value = take_value(in, entry);
        if (entry & IS_LITERAL) {
            length = value;
            add_symbol(out, length, symbol++);
        } else if (entry & IS_END) { /* a run of zeros */
            length = 0;
            symbol += value;
        } else if (symbol > 0 && symbol + value <= count) {
            while (value--)
                add_symbol(out, length, symbol++);
        } else {
            return false;
        }
    }
    return symbol == count;
}

static inline bool read_codes(pl_small_inflater *inflater, bit_reader *in) {
    uint32_t literal_count = take(in, 5) + 257, distance_count = take(in, 5) + 1;
    return literal_count <= LITERAL_SYMBOLS - 2 && distance_count <= DISTANCE_SYMBOLS - 2 &&
           read_header_code(inflater, in) &&
           read_alphabet(&inflater->header, in, literal_count, &inflater->alphabets[0]) &&
           read_alphabet(&inflater->header, in, distance_count, &inflater->alphabets[1]) &&
           build_codes(inflater, &inflater->dynamic);
}

/* May write up to COPY_STEP bytes too many. */
static inline void copy_match(unsigned char *to, uint32_t distance, uint32_t length) {
    const unsigned char *end = to + length;
    if (length <= pl_min(distance, COPY_STEP)) {
        memmove(to, to - distance, COPY_STEP);
    } else if (distance >= COPY_STEP) {
        for (; to < end; to += COPY_STEP)
            memmove(to, to - distance, COPY_STEP);
    } else if (distance == 1 || distance == 2 || distance == 4 || distance == 8) {
        /* A run of one value is made in a register, since reading bytes that were just written is slow. */
        uint64_t word = 0, mask = UINT64_MAX >> (64 - 8 * distance);
        memcpy(&word, to - distance, sizeof word);
        word = htole64((le64toh(word) & mask) * (UINT64_MAX / mask));
        for (; to < end; to += sizeof word)
            memcpy(to, &word, sizeof word);
    } else {
        for (; to < end; to++)
            *to = *(to - distance);
    }
}

/* Returns the end of what it has written, or NULL. All state is local, so that it stays in registers, and each entry is
 * looked up before the last one's bytes are copied. */
static inline unsigned char *inflate_block(const codes *code, bit_reader *reader, const unsigned char *start,
                                           unsigned char *to, const unsigned char *end) {
    const uint32_t *literals = code->literals.entries, *distances = code->distances.entries;
    const uint64_t literal_mask = code->literals.mask, distance_mask = code->distances.mask;
    bit_reader in = *reader;
    refill(&in);
    uint32_t entry = literals[in.bits & literal_mask];
    while (refill(&in) && to <= end) {
        if (entry & IS_LITERAL) {
            drop(&in, entry & COUNT_MASK);
            *to++ = (unsigned char)(entry >> VALUE_SHIFT);
            entry = literals[in.bits & literal_mask];
            continue;
        }
        uint32_t length = take_value(&in, entry);
        if (entry & (IS_END | IS_INVALID)) {
            *reader = in;
            return entry & IS_END ? to : NULL;
        }
        uint32_t distance = take_value(&in, distances[in.bits & distance_mask]);
        entry = literals[in.bits & literal_mask];
        if (distance > to - start || length > end - to)
            return NULL;
        copy_match(to, distance, length);
        to += length;
    }
    return NULL;
}

/* Only streams of one compressed block. */
int64_t pl_small_inflate(pl_small_inflater *inflater, const unsigned char *stream, int64_t stream_size,
                         unsigned char *result, int64_t room) {
    enum {
        LAST_FIXED = 3,
        LAST_DYNAMIC = 5
    };
    uint32_t checksum = 0;
    if (stream_size < 8 || stream_size > PL_SMALL_STREAM || room > PL_SMALL_RESULT)
        return -1;
    bool is_plain_zlib = (stream[0] & 0x8f) == 8 && !(stream[1] & 0x20) && (stream[0] << 8 | stream[1]) % 31 == 0;
    int kind = stream[2] & 7;
    if (!is_plain_zlib || (kind != LAST_FIXED && kind != LAST_DYNAMIC))
        return -1;
    memcpy(inflater->stream, stream, (size_t)stream_size);
    bit_reader in = {inflater->stream + 2, inflater->stream + stream_size - sizeof checksum, 0, 0};
    refill(&in);
    drop(&in, 3);
    if (kind == LAST_DYNAMIC && !read_codes(inflater, &in))
        return -1;
    unsigned char *start = inflater->result;
    const unsigned char *end =
        inflate_block(kind == LAST_FIXED ? &inflater->fixed : &inflater->dynamic, &in, start, start, start + room);
    if (!end || next_byte(&in) != in.end)
        return -1;
    memcpy(&checksum, in.end, sizeof checksum);
    memcpy(result, start, (size_t)(end - start));
    return be32toh(checksum) == libdeflate_adler32(1, start, (size_t)(end - start)) ? end - start : -1;
}

/* Values follow on from `least`. The first two groups of symbols have no extra bits, and each later one has one more.
 */
static void number_symbols(uint32_t *meanings, int count, int group_size, uint32_t least) {
    for (int at = 0; at < count; at++) {
        uint32_t extra_bits = (uint32_t)pl_max(at / group_size - 1, 0);
        meanings[at] = least << VALUE_SHIFT | extra_bits;
        least += 1U << extra_bits;
    }
}

static void set_meanings(pl_small_inflater *inflater) {
    uint32_t *literals = inflater->literal_meanings, *header = inflater->header_meanings;
    for (uint32_t symbol = 0; symbol < END_SYMBOL; symbol++)
        literals[symbol] = symbol << VALUE_SHIFT | IS_LITERAL;
    literals[END_SYMBOL] = IS_END;
    number_symbols(literals + END_SYMBOL + 1, 28, 4, 3);
    literals[285] = 258 << VALUE_SHIFT;
    literals[286] = literals[287] = IS_INVALID;
    number_symbols(inflater->distance_meanings, DISTANCE_SYMBOLS, 2, 1); /* the last two reach past any result */
    memcpy(header, literals, (LONGEST_CODE + 1) * sizeof *header);
    header[16] = 3 << VALUE_SHIFT | 2;
    header[17] = 3 << VALUE_SHIFT | IS_END | 3;
    header[18] = 11 << VALUE_SHIFT | IS_END | 7;
}

pl_small_inflater *pl_small_inflater_create(void) {
    pl_small_inflater *inflater = calloc(1, sizeof *inflater);
    if (!inflater)
        return NULL;
    set_meanings(inflater);
    for (int code = 1; code < 1 << LONGEST_TAKEN; code++)
        inflater->reversed[code] = (uint16_t)(inflater->reversed[code / 2] / 2 | (code & 1) << (LONGEST_TAKEN - 1));
    for (uint32_t symbol = 0; symbol < LITERAL_SYMBOLS; symbol++)
        add_symbol(&inflater->alphabets[0], symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : 8, symbol);
    for (uint32_t symbol = 0; symbol < DISTANCE_SYMBOLS; symbol++)
        add_symbol(&inflater->alphabets[1], 5, symbol);
    build_codes(inflater, &inflater->fixed);
    return inflater;
}
