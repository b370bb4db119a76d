/* Each run of edges with one node id goes to the rank that has that node, where the runs are sorted by node. They are
 * then range_to_edge_id, and their number for each node gives node_id_to_ranges. */
#include "sonata/indexing.h"

#include "core/budget.h"
#include "sonata/population.h"
#include "sort/sorter.h"

#include <inttypes.h>

/* The index has a row for every id up to the highest, so one stray id could fill the disk. */
static const int64_t PLAUSIBLE_NODES = (int64_t)1 << 28, PLAUSIBLE_NODES_PER_EDGE = 16;

/* Its key orders the runs by node, and a node's by the rank that read them, so that its edges ascend. */
typedef struct sorted_run {
    int64_t key;
    pl_range edges;
} sorted_run;

enum {
    RUN_WORDS = sizeof(sorted_run) / sizeof(int64_t)
};

typedef struct indexer {
    plait_context *context;
    pl_edit *edit;
    const pl_edge_index *index;
    const pl_node_ids *ids;
    int64_t nodes;
    pl_sorter *sorter;
    pl_spool *ends; /* where the ranges of each of this rank's nodes end */
} indexer;

static void refuse_id(const indexer *job, int64_t row, int64_t id) {
    bool is_stray = id >= 0 && !job->index->nodes;
    const char *cause = id < 0     ? "which is negative"
                        : is_stray ? "and an index has a row for every id below; "
                                   : "which is not below the number of nodes given";
    pl_fail(job->context, is_stray ? PLAIT_ERROR_LIMIT : PLAIT_ERROR_DATA,
            "%s: %s: row %" PRId64 " has the id %" PRId64 ", %s%s", job->edit->path, job->ids->path, row, id, cause,
            is_stray ? job->index->advice : "");
}

static int64_t id_limit(const indexer *job) {
    if (job->index->nodes)
        return job->index->nodes;
    int64_t edges = pl_min(job->ids->rows, PL_MOST_NODES / PLAUSIBLE_NODES_PER_EDGE);
    return pl_max(pl_max(PLAUSIBLE_NODES, PLAUSIBLE_NODES_PER_EDGE * edges), job->index->least_nodes);
}

/* Returns the number of nodes that these ids need. */
static int64_t check_ids(const indexer *job, pl_range window, const int64_t *ids) {
    int64_t limit = id_limit(job), nodes = 0;
    for (int64_t at = 0; at < pl_length(window); at++) {
        if (ids[at] < 0 || ids[at] >= limit) {
            refuse_id(job, window.start + at, ids[at]);
            return 0;
        }
        nodes = pl_max(nodes, ids[at] + 1);
    }
    return nodes;
}

static void put_runs(const indexer *job, pl_range window, const int64_t *ids) {
    const plait_context *context = job->context;
    for (int64_t edge = window.start; edge < window.end && pl_ok(context);) {
        pl_edge_run run = pl_edge_run_at(window, ids, edge);
        int owner = pl_block_owner(job->nodes, context->size, run.node);
        int64_t place = run.node - plait_block_start(job->nodes, context->size, owner);
        sorted_run record = {place * context->size + context->rank, run.edges};
        pl_sorter_put(job->sorter, owner, &record.key);
        edge = run.edges.end;
    }
}

/* Collective; agrees first and last. Moves to this rank's next rows; false once no rank has any. */
static bool next_window(const indexer *job, int64_t height, pl_range *window) {
    *window = (pl_range){window->end, pl_min((window->end / height + 1) * height, job->ids->mine.end)};
    int64_t longest = pl_length(*window);
    return !pl_agree_max(job->context, &longest) && longest;
}

/* Collective. Checks the ids, and either sends their runs or sets the number of nodes. */
static plait_status read_ids(indexer *job, bool sends) {
    plait_context *context = job->context;
    const pl_node_ids *column = job->ids;
    int64_t most = pl_max(pl_sorter_batch(context, RUN_WORDS), 1), chunk = pl_max(column->chunk, 1);
    int64_t height = most >= chunk ? most / chunk * chunk : most;
    int64_t *ids = pl_allocate(context, pl_min(height, pl_length(column->mine)), sizeof *ids), nodes = job->nodes;
    for (pl_range window = {column->mine.start, column->mine.start}; next_window(job, height, &window);) {
        int64_t done = pl_min((window.start - column->mine.start) * context->size, column->rows);
        pl_progress(context, sends ? "sort" : "scan", done * (int64_t)sizeof *ids, column->rows * (int64_t)sizeof *ids);
        column->read(column->state, window, ids);
        if (pl_ok(context))
            nodes = pl_max(nodes, check_ids(job, window, ids));
        if (!sends)
            continue;
        put_runs(job, window, ids);
        if (pl_sorter_send(job->sorter))
            break;
    }
    free(ids);
    if (pl_ok(context) && !pl_agree_max(context, &nodes))
        job->nodes = nodes;
    return pl_status(context);
}

