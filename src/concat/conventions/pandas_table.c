/* pandas' table format. The storer's dataset `table` has a member for each block of columns, and only its attributes
 * say which columns those are and what their values mean. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/pandas.h"
#include "concat/conventions/pickles.h"
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "type/scalars.h"

#include <inttypes.h>

static bool is_table(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && !strcmp(pl_last_name(entry->path), "table") &&
           entry->seen->largest->type->kind == PL_COMPOUND;
}

/* NULL unless the storer has one whose rows are joined. */
static pl_job_entry *table_of(pl_job *job, const pl_job_entry *storer) {
    const char *path = pl_child_path(job->context, &job->arena, storer->path, "table", "");
    pl_job_entry *table = path ? pl_job_find(job, path) : NULL;
    return table && is_table(table) && !table->rule.given ? table : NULL;
}

static const char *attribute_name(pl_job *job, const pl_member *member, const char *ending) {
    return pl_job_text(job, "%s_%s", member->name, ending);
}

static bool starts_with(const char *text, const char *start) {
    return text && !strncmp(text, start, strlen(start));
}

static bool names_text(const char *dtype) {
    return starts_with(dtype, "bytes") || starts_with(dtype, "string");
}

static bool names_number(const char *dtype) {
    return starts_with(dtype, "int") || starts_with(dtype, "uint") || starts_with(dtype, "float");
}

/* Meanings of attributes. */

static const char *dtype_family(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    const char *dtype = pl_pandas_kind(context, arena, attribute);
    return names_text(dtype) ? "text" : names_number(dtype) ? "number" : dtype;
}

static const char *categorical_or_not(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    return strcmp(pl_pandas_kind(context, arena, attribute), "category") != 0 ? "" : "category";
}

/* It has an entry for each member. The frequency of periods is their unit. */
static const char *info_of_others(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    return pl_sorted_pickle(context, arena, pl_plain_pickle(context, arena, attribute));
}

/* pandas drops a frequency that the instants do not keep. */
static const char *info_of_instants(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    const char *plain = pl_plain_pickle(context, arena, attribute);
    return pl_sorted_pickle(context, arena, pl_pickle_without(context, arena, plain, "freq"));
}

/* Choosing rules. */

static bool have_same_members(const pl_type *a, const pl_type *b) {
    bool same = b->kind == PL_COMPOUND && a->member_count == b->member_count;
    for (int at = 0; same && at < a->member_count; at++)
        same = pl_type_member(b, a->members[at].name, at);
    return same;
}

static void check_members(pl_job *job, const pl_job_entry *table) {
    const pl_variant *first = table->seen->variants.items;
    PL_EACH(variant, table->seen->variants)
        if (!have_same_members(table->seen->largest->type, variant->spec->type)) {
            const pl_variant *odd = variant == first ? first + 1 : variant;
            pl_refuse(job, odd->input, table, "differs from %s in %s, or in its data columns",
                      job->inputs[first->input], PL_PANDAS_COLUMNS);
            return;
        }
    const pl_type *type = table->seen->largest->type;
    for (const pl_member *member = type->members; member < type->members + type->member_count; member++) {
        bool is_index = !pl_entry_attribute(table, attribute_name(job, member, "dtype"));
        pl_require_alike(job, table, attribute_name(job, member, "kind"), is_index ? pl_pandas_kind : pl_plain_pickle,
                         is_index ? "the type or unit of its index" : PL_PANDAS_COLUMNS);
        pl_require_alike(job, table, attribute_name(job, member, "meta"), categorical_or_not,
                         "whether a column is categorical");
        pl_require_alike(job, table, attribute_name(job, member, "dtype"), dtype_family,
                         "the type or unit of a column");
    }
}

/* The members say which columns they hold, so the first input's order of them does for all. */
static void check_storer(pl_job *job, const pl_job_entry *storer) {
    pl_require_alike(job, storer, "table_type", NULL, "its kind of table");
    pl_require_alike(job, storer, "index_cols", pl_plain_pickle, "its index");
    pl_require_alike(job, storer, "levels", pl_plain_pickle, "the levels of its index");
    pl_require_alike(job, storer, "nan_rep", pl_pandas_kind, "the text that stands for a missing string");
    pl_require_alike(job, storer, "encoding", pl_pandas_encoding, "the encoding of its strings");
    pl_keep_first_attribute(storer, "non_index_axes");
    pl_keep_first_attribute(storer, "values_cols");
    pl_keep_first_attribute(storer, "data_columns");
    pl_keep_first_attribute(storer, "errors");
}

