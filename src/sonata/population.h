/* An open SONATA population: its groups, and the datasets behind each property. It is the same on every rank. */
#ifndef PL_SONATA_POPULATION_H
#define PL_SONATA_POPULATION_H

#include "core/collective.h"
#include "core/map.h"
#include "table/index_names.h"
#include "table/reader.h"

#include <plait/sonata.h>

typedef struct pl_sonata_group {
    int64_t id;
    const char *path;
} pl_sonata_group;

/* An attribute in one group. */
typedef struct pl_sonata_attribute {
    const pl_dataset *values;  /* NULL if the group lacks it */
    const pl_dataset *library; /* NULL unless it is enumerated */
} pl_sonata_attribute;

typedef struct pl_property {
    const char *name;
    const pl_dataset *own;       /* a dataset of the population itself, or NULL */
    pl_sonata_attribute *groups; /* otherwise, one for each group */
    plait_property_info info;
    bool ragged; /* its rows differ in size among groups */
} pl_property;

struct plait_population {
    plait_context *context;
    plait_table *table;
    plait_population_kind kind;
    pl_arena arena;
    const char *path;
    plait_population_info info;

    PL_LIST(pl_sonata_group) groups; /* by id */
    PL_LIST(pl_property) properties;
    pl_map numbers;                           /* from a property's name to its place */
    const pl_dataset *group_id, *group_index; /* either may be NULL */

    pl_arena texts, labels; /* what the public calls last handed out */
};

/* pl_enter for a public call on a population, with a check of its other arguments. */
bool pl_population_enter(const plait_population *population, const char *operation, bool complete);

static inline plait_status pl_population_status(const plait_population *population) {
    return pl_status(population ? population->context : NULL);
}

/* NULL if there is none. */
const pl_property *pl_population_property(const plait_population *population, const char *name);
/* The same, with a failure recorded if there is none. */
const pl_property *pl_population_require(const plait_population *population, const char *name);

/* The place of the group with this id, or the number of groups if there is none. */
int64_t pl_population_group(const plait_population *population, int64_t id);

/* Consecutive edges with one node id. */
typedef struct pl_edge_run {
    int64_t node;
    pl_range edges;
} pl_edge_run;

/* The longest run from the edge `first` on, among the edges in `window`, whose node ids these are. */
static inline pl_edge_run pl_edge_run_at(pl_range window, const int64_t *ids, int64_t first) {
    pl_edge_run run = {ids[first - window.start], {first, first + 1}};
    while (run.edges.end < window.end && ids[run.edges.end - window.start] == run.node)
        run.edges.end++;
    return run;
}

/* Collective; agrees last. Adds to `edges`, in any order, the rows of `ids` that hold any of `nodes`, which
 * is canonical. */
plait_status pl_population_scan(plait_population *population, const pl_dataset *ids, const plait_selection *nodes,
                                pl_ranges *edges);

#endif
