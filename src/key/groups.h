/* Which groups have a key's columns or its datasets, and which of them is the master. The file is seen through
 * callbacks, so it may be a table, the inputs of a join together or one of them, or an output that is being verified.
 */
#ifndef PL_KEY_GROUPS_H
#define PL_KEY_GROUPS_H

#include "key/definition.h"

/* Zeroed if it is absent. */
typedef struct pl_key_dataset {
    const char *path;
    const pl_spec *spec;
    int64_t rows;
    int64_t id; /* the callbacks' own number for it */
} pl_key_dataset;

/* A callback may be NULL if nothing that needs it is called. Where one is collective, so is what calls it. */
typedef struct pl_key_file {
    plait_context *context;
    const char *name; /* for messages */
    void *state;
    pl_key_dataset (*find_column)(void *state, const char *path);
    pl_key_dataset (*find_key_dataset)(void *state, const char *path); /* a NAME.seq or NAME.seq_cnt */
    /* The dataset's PL_KEY_ATTRIBUTE. If it has none, `out->name` is NULL. */
    plait_status (*read_attribute)(void *state, const pl_key_dataset *dataset, pl_attribute *out);
    /* The first value of the dataset's first row and of its last row. False on failure. */
    bool (*read_ends)(void *state, const pl_key_dataset *dataset, int64_t ends[2]);
} pl_key_file;

/* How the values of a group's columns make a tuple. */
typedef struct pl_tuple_spec {
    int width;
    bool is_unsigned[PL_MOST_KEY_VALUES]; /* the value's bits are those of a uint64 */
} pl_tuple_spec;

typedef struct pl_key_group {
    const char *path;
    pl_key_dataset numbers, counts;
    pl_key_dataset columns[PL_MOST_KEY_VALUES];
    int column_count;
    const char *missing_column; /* the name of the first that it lacks, or NULL */
    pl_tuple_spec tuple;        /* set by pl_key_require_tuples */
} pl_key_group;

/* Free `groups.items`. */
typedef struct pl_key {
    pl_key_definition definition;
    PL_LIST(pl_key_group) groups;
    pl_key_group *master; /* one of them, or NULL */
} pl_key;

static inline const pl_key_dataset *pl_key_last_column(const pl_key_group *group) {
    return &group->columns[group->column_count - 1];
}

/* The group's numbers, or without them its counts. */
static inline const pl_key_dataset *pl_key_main_dataset(const pl_key_group *group) {
    return group->numbers.path ? &group->numbers : &group->counts;
}

/* The format of a warning, for a group's path and the key's name. */
#define PL_COUNTS_OUT_OF_ORDER "%s is not in the order of its events, so %s.seq_cnt does not say where their rows are"

/* Fails, naming the file and `path`. */
plait_status pl_key_refuse(const pl_key_file *file, plait_status status, const char *path, const char *format, ...)
    PL_PRINTF(4);

/* Looks up what the group at `path` has of a key. False if that is neither the last column nor a dataset of the key. */
bool pl_key_survey_group(const pl_key_file *file, const pl_key_definition *key, const char *path, pl_key_group *out);

/* The key's group of that path, or NULL. */
pl_key_group *pl_key_group_at(const pl_key *key, const char *path);

/* Fails unless the master has all the columns. */
plait_status pl_key_require_master(const pl_key_file *file, const pl_key *key);

/* Replaces the definition by the most trusted one that the groups record; if it names a master, by only that one's.
 * Returns a failure of `read_attribute`, and leaves any other in the context. */
plait_status pl_key_read_definition(const pl_key_file *file, pl_arena *arena, pl_key *key);

/* Whether the group's key starts at 0 and ends at its last row, as the master's does. */
bool pl_key_counts_own_rows(const pl_key_file *file, const pl_key_group *group);

/* The master of a key that does not record it, or NULL if no group could be. */
const pl_key_group *pl_key_guess_master(const pl_key_file *file, const pl_key *key);

/* Whether other programs give their master this path. */
bool pl_is_usual_master(const char *group);

/* Fails unless the count in a row of a stored NAME.seq_cnt is from 0 to `most`. */
bool pl_key_require_count(const pl_key_file *file, const char *dataset, int64_t row, int64_t count, int64_t most);

/* Fails, as `dataset` accounts for `rows` and not for those of `sibling`. `advice` is appended. */
void pl_key_refuse_length(const pl_key_file *file, const char *dataset, int64_t rows, const pl_key_dataset *sibling,
                          const char *advice);

#endif
