/* The state of a plait_writer, shared by the files that implement it.
 *
 * An append stores the chunks that it completes. The rows after them, a dataset's tail, wait on rank 0 for the next
 * append or the commit, so that every chunk is written once. Strings and ragged rows are first turned into
 * descriptors, which go the same way. A block is new rows of which each rank has a box; what it leaves unstored is held
 * by the ranks that gave it. */
#ifndef PL_TABLE_WRITE_WRITER_H
#define PL_TABLE_WRITE_WRITER_H

#include "array/user_block.h"
#include "core/map.h"
#include "dataset/encoding.h"
#include "dataset/source.h"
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
    PL_LIST(int64_t) pieces; /* that this rank holds, of the rows up to `tail_start`; see held.c */
    int64_t tail_start;
    pl_tail tail;
    pl_tail loose;                  /* packed values of variable length, too few to go into the heap */
    int64_t loose_rows, loose_size; /* the size that they would take there */
    const char *cannot_grow;        /* why it takes no rows, or for a group why its old datasets take none; or NULL */
    bool tracks_order;              /* as its group does */

    /* Of an object that a reopened file had. */
    bool is_old, is_foreign; /* the second: it lies in another file, behind a link */
    bool skips_filter;       /* as in pl_store_column */
    int64_t old_rows;
    const pl_source *edge; /* on rank 0: the old rows from `stored` on, which are stored again with the next */
} pl_writer_object;

typedef struct pl_writer_attribute {
    int64_t object;
    pl_buffer packed;
} pl_writer_attribute;

struct plait_writer {
    plait_context *context;
    pl_output *output;
    pl_h5_writer *h5;        /* on rank 0 */
    struct pl_old_file *old; /* NULL for a new file */
    pl_coder *coder;
    pl_arena arena, described; /* the second: what plait_writer_describe last handed out */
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
    pl_spool *held;             /* the values of all pieces */
    int64_t piece_count;
};

/* One dataset's part in an append. */
typedef struct pl_new_rows {
    pl_writer_object *dataset;
    const pl_type *type; /* of `values` */
    const char *values;
    pl_range mine;              /* the rows that `values` holds */
    int64_t end;                /* the dataset's rows after the append */
    const pl_user_block *block; /* or NULL. It stands for `values`, and comes with `mine` and `end` set */

    /* Of a variable-length dataset, whose descriptors or loose values then stand for `values`. */
    bool stays_loose, goes_to_heap; /* the second may be set beforehand, however few the values are */
    int64_t address, loose_size;    /* among the prepared */
    int64_t heap_count;             /* of the given values that went to the heap */
} pl_new_rows;

static inline bool pl_writer_is_variable(const pl_writer_object *dataset) {
    return dataset->type != dataset->spec->type;
}

/* The elements that this rank adds. */
static inline int64_t pl_new_count(const pl_new_rows *added) {
    return added->block ? pl_box_volume(&added->block->box)
                        : pl_length(added->mine) * pl_spec_row_elements(added->dataset->spec);
}

/* Whether its unstored rows stay on their ranks. Rank 0 takes only those of a band that is one chunk. */
static inline bool pl_is_held(const pl_new_rows *added) {
    return !added->stays_loose && (added->block || pl_spec_chunks_across(added->dataset->spec) > 1);
}

/* NULL if a dataset cannot have it. */
static inline const pl_type *pl_writer_type(plait_type code) {
    const pl_type *type = pl_type_of_code(code);
    if (!type || pl_type_holds(type, PL_REFERENCE) || pl_type_holds(type, PL_UNSUPPORTED))
        return NULL;
    return pl_type_sequence(code) || !pl_type_holds(type, PL_SEQUENCE) ? type : NULL;
}

static inline plait_status pl_writer_status(const plait_writer *writer) {
    return writer ? pl_status(writer->context) : PLAIT_ERROR_ARGUMENT;
}

/* Begins a public call, as pl_enter does. Also false, on every rank, if the writer takes no more calls. */
bool pl_writer_enter(plait_writer *writer, const char *operation);
/* Ends a call that has begun to change the file, once the ranks agree on its status: a failure closes the writer. */
plait_status pl_writer_settle(plait_writer *writer);
/* In a reopened file this is collective, and agrees. Enters the old objects on these paths, which the next two
 * then find. */
