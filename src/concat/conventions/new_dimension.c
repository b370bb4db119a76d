/* What is stacked and what is kept once, and the dimension of the new axis. */
#include "concat/conventions/new_dimension.h"

#include "concat/conventions/netcdf.h"
#include "concat/conventions/scales.h"
#include "concat/plan/attributes.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* NCO's name for it. */
static const char DEFAULT_PATH[] = "/record";
/* H5DS's attribute with a name for each axis. */
static const char LABELS[] = "DIMENSION_LABELS";

bool pl_is_new_dimension(const pl_job *job, const char *path) {
    return job->options.new_dimension && !strcmp(path + 1, job->options.new_dimension);
}

static pl_rule coordinate_rule(pl_job *job, const pl_object *dataset, int64_t input, pl_rule stacked) {
    const pl_job_entry place = {.path = dataset->path};
    if (pl_is_appended_to(job, input))
        return dataset->rows ? stacked : (pl_rule){0};
    if (pl_has_scale_class(dataset) && dataset->spec->rank)
        pl_refuse(job, input, &place, "is a dimension already; --dimension joins along it");
    else if (dataset->spec->space != PL_SPACE_SCALAR)
        pl_refuse(job, input, &place, "has the new dimension's name, but is no scalar; give --new-dimension another");
    return stacked;
}

pl_rule pl_stacking_rule(pl_job *job, const pl_object *dataset, int64_t input, pl_rule given) {
    pl_rule stacked = given.given ? given : (pl_rule){.action = PL_STACK, .reason = "--new-dimension"};
    if (!PL_ACTIONS[stacked.action].adds_axis)
        return given;
    if (pl_is_new_dimension(job, dataset->path))
        return coordinate_rule(job, dataset, input, stacked);
    bool is_netcdf = pl_find_attribute(dataset->attributes, PL_DIMENSION_ID) != NULL;
    if (pl_has_scale_class(dataset) && (is_netcdf || !given.given))
        return (pl_rule){.action = PL_ONCE, .reason = "a coordinate", .may_be_padded = true};
    if (given.given)
        return given;
    if (dataset->spec->space == PL_SPACE_NULL)
        return (pl_rule){.action = PL_ONCE, .reason = "no value"};
    if (pl_map_get(&job->auxiliary, dataset->path, strlen(dataset->path)) != PL_NONE)
        return (pl_rule){.action = PL_ONCE, .reason = "part of the coordinates"};
    return stacked;
}

/* Points an attribute that has a value for each axis at `count` others. */
static void set_axes(pl_job *job, pl_attribute *list, int64_t count, const void *values) {
    const int64_t *shape = pl_arena_copy(job->context, &job->arena, &count, sizeof count);
    if (shape)
        *list = (pl_attribute){list->name, list->type, PL_SPACE_SIMPLE, 1, shape, count, values};
}

bool pl_unstack_attribute(pl_job *job, pl_attribute *attribute) {
    bool is_labels = !strcmp(attribute->name, LABELS);
    if (!(is_labels || pl_is_dimension_list(attribute)) || !attribute->count || !attribute->values)
        return true;
    set_axes(job, attribute, attribute->count - 1, (const char *)attribute->values + attribute->type->size);
    if (is_labels)
        return attribute->count > 0;
    for (int64_t axis = 0; axis < attribute->count; axis++)
        if (pl_scales_of_axis(attribute, axis).count)
            return true;
    return false;
}

static bool was_array(const pl_job_entry *stacked) {
    PL_EACH(variant, stacked->seen->variants)
        if (variant->spec->rank > 1)
            return true;
    return false;
}

