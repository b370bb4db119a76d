/* pandas' frames and series: recognising them, and uniting their categories. */
#include "concat/conventions/pandas.h"

#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "concat/plan/categories.h"
#include "concat/plan/naming.h"
#include "concat/verify/labels.h"
#include "core/collective.h"

#include <ctype.h>

static const char TYPE[] = "pandas_type";

static const struct {
    const char *type;
    const pl_pandas_format *format;
} FORMATS[] = {{"frame_table", &PL_PANDAS_TABLE},
               {"series_table", &PL_PANDAS_TABLE},
               {"frame", &PL_PANDAS_FIXED},
               {"series", &PL_PANDAS_FIXED}};

/* NULL for a type that pandas no longer has. */
static const pl_pandas_format *format_of(const pl_job_entry *storer) {
    for (int at = 0; at < PL_COUNT(FORMATS); at++)
        if (pl_attribute_is(&pl_entry_attribute(storer, TYPE)->value, TYPE, FORMATS[at].type))
            return FORMATS[at].format;
    return NULL;
}

static bool is_storer(const pl_job_entry *entry) {
    return entry->kind == PL_GROUP && pl_entry_attribute(entry, TYPE);
}

/* A rule for the whole group is the user's own way of joining it. */
static bool is_joined(pl_job *job, const pl_job_entry *entry) {
    return is_storer(entry) && !pl_rules_given(&job->rules, entry->path).given;
}

/* The storer whose format decides what becomes of the entry, or NULL. */
static const pl_job_entry *storer_of(pl_job *job, const pl_job_entry *entry) {
    const pl_job_entry *group = entry->kind == PL_DATASET ? &job->entries.items[entry->parent] : NULL;
    return group && !entry->rule.given && is_joined(job, group) && format_of(group) ? group : NULL;
}

const char *pl_pandas_kind(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    const char *text = "";
    size_t length = 0;
    if (!attribute || !pl_attribute_text(attribute, &text, &length))
        return "";
    bool lacks_unit = pl_attribute_is(attribute, attribute->name, "datetime64") ||
                      pl_attribute_is(attribute, attribute->name, "timedelta64");
    const char *kind = pl_arena_format(context, arena, "%.*s%s", (int)length, text, lacks_unit ? "[ns]" : "");
    return kind ? kind : "";
}

const char *pl_pandas_encoding(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    const char *given = pl_pandas_kind(context, arena, attribute);
    char *name = pl_arena_text(context, arena, given), *end = name;
    for (; name && *given; given++)
        if (isalnum((unsigned char)*given))
            *end++ = (char)tolower((unsigned char)*given);
    if (name)
        *end = 0;
    return name && *name && strcmp(name, "n") != 0 ? name : "utf8"; /* a pickled None is the default */
}

static bool are_alike(plait_context *context, pl_meaning_of *meaning, const pl_attribute *a, const pl_attribute *b) {
    if (!meaning)
        return b && pl_attributes_equal(context, a, b);
    pl_arena arena = {0};
    bool alike = !strcmp(meaning(context, &arena, a), meaning(context, &arena, b));
    pl_arena_clear(&arena);
    return alike;
}

void pl_require_alike(pl_job *job, const pl_job_entry *entry, const char *name, pl_meaning_of *meaning,
                      const char *what) {
    pl_merged_attribute *first = pl_entry_attribute(entry, name);
    if (!first || first->is_given || (first->differs_in == PL_NONE && first->absent_from == PL_NONE))
        return;
    first->rule = PL_KEEP_FIRST;
    PL_EACH(share, job->shares) {
        pl_object own;
        if (!pl_ok(job->context) || pl_find_in_input(job, share->input, entry->path, &own) || own.kind == PL_ABSENT)
            continue;
        if (!are_alike(job->context, meaning, &first->value, pl_find_attribute(own.attributes, name)))
            pl_refuse(job, share->input, entry, "differs from %s in %s (pandas' attribute '%s')",
                      job->inputs[first->input], what, name);
    }
}

static bool revise_scan(pl_job *job) {
    bool has_empty = false, again = false;
    PL_EACH(entry, job->entries)
        if (is_joined(job, entry) && format_of(entry) == &PL_PANDAS_FIXED && !pl_is_set_aside(entry))
            has_empty |= pl_set_empty_frames_aside(job, entry);
    return has_empty && !pl_settle_names(job, &again) && again;
}

