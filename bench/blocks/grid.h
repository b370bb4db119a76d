/* The cube of doubles that the blocks' benchmark stores, through plait or through parallel HDF5. */
#ifndef BENCH_BLOCKS_GRID_H
#define BENCH_BLOCKS_GRID_H

#include <stdbool.h>
#include <stdint.h>

#define DATASET "density"

enum {
    AXES = 3,
    HALO = 1
};

/* One rank's block, which lies in memory with a halo. */
typedef struct grid {
    const char *path;
    bool shuffle, is_independent; /* for HDF5: how it writes, and how it reads */
    int64_t shape[AXES], start[AXES], count[AXES], memory_shape[AXES], memory_start[AXES];
    double *values;
} grid;

/* Collective. Returns once the file is synced and closed; false after printing a failure. */
bool write_grid(const grid *mine);
/* Collective. The same for opening the file, reading the block and closing it. */
bool read_grid(const grid *mine);

#endif
