/* PyTables, and so pandas, which writes through it. A table keeps its number of rows in an attribute, and its indexes
 * in a hidden group beside it. An EArray says along which axis it grows. */
#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "table/selection.h"

#include <fnmatch.h>

static const char ROW_COUNT[] = "NROWS";
static const char GROWING_AXIS[] = "EXTDIM";

static bool counts_rows(const pl_attribute *attribute, pl_action_id action) {
    return action == PL_JOIN && attribute->type->kind == PL_INTEGER;
}

static void count_selected_rows(pl_job *job) {
    PL_EACH(entry, job->entries) {
        pl_merged_attribute *count = pl_is_selected(job, entry) ? pl_entry_attribute(entry, ROW_COUNT) : NULL;
        if (count && count->rule == PL_SUM)
            count->value = (pl_attribute){ROW_COUNT, pl_type_native(PLAIT_TYPE_INT64), PL_SPACE_SCALAR, .count = 1,
                                          .values = &job->selection->rows};
    }
}

static bool has_class(const pl_job_entry *entry, const char *class) {
    return pl_has_text(entry, "CLASS", class);
}

static bool is_index(const pl_job_entry *entry) {
    return entry->seen->kind == PL_GROUP && has_class(entry, "TINDEX");
}

/* An index that misses rows, or was made for other chunks, gives wrong answers. A group comes before what it holds, so
 * one pass does for any number of tables. */
static void drop_indexes(pl_job *job) {
    bool *dropped = pl_allocate_zeroed(job->context, job->entries.count, sizeof *dropped);
    for (int64_t at = 0; dropped && at < job->entries.count; at++) {
        pl_job_entry *entry = &job->entries.items[at];
        bool is_top = entry->kind == PL_GROUP && is_index(entry) && !pl_rules_given(&job->rules, entry->path).given;
        dropped[at] = is_top || (entry->parent != PL_NONE && dropped[entry->parent]);
        if (!dropped[at])
            continue;
        entry->is_removed = is_top && pl_is_appended_to(job, entry->seen->first_input);
        entry->kind = PL_ABSENT;
        entry->placements.count = 0;
    }
    free(dropped);
}

/* pandas indexes its categories unasked, and never queries them. */
static void note_dropped_indexes(pl_job *job) {
    pl_names names = {0};
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_ABSENT && entry->included && is_index(entry) &&
            fnmatch("*/meta/*/meta/_i_table", entry->path, 0) != 0)
            pl_names_add(&names, entry->path);
    if (names.length && !job->verifying)
        pl_job_note(job, "PyTables' indexes are left out; queries work without them, and new ones can be made: %s",
                    pl_names_text(&names));
}

static void take_growing_axis(pl_job *job, pl_job_entry *array) {
    const pl_merged_attribute *merged = pl_entry_attribute(array, GROWING_AXIS);
    const pl_integers *axis = merged ? pl_attribute_integers(job->context, &job->arena, &merged->value) : NULL;
    if (!axis || axis->count != 1 || array->has_given_axis || array->rule.action != PL_JOIN || array->dimensions)
        return;
    if (merged->differs_in != PL_NONE)
        pl_refuse(job, merged->differs_in, array, "is an EArray that grows along another axis than in %s",
                  job->inputs[merged->input]);
    if (axis->items[0] <= 0 || axis->items[0] >= pl_entry_rank(array))
        return;
    array->axis = (int)axis->items[0];
    array->rule.reason = GROWING_AXIS;
    pl_job_explain(job, "%s is an EArray, and is joined along its own axis, %d", array->path, array->axis);
}

/* Members are matched by name, and keep the first input's order. */
static void keep_first_fields(const pl_job_entry *table) {
    PL_EACH(merged, table->attributes)
        if (!fnmatch("FIELD_*_NAME", merged->value.name, 0) || !fnmatch("FIELD_*_FILL", merged->value.name, 0))
            pl_keep_first_attribute(table, merged->value.name);
}

static void choose_rules(pl_job *job) {
    if (!pl_recognises_formats(job))
        return;
    if (pl_entry_attribute(pl_job_find(job, "/"), "PYTABLES_FORMAT_VERSION"))
        pl_name_format(job, "PyTables");
    drop_indexes(job);
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_DATASET && has_class(entry, "EARRAY"))
            take_growing_axis(job, entry);
        else if (entry->kind == PL_DATASET && has_class(entry, "TABLE"))
            keep_first_fields(entry);
        else if (entry->kind == PL_GROUP && has_class(entry, "GROUP"))
            pl_keep_first_attribute(entry, "FILTERS");
    }
}

static void mend_attributes(pl_job *job) {
    count_selected_rows(job);
    if (pl_recognises_formats(job))
        note_dropped_indexes(job);
}

static const pl_known_attribute ATTRIBUTES[] = {{ROW_COUNT, PL_SUM, .applies = counts_rows}, {0}};

static const pl_caution CAUTIONS[] = {
    {"a PyTables index is not rebuilt; --exclude it and index the output again", .attribute = "CLASS", "TINDEX"},
    {"a pandas frame in fixed format needs --once for its column labels", .attribute = "pandas_type", "frame"},
    {0}};

const pl_convention PL_PYTABLES = {.is_plain = true,
                                   .attributes = ATTRIBUTES,
                                   .choose_rules = choose_rules,
                                   .mend_attributes = mend_attributes,
                                   .cautions = CAUTIONS};
