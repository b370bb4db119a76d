/* Steps that repeat a time. Where time rises throughout, the ranks share only their first and last steps. Else rank 0
 * is sent all steps and tells which go, and each rank cuts those out of its placed slabs. */
#include "concat/conventions/conventions.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "concat/times/steps.h"
#include "core/collective.h"
#include "exchange/plan.h"
#include "h5/read/growth.h"

#include <inttypes.h>

/* Consecutive steps that go. */
typedef struct gap {
    pl_range places;
    int64_t earlier; /* the steps that go before these */
} gap;

typedef struct thinning {
    pl_job *job;
    const pl_job_entry *time;
    PL_LIST(pl_step) own;
    const gap *gaps;
    int64_t gap_count, dropped, length; /* the last is the dimension's, before any go */
} thinning;

static void keep_step(void *state, const pl_step *step) {
    thinning *thin = state;
    (void)PL_PUSH(thin->job->context, &thin->own, *step);
}

static int by_instant(const void *left, const void *right) {
    const pl_step *a = left, *b = right;
    return a->instant == b->instant ? PL_COMPARE({a->place, b->place}) : a->instant < b->instant ? -1 : 1;
}

static int by_place(const void *left, const void *right) {
    return PL_COMPARE({((const pl_step *)left)->place, ((const pl_step *)right)->place});
}

/* On rank 0. Lists the places that go, and gives the order of those that stay. */
static void choose_steps(pl_job *job, pl_step *steps, int64_t count, pl_ranges *dropped, pl_step_order *order) {
    qsort(steps, (size_t)count, sizeof *steps, by_instant);
    for (int64_t at = 1; at < count; at++)
        if (steps[at].instant == steps[at - 1].instant)
            steps[job->options.overlap == PLAIT_OVERLAP_FIRST ? at : at - 1].input = PL_NONE;
    qsort(steps, (size_t)count, sizeof *steps, by_place);
    for (int64_t at = 0; at < count; at++)
        if (steps[at].input == PL_NONE)
            pl_ranges_add(job->context, dropped, (pl_range){steps[at].place, steps[at].place + 1});
        else
            pl_add_step(order, &steps[at]);
}

/* Collective, and agrees last. */
static plait_status find_gaps(thinning *thin, pl_buffer *gaps, pl_step_order *order) {
    pl_job *job = thin->job;
    pl_buffer all = {0};
    pl_ranges dropped = {0};
    int root = 0;
    *order = (pl_step_order){.job = job};
    pl_each_step(job, thin->time, keep_step, thin);
    if (!pl_route(job->context, 1, &root, &thin->own.count, sizeof(pl_step), thin->own.items, &all, NULL) && all.count)
        choose_steps(job, (pl_step *)all.items, all.count / (int64_t)sizeof(pl_step), &dropped, order);
    int64_t earlier = 0;
    PL_EACH(places, dropped) {
        pl_put(job->context, gaps, &(gap){*places, earlier}, sizeof(gap));
        earlier += pl_length(*places);
    }
    free(all.items);
    free(dropped.items);
    return pl_broadcast_buffer(job->context, root, gaps) ? pl_status(job->context) : pl_unite_step_order(order);
}

/* The steps that stay between gap number `after - 1` and the next. */
static pl_range run_before(const thinning *thin, int64_t after) {
    return (pl_range){after ? thin->gaps[after - 1].places.end : 0,
                      after < thin->gap_count ? thin->gaps[after].places.start : thin->length};
}

static void cut_slab(const thinning *thin, pl_job_entry *entry, const pl_placement *slab) {
    int64_t end = slab->at + pl_length(slab->taken);
    int64_t after = PL_SEARCH(at, 0, thin->gap_count, thin->gaps[at].places.start > slab->at);
    for (; after <= thin->gap_count && run_before(thin, after).start < end; after++) {
        pl_placement piece = *slab;
        pl_placement_narrow(&piece, piece.axis, run_before(thin, after));
        piece.at -= after < thin->gap_count ? thin->gaps[after].earlier : thin->dropped;
        if (pl_length(piece.taken))
            (void)PL_PUSH(thin->job->context, &entry->computed, piece);
    }
}

/* An append writes from the first step that goes. What cannot be cut short in place is written anew. */
static void give_up_old_steps(const thinning *thin, pl_job_entry *entry) {
    int64_t staying = thin->gaps->places.start;
    if (!entry->old_spec || staying >= pl_old_length(entry))
        return;
    const pl_spec *old = entry->old_spec;
    bool can_shrink = pl_type_is_flat(old->type) && old->layout == PL_CHUNKED && old->unlimited >> entry->axis & 1U;
    if (can_shrink && staying < thin->length - thin->dropped)
        entry->old_excess = pl_old_length(entry) - staying;
    else
        entry->rewrites = true;
    PL_EACH(slab, entry->placements)
        if (pl_is_appended_to(thin->job, slab->source.input) && pl_source_is_in_file(&slab->source))
            pl_locate_source(thin->job, entry, 0, &slab->source);
}

