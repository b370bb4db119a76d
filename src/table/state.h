/* What the parts of the table reader share: its files, and what is known of their datasets.
 *
 * Each file has one keeper: the rank that reads its metadata. The others learn only what all files add up to. */
#ifndef PL_TABLE_STATE_H
#define PL_TABLE_STATE_H

#include "core/collective.h"
#include "h5/names.h"
#include "table/reader.h"

enum {
    PL_TABLE_ROUTINGS = 8
};

/* Every pl_dataset is the start of one of these. */
typedef struct pl_table_dataset {
    pl_dataset dataset;
    pl_entry *entry;
    bool known;              /* `dataset` is set, or is being looked up */
    bool in_step;            /* has passed pl_table_check_gaps */
    plait_dataset_info info; /* made when first asked for */
} pl_table_dataset;

struct plait_table {
    plait_context *context;
    pl_arena arena;
    const char *name;
    const char *const *files;
    int64_t file_count;
    pl_range kept;
    int64_t *kept_ends; /* of each rank's files */

    pl_inputs *inputs;
    pl_open_files open_files;
    pl_catalog *catalog;
    bool borrows;                         /* `inputs`, the reader and a catalog that is complete */
    PL_LIST(pl_table_dataset *) datasets; /* by the number of the entry; NULL until asked for */
    pl_map empty_groups; /* a file's number and a group's path, where the group is known to hold no rows */

    uint64_t routed_serial; /* of the selection that `routings` were made for */
    int64_t routings_made;
    struct pl_routing *routings[PL_TABLE_ROUTINGS];

    pl_arena texts, attribute; /* what the public calls last handed out */
    pl_arena listing;
};

static inline int pl_table_keeper(const plait_table *table, int64_t file) {
    return (int)PL_SEARCH(rank, 0, table->context->size, table->kept_ends[rank] > file);
}

/* Only on the file's keeper. */
static inline const pl_object *pl_table_object(const plait_table *table, const pl_dataset *dataset, int64_t file) {
    return pl_entry_object(table->catalog, dataset->entry, file);
}

/* Collective. pl_table_find, for which a missing dataset is a failure. */
plait_status pl_table_require(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out);

/* Collective. Refuses a column of which one file has no rows, beside others that do: all its later rows would shift. */
plait_status pl_table_check_gaps(plait_table *table, int64_t count, const pl_dataset *const *datasets);
/* Refuses two columns of one group that follow each other in the list, unless they have rows in the same files. The
 * refusal waits for the next agreement. */
void pl_table_check_pairs(plait_table *table, int64_t count, const pl_dataset *const *datasets);

#endif