plait_status pl_writer_learn(plait_writer *writer, int64_t count, const char *const *paths);
/* These match the path among ranks, and give NULL if there is no such object. The second records that as a failure. */
pl_writer_object *pl_writer_look_up(plait_writer *writer, const char *path);
pl_writer_object *pl_writer_find(plait_writer *writer, const char *path);
/* Adds an object to this rank's list, by the first `length` bytes of a path that is "/a/b", or "" for the root. */
bool pl_writer_enter_object(plait_writer *writer, const char *plain, size_t length, pl_writer_object object);
/* Collective; agrees first and last. Adds the object last in the list, after the groups above it that are missing. */
plait_status pl_writer_add_object(plait_writer *writer, const char *path, pl_writer_object object);
/* Checks a new dataset's options, and matches them. `row`, unless it is NULL, is their default row shape. */
pl_writer_object pl_writer_describe(plait_writer *writer, const char *path, plait_type type,
                                    const plait_dataset_options *options, const pl_box *row);

/* The checks of new rows, which return false after recording a failure. The second sets their type. */
bool pl_writer_check_growth(const plait_writer *writer, const pl_writer_object *dataset);
bool pl_writer_check_type(const plait_writer *writer, pl_new_rows *added, plait_type type);
bool pl_writer_check_room(plait_context *context, const pl_new_rows *added, int64_t rows);
void pl_writer_check_values(plait_context *context, const pl_new_rows *added);

/* Rank 0. */
void pl_writer_store_attributes(plait_writer *writer);

/* Collective; agrees first. Takes the rows that have passed their checks through the steps below. `mine` is from 0 to
 * this rank's count. */
plait_status pl_writer_add_rows(plait_writer *writer, pl_new_rows *appended, int64_t count, bool last);
/* Collective, from one agreed status to another. Writes variable-length values to the heap, or leaves them loose, and
 * corrects the counts. `sums` has room for two numbers for each dataset. */
plait_status pl_writer_prepare(plait_writer *writer, pl_new_rows *appended, int64_t count, int64_t *sums, bool last);
/* For a reopened file's read-back, once the rows have their places. */
void pl_writer_note_last_value(const plait_writer *writer, const pl_new_rows *added);
/* Collective, from one agreed status to another. Stores each tail and the new rows as far as they fill chunks, or with
 * `last` all. */
plait_status pl_writer_store(plait_writer *writer, const pl_new_rows *appended, int64_t count, bool last);
/* Collective; agrees last. Moves the new rows that were not stored to the tails. */
plait_status pl_writer_gather(plait_writer *writer, const pl_new_rows *appended, int64_t count);
/* Keeps those that pl_is_held in this rank's pieces instead. */
void pl_writer_hold(plait_writer *writer, const pl_new_rows *added);
void pl_drop_held(plait_writer *writer, pl_writer_object *dataset);
/* Makes the dataset, or lengthens it. */
void pl_writer_make_room(plait_writer *writer, pl_writer_object *dataset, int64_t rows);

/* What this rank has of the rows to be stored. These run on any thread, and write values in their stored form. */
void pl_new_box(const pl_new_rows *added, pl_box *out);
void pl_tail_box(const pl_writer_object *dataset, pl_box *out);
/* Some of the new elements as they were given. Those of a block are copied into `room`. */
const char *pl_writer_given(const pl_new_rows *added, int64_t first, int64_t count, char *room);
/* Some of the new elements, unless they are a block of a flat type; or bytes of loose values. */
void pl_writer_get(const plait_writer *writer, const pl_new_rows *added, int64_t first, int64_t count, void *stored);
/* The next part of a box, new or waiting. `cursor` starts at 0. */
bool pl_writer_next_part(const plait_writer *writer, const pl_new_rows *added, const pl_box *box, int64_t *cursor,
                         pl_box *part);
bool pl_next_held_part(const pl_writer_object *dataset, const pl_box *box, int64_t *cursor, pl_box *part);
/* All or some of one such part. */
void pl_writer_get_part(const plait_writer *writer, const pl_new_rows *added, const pl_box *part, char *stored);
void pl_get_held(const plait_writer *writer, const pl_writer_object *dataset, const pl_box *part, char *stored);
void pl_get_old(const plait_writer *writer, const pl_writer_object *dataset, const pl_box *part, char *stored);

/* Rank 0. These record their failures. */
void pl_tail_add(plait_writer *writer, pl_tail *tail, const void *bytes, int64_t size);
/* Brings all of it into `recent`. */
bool pl_tail_load(plait_writer *writer, pl_tail *tail);
/* Drops the first bytes of a loaded tail. */
void pl_tail_drop(plait_writer *writer, pl_tail *tail, int64_t size);
/* Sets all tails aside if they take more than their share of memory. */
void pl_tails_bound(plait_writer *writer);

#endif
