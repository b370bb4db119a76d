/* Turning stored descriptors into strings and sequences without HDF5, and so on any thread. */
#ifndef PL_DATASET_HEAP_READER_H
#define PL_DATASET_HEAP_READER_H

#include "dataset/collections.h"
#include "type/heap.h"

/* One thread's. Set the first two fields, and zero the rest. */
typedef struct pl_heap_reader {
    plait_context *context;
    pl_inputs *inputs;
    int64_t limit, asked; /* as in pl_limit_heap_bytes */
    pl_collections *collections;
    pl_slots slots;
    pl_buffer hole;
    PL_LIST(struct pl_postponed_value) postponed;
} pl_heap_reader;

/* A stored value that stands for the source's fill value, until the next call. NULL on failure. */
const void *pl_heap_hole(pl_heap_reader *reader, const pl_source *source);

/* Makes `count` values of the source's type from their stored form. What they point to goes in `arena`. */
void pl_heap_read(pl_heap_reader *reader, const pl_source *source, int64_t count, const void *stored, pl_arena *arena,
                  void *values);

void pl_heap_reader_clear(pl_heap_reader *reader);

#endif
