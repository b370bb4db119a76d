/* Each edge index that an input has is left out, and made anew from the output's edges. It keeps its spelling. */
#include "concat/conventions/sonata.h"
#include "concat/move/selected.h"
#include "concat/move/values.h"
#include "core/budget.h"
#include "core/collective.h"
#include "sonata/indexing.h"
#include "table/index_names.h"

const pl_index_place PL_INDEX_PLACE[PL_INDEX_PLACES] = {
    {PL_INDICES, PL_INDICES "/" PL_INDEX_BY_SOURCE, PL_SOURCE_ID},
    {PL_INDICES, PL_INDICES "/" PL_INDEX_BY_TARGET, PL_TARGET_ID},
    {PL_ALLEN_INDICES, PL_ALLEN_INDICES "/" PL_INDEX_BY_SOURCE, PL_SOURCE_ID},
    {PL_ALLEN_INDICES, PL_ALLEN_INDICES "/" PL_INDEX_BY_TARGET, PL_TARGET_ID}};

static bool has_given_rule(const pl_job *job, int64_t group) {
    PL_EACH(entry, job->entries)
        if (entry->parent == group && entry->kind == PL_DATASET && entry->rule.given)
            return true;
    return false;
}

/* The ids of one input's edges may still change, by a rule or with the nodes that they name. */
static bool stays_true(const pl_job *job, const pl_joined_population *population) {
    for (pl_population_column column = PL_SOURCE_ID; column <= PL_TARGET_ID; column++)
        if (pl_column_of(job, population, column) &&
            pl_action_of(pl_column_of(job, population, column))->changes_values)
            return false;
    PL_EACH(other, *job->sonata)
        if (!other->is_edges && pl_is_in_several_inputs(job, other))
            return false;
    return !job->selection && !pl_is_in_several_inputs(job, population);
}

/* The most rows that this rank's inputs have in a dataset, which may be NULL. */
static int64_t most_rows(pl_job *job, const pl_job_entry *name) {
    const pl_job_entry *dataset = name ? pl_job_dataset(job, name->path) : NULL;
    int64_t rows = 0;
    for (int64_t at = 0; dataset && at < dataset->placements.count; at++)
        rows = pl_max(rows, dataset->placements.items[at].source.rows);
    return rows;
}

/* Collective. Readers take the number of nodes from an index, so the new one is as long as any input's. */
static plait_status drop_index(pl_job *job, pl_joined_population *population, pl_job_entry *old,
                               pl_population_column ids) {
    const pl_job_entry *nodes = pl_sonata_child(job, old - job->entries.items, PL_INDEX_NODES);
    const pl_job_entry *other_nodes = pl_sonata_child(job, old - job->entries.items, PL_ALLEN_INDEX_NODES);
    pl_new_index index = {old->path, ids, pl_max(most_rows(job, nodes), most_rows(job, other_nodes)),
                          other_nodes != NULL};
    if (!pl_column_of(job, population, ids))
        pl_refuse(job, old->seen->first_input, old, "cannot be made anew, as %s is not joined; --exclude leaves it out",
                  pl_population_column_name(population, ids));
    if (pl_agree_max(job->context, &index.least_nodes))
        return pl_status(job->context);
    population->indices[population->index_count++] = index;
    pl_leave_out(job, old, true);
    pl_job_explain(job, "%s is written anew, for the output's edges", index.path);
    return PLAIT_OK;
}

void pl_drop_edge_indices(pl_job *job, pl_joined_population *population) {
    if (!population->is_edges || stays_true(job, population))
        return;
    for (int at = 0; at < PL_INDEX_PLACES; at++) {
        pl_job_entry *old = pl_sonata_child(job, population->entry, PL_INDEX_PLACE[at].group);
        if (pl_agree(job->context))
            return;
        bool is_ours = old && old->kind == PL_GROUP && !has_given_rule(job, old - job->entries.items);
        if (is_ours && drop_index(job, population, old, PL_INDEX_PLACE[at].ids))
            return;
    }
}

typedef struct placed_ids {
    pl_job *job;
    const pl_job_entry *entry;
} placed_ids;

static void read_ids(void *state, pl_range rows, int64_t *ids) {
    const placed_ids *from = state;
    if (pl_length(rows))
        pl_fill_rows(from->job, from->entry, rows, pl_type_native(PLAIT_TYPE_INT64), ids);
}

static void start_edit(pl_job *job) {
    plait_context *context = job->context;
    pl_edit edit = {.context = context, .path = job->output_path};
    job->derived = pl_arena_copy(context, &job->arena, &edit, sizeof edit);
    if (job->derived)
        pl_spool_create(context, pl_budget(context, PL_FOR_ADDED_ROWS), &job->derived->spool);
}

/* Collective; agrees last. Makes all the output's ids readable through this rank's placements. */
static plait_status prepare_ids(pl_job *job, pl_job_entry *ids) {
    if (pl_is_selected(job, ids))
        return pl_gather_dataset(job, ids);
    /* The scan has located only the last rows of an output that is appended to. */
    PL_EACH(slab, ids->placements)
        if (pl_is_appended_to(job, slab->source.input) && pl_source_is_in_file(&slab->source))
            pl_locate_all_rows(job, &slab->source);
    return pl_agree(job->context);
}

/* Collective. */
static plait_status compute_index(pl_job *job, const pl_new_index *planned, pl_job_entry *column) {
    if (!column)
        return pl_fail(job->context, PLAIT_ERROR_DATA, "%s: %s cannot be made anew, as its ids are left out",
                       job->output_path, planned->path);
    if (column->rows && (!pl_type_is_numeric(column->spec->type) || pl_spec_row_elements(column->spec) != 1))
        pl_refuse(job, column->seen->first_filled, column, "should have one id for each edge");
    if (!job->derived)
        start_edit(job);
    if (pl_agree(job->context) || prepare_ids(job, column))
        return pl_status(job->context);
    pl_box bounds;
    pl_node_ids ids = {.path = column->path,
                       .rows = column->rows,
                       .mine = pl_own_bounds(column, &bounds) ? pl_box_rows(&bounds) : (pl_range){0},
                       .chunk = column->seen->largest->chunk[0],
                       .state = &(placed_ids){job, column},
                       .read = read_ids};
    pl_edge_index index = {planned->path, .least_nodes = planned->least_nodes,
                           .has_other_spelling = planned->has_other_spelling,
                           .advice = pl_job_text(job, "--exclude leaves the index out")};
    (void)PL_PUSH(job->context, &job->derived->groups, planned->path);
    return pl_add_edge_index(job->derived, &index, &ids);
}

void pl_compute_edge_indices(pl_job *job, pl_joined_population *population) {
    for (int at = 0; at < population->index_count && !job->verifying && !job->options.dry_run; at++)
        if (compute_index(job, &population->indices[at], pl_column_of(job, population, population->indices[at].ids)))
            return;
}
