/* CF's ragged arrays, in which instances such as stations have samples along another dimension. In an indexed one, each
 * sample has its instance's number. In a contiguous one, each instance has a count of its samples. */
#include "concat/conventions/cf/cf.h"
#include "concat/conventions/netcdf.h"
#include "concat/plan/attributes.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/packings.h"
#include "core/collective.h"
#include "dataset/repacking.h"
#include "type/values.h"

#include <inttypes.h>
#include <math.h>

typedef struct ragged {
    pl_job_entry *instances, *samples; /* the dimensions; NULL unless the variable describes a ragged array */
    const pl_job_entry *variable;      /* the indexes or the counts */
    bool is_indexed;
} ragged;

static pl_job_entry *named_dimension(pl_job *job, const pl_job_entry *entry, const char *attribute) {
    const char *name = pl_entry_text(job->context, &job->arena, entry, attribute);
    const pl_job_entry *scale = name ? pl_find_variable(job, entry, name) : NULL;
    return scale ? pl_dimension_entry(job, scale, 0) : NULL;
}

static ragged ragged_of(pl_job *job, const pl_job_entry *entry) {
    pl_job_entry *own = pl_entry_rank(entry) == 1 ? pl_dimension_entry(job, entry, 0) : NULL;
    if (!own || entry->seen->largest->type->kind != PL_INTEGER)
        return (ragged){0};
    pl_job_entry *instances = named_dimension(job, entry, "instance_dimension");
    pl_job_entry *samples = named_dimension(job, entry, "sample_dimension");
    if (instances)
        return (ragged){instances, own, entry, .is_indexed = true};
    return samples ? (ragged){own, samples, entry, .is_indexed = false} : (ragged){0};
}

static uint32_t checksum_of(pl_job *job, const pl_placement *placement, uint32_t checksum) {
    pl_source source = pl_whole_source(job, placement);
    const pl_type *type = source.spec->type;
    pl_blocks blocks;
    pl_blocks_start_whole(job->context, &source, type, &blocks);
    while (pl_blocks_next(&blocks)) {
        int64_t count = pl_box_volume(&blocks.box);
        void *values = pl_arena_allocate(job->context, &blocks.arena, count, (size_t)type->size);
        if (values)
            pl_read_box(job->box_reader, 0, &source, &blocks.box, type, &blocks.arena, values);
        if (pl_ok(job->context))
            checksum = pl_values_checksum(checksum, type, count, values);
    }
    return checksum;
}

static bool describes_instances(const pl_job *job, const pl_job_entry *entry, const pl_job_entry *instances) {
    return pl_entry_rank(entry) && pl_dimension_entry(job, entry, 0) == instances && entry->rule.action == PL_JOIN &&
           entry->seen->input_count == job->input_count && !pl_is_dimension_without_variable(entry);
}

/* Collective. If the checksums are equal by chance, the instances are kept once and so compared in full. */
static bool instances_differ(pl_job *job, const pl_job_entry *instances) {
    int64_t extremes[] = {INT64_MIN, INT64_MIN}; /* the greatest, and the least negated */
    PL_EACH(share, job->shares) {
        uint32_t checksum = (uint32_t)pl_dimension_length(job, instances, share->input);
        PL_EACH(entry, job->entries) {
            const pl_placement *placement = pl_entry_placement(entry, share->input);
            if (placement && describes_instances(job, entry, instances))
                checksum = checksum_of(job, placement, checksum);
        }
        extremes[0] = pl_max(extremes[0], checksum);
        extremes[1] = pl_max(extremes[1], -(int64_t)checksum);
    }
    return !pl_allreduce(job->context, extremes, PL_COUNT(extremes), MPI_MAX) && extremes[0] != -extremes[1];
}

/* Collective. Indexed samples may share one list of instances. Returns whether a further dimension is joined. */
static bool join_together(pl_job *job, ragged array) {
    pl_dimension *instances = &array.instances->dimension, *samples = &array.samples->dimension;
    if (instances->is_joined == samples->is_joined || !pl_action_of(array.variable)->grows)
        return false;
    if (array.is_indexed && samples->is_joined && (job->options.append || !instances_differ(job, array.instances)))
        return false;
    pl_job_explain(job, "%s and %s are the dimensions of a ragged array, so the inputs are joined along both",
                   array.instances->path, array.samples->path);
    return instances->is_joined = samples->is_joined = true;
}

