/* The filters that need no library: byte shuffling and the Fletcher32 sum. */
#ifndef PL_CODEC_BYTES_H
#define PL_CODEC_BYTES_H

#include <stdint.h>

/* Gathers each element's first bytes, then its second bytes, and so on; bytes after the last whole element stay where
 * they are. The buffers do not overlap. */
void pl_shuffle(int64_t element_size, const unsigned char *from, int64_t size, unsigned char *to);
void pl_unshuffle(int64_t element_size, const unsigned char *from, int64_t size, unsigned char *to);

uint32_t pl_fletcher32(const unsigned char *bytes, int64_t size);

#endif
