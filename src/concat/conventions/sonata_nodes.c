/* The ids of nodes, and of the nodes at the ends of edges.
 *
 * A node's id is its row, unless node_id says otherwise. So joining renumbers nodes, and the edges that lie in the
 * same file as their nodes follow them. */
#include "concat/conventions/sonata.h"
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "concat/plan/integer_column.h"
#include "core/collective.h"

#include <string.h>

static const char NODE_POPULATION[] = "node_population";

typedef PL_LIST(pl_job_entry *) entry_list;

/* Collective. Moves the ids in each column past the nodes of earlier inputs. */
static void shift_ids(pl_job *job, const pl_joined_population *nodes, pl_job_entry *const *columns, int64_t count) {
    int64_t shift = 0, total = 0;
    PL_EACH(share, job->shares)
        shift += pl_has_end_of(job, share->input) ? pl_population_rows(job, nodes, share->input) : 0;
    if (pl_agree(job->context) || pl_prefix_sum_total(job->context, &shift, &total, 1))
        return;
    for (int64_t at = 0; at < count; at++) {
        pl_make_room_for(columns[at], pl_max(total - 1, 0));
        columns[at]->rule.reason = "renumbered with the nodes";
    }
    PL_EACH(share, job->shares) {
        for (int64_t at = 0; at < count && shift; at++) {
            pl_placement *slab = pl_entry_placement(columns[at], share->input);
            if (slab)
                pl_add_change(job, slab,
                              (pl_change){.kind = PL_TRANSFORM, .transform = {PL_SHIFT_OFFSETS, .shift = shift}});
        }
        shift += pl_population_rows(job, nodes, share->input);
    }
}

static bool holds_row_numbers(pl_job *job, const pl_job_entry *column) {
    bool holds = true;
    PL_EACH(slab, column->placements) {
        pl_integer_column ids = pl_input_integer_column(job, slab->source.input, column->path);
        for (int64_t row = slab->taken.start; row < slab->taken.end && holds; row++)
            holds = pl_integer_at(&ids, row) == row;
        free(ids.values);
    }
    return holds;
}

void pl_settle_node_ids(pl_job *job, pl_joined_population *population) {
    pl_job_entry *ids = pl_column_of(job, population, PL_NODE_ID);
    if (population->is_edges)
        return;
    population->has_row_ids = !ids;
    if (!ids || ids->rule.action != PL_JOIN || !pl_is_in_several_inputs(job, population))
        return;
    int64_t has_own_ids = !holds_row_numbers(job, ids);
    if (pl_agree_max(job->context, &has_own_ids))
        return;
    if (has_own_ids) {
        pl_refuse_shared_ids(job, ids, pl_job_text(job, "if they are different nodes, --ids renumbers them"));
        return;
    }
    population->has_row_ids = true;
    pl_refuse_other_names(job, population, PL_NODE_ID);
    shift_ids(job, population, &ids, 1);
}

/* The columns of edges that hold ids of these nodes, or do not say of which, and have no rule. Free `items`. */
static entry_list find_edge_ends(pl_job *job, const pl_joined_population *nodes, bool unnamed_too) {
    entry_list found = {0};
    PL_EACH(edges, *job->sonata)
        for (pl_population_column column = PL_SOURCE_ID; column <= PL_TARGET_ID; column++) {
            pl_job_entry *ids = pl_column_of(job, edges, column);
            if (!ids || ids->rule.action != PL_JOIN || !ids->seen->largest_size)
                continue;
            const char *name = pl_entry_text(job->context, &job->arena, ids, NODE_POPULATION);
            if (name ? !strcmp(name, pl_last_name(pl_population_path(job, nodes))) : unnamed_too)
                (void)PL_PUSH(job->context, &found, ids);
        }
    return found;
}

static void refuse_stray_edges(pl_job *job, const pl_joined_population *nodes, const pl_job_entry *column,
                               int64_t input) {
    pl_refuse(job, input, column,
              "cannot follow %s/node_id, which is renumbered, as %s; join the nodes without these edges",
              pl_population_path(job, nodes),
              pl_entry_attribute(column, NODE_POPULATION) ? "it names nodes of other files"
                                                          : "it has no attribute node_population");
}

void pl_share_rule_of_ids(pl_job *job, pl_joined_population *nodes) {
    const pl_job_entry *ids = pl_column_of(job, nodes, PL_NODE_ID);
    if (!ids || ids->rule.action != PL_IDS || !pl_is_in_several_inputs(job, nodes))
        return;
    entry_list ends = find_edge_ends(job, nodes, true);
    PL_EACH(column, ends) {
        PL_EACH(slab, (*column)->placements)
            if (!pl_rows_in_input(ids, slab->source.input) || !pl_entry_attribute(*column, NODE_POPULATION))
                refuse_stray_edges(job, nodes, *column, slab->source.input);
        (*column)->rule = (pl_rule){PL_IDS, "renumbered with the nodes", .target = ids->rule.target};
    }
    free((void *)ends.items);
}