void pl_join_ragged_dimensions(pl_job *job) {
    PL_LIST(ragged) arrays = {0};
    PL_EACH(entry, job->entries) {
        ragged array = ragged_of(job, entry);
        if (array.instances)
            (void)PL_PUSH(job->context, &arrays, array);
    }
    for (bool again = !pl_agree(job->context); again;) {
        again = false;
        PL_EACH(array, arrays)
            again |= join_together(job, *array);
    }
    free(arrays.items);
}

/* A dimension without a variable may have no rows of its own. NULL if nothing on it has any. */
static const pl_job_entry *longest_on(const pl_job *job, const pl_job_entry *dimension) {
    const pl_job_entry *longest = NULL;
    PL_EACH(entry, job->entries) {
        bool is_on_it = pl_entry_rank(entry) && entry->rule.action == PL_JOIN && entry->axis == 0 &&
                        pl_dimension_entry(job, entry, 0) == dimension && entry->rows;
        if (is_on_it && (!longest || entry->rows > longest->rows))
            longest = entry;
    }
    return longest;
}

static void check_markers(pl_job *job, const pl_job_entry *entry, int64_t instances) {
    pl_packing packing;
    if (!pl_entry_packing(job, entry, entry->seen->largest, &packing))
        return;
    for (int at = 0; at < packing.marker_count && pl_declares_missing(&packing); at++)
        if (packing.markers[at] >= 0 && packing.markers[at] < instances && job->input_count > 1)
            pl_refuse(job, entry->seen->first_filled, entry,
                      "marks missing values with %.0Lf, which would be the number of an instance too",
                      packing.markers[at]);
}

static void rebase(pl_job *job, pl_job_entry *entry, ragged array) {
    const pl_job_entry *target = longest_on(job, array.instances);
    if (!target)
        return;
    check_markers(job, entry, target->rows);
    entry->rule = (pl_rule){.action = PL_REBASE, .reason = "an indexed ragged array", .target = target->path};
    pl_job_explain(job, "%s numbers the instances along %s, and is shifted by those of the earlier inputs", entry->path,
                   array.instances->path);
    PL_EACH(slab, entry->placements) {
        int64_t input = slab->source.input;
        if (pl_has_end_of(job, input))
            slab->taken.end = pl_max(slab->taken.end, pl_dimension_length(job, array.samples, input));
    }
}

static long double add_up(pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    pl_source source = pl_whole_source(job, placement);
    pl_packing packing;
    pl_blocks blocks;
    long double sum = 0;
    if (!pl_has_input_values(placement) || !pl_own_packing(job, entry, &source, &packing))
        return sum;
    pl_blocks_start_whole(job->context, &source, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &blocks);
    while (pl_blocks_next(&blocks)) {
        int64_t count = pl_box_volume(&blocks.box);
        long double *counts = pl_arena_allocate(job->context, &blocks.arena, count, sizeof *counts);
        if (counts)
            pl_read_unpacked(job->context, job->box_reader, 0, &source, &packing, &blocks.box, counts);
        for (int64_t at = 0; counts && at < count; at++)
            sum += isnan(counts[at]) ? 0 : counts[at];
    }
    return sum;
}

/* Samples that are left over would go to the next input's first instance. */
static void check_counts(pl_job *job, const pl_job_entry *entry, ragged array) {
    PL_EACH(placement, entry->placements) {
        int64_t input = placement->source.input;
        if (!pl_has_start_of(job, input) || input == job->input_count - 1)
            continue;
        int64_t length = pl_max(pl_dimension_length(job, array.samples, input), 0);
        long double sum = add_up(job, entry, placement);
        if (sum != length)
            pl_refuse(job, input, entry,
                      "adds up to %.0Lf, but %s has length %" PRId64 ", so later inputs' samples would be misplaced",
                      sum, array.samples->path, length);
    }
}

void pl_rebase_ragged_arrays(pl_job *job) {
    PL_EACH(entry, job->entries) {
        ragged array = entry->rule.action == PL_JOIN ? ragged_of(job, entry) : (ragged){0};
        if (!array.instances || !array.instances->dimension.is_joined || !array.samples->dimension.is_joined)
            continue;
        if (array.is_indexed)
            rebase(job, entry, array);
        else if (longest_on(job, array.samples))
            check_counts(job, entry, array);
    }
}
