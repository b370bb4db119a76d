/* Ids that start anew in each input.
 *
 * The columns that one pattern matches are a set. An input's span in a set is its highest id there, plus one, and its
 * shift is the sum of the earlier inputs' spans. So the ids are read once here, each by the rank that will move it. */
#include "concat/plan/ids.h"

#include "concat/conventions/remembered.h"
#include "concat/move/values.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/packings.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "core/radix.h"
#include "core/tasks.h"

#include <string.h>

/* One placement of one column. */
typedef struct part {
    int64_t input; /* to sort by */
    const pl_id_column *column;
    pl_placement *slab;
    int64_t highest;
    bool is_known; /* without reading */
} part;

typedef struct shifter {
    pl_job *job;
    pl_id_sets sets;
    PL_LIST(part) parts;
    int64_t *spans; /* for each of this rank's inputs, of each set; then its shifts */
} shifter;

pl_id_sets pl_list_id_sets(pl_job *job) {
    pl_shifted_list all = pl_list_shifted(job);
    pl_id_sets sets = {0};
    pl_map numbers = {0};
    PL_EACH(column, all) {
        if (column->rule->action != PL_IDS || !column->entry->seen->largest_size)
            continue;
        const char *label = column->rule->target ? column->rule->target : pl_shifted_path(job, *column);
        int64_t set = pl_map_get(&numbers, label, strlen(label));
        if (set == PL_NONE)
            pl_map_set(job->context, &numbers, label, strlen(label), set = sets.count++);
        (void)PL_PUSH(job->context, &sets.columns, (pl_id_column){*column, set});
    }
    pl_map_clear(&numbers);
    free(all.items);
    return sets;
}

static int64_t *span_of(const shifter *all, int64_t input, int64_t set) {
    return all->spans + (input - pl_own_inputs(all->job).start) * all->sets.count + set;
}

static pl_placement readable(const pl_job *job, const part *own) {
    pl_placement slab = *own->slab;
    if (pl_is_appended_to(job, own->input) && pl_source_is_in_file(&slab.source))
        slab.source = pl_whole_source(job, &slab);
    return slab;
}

static bool is_pinned(void *state, int64_t task) {
    const shifter *all = state;
    const part *own = &all->parts.items[task];
    pl_placement slab = readable(all->job, own);
    return pl_source_is_pinned(all->job->context, &slab.source) || !pl_type_is_flat(own->column->ids.entry->spec->type);
}

static void search_block(pl_job *job, int worker, part *own, const pl_placement *slab, pl_blocks *blocks) {
    pl_shifted column = own->column->ids;
    const pl_type *type = column.entry->spec->type;
    int64_t count = pl_box_volume(&blocks->box);
    void *values = pl_arena_allocate(job->context, &blocks->arena, count, (size_t)type->size);
    if (!values)
        return;
    pl_read_placed(job, worker, column.entry, slab, &blocks->box, type, &blocks->arena, values);
    const int64_t *ids = pl_member_integers(job->context, &blocks->arena, type, column.member, count, values, &count);
    if (!ids)
        pl_refuse(job, own->input, column.entry, "holds an id that does not fit in 63 bits");
    for (int64_t at = 0; ids && at < count; at++)
        own->highest = pl_max(own->highest, ids[at]);
    if (worker == 0)
        pl_progress(job->context, "check", 0, 0);
}

static void find_highest(void *state, int worker, int64_t task) {
    const shifter *all = state;
    part *own = &all->parts.items[task];
    pl_placement slab = readable(all->job, own);
    pl_box area;
    pl_spec_box(slab.source.spec, slab.source.rows, &area);
    pl_box_set_range(&area, slab.axis, slab.taken);
    if (own->is_known || !pl_box_volume(&area))
        return;
    pl_blocks blocks;
    pl_blocks_start(all->job->context, slab.source.spec, own->column->ids.entry->spec->type, &area, &blocks);
    while (pl_blocks_next(&blocks))
        search_block(all->job, worker, own, &slab, &blocks);
}

