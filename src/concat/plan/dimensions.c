/* Measuring dimensions in each input, and padding the datasets that stop short of theirs, as netCDF reads them. */
#include "concat/plan/dimensions.h"

#include "concat/conventions/conventions.h"
#include "concat/steps.h"
#include "core/collective.h"

#include <inttypes.h>

/* What the ranks reduce of a dimension. */
enum {
    IN_FIRST_INPUT,
    LONGEST,
    WIDTH
};

int64_t pl_joined_dimension(const pl_job *job, const pl_job_entry *entry) {
    const pl_job_entry *dimension = pl_dimension_entry(job, entry, entry->axis);
    return dimension && dimension->dimension.is_joined && pl_has_joined_axis(entry) ? entry->dimensions[entry->axis]
                                                                                    : PL_NONE;
}

int64_t pl_dimension_length(const pl_job *job, const pl_job_entry *dimension, int64_t input) {
    int64_t key[] = {dimension - job->entries.items, input};
    return pl_map_get(&job->dimension_lengths, key, sizeof key);
}

static void measure(pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    int rank = pl_entry_rank(entry);
    if (placement->source.spec->rank + placement->has_new_axis != rank)
        return;
    for (int axis = 0; axis < rank; axis++) {
        int64_t key[] = {entry->dimensions[axis], placement->source.input};
        int64_t length = pl_placement_length(placement, axis);
        if (key[0] != PL_NONE && length > pl_map_get(&job->dimension_lengths, key, sizeof key))
            pl_map_set(job->context, &job->dimension_lengths, key, sizeof key, length);
    }
}

/* Stacks an unwritten array as long as its dimensions in place of one that has no records, as netCDF reads them alike.
 * It misreads a stack that stops short of a second unlimited dimension. */
static void stretch_empty_layer(pl_job *job, const pl_job_entry *entry, pl_placement *layer) {
    pl_source *source = &layer->source;
    pl_spec spec = *source->spec;
    int64_t rows = source->rows;
    if (!layer->has_new_axis || spec.rank + 1 != pl_entry_rank(entry) || (rows && pl_spec_row_size(&spec)))
        return;
    for (int axis = 0; axis < spec.rank; axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis + 1);
        if (dimension && spec.unlimited >> axis & 1U)
            *(axis ? &spec.shape[axis] : &rows) = pl_dimension_length(job, dimension, source->input);
    }
    const pl_spec *kept = pl_h5_keep_spec(job->open_files.reader, &spec);
    if (!kept)
        return;
    *source = pl_unwritten_source(kept, source->path, source->input);
    source->rows = rows;
}

plait_status pl_find_dimensions(pl_job *job) {
    if (pl_conventions_find_dimensions(job))
        return pl_status(job->context);
    PL_EACH(entry, job->entries) {
        /* Offsets have another length than what they point into. */
        bool is_measured = entry->dimensions && (entry->rule.action == PL_JOIN || pl_action_of(entry)->adds_axis ||
                                                 pl_is_dimension(job, entry));
        PL_EACH(placement, entry->placements)
            if (is_measured)
                measure(job, entry, placement);
    }
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements)
            if (job->is_netcdf && entry->dimensions && !pl_is_carried(entry))
                stretch_empty_layer(job, entry, placement);
    return PLAIT_OK;
}

/* Whether the inputs lie across it, and their datasets may stop short of it. An output that has a new dimension may
 * have fixed what they have unlimited. */
static bool is_padded_across(const pl_job *job, const pl_job_entry *dimension) {
    const pl_dimension *use = &dimension->dimension;
    bool may_be_unlimited =
        dimension->seen->largest->unlimited & 1U || (job->options.new_dimension && job->options.append);
    return job->is_netcdf && !use->is_joined && !use->is_tiled && may_be_unlimited && !pl_is_carried(dimension);
}

uint32_t pl_padded_axes(const pl_job *job, const pl_job_entry *entry) {
    uint32_t axes = 0;
    for (int axis = pl_action_of(entry)->adds_axis; pl_action_of(entry)->grows && axis < pl_entry_rank(entry); axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
        if (dimension && is_padded_across(job, dimension))
            axes |= 1U << axis;
    }
    return axes;
}

/* Strings of any length join, and shorter ones end in zeros. */
static void check_lengths(pl_job *job, const pl_job_entry *dimension, int64_t expected) {
    pl_range inputs = pl_own_inputs(job);
    for (int64_t input = inputs.start; input < inputs.end && !dimension->dimension.is_string_length; input++) {
        int64_t length = pl_dimension_length(job, dimension, input);
        if (length >= 0 && length != expected)
            pl_refuse(job, input, dimension,
                      "the dimension has length %" PRId64 ", but %" PRId64 " in %s, and it is not the one joined along",
                      length, expected, job->inputs[dimension->seen->first_input]);
    }
}

