/* Finding where time stands still or runs backwards, and telling the user what mends that. */
#include "concat/times/steps.h"

#include "core/collective.h"

#include <string.h>

typedef struct walk {
    const pl_placement *slab;
    void (*visit)(void *state, const pl_step *step);
    void *state;
} walk;

static void visit_block(void *state, const pl_box *box, const pl_instant *instants) {
    const walk *steps = state;
    pl_box placed;
    pl_placement_to_output(steps->slab, box, &placed);
    for (int64_t at = 0; at < placed.count[0]; at++) {
        pl_step step = {instants[at], placed.start[0] + at, steps->slab->source.input};
        if (step.instant != PL_NO_INSTANT)
            steps->visit(steps->state, &step);
    }
}

void pl_each_step(pl_job *job, const pl_job_entry *time, void (*visit)(void *state, const pl_step *step), void *state) {
    PL_EACH(slab, time->placements)
        pl_each_block_of_times(job, time, slab, visit_block, &(walk){slab, visit, state});
}

/* What an output held before an append has been warned of already. */
static void follow(pl_step_order *order, const pl_step *next) {
    const pl_step *last = &order->last;
    bool rises = next->instant > last->instant, stands = next->instant == last->instant;
    order->ever_rises |= rises;
    order->ever_stands |= stands;
    order->ever_falls |= !rises && !stands;
    order->falls_within_an_input |= !rises && !stands && next->input == last->input;
    if (rises || order->has_fault || pl_is_appended_to(order->job, next->input))
        return;
    order->has_fault = true;
    order->before = *last;
    order->before_start = order->last_start;
    order->fault = *next;
}

void pl_add_step(void *order, const pl_step *step) {
    pl_step_order *so_far = order;
    if (so_far->has_steps)
        follow(so_far, step);
    else
        so_far->first = *step;
    if (!so_far->has_steps || step->input != so_far->last.input)
        so_far->last_start = step->instant;
    so_far->has_steps = true;
    so_far->last = *step;
}

static void pack(void *state, pl_buffer *bytes) {
    const pl_step_order *order = state;
    pl_put(order->job->context, bytes, order, sizeof *order);
}

static void absorb(void *state, pl_cursor *bytes) {
    pl_step_order *order = state, later;
    memcpy(&later, pl_take(bytes, sizeof later), sizeof later);
    if (!later.has_steps)
        return;
    pl_add_step(order, &later.first);
    /* Its first input may have begun on an earlier rank. */
    if (later.before.input == later.first.input)
        later.before_start = order->last_start;
    if (later.last.input != later.first.input)
        order->last_start = later.last_start;
    order->last = later.last;
    order->ever_rises |= later.ever_rises;
    order->ever_stands |= later.ever_stands;
    order->ever_falls |= later.ever_falls;
    order->falls_within_an_input |= later.falls_within_an_input;
    if (order->has_fault)
        return;
    order->has_fault = later.has_fault;
    order->before = later.before;
    order->before_start = later.before_start;
    order->fault = later.fault;
}

plait_status pl_unite_step_order(pl_step_order *order) {
    pl_job *job = order->job;
    pl_buffer merged = {0};
    if (!pl_merge_and_broadcast(job->context, order, pack, absorb, &merged))
        memcpy(order, merged.items, sizeof *order);
    order->job = job;
    free(merged.items);
    return pl_agree(job->context);
}

/* Only the options that have not been given, and that could help. */
static const char *advise(const pl_step_order *order, const pl_job_entry *time) {
    pl_job *job = order->job;
    bool is_sorted = job->options.sort_by && *job->options.sort_by;
    bool may_sort = !is_sorted && order->fault.input != order->before.input &&
                    order->fault.instant < order->before_start && !pl_is_appended_to(job, order->before.input);
    const char *sorting = may_sort ? pl_job_text(job, "; --sort-by %s orders the inputs by it", time->path) : "";
    /* Numbers without units may just count each file's steps. */
    if (job->options.overlap || !pl_entry_attribute(time, "units"))
        return sorting;
    return pl_job_text(job, "%s; --overlap keeps one of the steps that repeat a time", sorting);
}

bool pl_warn_of_step_order(const pl_step_order *order, const pl_job_entry *time) {
    pl_job *job = order->job;
    bool is_meant_to_fall = order->falls_within_an_input && !order->ever_rises && !order->ever_stands;
    if (!order->has_fault || is_meant_to_fall)
        return false;
    const char *what = order->fault.instant == order->before.instant ? "stands still" : "runs backwards";
    const char *where = order->fault.input == order->before.input
                            ? "within it"
                            : pl_job_text(job, "from the end of %s", job->inputs[order->before.input]);
    pl_job_warn(job, "%s: %s: time %s %s%s", job->inputs[order->fault.input], time->path, what, where,
                advise(order, time));
    return true;
}