static void choose_rule(pl_job *job, const pl_job_entry *storer, pl_job_entry *table) {
    if (!is_table(table))
        return;
    const char *index = pl_entry_text(job->context, &job->arena, table, "index_kind");
    bool has_instants = starts_with(index, "datetime64") || starts_with(index, "timedelta64");
    check_members(job, table);
    pl_require_alike(job, storer, "info", has_instants ? info_of_instants : info_of_others,
                     "a time zone, the name or period of its index, or whether categories are ordered");
}

/* Categories. */

static bool is_ordered(pl_job *job, const pl_job_entry *storer, const pl_member *member) {
    const pl_merged_attribute *info = pl_entry_attribute(storer, "info");
    pl_arena arena = {0};
    const char *plain = pl_plain_pickle(job->context, &arena, info ? &info->value : NULL);
    bool ordered =
        strstr(plain, "Vordered\nI01\n") && !strstr(plain, pl_job_text(job, "V%s\n(dVordered\nI00\n", member->name));
    pl_arena_clear(&arena);
    return ordered;
}

/* A column that is missing in every row has no table of categories. */
static void list_codes(pl_job *job, const pl_job_entry *storer, pl_pandas_code_list *list) {
    pl_job_entry *table = table_of(job, storer);
    const pl_type *type = table ? table->seen->largest->type : NULL;
    for (int at = 0; type && at < type->member_count; at++) {
        const pl_member *member = &type->members[at];
        const pl_merged_attribute *meta = pl_entry_attribute(table, attribute_name(job, member, "meta"));
        if (!meta || !pl_attribute_is(&meta->value, meta->value.name, "category"))
            continue;
        const char *path = pl_job_text(job, "%s/meta/%s/meta/table", storer->path[1] ? storer->path : "", member->name);
        pl_job_entry *labels = pl_job_find(job, path);
        if (!labels && pl_is_left_out(job, path))
            pl_refuse(job, table->seen->first_input, table, "needs its categories, %s, which are left out", path);
        if (labels && labels->kind == PL_DATASET && !labels->rule.given)
            (void)PL_PUSH(job->context, list,
                          (pl_pandas_codes){table, labels, member->name, is_ordered(job, storer, member)});
    }
}

void pl_store_pandas_categories(pl_job *job, pl_job_entry *table, const pl_labels *labels) {
    const pl_type *number = pl_type_native(PLAIT_TYPE_INT64);
    pl_member members[] = {{"index", number, .offset = 0}, {"values", labels->type, .offset = number->size}};
    pl_type row = {.kind = PL_COMPOUND,
                   .size = number->size + labels->type->size,
                   .member_count = PL_COUNT(members),
                   .members = members};
    char *rows = pl_arena_allocate(job->context, &job->arena, labels->count, (size_t)row.size);
    const int64_t *count = pl_arena_copy(job->context, &job->arena, &labels->count, sizeof *count);
    if (!rows || !count)
        return;
    for (int64_t code = 0; code < *count; code++)
        pl_store_integer(number, code, rows + code * row.size);
    pl_copy_spaced(*count, labels->type->size, labels->values, labels->type->size, rows + number->size, row.size);
    pl_set_values(job, table, "the union of the inputs' categories", &row, 1, count, rows);
    pl_entry_set_attribute(job->context, table,
                           &(pl_attribute){"NROWS", number, PL_SPACE_SCALAR, .count = 1, .values = count});
}

/* pandas casts a member to the type that is named, which would cut wider values. */
static void mend_dtype(pl_job *job, pl_job_entry *table, const pl_member *member) {
    const char *name = attribute_name(job, member, "dtype");
    const char *dtype = pl_entry_text(job->context, &job->arena, table, name), *family = NULL;
    const pl_type *type = member->type->kind == PL_ARRAY ? member->type->base : member->type;
    if (names_text(dtype) && type->kind == PL_FIXED_STRING)
        family = starts_with(dtype, "bytes") ? "bytes" : "string";
    else if (names_number(dtype) && (type->kind == PL_INTEGER || type->kind == PL_FLOAT))
        family = type->kind == PL_FLOAT ? "float" : type->is_signed ? "int" : "uint";
    if (family)
        pl_settle_text(&job->catalog, table, name, pl_job_text(job, "%s%" PRId64, family, 8 * type->size));
}

static void mend(pl_job *job, pl_job_entry *table) {
    if (!is_table(table))
        return;
    const pl_type *type = table->spec->type;
    for (int at = 0; at < type->member_count; at++)
        mend_dtype(job, table, &type->members[at]);
    table->rewrites |= table->old_spec && !pl_type_equal(table->old_spec->type, type);
    if (pl_has_joined_axis(table))
        pl_job_explain(job, "%s: the rows of pandas' table are joined", table->path);
}

const pl_pandas_format PL_PANDAS_TABLE = {check_storer, choose_rule, list_codes, mend};
