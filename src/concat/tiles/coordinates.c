/* Placing inputs along a dimension by the values of its coordinate.
 *
 * The ranks share only each input's first value, last value and length: its run. Runs that lie apart follow one
 * another, and one that starts inside another is placed where that one has its first value. The coordinate is a tiled
 * dataset itself, so the rest of an overlap is compared like any other. Times count in the first input's units. */
#include "concat/conventions/netcdf.h"
#include "concat/conventions/scales.h"
#include "concat/plan/dimensions.h"
#include "concat/tiles/tiling.h"
#include "concat/times/times.h"
#include "core/collective.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A jump between two runs of more than this many of their steps looks like a missing input. */
static const long double LARGEST_JUMP = 1.5L;

typedef struct run {
    long double first, last; /* negated, once they are known to fall. A NaN is infinite */
    int64_t length, input;
    int64_t origin;
} run;

typedef PL_LIST(run) run_list;

typedef struct coordinate {
    pl_job *job;
    pl_job_entry *entry;
    run_list own; /* of each of this rank's inputs */
    run_list all; /* the different ones, each of the first input that has it */
    int sign;     /* -1 if the values fall */
} coordinate;

/* `out` starts zeroed. */
static void read_signed(const coordinate *along, const pl_source *source, const pl_box *box, long double *out) {
    pl_job *job = along->job;
    if (along->entry->is_converted_time)
        pl_read_comparable_times(job, along->entry, source, box, out);
    else
        pl_read_box(job->box_reader, 0, source, box, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), NULL, out);
    for (int64_t at = 0; at < box->count[0]; at++)
        out[at] = isnan(out[at]) ? INFINITY : along->sign * out[at];
}

static long double value_at(const coordinate *along, const pl_source *source, int64_t index) {
    long double value = 0;
    read_signed(along, source, &(pl_box){.rank = 1, .start = {index}, .count = {1}}, &value);
    return value;
}

static bool is_list_of_numbers(const pl_spec *spec) {
    return spec->rank == 1 && (spec->type->kind == PL_INTEGER || spec->type->kind == PL_FLOAT);
}

static void read_runs(coordinate *along) {
    pl_job *job = along->job;
    PL_EACH(placement, along->entry->placements) {
        pl_source source = pl_whole_source(job, placement);
        run own = {.length = source.rows, .input = source.input};
        if (own.length && !is_list_of_numbers(source.spec))
            pl_refuse(job, own.input, along->entry, "is no list of numbers here, so it cannot place this input");
        if (own.length && pl_ok(job->context)) {
            own.first = value_at(along, &source, 0);
            own.last = value_at(along, &source, own.length - 1);
        }
        (void)PL_PUSH(job->context, &along->own, own);
        (void)PL_PUSH(job->context, &along->all, own);
    }
}

/* Of runs that start alike, the one that reaches farthest comes first. */
static int by_values(const void *left, const void *right) {
    const run *a = left, *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->last != b->last)
        return a->last > b->last ? -1 : 1;
    return PL_COMPARE({a->length, b->length});
}

static void sort_and_merge(run_list *runs) {
    if (!runs->count)
        return;
    qsort(runs->items, (size_t)runs->count, sizeof(run), by_values);
    run *kept = runs->items;
    PL_EACH(next, *runs)
        if (by_values(kept, next))
            *++kept = *next;
        else
            kept->input = pl_min(kept->input, next->input);
    runs->count = kept - runs->items + 1;
}

static void pack(void *state, pl_buffer *bytes) {
    coordinate *along = state;
    sort_and_merge(&along->all);
    pl_put(along->job->context, bytes, along->all.items, along->all.count * (int64_t)sizeof(run));
}

static void absorb(void *state, pl_cursor *bytes) {
    coordinate *along = state;
    while (bytes->left) {
        run sent;
        memcpy(&sent, pl_take(bytes, sizeof sent), sizeof sent);
        (void)PL_PUSH(along->job->context, &along->all, sent);
    }
}

