/* Inputs whose variables lie on dimensions that are named apart and yet are one. A group may repeat a dimension of a
 * group above it, and then the outer one stays. The length of strings is often named after itself, as "string5", and
 * then the longest stays. */
#include "concat/conventions/cf/cf.h"
#include "concat/conventions/netcdf.h"
#include "concat/conventions/scales.h"
#include "concat/plan/attributes.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/packings.h"
#include "core/collective.h"
#include "dataset/repacking.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

/* What the ranks reduce of an entry; 0 for none. */
enum {
    OUTER,          /* 1 + the dimension that this one repeats */
    LONGEST_STRING, /* the length of a variable's strings, and then their dimension counted from the last entry */
    WIDTH
};

static int64_t number_of(const pl_job *job, const pl_job_entry *entry) {
    return entry - job->entries.items;
}

/* The scale on an axis that is counted from the last, as a stacked output has one more. NULL unless it is just one. */
static pl_job_entry *scale_on(pl_job *job, const pl_attribute *list, int64_t from_last) {
    bool has_axis = list && pl_is_dimension_list(list) && from_last < list->count;
    pl_sequence scales = has_axis ? pl_scales_of_axis(list, list->count - 1 - from_last) : (pl_sequence){0};
    const char *path = scales.count == 1 ? pl_scale_path(scales, 0) : NULL;
    pl_job_entry *scale = path ? pl_job_find(job, path) : NULL;
    return scale && pl_is_scale(scale) ? scale : NULL;
}

static bool repeats(const pl_job_entry *inner, const pl_job_entry *outer) {
    const char *name = pl_last_name(outer->path);
    return !strcmp(pl_last_name(inner->path), name) && !strncmp(inner->path, outer->path, (size_t)(name - outer->path));
}

static bool has_strings(const pl_job_entry *entry) {
    const pl_type *type = entry->seen->largest->type;
    return type->kind == PL_FIXED_STRING && type->size == 1;
}

static void propose_string_length(pl_job *job, const pl_placement *placement, const pl_job_entry *dimension,
                                  int64_t *best) {
    const pl_source *source = &placement->source;
    int64_t length = pl_min(pl_spec_length(source->spec, source->rows, source->spec->rank - 1), INT32_MAX);
    *best = pl_max(*best, length << 32 | (job->entries.count - number_of(job, dimension)));
}

static void compare_list(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int64_t *found) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, PL_DIMENSION_LIST);
    int64_t input = placement->source.input;
    const pl_attribute *list = pl_input_attribute(job, input, entry, PL_DIMENSION_LIST);
    for (int64_t from_last = 0; from_last < merged->value.count; from_last++) {
        const pl_job_entry *kept = scale_on(job, &merged->value, from_last), *own = scale_on(job, list, from_last);
        bool is_string_length = kept && own && from_last == 0 && has_strings(entry) &&
                                pl_is_dimension_without_variable(kept) && pl_is_dimension_without_variable(own);
        if (is_string_length)
            propose_string_length(job, placement, own, &found[WIDTH * number_of(job, entry) + LONGEST_STRING]);
        else if (!kept || !own)
            pl_refuse(job, input, entry, "has other dimensions than in %s", job->inputs[merged->input]);
        else if (own != kept && repeats(own, kept))
            found[WIDTH * number_of(job, own) + OUTER] = 1 + number_of(job, kept);
        else if (own != kept && repeats(kept, own))
            found[WIDTH * number_of(job, kept) + OUTER] = 1 + number_of(job, own);
        else if (own != kept)
            pl_refuse(job, input, entry, "has the dimension %s where it has %s in %s", own->path, kept->path,
                      job->inputs[merged->input]);
    }
}

static bool has_differing_lists(const pl_job_entry *entry) {
    const pl_merged_attribute *merged = pl_dimension_list(entry) ? pl_entry_attribute(entry, PL_DIMENSION_LIST) : NULL;
    return merged && !merged->is_given && merged->differs_in != PL_NONE;
}

static pl_job_entry *outermost(const pl_job *job, const int64_t *found, pl_job_entry *dimension) {
    while (found[WIDTH * number_of(job, dimension) + OUTER])
        dimension = &job->entries.items[found[WIDTH * number_of(job, dimension) + OUTER] - 1];
    return dimension;
}

static void note_length(pl_job *job, pl_map *lengths, const pl_job_entry *dimension, int64_t input, int64_t length) {
    int64_t key[] = {dimension ? number_of(job, dimension) : PL_NONE, input};
    if (dimension && length > pl_map_get(lengths, key, sizeof key))
        pl_map_set(job->context, lengths, key, sizeof key, length);
}

/* An unlimited dimension is as long as its longest variable. */
static void measure_dimensions(pl_job *job, pl_map *lengths) {
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements) {
            const pl_source *source = &placement->source;
            const pl_attribute *list = pl_input_attribute(job, source->input, entry, PL_DIMENSION_LIST);
            if (pl_is_scale(entry) && source->rows)
                note_length(job, lengths, entry, source->input, source->rows);
            for (int axis = 0; axis < source->spec->rank; axis++)
                note_length(job, lengths, scale_on(job, list, source->spec->rank - 1 - axis), source->input,
                            pl_spec_length(source->spec, source->rows, axis));
        }
}

static bool read_coordinates(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, pl_blocks *blocks,
                             long double **out) {
    pl_source source = pl_whole_source(job, placement);
    pl_packing packing;
    *out = pl_arena_allocate(job->context, &blocks->arena, pl_box_volume(&blocks->box), sizeof **out);
    if (*out && pl_own_packing(job, entry, &source, &packing))
        pl_read_unpacked(job->context, job->box_reader, 0, &source, &packing, &blocks->box, *out);
    return pl_ok(job->context);
}