static void measure_spans(shifter *all) {
    pl_job *job = all->job;
    PL_EACH(column, all->sets.columns)
        PL_EACH(slab, column->ids.entry->placements) {
            part own = {slab->source.input, column, slab, .highest = -1};
            own.is_known = pl_is_appended_to(job, own.input) && pl_recall_highest_id(job, column->ids, &own.highest);
            (void)PL_PUSH(job->context, &all->parts, own);
        }
    pl_sort_records(job->context, all->parts.items, all->parts.count, sizeof(part));
    pl_run_tasks(job->context, &(pl_tasks){all, all->parts.count, find_highest, is_pinned});
    PL_EACH(own, all->parts) {
        int64_t *span = span_of(all, own->input, own->column->set);
        if (own->highest == INT64_MAX)
            pl_refuse(job, own->input, own->column->ids.entry, "its ids overflow 63 bits when they are shifted");
        else
            *span = pl_max(*span, own->highest + 1);
    }
}

/* What a rank tells the others: its first and last inputs, which it may share, and for each set these. */
enum {
    FIRST_INPUT,
    LAST_INPUT,
    HEAD
};
enum {
    FIRST_SPAN,
    INNER_SPANS, /* summed */
    LAST_SPAN,
    WIDTH
};

static void add_span(pl_job *job, const pl_id_column *column, int64_t *sum, int64_t span) {
    if (!pl_add(*sum, span, sum))
        pl_refuse(job, PL_NONE, column->ids.entry, "its ids overflow 63 bits when they are shifted");
}

static const pl_id_column *first_of_set(const shifter *all, int64_t set) {
    const pl_id_column *column = all->sets.columns.items;
    while (column->set != set)
        column++;
    return column;
}

static void write_report(const shifter *all, int64_t *report) {
    pl_range inputs = pl_own_inputs(all->job);
    report[FIRST_INPUT] = pl_length(inputs) ? inputs.start : PL_NONE;
    report[LAST_INPUT] = inputs.end - 1;
    for (int64_t set = 0; set < all->sets.count && pl_length(inputs); set++) {
        int64_t *spans = report + HEAD + WIDTH * set;
        spans[FIRST_SPAN] = *span_of(all, inputs.start, set);
        spans[LAST_SPAN] = *span_of(all, inputs.end - 1, set);
        for (int64_t input = inputs.start + 1; input < inputs.end - 1; input++)
            add_span(all->job, first_of_set(all, set), &spans[INNER_SPANS], *span_of(all, input, set));
    }
}

/* The input that the lower ranks end with, the sum of the spans before it, and its own span as far as they know it. */
typedef struct position {
    int64_t input, shift, span;
} position;

static void advance(pl_job *job, const pl_id_column *column, position *at, int64_t input, int64_t span) {
    if (input != at->input) {
        add_span(job, column, &at->shift, at->span);
        at->span = 0;
    }
    at->input = input;
    at->span = pl_max(at->span, span);
}

static void turn_spans_into_shifts(const shifter *all, int64_t set, const int64_t *reports, int64_t length) {
    pl_job *job = all->job;
    const pl_id_column *column = first_of_set(all, set);
    position at = {.input = PL_NONE};
    for (int rank = 0; rank < job->context->rank; rank++) {
        const int64_t *report = reports + rank * length, *spans = report + HEAD + WIDTH * set;
        if (report[FIRST_INPUT] == PL_NONE)
            continue;
        advance(job, column, &at, report[FIRST_INPUT], spans[FIRST_SPAN]);
        add_span(job, column, &at.shift, spans[INNER_SPANS]);
        advance(job, column, &at, report[LAST_INPUT], spans[LAST_SPAN]);
    }
    PL_EACH(share, job->shares) {
        int64_t *span = span_of(all, share->input, set);
        advance(job, column, &at, share->input, *span);
        *span = at.shift;
    }
}

