/* Loading a structure's bytes, and checking its checksum. */
#include "h5/parse/parse.h"

bool pl_h5_load(pl_h5_container *container, uint64_t address, uint64_t size, pl_buffer *out) {
    if (size == 0 || !pl_h5_holds(container, address, size) || !pl_buffer_reuse(container->context, out, (int64_t)size))
        return false;
    return !pl_h5_fetch(container->file, container->number, container->base + (int64_t)address, out->count, out->items);
}

static uint32_t rotate(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static void absorb(uint32_t state[3], const unsigned char *bytes) {
    for (int64_t i = 0; i < 3; i++)
        state[i] += (uint32_t)pl_h5_number(bytes + 4 * i, 4);
}

/* The format's checksum is Bob Jenkins's lookup3 hash, which HDF5 does not export. */
static uint32_t lookup3(const unsigned char *bytes, int64_t size) {
    static const int mixing[] = {4, 6, 8, 16, 19, 4}, closing[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t seed = 0xdeadbeefU + (uint32_t)size, state[3] = {seed, seed, seed};
    for (; size > 12; size -= 12, bytes += 12) {
        absorb(state, bytes);
#pragma GCC unroll 6
        for (int i = 0; i < 6; i++) {
            uint32_t *before = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *before) ^ rotate(*before, mixing[i]);
            *before += state[(i + 1) % 3];
        }
    }
    unsigned char rest[12] = {0};
    memcpy(rest, bytes, (size_t)size);
    absorb(state, rest);
#pragma GCC unroll 7
    for (int i = 0; i < 7; i++) {
        uint32_t before = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ before) - rotate(before, closing[i]);
    }
    return state[2];
}

bool pl_h5_checksum_holds(const unsigned char *bytes, int64_t size) {
    return size > 4 && lookup3(bytes, size - 4) == pl_h5_number(bytes + size - 4, 4);
}
