/* Large blocks of input files, out of which small reads are served. Part of pl_inputs. */
#ifndef PL_FILE_BLOCK_CACHE_H
#define PL_FILE_BLOCK_CACHE_H

#include "core/memory.h"
#include "file/handle.h"
#include "file/inputs.h"

#include <pthread.h>

/* What the cache has of one file. Starts zeroed but for `number`. */
typedef struct pl_cached_file {
    int64_t number;
    PL_LIST(struct pl_block *) blocks; /* disjoint, by rising offset */
    int64_t last_load;                 /* the cache's `loads` then, or 0 */
    int64_t loaded_size;
    bool has_lost_blocks;
} pl_cached_file;

typedef struct pl_block_cache {
    plait_context *context;
    pl_inputs *inputs;
    int64_t size; /* may be changed until the first read */

    pthread_mutex_t mutex;   /* guards what follows, and the files' lists */
    pthread_cond_t released; /* a block has lost a user */
    char *ring;              /* blocks are laid one behind another, over the oldest */
    int64_t position;        /* of the next, counting all laps */
    struct pl_block *oldest, *newest;
    int64_t credit; /* bytes that may be read ahead */
    int64_t loads;
    double turn; /* the recent number of loads between two of one file */
} pl_block_cache;

void pl_block_cache_init(pl_block_cache *cache, plait_context *context, pl_inputs *inputs, int64_t size);
/* Before its files go. */
void pl_block_cache_clear(pl_block_cache *cache);

/* These are thread-safe. */

bool pl_block_cache_affords(pl_block_cache *cache, int64_t size);
/* Reads through `handle`, whose context takes any failure. */
void pl_block_cache_prefetch(pl_block_cache *cache, pl_cached_file *file, pl_handle *handle);

/* The range lies in the file. */
plait_status pl_block_cache_read(pl_block_cache *cache, pl_cached_file *file, pl_range wanted, void *bytes);

#endif
