/* Where each placement's rows go in the output, and by how much its values shift. Both are prefix sums over the ranks.
 */
#include "concat/move/gather.h"
#include "core/collective.h"

#include <inttypes.h>
#include <string.h>

static bool ends_input(const pl_job *job, const pl_placement *placement) {
    return pl_job_share(job, placement->source.input)->end >= 1;
}

/* netCDF lets a variable stop short of its unlimited dimension; the missing records read as its fill value. */
static void pad_to_dimensions(pl_job *job) {
    pl_map lengths = {0};
    for (int pass = 0; pass < 2; pass++)
        PL_EACH(entry, job->entries)
            PL_EACH(placement, entry->placements) {
                if (entry->scale == PL_NONE || entry->rule.action != PL_JOIN || !entry->rows)
                    break;
                int64_t key[] = {entry->scale, placement->source.input}, length = pl_map_get(&lengths, key, sizeof key);
                if (pass == 0 && placement->source.rows > length)
                    pl_map_set(job->context, &lengths, key, sizeof key, placement->source.rows);
                if (pass == 0 || placement->source.rows >= length || !ends_input(job, placement))
                    continue;
                if (!pl_same_row_shape(placement->source.spec, entry->spec) ||
                    (pl_is_appended_to(job, placement->source.input)))
                    pl_refuse(job, placement->source.input, entry,
                              "has %" PRId64 " rows, but its dimension has %" PRId64, placement->source.rows, length);
                placement->taken.end = length;
            }
    pl_map_clear(&lengths);
}

static int64_t value_at(pl_job *job, const pl_placement *placement, int64_t row) {
    pl_placement readable = *placement;
    /* Only the chunks of the rows that this rank takes are listed. */
    if (row < placement->taken.start || row >= placement->taken.end)
        readable.source.access = PL_BY_HDF5;
    pl_box box;
    pl_spec_box(placement->source.spec, 1, &box);
    box.start[0] = row;
    int64_t value = 0;
    pl_read_placement(job, 0, &readable, &box, pl_type_native(PLAIT_TYPE_INT64), NULL, &value);
    return value;
}

static void drop_leading_zero(pl_job *job, const pl_job_entry *entry, pl_placement *placement) {
    int64_t first = value_at(job, placement, 0);
    if (first)
        pl_refuse(job, placement->source.input, entry, "starts with %" PRId64 ", and --indptr needs a leading zero",
                  first);
    placement->taken.start = 1;
}

static void trim_placements(pl_job *job, pl_job_entry *entry) {
    PL_EACH(placement, entry->placements) {
        bool later = placement->source.input != entry->seen->first_filled;
        if (entry->rule.action == PL_ONCE && entry->seen->variants.count &&
            placement->source.input != entry->seen->variants.items[0].input)
            placement->taken = (pl_range){0};
        else if (entry->rule.action == PL_INDPTR && later && entry->seen->largest_size && !placement->taken.start &&
                 placement->taken.end)
            drop_leading_zero(job, entry, placement);
    }
}

static void find_target(pl_job *job, pl_job_entry *entry) {
    const pl_job_entry *target = pl_job_dataset(job, entry->rule.target);
    if (!target || target->rule.action == PL_ONCE)
        pl_refuse(job, entry->seen->first_input, entry, "its --rebase target %s is not a joined dataset",
                  entry->rule.target);
    else
        entry->numbered = target - job->entries.items;
}

/* The output rows that an input adds to an entry, on the rank that has the input's end. */
static int64_t rows_added(const pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    bool drops_zero = entry->rule.action == PL_INDPTR && placement->source.input != entry->seen->first_filled &&
                      placement->source.rows;
    return ends_input(job, placement) ? pl_max(placement->source.rows, placement->taken.end) - drops_zero : 0;
}

/* Sets each placement's shift as if this rank came first, and returns what the rank adds to the shifts of later ones.
 * The last of the ranks that share an input adds it, so that all of them get the same shift for it. */
static int64_t shift_by_rows(pl_job *job, pl_job_entry *entry) {
    const pl_job_entry *target = &job->entries.items[entry->numbered];
    int64_t sum = 0, next = 0;
    PL_EACH(placement, entry->placements) {
        for (; next < target->placements.count && target->placements.items[next].source.input < placement->source.input;
             next++)
            sum += rows_added(job, target, &target->placements.items[next]);
        bool has_rows =
            next < target->placements.count && target->placements.items[next].source.input == placement->source.input;
        placement->shift = sum;
        placement->limit = has_rows ? target->placements.items[next].source.rows : 0;
    }
    for (; next < target->placements.count; next++)
        sum += rows_added(job, target, &target->placements.items[next]);
    return sum;
}

