/* Dimension scales, and so netCDF-4: they say which datasets run along the joined axis. */
#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "key/tuples.h"
#include "type/scalars.h"
#include "type/values.h"

#include <string.h>

/* netCDF lets a variable stop short of its unlimited dimension; the missing records read as its fill value. */
static void recognise_variable(pl_job *job, const pl_object *dataset, pl_rule *rule) {
    (void)job;
    const pl_attribute *class = pl_find_attribute(dataset->attributes, "CLASS");
    rule->may_be_padded |= pl_find_attribute(dataset->attributes, "DIMENSION_LIST") ||
                           (class && pl_attribute_is(class, "CLASS", "DIMENSION_SCALE"));
}

static bool is_scale(const pl_job_entry *entry) {
    const pl_merged_attribute *class = entry->kind == PL_DATASET ? pl_entry_attribute(entry, "CLASS") : NULL;
    return class && pl_attribute_is(&class->value, "CLASS", "DIMENSION_SCALE");
}

static bool is_dimension(const pl_job_entry *entry) {
    return is_scale(entry) && entry->seen->largest->rank > 0;
}

/* One value attached to many rows, such as a pixel size, says nothing of which axis they lie on. */
static bool is_spacing(const pl_job_entry *scale, const pl_job_entry *user) {
    const pl_spec *spec = scale->seen->largest;
    bool is_single = scale->seen->largest_size == spec->type->size && !(spec->unlimited & 1U);
    return spec->rank == 0 || (is_single && user->seen->largest_size > pl_spec_row_size(user->seen->largest));
}

/* For each axis, a sequence of the paths of its scales; NULL if the dataset has none. */
static pl_attribute *dimension_list(const pl_job_entry *entry) {
    pl_merged_attribute *list = entry->kind == PL_DATASET ? pl_entry_attribute(entry, "DIMENSION_LIST") : NULL;
    const pl_type *type = list ? list->value.type : NULL;
    return type && type->kind == PL_SEQUENCE && type->base->kind == PL_REFERENCE ? &list->value : NULL;
}

static pl_sequence scales_of_axis(const pl_attribute *list, int64_t axis) {
    pl_sequence scales;
    memcpy(&scales, (const pl_sequence *)list->values + axis, sizeof scales);
    return scales;
}

static pl_sequence scales_of_rows(const pl_job_entry *entry) {
    const pl_attribute *list = dimension_list(entry);
    return list && list->count ? scales_of_axis(list, 0) : (pl_sequence){0};
}

static const char *path_at(pl_sequence scales, size_t at) {
    return ((const char *const *)scales.items)[at];
}

/* A stacked dataset's scales move to the axes after the new one. */
static void shift_axes(pl_job *job, const pl_job_entry *entry, pl_attribute *list) {
    if (!pl_action_of(entry)->adds_axis || list->count >= entry->seen->largest->rank)
        return;
    pl_sequence *shifted = pl_arena_allocate(job->context, &job->arena, list->count + 1, sizeof *shifted);
    int64_t *shape = pl_arena_allocate(job->context, &job->arena, 1, sizeof *shape);
    if (!shifted || !shape)
        return;
    memcpy(shifted + 1, list->values, (size_t)list->count * sizeof *shifted);
    *shape = ++list->count;
    *list = (pl_attribute){list->name, list->type, PL_SPACE_SIMPLE, 1, shape, list->count, shifted};
}

static bool is_named(const pl_job *job, const pl_job_entry *scale) {
    const char *name = job->options.dimension;
    return !strcmp(name, pl_last_name(scale->path)) || !strcmp(name, scale->path + (*name != '/'));
}

/* Marks each scale that is joined along as its own scale. */
static void pick_scales(pl_job *job, const pl_job_entry **undecided, bool *picked_any, bool *stacks) {
    PL_EACH(entry, job->entries) {
        *stacks |= pl_action_of(entry)->adds_axis;
        if (!is_dimension(entry))
            continue;
        if (!*undecided && pl_action_of(entry)->grows)
            *undecided = entry;
        bool grows = entry->rule.action == PL_JOIN && (entry->seen->largest->unlimited & 1U);
        if (job->options.dimension ? is_named(job, entry) : grows) {
            entry->scale = entry - job->entries.items;
            *picked_any = true;
        }
    }
}