/* Adds the variables that an attribute names, and returns whether any is new. */
static bool add_named(pl_job *job, const pl_job_entry *entry, const char *attribute, bool takes_scalars) {
    char *names = (char *)pl_entry_text(job->context, &job->arena, entry, attribute), *rest = NULL;
    bool any = false;
    for (char *name = names ? strtok_r(names, " :", &rest) : NULL; name; name = strtok_r(NULL, " :", &rest)) {
        const pl_job_entry *named = pl_find_variable(job, entry, name);
        if (!named || !pl_action_of(named)->adds_axis || named->rule.given || pl_is_new_dimension(job, named->path))
            continue;
        bool is_known = pl_map_get(&job->auxiliary, named->path, strlen(named->path)) != PL_NONE;
        if (!is_known && (takes_scalars || was_array(named)))
            any |= pl_map_set(job->context, &job->auxiliary, named->path, strlen(named->path), 0);
    }
    return any;
}

/* A scalar coordinate is stacked, since it is what tells the inputs apart, and so are its bounds. */
bool pl_find_auxiliary_variables(pl_job *job) {
    bool any = false;
    if (!job->options.new_dimension)
        return false;
    PL_EACH(entry, job->entries) {
        any |= add_named(job, entry, "coordinates", false);
        any |= add_named(job, entry, "grid_mapping", true);
        any |= add_named(job, entry, "quantization", true);
    }
    PL_EACH(entry, job->entries) {
        if (pl_action_of(entry)->grows && pl_map_get(&job->auxiliary, entry->path, strlen(entry->path)) == PL_NONE)
            continue;
        any |= add_named(job, entry, "bounds", true);
        any |= add_named(job, entry, "climatology", true);
    }
    return any;
}

/* The dimension that an earlier join gave the new axis, or NULL. */
static pl_job_entry *find_old_dimension(pl_job *job) {
    PL_EACH(entry, job->entries)
        if (entry->old_spec && pl_is_scale(entry) && pl_lists_stacked_dataset(job, entry))
            return entry;
    return NULL;
}

/* H5DS takes only ASCII that ends in a NUL. The output being appended to has the attribute, and its inputs do not. */
static void set_label(pl_job *job, pl_job_entry *scale, const char *name, const char *text) {
    pl_merged_attribute *old = pl_entry_attribute(scale, name);
    if (old && pl_is_appended_to(job, old->input)) {
        old->rule = PL_KEEP_FIRST;
        return;
    }
    pl_type *type = pl_arena_allocate(job->context, &job->arena, 1, sizeof *type);
    if (!type)
        return;
    pl_attribute label = pl_text_attribute(name, text, type);
    type->utf8 = false;
    pl_entry_set_attribute(job->context, scale, &label);
}

static void make_scale(pl_job *job, pl_job_entry *scale, const char *label) {
    pl_attribute users = pl_new_reference_list();
    set_label(job, scale, "CLASS", "DIMENSION_SCALE");
    set_label(job, scale, "NAME", label);
    pl_entry_set_attribute(job->context, scale, &users);
}

/* As netCDF does, it stays empty: an unlimited dimension is as long as its longest variable. */
static pl_job_entry *add_dimension_without_variable(pl_job *job, const char *path) {
    static const pl_type FLOAT = {.kind = PL_FLOAT, .size = sizeof(float), .big_endian = true, .is_signed = true};
    pl_spec spec = {.type = &FLOAT, .rank = 1, .chunk = {1}, .unlimited = 1U, .layout = PL_CHUNKED};
    pl_job_entry *entry = pl_job_add_dataset(job, path, &spec, (pl_rule){.action = PL_ONCE, .reason = "a dimension"});
    if (!entry)
        return NULL;
    entry->seen->tracks_order = true;
    entry->may_be_absent = true;
    make_scale(job, entry, PL_NOT_A_VARIABLE "         0");
    return entry;
}

static const char *choose_free_path(pl_job *job) {
    const char *path = DEFAULT_PATH;
    for (int64_t number = 1; path && pl_job_find(job, path); number++)
        path = pl_arena_format(job->context, &job->arena, "%s_%" PRId64, DEFAULT_PATH, number);
    return path;
}