/* Rows past the last end would become the start of the next input's first vector. */
static void check_last_end(pl_job *job, const pl_job_entry *entry, const pl_job_entry *target, int64_t input,
                           int64_t last) {
    const pl_placement *values = pl_entry_placement(target, input);
    int64_t rows = values ? values->source.rows : 0;
    if (rows != last && input < job->input_count - 1)
        pl_refuse(job, input, entry,
                  "ends with %" PRId64 ", but %s has %" PRId64
                  " rows, so later inputs' values would be misplaced; --offsets %s joins it anyway",
                  last, target->path, rows, entry->path);
}

static int64_t shift_by_ends(pl_job *job, pl_job_entry *entry) {
    const pl_job_entry *target = entry->rule.target ? pl_job_dataset(job, entry->rule.target) : NULL;
    int64_t sum = 0;
    PL_EACH(placement, entry->placements) {
        placement->shift = sum;
        int64_t last = placement->source.rows && ends_input(job, placement)
                           ? value_at(job, placement, placement->source.rows - 1)
                           : 0;
        /* The bound keeps the sum over ranks from overflowing. */
        if (last < 0 || !pl_add(sum, last, &sum) || sum > INT64_MAX / job->context->size)
            pl_refuse(job, placement->source.input, entry, "ends with %" PRId64 ", which cannot be an offset", last);
        if (target && target->rule.action == PL_JOIN && ends_input(job, placement))
            check_last_end(job, entry, target, placement->source.input, last);
    }
    return sum;
}

static void widen_to_hold(pl_job_entry *entry, int64_t largest) {
    const pl_type *type = entry->spec->type;
    int64_t bits = 8 * type->size - type->is_signed;
    if (bits < 63 && largest >> bits) {
        entry->spec->type = pl_type_native(type->is_signed ? PLAIT_TYPE_INT64 : PLAIT_TYPE_UINT64);
        entry->spec->type_path = NULL;
    }
}

enum {
    ROWS,
    SHIFT,
    WIDTH
};

static void count_own(pl_job *job, pl_job_entry *entry, int64_t *sums) {
    pl_action_id action = entry->rule.action;
    trim_placements(job, entry);
    if (action == PL_REBASE)
        find_target(job, entry);
    PL_EACH(placement, entry->placements) {
        placement->at = sums[ROWS];
        sums[ROWS] += pl_length(placement->taken);
    }
    if (entry->numbered != PL_NONE)
        sums[SHIFT] = shift_by_rows(job, entry);
    else if ((action == PL_OFFSETS || action == PL_INDPTR) && entry->seen->largest_size)
        sums[SHIFT] = shift_by_ends(job, entry);
    entry->mine = (pl_range){0, sums[ROWS]};
}

static void settle(pl_job *job, pl_job_entry *entry, const int64_t *before, const int64_t *total) {
    entry->rows = total[ROWS];
    entry->mine = (pl_range){before[ROWS], before[ROWS] + entry->mine.end};
    PL_EACH(placement, entry->placements) {
        placement->at += before[ROWS];
        placement->shift += before[SHIFT];
    }
    if (pl_action_of(entry)->needs && entry->seen->largest_size)
        widen_to_hold(entry, total[SHIFT]);
    int64_t size = 0;
    if (!pl_multiply(entry->rows, pl_spec_row_size(entry->spec), &size) || size > INT64_MAX / 2 ||
        !pl_add(job->summary.value_bytes, size, &job->summary.value_bytes))
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined size overflows 62 bits", job->output_path,
                entry->path);
}

plait_status pl_place_rows(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *before = pl_entry_vector(job, 2 * WIDTH);
    if (!before)
        return pl_status(context);
    int64_t *total = before + WIDTH * count;
    pl_job_entry *entries = job->entries.items;
    pad_to_dimensions(job);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (entries[at].kind == PL_DATASET)
            count_own(job, &entries[at], before + WIDTH * at);
    memcpy(total, before, (size_t)(WIDTH * count) * sizeof *total);
    if (!pl_agree(context) && !pl_prefix_sum(context, before, WIDTH * count) &&
        !pl_allreduce(context, total, WIDTH * count, MPI_SUM))
        for (int64_t at = 0; at < count; at++)
            if (entries[at].kind == PL_DATASET)
                settle(job, &entries[at], before + WIDTH * at, total + WIDTH * at);
    free(before);
    return pl_agree(context);
}
