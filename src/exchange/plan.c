/* Making, describing and destroying plans. */
#include "exchange/state.h"

#include <inttypes.h>

enum {
    LEAST_TAG_LIMIT = 32767, /* what every MPI offers */
    WORD = 8
};

/* Each plan has its own tag, so that exchanges in flight together cannot take each other's messages. */
static int next_tag(plait_context *context) {
    int *limit = NULL, found = 0;
    if (context->size > 1)
        MPI_Comm_get_attr(context->comm, MPI_TAG_UB, (void *)&limit, &found);
    uint64_t tags = (uint64_t)(found ? *limit : LEAST_TAG_LIMIT) - PL_TAG_FIRST_PLAN;
    return PL_TAG_FIRST_PLAN + (int)(context->plans_made++ % tags);
}

static const pl_neighbour *own_neighbour(const plait_context *context, const pl_neighbours *neighbours) {
    PL_EACH(neighbour, *neighbours)
        if (neighbour->rank == context->rank)
            return neighbour;
    return NULL;
}

static bool place_sources(plait_plan *plan) {
    plait_context *context = plan->context;
    pl_neighbours *sources = &plan->sources;
    plan->own_target = own_neighbour(context, &plan->packing.targets);
    if (plan->own_target && !PL_PUSH(context, sources, *plan->own_target))
        return false;
    pl_neighbours_sort(sources);
    plan->own_source = own_neighbour(context, sources);
    plan->source_ranks = pl_arena_allocate(context, &plan->memory, sources->count, sizeof(int));
    plan->source_offsets = pl_arena_allocate(context, &plan->memory, sources->count + 1, sizeof(int64_t));
    for (int64_t at = 0; at < sources->count && pl_ok(context); at++) {
        pl_neighbour *neighbour = &sources->items[at];
        neighbour->packed = neighbour->start = plan->received_count;
        if (!pl_add(neighbour->start, neighbour->count, &plan->received_count))
            pl_fail(context, PLAIT_ERROR_LIMIT, "%s: the items that rank %d would receive overflow a size",
                    context->operation, context->rank);
        plan->source_ranks[at] = neighbour->rank;
        plan->source_offsets[at + 1] = plan->received_count;
    }
    return pl_ok(context);
}

static plait_plan *start_plan(plait_context *context, plait_plan **out) {
    if (out)
        *out = NULL;
    else
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL on rank %d", context->operation, context->rank);
    plait_plan *plan = pl_ok(context) ? pl_allocate_zeroed(context, 1, sizeof *plan) : NULL;
    if (plan) {
        plan->context = context;
        plan->options.message_limit = PL_LARGEST_MESSAGE;
    }
    return plan;
}

/* Collective. Completes a plan that has its packing, or on a rank that has failed may be NULL. */
static plait_status finish_plan(plait_context *context, plait_plan *plan, plait_plan **out) {
    if (!plan || !pl_ok(context)) {
        plait_plan_destroy(plan);
        return pl_agree(context);
    }
    if (!pl_discover(context, &plan->packing.targets, &plan->sources)) {
        plan->tag = next_tag(context);
        if (place_sources(plan))
            pl_transfer_prepare(plan);
        plan->largest_count = pl_max(plan->packing.item_count, plan->received_count);
        pl_agree_max(context, &plan->largest_count);
    }
    if (pl_ok(context))
        *out = plan;
    else
        plait_plan_destroy(plan);
    return pl_status(context);
}

plait_status pl_plan_create(plait_context *context, int64_t count, const int *destinations, plait_plan **out) {
    plait_plan *plan = start_plan(context, out);
    if (plan)
        pl_packing_of_items(context, count, destinations, &plan->packing);
    return finish_plan(context, plan, out);
}

plait_status pl_plan_create_batches(plait_context *context, int64_t batch_count, const int *destinations,
                                    const int64_t *counts, plait_plan **out) {
    plait_plan *plan = start_plan(context, out);
    if (plan)
        pl_packing_of_batches(context, batch_count, destinations, counts, &plan->packing);
    return finish_plan(context, plan, out);
}

static plait_status refuse_plan(const plait_context *context, plait_plan **out) {
    if (out)
        *out = NULL;
    return pl_status(context);
}

/* Ranks may describe the same plan in either way, so both calls enter under one name. */
static const char create_name[] = "plait_plan_create";

