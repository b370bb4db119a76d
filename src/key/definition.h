/* A partition key's definition, and the attribute that lists its columns. */
#ifndef PL_KEY_DEFINITION_H
#define PL_KEY_DEFINITION_H

#include "table/key_names.h"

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
