/* The state of a plait_writer, shared by the files that implement it.
 *
 * An append stores the chunks that it completes. The rows after them, a dataset's tail, wait on rank 0 for the next
 * append or the commit, so that every chunk is written once. Strings and ragged rows are first turned into
 * descriptors, which go the same way. */
#ifndef PL_TABLE_WRITE_WRITER_H
#define PL_TABLE_WRITE_WRITER_H

#include "core/map.h"
#include "dataset/encoding.h"
#include "dataset/store/store.h"
#include "file/spool.h"

#include <plait/table_writer.h>

/* Bytes that wait on rank 0: first those set aside in the spool, then the recent ones in memory. */
typedef struct pl_tail {
    int64_t spilled, last_segment;
    pl_buffer recent;
} pl_tail;

typedef struct pl_writer_object {
    const char *path;
    const pl_type *type;
    pl_spec *spec; /* NULL for a group. It has the stored type, which is flat */
    pl_encoding encoding;
    int64_t rows;   /* appended so far, but for loose ones */
    int64_t stored; /* of those, in the file */
    bool made;      /* a dataset is made with its first chunk, whose values decide on shuffling */
    int64_t last_append;
    pl_tail tail;
    pl_tail loose;                  /* packed values of variable length, too few to go into the heap */
    int64_t loose_rows, loose_size; /* the size that they would take there */
} pl_writer_object;

typedef struct pl_writer_attribute {
    int64_t object;
    pl_buffer packed;
} pl_writer_attribute;

struct plait_writer {
    plait_context *context;
    pl_output *output;
    pl_h5_writer *h5; /* on rank 0 */
    pl_coder *coder;
    pl_arena arena;
    PL_LIST(pl_writer_object) objects;
    pl_map paths; /* to positions in `objects` */
    PL_LIST(pl_writer_attribute) attributes;
    pl_map attribute_names; /* from an object's position and a name, to positions in `attributes` */
    int64_t appends;
    const char *closed; /* why no more calls are taken, or NULL */

    pl_heap_writer heap;
    pl_spool *prepared; /* during an append: its descriptors and loose values */
    pl_spool *spool;
    int64_t in_memory, spilled; /* over all tails: bytes of memory, and bytes in the spool that are still needed */
};

/* One dataset's part in an append. */
typedef struct pl_new_rows {
    pl_writer_object *dataset;
    const pl_type *type; /* of `values` */
    const char *values;
    pl_range mine; /* the rows that `values` holds */
    int64_t end;   /* the dataset's rows after the append */

    /* Of a variable-length dataset, whose descriptors or loose values then stand for `values`. */
    bool stays_loose;
    int64_t address, loose_size; /* among the prepared */
} pl_new_rows;

static inline bool pl_writer_is_variable(const pl_writer_object *dataset) {
    return dataset->type != dataset->spec->type;
}

/* NULL if a dataset cannot have it. */
static inline const pl_type *pl_writer_type(plait_type type) {
    return pl_type_native(type) ? pl_type_native(type) : pl_type_sequence(type);
}

static inline plait_status pl_writer_status(const plait_writer *writer) {
    return writer ? pl_status(writer->context) : PLAIT_ERROR_ARGUMENT;
}

/* Begins a public call, as pl_enter does. Also false, on every rank, if the writer takes no more calls. */
bool pl_writer_enter(plait_writer *writer, const char *operation);
/* Ends a call that has begun to change the file, once the ranks agree on its status: a failure closes the writer. */
plait_status pl_writer_settle(plait_writer *writer);
/* Matches the path among ranks. NULL after recording a failure. */
pl_writer_object *pl_writer_find(plait_writer *writer, const char *path);

/* Rank 0. */
void pl_writer_store_attributes(plait_writer *writer);

/* Collective; agrees first. Takes the rows that have passed their checks through the steps below. `mine` is from 0 to
 * this rank's count. */
plait_status pl_writer_add_rows(plait_writer *writer, pl_new_rows *appended, int64_t count, bool last);
/* Collective, from one agreed status to another. Writes variable-length values to the heap, or leaves them loose, and
 * corrects the counts. `sums` has room for two numbers for each dataset. */
plait_status pl_writer_prepare(plait_writer *writer, pl_new_rows *appended, int64_t count, int64_t *sums, bool last);
/* Writes some of the elements that this rank adds, as they are stored; or bytes of loose values. On any thread. */
void pl_writer_get(const plait_writer *writer, const pl_new_rows *added, int64_t first, int64_t count, void *stored);
/* Collective, from one agreed status to another. Stores each tail and the new rows as far as they fill chunks, or with
 * `last` all. */
plait_status pl_writer_store(plait_writer *writer, const pl_new_rows *appended, int64_t count, bool last);
/* Collective; agrees last. Moves the new rows that were not stored to the tails. */
plait_status pl_writer_gather(plait_writer *writer, const pl_new_rows *appended, int64_t count);

/* Rank 0. These record their failures. */
void pl_tail_add(plait_writer *writer, pl_tail *tail, const void *bytes, int64_t size);
/* Brings all of it into `recent`. */
bool pl_tail_load(plait_writer *writer, pl_tail *tail);
/* Drops the first bytes of a loaded tail. */
void pl_tail_drop(plait_writer *writer, pl_tail *tail, int64_t size);
/* Sets all tails aside if they take more than their share of memory. */
void pl_tails_bound(plait_writer *writer);

#endif
