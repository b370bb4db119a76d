/* Telling cheaply that bytes are not worth compressing, as the low bytes of floating-point numbers seldom are. */
#ifndef PL_CODEC_NOISE_H
#define PL_CODEC_NOISE_H

#include <stdbool.h>
#include <stdint.h>

/* True only if deflate would save a few percent at most. False for fewer bytes than it takes to tell. */
bool pl_is_noise(const unsigned char *bytes, int64_t size);

#endif
