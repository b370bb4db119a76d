/* The table of actions, and the functions that trim their placements and make their transforms. */
#include "concat/plan/shifts.h"

#include <inttypes.h>

static void keep_first(pl_job *job, const pl_job_entry *entry, pl_placement *placement) {
    (void)job;
    if (entry->seen->variants.count && placement->source.input != entry->seen->variants.items[0].input)
        placement->taken = (pl_range){0};
}

static void drop_leading_zero(pl_job *job, const pl_job_entry *entry, pl_placement *placement) {
    int64_t input = placement->source.input;
    bool takes_first_row = placement->taken.start == 0 && placement->taken.end > 0;
    if (!takes_first_row || input == entry->seen->first_filled || !entry->seen->largest_size)
        return;
    int64_t first = pl_stored_integer(job, placement, NULL, 0);
    if (first)
        pl_refuse(job, input, entry, "starts with %" PRId64 ", and --indptr needs a leading zero", first);
    placement->taken.start = 1;
}

/* Rows past the last end would become the start of the next input's first vector. */
static void check_last_end(pl_job *job, const pl_job_entry *entry, const pl_job_entry *target, int64_t input,
                           int64_t last) {
    int64_t rows = pl_rows_in_input(target, input);
    if (rows != last && input < job->input_count - 1)
        pl_refuse(job, input, entry,
                  "ends with %" PRId64 ", but %s has %" PRId64
                  " rows, so later inputs' values would be misplaced; --offsets %s joins it anyway",
                  last, target->path, rows, entry->path);
}

static int64_t shift_by_ends(pl_job *job, pl_shifted column) {
    const pl_job_entry *entry = column.entry;
    if (!entry->seen->largest_size)
        return 0;
    const pl_job_entry *target = pl_job_dataset(job, column.rule->target);
    int64_t sum = 0;
    PL_EACH(placement, entry->placements) {
        int64_t input = placement->source.input, rows = pl_slab_length(placement);
        pl_set_shift(job, column, placement, (pl_transform){PL_SHIFT_OFFSETS, .shift = sum});
        if (!pl_has_end_of(job, input))
            continue;
        int64_t last = rows ? pl_stored_integer(job, placement, column.member, rows - 1) : 0;
        /* The bound keeps the sum over ranks from overflowing. */
        if (last < 0 || !pl_add(sum, last, &sum) || sum > INT64_MAX / job->context->size)
            pl_refuse(job, input, entry, "ends with %" PRId64 ", which cannot be an offset", last);
        if (target && target->rule.action == PL_JOIN)
            check_last_end(job, entry, target, input, last);
    }
    if (column.member)
        pl_job_explain(job, "%s holds running ends, which are shifted by the last one so far",
                       pl_shifted_path(job, column));
    return sum;
}

/* The output rows that an input adds to an entry, whether or not the placement is trimmed yet. */
static int64_t rows_added(const pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    int64_t input = placement->source.input, rows = pl_slab_length(placement);
    int64_t dropped = rows && input != entry->seen->first_filled ? pl_action_of(entry)->leading_rows : 0;
    return pl_has_end_of(job, input) ? pl_max(rows, placement->taken.end) - dropped : 0;
}

/* Shifts by the rows that earlier inputs add to the entry whose rows are numbered. */
static int64_t shift_by_rows(pl_job *job, pl_shifted column, const pl_job_entry *target, pl_transform_kind kind) {
    const pl_placement *targets = target->placements.items;
    int64_t sum = 0, next = 0, count = target->placements.count;
    PL_EACH(placement, column.entry->placements) {
        for (; next < count && targets[next].source.input < placement->source.input; next++)
            sum += rows_added(job, target, &targets[next]);
        bool has_rows = next < count && targets[next].source.input == placement->source.input;
        pl_set_shift(job, column, placement, (pl_transform){kind, sum, has_rows ? pl_slab_length(&targets[next]) : 0});
    }
    for (; next < count; next++)
        sum += rows_added(job, target, &targets[next]);
    return sum;
}

static int64_t rebase(pl_job *job, pl_shifted column) {
    pl_job_entry *entry = column.entry;
    const pl_job_entry *target = pl_job_dataset(job, column.rule->target);
    if (!target || !pl_has_joined_axis(target)) {
        pl_refuse(job, entry->seen->first_input, entry, "its --rebase target %s is not a joined dataset",
                  column.rule->target);
        return 0;
    }
    if (!column.member)
        entry->numbered = target - job->entries.items;
    if (column.member || column.rule->given)
        pl_job_explain(job, "%s holds row numbers of %s, which are shifted by its rows so far",
                       pl_shifted_path(job, column), target->path);
    return shift_by_rows(job, column, target, PL_SHIFT_ROW_NUMBERS);
}

/* The inputs' own keys are checked on the way, since their master may be a guess. */
static int64_t renumber_keys(pl_job *job, pl_shifted column) {
    pl_job_entry *entry = column.entry;
    if (entry->numbered == PL_NONE)
        return 0;
    const pl_job_entry *numbered = &job->entries.items[entry->numbered];
    int64_t master = numbered->parent;
    entry->rule.target = job->entries.items[master].path;
    int64_t sum = shift_by_rows(job, column, numbered, entry->parent == master ? PL_SHIFT_MASTER_KEYS : PL_SHIFT_KEYS);
    PL_EACH(placement, entry->placements)
        if (placement->source.access == PL_BY_SPOOL)
            placement->transform.kind = PL_SHIFT_NEW_KEYS;
    return sum;
}

#define OPTION(field) .option = "--" #field, .patterns = offsetof(plait_concat_options, field)

const pl_action PL_ACTIONS[PL_ACTION_COUNT] = {
    [PL_JOIN] = {"join", .grows = true, .is_column = true},
    [PL_ONCE] = {"once", OPTION(once), .trim = keep_first},
    [PL_STACK] = {"stack", OPTION(stack), .grows = true, .adds_axis = true},
    [PL_OFFSETS] = {"offsets", OPTION(offsets), .needs = PL_NEEDS_INTEGER_COLUMN, .grows = true, .is_column = true,
                    .changes_values = true, .is_remembered = true, .make_transforms = shift_by_ends},
    [PL_INDPTR] = {"indptr", OPTION(indptr), .needs = PL_NEEDS_INTEGER_COLUMN, .grows = true, .is_column = true,
                   .leading_rows = 1, .changes_values = true, .is_remembered = true, .trim = drop_leading_zero,
                   .make_transforms = shift_by_ends},
    [PL_REBASE] = {"rebase", OPTION(rebase), .has_target = true, .needs = PL_NEEDS_INTEGERS, .grows = true,
                   .is_column = true, .changes_values = true, .is_remembered = true, .make_transforms = rebase},
    [PL_IDS] = {"ids", OPTION(ids), .has_sets = true, .needs = PL_NEEDS_INTEGERS, .grows = true, .is_column = true,
                .changes_values = true, .is_label = true, .is_remembered = true},
    [PL_TOTAL] = {"sum", OPTION(sum), .changes_values = true, .is_remembered = true},
    [PL_SOURCE] = {"source", .grows = true, .changes_values = true, .is_label = true, .is_remembered = true},
    [PL_KEY] = {"key", .grows = true, .changes_values = true, .is_derived = true, .make_transforms = renumber_keys},
    [PL_CARRY] = {.name = "carry"},
    [PL_TILE] = {"tile", .grows = true, .is_tiled = true},
    [PL_COMPUTE] = {"compute", .changes_values = true, .is_computed = true},
};