/* Collective, and agrees last. */
static plait_status share_runs(coordinate *along) {
    pl_buffer merged = {0};
    if (!pl_merge_and_broadcast(along->job->context, along, pack, absorb, &merged)) {
        along->all.count = 0;
        absorb(along, &(pl_cursor){.at = merged.items, .left = merged.count});
    }
    free(merged.items);
    return pl_agree(along->job->context);
}

static void check_units(const coordinate *along) {
    const pl_merged_attribute *units = pl_entry_attribute(along->entry, "units");
    if (units && units->rule == PL_REFUSE_IF_DIFFERENT && units->differs_in != PL_NONE)
        pl_refuse(along->job, units->differs_in, along->entry,
                  "its units are %s, and not those of %s, so its values cannot place the input", units->other,
                  along->job->inputs[units->input]);
}

static void negate(run_list *runs) {
    PL_EACH(each, *runs) {
        each->first = -each->first;
        each->last = -each->last;
    }
}

/* The first input with several values decides whether they rise or fall. Returns that input. */
static int64_t choose_direction(coordinate *along) {
    const run *model = NULL;
    PL_EACH(each, along->all)
        if (each->length > 1 && (!model || each->input < model->input))
            model = each;
    if (!model)
        return along->all.items->input;
    int64_t input = model->input;
    if (model->last < model->first) {
        along->sign = -1;
        negate(&along->own);
        negate(&along->all);
        sort_and_merge(&along->all);
    }
    return input;
}

static void check_order(const coordinate *along, const pl_placement *placement, int64_t model_input) {
    pl_job *job = along->job;
    pl_source source = pl_whole_source(job, placement);
    long double previous = -INFINITY;
    pl_blocks blocks;
    pl_blocks_start_whole(job->context, &source, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &blocks);
    while (pl_blocks_next(&blocks)) {
        long double *values = pl_arena_allocate(job->context, &blocks.arena, blocks.box.count[0], sizeof *values);
        if (values)
            read_signed(along, &source, &blocks.box, values);
        for (int64_t at = 0; values && at < blocks.box.count[0] && pl_ok(job->context); at++) {
            long double value = values[at];
            if (value <= previous || isinf(value))
                pl_refuse(job, source.input, along->entry,
                          "must %s steadily%s%s to place the input, but does not at index %" PRId64,
                          along->sign < 0 ? "fall" : "rise", source.input == model_input ? "" : ", as it does in ",
                          source.input == model_input ? "" : job->inputs[model_input], blocks.box.start[0] + at);
            previous = value;
        }
    }
}

static void check_inputs(const coordinate *along, int64_t model_input) {
    pl_job *job = along->job;
    PL_EACH(placement, along->entry->placements) {
        int64_t input = placement->source.input, length = pl_dimension_length(job, along->entry, input);
        if (placement->source.rows < length)
            pl_refuse(job, input, along->entry,
                      "has %" PRId64 " values, but its dimension has %" PRId64 ", so it cannot place the input",
                      placement->source.rows, length);
        if (placement->source.rows && pl_has_start_of(job, input))
            check_order(along, placement, model_input);
    }
}

/* Where a run has the first value of one that starts inside it. */
static int64_t find_start(const coordinate *along, const run *outer, const run *inner) {
    pl_job *job = along->job;
    pl_source source;
    if (pl_find_source(job, along->entry, outer->input, &source))
        return 0;
    int64_t index = PL_SEARCH(at, 0, outer->length - 1, value_at(along, &source, at) >= inner->first);
    if (value_at(along, &source, index) != inner->first)
        pl_refuse(job, inner->input, along->entry,
                  "starts with %.9Lg, which falls between two values of %s, so the two lie on different grids",
                  along->sign * inner->first, job->inputs[outer->input]);
    return index;
}

/* On rank 0. */
static void find_origins(const coordinate *along) {
    const run *farthest = NULL;
    PL_EACH(each, along->all) {
        if (!each->length || !pl_ok(along->job->context))
            continue;
        if (farthest && each->first <= farthest->last)
            each->origin = farthest->origin + find_start(along, farthest, each);
        else if (farthest)
            each->origin = farthest->origin + farthest->length;
        if (!farthest || each->last > farthest->last)
            farthest = each;
    }
}