static void follow_scales(pl_job *job, pl_job_entry *entry) {
    const pl_attribute *list = dimension_list(entry);
    for (int64_t axis = 0; list && axis < list->count; axis++) {
        pl_sequence scales = scales_of_axis(list, axis);
        for (size_t at = 0; at < scales.count; at++) {
            const pl_job_entry *scale = pl_job_dataset(job, path_at(scales, at));
            if (!scale || scale->scale != scale - job->entries.items)
                continue;
            if (axis > 0)
                pl_refuse(job, entry->seen->first_input, entry,
                          "has the joined dimension %s as axis %d, and only first axes are joined; --dimension picks "
                          "another one, and --exclude leaves the dataset out",
                          scale->path, (int)axis);
            else if (entry->scale == PL_NONE)
                entry->scale = scale->scale;
        }
    }
}

/* A second scale on the joined axis, such as a label for each time, is joined as well. */
static void join_companions(pl_job *job, const pl_job_entry *entry) {
    pl_sequence scales = entry->scale != PL_NONE ? scales_of_rows(entry) : (pl_sequence){0};
    for (size_t at = 0; at < scales.count; at++) {
        pl_job_entry *scale = pl_job_dataset(job, path_at(scales, at));
        if (scale && scale->scale == PL_NONE && !is_spacing(scale, entry))
            scale->scale = entry->scale;
    }
}

static bool has_scaled_rows(pl_job *job, const pl_job_entry *entry) {
    pl_sequence scales = scales_of_rows(entry);
    for (size_t at = 0; at < scales.count; at++) {
        const pl_job_entry *scale = pl_job_dataset(job, path_at(scales, at));
        if (!scale || !is_spacing(scale, entry))
            return true;
    }
    return is_dimension(entry);
}

static void refuse_for_want_of_a_dimension(pl_job *job, const pl_job_entry *undecided) {
    pl_names scales = {0};
    PL_EACH(entry, job->entries)
        if (is_dimension(entry))
            pl_names_add(&scales, entry->path);
    const char *names = scales.length ? pl_names_text(&scales) : "none";
    if (job->options.dimension)
        pl_fail(job->context, PLAIT_ERROR_NOT_FOUND,
                "%s: --dimension %s: there is no dimension scale of that name (the inputs have %s)", job->inputs[0],
                job->options.dimension, names);
    else
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: no dimension scale is unlimited (%s); --dimension NAME picks the one to join along, or, if the "
                "rows have no scale, give --once for each",
                job->inputs[undecided->seen->first_input], names);
}

/* If no scale is joined along, the scales say nothing of the datasets that have none on their first axis. */
static void choose_actions(pl_job *job) {
    const pl_job_entry *undecided = NULL;
    bool picked_any = false, stacks = false;
    pick_scales(job, &undecided, &picked_any, &stacks);
    if (!picked_any && (job->options.dimension || (undecided && !stacks)))
        refuse_for_want_of_a_dimension(job, undecided);
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && pl_action_of(entry)->grows)
            follow_scales(job, entry);
    PL_EACH(entry, job->entries)
        join_companions(job, entry);
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && entry->rule.action == PL_JOIN && entry->scale == PL_NONE &&
            entry->seen->largest->rank && (picked_any || has_scaled_rows(job, entry)))
            entry->rule = (pl_rule){.action = PL_ONCE, .reason = "not on the joined dimension"};
}

static bool is_reference_list(const pl_attribute *attribute) {
    const pl_type *type = attribute->type;
    return !strcmp(attribute->name, "REFERENCE_LIST") && type->kind == PL_COMPOUND && type->member_count == 2 &&
           type->members[0].type->kind == PL_REFERENCE && type->members[1].type->kind == PL_INTEGER;
}

static void refer_back(pl_job *job, pl_buffer *lists, const pl_job_entry *entry, int64_t axis,
                       const pl_job_entry *scale) {
    const pl_merged_attribute *back = pl_entry_attribute(scale, "REFERENCE_LIST");
    if (!back || !is_reference_list(&back->value))
        return;
    const pl_type *type = back->value.type;
    char *item = pl_buffer_extend(job->context, &lists[scale - job->entries.items], type->size);
    if (!item)
        return;
    memset(item, 0, (size_t)type->size);
    memcpy(item + type->members[0].offset, &entry->path, sizeof entry->path);
    pl_convert(job->context, NULL, 1, pl_type_native(PLAIT_TYPE_INT64), &axis, type->members[1].type,
               item + type->members[1].offset);
}

