/* Writing a population's edge indices.
 *
 * Each run of edges with one node id goes to the rank that has that node, where the runs are sorted by node. They are
 * then range_to_edge_id, and their number for each node gives node_id_to_ranges. */
#include "core/budget.h"
#include "h5/names.h"
#include "sonata/population.h"
#include "sort/sorter.h"
#include "table/edit.h"
#include "table/read/sweep.h"

#include <inttypes.h>
#include <string.h>

/* The index has a row for every id up to the highest, so one stray id could fill the disk. */
static const int64_t PLAUSIBLE_NODES = (int64_t)1 << 28, PLAUSIBLE_NODES_PER_EDGE = 16;
static const int64_t MOST_NODES = (int64_t)1 << 48;

enum {
    RUN_WORDS = sizeof(pl_edge_run) / sizeof(int64_t)
};

/* One direction of one population. */
typedef struct edge_index {
    const char *path;
    const pl_dataset *ids;
    int64_t nodes;
    bool had_other_spelling;
} edge_index;

typedef struct indexer {
    plait_context *context;
    plait_index_options options;
    pl_edit edit;
    PL_LIST(edge_index) indices;
    plait_index_summary summary;
} indexer;

static const char *child(indexer *job, const char *group, const char *name) {
    return group ? pl_child_path(job->context, &job->edit.arena, group, name, "") : NULL;
}

/* Planning */

/* Collective. Sets `*out` to what the group holds under the name, or to NULL. */
static plait_status find_entry(indexer *job, const char *group, const char *name, const plait_table_entry **out) {
    int64_t count = 0;
    const plait_table_entry *entries = NULL;
    *out = NULL;
    if (pl_table_list(job->edit.table, group, false, &job->edit.arena, &count, &entries))
        return pl_status(job->context);
    for (int64_t at = 0; at < count; at++)
        *out = strcmp(pl_last_name(entries[at].path), name) ? *out : &entries[at];
    return PLAIT_OK;
}

/* Collective; agrees first but not last. */
static plait_status plan_direction(indexer *job, const char *folder, const char *name, const pl_dataset *ids,
                                   int64_t nodes) {
    plait_context *context = job->context;
    const plait_table_entry *old = NULL, *other_spelling = NULL;
    if (find_entry(job, folder, name, &old) ||
        (old && find_entry(job, old->path, PL_ALLEN_INDEX_NODES, &other_spelling)))
        return pl_status(context);
    edge_index planned = {child(job, folder, name), ids, nodes, other_spelling != NULL};
    if (old && !job->options.replace)
        pl_fail(context, PLAIT_ERROR_EXISTS, "%s: %s already exists; --force replaces it", job->edit.path, old->path);
    if (old)
        (void)PL_PUSH(context, &job->edit.removals, old->path);
    if (ids->rows && ids->row_elements != 1)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s: %s should have one id for each edge", job->edit.path, ids->path);
    (void)PL_PUSH(context, &job->edit.groups, planned.path);
    (void)PL_PUSH(context, &job->indices, planned);
    return PLAIT_OK;
}

/* Collective. */
static plait_status plan_population(indexer *job, const char *path) {
    plait_context *context = job->context;
    const char *columns[] = {child(job, path, PL_SOURCE_IDS), child(job, path, PL_TARGET_IDS)};
    const char *folder = child(job, path, PL_INDICES);
    const pl_dataset *ids[2];
    const plait_table_entry *old = NULL;
    if (pl_agree(context) || pl_table_require(job->edit.table, 2, columns, ids) ||
        find_entry(job, path, PL_INDICES, &old))
        return pl_status(context);
    if (ids[0]->rows != ids[1]->rows)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s: %s has %" PRId64 " sources but %" PRId64 " targets", job->edit.path,
                path, ids[0]->rows, ids[1]->rows);
    if (!old)
        (void)PL_PUSH(context, &job->edit.groups, folder);
    else if (old->kind != PLAIT_ENTRY_GROUP)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s: %s is not a group", job->edit.path, folder);
    job->summary.populations++;
    job->summary.edges += ids[0]->rows;
    if (plan_direction(job, folder, PL_INDEX_BY_SOURCE, ids[0], job->options.source_nodes) ||
        plan_direction(job, folder, PL_INDEX_BY_TARGET, ids[1], job->options.target_nodes))
        return pl_status(context);
    return pl_agree(context);
}

