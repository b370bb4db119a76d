/* Writing the edge indices of a file's populations, in place. */
#include "h5/names.h"
#include "sonata/indexing.h"
#include "sonata/population.h"

#include <inttypes.h>
#include <string.h>

typedef struct edge_index {
    pl_edge_index index;
    plait_table *table;
    const pl_dataset *ids;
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
    pl_edge_index index = {child(job, folder, name), nodes, .has_other_spelling = other_spelling != NULL,
                           .advice = "if that is meant, give the node count"};
    if (old && !job->options.replace)
        pl_fail(context, PLAIT_ERROR_EXISTS, "%s: %s already exists; --force replaces it", job->edit.path, old->path);
    if (old)
        (void)PL_PUSH(context, &job->edit.removals, old->path);
    if (ids->rows && ids->row_elements != 1)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s: %s should have one id for each edge", job->edit.path, ids->path);
    (void)PL_PUSH(context, &job->edit.groups, index.path);
    (void)PL_PUSH(context, &job->indices, (edge_index){index, job->edit.table, ids});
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

static void read_ids(void *state, pl_range rows, int64_t *ids) {
    const edge_index *planned = state;
    pl_request request = {planned->ids->path, pl_type_native(PLAIT_TYPE_INT64), .values = ids};
    plait_selection *selection = pl_selection_create(planned->table->context, 1, &rows);
    pl_table_read(planned->table, selection, 1, &request, NULL);
    plait_selection_destroy(selection);
}

/* Collective. */
static plait_status compute_index(indexer *job, edge_index *planned) {
    const pl_dataset *column = planned->ids;
    pl_node_ids ids = {.path = column->path,
                       .rows = column->rows,
                       .mine = pl_own_block(job->context, column->rows),
                       .chunk = column->spec->chunk[0],
                       .state = planned,
                       .read = read_ids};
    return pl_add_edge_index(&job->edit, &planned->index, &ids);
}

static void read_options(indexer *job, const plait_index_options *given) {
    plait_context *context = job->context;
    const plait_index_options *options = &job->options;
    pl_options_read(context, given, &job->options, sizeof job->options);
    if (pl_min(options->source_nodes, options->target_nodes) < 0 ||
        pl_max(options->source_nodes, options->target_nodes) > PL_MOST_NODES)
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
