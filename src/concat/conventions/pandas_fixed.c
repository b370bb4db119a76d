/* pandas' fixed format. `axis0` and `blockN_items` label a frame's columns; its rows are in `axis1` and
 * `blockN_values`, and a series' in `index` and `values`. A MultiIndex has NAME_levelN, and codes in NAME_labelN. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/pandas.h"
#include "concat/conventions/pickles.h"
#include "concat/plan/attributes.h"
#include "core/collective.h"

#include <fnmatch.h>
#include <string.h>

static const char SET_ASIDE[] = " (empty)", COLUMN_LABELS[] = "the labels of pandas' columns";

static bool is_named(const pl_job_entry *entry, const char *glob) {
    return !fnmatch(glob, pl_last_name(entry->path), 0);
}

static bool labels_columns(const pl_job_entry *array) {
    return is_named(array, "axis0*") || is_named(array, "block*_items*");
}

static bool is_pickled(const pl_job_entry *array) {
    return pl_entry_attribute(array, "PSEUDOATOM");
}

static pl_job_entry *find_array(pl_job *job, const pl_job_entry *storer, const char *name) {
    const char *path = pl_child_path(job->context, &job->arena, storer->path, name, "");
    pl_job_entry *array = path ? pl_job_find(job, path) : NULL;
    return array && array->kind == PL_DATASET ? array : NULL;
}

/* Empty frames. */

bool pl_is_set_aside(const pl_job_entry *storer) {
    const char *ending = strstr(pl_last_name(storer->path), SET_ASIDE);
    return ending && !strcmp(ending, SET_ASIDE);
}

/* The array that has an attribute `shape` where there are no rows. NULL if no input's has. */
static const pl_job_entry *find_sign_of_emptiness(pl_job *job, const pl_job_entry *storer) {
    const char *const indexes[] = {"axis1", "axis1_label0", "index", "index_label0"};
    for (int at = 0; at < PL_COUNT(indexes); at++) {
        const pl_job_entry *index = find_array(job, storer, indexes[at]);
        if (index && pl_entry_attribute(index, "shape"))
            return index;
    }
    return NULL;
}

static bool is_empty_in(pl_job *job, const pl_job_entry *index, int64_t input) {
    pl_object own;
    return !pl_find_in_input(job, input, index->path, &own) && own.kind == PL_DATASET &&
           pl_find_attribute(own.attributes, "shape");
}

/* If all are empty, the first stays. */
bool pl_set_empty_frames_aside(pl_job *job, const pl_job_entry *storer) {
    const pl_job_entry *index = find_sign_of_emptiness(job, storer);
    if (!index || storer->seen->input_count < 2)
        return false;
    bool are_all_empty = index->seen->input_count == storer->seen->input_count &&
                         pl_entry_attribute(index, "shape")->absent_from == PL_NONE;
    if (job->options.append && !are_all_empty && is_empty_in(job, index, 0))
        pl_refuse(job, 0, storer, "is an empty frame of pandas' fixed format, which cannot grow; join the files anew");
    const char *aside = pl_job_text(job, "%s%s", storer->path, SET_ASIDE);
    PL_EACH(share, job->shares)
        if ((!are_all_empty || share->input != storer->seen->first_input) && is_empty_in(job, index, share->input))
            pl_set_rename(job, (pl_rename){share->input, storer->path, aside, .kind = PL_MOVED});
    return true;
}

/* Choosing rules. */

static void check_array(pl_job *job, const pl_job_entry *array) {
    const pl_merged_attribute *class = pl_entry_attribute(array, "index_class");
    pl_require_alike(job, array, "kind", pl_pandas_kind, "the type or unit of an index");
    pl_require_alike(job, array, "index_class", pl_pandas_kind, "the type of an index");
    pl_require_alike(job, array, "value_type", pl_pandas_kind, "the type or unit of a column");
    pl_require_alike(job, array, "tz", pl_plain_pickle, "a time zone");
    pl_require_alike(job, array, "transposed", NULL, "the order of its axes");
    if (class && pl_attribute_is(&class->value, "index_class", "period"))
        pl_require_alike(job, array, "freq", pl_plain_pickle, "the period of its index");
    /* These tell only whether it is compressed. */
    pl_keep_first_attribute(array, "CLASS");
    pl_keep_first_attribute(array, "VERSION");
    pl_keep_first_attribute(array, "FLAVOR");
}

