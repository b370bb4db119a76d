/* What the parts of SONATA's convention share. sonata.c says when each runs.
 *
 * All that is here is alike on all ranks. Entries are known by their numbers, and PL_NONE stands for none. */
#ifndef PL_CONCAT_CONVENTIONS_SONATA_H
#define PL_CONCAT_CONVENTIONS_SONATA_H

#include "concat/conventions/conventions.h"

#define PL_SONATA_NAME "SONATA"

/* The datasets of a population that have a row for each node or edge. */
typedef enum pl_population_column {
    PL_TYPE_ID,
    PL_SOURCE_ID,
    PL_TARGET_ID,
    PL_NODE_ID,
    PL_GROUP_ID,
    PL_GROUP_INDEX,
    PL_POPULATION_COLUMNS
} pl_population_column;

/* A numbered group of a population. */
typedef struct pl_attribute_group {
    int64_t id; /* to sort by */
    int64_t entry;
    int64_t *columns, column_count; /* those that are joined and have rows, dynamics_params included */
} pl_attribute_group;

/* An edge index that is made anew. */
typedef struct pl_new_index {
    const char *path;
    pl_population_column ids;
    int64_t least_nodes;
    bool has_other_spelling;
} pl_new_index;

enum {
    PL_INDEX_PLACES = 4 /* two directions, in two spellings of their group */
};

/* Where a population may have an index: its group, the one above that, and the column that it indexes. */
typedef struct pl_index_place {
    const char *folder, *group;
    pl_population_column ids;
} pl_index_place;

extern const pl_index_place PL_INDEX_PLACE[PL_INDEX_PLACES];

typedef struct pl_joined_population {
    int64_t entry;
    bool is_edges;
    int64_t columns[PL_POPULATION_COLUMNS]; /* those that are joined by rows */
    pl_attribute_group *groups;             /* by id */
    int64_t group_count;
    bool has_row_ids; /* a node's id is its row, in the inputs and in the output */
    pl_new_index indices[PL_INDEX_PLACES];
    int index_count;
} pl_joined_population;

typedef struct pl_sonata {
    pl_joined_population *items;
    int64_t count;
} pl_sonata;

/* sonata_populations.c */

/* Sets `job->sonata` if there are any. */
void pl_find_populations(pl_job *job);
/* Programs store ids as any type of number. Where no type holds all the inputs' values, int64 holds their ids. */
void pl_choose_id_types(pl_job *job, pl_joined_population *population);
/* NULL if the entry has no such child. */
pl_job_entry *pl_sonata_child(pl_job *job, int64_t parent, const char *name);
const char *pl_population_column_name(const pl_joined_population *population, pl_population_column column);
/* "" on failure. */
const char *pl_population_column_path(pl_job *job, const pl_joined_population *population, pl_population_column column);
/* The place of the group with this id, or PL_NONE. */
int64_t pl_find_attribute_group(const pl_joined_population *population, int64_t id);
/* Refuses a dataset whose values are to change, if it has another name that would change with it. */
void pl_refuse_other_names(pl_job *job, const pl_joined_population *population, pl_population_column column);

/* Of one of this rank's inputs: a slab with a row for each node or edge, or NULL if it has none; and numbers of rows.
 */
const pl_placement *pl_population_slab(const pl_job *job, const pl_joined_population *population, int64_t input);
int64_t pl_population_rows(const pl_job *job, const pl_joined_population *population, int64_t input);
int64_t pl_attribute_group_rows(const pl_job *job, const pl_attribute_group *group, int64_t input);

/* NULL if it has none. */
static inline pl_job_entry *pl_column_of(const pl_job *job, const pl_joined_population *population,
                                         pl_population_column column) {
    pl_job_entry *entry =
        population->columns[column] == PL_NONE ? NULL : &job->entries.items[population->columns[column]];
    return entry && entry->kind == PL_DATASET ? entry : NULL;
}

static inline const char *pl_population_path(const pl_job *job, const pl_joined_population *population) {
    return job->entries.items[population->entry].path;
}

static inline bool pl_is_in_several_inputs(const pl_job *job, const pl_joined_population *population) {
    return job->entries.items[population->entry].seen->input_count > 1;
}

static inline bool pl_is_joined_column(const pl_job_entry *entry) {
    return entry && pl_entry_rank(entry) > 0 && pl_is_joined_by_rows(entry) && pl_action_of(entry)->is_column;
}

/* The parts. Each is entered after an agreement, and may be collective. */

/* sonata_includes.c. Returns whether the inputs must be scanned again. */
bool pl_include_sonata_companions(pl_job *job);

/* sonata_groups.c */
void pl_expect_group_pointers(pl_job *job, pl_joined_population *population);
void pl_settle_group_pointers(pl_job *job, pl_joined_population *population);

/* sonata_columns.c */
void pl_mend_group_columns(pl_job *job, pl_joined_population *population);
void pl_check_group_columns(pl_job *job, pl_joined_population *population);

/* sonata_libraries.c */
void pl_expect_libraries(pl_job *job);
void pl_unite_libraries(pl_job *job);
void pl_verify_libraries(struct pl_verifier *verify);

/* sonata_nodes.c */
void pl_share_rule_of_ids(pl_job *job, pl_joined_population *nodes);
void pl_settle_node_ids(pl_job *job, pl_joined_population *population);
void pl_settle_edge_ends(pl_job *job, pl_joined_population *nodes);
void pl_check_node_populations(pl_job *job, pl_joined_population *population);

/* sonata_indices.c */
void pl_drop_edge_indices(pl_job *job, pl_joined_population *population);
void pl_compute_edge_indices(pl_job *job, pl_joined_population *population);

/* sonata_extract.c */
void pl_select_group_rows(pl_job *job, pl_joined_population *population);

/* sonata_spikes.c and sonata_reports.c */
void pl_mend_spike_sorting(pl_job *job);
void pl_plan_reports(pl_job *job);
void pl_mend_reports(pl_job *job);

/* sonata_verify_indices.c and sonata_verify_groups.c */
void pl_verify_edge_indices(struct pl_verifier *verify);
void pl_verify_group_pointers(struct pl_verifier *verify, const pl_joined_population *population);

#endif
