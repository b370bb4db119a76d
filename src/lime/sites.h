/* What happens to a field's sites between memory and file: byte order, precision and the SciDAC checksum. */
#ifndef PL_LIME_SITES_H
#define PL_LIME_SITES_H

#include "core/context.h"

/* The two types are the same, or both are floats. */
typedef struct pl_site_codec {
    int64_t numbers; /* in a site */
    plait_type in_memory, stored;
    /* About the sites seen so far. Ranks combine the first two by exclusive or. */
    int64_t checksum; /* suma in the high half, sumb in the low */
    int64_t coverage; /* pl_sites_coverage of the whole lattice if `checksum` counts each site once */
    bool overflowed;  /* a finite number did not fit the narrower float */
} pl_site_codec;

static inline bool pl_is_float(plait_type type) {
    return type == PLAIT_TYPE_FLOAT32 || type == PLAIT_TYPE_FLOAT64;
}

static inline uint32_t pl_suma(int64_t checksum) {
    return (uint32_t)((uint64_t)checksum >> 32);
}

static inline uint32_t pl_sumb(int64_t checksum) {
    return (uint32_t)checksum;
}

/* How many numbers of `type` make a site; 0 if they do not, or if no field holds that type. */
int64_t pl_site_numbers(int64_t site_size, plait_type type);

/* The functions of a pl_conversion whose state is a pl_site_codec. */
void pl_sites_encode(void *codec, int64_t first, int64_t count, const void *memory, void *stored);
void pl_sites_decode(void *codec, int64_t first, int64_t count, const void *stored, void *memory);

/* A fingerprint of a run of sites, such that adjoining runs combine into that of their union. */
int64_t pl_sites_coverage(int64_t first, int64_t count);

/* The checksum of stored sites; that of a field is the exclusive or of its parts'. */
int64_t pl_sites_checksum(int64_t first, int64_t count, int64_t site_size, const void *stored);

#endif
