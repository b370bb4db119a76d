/* A table's files, and what is known of their datasets.
 *
 * Each file has one keeper: the rank that reads its metadata. The others learn only what all files add up to. */
#ifndef PL_TABLE_CATALOG_H
#define PL_TABLE_CATALOG_H

#include "core/collective.h"
#include "core/map.h"
#include "dataset/open_files.h"
#include "h5/names.h"
#include "table/reader.h"

enum {
    PL_TABLE_ROUTINGS = 8
};

/* Every pl_dataset is the start of one of these. */
typedef struct pl_catalog_entry {
    pl_dataset dataset;
    bool settled, queued;
    bool in_step;            /* has passed pl_table_check_gaps */
    plait_dataset_info info; /* made when first asked for */
    pl_object *kept;         /* in each file that this rank keeps; zeroed where it is absent */
} pl_catalog_entry;

struct plait_table {
    plait_context *context;
    pl_arena arena;
    const char *name;
    const char **files;
    int64_t file_count;
    pl_range kept;

    pl_inputs *inputs;
    pl_h5_reader *reader;
    pl_open_files open_files;

    pl_map numbers; /* from a path to its place in `entries` */
    PL_LIST(pl_catalog_entry *) entries;

    pl_map barren; /* a file's number and a group's path, where the group is known to hold no rows */

    uint64_t routed_serial; /* of the selection that `routings` were made for */
    int64_t routings_made;
    struct pl_routing *routings[PL_TABLE_ROUTINGS];

    pl_arena texts, attribute; /* what the public calls last handed out */
    pl_arena listing;
};

static inline int pl_table_keeper(const plait_table *table, int64_t file) {
    return pl_block_owner(table->file_count, table->context->size, file);
}

/* Only on the file's keeper. */
static inline const pl_object *pl_table_object(const plait_table *table, const pl_dataset *dataset, int64_t file) {
    return &((const pl_catalog_entry *)dataset)->kept[file - table->kept.start];
}

/* Collective. pl_table_find, for which a missing dataset is a failure. */
plait_status pl_table_require(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out);

/* Collective. Refuses a column of which one file has no rows, beside others that do: all its later rows would shift. */
plait_status pl_table_check_gaps(plait_table *table, int64_t count, const pl_dataset *const *datasets);

#endif
