/* What a list of inputs holds, path by path.
 *
 * An entry sums up consecutive inputs, and its size does not grow with their number: it keeps each different type and
 * row shape once, and equal specs are one object. So each rank reads only its own inputs, and the ranks' entries are
 * merged in rank order. */
#ifndef PL_DATASET_CATALOG_H
#define PL_DATASET_CATALOG_H

#include "core/map.h"
#include "h5/read/reader.h"

enum {
    PL_NONE = -1 /* for the number of an input or an entry */
};

/* A type and row shape that some input has rows of. */
typedef struct pl_variant {
    const pl_spec *spec; /* in the first such input */
    int64_t input;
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
    int64_t rows;
    PL_LIST(pl_variant) variants;
    const pl_spec *largest;       /* of the input with the most bytes, else of the first; also a named type's */
    int64_t largest_size;         /* those bytes */
    bool compressed, checksummed; /* in any input */
} pl_entry;

/* Starts zeroed, but for `context` and `inputs`. */
typedef struct pl_catalog {
    plait_context *context;
    const char *const *inputs; /* their names, for messages */
    pl_arena arena;
    PL_LIST(pl_entry *) entries;
    pl_map by_path; /* to a place in `entries` */
    PL_LIST(const pl_spec *) specs;
    pl_map by_spec; /* from a packed spec to a place in `specs` */
    pl_buffer packed;
} pl_catalog;

/* The number of a path's entry, which is added as PL_ABSENT if it is new. PL_NONE on failure. */
int64_t pl_catalog_enter(pl_catalog *catalog, const char *path);
/* The catalog's one copy of a spec. */
const pl_spec *pl_catalog_spec(pl_catalog *catalog, const pl_spec *spec);
/* Forgets the entries. Their paths, and the specs, stay valid. */
void pl_catalog_forget_entries(pl_catalog *catalog);
/* Frees everything; the catalog can be used again. */
void pl_catalog_clear(pl_catalog *catalog);

/* The entry of one input's object alone, to be merged. It points to `object`'s texts and to `variant`. */
pl_entry pl_entry_of(const pl_object *object, int64_t input, pl_variant *variant);
/* Folds in what later inputs hold at the entry's path. False if that is in conflict with it, or on failure. */
bool pl_entry_merge(pl_catalog *catalog, pl_entry *entry, const pl_entry *later);

void pl_entry_pack(pl_catalog *catalog, const pl_entry *entry, pl_buffer *bytes);
/* Its texts point into the bytes. Free `variants.items`. */
pl_entry pl_entry_unpack(pl_catalog *catalog, pl_cursor *bytes);
/* `spec` may be NULL. Unpacking gives the catalog's copy. */
void pl_catalog_pack_spec(pl_catalog *catalog, const pl_spec *spec, pl_buffer *bytes);
const pl_spec *pl_catalog_unpack_spec(pl_catalog *catalog, pl_cursor *bytes);

bool pl_same_row_shape(const pl_spec *a, const pl_spec *b);

#endif
