/* The keys of a file that is open as a table. All of it is the same on every rank. */
#ifndef PL_KEY_TABLE_H
#define PL_KEY_TABLE_H

#include "key/tuples.h"
#include "table/read/sweep.h"

/* It must not be moved once it is open. */
typedef struct pl_key_table {
    pl_key_file file; /* a dataset's `id` is its place in `entries` */
    plait_table *table;
    pl_arena arena;
    PL_LIST(plait_table_entry) entries; /* the root, then everything below it */
    pl_map by_path;
    const pl_dataset **datasets;  /* for each entry; NULL until it is described */
    PL_LIST(int64_t) undescribed; /* entries that have been asked for since datasets were last described */
} pl_key_table;

/* Free `items`. */
typedef PL_LIST(pl_key_definition) pl_key_definitions;

/* Collective calls here agree first and last. */

/* Collective. Call pl_key_table_close whatever happens. */
plait_status pl_key_table_open(plait_table *table, pl_key_table *out);
void pl_key_table_close(pl_key_table *keys);

/* NULL if there is none, or if `path` is NULL. */
const plait_table_entry *pl_key_table_entry(const pl_key_table *keys, const char *path);

/* Collective. Fills in the groups and master of a key whose definition is set. */
plait_status pl_key_table_survey(pl_key_table *keys, pl_key *key);

/* Collective. The key that `given` names as plait_key_check_options does, or if that is NULL all that the file holds.
 * Fails if there are none. */
plait_status pl_key_table_list(pl_key_table *keys, const char *given, pl_key_definitions *out);

/* Collective. Completes a key whose definition is a listed one. Its groups all have a dataset of it, and it has a
 * master. */
plait_status pl_key_table_find(pl_key_table *keys, pl_key *key);

/* The master's rows, for a key from pl_key_table_find. */
static inline int64_t pl_key_events(const pl_key *key) {
    return pl_key_main_dataset(key->master)->rows;
}

#endif
