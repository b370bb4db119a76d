/* Partition keys: adding them to a file, checking them, and sharing a file's events among ranks. See docs/keys.md.
 *
 * Each row of the master group is an event. The key's columns are datasets of the master that together tell its rows
 * apart. Any other group with columns of those names gets NAME.seq, the master's row for each of its own rows, and may
 * get NAME.seq_cnt, pairs of an event and its number of rows. NAME is the last column's name. */
#ifndef PLAIT_KEY_H
#define PLAIT_KEY_H

#include <plait/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum plait_key_datasets {
    PLAIT_KEY_NUMBERS = 0, /* NAME.seq */
    PLAIT_KEY_COUNTS = 1,  /* NAME.seq_cnt */
    PLAIT_KEY_BOTH = 2
} plait_key_datasets;

typedef struct plait_key_options {
    size_t size;
    plait_key_datasets datasets;
    int replace; /* else a dataset in the way is PLAIT_ERROR_EXISTS. Rebuilds both kinds where a group has them */
    plait_compression compression; /* default: gzip where the group's last column is compressed */
    int no_shuffle;
    int no_sync;
    const char *const *skip; /* globs, ending with NULL: groups that get no key, with the groups inside them */
    /* Called on every rank, with the context's `user_data`, for each group that would get a key. Returns nonzero to
     * leave that one out; the answers must match among ranks. */
    int (*skip_group)(void *user_data, const char *path);
} plait_key_options;

typedef struct plait_key_check_options {
    size_t size;
    const char *key; /* the master's NAME or NAME.seq, such as "/spill/evt"; default: every key in the file */
    int order_only;  /* do not compare the rows' columns with their events' */
} plait_key_check_options;

/* For the whole job. */
typedef struct plait_key_summary {
    size_t size;
    int64_t events;
    int64_t groups, rows; /* that were given a key, or checked */
} plait_key_summary;

/* Collective; all arguments but `summary` must match. Adds a key to the file at `path`, in place. `columns` are paths
 * of integer datasets in one group, and end with NULL. Rows are matched over the whole file; a tuple that the master
 * lacks or repeats is PLAIT_ERROR_DATA. `options` and `summary` may be NULL. What does not fit in the memory budget
 * waits under TMPDIR. A failure leaves the file as it was. */
PLAIT_API plait_status plait_key_add(plait_context *context, const char *path, const char *const *columns,
                                     const plait_key_options *options, plait_key_summary *summary);

/* Collective; the arguments must match. Gives a master group a further column to make a key from, in place: a dataset
 * beside `like` and as long, with the name and type of `source`, in which every row is the first value of `source`.
 * With `dry_run` it only checks that it could. A failure leaves the file as it was. */
PLAIT_API plait_status plait_key_add_column(plait_context *context, const char *path, const char *source,
                                            const char *like, int dry_run);

/* Collective; all arguments but `summary` must match. `table` is one file. Checks that the master's key counts its
 * rows, and that every other group's stays in range, never decreases, agrees with its counts and names the event that
 * has the row's values. The first fault is PLAIT_ERROR_DATA, and a file without keys PLAIT_ERROR_NOT_FOUND. `options`
 * and `summary` may be NULL. */
PLAIT_API plait_status plait_key_check(plait_table *table, const plait_key_check_options *options,
                                       plait_key_summary *summary);

/* A division of a file's events among the context's ranks, each of which has a run of them. */
typedef struct plait_split plait_split;

typedef struct plait_split_options {
    size_t size;
    const char *key;     /* as for a check; may be NULL if the file has one key */
    const char *balance; /* a group whose rows, if in the events' order, are shared evenly; default: the master */
} plait_split_options;

/* The pointers are valid until the split is destroyed. */
typedef struct plait_split_info {
    size_t size;
    const char *master; /* the group */
    int64_t events;
    int64_t first_event, event_count; /* this rank's */
    int64_t group_count;
    const char *const *groups; /* those that have the key, by name */
} plait_split_info;

/* Collective; the options must match, and may be NULL. `table` is one file, and must outlive the split. Shared evenly,
 * the events are divided as plait_block_start does. A failure sets `*out` to NULL. */
PLAIT_API plait_status plait_split_create(plait_table *table, const plait_split_options *options, plait_split **out);

/* Not collective. Set `out->size` first. */
PLAIT_API void plait_split_describe(const plait_split *split, plait_split_info *out);

/* Collective; `group` must match. The rows of the group that belong to this rank's events, as a new selection in
 * canonical form. The ranks share one pass over the group's key; the rows need not be in order. A failure sets `*rows`
 * to NULL. */
PLAIT_API plait_status plait_split_select(plait_split *split, const char *group, plait_selection **rows);

/* Not collective. */
PLAIT_API void plait_split_destroy(plait_split *split);

#ifdef __cplusplus
}
#endif
#endif
