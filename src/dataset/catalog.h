/* What a list of inputs holds, path by path. It is filled all at once from a walk, or on demand by looking paths up.
 *
 * An entry sums up consecutive inputs, and its size does not grow with their number: it keeps only the first input of
 * each type, and the first that differs on each axis. So each rank reads only its own inputs, and the ranks' entries
 * are merged in rank order. */
#ifndef PL_DATASET_CATALOG_H
#define PL_DATASET_CATALOG_H

#include "core/map.h"
#include "dataset/open_files.h"

enum {
    PL_NONE = -1 /* for the number of an input or an entry */
};

/* The dataset in an input that has rows, and a type or a difference in shape that no earlier input shows. */
typedef struct pl_variant {
    const pl_spec *spec;
    int64_t input, rows;
} pl_variant;

/* What the inputs hold at one path. */
typedef struct pl_entry {
    const char *path;
    int64_t input_count; /* that have it */

    /* In the first of them. */
    int64_t first_input;
    pl_object_kind kind;
    const char *target; /* of a link */
    int64_t creation_order;
    bool tracks_order;

    int64_t first_filled;   /* the first input in which it is not an empty dataset */
    int64_t conflict_input; /* the first in which it is another kind of object, or leads elsewhere */
    pl_object_kind conflict_kind;

    /* Of a dataset. */
    int64_t rows, rows_of_no_width; /* in all inputs; the second are among the first */
    PL_LIST(pl_variant) variants;
    const pl_spec *largest;       /* of the input with the most bytes, else of the first; also a named type's */
    int64_t largest_size;         /* those bytes */
    bool compressed, checksummed; /* in any input */
    bool codecs_differ;           /* among the inputs that have values */

    /* Where the dataset is, among the inputs that this rank has read. These come last, and are not sent. */
    pl_ranges present, filled; /* the inputs that have it, and those in which it has values */
    pl_object *objects;        /* in each of the catalog's `kept` inputs, zeroed where it is absent; NULL if in all */
} pl_entry;

/* A dataset that is empty in every input counts too, if the first has it under gzip. */
static inline bool pl_entry_is_compressed(const pl_entry *dataset) {
    return dataset->compressed || pl_pipeline_find(&dataset->largest->pipeline, PL_FILTER_DEFLATE);
}

typedef PL_LIST(pl_entry *) pl_entries;

/* Set the fields up to `kept`, and zero the rest. Its specs belong to the files' reader. */
typedef struct pl_catalog {
    plait_context *context;
    pl_open_files *files;
    pl_range kept; /* this rank's block of inputs, whose objects it keeps for reading rows later; may be empty */
    pl_arena arena;
    pl_entries entries;
    pl_map by_path; /* to a place in `entries` */
} pl_catalog;

/* The number of a path's entry, which is added as PL_ABSENT if it is new. PL_NONE on failure. */
int64_t pl_catalog_enter(pl_catalog *catalog, const char *path);
/* Collective, among ranks that have agreed; a failure may wait for the next agreement. Fills these entries afresh, in
 * one pass over the `kept` inputs. Links are followed, and whatever is not a dataset counts as a group. */
void pl_catalog_look_up(pl_catalog *catalog, const pl_entries *entries);
/* Collective in the same way. Merges the ranks' entries, and gives all ranks the result. A path that is new to a rank
 * is added to its catalog. */
void pl_catalog_unite(pl_catalog *catalog, const pl_entries *entries);
/* Frees everything; the catalog can be used again. */
void pl_catalog_clear(pl_catalog *catalog);

/* Notes that this rank has seen the dataset in an input, after those noted so far. */
void pl_entry_note(pl_catalog *catalog, pl_entry *entry, const pl_object *dataset, int64_t input);
/* Hands what was noted over to another entry. */
void pl_entry_move_notes(pl_entry *from, pl_entry *to);
/* The dataset in one of the `kept` inputs. Where it is absent it has no rows and no spec. */
const pl_object *pl_entry_object(const pl_catalog *catalog, const pl_entry *entry, int64_t input);

/* The entry of one input's object alone, to be merged. It points to `object`'s texts and to `variant`. */
pl_entry pl_entry_of(const pl_object *object, int64_t input, pl_variant *variant);
/* Folds in what later inputs hold at the entry's path. False if that is in conflict with it, or on failure. */
bool pl_entry_merge(pl_catalog *catalog, pl_entry *entry, const pl_entry *later);

void pl_entry_pack(pl_catalog *catalog, const pl_entry *entry, pl_buffer *bytes);
/* Its texts point into the bytes. Free `variants.items`. */
pl_entry pl_entry_unpack(pl_catalog *catalog, pl_cursor *bytes);
/* `spec` may be NULL. */
void pl_catalog_pack_spec(pl_catalog *catalog, const pl_spec *spec, pl_buffer *bytes);
const pl_spec *pl_catalog_unpack_spec(pl_catalog *catalog, pl_cursor *bytes);

bool pl_same_row_shape(const pl_spec *a, const pl_spec *b);
/* A bit for each axis on which their lengths differ; all bits if they differ in their number of axes. */
uint32_t pl_differing_axes(const pl_variant *a, const pl_variant *b);

#endif
