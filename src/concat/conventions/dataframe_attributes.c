/* The attributes by which anndata reads a dataframe: its list of columns, and each element's encoding. */
#include "concat/conventions/dataframes.h"
#include "concat/plan/attributes.h"

static void set_encoding(pl_job *job, pl_job_entry *entry, const char *type, const char *version) {
    pl_settle_text(&job->catalog, entry, "encoding-type", type);
    pl_settle_text(&job->catalog, entry, "encoding-version", version);
}

static void describe_array(pl_job *job, const char *path) {
    pl_job_entry *array = pl_job_find(job, path);
    if (!array || array->kind != PL_DATASET || array->spec->type->kind == PL_COMPOUND)
        return;
    set_encoding(job, array, pl_type_is_text(array->spec->type) ? "string-array" : "array", "0.2.0");
    pl_entry_drop_attribute(array, pl_entry_attribute(array, "categories"));
    pl_entry_drop_attribute(array, pl_entry_attribute(array, "ordered"));
}

/* Where no input has categories, the first one's word stands. */
static void describe_order(pl_job *job, const pl_frame_column *column, pl_job_entry *entry) {
    static const int8_t VALUES[] = {false, true};
    pl_attribute ordered = {"ordered", &PL_H5PY_BOOLEAN, PL_SPACE_SCALAR, .count = 1,
                            .values = &VALUES[column->ordered_in != PL_NONE]};
    if (column->ordered_in == PL_NONE && column->unordered_in == PL_NONE && pl_entry_attribute(entry, "ordered"))
        pl_keep_first_attribute(entry, "ordered");
    else
        pl_settle_attribute(job->context, entry, &ordered);
}

static const char *nullable_type(const pl_type *values) {
    if (pl_type_is_text(values))
        return "nullable-string-array";
    return values->kind == PL_ENUM ? "nullable-boolean" : "nullable-integer";
}

static void describe_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column) {
    pl_job_entry *top = pl_job_find(job, column->path), *values = pl_job_find(job, pl_values_path(job, column));
    pl_job_entry *categories = pl_job_find(job, pl_categories_path(job, frame, column));
    if (column->encoding == PL_AS_OLD_CATEGORICAL && categories)
        describe_order(job, column, categories);
    if (frame->stays_old || !top || !values)
        return;
    describe_array(job, values->path);
    if (column->encoding == PL_AS_NULLABLE) {
        set_encoding(job, top, nullable_type(values->spec->type), "0.1.0");
        pl_keep_first_attribute(top, "na-value");
        describe_array(job, pl_job_text(job, "%s/mask", column->path));
    } else if (column->encoding == PL_AS_CATEGORICAL) {
        set_encoding(job, top, "categorical", "0.2.0");
        pl_entry_drop_attribute(top, pl_entry_attribute(top, "na-value"));
        describe_order(job, column, top);
        describe_array(job, pl_categories_path(job, frame, column));
    }
}

static void list_columns(pl_job *job, const pl_dataframe *frame, pl_job_entry *group) {
    const char **names = pl_arena_allocate(job->context, &job->arena, frame->columns.count, sizeof *names);
    int64_t *count = pl_arena_allocate(job->context, &job->arena, 1, sizeof *count);
    if (!names || !count)
        return;
    PL_EACH(column, frame->columns)
        if (column->position != PL_NONE && !column->is_dropped)
            names[(*count)++] = pl_column_name(frame, column);
    pl_settle_attribute(job->context, group,
                        &(pl_attribute){"column-order", pl_type_native(PLAIT_TYPE_STRING), PL_SPACE_SIMPLE, .rank = 1,
                                        .shape = count, .count = *count, .values = (const void *)names});
}

void pl_describe_dataframe(pl_job *job, const pl_dataframe *frame) {
    pl_job_entry *group = pl_job_find(job, frame->path);
    if (!frame->stays_old)
        set_encoding(job, group, "dataframe", "0.2.0");
    pl_keep_first_attribute(group, "_index");
    list_columns(job, frame, group);
    PL_EACH(column, frame->columns)
        if (!column->is_dropped)
            describe_column(job, frame, column);
}