static void replace_reference_list(pl_job *job, pl_job_entry *scale, const pl_buffer *items) {
    pl_merged_attribute *back = is_scale(scale) ? pl_entry_attribute(scale, "REFERENCE_LIST") : NULL;
    if (!back || !is_reference_list(&back->value))
        return;
    int64_t count = items->count / back->value.type->size;
    back->value = (pl_attribute){back->value.name,
                                 back->value.type,
                                 PL_SPACE_SIMPLE,
                                 1,
                                 pl_arena_copy(job->context, &job->arena, &count, sizeof count),
                                 count,
                                 pl_arena_copy(job->context, &job->arena, items->items, items->count)};
    if (!count) {
        free(back->terms.items);
        memmove(back, back + 1, (size_t)(scale->attributes.items + --scale->attributes.count - back) * sizeof *back);
    }
}

/* Each scale lists the axes that use it, which are now those of all inputs but what was left out. */
static void rebuild_reference_lists(pl_job *job) {
    pl_buffer *lists = pl_allocate_zeroed(job->context, job->entries.count, sizeof *lists);
    if (!lists)
        return;
    PL_EACH(entry, job->entries) {
        const pl_attribute *list = dimension_list(entry);
        for (int64_t axis = 0; list && axis < list->count; axis++) {
            pl_sequence scales = scales_of_axis(list, axis);
            for (size_t at = 0; at < scales.count; at++) {
                const pl_job_entry *scale = pl_job_dataset(job, path_at(scales, at));
                if (scale)
                    refer_back(job, lists, entry, axis, scale);
                else
                    pl_refuse(job, entry->seen->first_input, entry,
                              "its dimension scale %s is left out; include that too",
                              path_at(scales, at) ? path_at(scales, at) : "(null)");
            }
        }
    }
    PL_EACH(entry, job->entries) {
        pl_buffer *items = &lists[entry - job->entries.items];
        replace_reference_list(job, entry, items);
        free(items->items);
    }
    free(lists);
}

static void follow_dimensions(pl_job *job) {
    PL_EACH(entry, job->entries) {
        pl_attribute *list = dimension_list(entry);
        if (list)
            shift_axes(job, entry, list);
    }
    choose_actions(job);
    rebuild_reference_lists(job);
}

/* A sum of hashes of the datasets and axes that use a scale, as their order means nothing. 0 if all are left out. */
static uint64_t hash_users(pl_job *job, const pl_attribute *list) {
    const pl_member *members = list->type->members;
    uint64_t sum = 0;
    for (int64_t at = 0; list->values && at < list->count; at++) {
        const char *item = (const char *)list->values + at * list->type->size;
        const char *path = pl_load_text(item + members[0].offset);
        const pl_job_entry *user = path ? pl_job_dataset(job, path) : NULL;
        long double axis = pl_number(job->context, members[1].type, item + members[1].offset);
        int64_t pair[] = {user ? 1 + (user - job->entries.items) : PL_NONE,
                          axis >= 0 && axis < PL_MAX_RANK ? (int64_t)axis : PL_NONE};
        if (user || !path || !pl_is_left_out(job, path))
            sum += pl_tuple_hash(pair, 2);
    }
    return sum;
}

static bool lists_same_users(pl_job *job, const pl_attribute *found, const pl_attribute *expected) {
    if (!is_reference_list(found) || (expected && !is_reference_list(expected)))
        return false;
    return hash_users(job, found) == (expected ? hash_users(job, expected) : 0);
}

static const pl_known_attribute ATTRIBUTES[] = {
    {"DIMENSION_LIST", .rule = PL_REFUSE_IF_DIFFERENT}, {"REFERENCE_LIST", .rule = PL_KEEP_FIRST}, {0}};

const pl_convention PL_DIMENSION_SCALES = {.recognise_dataset = recognise_variable,
                                           .attributes = ATTRIBUTES,
                                           .choose_rules = follow_dimensions,
                                           .means_the_same = lists_same_users};
