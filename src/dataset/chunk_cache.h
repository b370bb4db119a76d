/* Decoded chunks that many boxes need a part of, shared by a rank's threads. */
#ifndef PL_DATASET_CHUNK_CACHE_H
#define PL_DATASET_CHUNK_CACHE_H

#include "dataset/source.h"

typedef struct pl_chunk_cache pl_chunk_cache;

/* How the cache gets what it lacks: as a box of values of the source's own type. */
typedef void pl_load_box(void *state, int worker, const pl_source *source, const pl_box *box, void *values);

/* NULL on failure. */
pl_chunk_cache *pl_chunk_cache_create(plait_context *context, pl_load_box *load, void *state);
/* Accepts NULL. */
void pl_chunk_cache_destroy(pl_chunk_cache *cache);

/* Boxes in which a source is read: the cells of a grid, as far as they lie in `area`. */
typedef struct pl_box_grid {
    pl_box area;
    int64_t step[PL_MAX_RANK];  /* a cell's shape */
    int64_t phase[PL_MAX_RANK]; /* how far before the source's origin the first cell starts; less than a step */
    bool is_interleaved;        /* other sources are read between its cells */
} pl_box_grid;

/* Sets `source->bundles`, so that the grid's area can be read from the cache. It is fastest if each cell is then read
 * once. `unit` is the shape of what is loaded together in any case, such as a chunk. The type must be flat. Not while
 * worker threads run. */
void pl_chunk_cache_add(pl_chunk_cache *cache, pl_source *source, const pl_box_grid *boxes, const int64_t *unit);

bool pl_chunk_cache_covers(const pl_source *source, const pl_box *box);

/* On any thread that may load the source. */
void pl_chunk_cache_read(pl_chunk_cache *cache, int worker, const pl_source *source, const pl_box *box, void *values);

#endif