/* A dataset without dimensions is taken to be in step if it is as long. */
static bool is_on_time(const thinning *thin, const pl_job_entry *entry) {
    if (entry->kind != PL_DATASET || !pl_has_joined_axis(entry) || !entry->spec->rank)
        return false;
    const pl_job_entry *dimension = pl_dimension_entry(thin->job, entry, entry->axis);
    int64_t length = pl_entry_length(entry, entry->axis);
    return dimension ? dimension == pl_dimension_entry(thin->job, thin->time, 0) && length
                     : !pl_action_of(entry)->adds_axis && length == thin->length;
}

static void check_entry(const thinning *thin, const pl_job_entry *entry) {
    pl_job *job = thin->job;
    const pl_action *action = pl_action_of(entry);
    bool counts_rows = action->needs == PL_NEEDS_INTEGER_COLUMN || pl_entry_attribute(entry, "sample_dimension");
    bool numbers_steps = entry->kind == PL_DATASET && entry->numbered != PL_NONE &&
                         is_on_time(thin, &job->entries.items[entry->numbered]);
    const char *fault = NULL;
    if (numbers_steps || (is_on_time(thin, entry) && (counts_rows || action->is_derived)))
        fault = "numbers or counts rows";
    else if (is_on_time(thin, entry) && pl_entry_length(entry, entry->axis) != thin->length)
        fault = "lacks the steps of some inputs";
    else if (entry->kind == PL_DATASET && pl_holds_regions(entry->spec->type))
        fault = "refers to regions";
    if (fault)
        pl_refuse(job, entry->seen->first_input, entry,
                  "%s, so --overlap cannot drop steps of %s; --exclude leaves it out", fault, thin->time->path);
}

static void cut_entry(const thinning *thin, pl_job_entry *entry) {
    pl_job *job = thin->job;
    give_up_old_steps(thin, entry);
    PL_EACH(slab, entry->placements)
        cut_slab(thin, entry, slab);
    pl_take_computed_placements(entry);
    job->summary.value_bytes -= entry->rows * pl_spec_row_size(entry->spec);
    pl_entry_set_length(entry, entry->axis, thin->length - thin->dropped);
    pl_count_bytes(job, entry);
}

static void cut_out_gaps(thinning *thin, const pl_buffer *gaps) {
    pl_job *job = thin->job;
    thin->gaps = (const gap *)gaps->items;
    thin->gap_count = gaps->count / (int64_t)sizeof(gap);
    const gap *last = &thin->gaps[thin->gap_count - 1];
    thin->dropped = last->earlier + pl_length(last->places);
    PL_EACH(entry, job->entries)
        check_entry(thin, entry);
    PL_EACH(entry, job->entries)
        if (is_on_time(thin, entry) && pl_ok(job->context))
            cut_entry(thin, entry);
    if (pl_ok(job->context))
        pl_job_note(job, "%s: %" PRId64 " of %" PRId64 " steps repeat a time, and are left out", thin->time->path,
                    thin->dropped, thin->length);
}

/* Chunks can be copied without their filter's plugin, and a warning is not worth asking for one. */
static bool lacks_plugin(const pl_job_entry *time) {
    const pl_pipeline *pipeline = &time->seen->largest->pipeline;
    for (int at = 0; at < pipeline->count && !pl_pipeline_is_native(pipeline); at++)
        if (!pl_h5_load_encoder(&pipeline->filters[at]))
            return true;
    return false;
}

/* Collective, and agrees last. */
static plait_status order_steps(pl_job *job, const pl_job_entry *time, pl_step_order *order) {
    *order = (pl_step_order){.job = job};
    if (!lacks_plugin(time) || job->options.overlap)
        pl_each_step(job, time, pl_add_step, order);
    if (pl_unite_step_order(order) || !job->options.overlap || !(order->ever_stands || order->ever_falls))
        return pl_status(job->context);
    thinning thin = {job, time, .length = time->rows};
    pl_buffer gaps = {0};
    if (!find_gaps(&thin, &gaps, order) && gaps.count)
        cut_out_gaps(&thin, &gaps);
    free(thin.own.items);
    free(gaps.items);
    return pl_agree(job->context);
}

plait_status pl_drop_repeated_times(pl_job *job) {
    bool has_time = false, has_warned = false;
    if (!job->options.overlap && (job->selection || !pl_recognises_formats(job)))
        return PLAIT_OK;
    PL_EACH(entry, job->entries) {
        const pl_job_entry *time = job->selection ? NULL : pl_time_of_steps(job, entry);
        /* Tiles have been chosen among as they were fitted. */
        has_time |= time && (job->tiling ? time == entry : pl_has_joined_axis(time));
        if (!time || !pl_has_joined_axis(time))
            continue;
        pl_step_order order;
        if (order_steps(job, time, &order))
            return pl_status(job->context);
        job->is_ordered_by_time |= order.ever_rises || order.ever_falls;
        has_warned = has_warned || pl_warn_of_step_order(&order, time);
    }
    if (job->options.overlap && !has_time)
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: --overlap needs a time coordinate that the inputs are joined along, "
                "and there is none",
                job->inputs[job->options.append && job->input_count > 1]);
    return pl_agree(job->context);
}
