/* Changes that a placement makes to its values before its transform: a chain, for the few placements that need more
 * than a shift of whole elements. Like a transform it is plain data, and gives both what concat writes and what verify
 * expects. */
#ifndef PL_DATASET_CHANGE_H
#define PL_DATASET_CHANGE_H

#include "dataset/reader.h"
#include "dataset/transform.h"

/* Each has a row in change.c's table. */
typedef enum pl_change_kind {
    PL_TRANSFORM, /* applies `transform` */
    PL_RETIME,    /* see clock.h */
    PL_REPACK,    /* see repacking.h */
    PL_LOOK_UP /* replaces each integer by the int64_t at that place in the table; a negative one means "none" and stays
                */
} pl_change_kind;

typedef struct pl_change {
    struct pl_change *next;
    pl_change_kind kind;
    const char
        *member; /* of a compound, as "a" or "a/b"; NULL for the whole element. Of an array, each element changes */
    pl_transform transform;
    const void *table;  /* bytes without pointers, aligned for any type, whose meaning is the kind's */
    int64_t table_size; /* in bytes */
} pl_change;

/* The type of a member, and its offset in the element. NULL if there is none. `member` may be NULL. */
const pl_type *pl_find_member(const pl_type *type, const char *member, int64_t *offset);

/* Reads `values->box` of the source into `values`, and applies the changes, which may be NULL. A kind may do the
 * reading itself if it comes first. On any thread that may read the source. */
void pl_read_changed(pl_box_reader *reader, int worker, const pl_source *source, const pl_change *changes,
                     const pl_transform_values *values);

/* `changes` may be NULL. What is unpacked is in the arena. */
void pl_changes_pack(plait_context *context, const pl_change *changes, pl_buffer *bytes);
pl_change *pl_changes_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes);

#endif