static bool pads_a_dataset(const pl_job *job, int64_t dimension) {
    PL_EACH(entry, job->entries)
        for (int axis = 0; axis < pl_entry_rank(entry); axis++)
            if (pl_dimension_on(entry, axis) == dimension && pl_padded_axes(job, entry) >> axis & 1U)
                return true;
    return false;
}

static void refuse_carried_on_joined_dimensions(pl_job *job) {
    PL_EACH(entry, job->entries)
        for (int axis = 0; pl_is_carried(entry) && axis < pl_entry_rank(entry); axis++) {
            const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
            if (dimension && pl_action_of(dimension)->grows && dimension->seen->input_count > 1)
                pl_refuse(job, entry->seen->first_input, entry,
                          "is carried whole, but its dimension %s is joined; --once keeps that as it is",
                          dimension->path);
        }
}

plait_status pl_settle_dimensions(pl_job *job) {
    refuse_carried_on_joined_dimensions(job);
    int64_t *lengths = job->is_netcdf ? pl_entry_vector(job, WIDTH) : NULL;
    if (!lengths)
        return pl_agree(job->context);
    pl_job_entry *entries = job->entries.items;
    pl_range inputs = pl_own_inputs(job);
    for (int64_t at = 0; at < job->entries.count; at++) {
        int64_t *own = lengths + WIDTH * at;
        if (!pl_is_dimension(job, &entries[at]) || pl_is_carried(&entries[at]))
            continue;
        own[IN_FIRST_INPUT] = pl_dimension_length(job, &entries[at], entries[at].seen->first_input);
        for (int64_t input = inputs.start; input < inputs.end; input++)
            own[LONGEST] = pl_max(own[LONGEST], pl_dimension_length(job, &entries[at], input));
    }
    if (!pl_allreduce(job->context, lengths, WIDTH * job->entries.count, MPI_MAX))
        for (int64_t at = 0; at < job->entries.count; at++) {
            if (!pl_is_dimension(job, &entries[at]) || !is_padded_across(job, &entries[at]))
                continue;
            entries[at].dimension.length = lengths[WIDTH * at + LONGEST];
            if (pads_a_dataset(job, at))
                check_lengths(job, &entries[at], lengths[WIDTH * at + IN_FIRST_INPUT]);
        }
    free(lengths);
    return pl_agree(job->context);
}

/* Whether the slab has the dataset's lengths on the axes that are neither joined nor padded. */
static bool fits_across(const pl_job *job, const pl_job_entry *entry, const pl_placement *slab) {
    if (slab->source.spec->rank != entry->spec->rank)
        return false;
    uint32_t free_axes = pl_padded_axes(job, entry) | 1U << entry->axis;
    for (int axis = 0; axis < entry->spec->rank; axis++) {
        int64_t length = pl_placement_length(slab, axis);
        if (!(free_axes >> axis & 1U) && length && length != pl_entry_length(entry, axis))
            return false;
    }
    return true;
}

static void pad_slab(pl_job *job, const pl_job_entry *entry, pl_placement *slab) {
    int64_t input = slab->source.input, own = pl_slab_length(slab);
    int64_t length = pl_dimension_length(job, pl_dimension_entry(job, entry, entry->axis), input);
    if (own >= length || !pl_has_end_of(job, input))
        return;
    if (!fits_across(job, entry, slab) || (pl_is_appended_to(job, input) && !entry->rewrites))
        pl_refuse(job, input, entry, "has %" PRId64 " %s, but its dimension has %" PRId64, own,
                  entry->axis ? "values along the joined axis" : "rows", length);
    slab->taken.end = length;
}

/* One that no input has written stays as it is, unless it is stacked. */
void pl_pad_to_dimensions(pl_job *job, pl_job_entry *entry) {
    bool is_written = entry->axis ? entry->seen->largest_size : entry->rows;
    uint32_t axes = entry->seen->largest_size || pl_action_of(entry)->adds_axis ? pl_padded_axes(job, entry) : 0;
    for (int axis = 0; axis < entry->spec->rank; axis++)
        if (axes >> axis & 1U)
            pl_entry_set_length(
                entry, axis,
                pl_max(pl_dimension_entry(job, entry, axis)->dimension.length, pl_entry_length(entry, axis)));
    if (is_written && entry->rule.action == PL_JOIN && pl_joined_dimension(job, entry) != PL_NONE)
        PL_EACH(slab, entry->placements)
            pad_slab(job, entry, slab);
}
