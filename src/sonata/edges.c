/* Finding the edges of nodes through a population's indices. */
#include "sonata/population.h"

#include <inttypes.h>

typedef struct direction {
    const char *index, *ids;
} direction;

static const direction afferent = {PL_INDEX_BY_TARGET, PL_TARGET_IDS};
static const direction efferent = {PL_INDEX_BY_SOURCE, PL_SOURCE_IDS};

/* The format's own spellings come first. */
static const char *const index_groups[] = {PL_INDICES, PL_ALLEN_INDICES};
static const char *const index_datasets[] = {PL_INDEX_RANGES, PL_INDEX_NODES, PL_ALLEN_INDEX_NODES};

enum {
    NAMES = PL_COUNT(index_datasets),
    PATHS = PL_COUNT(index_groups) * NAMES
};

typedef struct edge_index {
    const pl_dataset *nodes, *ranges; /* NULL if there is no index */
} edge_index;

static plait_status find_index(plait_population *population, const direction *way, edge_index *out) {
    char *paths[PATHS];
    const pl_dataset *found[PATHS];
    for (int i = 0; i < PATHS; i++)
        paths[i] = pl_format(population->context, "%s/%s/%s/%s", population->path, index_groups[i / NAMES], way->index,
                             index_datasets[i % NAMES]);
    plait_status status = pl_table_find(population->table, PATHS, (const char *const *)paths, found);
    for (int i = 0; i < PATHS; i++) {
        if (!status && !out->nodes && i % NAMES && found[i]->rows && found[i - i % NAMES]->rows)
            *out = (edge_index){found[i], found[i - i % NAMES]};
        free(paths[i]);
    }
    return status;
}

/* Collective. Reads rows of `pairs` as ranges of rows below `limit`, and adds them to `out`. */
static plait_status follow(plait_population *population, const pl_dataset *pairs, const plait_selection *rows,
                           int64_t limit, pl_ranges *out) {
    plait_context *context = population->context;
    const char *file = population->table->name;
    if (pairs->row_elements != 2)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s: %s should have two columns", file, pairs->path);
    /* An unsigned index may mark a node without edges by a -1 that has wrapped round. */
    bool wraps = pairs->type->kind == PL_INTEGER && !pairs->type->is_signed;
    int64_t wrapped = wraps && pairs->type->size == 4 ? (int64_t)UINT32_MAX : -1;
    pl_range *read = rows ? pl_allocate(context, rows->rows, sizeof *read) : NULL;
    pl_request request = {pairs->path, pl_type_native(wraps ? PLAIT_TYPE_UINT64 : PLAIT_TYPE_INT64), .values = read};
    plait_status status = pl_table_read(population->table, rows, 1, &request, NULL);
    for (int64_t i = 0; read && i < rows->rows && pl_ok(context); i++) {
        pl_range range = read[i];
        if (range.start < 0 || range.start == range.end || range.start == wrapped)
            continue;
        if (range.end < range.start || range.end > limit)
            pl_fail(context, PLAIT_ERROR_FORMAT,
                    "%s: the index %s is damaged: it holds the range %" PRId64 ":%" PRId64 " of %" PRId64 " rows", file,
                    pairs->path, range.start, range.end, limit);
        else
            pl_ranges_add(context, out, range);
    }
    free(read);
    return status;
}

static plait_selection *adopt_sorted(plait_context *context, pl_ranges *list) {
    pl_ranges_normalise(context, list);
    return pl_selection_adopt(context, list);
}

static plait_status search_index(plait_population *population, edge_index index, const plait_selection *nodes,
                                 pl_ranges *edges) {
    plait_context *context = population->context;
    pl_ranges list = {0};
    for (int64_t i = 0; i < nodes->count; i++)
        pl_ranges_add(context, &list, pl_overlap(nodes->ranges[i], (pl_range){0, index.nodes->rows}));
    plait_selection *known = pl_selection_adopt(context, &list);
    plait_status status = follow(population, index.nodes, known, index.ranges->rows, &list);
    plait_selection *ranges = adopt_sorted(context, &list);
    if (!status)
        status = follow(population, index.ranges, ranges, population->info.rows, edges);
    plait_selection_destroy(known);
    plait_selection_destroy(ranges);
    return status;
}

/* Collective; agrees first but not last. NULL on failure. */
static plait_selection *find_edges(plait_population *population, const direction *way, const plait_selection *given) {
    plait_context *context = population->context;
    if (population->kind != PLAIT_POPULATION_EDGES)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: %s holds nodes, not edges", context->operation, population->path);
    pl_ranges list = {0};
    for (int64_t i = 0; given && i < given->count; i++)
        pl_ranges_add(context, &list, given->ranges[i]);
    plait_selection *nodes = adopt_sorted(context, &list);
    edge_index index = {0};
    if (!find_index(population, way, &index)) {
        const pl_property *ids = index.nodes ? NULL : pl_population_property(population, way->ids);
        if (index.nodes)
            search_index(population, index, nodes, &list);
        else if (ids && ids->own)
            pl_population_scan(population, ids->own, nodes, &list);
        else
            pl_fail(context, PLAIT_ERROR_FORMAT, "%s: %s has no %s", population->table->name, population->path,
                    way->ids);
    }
    plait_selection_destroy(nodes);
    return adopt_sorted(context, &list);
}

static plait_status hand_out(plait_population *population, plait_selection *found, plait_selection **edges) {
    if (pl_agree(population->context))
        plait_selection_destroy(found);
    else
        *edges = found;
    return pl_population_status(population);
}

static bool enter(plait_population *population, const char *operation, bool complete, plait_selection **edges) {
    if (edges)
        *edges = NULL;
    return pl_population_enter(population, operation, complete && edges);
}

plait_status plait_population_afferent(plait_population *population, const plait_selection *targets,
                                       plait_selection **edges) {
    if (!enter(population, __func__, targets, edges))
        return pl_population_status(population);
    return hand_out(population, find_edges(population, &afferent, targets), edges);
}

plait_status plait_population_efferent(plait_population *population, const plait_selection *sources,
                                       plait_selection **edges) {
    if (!enter(population, __func__, sources, edges))
        return pl_population_status(population);
    return hand_out(population, find_edges(population, &efferent, sources), edges);
}

plait_status plait_population_connecting(plait_population *population, const plait_selection *sources,
                                         const plait_selection *targets, plait_selection **edges) {
    if (!enter(population, __func__, sources && targets, edges))
        return pl_population_status(population);
    plait_selection *leaving = find_edges(population, &efferent, sources);
    plait_selection *arriving = find_edges(population, &afferent, targets);
    plait_selection *both = leaving && arriving ? pl_selection_combine(leaving, PL_INTERSECTION, arriving) : NULL;
    plait_selection_destroy(leaving);
    plait_selection_destroy(arriving);
    return hand_out(population, both, edges);
}