static long double step_of(const run *values) {
    return (values->last - values->first) / (long double)(values->length - 1);
}

/* The output is right, as its coordinate shows the jump, but it may not be what the user meant. */
static void warn_of_jump(const coordinate *along) {
    pl_job *job = along->job;
    const run *farthest = NULL;
    PL_EACH(each, along->all) {
        bool have_steps = farthest && farthest->length > 1 && each->length > 1;
        bool steps_agree = have_steps && fabsl(step_of(each) - step_of(farthest)) < step_of(each) / 16;
        if (steps_agree && each->first - farthest->last > LARGEST_JUMP * step_of(each)) {
            pl_job_warn(job, "%s: %s: starts with %.9Lg, and %s ends with %.9Lg; no input has the values in between",
                        job->inputs[each->input], along->entry->path, along->sign * each->first,
                        job->inputs[farthest->input], along->sign * farthest->last);
            return;
        }
        if (each->length && (!farthest || each->last > farthest->last))
            farthest = each;
    }
}

static void set_extents(const coordinate *along) {
    pl_dimension *dimension = &along->entry->dimension;
    dimension->is_tiled = true;
    PL_EACH(each, along->all)
        dimension->length = pl_max(dimension->length, each->origin + each->length);
    PL_EACH(own, along->own) {
        const run *found = bsearch(own, along->all.items, (size_t)along->all.count, sizeof(run), by_values);
        pl_set_extent(along->job, along->entry, own->input, (pl_extent){found->origin, {0, own->length}});
    }
}

/* Collective, and agrees last. */
static plait_status place_runs(coordinate *along) {
    plait_context *context = along->job->context;
    read_runs(along);
    if (share_runs(along) || along->all.count < 2)
        return pl_status(context);
    check_units(along);
    check_inputs(along, choose_direction(along));
    if (pl_agree(context))
        return pl_status(context);
    if (context->rank == 0)
        find_origins(along);
    if (pl_agree(context) || pl_broadcast(context, 0, along->all.items, along->all.count * (int64_t)sizeof(run)))
        return pl_status(context);
    warn_of_jump(along);
    set_extents(along);
    return pl_agree(context);
}

static bool is_coordinate(const pl_job *job, const pl_job_entry *entry) {
    return pl_is_dimension(job, entry) && entry->seen->largest_size && is_list_of_numbers(entry->seen->largest) &&
           !pl_is_dimension_without_variable(entry);
}

/* Collective. An output that is contiguous has lost its unlimited dimension, which its inputs still show. */
static bool is_ever_unlimited(pl_job *job, const pl_job_entry *entry) {
    int64_t is_unlimited = 0;
    PL_EACH(placement, entry->placements)
        is_unlimited |= placement->source.spec->unlimited & 1U;
    return !pl_allreduce(job->context, &is_unlimited, 1, MPI_MAX) && is_unlimited;
}

/* Collective. */
static bool may_place(pl_job *job, const pl_job_entry *entry) {
    if (entry->dimension.is_tiled || entry->rule.action != PL_JOIN)
        return false;
    if (job->options.dimension)
        return pl_is_named_dimension(job, entry);
    return job->options.tiles || is_ever_unlimited(job, entry) || pl_is_time_coordinate(job, entry);
}

plait_status pl_tile_by_coordinates(pl_job *job) {
    bool has_coordinates = false;
    PL_EACH(entry, job->entries) {
        has_coordinates |= is_coordinate(job, entry);
        if (!is_coordinate(job, entry) || !may_place(job, entry))
            continue;
        coordinate along = {.job = job, .entry = entry, .sign = 1};
        plait_status status = place_runs(&along);
        free(along.own.items);
        free(along.all.items);
        if (status)
            return status;
    }
    if (!has_coordinates && !job->tiling->count_name)
        pl_fail(job->context, PLAIT_ERROR_NOT_FOUND,
                "%s: --tiles needs dimensions with numeric coordinates, and the inputs have none; --tile-offset places "
                "blocks by an attribute",
                job->inputs[job->options.append != 0]);
    return pl_agree(job->context);
}