/* Collective. */
static plait_status find_shifts(const shifter *all) {
    plait_context *context = all->job->context;
    int64_t length = HEAD + WIDTH * all->sets.count;
    int64_t *reports = pl_allocate_zeroed(context, length * context->size, sizeof *reports);
    if (reports && pl_ok(context))
        write_report(all, reports + length * context->rank);
    if (!pl_agree(context) && !pl_allgather(context, reports, (int)(length * (int64_t)sizeof *reports)) && reports)
        for (int64_t set = 0; set < all->sets.count; set++)
            turn_spans_into_shifts(all, set, reports, length);
    free(reports);
    return pl_agree(context);
}

/* `ends` has, for each column, one more than its highest id in the output. */
static void shift_part(const shifter *all, const part *own, int64_t *ends) {
    int64_t shift = *span_of(all, own->input, own->column->set), end = shift;
    int64_t *column_end = &ends[own->column - all->sets.columns.items];
    if (own->highest < 0)
        return;
    add_span(all->job, own->column, &end, own->highest + 1);
    *column_end = pl_max(*column_end, end);
    if (shift)
        pl_set_shift(all->job, own->column->ids, own->slab, (pl_transform){PL_SHIFT_IDS, .shift = shift});
}

/* Such a marker would be shifted as an id, or an id onto it. */
static void refuse_markers_among(pl_job *job, pl_shifted column) {
    const pl_job_entry *entry = column.entry;
    pl_packing packing;
    if (column.member || !pl_entry_packing(job, entry, entry->seen->largest, &packing) ||
        !pl_declares_missing(&packing))
        return;
    for (int at = 0; at < packing.marker_count; at++)
        if (packing.markers[at] >= 0 && packing.markers[at] <= (long double)column.rule->highest_id)
            pl_refuse(job, entry->seen->first_filled, entry,
                      "marks missing values with %.0Lf, which lies among its ids; only negative ones can mean \"none\"",
                      packing.markers[at]);
}

/* Collective. */
static void apply_shifts(const shifter *all) {
    pl_job *job = all->job;
    int64_t count = all->sets.columns.count, *ends = pl_allocate_zeroed(job->context, count, sizeof *ends);
    PL_EACH(own, all->parts)
        if (ends)
            shift_part(all, own, ends);
    if (!pl_agree(job->context) && !pl_allreduce(job->context, ends, count, MPI_MAX))
        for (int64_t at = 0; ends && at < count; at++) {
            pl_shifted column = all->sets.columns.items[at].ids;
            column.rule->highest_id = ends[at] - 1;
            refuse_markers_among(job, column);
            pl_widen_shifted(job, column, ends[at] - 1);
        }
    free(ends);
}

/* Whether the ids of a step that is left out still count is anyone's guess. */
static void refuse_overlap(const shifter *all) {
    pl_job *job = all->job;
    PL_EACH(column, all->sets.columns)
        if (job->options.overlap != PLAIT_OVERLAP_ALL && pl_joined_dimension(job, column->ids.entry) != PL_NONE)
            pl_refuse(job, column->ids.entry->seen->first_input, column->ids.entry,
                      "holds ids, which cannot be shifted while --overlap leaves steps out");
}

static void explain(const shifter *all) {
    for (int64_t set = 0; set < all->sets.count; set++) {
        pl_names paths = {0};
        PL_EACH(column, all->sets.columns)
            if (column->set == set)
                pl_names_add(&paths, pl_shifted_path(all->job, column->ids));
        pl_job_explain(all->job, "each input's ids are shifted past the highest so far, together in %s",
                       pl_names_text(&paths));
    }
}

plait_status pl_shift_ids(pl_job *job) {
    plait_context *context = job->context;
    shifter all = {job, .sets = pl_list_id_sets(job)};
    refuse_overlap(&all);
    if (!pl_agree(context) && all.sets.count && !job->selection) {
        all.spans = pl_allocate_zeroed(context, job->shares.count * all.sets.count, sizeof *all.spans);
        if (all.spans)
            measure_spans(&all);
        if (!find_shifts(&all))
            apply_shifts(&all);
        explain(&all);
        pl_agree(context);
    }
    free(all.sets.columns.items);
    free(all.parts.items);
    free(all.spans);
    return pl_status(context);
}
