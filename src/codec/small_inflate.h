/* Inflating zlib streams of a few hundred bytes, as in tables that were written with small chunks. */
#ifndef PL_CODEC_SMALL_INFLATE_H
#define PL_CODEC_SMALL_INFLATE_H

#include <stdint.h>

enum {
    PL_SMALL_STREAM = 1024, /* the most bytes before inflating */
    PL_SMALL_RESULT = 8192  /* and after */
};

/* One thread's tables. NULL without memory; release with free(). */
typedef struct pl_small_inflater pl_small_inflater;
pl_small_inflater *pl_small_inflater_create(void);

/* Returns the result's size, once its checksum holds. Returns -1 for a stream that is large, unusual or damaged, which
 * is left to a general inflater. */
int64_t pl_small_inflate(pl_small_inflater *inflater, const unsigned char *stream, int64_t stream_size,
                         unsigned char *result, int64_t room);

#endif
