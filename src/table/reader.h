/* The table reader as the library's own code uses it: the calls of plait/table.h without pl_enter, for any type.
 *
 * The collective calls here agree first and last, so a rank that has failed may call them, and all ranks then fail.
 * Each file has one keeper: the rank that reads its metadata. The others learn only what all files add up to. */
#ifndef PL_TABLE_READER_H
#define PL_TABLE_READER_H

#include "core/collective.h"
#include "dataset/kept_chunks.h"
#include "dataset/schema.h"
#include "h5/names.h"
#include "table/selection.h"

#include <plait/table.h>

enum {
    PL_TABLE_ROUTINGS = 8
};

/* Every pl_dataset is the start of one of these. */
typedef struct pl_table_dataset {
    pl_dataset dataset;
    pl_entry *entry;
    bool known;              /* `dataset` is set, or is being looked up */
    bool in_step;            /* has passed pl_table_check_gaps */
    bool had_batch;          /* see read/batch.h */
    plait_dataset_info info; /* made when first asked for */
} pl_table_dataset;

struct plait_table {
    plait_context *context;
    pl_arena arena;
    const char *name; /* for messages: the file's path, or the first one's and how many more there are */
    const char *const *paths;
    int64_t file_count;
    pl_range kept;
    int64_t *kept_ends; /* of each rank's files */

    pl_open_files open_files;
    pl_catalog *catalog;
    bool borrows;                         /* a catalog that is complete, with its inputs and reader */
    PL_LIST(pl_table_dataset *) datasets; /* by the number of the entry; NULL until asked for */
    pl_map empty_groups; /* a file's number and a group's path, where the group is known to hold no rows */

    pl_kept_chunks *kept_chunks; /* NULL unless a program opened the table */

    uint64_t routed_serial; /* of the selection that `routings` were made for */
    int64_t routings_made;
    struct pl_routing *routings[PL_TABLE_ROUTINGS];

    pl_arena texts, attribute; /* what the public calls last handed out */
    pl_arena listing, attribute_list;
};

static inline int pl_table_keeper(const plait_table *table, int64_t file) {
    return (int)PL_SEARCH(rank, 0, table->context->size, table->kept_ends[rank] > file);
}

/* Only on the file's keeper. */
static inline const pl_object *pl_table_object(const plait_table *table, const pl_dataset *dataset, int64_t file) {
    return pl_entry_object(table->catalog, dataset->entry, file);
}

/* One dataset to read. All but `values` must match among ranks. */
typedef struct pl_request {
    const char *path;
    const pl_type *type; /* a numeric type, or one that holds the dataset's values; NULL for the dataset's own */
    int64_t first_column, column_count; /* as in plait_table_request */
    void *values;
} pl_request;

/* What a request takes of the first row. A scalar is a column of one row. */
void pl_request_box(const pl_dataset *dataset, const pl_request *request, pl_box *out);

/* Collective. `updated` says that this job has the files open through pl_output_update. */
plait_status pl_table_open(plait_context *context, int64_t file_count, const char *const *paths, bool updated,
                           plait_table **out);

/* Collective. A table over the inputs of a catalog that has been filled, and that outlives it. It knows only that
 * catalog's datasets. The ranks' `kept` inputs must add up to all `file_count` of them. */
plait_status pl_table_over_catalog(pl_catalog *catalog, int64_t file_count, plait_table **out);

static inline plait_context *pl_table_context(const plait_table *table) {
    return table ? table->context : NULL;
}

/* Collective. Looks up datasets, all in one pass over the files. One that no file has is not a failure.
 * They live as long as the table. */
plait_status pl_table_find(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out);

/* Collective. pl_table_find, for which a missing dataset is a failure. */
plait_status pl_table_require(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out);

/* Collective. Refuses a column of which one file has no rows, beside others that do: all its later rows would shift. */
plait_status pl_table_check_gaps(plait_table *table, int64_t count, const pl_dataset *const *datasets);
/* Refuses two columns of one group that follow each other in the list, unless they have rows in the same files. The
 * refusal waits for the next agreement. */
void pl_table_check_pairs(plait_table *table, int64_t count, const pl_dataset *const *datasets);

/* Collective. `rows` is given the dataset's row count in each file. */
plait_status pl_table_file_rows(plait_table *table, const pl_dataset *dataset, int64_t *rows);

/* Collective. The entries are in `arena`. A group that no file has gives a count of -1, and is not a failure. */
plait_status pl_table_list(plait_table *table, const char *group, bool recursive, pl_arena *arena, int64_t *count,
                           const plait_table_entry **entries);

/* Collective. From the first file that has it, as stored, in `arena`. If none has, `out->name` is NULL. */
plait_status pl_table_attribute(plait_table *table, const char *path, const char *name, pl_arena *arena,
                                pl_attribute *out);

/* Collective. What the values point to goes in `arena`, which may be NULL for flat types. Strings may be NULL. */
plait_status pl_table_read(plait_table *table, const plait_selection *selection, int64_t count,
                           const pl_request *requests, pl_arena *arena);

/* Whether values of one type can be read as the other, if they fit. */
bool pl_table_converts(const pl_type *from, const pl_type *to);

/* Fails unless the dataset can be read as `type`. */
plait_status pl_table_check_conversion(const plait_table *table, const pl_dataset *dataset, const pl_type *type);

/* The type in which a public read gives the dataset's values. Records a failure if there is none. */
const pl_type *pl_table_result_type(plait_table *table, const pl_dataset *dataset, plait_type type);

/* What plait_table_describe gives. It points into `arena` and the spec; its `size` is 0 after a failure. */
void pl_describe_dataset(plait_context *context, pl_arena *arena, const pl_dataset *dataset, plait_dataset_info *out);

/* The public type that a stored one is best read as, or PLAIT_TYPE_STORED. */
plait_type pl_table_natural_type(const pl_type *type);

/* pl_type_native that records an unknown type as a failure. */
const pl_type *pl_table_requested_type(plait_context *context, plait_type type);

/* The same for a read, which may also ask for sequences. */
const pl_type *pl_table_translate_type(plait_context *context, plait_type type);
/* The type that values are given in, where `wanted` has been translated. Records a failure if they cannot be. */
const pl_type *pl_table_settle_type(plait_table *table, const char *path, const pl_type *stored, const pl_type *wanted);
/* Whether a public call can give values of this type. */
bool pl_table_can_hand_out(const pl_type *type);

/* pl_enter for a public call on a table. Records a failure, and still returns true, unless its arguments are
 * `complete`. */
bool pl_table_enter(plait_table *table, const char *operation, bool complete);

/* Frees the listing that a public call last handed out, and returns the arena for the next. */
pl_arena *pl_table_new_listing(plait_table *table);

#endif
