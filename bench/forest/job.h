/* A forest to time, and the libraries that run it. */
#ifndef BENCH_FOREST_JOB_H
#define BENCH_FOREST_JOB_H

#include <stdbool.h>
#include <stdint.h>

/* One rank's share. Roots and leaves lie in one array of `entries` items. */
typedef struct pattern {
    int64_t entries, leaf_count;
    int *owners;
    int64_t *indices, *positions;
} pattern;

/* Ghosts one cell deep round a cube of `side` cells an axis, in a periodic grid that is split along `axis`. */
pattern halo_pattern(int rank, int ranks, int64_t side, int axis);

/* `count` leaves after as many roots, which name random roots: on other ranks, or with `any_rank` on their own too. */
pattern random_pattern(int rank, int ranks, int64_t count, bool any_rank);

/* An item is `width` doubles, in all the forests that exist at one time. */
typedef struct library {
    const char *name;
    void *(*create)(const pattern *given, int width);
    void (*broadcast)(void *forest, double *values);
    void (*sum)(void *forest, double *values);
    void (*destroy)(void *forest);
} library;

extern const library with_petsc_basic, with_petsc_neighbor;

#endif
