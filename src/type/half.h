/* IEEE 754's half precision, for which C has no type. */
#ifndef PL_TYPE_HALF_H
#define PL_TYPE_HALF_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline float pl_half_to_float(uint16_t half) {
    uint32_t exponent = half >> 10 & 31, fraction = half & 1023U;
    uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
    float magnitude = (float)fraction * 0x1p-24F;
    if (exponent)
        memcpy(&magnitude, &bits, sizeof magnitude);
    return half >> 15 ? -magnitude : magnitude;
}

/* Rounds to the nearest. False if a finite value became infinite. */
static inline bool pl_double_to_half(double value, uint16_t *half) {
    double magnitude = fabs(value);
    unsigned bits = isnan(value) ? 0x7e00 : 0x7c00;
    if (magnitude < 65520) {
        /* A mantissa that rounds up to the next power of two carries into the exponent. */
        int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
        bits = ((unsigned)(exponent + 14) << 10) + (unsigned)rint(ldexp(magnitude, 10 - exponent));
    }
    *half = (uint16_t)(bits | (signbit(value) ? 0x8000U : 0));
    return magnitude < 65520 || !isfinite(value);
}

#endif
