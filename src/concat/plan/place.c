/* Placing the slabs that the scan has cut out for this rank. Prefix sums over the ranks tell where they land in the
 * output and by how much their values shift, so no rank learns another's placements. */
#include "concat/plan/dimensions.h"
#include "concat/steps.h"
#include "core/collective.h"

/* What a rank adds to each dataset. */
enum {
    LENGTH,
    SHIFT,
    WIDTH
};

static bool has_slabs(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && !pl_action_of(entry)->is_tiled;
}

/* Places this rank's slabs as if it came first. */
static void place_own(pl_job *job, pl_job_entry *entry, int64_t *added) {
    const pl_action *action = pl_action_of(entry);
    pl_transform_kind kind = pl_holds_regions(entry->spec->type) ? PL_SHIFT_REGIONS : PL_UNCHANGED;
    PL_EACH(placement, entry->placements) {
        if (action->trim)
            action->trim(job, entry, placement);
        placement->transform.kind = kind;
        placement->at = added[LENGTH];
        /* The catalog has checked the sum of the first axes. Here a bound keeps the sum over ranks from overflowing. */
        if (!pl_add(added[LENGTH], pl_length(placement->taken), &added[LENGTH]) ||
            (entry->axis > 0 && added[LENGTH] > INT64_MAX / job->context->size))
            pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined length overflows 63 bits",
                    job->inputs[placement->source.input], entry->path);
    }
    if (action->make_transforms)
        added[SHIFT] = action->make_transforms(job, entry);
}

static void widen_to_hold(pl_spec *spec, int64_t largest) {
    int64_t bits = 8 * spec->type->size - spec->type->is_signed;
    if (bits < 63 && largest >> bits) {
        spec->type = pl_type_native(spec->type->is_signed ? PLAIT_TYPE_INT64 : PLAIT_TYPE_UINT64);
        spec->type_path = NULL;
    }
}

static void move_past_lower_ranks(pl_job *job, pl_job_entry *entry, const int64_t *before, const int64_t *total) {
    pl_entry_set_length(entry, entry->axis, total[LENGTH]);
    PL_EACH(placement, entry->placements) {
        placement->at += before[LENGTH];
        placement->transform.shift += before[SHIFT];
    }
    if (pl_action_of(entry)->needs != PL_NEEDS_NOTHING && entry->seen->largest_size)
        widen_to_hold(entry->spec, total[SHIFT]);
    pl_count_bytes(job, entry);
}

plait_status pl_place_slabs(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *sums = pl_entry_vector(job, 2 * WIDTH);
    if (!sums)
        return pl_status(context);
    int64_t *totals = sums + WIDTH * count;
    pl_job_entry *entries = job->entries.items;
    PL_EACH(entry, job->entries)
        if (has_slabs(entry) && entry->dimensions)
            pl_pad_to_dimensions(job, entry);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (has_slabs(&entries[at]))
            place_own(job, &entries[at], sums + WIDTH * at);
    if (!pl_agree(context) && !pl_prefix_sum_total(context, sums, totals, WIDTH * count))
        for (int64_t at = 0; at < count; at++)
            if (has_slabs(&entries[at]))
                move_past_lower_ranks(job, &entries[at], sums + WIDTH * at, totals + WIDTH * at);
    free(sums);
    return pl_agree(context);
}