static void check_storer(pl_job *job, const pl_job_entry *storer) {
    pl_require_alike(job, storer, "nblocks", NULL, PL_PANDAS_COLUMNS);
    pl_require_alike(job, storer, "encoding", pl_pandas_encoding, "the encoding of its strings");
    PL_EACH(merged, storer->attributes) {
        const char *name = merged->value.name;
        if (!fnmatch("*_variety", name, 0) || !fnmatch("*_nlevels", name, 0))
            pl_require_alike(job, storer, name, NULL, "the levels of an index");
    }
    pl_job_explain(job, "%s: the rows of pandas' fixed format are joined, and the labels of its columns kept once",
                   storer->path);
}

static void refuse_if_pickled(pl_job *job, const pl_job_entry *storer, const pl_job_entry *array) {
    const pl_merged_attribute *pickled = pl_entry_attribute(array, "PSEUDOATOM");
    if (pickled && (storer->seen->input_count > 1 || job->selection))
        pl_refuse(job, pickled->input, array,
                  "holds strings or other objects that pandas has pickled, and so cannot be joined; write the frame "
                  "with format='table'. --format plain joins it as plain data");
}

static void choose_rule(pl_job *job, const pl_job_entry *storer, pl_job_entry *array) {
    if (labels_columns(array))
        array->rule = (pl_rule){.action = PL_ONCE, .reason = COLUMN_LABELS, .advice = "only equal columns join"};
    else
        refuse_if_pickled(job, storer, array);
    check_array(job, array);
}

void pl_compare_pandas_columns(pl_job *job) {
    PL_LIST(pl_labels) lists = {0};
    PL_EACH(array, job->entries)
        if (array->rule.reason == COLUMN_LABELS && !is_pickled(array) && !pl_entry_attribute(array, "shape"))
            (void)PL_PUSH(job->context, &lists, (pl_labels){.place.path = array->path});
    if (!pl_agree(job->context) && lists.count && !pl_unite_labels(job, lists.items, lists.count))
        PL_EACH(labels, lists)
            if (labels->differs_in != PL_NONE)
                pl_refuse(job, labels->differs_in, pl_job_find(job, labels->place.path), "differs from %s in %s",
                          job->inputs[labels->first_input], PL_PANDAS_COLUMNS);
    free(lists.items);
}

static void list_codes(pl_job *job, const pl_job_entry *storer, pl_pandas_code_list *list) {
    const char *index = pl_entry_attribute(storer, "axis1_nlevels") ? "axis1" : "index";
    for (int level = 0; pl_ok(job->context); level++) {
        pl_job_entry *codes = find_array(job, storer, pl_job_text(job, "%s_label%d", index, level));
        pl_job_entry *labels = find_array(job, storer, pl_job_text(job, "%s_level%d", index, level));
        if (!codes || !labels)
            return;
        if (!codes->rule.given && !labels->rule.given && !is_pickled(labels) && !pl_entry_attribute(labels, "shape"))
            (void)PL_PUSH(job->context, list, (pl_pandas_codes){.codes = codes, .labels = labels});
    }
}

/* pandas believes the frequency of instants without looking at them. */
static void forget_frequency(pl_job *job, pl_job_entry *array) {
    const pl_merged_attribute *class = pl_entry_attribute(array, "index_class");
    bool has_periods = class && pl_attribute_is(&class->value, "index_class", "period");
    if (!has_periods && pl_entry_attribute(array, "freq") && (array->seen->input_count > 1 || job->selection))
        pl_settle_text(&job->catalog, array, "freq", "N.");
}

static void mend(pl_job *job, pl_job_entry *array) {
    if (labels_columns(array))
        return;
    forget_frequency(job, array);
    /* pandas' own arrays cannot grow. */
    const pl_spec *old = array->old_spec;
    array->rewrites |= old && (!(old->unlimited & 1U) || !pl_type_equal(old->type, array->spec->type));
}

const pl_pandas_format PL_PANDAS_FIXED = {check_storer, choose_rule, list_codes, mend};
