/* Placing the rows that the scan has cut out for this rank. Prefix sums over the ranks tell where they land in the
 * output and by how much their values shift, so no rank learns another's placements. */
#include "concat/steps.h"
#include "core/collective.h"

#include <inttypes.h>

/* What a rank adds to each dataset. */
enum {
    ROWS,
    SHIFT,
    WIDTH
};

static bool has_dimension(const pl_job_entry *entry) {
    return entry->scale != PL_NONE && entry->rule.action == PL_JOIN && entry->rows;
}

/* `lengths` gives the most rows for each dimension and input. */
static void measure_dimension(pl_job *job, const pl_job_entry *entry, pl_map *lengths) {
    PL_EACH(placement, entry->placements) {
        int64_t key[] = {entry->scale, placement->source.input};
        if (placement->source.rows > pl_map_get(lengths, key, sizeof key))
            pl_map_set(job->context, lengths, key, sizeof key, placement->source.rows);
    }
}

static void pad_to_dimension(pl_job *job, const pl_job_entry *entry, const pl_map *lengths) {
    PL_EACH(placement, entry->placements) {
        const pl_source *source = &placement->source;
        int64_t key[] = {entry->scale, source->input}, length = pl_map_get(lengths, key, sizeof key);
        if (source->rows >= length || !pl_has_end_of(job, source->input))
            continue;
        if (!pl_same_row_shape(source->spec, entry->spec) || pl_is_appended_to(job, source->input))
            pl_refuse(job, source->input, entry, "has %" PRId64 " rows, but its dimension has %" PRId64, source->rows,
                      length);
        placement->taken.end = length;
    }
}

/* Datasets that a convention puts on one dimension are, in each input, as long as the longest of them. */
static void pad_to_dimensions(pl_job *job) {
    pl_map lengths = {0};
    PL_EACH(entry, job->entries)
        if (has_dimension(entry))
            measure_dimension(job, entry, &lengths);
    PL_EACH(entry, job->entries)
        if (has_dimension(entry))
            pad_to_dimension(job, entry, &lengths);
    pl_map_clear(&lengths);
}

/* Places this rank's rows as if it came first. */
static void place_own(pl_job *job, pl_job_entry *entry, int64_t *added) {
    const pl_action *action = pl_action_of(entry);
    pl_transform_kind kind = pl_holds_regions(entry->spec->type) ? PL_SHIFT_REGIONS : PL_UNCHANGED;
    PL_EACH(placement, entry->placements) {
        if (action->trim)
            action->trim(job, entry, placement);
        placement->transform.kind = kind;
        placement->at = added[ROWS];
        added[ROWS] += pl_length(placement->taken);
    }
    if (action->make_transforms)
        added[SHIFT] = action->make_transforms(job, entry);
    entry->mine = (pl_range){0, added[ROWS]};
}

static void widen_to_hold(pl_spec *spec, int64_t largest) {
    int64_t bits = 8 * spec->type->size - spec->type->is_signed;
    if (bits < 63 && largest >> bits) {
        spec->type = pl_type_native(spec->type->is_signed ? PLAIT_TYPE_INT64 : PLAIT_TYPE_UINT64);
        spec->type_path = NULL;
    }
}

static void count_bytes(pl_job *job, const pl_job_entry *entry) {
    int64_t size = 0, *total = &job->summary.value_bytes;
    bool fits = pl_multiply(entry->rows, pl_spec_row_size(entry->spec), &size) && size <= INT64_MAX / 2;
    if (!fits || !pl_add(*total, size, total))
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined size overflows 62 bits", job->output_path,
                entry->path);
}

static void move_past_lower_ranks(pl_job *job, pl_job_entry *entry, const int64_t *before, const int64_t *total) {
    entry->rows = total[ROWS];
    entry->mine = (pl_range){before[ROWS], before[ROWS] + entry->mine.end};
    PL_EACH(placement, entry->placements) {
        placement->at += before[ROWS];
        placement->transform.shift += before[SHIFT];
    }
    if (pl_action_of(entry)->needs != PL_NEEDS_NOTHING && entry->seen->largest_size)
        widen_to_hold(entry->spec, total[SHIFT]);
    count_bytes(job, entry);
}

plait_status pl_place_rows(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *sums = pl_entry_vector(job, 2 * WIDTH);
    if (!sums)
        return pl_status(context);
    int64_t *totals = sums + WIDTH * count;
    pl_job_entry *entries = job->entries.items;
    pad_to_dimensions(job);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (entries[at].kind == PL_DATASET)
            place_own(job, &entries[at], sums + WIDTH * at);
    if (!pl_agree(context) && !pl_prefix_sum_total(context, sums, totals, WIDTH * count))
        for (int64_t at = 0; at < count; at++)
            if (entries[at].kind == PL_DATASET)
                move_past_lower_ranks(job, &entries[at], sums + WIDTH * at, totals + WIDTH * at);
    free(sums);
    return pl_agree(context);
}
