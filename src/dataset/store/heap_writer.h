/* Turns variable-length values into their stored form, and writes what they point to as collections of the global
 * heap, on every rank and thread. */
#ifndef PL_DATASET_STORE_HEAP_WRITER_H
#define PL_DATASET_STORE_HEAP_WRITER_H

#include "h5/write/writer.h"

/* Where a supplier may put what its values point to. */
typedef struct pl_value_room {
    pl_arena arena;
    int64_t limit; /* in bytes */
    bool declined; /* the supplier may set this in place of passing the limit, and is then asked for fewer values */
} pl_value_room;

/* Some values of one type that uses the heap. */
typedef struct pl_heap_task {
    const pl_type *type;
    int64_t count;
    unsigned char *stored; /* where their stored form goes */
    int64_t number;        /* the supplier's own */
    bool is_pinned;        /* to the calling thread */
    int64_t done, stride;  /* start at 0: values that are packed, and how many to ask for next */
} pl_heap_task;

/* Gives a task's values from `done` on: at least one, and at most `*count`, which it lowers to their number. They last
 * until the worker's next call. NULL passes over them. */
typedef const void *pl_heap_supply(void *state, int worker, const pl_heap_task *task, int64_t *count,
                                   pl_value_room *room);

/* Set the first three fields, and zero the rest. */
typedef struct pl_heap_writer {
    plait_context *context;
    pl_output *output;
    pl_h5_writer *h5; /* rank 0's */
    PL_LIST(pl_heap_task) tasks;
    struct pl_heap_lane *lanes;
} pl_heap_writer;

/* Collective. Does the tasks. A failure while writing is left for the next agreement. The commit of an
 * update reads the collections back. */
void pl_heap_write(pl_heap_writer *writer, pl_heap_supply *supply, void *state);

void pl_heap_writer_clear(pl_heap_writer *writer);

#endif
