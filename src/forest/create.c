/* Making and destroying forests: sorts a rank's leaves, tells the roots' ranks which roots they name, and plans. */
#include "forest/state.h"

#include "core/radix.h"

#include <inttypes.h>

typedef struct leaf {
    int64_t position, index, owner;
} leaf;

/* What only the making needs. */
typedef struct making {
    plait_context *context;
    int64_t root_count, leaf_count;
    leaf *leaves;       /* by position */
    plait_plan *naming; /* takes each leaf's index to its owner */
    int64_t *named;     /* the indices that arrived */
} making;

static bool check_leaf(plait_context *context, int64_t at, leaf given) {
    if (given.owner < 0 || given.owner >= context->size)
        pl_fail(context, PLAIT_ERROR_ARGUMENT,
                "%s: leaf %" PRId64 " of rank %d names rank %" PRId64 ", but the ranks are 0 to %d", context->operation,
                at, context->rank, given.owner, context->size - 1);
    else if (given.position < 0 || given.position == INT64_MAX)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: leaf %" PRId64 " of rank %d cannot have the position %" PRId64,
                context->operation, at, context->rank, given.position);
    return pl_ok(context);
}

static void sort_leaves(making *job, const int *owners, const int64_t *indices, const int64_t *positions) {
    plait_context *context = job->context;
    leaf *leaves = job->leaves = pl_allocate(context, job->leaf_count, sizeof *leaves);
    if (!leaves)
        return;
    for (int64_t at = 0; at < job->leaf_count; at++) {
        leaves[at] = (leaf){positions ? positions[at] : at, indices[at], owners[at]};
        if (!check_leaf(context, at, leaves[at]))
            return;
    }
    pl_sort_records(context, leaves, job->leaf_count, sizeof *leaves);
    for (int64_t at = 1; at < job->leaf_count && pl_ok(context); at++)
        if (leaves[at].position == leaves[at - 1].position)
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d has two leaves at position %" PRId64,
                    context->operation, context->rank, leaves[at].position);
}

/* Collective. */
static plait_status name_roots(making *job) {
    plait_context *context = job->context;
    int64_t count = job->leaves && pl_ok(context) ? job->leaf_count : 0;
    int *owners = pl_allocate(context, count, sizeof *owners);
    int64_t *indices = pl_allocate(context, count, sizeof *indices);
    for (int64_t at = 0; owners && indices && at < count; at++) {
        owners[at] = (int)job->leaves[at].owner;
        indices[at] = job->leaves[at].index;
    }
    if (!pl_plan_create(context, count, owners, &job->naming)) {
        job->named = pl_allocate(context, plait_plan_received_count(job->naming), sizeof *job->named);
        if (!pl_agree(context) && pl_exchange(job->naming, sizeof *indices, indices, job->named) && context->ended)
            job->named = indices = NULL; /* left to MPI, which may still use them */
        pl_agree(context);
    }
    free(owners);
    free(indices);
    return pl_status(context); // NOLINT(clang-analyzer-unix.Malloc)
}

/* Checks the roots that the ranks have named, and returns their span. */
static pl_range span_of_roots(const making *job) {
    plait_context *context = job->context;
    const int64_t *offsets = plait_plan_source_offsets(job->naming);
    pl_range span = {job->root_count, 0};
    for (int source = 0; source < plait_plan_source_count(job->naming); source++)
        for (int64_t at = offsets[source]; at < offsets[source + 1]; at++) {
            int64_t index = job->named[at];
            if (index < 0 || index >= job->root_count) {
                pl_fail(context, PLAIT_ERROR_ARGUMENT,
                        "%s: a leaf of rank %d names root %" PRId64 " of rank %d, which has %" PRId64 " roots",
                        context->operation, plait_plan_sources(job->naming)[source], index, context->rank,
                        job->root_count);
                return (pl_range){0};
            }
            span = (pl_range){pl_min(span.start, index), pl_max(span.end, index + 1)};
        }
    return pl_length(span) ? span : (pl_range){0};
}

/* Whether an entry within `span` is both a leaf and a named root. Marks the leaves, a bit for each entry. */
static bool shares_entries(const making *job, pl_range span) {
    unsigned char *marks = pl_allocate_zeroed(job->context, pl_divide_up(pl_length(span), 8), 1);
    bool shares = false;
    for (int64_t at = 0; marks && at < job->leaf_count; at++) {
        int64_t entry = job->leaves[at].position - span.start;
        if (entry >= 0 && entry < pl_length(span))
            marks[entry / 8] |= 1U << entry % 8;
    }
    for (int64_t at = plait_plan_received_count(job->naming); marks && !shares && at-- > 0;) {
        int64_t entry = job->named[at] - span.start;
        shares = entry >= 0 && entry < pl_length(span) && marks[entry / 8] >> entry % 8 & 1;
    }
    free(marks);
    return shares;
}