/* Collective. A link is a second name of a population, which is indexed once, unless it is asked for by name. */
static plait_status plan(indexer *job) {
    const char *wanted = job->options.population;
    int64_t count = 0;
    const plait_table_entry *entries = NULL;
    plait_status status = pl_table_list(job->edit.table, "/edges", false, &job->edit.arena, &count, &entries);
    for (int64_t at = 0; at < count && !status; at++) {
        bool chosen = wanted ? !strcmp(pl_last_name(entries[at].path), wanted) : !entries[at].link;
        if (chosen && entries[at].kind == PLAIT_ENTRY_GROUP)
            status = plan_population(job, entries[at].path);
    }
    if (!status && !job->summary.populations)
        return pl_fail(job->context, PLAIT_ERROR_NOT_FOUND, "%s: there is no edge population%s%s", job->edit.path,
                       wanted ? " named " : "", wanted ? wanted : "");
    return status;
}

/* Computing */

static void check_ids(const indexer *job, const edge_index *index, pl_range window, const int64_t *ids,
                      int64_t *nodes) {
    int64_t edges = pl_min(index->ids->rows, MOST_NODES / PLAUSIBLE_NODES_PER_EDGE);
    int64_t limit = index->nodes ? index->nodes : pl_max(PLAUSIBLE_NODES, PLAUSIBLE_NODES_PER_EDGE * edges);
    for (int64_t at = 0; at < pl_length(window); at++) {
        if (ids[at] < 0 || ids[at] >= limit) {
            pl_fail(job->context, ids[at] < 0 || index->nodes ? PLAIT_ERROR_DATA : PLAIT_ERROR_LIMIT,
                    "%s: %s: row %" PRId64 " has the id %" PRId64 ", %s", job->edit.path, index->ids->path,
                    window.start + at, ids[at],
                    ids[at] < 0 ? "which is negative"
                    : index->nodes
                        ? "which is not below the number of nodes given"
                        : "and an index has a row for every id below; if that is meant, give the node count");
            return;
        }
        *nodes = pl_max(*nodes, ids[at] + 1);
    }
}

static void put_runs(const indexer *job, const edge_index *index, pl_range window, const int64_t *ids,
                     pl_sorter *sorter) {
    for (int64_t edge = window.start; edge < window.end && pl_ok(job->context);) {
        pl_edge_run run = pl_edge_run_at(window, ids, edge);
        pl_sorter_put(sorter, pl_block_owner(index->nodes, job->context->size, run.node), &run.node);
        edge = run.edges.end;
    }
}

/* Collective. Checks the ids, and with a sorter sends their runs; without one, sets the number of nodes. */
static plait_status read_ids(indexer *job, edge_index *index, pl_sorter *sorter) {
    plait_context *context = job->context;
    pl_sweep sweep = pl_sweep_stripes(job->edit.table, index->ids, pl_sorter_batch(context, RUN_WORDS));
    int64_t *ids = pl_allocate(context, sweep.height, sizeof *ids), nodes = index->nodes;
    pl_request request = {index->ids->path, pl_type_native(PLAIT_TYPE_INT64), .values = ids};
    while (pl_sweep_next(&sweep, 1, &request)) {
        pl_progress(context, sorter ? "sort" : "scan", sweep.window.start * (int64_t)sizeof *ids,
                    index->ids->rows * (int64_t)sizeof *ids);
        check_ids(job, index, sweep.window, ids, &nodes);
        if (!sorter)
            continue;
        put_runs(job, index, sweep.window, ids, sorter);
        if (pl_sorter_send(sorter))
            break;
    }
    free(ids);
    if (pl_ok(context) && !pl_agree_max(context, &nodes))
        index->nodes = nodes;
    return pl_status(context);
}

/* Sets aside this rank's rows of range_to_edge_id, and in `ends` where those of each of its nodes end. Runs that a
 * window had cut are joined again. Returns their number. */