/* Free its items. */
static pl_pandas_code_list list_codes(pl_job *job) {
    pl_pandas_code_list list = {0};
    PL_EACH(entry, job->entries)
        if (is_joined(job, entry) && format_of(entry))
            format_of(entry)->list_codes(job, entry, &list);
    return list;
}

static void refuse_other_axis(pl_job *job, const pl_job_entry *storer) {
    pl_refuse(job, storer->seen->first_input, storer,
              "is pandas' own, and can only get more rows; --format plain joins its arrays as plain data");
}

static void choose_for_storer(pl_job *job, pl_job_entry *storer) {
    const pl_pandas_format *format = format_of(storer);
    pl_require_alike(job, storer, TYPE, NULL, "its format, fixed or table, or in being a frame or a series");
    if (!format && storer->seen->input_count > 1)
        pl_refuse(job, storer->seen->first_input, storer,
                  "is a pandas %s, which cannot be joined; --format plain joins its arrays as plain data",
                  pl_entry_text(job->context, &job->arena, storer, TYPE));
    if (job->options.new_dimension || job->tiling)
        refuse_other_axis(job, storer);
    if (format)
        format->check_storer(job, storer);
}

static void choose_for_array(pl_job *job, const pl_job_entry *storer, pl_job_entry *array) {
    if (array->axis)
        refuse_other_axis(job, storer);
    format_of(storer)->choose_rule(job, storer, array);
}

static void choose_rules(pl_job *job) {
    PL_EACH(entry, job->entries) {
        if (is_storer(entry))
            pl_claim(job, entry, "pandas");
        if (is_storer(entry) && pl_is_set_aside(entry))
            pl_leave_out(job, entry, false);
        if (is_joined(job, entry))
            choose_for_storer(job, entry);
        else if (storer_of(job, entry))
            choose_for_array(job, storer_of(job, entry), entry);
    }
    pl_compare_pandas_columns(job);
    pl_pandas_code_list list = list_codes(job);
    PL_EACH(column, list)
        pl_expect_labels(column->labels);
    free(list.items);
}

static pl_label_place place_of(const pl_pandas_codes *column) {
    return (pl_label_place){column->labels->path, .member = column->member ? "values" : NULL};
}

/* Collective. Releases before 3.0 query a column as if its categories were sorted, and slices of a MultiIndex need
 * that. */
static void settle_column(pl_job *job, const pl_pandas_codes *column, pl_labels *labels) {
    if (column->is_ordered)
        pl_rank_labels(job, labels);
    else
        pl_sort_labels(job, labels);
    if (!pl_ok(job->context))
        return;
    if (column->member)
        pl_store_pandas_categories(job, column->labels, labels);
    else
        pl_store_labels(job, column->labels, labels);
    pl_recode(job, column->codes, column->member, labels);
    if (labels->differs_in != PL_NONE)
        pl_job_explain(job, "%s: the inputs' labels are united, and the codes in %s follow them", column->labels->path,
                       column->codes->path);
}

static void settle_values(pl_job *job) {
    pl_pandas_code_list list = list_codes(job);
    pl_labels *labels = pl_allocate_zeroed(job->context, list.count, sizeof *labels);
    for (int64_t at = 0; labels && at < list.count; at++)
        labels[at].place = place_of(&list.items[at]);
    bool are_united = !pl_agree(job->context) && labels && list.count && !pl_unite_labels(job, labels, list.count);
    for (int64_t at = 0; are_united && at < list.count; at++)
        settle_column(job, &list.items[at], &labels[at]);
    PL_EACH(entry, job->entries)
        if (storer_of(job, entry) && pl_ok(job->context))
            format_of(storer_of(job, entry))->mend(job, entry);
    free(labels);
    free(list.items);
}

static void verify_meaning(pl_verifier *verify) {
    pl_pandas_code_list list = list_codes(verify->job);
    PL_EACH(column, list) {
        pl_label_place place = place_of(column);
        pl_verify_labels(verify, column->codes, column->member, &place);
    }
    free(list.items);
}

static const pl_known_attribute ATTRIBUTES[] = {{"pandas_version", .rule = PL_KEEP_FIRST}, {0}};

const pl_convention PL_PANDAS = {.attributes = ATTRIBUTES,
                                 .revise_scan = revise_scan,
                                 .choose_rules = choose_rules,
                                 .settle_values = settle_values,
                                 .verify_meaning = verify_meaning};