/* Bytes past ASCII are parts of letters. */
static bool is_netcdf_name(const char *name) {
    unsigned char first = (unsigned char)*name;
    for (const char *letter = name; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == '\x7f')
            return false;
    return (first > '\x7f' || first == '_' || isalnum(first)) && name[strlen(name) - 1] != ' ';
}

/* NULL if the new axis gets none. */
static const pl_job_entry *find_or_add_dimension(pl_job *job) {
    const char *name = job->options.new_dimension;
    if (name && job->is_netcdf && !is_netcdf_name(name))
        pl_fail(job->context, PLAIT_ERROR_ARGUMENT,
                "--new-dimension '%s': a netCDF name starts with a letter, a digit or _, has no control character, "
                "and does not end in a space",
                name);
    const char *path = name ? pl_child_path(job->context, &job->arena, "/", name, "") : choose_free_path(job);
    pl_job_entry *old = find_old_dimension(job), *named = name && path ? pl_job_find(job, path) : NULL;
    if (named && named->kind == PL_DATASET && pl_action_of(named)->adds_axis)
        make_scale(job, named, name);
    else if (named && named != old)
        pl_refuse(job, named->seen->first_input, named, "is in the way of the new dimension; --exclude leaves it out");
    if (old && name && old != named)
        pl_refuse(job, 0, old, "is the dimension that the inputs are stacked along, so --new-dimension must name it");
    if (old || named)
        return old ? old : named;
    return job->is_netcdf && path ? add_dimension_without_variable(job, path) : NULL;
}

/* `scale` may be NULL. */
static void prepend_axis(pl_job *job, pl_job_entry *entry, const pl_job_entry *scale) {
    static const pl_type REFERENCE = {.kind = PL_REFERENCE, .size = sizeof(char *)};
    static const pl_type SEQUENCE = {.kind = PL_SEQUENCE, .size = sizeof(pl_sequence), .base = &REFERENCE};
    int rank = pl_entry_rank(entry);
    pl_attribute *list = pl_dimension_list(entry), made = {.name = PL_DIMENSION_LIST, .type = &SEQUENCE};
    /* netCDF makes up dimensions for a variable that has none, but not for one that has some. */
    bool can_attach = scale && !pl_is_scale(entry) && (list || rank == 1 || !job->is_netcdf);
    pl_sequence *axes = list || can_attach ? pl_arena_allocate(job->context, &job->arena, rank, sizeof *axes) : NULL;
    if (!axes)
        return;
    if (list)
        memcpy(axes + 1, list->values, (size_t)pl_min(list->count, rank - 1) * sizeof *axes);
    if (can_attach)
        axes[0] = (pl_sequence){1, pl_arena_copy(job->context, &job->arena, &scale->path, sizeof scale->path)};
    set_axes(job, list ? list : &made, rank, axes);
    if (!list)
        pl_entry_set_attribute(job->context, entry, &made);
}

/* The new axis has none. */
static void move_labels(pl_job *job, pl_job_entry *entry) {
    pl_merged_attribute *merged = pl_entry_attribute(entry, LABELS);
    pl_attribute *labels = merged ? &merged->value : NULL;
    if (!labels || !labels->values || labels->count != pl_entry_rank(entry) - 1)
        return;
    size_t size = (size_t)labels->type->size;
    char *moved = pl_arena_allocate(job->context, &job->arena, labels->count + 1, size);
    if (!moved)
        return;
    memcpy(moved + size, labels->values, (size_t)labels->count * size);
    set_axes(job, labels, labels->count + 1, moved);
}

void pl_add_new_dimension(pl_job *job) {
    bool stacks = false;
    PL_EACH(entry, job->entries)
        stacks |= entry->kind == PL_DATASET && pl_action_of(entry)->adds_axis;
    const pl_job_entry *scale = stacks ? find_or_add_dimension(job) : NULL;
    PL_EACH(entry, job->entries) {
        if (entry->kind != PL_DATASET || !pl_action_of(entry)->adds_axis || !pl_ok(job->context))
            continue;
        prepend_axis(job, entry, scale);
        move_labels(job, entry);
    }
}
