/* Reading SONATA node and edge populations collectively. docs/sonata.md describes the format and its variants.
 *
 * A population's properties have these names: "x" for an attribute of its groups, "dynamics_params/x" for a dynamics
 * parameter, and a dataset of the population itself, such as "source_node_id" or "node_type_id", by its own name. */
#ifndef PLAIT_SONATA_H
#define PLAIT_SONATA_H

#include <plait/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_population plait_population;

typedef enum plait_population_kind {
    PLAIT_POPULATION_NODES = 1,
    PLAIT_POPULATION_EDGES = 2
} plait_population_kind;

/* The pointers are valid until the population is destroyed. */
typedef struct plait_population_info {
    size_t size;
    const char *name;
    int64_t rows;                /* nodes or edges */
    const char *source, *target; /* the node populations that edges join; NULL where the file does not say */
    int64_t property_count;
    const char *const *properties; /* the population's own datasets, then its groups' attributes, each by name */
} plait_population_info;

typedef struct plait_property_info {
    size_t size;
    int64_t row_elements; /* 1 unless the attribute has further axes */
    plait_type type;      /* one that holds every group's values, or PLAIT_TYPE_STORED if there is none */
    int enumerated;       /* it indexes an @library table. `type` is then PLAIT_TYPE_STRING */
} plait_property_info;

/* One property to read. `name` and `type` must match among ranks. */
typedef struct plait_population_request {
    size_t size;
    const char *name;
    plait_type type;  /* an enumerated attribute gives labels as PLAIT_TYPE_STRING, and its stored codes as a number */
    void *values;     /* room for the selection's rows; may be NULL on a rank with no rows */
    uint8_t *present; /* if not NULL, set for each row to whether its group has the attribute */
} plait_population_request;

/* Collective; `kind` must match. The names of the file's populations, in order; there may be none. They belong to the
 * table until its next listing. */
PLAIT_API plait_status plait_population_list(plait_table *table, plait_population_kind kind, int64_t *count,
                                             const char *const **names);

/* Collective; the arguments must match. `table` is one file, and must outlive the population. `name` may be NULL if the
 * file has one population of that kind. A failure sets `*out` to NULL. */
PLAIT_API plait_status plait_population_open(plait_table *table, plait_population_kind kind, const char *name,
                                             plait_population **out);

/* Not collective. Set `out->size` first. */
PLAIT_API void plait_population_describe(const plait_population *population, plait_population_info *out);
PLAIT_API plait_status plait_population_describe_property(const plait_population *population, const char *name,
                                                          plait_property_info *out);

/* Collective. Reads `count` properties of this rank's rows, in the selection's order, converting as plait_table_read
 * does; PLAIT_TYPE_STORED stands for the property's own `type`. Where a row's group lacks an attribute, the values are
 * zero or "" if the request has `present`, and otherwise the call fails with PLAIT_ERROR_DATA. Text belongs to the
 * population until its next read. After a failure the contents of `values` and `present` are undefined. */
PLAIT_API plait_status plait_population_read(plait_population *population, const plait_selection *selection,
                                             int64_t count, const plait_population_request *requests);

/* Collective; the arguments must match. Gives every rank the @library table that an enumerated attribute's codes index
 * in the group numbered `group`, usually 0. It belongs to the population until it next reads labels. */
PLAIT_API plait_status plait_population_read_labels(plait_population *population, const char *name, int64_t group,
                                                    int64_t *count, const char *const **labels);

/* Collective. Each rank gives its own node ids, as a selection, and gets the rows of the edges that end at them, that
 * start at them, or both, as a new selection in canonical form. An unknown node has no edges. Where the file has no
 * index, the ranks share one scan of the edges. A failure sets `*edges` to NULL. */
PLAIT_API plait_status plait_population_afferent(plait_population *population, const plait_selection *targets,
                                                 plait_selection **edges);
PLAIT_API plait_status plait_population_efferent(plait_population *population, const plait_selection *sources,
                                                 plait_selection **edges);
PLAIT_API plait_status plait_population_connecting(plait_population *population, const plait_selection *sources,
                                                   const plait_selection *targets, plait_selection **edges);

/* Not collective. */
PLAIT_API void plait_population_destroy(plait_population *population);

typedef struct plait_index_options {
    size_t size;
    const char *population;             /* default: every edge population */
    int64_t source_nodes, target_nodes; /* rows in each index; default: the highest id plus one */
    int replace;                        /* else an existing index is PLAIT_ERROR_EXISTS */
    int no_sync;
} plait_index_options;

typedef struct plait_index_summary {
    size_t size;
    int64_t populations, edges;
} plait_index_summary;

/* Collective; all arguments but `summary` must match. Writes both edge indices into the file at `path`, in place and in
 * the form that libsonata reads. No table may have the file open. `options` and `summary` may be NULL. What does not
 * fit in the memory budget waits under TMPDIR. A failure leaves the file as it was. */
PLAIT_API plait_status plait_population_index(plait_context *context, const char *path,
                                              const plait_index_options *options, plait_index_summary *summary);

#ifdef __cplusplus
}
#endif
#endif
