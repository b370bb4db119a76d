/* Which groups of a file have a key's columns or its datasets. All of it is the same on every rank. */
#ifndef PL_KEY_SURVEY_H
#define PL_KEY_SURVEY_H

#include "core/collective.h"
#include "core/map.h"
#include "h5/names.h"
#include "key/tuples.h"
#include "table/read/sweep.h"

#include <plait/key.h>

#define PL_NUMBERS_SUFFIX ".seq"
#define PL_COUNTS_SUFFIX ".seq_cnt"

typedef struct pl_key_file {
    plait_context *context;
    plait_table *table;
    pl_arena arena;
    int64_t count;
    const plait_table_entry *entries; /* the root, then everything below it */
    pl_map by_path;
} pl_key_file;

typedef struct pl_key_group {
    const char *path;
    const pl_dataset *numbers, *counts;            /* NULL if absent */
    const pl_dataset *columns[PL_MOST_KEY_VALUES]; /* likewise */
    bool has_columns;
    pl_tuple_spec spec; /* set by pl_key_require_columns */
} pl_key_group;

/* Free `groups.items`. */
typedef struct pl_file_key {
    const char *names[PL_MOST_KEY_VALUES]; /* of its columns; the last one names the key */
    int name_count;
    const char *master_path;
    pl_key_group *master;
    PL_LIST(pl_key_group) groups; /* those with the last column, or with a dataset of the key */
} pl_file_key;

/* Collective calls here agree first and last. */

/* Collective. Call pl_key_file_close whatever happens. */
plait_status pl_key_file_open(plait_table *table, pl_key_file *out);
void pl_key_file_close(pl_key_file *file);

/* What the group holds under the name and suffix, or NULL. */
const plait_table_entry *pl_key_file_entry(pl_key_file *file, const char *group, const char *name, const char *suffix);

/* Fails, naming the file and `path`. */
plait_status pl_key_refuse(const pl_key_file *file, plait_status status, const char *path, const char *format, ...)
    PL_PRINTF(4);

static inline const char *pl_key_name(const pl_file_key *key) {
    return key->names[key->name_count - 1];
}

/* Collective. Fills in the groups of a key whose names are set, and its master if `master_path` is one of them. */
plait_status pl_key_survey(pl_key_file *file, pl_file_key *key);

/* The names of the keys that the file holds, in `file->arena`, ending with NULL; NULL on failure. */
const char **pl_key_names(pl_key_file *file);

/* Collective. A key that the file holds: the one that `given` names as plait_key_check_options does, or if that is NULL
 * the one called `name`. Its groups all have a dataset of the key, and its master is set. */
plait_status pl_key_find(pl_key_file *file, const char *given, const char *name, pl_file_key *key);

/* The master's rows, for a key from pl_key_find. */
int64_t pl_key_events(const pl_file_key *key);

/* Checks that a group's columns make tuples like the master's, whose turn must come first, and sets its `spec`. */
plait_status pl_key_require_columns(const pl_key_file *file, const pl_file_key *key, pl_key_group *group);

/* Room to read the columns of up to `most` rows, and to turn them into tuples. Free `values`. */
typedef struct pl_key_rows {
    pl_request requests[PL_MOST_KEY_VALUES];
    int count;
    int64_t *values;
    struct {
        const int64_t *first;
        int64_t stride;
    } places[PL_MOST_KEY_VALUES];
    int width;
} pl_key_rows;

void pl_key_rows_create(plait_context *context, const pl_file_key *key, const pl_key_group *group, int64_t most,
                        pl_key_rows *out);

static inline void pl_key_rows_get(const pl_key_rows *rows, int64_t row, int64_t *tuple) {
    for (int at = 0; at < rows->width; at++)
        tuple[at] = rows->places[at].first[row * rows->places[at].stride];
}

#endif
