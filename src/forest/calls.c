/* Broadcasts and reductions. state.h says which way their values go. */
#include "forest/state.h"

#include <inttypes.h>

static bool enter(const plait_forest *forest, const char *operation) {
    return forest && pl_enter(forest->context, operation);
}

static plait_status status_of(const plait_forest *forest) {
    return pl_status(forest ? forest->context : NULL);
}

static plait_status refuse(const plait_forest *forest, const char *fault) {
    plait_context *context = forest->context;
    return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d %s", context->operation, context->rank, fault);
}

static void require_idle(const plait_forest *forest) {
    if (forest->active)
        refuse(forest, "has not ended the forest's last call");
}

static bool require_begun(const plait_forest *forest) {
    return forest->active || !refuse(forest, "has begun no call on this forest");
}

/* The forest knows its largest count on any rank, so an overflow fails everywhere without a word between ranks. */
static int64_t size_of_items(const plait_forest *forest, uint64_t width, size_t value_size) {
    int64_t size = 0, bytes = 0;
    if (width <= INT64_MAX && pl_multiply((int64_t)width, (int64_t)value_size, &size) &&
        pl_multiply(forest->largest_count, size, &bytes))
        return size;
    pl_fail(forest->context, PLAIT_ERROR_LIMIT, "%s: %" PRId64 " items of this size overflow a size",
            forest->context->operation, forest->largest_count);
    return 0;
}

static void look_at_buffers(const plait_forest *forest, pl_forest_call *call) {
    uintptr_t roots = (uintptr_t)(call->reduces ? call->to : call->from);
    uintptr_t leaves = (uintptr_t)(call->reduces ? call->from : call->to);
    pl_range root_span = forest->root_span, leaf_span = forest->leaf_span;
    int64_t size = call->item_size;
    if (size && !roots && root_span.end)
        call->missing = "gave NULL for its roots";
    else if (size && !leaves && leaf_span.end)
        call->missing = "gave NULL for its leaves";
    if (roots == leaves)
        call->stages_all = forest->shares_entries;
    else
        call->stages_all = roots + root_span.start * size < leaves + leaf_span.end * size &&
                           leaves + leaf_span.start * size < roots + root_span.end * size;
}

/* Collective. Makes room for the call's items, and has the ranks compare their calls. */
static void agree_on(plait_forest *forest, const pl_forest_call *call) {
    plait_context *context = forest->context;
    if (call->missing)
        refuse(forest, call->missing);
    if (call->item_size > forest->staged_size && pl_ok(context)) {
        char *stage = pl_plan_stage(forest->plan, forest->staged_count * call->item_size);
        forest->stage = stage ? stage : forest->stage;
    }
    int64_t same[] = {forest->serial, call->item_size, call->reduction, call->type};
    pl_match(context, same, sizeof same);
    if (!pl_agree(context))
        forest->staged_size = pl_max(forest->staged_size, call->item_size);
}

static char *stage_of(const plait_forest *forest, const pl_branch *branch) {
    return forest->stage + branch->staged * forest->call.item_size;
}

/* Returns where the roots of a branch lie in order. */
static const char *gather_roots(const plait_forest *forest, const pl_branch *branch) {
    const pl_forest_call *call = &forest->call;
    if (branch->links.run_count == 1 && !call->stages_all)
        return call->from + branch->links.runs->starts[PL_AT_ROOTS] * call->item_size;
    pl_links_copy(&branch->links, call->item_size, PL_AT_ROOTS, call->from, PL_AT_STAGE, stage_of(forest, branch));
    return stage_of(forest, branch);
}

/* A rank that lacks a buffer still takes part in the exchange, so that the others finish. */
static bool moves_values(const pl_forest_call *call) {
    return call->item_size && call->from && call->to;
}

static plait_status start_broadcast(plait_forest *forest) {
    const pl_forest_call *call = &forest->call;
    const pl_branch *own = forest->own;
    bool reads = call->item_size && call->from;
    for (int at = 0, source = 0; reads && at < forest->branch_count; at++)
        if (&forest->branches[at] != own)
            forest->replies[source++] = gather_roots(forest, &forest->branches[at]);
    if (reads && own && call->stages_all)
        gather_roots(forest, own);
    plait_status status = pl_exchange_reverse_begin(forest->plan, (size_t)call->item_size, reads ? forest->stage : NULL,
                                                    forest->replies, call->to);
    if (status || !own || !moves_values(call))
        return status;
    if (call->stages_all)
        pl_links_copy(&own->links, call->item_size, PL_AT_STAGE, stage_of(forest, own), PL_AT_LEAVES, call->to);
    else
        pl_links_copy(&own->links, call->item_size, PL_AT_ROOTS, call->from, PL_AT_LEAVES, call->to);
    return PLAIT_OK;
}