static bool is_list_of_numbers(const pl_placement *placement) {
    return placement && placement->source.spec->rank == 1 && pl_can_be_packed(placement->source.spec->type);
}

static bool has_coordinates_of(pl_job *job, const pl_job_entry *inner, const pl_job_entry *outer, int64_t input) {
    const pl_placement *own = pl_entry_placement(inner, input), *other = pl_entry_placement(outer, input);
    const pl_attribute *units = pl_input_attribute(job, input, inner, "units");
    const pl_attribute *other_units = pl_input_attribute(job, input, outer, "units");
    if (!is_list_of_numbers(own) || !is_list_of_numbers(other) || pl_is_dimension_without_variable(outer) ||
        (units && !(other_units && pl_attributes_equal(job->context, units, other_units))))
        return false;
    const pl_type *type = pl_type_native(PLAIT_TYPE_LONG_DOUBLE);
    pl_blocks blocks;
    pl_blocks_start_whole(job->context, &own->source, type, &blocks);
    bool same = true;
    while (pl_blocks_next(&blocks)) {
        long double *a = NULL, *b = NULL;
        if (read_coordinates(job, inner, own, &blocks, &a) && read_coordinates(job, outer, other, &blocks, &b))
            same &= pl_values_compare(type, pl_box_volume(&blocks.box), a, b) == pl_box_volume(&blocks.box);
    }
    return same;
}

static void check_repetition(pl_job *job, const pl_map *lengths, const pl_job_entry *inner, const pl_job_entry *outer) {
    PL_EACH(placement, inner->placements) {
        int64_t input = placement->source.input;
        int64_t own = pl_map_get(lengths, (int64_t[]){number_of(job, inner), input}, 2 * sizeof input);
        int64_t other = pl_map_get(lengths, (int64_t[]){number_of(job, outer), input}, 2 * sizeof input);
        if (own >= 0 && other >= 0 && own != other)
            pl_refuse(job, input, inner,
                      "has length %" PRId64 ", but %s, which other inputs use in its place, has %" PRId64, own,
                      outer->path, other);
        else if (!pl_is_dimension_without_variable(inner) && !has_coordinates_of(job, inner, outer, input))
            pl_refuse(job, input, inner, "has other coordinates than %s, which other inputs use in its place",
                      outer->path);
    }
}

/* An append cannot take away a list of users that has become empty, but by writing the scale anew. */
static pl_job_entry *replace_string_length(pl_job_entry *old, pl_job_entry *longest) {
    if (old && old != longest)
        old->rewrites = true;
    return longest;
}

static void rewrite_list(pl_job *job, pl_job_entry *entry, const int64_t *found) {
    pl_attribute *list = pl_dimension_list(entry);
    pl_sequence *axes =
        list ? pl_arena_copy(job->context, &job->arena, list->values, list->count * (int64_t)sizeof *axes) : NULL;
    int64_t longest = found[WIDTH * number_of(job, entry) + LONGEST_STRING];
    if (!axes)
        return;
    for (int64_t from_last = 0; from_last < list->count; from_last++) {
        pl_job_entry *scale = scale_on(job, list, from_last);
        if (from_last == 0 && longest)
            scale = replace_string_length(scale, &job->entries.items[job->entries.count - (longest & UINT32_MAX)]);
        if (scale)
            axes[list->count - 1 - from_last].items = (void *)&outermost(job, found, scale)->seen->path;
    }
    list->values = axes;
    if (has_differing_lists(entry))
        pl_entry_attribute(entry, PL_DIMENSION_LIST)->differs_in = PL_NONE;
}

static void merge_dimensions(pl_job *job, const int64_t *found) {
    pl_map lengths = {0};
    measure_dimensions(job, &lengths);
    PL_EACH(entry, job->entries)
        if (outermost(job, found, entry) != entry)
            check_repetition(job, &lengths, entry, outermost(job, found, entry));
    pl_map_clear(&lengths);
    PL_EACH(entry, job->entries)
        rewrite_list(job, entry, found);
    PL_EACH(entry, job->entries) {
        if (outermost(job, found, entry) == entry)
            continue;
        pl_job_explain(job, "%s repeats the dimension %s in some inputs, and is left out", entry->path,
                       outermost(job, found, entry)->path);
        pl_leave_out(job, entry, true);
    }
}

/* A scale's NAME is its own name, or says that it has no variable. */
static void refuse_partial_coordinates(pl_job *job) {
    PL_EACH(entry, job->entries) {
        const pl_merged_attribute *name = pl_is_scale(entry) ? pl_entry_attribute(entry, "NAME") : NULL;
        if (!name || name->is_given || name->differs_in == PL_NONE)
            continue;
        bool first_lacks = pl_is_dimension_without_variable(entry);
        if (first_lacks || strstr(name->other, "This is a netCDF dim"))
            pl_refuse(
                job, first_lacks ? name->input : name->differs_in, entry,
                "the dimension has no coordinate variable, but has one in %s; give it one in all inputs or in none",
                job->inputs[first_lacks ? name->differs_in : name->input]);
    }
}

void pl_reconcile_dimensions(pl_job *job) {
    bool any = false;
    refuse_partial_coordinates(job);
    PL_EACH(entry, job->entries)
        any |= has_differing_lists(entry);
    int64_t *found = any ? pl_entry_vector(job, WIDTH) : NULL;
    if (!found)
        return;
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements)
            if (has_differing_lists(entry) && pl_has_input_values(placement))
                compare_list(job, entry, placement, found);
    if (!pl_agree(job->context) && !pl_allreduce(job->context, found, WIDTH * job->entries.count, MPI_MAX))
        merge_dimensions(job, found);
    free(found);
}
