/* Placing the slabs that the scan has cut out for this rank. Prefix sums over the ranks tell where they land in the
 * output and by how much their values shift, so no rank learns another's placements. */
#include "concat/plan/dimensions.h"
#include "concat/plan/shifts.h"
#include "concat/steps.h"
#include "core/collective.h"

static bool has_slabs(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && !pl_action_of(entry)->is_tiled;
}

/* Places this rank's slabs as if it came first. */
static void place_own(pl_job *job, pl_job_entry *entry, int64_t *length) {
    const pl_action *action = pl_action_of(entry);
    bool holds_regions = pl_holds_regions(entry->spec->type);
    PL_EACH(placement, entry->placements) {
        if (action->trim)
            action->trim(job, entry, placement);
        if (holds_regions)
            placement->transform.kind = PL_SHIFT_REGIONS;
        placement->at = *length;
        /* The catalog has checked the sum of the first axes. Here a bound keeps the sum over ranks from overflowing. */
        if (!pl_add(*length, pl_length(placement->taken), length) ||
            (entry->axis > 0 && *length > INT64_MAX / job->context->size))
            pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined length overflows 63 bits",
                    job->inputs[placement->source.input], entry->path);
    }
}

/* Likewise gives them their shifts, and returns what this rank adds to those of later ranks. */
static int64_t shift_own(pl_job *job, pl_shifted column) {
    const pl_action *action = &PL_ACTIONS[column.rule->action];
    return action->make_transforms ? action->make_transforms(job, column) : 0;
}

static void shift_past_lower_ranks(pl_job *job, pl_shifted column, int64_t before, int64_t total) {
    pl_add_shift(column, before);
    if (PL_ACTIONS[column.rule->action].needs != PL_NEEDS_NOTHING)
        pl_widen_shifted(job, column, total);
}

static void move_past_lower_ranks(pl_job *job, pl_job_entry *entry, int64_t before, int64_t total) {
    pl_entry_set_length(entry, entry->axis, total);
    PL_EACH(placement, entry->placements)
        placement->at += before;
    pl_count_bytes(job, entry);
}

/* Collective. `sums` has a length for each entry and a shift for each column, and room for their totals. */
static void place_all(pl_job *job, const pl_shifted_list *columns, int64_t *sums) {
    plait_context *context = job->context;
    pl_job_entry *entries = job->entries.items;
    int64_t count = job->entries.count, *totals = sums + count + columns->count;
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (has_slabs(&entries[at]))
            place_own(job, &entries[at], &sums[at]);
    for (int64_t at = 0; at < columns->count && pl_ok(context); at++)
        sums[count + at] = shift_own(job, columns->items[at]);
    if (pl_agree(context) || pl_prefix_sum_total(context, sums, totals, count + columns->count))
        return;
    for (int64_t at = 0; at < columns->count; at++)
        shift_past_lower_ranks(job, columns->items[at], sums[count + at], totals[count + at]);
    for (int64_t at = 0; at < count; at++)
        if (has_slabs(&entries[at]))
            move_past_lower_ranks(job, &entries[at], sums[at], totals[at]);
}

plait_status pl_place_slabs(pl_job *job) {
    plait_context *context = job->context;
    pl_shifted_list columns = pl_list_shifted(job);
    int64_t *sums = pl_allocate_zeroed(context, 2 * (job->entries.count + columns.count), sizeof *sums);
    PL_EACH(entry, job->entries)
        if (has_slabs(entry) && entry->dimensions)
            pl_pad_to_dimensions(job, entry);
    if (!pl_agree(context) && sums)
        place_all(job, &columns, sums);
    free(columns.items);
    free(sums);
    return pl_agree(context);
}
