/* How a file stores a partition key: the names of its datasets, and the attribute that lists its columns.
 *
 * Each row of the master group is an event. NAME.seq, the numbers, holds the event of each row of a group.
 * NAME.seq_cnt, the counts, holds pairs of an event and its number of rows. */
#ifndef PL_KEY_DEFINITION_H
#define PL_KEY_DEFINITION_H

#include "core/map.h"
#include "h5/names.h"

#include <plait/key.h>

/* On the master's key datasets: the paths of the key's columns, with commas between them. */
#define PL_KEY_ATTRIBUTE "plait_key"

enum {
    PL_MOST_KEY_VALUES = 16 /* in one row, over all the key's columns */
};

/* What the attribute says of a definition, in rising order of trust. */
typedef enum pl_key_record {
    PL_KEY_UNRECORDED,
    PL_KEY_RECORDED_ELSEWHERE, /* it names the columns in another group: the master has been renamed or copied */
    PL_KEY_RECORDED
} pl_key_record;

typedef struct pl_key_definition {
    const char *master; /* the group's path; NULL while it is unknown */
    const char *name;   /* of the key, and of its last column */
    const char *columns[PL_MOST_KEY_VALUES];
    int column_count;
    pl_key_record record;
} pl_key_definition;

/* `kind` is PLAIT_KEY_NUMBERS or PLAIT_KEY_COUNTS. */
static inline const char *pl_key_suffix(plait_key_datasets kind) {
    return kind == PLAIT_KEY_NUMBERS ? ".seq" : ".seq_cnt";
}

static inline int64_t pl_key_width(plait_key_datasets kind) {
    return kind == PLAIT_KEY_NUMBERS ? 1 : 2;
}

/* Whether a path ends in NAME.seq or NAME.seq_cnt, and if so which of them it is. */
bool pl_has_key_suffix(const char *path);
plait_key_datasets pl_key_kind(const char *path);

/* Whether a dataset has the name, type and shape that a key's could. */
bool pl_fits_key(const char *path, const pl_spec *spec);

/* Whether it belongs to a key, as far as shows without its values. `paths` holds those of all objects in its file. */
bool pl_is_key_dataset(const pl_map *paths, const char *path, const pl_spec *spec);

/* The texts of a definition are in `arena`. After a failure they may be NULL. */

/* The key of one column whose master holds `path`, which ends in NAME, NAME.seq or NAME.seq_cnt. */
pl_key_definition pl_key_from_path(plait_context *context, pl_arena *arena, const char *path);

/* The key whose columns a user has typed. `columns` ends with NULL. */
pl_key_definition pl_key_from_columns(plait_context *context, pl_arena *arena, const char *const *columns);

/* The key that the PL_KEY_ATTRIBUTE of the dataset at `path` records. It is PL_KEY_UNRECORDED unless the attribute
 * lists columns, of which the last names that dataset. */
pl_key_definition pl_key_from_attribute(plait_context *context, pl_arena *arena, const char *path,
                                        const pl_attribute *attribute);

/* The value of PL_KEY_ATTRIBUTE. */
const char *pl_key_attribute_text(plait_context *context, pl_arena *arena, const pl_key_definition *key);

#endif
