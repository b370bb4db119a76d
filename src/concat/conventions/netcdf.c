/* netCDF-4 and CF: the attributes that say what values mean, and what netCDF asks of dimensions beyond their scales. */
#include "concat/conventions/netcdf.h"

#include "concat/conventions/conventions.h"
#include "concat/conventions/new_dimension.h"
#include "concat/plan/attributes.h"
#include "concat/plan/dimensions.h"
#include "dataset/fill.h"
#include "dataset/packing.h"
#include "type/values.h"

#include <string.h>

static const char CLASSIC_MODEL[] = "_nc3_strict";

static bool says_not_a_variable(const pl_attribute *name, pl_action_id action) {
    (void)action;
    const char *text = NULL;
    size_t length = 0, prefix = strlen(PL_NOT_A_VARIABLE);
    return pl_attribute_text(name, &text, &length) && length >= prefix && !memcmp(text, PL_NOT_A_VARIABLE, prefix);
}

bool pl_is_dimension_without_variable(const pl_job_entry *scale) {
    const pl_merged_attribute *name = pl_entry_attribute(scale, "NAME");
    return name && says_not_a_variable(&name->value, PL_ONCE);
}

bool pl_looks_like_netcdf(const pl_job *job) {
    PL_EACH(entry, job->entries) {
        bool has_mark = pl_entry_attribute(entry, "_NCProperties") || pl_entry_attribute(entry, CLASSIC_MODEL) ||
                        pl_entry_attribute(entry, PL_DIMENSION_ID) || pl_is_dimension_without_variable(entry);
        if (has_mark && entry->kind != PL_ABSENT)
            return true;
    }
    return false;
}

pl_job_entry *pl_find_variable(pl_job *job, const pl_job_entry *user, const char *name) {
    pl_job_entry *found = *name == '/' ? pl_job_dataset(job, name) : NULL;
    for (const char *group = user->path; !found && group && group[1];) {
        group = pl_parent_path(job->context, &job->arena, group);
        found = group ? pl_job_dataset(job, pl_child_path(job->context, &job->arena, group, name, "")) : NULL;
    }
    return found;
}

const void *pl_missing_value(pl_job *job, const pl_job_entry *entry) {
    static const char *const MARKERS[] = {"_FillValue", "missing_value"};
    plait_context *context = job->context;
    const pl_type *type = entry->spec->type;
    bool is_number = type->kind == PL_INTEGER || type->kind == PL_FLOAT;
    void *value = is_number ? pl_arena_allocate(context, &job->arena, 1, (size_t)type->size) : NULL;
    for (int at = 0; value && at < PL_COUNT(MARKERS); at++) {
        const pl_merged_attribute *merged = pl_entry_attribute(entry, MARKERS[at]);
        const pl_attribute *marker = merged ? &merged->value : NULL;
        if (marker && marker->count && pl_type_is_numeric(marker->type) &&
            pl_convert(context, NULL, 1, marker->type, marker->values, type, value) == 1)
            return value;
    }
    long double fill = value ? pl_default_fill(type) : 0;
    if (value && pl_convert(context, NULL, 1, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &fill, type, value) == 1)
        return value;
    pl_spec spec = {.type = type};
    pl_take_fill(context, &job->arena, &spec, entry->seen->largest);
    return pl_spec_declared_fill(&spec);
}

static bool is_last_axis_of_characters(const pl_job_entry *entry, int axis) {
    const pl_type *type = entry->seen->largest->type;
    return type->kind == PL_FIXED_STRING && type->size == 1 && axis == pl_entry_rank(entry) - 1;
}

/* Visits every axis that has a dimension other than the dataset itself. */
static void each_use(pl_job *job, void (*visit)(pl_job_entry *dimension, pl_job_entry *user, int axis)) {
    PL_EACH(entry, job->entries)
        for (int axis = 0; axis < pl_entry_rank(entry); axis++) {
            pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
            if (dimension && dimension != entry)
                visit(dimension, entry, axis);
        }
}

static void mark_string_length(pl_job_entry *dimension, pl_job_entry *user, int axis) {
    if (is_last_axis_of_characters(user, axis) && pl_is_dimension_without_variable(dimension))
        dimension->dimension.is_string_length = true;
}

static void unmark_string_length(pl_job_entry *dimension, pl_job_entry *user, int axis) {
    dimension->dimension.is_string_length &= is_last_axis_of_characters(user, axis);
}

static void find_dimensions(pl_job *job) {
    if (!job->is_netcdf)
        return;
    pl_name_format(job, "netCDF-4");
    pl_find_dimensions_by_id(job);
    each_use(job, mark_string_length);
    each_use(job, unmark_string_length);
}

/* netCDF reads no more of a variable than a fixed dimension has. */
static void refuse_outgrown_dimensions(pl_job *job) {
    PL_EACH(entry, job->entries) {
        bool is_joined = job->is_netcdf && pl_has_joined_axis(entry) && !pl_action_of(entry)->adds_axis;
        const pl_job_entry *dimension = is_joined ? pl_dimension_entry(job, entry, entry->axis) : NULL;
        if (dimension && !pl_has_joined_axis(dimension) && !(dimension->seen->largest->unlimited & 1U) &&
            job->input_count > 1)
            pl_refuse(job, entry->seen->first_input, entry,
                      "would outgrow its dimension %s, which is not joined; --dimension joins along it",
                      dimension->path);
    }
}