static void combine_leaves(const plait_forest *forest) {
    const pl_forest_call *call = &forest->call;
    const pl_branch *own = forest->own;
    if (own && call->stages_all)
        pl_links_copy(&own->links, call->item_size, PL_AT_LEAVES, call->from, PL_AT_STAGE, stage_of(forest, own));
    for (int at = 0; at < forest->branch_count; at++) {
        const pl_branch *branch = &forest->branches[at];
        if (own && branch == own && !call->stages_all)
            call->mover(&branch->links, call->item_size, PL_AT_LEAVES, call->from, PL_AT_ROOTS, call->to);
        else
            call->mover(&branch->links, call->item_size, PL_AT_STAGE, stage_of(forest, branch), PL_AT_ROOTS, call->to);
    }
}

static plait_status begin(plait_forest *forest, pl_forest_call call) {
    require_idle(forest);
    look_at_buffers(forest, &call);
    if (pl_plan_checks(forest->plan) || call.item_size > forest->staged_size)
        agree_on(forest, &call);
    if (status_of(forest))
        return status_of(forest);
    forest->call = call;
    plait_status status = call.reduces
                              ? pl_exchange_begin(forest->plan, (size_t)call.item_size, call.from, forest->stage)
                              : start_broadcast(forest);
    forest->active = !status;
    return status;
}

static plait_status end(plait_forest *forest) {
    const pl_forest_call *call = &forest->call;
    if (require_begun(forest)) {
        forest->active = false;
        if (call->missing)
            refuse(forest, call->missing);
        pl_exchange_end(forest->plan);
        if (call->reduces && call->item_size && !status_of(forest))
            combine_leaves(forest);
    }
    return pl_plan_checks(forest->plan) ? pl_agree(forest->context) : status_of(forest);
}

static plait_status begin_broadcast(plait_forest *forest, const char *operation, size_t item_size, const void *roots,
                                    void *leaves) {
    if (!enter(forest, operation))
        return status_of(forest);
    return begin(forest,
                 (pl_forest_call){.item_size = size_of_items(forest, item_size, 1), .from = roots, .to = leaves});
}

static plait_status begin_reduce(plait_forest *forest, const char *operation, plait_reduction reduction,
                                 plait_type type, int64_t width, const void *leaves, void *roots) {
    if (!enter(forest, operation))
        return status_of(forest);
    pl_forest_call call = {.reduces = true, .reduction = reduction, .type = type, .from = leaves, .to = roots};
    call.mover = pl_links_reducer(reduction, type);
    if (!pl_links_reducer(reduction, PLAIT_TYPE_INT8))
        refuse(forest, "gave an unknown reduction");
    else if (!pl_links_reducer(PLAIT_REDUCTION_SUM, type))
        refuse(forest, "gave a type that is neither numeric nor boolean");
    else if (!call.mover)
        refuse(forest, "asked for a minimum or maximum of complex numbers");
    else if (width < 0)
        refuse(forest, "gave a negative width");
    else
        call.item_size = size_of_items(forest, (uint64_t)width, plait_type_size(type));
    return begin(forest, call);
}

plait_status plait_forest_broadcast(plait_forest *forest, size_t item_size, const void *roots, void *leaves) {
    return begin_broadcast(forest, __func__, item_size, roots, leaves) ? status_of(forest) : end(forest);
}

plait_status plait_forest_reduce(plait_forest *forest, plait_reduction reduction, plait_type type, int64_t width,
                                 const void *leaves, void *roots) {
    return begin_reduce(forest, __func__, reduction, type, width, leaves, roots) ? status_of(forest) : end(forest);
}

plait_status plait_forest_broadcast_begin(plait_forest *forest, size_t item_size, const void *roots, void *leaves) {
    return begin_broadcast(forest, __func__, item_size, roots, leaves);
}

plait_status plait_forest_reduce_begin(plait_forest *forest, plait_reduction reduction, plait_type type, int64_t width,
                                       const void *leaves, void *roots) {
    return begin_reduce(forest, __func__, reduction, type, width, leaves, roots);
}

plait_status plait_forest_progress(plait_forest *forest, int *done) {
    bool has_moved = enter(forest, __func__) && require_begun(forest) && pl_exchange_progress(forest->plan);
    if (done)
        *done = has_moved;
    return status_of(forest);
}

plait_status plait_forest_end(plait_forest *forest) {
    return enter(forest, __func__) ? end(forest) : status_of(forest);
}

plait_status plait_forest_configure(plait_forest *forest, const plait_plan_options *options) {
    if (!enter(forest, __func__))
        return status_of(forest);
    require_idle(forest);
    return pl_plan_configure(forest->plan, options);
}
