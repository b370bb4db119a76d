/* The transpositions that put like bytes or bits of elements side by side. Each element has `width` bytes, all of them
 * together `size`, and no buffers overlap. */
#ifndef PL_CODEC_TRANSPOSE_H
#define PL_CODEC_TRANSPOSE_H

#include <stdint.h>

/* Bytes after the last whole element stay where they are. */
void pl_shuffle_bytes(int64_t width, const unsigned char *from, int64_t size, unsigned char *to);
void pl_unshuffle_bytes(int64_t width, const unsigned char *from, int64_t size, unsigned char *to);

/* Gathers each element's lowest bit, then its next, and so on; an earlier element has the lower bit of a byte. The
 * number of elements is a multiple of 8, and `spare` has `size` bytes too. */
void pl_shuffle_bits(int64_t width, const unsigned char *from, int64_t size, unsigned char *spare, unsigned char *to);
void pl_unshuffle_bits(int64_t width, const unsigned char *from, int64_t size, unsigned char *spare, unsigned char *to);

#endif