static const sorted_run *next_run(const indexer *job) {
    return (const sorted_run *)pl_sorter_next(job->sorter);
}

static bool is_of_node(const indexer *job, const sorted_run *run, int64_t place) {
    return run && run->key < (place + 1) * job->context->size;
}

/* Sets aside this rank's rows of range_to_edge_id, and its nodes' ends. Runs that a window had cut are joined again.
 * Returns their number. */
static int64_t write_ranges(const indexer *job) {
    int64_t nodes = pl_length(pl_own_block(job->context, job->nodes)), count = 0;
    const sorted_run *next = next_run(job);
    for (int64_t place = 0; place < nodes && pl_ok(job->context); place++) {
        for (; is_of_node(job, next, place); count++) {
            pl_range edges = {next->edges.start, next->edges.start};
            for (; is_of_node(job, next, place) && next->edges.start == edges.end; next = next_run(job))
                edges.end = next->edges.end;
            pl_spool_append(job->edit->spool, &edges, sizeof edges);
        }
        pl_spool_append(job->ends, &count, sizeof count);
    }
    return count;
}

static void write_nodes(const indexer *job, int64_t ranges_before) {
    pl_records records = {job->context, job->ends, {0, pl_spool_size(job->ends)}, .words = 1};
    pl_range ranges = {ranges_before, ranges_before};
    for (const int64_t *end = NULL; (end = pl_records_next(&records));) {
        ranges = (pl_range){ranges.end, ranges_before + *end};
        pl_spool_append(job->edit->spool, &ranges, sizeof ranges);
    }
    free(records.buffer.items);
}

static const char *part_path(const indexer *job, const char *name) {
    return name ? pl_child_path(job->context, &job->edit->arena, job->index->path, name, "") : NULL;
}

/* Its rows are in the edit's spool from `start` on. `alias` may be NULL. */
static void add_dataset(const indexer *job, const char *name, const char *alias, int64_t start) {
    pl_new_dataset added = {part_path(job, name),
                            pl_type_native(PLAIT_TYPE_UINT64),
                            .width = 2,
                            .encoding.contiguous = true,
                            .mine = {start, pl_spool_size(job->edit->spool)},
                            .alias = part_path(job, alias)};
    (void)PL_PUSH(job->context, &job->edit->datasets, added);
}

/* Collective. Programs that read the old index by its other spelling still find the new one. */
static plait_status add_datasets(const indexer *job) {
    plait_context *context = job->context;
    int64_t start = pl_spool_size(job->edit->spool), ranges = write_ranges(job);
    add_dataset(job, PL_INDEX_RANGES, NULL, start);
    if (pl_agree(context) || pl_prefix_sum(context, &ranges, 1))
        return pl_status(context);
    start = pl_spool_size(job->edit->spool);
    write_nodes(job, ranges);
    add_dataset(job, PL_INDEX_NODES, job->index->has_other_spelling ? PL_ALLEN_INDEX_NODES : NULL, start);
    return pl_agree(context);
}

plait_status pl_add_edge_index(pl_edit *edit, const pl_edge_index *index, const pl_node_ids *ids) {
    plait_context *context = edit->context;
    indexer job = {context, edit, index, ids, .nodes = pl_max(index->nodes, index->least_nodes)};
    job.sorter = pl_sorter_create(context, RUN_WORDS);
    pl_spool_create(context, pl_budget(context, PL_FOR_NODE_ENDS), &job.ends);
    if (!pl_agree(context) && !index->nodes)
        read_ids(&job, false);
    if (pl_ok(context) && !read_ids(&job, true))
        add_datasets(&job);
    pl_sorter_destroy(job.sorter);
    pl_spool_destroy(job.ends);
    return pl_status(context);
}
