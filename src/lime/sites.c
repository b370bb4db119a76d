/* Converts sites and sums them in one pass, so few at a time that the processor sums while it waits for memory. */
#include "lime/sites.h"

#include "core/sizes.h"

#include <endian.h>
#include <libdeflate.h>
#include <math.h>
#include <string.h>

enum {
    BATCH_SIZE = 512
};

int64_t pl_site_numbers(int64_t site_size, plait_type type) {
    int64_t size = (int64_t)plait_type_size(type);
    bool known = pl_is_float(type) || type == PLAIT_TYPE_INT32 || type == PLAIT_TYPE_UINT32;
    return known && site_size > 0 && site_size % size == 0 ? site_size / size : 0;
}

static uint32_t rotate_left(uint32_t value, int64_t bits) {
    return value << bits | value >> (-bits & 31);
}

int64_t pl_sites_checksum(int64_t first, int64_t count, int64_t site_size, const void *stored) {
    uint32_t suma = 0, sumb = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t crc = libdeflate_crc32(0, (const char *)stored + i * site_size, (size_t)site_size);
        suma ^= rotate_left(crc, (first + i) % 29);
        sumb ^= rotate_left(crc, (first + i) % 31);
    }
    return (int64_t)((uint64_t)suma << 32 | sumb);
}

static uint64_t scramble(uint64_t bits) {
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15U + 1;
    return bits;
}

int64_t pl_sites_coverage(int64_t first, int64_t count) {
    return (int64_t)(scramble((uint64_t)first) ^ scramble((uint64_t)(first + count)));
}

#if defined(__x86_64__) && defined(__GLIBC__)
#define ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_FOR_AVX2
#endif

/* Between the machine's byte order and big-endian, in either direction. */
ALSO_FOR_AVX2 static void swap(int64_t count, int64_t size, const char *from, char *to) {
    int64_t doubles = size == 8 ? count : 0, words = count - doubles;
#pragma omp simd
    for (int64_t i = 0; i < doubles; i++) {
        uint64_t bits = 0;
        memcpy(&bits, from + 8 * i, 8);
        bits = htobe64(bits);
        memcpy(to + 8 * i, &bits, 8);
    }
#pragma omp simd
    for (int64_t i = 0; i < words; i++) {
        uint32_t bits = 0;
        memcpy(&bits, from + 4 * i, 4);
        bits = htobe32(bits);
        memcpy(to + 4 * i, &bits, 4);
    }
}

typedef union wide {
    double value;
    uint64_t bits;
} wide;

typedef union narrow {
    float value;
    uint32_t bits;
} narrow;

/* In these two, the file's side is big-endian. Returns whether a number overflowed. */
static bool to_float(int64_t count, bool encoding, const char *from, char *to) {
    bool overflowed = false;
    for (int64_t i = 0; i < count; i++) {
        wide given;
        memcpy(&given, from + 8 * i, 8);
        given.bits = encoding ? given.bits : be64toh(given.bits);
        narrow made = {.value = (float)given.value};
        if (isinf(made.value) && !isinf(given.value))
            overflowed = true;
        made.bits = encoding ? htobe32(made.bits) : made.bits;
        memcpy(to + 4 * i, &made, 4);
    }
    return overflowed;
}

static void to_double(int64_t count, bool encoding, const char *from, char *to) {
    for (int64_t i = 0; i < count; i++) {
        narrow given;
        memcpy(&given, from + 4 * i, 4);
        given.bits = encoding ? given.bits : be32toh(given.bits);
        wide made = {.value = given.value};
        made.bits = encoding ? htobe64(made.bits) : made.bits;
        memcpy(to + 8 * i, &made, 8);
    }
}

static void transcode(pl_site_codec *codec, bool encoding, int64_t first, int64_t count, const char *from, char *to) {
    int64_t from_size = (int64_t)plait_type_size(encoding ? codec->in_memory : codec->stored);
    int64_t to_size = (int64_t)plait_type_size(encoding ? codec->stored : codec->in_memory);
    int64_t stored_site = codec->numbers * (encoding ? to_size : from_size);
    int64_t batch = pl_max(BATCH_SIZE / stored_site, 1), checksum = 0;
    for (int64_t done = 0; done < count; done += batch) {
        int64_t sites = pl_min(batch, count - done), numbers = sites * codec->numbers;
        if (!encoding)
            checksum ^= pl_sites_checksum(first + done, sites, stored_site, from);
        if (from_size == to_size)
            swap(numbers, to_size, from, to);
        else if (from_size < to_size)
            to_double(numbers, encoding, from, to);
        else if (to_float(numbers, encoding, from, to))
            codec->overflowed = true;
        if (encoding)
            checksum ^= pl_sites_checksum(first + done, sites, stored_site, to);
        from += numbers * from_size;
        to += numbers * to_size;
    }
    codec->checksum ^= checksum;
    codec->coverage ^= pl_sites_coverage(first, count);
}

void pl_sites_encode(void *codec, int64_t first, int64_t count, const void *memory, void *stored) {
    transcode(codec, true, first, count, memory, stored);
}

void pl_sites_decode(void *codec, int64_t first, int64_t count, const void *stored, void *memory) {
    transcode(codec, false, first, count, stored, memory);
}