static int64_t write_ranges(indexer *job, const edge_index *index, pl_sorter *sorter, pl_spool *ends) {
    pl_range nodes = pl_own_block(job->context, index->nodes);
    const pl_edge_run *next = (const pl_edge_run *)pl_sorter_next(sorter);
    int64_t count = 0;
    for (int64_t node = nodes.start; node < nodes.end && pl_ok(job->context); node++) {
        for (; next && next->node == node; count++) {
            pl_range edges = {next->edges.start, next->edges.start};
            for (; next && next->node == node && next->edges.start == edges.end;
                 next = (const pl_edge_run *)pl_sorter_next(sorter))
                edges.end = next->edges.end;
            pl_spool_append(job->edit.spool, &edges, sizeof edges);
        }
        pl_spool_append(ends, &count, sizeof count);
    }
    return count;
}

static void write_nodes(indexer *job, const pl_spool *ends, int64_t ranges_before) {
    pl_records records = {job->context, ends, {0, pl_spool_size(ends)}, .words = 1};
    pl_range ranges = {ranges_before, ranges_before};
    for (const int64_t *end = NULL; (end = pl_records_next(&records));) {
        ranges = (pl_range){ranges.end, ranges_before + *end};
        pl_spool_append(job->edit.spool, &ranges, sizeof ranges);
    }
    free(records.buffer.items);
}

/* Its rows are in the edit's spool from `start` on. */
static void add_dataset(indexer *job, const char *path, const char *alias, int64_t start) {
    pl_new_dataset added = {path,
                            pl_type_native(PLAIT_TYPE_UINT64),
                            .width = 2,
                            .encoding.contiguous = true,
                            .mine = {start, pl_spool_size(job->edit.spool)},
                            .alias = alias};
    (void)PL_PUSH(job->context, &job->edit.datasets, added);
}

/* Collective. Programs that read the old index by its other spelling still find the new one. */
static plait_status add_datasets(indexer *job, const edge_index *index, pl_sorter *sorter, pl_spool *ends) {
    plait_context *context = job->context;
    int64_t start = pl_spool_size(job->edit.spool), ranges = write_ranges(job, index, sorter, ends);
    add_dataset(job, child(job, index->path, PL_INDEX_RANGES), NULL, start);
    if (pl_agree(context) || pl_prefix_sum(context, &ranges, 1))
        return pl_status(context);
    start = pl_spool_size(job->edit.spool);
    write_nodes(job, ends, ranges);
    add_dataset(job, child(job, index->path, PL_INDEX_NODES),
                index->had_other_spelling ? child(job, index->path, PL_ALLEN_INDEX_NODES) : NULL, start);
    return pl_agree(context);
}

/* Collective. */
static plait_status compute_index(indexer *job, edge_index *index) {
    plait_context *context = job->context;
    pl_sorter *sorter = pl_sorter_create(context, RUN_WORDS);
    pl_spool *ends = NULL;
    pl_spool_create(context, pl_budget(context, PL_FOR_NODE_ENDS), &ends);
    if (!pl_agree(context) && !index->nodes)
        read_ids(job, index, NULL);
    if (pl_ok(context) && !read_ids(job, index, sorter))
        add_datasets(job, index, sorter, ends);
    pl_sorter_destroy(sorter);
    pl_spool_destroy(ends);
    return pl_status(context);
}

static void read_options(indexer *job, const plait_index_options *given) {
    plait_context *context = job->context;
    const plait_index_options *options = &job->options;
    pl_options_read(context, given, &job->options, sizeof job->options);
    if (pl_min(options->source_nodes, options->target_nodes) < 0 ||
        pl_max(options->source_nodes, options->target_nodes) > MOST_NODES)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "a number of nodes must be from 0 to 2^48");
    int64_t numbers[] = {options->source_nodes, options->target_nodes, !options->replace};
    pl_match(context, numbers, sizeof numbers);
    pl_match_text(context, options->population);
}

plait_status plait_population_index(plait_context *context, const char *path, const plait_index_options *options,
                                    plait_index_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    indexer job = {.context = context};
    read_options(&job, options);
    plait_status status = pl_edit_open(context, path, job.options.no_sync, &job.edit);
    if (!status)
        status = plan(&job);
    for (int64_t at = 0; at < job.indices.count && !status; at++)
        status = compute_index(&job, &job.indices.items[at]);
    if (!status)
        pl_edit_commit(&job.edit);
    pl_result_write(summary, &job.summary, sizeof job.summary);
    free(job.indices.items);
    return pl_edit_close(&job.edit);
}