plait_status plait_plan_create(plait_context *context, int64_t count, const int *destinations, plait_plan **out) {
    return pl_enter(context, create_name) ? pl_plan_create(context, count, destinations, out)
                                          : refuse_plan(context, out);
}

plait_status plait_plan_create_batches(plait_context *context, int64_t batch_count, const int *destinations,
                                       const int64_t *counts, plait_plan **out) {
    return pl_enter(context, create_name) ? pl_plan_create_batches(context, batch_count, destinations, counts, out)
                                          : refuse_plan(context, out);
}

/* For a call that agrees: the ranks must mean the same plan, and it must be idle. */
static void match_idle_plan(const plait_plan *plan) {
    plait_context *context = plan->context;
    pl_match_int(context, plan->tag);
    if (plan->transfer.active)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d has not ended the plan's last exchange", context->operation,
                context->rank);
}

plait_status plait_plan_create_varying(plait_plan *plan, const int64_t *lengths, int64_t *received_lengths,
                                       plait_plan **out) {
    plait_context *context = plan ? plan->context : NULL;
    if (!plan || !pl_enter(context, __func__))
        return refuse_plan(context, out);
    match_idle_plan(plan);
    if (plan->received_count && !received_lengths)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave a NULL array", __func__, context->rank);
    int *destinations = pl_allocate(context, plan->packing.item_count, sizeof *destinations);
    if (destinations)
        pl_packing_destinations(&plan->packing, destinations);
    pl_plan_create_batches(context, plan->packing.item_count, destinations, lengths, out);
    free(destinations);
    if (!out || !*out)
        return pl_status(context);
    (*out)->options = plan->options;
    pl_exchange(plan, sizeof *lengths, lengths, received_lengths);
    if (!pl_agree(context))
        return PLAIT_OK;
    plait_plan_destroy(*out);
    return refuse_plan(context, out);
}

plait_status pl_plan_configure(plait_plan *plan, const plait_plan_options *options) {
    plait_context *context = plan->context;
    match_idle_plan(plan);
    plait_plan_options wanted;
    pl_options_read(context, options, &wanted, sizeof wanted);
    if (wanted.message_limit && wanted.message_limit < WORD)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave a message limit of %" PRId64 " bytes; the least is %d",
                context->operation, context->rank, wanted.message_limit, WORD);
    wanted.message_limit =
        wanted.message_limit ? pl_min(wanted.message_limit / WORD * WORD, PL_LARGEST_MESSAGE) : PL_LARGEST_MESSAGE;
    pl_match_int(context, wanted.message_limit);
    pl_match_int(context, wanted.check != 0);
    if (!pl_agree(context))
        plan->options = wanted;
    return pl_status(context);
}

plait_status plait_plan_configure(plait_plan *plan, const plait_plan_options *options) {
    plait_context *context = plan ? plan->context : NULL;
    return plan && pl_enter(context, __func__) ? pl_plan_configure(plan, options) : pl_status(context);
}

bool pl_plan_checks(const plait_plan *plan) {
    return plan->options.check;
}

void pl_plan_list_short_runs(plait_plan *plan) {
    pl_packing_list_short_runs(plan->context, &plan->packing);
}

char *pl_plan_stage(plait_plan *plan, int64_t size) {
    char *stage = pl_allocate(plan->context, size, 1);
    if (stage) {
        free(plan->transfer.stage);
        plan->transfer.stage = stage;
    }
    return stage;
}

int64_t plait_plan_item_count(const plait_plan *plan) {
    return plan ? plan->packing.item_count : 0;
}

int64_t plait_plan_received_count(const plait_plan *plan) {
    return plan ? plan->received_count : 0;
}

int plait_plan_source_count(const plait_plan *plan) {
    return plan ? (int)plan->sources.count : 0;
}

const int *plait_plan_sources(const plait_plan *plan) {
    return plan ? plan->source_ranks : NULL;
}

const int64_t *plait_plan_source_offsets(const plait_plan *plan) {
    return plan ? plan->source_offsets : NULL;
}

void plait_plan_destroy(plait_plan *plan) {
    if (!plan)
        return;
    pl_transfer_release(&plan->transfer);
    pl_packing_clear(&plan->packing);
    free(plan->sources.items);
    pl_arena_clear(&plan->memory);
    free(plan);
}
