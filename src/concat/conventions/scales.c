/* Dimension scales, and so netCDF-4: they say which axes of which datasets are one dimension. */
#include "concat/conventions/scales.h"

#include "concat/conventions/cf/cf.h"
#include "concat/conventions/conventions.h"
#include "concat/conventions/netcdf.h"
#include "concat/conventions/new_dimension.h"
#include "concat/plan/attributes.h"

#include <string.h>

bool pl_has_scale_class(const pl_object *dataset) {
    const pl_attribute *class = pl_find_attribute(dataset->attributes, "CLASS");
    return class && pl_attribute_is(class, "CLASS", "DIMENSION_SCALE");
}

bool pl_is_scale(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && pl_has_text(entry, "CLASS", "DIMENSION_SCALE");
}

bool pl_is_named_dimension(const pl_job *job, const pl_job_entry *scale) {
    const char *name = job->options.dimension;
    return name && (!strcmp(name, pl_last_name(scale->path)) || !strcmp(name, scale->path + (*name != '/')));
}

bool pl_is_dimension_list(const pl_attribute *attribute) {
    const pl_type *type = attribute->type;
    return !strcmp(attribute->name, PL_DIMENSION_LIST) && type->kind == PL_SEQUENCE && type->base->kind == PL_REFERENCE;
}

pl_attribute *pl_dimension_list(const pl_job_entry *entry) {
    pl_merged_attribute *list = entry->kind == PL_DATASET ? pl_entry_attribute(entry, PL_DIMENSION_LIST) : NULL;
    return list && pl_is_dimension_list(&list->value) ? &list->value : NULL;
}

pl_sequence pl_scales_of_axis(const pl_attribute *list, int64_t axis) {
    pl_sequence scales;
    memcpy(&scales, (const pl_sequence *)list->values + axis, sizeof scales);
    return scales;
}

/* netCDF lets a variable stop short of its unlimited dimension; the missing records read as its fill value. */
static void recognise_variable(pl_job *job, const pl_object *dataset, pl_rule *rule) {
    (void)job;
    rule->may_be_padded |= pl_find_attribute(dataset->attributes, PL_DIMENSION_LIST) || pl_has_scale_class(dataset);
}

/* One value attached to a longer axis, such as a pixel size, says nothing of which dimension that is. */
static bool is_spacing(const pl_job *job, const pl_job_entry *scale, const pl_job_entry *user, int axis) {
    const pl_spec *spec = scale->seen->largest, *used = user->seen->largest;
    bool is_single = scale->seen->largest_size == spec->type->size && !(spec->unlimited & 1U);
    bool is_longer = axis ? used->shape[axis] > 1 : user->seen->largest_size > pl_spec_row_size(used);
    return is_single && is_longer && !pl_is_named_dimension(job, scale) && !pl_action_of(scale)->adds_axis;
}

/* Scales that share an axis, such as times and a label for each, are one dimension. Each leads to the next, and the
 * last to itself. */
static int64_t leading_scale(const pl_job *job, int64_t scale) {
    while (scale != PL_NONE && job->entries.items[scale].dimensions[0] != scale)
        scale = job->entries.items[scale].dimensions[0];
    return scale;
}

static void attach_scales(pl_job *job, pl_job_entry *entry, int axis, pl_sequence scales) {
    for (size_t at = 0; at < scales.count; at++) {
        const pl_job_entry *scale = pl_job_dataset(job, pl_scale_path(scales, at));
        if (!scale || !scale->dimensions || !pl_is_scale(scale) || is_spacing(job, scale, entry, axis))
            continue;
        int64_t known = leading_scale(job, entry->dimensions[axis]),
                own = leading_scale(job, scale - job->entries.items);
        if (known == PL_NONE)
            entry->dimensions[axis] = own;
        else
            job->entries.items[own].dimensions[0] = known;
    }
}

static void make_room_for_dimensions(pl_job *job, pl_job_entry *entry) {
    int rank = pl_entry_rank(entry);
    if (!rank || !(pl_is_scale(entry) || pl_dimension_list(entry)))
        return;
    entry->dimensions = pl_arena_allocate(job->context, &job->arena, rank, sizeof *entry->dimensions);
    for (int axis = 0; entry->dimensions && axis < rank; axis++)
        entry->dimensions[axis] = axis == 0 && pl_is_scale(entry) ? entry - job->entries.items : PL_NONE;
}

static void find_dimensions(pl_job *job) {
    job->is_netcdf = pl_looks_like_netcdf(job);
    if (job->is_netcdf && pl_recognises_formats(job))
        pl_reconcile_dimensions(job);
    pl_add_new_dimension(job);
    PL_EACH(entry, job->entries)
        make_room_for_dimensions(job, entry);
    PL_EACH(entry, job->entries) {
        const pl_attribute *list = entry->dimensions ? pl_dimension_list(entry) : NULL;
        for (int axis = 0; list && axis < pl_min(list->count, pl_entry_rank(entry)); axis++)
            attach_scales(job, entry, axis, pl_scales_of_axis(list, axis));
    }
    PL_EACH(entry, job->entries)
        for (int axis = 0; entry->dimensions && axis < pl_entry_rank(entry); axis++)
            entry->dimensions[axis] = leading_scale(job, entry->dimensions[axis]);
}

static void choose_rules(pl_job *job) {
    if (!job->tiling)
        pl_choose_joined_dimensions(job);
    pl_rebuild_reference_lists(job);
}

static const pl_known_attribute ATTRIBUTES[] = {
    {PL_DIMENSION_LIST, .rule = PL_REFUSE_IF_DIFFERENT}, {PL_REFERENCE_LIST, .rule = PL_KEEP_FIRST}, {0}};

const pl_convention PL_DIMENSION_SCALES = {.is_plain = true,
                                           .sees_carried = true,
                                           .recognise_dataset = recognise_variable,
                                           .attributes = ATTRIBUTES,
                                           .find_dimensions = find_dimensions,
                                           .choose_rules = choose_rules,
                                           .means_the_same = pl_lists_same_users};
