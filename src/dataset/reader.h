/* Reading a box of a source as values of a given type, however it is stored. `worker` numbers the thread, as in
 * pl_run_tasks. Failures are recorded in the context. */
#ifndef PL_DATASET_READER_H
#define PL_DATASET_READER_H

#include "dataset/chunk_cache.h"
#include "dataset/native.h"
#include "dataset/open_files.h"

typedef struct pl_box_reader pl_box_reader;

/* `files` must outlive it. NULL on failure. */
pl_box_reader *pl_box_reader_create(pl_open_files *files, pl_merging merging);
/* Accepts NULL. */
void pl_box_reader_destroy(pl_box_reader *reader);

/* From now on takes chunks from `kept`, unless that is NULL, and with `keeps` adds those that it decodes. Only for
 * sources that have their `header`. Not while worker threads run. */
void pl_box_reader_use_kept(pl_box_reader *reader, pl_kept_chunks *kept, bool keeps);

/* Whether only the calling thread may read the source. */
bool pl_source_is_pinned(const plait_context *context, const pl_source *source);

/* Says that the grid's area will be read once, cell by cell. If that would decode chunks again and again, this source
 * and its later copies are from now on read through a cache. Not while worker threads run. */
void pl_announce_boxes(pl_box_reader *reader, pl_source *source, const pl_box_grid *grid);

/* What lies past the source's edges reads as its fill value. What values point to goes in `arena`, which may be NULL
 * for a flat type. A value that does not fit `type` is a failure. */
void pl_read_box(pl_box_reader *reader, int worker, const pl_source *source, const pl_box *box, const pl_type *type,
                 pl_arena *arena, void *values);

/* The same for just some ranges of the box's rows, which the source has. `values` hold the whole box, and its other
 * rows are left with any content. The ranges ascend. Unless the source is native, no chunk should lie in two. */
void pl_read_rows(pl_box_reader *reader, int worker, const pl_source *source, const pl_box *box, const pl_ranges *rows,
                  const pl_type *type, pl_arena *arena, void *values);

/* Starts to count the bytes of the strings and sequences that a worker's reads ask for. Once they pass `most`, unless
 * that is 0, the reads give empty ones. What HDF5 reads is neither counted nor limited. */
void pl_limit_heap_bytes(pl_box_reader *reader, int worker, int64_t most);
int64_t pl_heap_bytes_asked(const pl_box_reader *reader, int worker);

/* The worker's own. The buffer is for the caller's use. */
pl_buffer *pl_spare_buffer_of(pl_box_reader *reader, int worker);
pl_native_reader *pl_native_reader_of(pl_box_reader *reader, int worker);

#endif
