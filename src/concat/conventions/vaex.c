/* vaex's tables, in which each column is a group. One of strings has its bytes in `data` and their starts in `indices`.
 * Any may have a `mask`, or a `null_bitmap` with a bit for each row, in just the files that lack some values. */
#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "concat/plan/bitmaps.h"
#include "concat/plan/missing.h"

#include <string.h>

static const char FORMAT[] = "vaex", COLUMNS[] = "/table/columns", REASON[] = "vaex convention";

static pl_job_entry *part_of(pl_job *job, const pl_job_entry *column, const char *name) {
    return pl_job_dataset(job, pl_child_path(job->context, &job->arena, column->path, name, ""));
}

/* The starts of the strings or of a sparse matrix's rows, or NULL. */
static pl_job_entry *starts_of(pl_job *job, const pl_job_entry *column) {
    if (pl_has_text(column, "type", "csr_matrix"))
        return part_of(job, column, "indptr");
    return pl_has_text(part_of(job, column, "data"), "dtype", "str") ? part_of(job, column, "indices") : NULL;
}

static bool is_column(const pl_job_entry *entry) {
    return entry->kind == PL_GROUP && pl_glob_covers(COLUMNS, entry->path);
}

static bool is_vaex(pl_job *job) {
    const pl_job_entry *columns = pl_job_find(job, COLUMNS);
    if (!columns || columns->kind != PL_GROUP)
        return false;
    bool has_mark =
        pl_has_text(pl_job_find(job, "/table"), "type", "table") || pl_entry_attribute(columns, "column_order");
    PL_EACH(entry, job->entries)
        has_mark = has_mark || (is_column(entry) && starts_of(job, entry));
    return has_mark;
}

static bool is_in_dictionary(const pl_job *job, const pl_job_entry *dataset) {
    const pl_job_entry *group = &job->entries.items[dataset->parent];
    return !strcmp(pl_last_name(group->path), "dictionary") &&
           pl_has_text(&job->entries.items[group->parent], "type", "dictionary_encoded");
}

/* vaex maps its files into memory, and reads chunks slowly or without their masks. */
static void keep_mappable(pl_job_entry *entry) {
    entry->stays_contiguous = true;
    entry->rewrites |= entry->old_spec && entry->old_spec->layout != PL_CHUNKED;
}

/* Times are stored as integers, and only this attribute has their unit. */
static void require_one_dtype(const pl_job_entry *dataset) {
    pl_merged_attribute *dtype = pl_entry_attribute(dataset, "dtype");
    if (dtype && !dtype->is_given)
        dtype->rule = PL_REFUSE_IF_DIFFERENT;
}

static void choose_for_column(pl_job *job, const pl_job_entry *column) {
    pl_job_entry *starts = starts_of(job, column), *data = part_of(job, column, "data");
    pl_job_entry *bitmap = part_of(job, column, "null_bitmap");
    const pl_job_entry *packed = starts ? starts : bitmap;
    if (job->selection && packed && pl_action_of(packed)->grows)
        pl_refuse(job, packed->seen->first_input, column,
                  "rows of vaex's strings and bitmaps cannot be extracted; --exclude leaves it out");
    if (!starts || !data || starts->rule.action != PL_JOIN)
        return;
    starts->rule = (pl_rule){.action = PL_INDPTR, .reason = REASON, .target = data->path};
    pl_job_explain(job, "%s is shifted by what the earlier inputs have in %s", starts->path, data->path);
}

static void choose_rules(pl_job *job) {
    if (!is_vaex(job))
        return;
    pl_claim(job, pl_job_find(job, COLUMNS), FORMAT);
    PL_EACH(entry, job->entries) {
        if (entry->kind != PL_DATASET || !pl_glob_covers(COLUMNS, entry->path))
            continue;
        if (entry->rule.action == PL_JOIN && is_in_dictionary(job, entry))
            entry->rule = (pl_rule){.action = PL_ONCE,
                                    .reason = "the dictionary of a column's codes",
                                    .advice = "export the column without one"};
        if (pl_action_of(entry)->grows)
            keep_mappable(entry);
        require_one_dtype(entry);
    }
    PL_EACH(entry, job->entries)
        if (is_column(entry))
            choose_for_column(job, entry);
}

/* Collective. */
static void settle_column(pl_job *job, const pl_job_entry *column) {
    static const int64_t FALSE = 0;
    const pl_job_entry *starts = starts_of(job, column), *rows = starts ? starts : part_of(job, column, "data");
    pl_job_entry *bitmap = part_of(job, column, "null_bitmap"), *mask = part_of(job, column, "mask");
    if (!rows || !pl_has_joined_axis(rows) || job->input_count == 1)
        return;
    if (mask && !starts && mask->rule.action == PL_JOIN && mask->spec->type->size <= (int64_t)sizeof FALSE)
        pl_fill_like(job, mask, rows, &FALSE);
    if (bitmap && bitmap->rule.action == PL_JOIN)
        pl_join_bitmap(job, bitmap, rows, REASON);
}

static void settle_values(pl_job *job) {
    const pl_job_entry *columns = pl_job_find(job, COLUMNS);
    PL_EACH(entry, job->entries)
        if (columns && columns->format == FORMAT && is_column(entry))
            settle_column(job, entry);
}

/* vaex describes a table by when it was written, unless its user has. */
static bool is_stamp(const pl_attribute *attribute, pl_action_id action) {
    static const char START[] = "file exported by vaex";
    const char *text = NULL;
    size_t length = 0;
    (void)action;
    return attribute->values && pl_attribute_text(attribute, &text, &length) && length >= strlen(START) &&
           !memcmp(text, START, strlen(START));
}

static const pl_known_attribute ATTRIBUTES[] = {{"description", PL_NOTE_IF_DIFFERENT, .applies = is_stamp}, {0}};

const pl_convention PL_VAEX = {.attributes = ATTRIBUTES, .choose_rules = choose_rules, .settle_values = settle_values};