/* The first of this rank's inputs whose edges may name nodes of another file, or PL_NONE. */
static int64_t find_stray_edges(pl_job *job, const pl_joined_population *nodes, const pl_job_entry *column) {
    PL_EACH(slab, column->placements) {
        bool stays = pl_entry_attribute(column, NODE_POPULATION) != NULL;
        pl_integer_column ids = pl_input_integer_column(job, slab->source.input, column->path);
        int64_t count = pl_population_rows(job, nodes, slab->source.input);
        for (int64_t row = slab->taken.start; row < slab->taken.end && stays; row++)
            stays = pl_integer_at(&ids, row) < count;
        free(ids.values);
        if (!stays)
            return slab->source.input;
    }
    return PL_NONE;
}

/* An id beyond its file's nodes shows that the files are parts of one circuit, whose ids count through all of them.
 * They cannot be that if each says that its nodes start at 0. */
static void follow_nodes(pl_job *job, const pl_joined_population *nodes, entry_list ends) {
    const char *path = pl_population_path(job, nodes);
    int64_t are_parts = 0;
    for (int64_t at = 0; at < ends.count && !are_parts; at++) {
        int64_t input = find_stray_edges(job, nodes, ends.items[at]);
        are_parts = input != PL_NONE;
        if (are_parts && pl_column_of(job, nodes, PL_NODE_ID))
            refuse_stray_edges(job, nodes, ends.items[at], input);
    }
    if (pl_agree_max(job->context, &are_parts))
        return;
    if (!are_parts)
        shift_ids(job, nodes, ends.items, ends.count);
    if (!job->verifying)
        pl_job_note(job, "the nodes of %s are numbered on from input to input, and %s", path,
                    are_parts ? "the edges keep their ids, since not all are known to name their own file's nodes"
                              : "each input's edges follow them");
}

static bool has_joined_rows(const pl_job *job, const pl_joined_population *population) {
    for (pl_population_column column = 0; column < PL_POPULATION_COLUMNS; column++)
        if (pl_column_of(job, population, column))
            return true;
    return false;
}

void pl_settle_edge_ends(pl_job *job, pl_joined_population *nodes) {
    if (!nodes->has_row_ids || !has_joined_rows(job, nodes))
        return;
    entry_list ends = find_edge_ends(job, nodes, pl_is_in_several_inputs(job, nodes));
    bool has_ends = !pl_agree(job->context) && ends.count;
    if (has_ends && job->selection && !pl_column_of(job, nodes, PL_NODE_ID))
        pl_refuse(job, ends.items[0]->seen->first_input, ends.items[0],
                  "numbers the rows of %s, which would be cut too; --once /nodes keeps them all",
                  pl_population_path(job, nodes));
    else if (has_ends && pl_is_in_several_inputs(job, nodes))
        follow_nodes(job, nodes, ends);
    else if (pl_column_of(job, nodes, PL_NODE_ID) && !job->verifying)
        pl_job_note(job,
                    "%s/node_id starts at 0 in every input, and is numbered on; other files still have the old ids",
                    pl_population_path(job, nodes));
    else if (pl_is_in_several_inputs(job, nodes))
        pl_job_explain(job, "the nodes of %s are numbered on from input to input", pl_population_path(job, nodes));
    free((void *)ends.items);
}

/* Older files lack the attribute, and name the population in a table beside them. */
void pl_check_node_populations(pl_job *job, pl_joined_population *population) {
    for (pl_population_column column = PL_SOURCE_ID; column <= PL_TARGET_ID; column++) {
        const pl_job_entry *ids = pl_column_of(job, population, column);
        pl_merged_attribute *name = ids ? pl_entry_attribute(ids, NODE_POPULATION) : NULL;
        if (!name || name->rule != PL_WARN_IF_DIFFERENT)
            continue;
        name->rule = PL_KEEP_FIRST;
        const char *first = pl_entry_text(job->context, &job->arena, ids, NODE_POPULATION);
        if (name->differs_in != PL_NONE && !name->provisional)
            pl_refuse(job, name->differs_in, ids,
                      "its %s is %s, but \"%s\" in %s, and one population of edges cannot have both", NODE_POPULATION,
                      name->other, first ? first : "", job->inputs[name->input]);
    }
}
