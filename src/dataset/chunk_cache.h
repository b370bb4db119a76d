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

/* Sets `source->slabs`, so that these rows can be read from the cache. It is fastest if each value is then read once,
 * in boxes on a grid of the shape `step`. `unit` is the shape of what is loaded together in any case, such as a chunk.
 * The type must be flat. Not while worker threads run. */
void pl_chunk_cache_add(pl_chunk_cache *cache, pl_source *source, pl_range rows, const int64_t *unit,
                        const int64_t *step);

bool pl_chunk_cache_covers(const pl_source *source, const pl_box *box);

/* On any thread that may load the source. */
void pl_chunk_cache_read(pl_chunk_cache *cache, int worker, const pl_source *source, const pl_box *box, void *values);

#endif