static void measure(const making *job, plait_forest *forest) {
    if (job->leaf_count)
        forest->leaf_span = (pl_range){job->leaves[0].position, job->leaves[job->leaf_count - 1].position + 1};
    forest->root_span = span_of_roots(job);
    forest->shares_entries = shares_entries(job, pl_overlap(forest->root_span, forest->leaf_span));
    forest->staged_count = plait_plan_received_count(job->naming);
    forest->largest_count = pl_max(forest->staged_count, pl_max(forest->root_span.end, forest->leaf_span.end));
}

static pl_links own_links(const making *job, pl_arena *memory, int64_t count, const int64_t *roots) {
    int64_t *positions = pl_allocate(job->context, count, sizeof *positions);
    if (!positions)
        return (pl_links){0};
    for (int64_t at = 0, found = 0; at < job->leaf_count; at++)
        if (job->leaves[at].owner == job->context->rank)
            positions[found++] = job->leaves[at].position;
    pl_links links = pl_links_of(job->context, memory, count, roots, positions);
    free(positions);
    return links;
}

static void add_branches(const making *job, plait_forest *forest) {
    plait_context *context = job->context;
    const int64_t *offsets = plait_plan_source_offsets(job->naming);
    forest->branch_count = plait_plan_source_count(job->naming);
    forest->branches = pl_arena_allocate(context, &forest->memory, forest->branch_count, sizeof(pl_branch));
    forest->replies = (const char **)pl_arena_allocate(context, &forest->memory, forest->branch_count, sizeof(char *));
    int64_t staged = 0;
    for (int at = 0; at < forest->branch_count && pl_ok(context); at++) {
        pl_branch *branch = &forest->branches[at];
        const int64_t *roots = job->named + offsets[at], count = offsets[at + 1] - offsets[at];
        if (plait_plan_sources(job->naming)[at] == context->rank) {
            *branch = (pl_branch){own_links(job, &forest->memory, count, roots), forest->staged_count - count};
            forest->own = branch;
        } else {
            *branch = (pl_branch){pl_links_of(context, &forest->memory, count, roots, NULL), staged};
            staged += count;
        }
    }
}

/* Collective. The plan's items are the entries of the leaves' array, of which it drops all that need no message. */
static void plan_leaves(const making *job, plait_forest *forest) {
    plait_context *context = job->context;
    PL_LIST(int) ranks = {0};
    PL_LIST(int64_t) counts = {0};
    for (int64_t at = 0, end = 0; at < job->leaf_count && pl_ok(context); at++) {
        const leaf *next = &job->leaves[at];
        if (next->owner == context->rank)
            continue;
        if (next->position > end)
            (void)(PL_PUSH(context, &ranks, -1) && PL_PUSH(context, &counts, next->position - end));
        if (counts.count && ranks.items[counts.count - 1] == next->owner)
            counts.items[counts.count - 1]++;
        else
            (void)(PL_PUSH(context, &ranks, (int)next->owner) && PL_PUSH(context, &counts, 1));
        end = next->position + 1;
    }
    if (!pl_plan_create_batches(context, counts.count, ranks.items, counts.items, &forest->plan)) {
        pl_plan_list_short_runs(forest->plan);
        pl_agree_max(context, &forest->largest_count);
    }
    free(ranks.items);
    free(counts.items);
}

plait_status plait_forest_create(plait_context *context, int64_t root_count, int64_t leaf_count, const int *owners,
                                 const int64_t *indices, const int64_t *positions, plait_forest **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    making job = {.context = context, .root_count = root_count, .leaf_count = leaf_count};
    plait_forest *forest = NULL;
    if (!out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL on rank %d", __func__, context->rank);
    else if (root_count < 0 || leaf_count < 0)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave a negative count", __func__, context->rank);
    else if (leaf_count && (!owners || !indices))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave a NULL array", __func__, context->rank);
    else if ((forest = pl_allocate_zeroed(context, 1, sizeof *forest)))
        sort_leaves(&job, owners, indices, positions);
    if (!name_roots(&job) && forest) {
        *forest = (plait_forest){.context = context, .serial = (int64_t)context->plans_made, .staged_size = -1};
        measure(&job, forest);
        add_branches(&job, forest);
        plan_leaves(&job, forest);
    }
    free(job.leaves);
    free(job.named);
    plait_plan_destroy(job.naming);
    if (out && pl_ok(context))
        *out = forest;
    else
        plait_forest_destroy(forest);
    return pl_status(context);
}

void plait_forest_destroy(plait_forest *forest) {
    if (!forest)
        return;
    plait_plan_destroy(forest->plan);
    pl_arena_clear(&forest->memory);
    free(forest);
}
