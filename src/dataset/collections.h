/* The collections of global heaps that one thread has read lately. */
#ifndef PL_DATASET_COLLECTIONS_H
#define PL_DATASET_COLLECTIONS_H

#include "dataset/source.h"

typedef struct pl_heap_object {
    int64_t offset; /* of its bytes in the collection; 0 if no object has this index */
    int64_t size;
} pl_heap_object;

typedef struct pl_collection {
    int64_t file;
    uint64_t address;                /* as descriptors give it */
    PL_LIST(pl_heap_object) objects; /* by index */
    pl_buffer bytes;                 /* all of them, or none if its objects are to be read from the file */
    struct pl_collection *next_in_bucket, *newer;
} pl_collection;

typedef struct pl_collections pl_collections;

/* NULL on failure. */
pl_collections *pl_collections_create(plait_context *context, pl_inputs *inputs);
/* Accepts NULL. */
void pl_collections_destroy(pl_collections *cache);

/* A collection in the source's file, until the next is loaded. NULL if the cache lacks it. */
const pl_collection *pl_collection_find(const pl_collections *cache, const pl_source *source, uint64_t address);
/* Whether a collection that the cache lacks seems to have been there, with no room to keep it. */
bool pl_collection_was_crowded_out(const pl_collections *cache, const pl_source *source, uint64_t address);
/* Adds one that the cache lacks. NULL on failure. */
const pl_collection *pl_collection_load(pl_collections *cache, const pl_source *source, uint64_t address);

/* Records that the collection at an address is damaged, and returns false. */
bool pl_collection_fail(const pl_collections *cache, const pl_source *source, uint64_t address, const char *fault);

#endif