/* netCDF wants a variable's _FillValue in the variable's own type. */
static void widen_fill_value(pl_job *job, const pl_type *type, pl_attribute *value) {
    plait_context *context = job->context;
    if (!pl_type_covers(context, type, value->type))
        return;
    void *wide = pl_arena_allocate(context, &job->arena, value->count, (size_t)type->size);
    if (!wide || pl_convert(context, &job->arena, value->count, value->type, value->values, type, wide) < value->count)
        return;
    value->type = type;
    value->values = wide;
}

static void widen_fill_values(pl_job *job) {
    PL_EACH(entry, job->entries) {
        bool may_be_wider =
            entry->kind == PL_DATASET && (entry->seen->variants.count > 1 || pl_action_of(entry)->changes_values);
        pl_merged_attribute *fill = may_be_wider ? pl_entry_attribute(entry, "_FillValue") : NULL;
        if (fill && fill->rule != PL_SUM)
            widen_fill_value(job, entry->spec->type, &fill->value);
    }
}

/* How the datasets on a dimension reach along it, in the output. */
static void note_longest(pl_job_entry *dimension, pl_job_entry *user, int axis) {
    dimension->dimension.length = pl_max(dimension->dimension.length, pl_entry_length(user, axis));
}

static void note_shortfall(pl_job_entry *dimension, pl_job_entry *user, int axis) {
    dimension->stays_unlimited |= pl_entry_length(user, axis) < dimension->dimension.length;
}

static void fix_axis(pl_job_entry *dimension, pl_job_entry *user, int axis) {
    if (!(dimension->spec->unlimited & 1U))
        user->spec->unlimited &= ~(1U << axis);
}

/* Only on an unlimited dimension may a dataset stop short. A new dimension is the only unlimited one, if it can be. */
static void choose_unlimited_dimensions(pl_job *job) {
    PL_EACH(entry, job->entries)
        if (pl_is_dimension(job, entry))
            entry->dimension.length = entry->rows;
    each_use(job, note_longest);
    each_use(job, note_shortfall);
    PL_EACH(entry, job->entries) {
        if (!pl_is_dimension(job, entry))
            continue;
        int64_t length = entry->dimension.length;
        bool is_former = job->options.new_dimension && !pl_is_new_dimension(job, entry->path);
        bool can_be_fixed =
            length && !entry->stays_unlimited && (entry->rows == length || pl_is_dimension_without_variable(entry));
        if (is_former && can_be_fixed) {
            entry->rows = length;
            entry->spec->unlimited &= ~1U;
        }
        entry->stays_unlimited |= entry->rows < length || !length;
        entry->stays_unlimited &= entry->spec->unlimited & 1U;
    }
    if (job->options.new_dimension)
        each_use(job, fix_axis);
}

static bool is_classic_type(const pl_type *type) {
    return type->kind == PL_INTEGER ? type->is_signed && type->size < 8 : pl_type_is_flat(type);
}

/* The classic model has one unlimited dimension, which comes first, and no unsigned or 64-bit integers. */
static bool fits_classic_model(const pl_job *job) {
    int unlimited = 0;
    PL_EACH(entry, job->entries) {
        if (entry->kind != PL_DATASET)
            continue;
        unlimited += pl_is_dimension(job, entry) && entry->spec->unlimited & 1U;
        bool lists_strings = entry->rule.action == PL_SOURCE;
        if (entry->spec->unlimited > 1U || !is_classic_type(entry->spec->type) || lists_strings)
            return false;
    }
    return unlimited <= 1;
}

static void mend_attributes(pl_job *job) {
    widen_fill_values(job);
    if (!job->is_netcdf)
        return;
    pl_job_entry *root = pl_job_find(job, "/");
    pl_number_dimensions(job);
    choose_unlimited_dimensions(job);
    /* An output being appended to, which is input 0, keeps its dimensions as they are. */
    pl_merged_attribute *classic = pl_entry_attribute(root, CLASSIC_MODEL);
    if (!classic || (classic->input == 0 && fits_classic_model(job)))
        return;
    root->stale_attribute = pl_is_appended_to(job, classic->input) ? CLASSIC_MODEL : NULL;
    pl_entry_drop_attribute(root, classic);
}

static const pl_known_attribute ATTRIBUTES[] = {{"units", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"scale_factor", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"add_offset", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"_FillValue", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"_NCProperties", .rule = PL_KEEP_FIRST},
                                                {CLASSIC_MODEL, .rule = PL_KEEP_FIRST},
                                                {PL_DIMENSION_ID, .rule = PL_KEEP_FIRST},
                                                {PL_DIMENSION_IDS, .rule = PL_KEEP_FIRST},
                                                {"NAME", PL_KEEP_FIRST, .applies = says_not_a_variable},
                                                {0}};

const pl_convention PL_NETCDF = {.is_plain = true,
                                 .sees_carried = true,
                                 .attributes = ATTRIBUTES,
                                 .find_dimensions = find_dimensions,
                                 .choose_rules = refuse_outgrown_dimensions,
                                 .mend_attributes = mend_attributes,
                                 .verify_derived = pl_adopt_dimension_ids};
