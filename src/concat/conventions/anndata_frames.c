/* AnnData's dataframes along cells: `obs`, and those in `obsm`. dataframes.h has the parts. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/dataframes.h"
#include "concat/plan/attributes.h"
#include "concat/plan/label_keys.h"
#include "concat/plan/naming.h"
#include "concat/verify/labels.h"
#include "core/collective.h"

/* So many of the first inputs, and of their first rows, are searched for a cell's name that repeats. */
enum {
    SAMPLED_INPUTS = 4,
    SAMPLED_ROWS = 1 << 14
};

static bool has_text(const pl_job_entry *entry, const char *name, const char *text) {
    const pl_merged_attribute *merged = entry ? pl_entry_attribute(entry, name) : NULL;
    return merged && pl_attribute_is(&merged->value, name, text);
}

static const char *parent_of(pl_job *job, const char *path) {
    const char *parent = pl_parent_path(job->context, &job->arena, path);
    return parent ? parent : "/";
}

static bool is_part_of_anndata(pl_job *job, const char *path, const char *name) {
    if (strcmp(pl_last_name(path), name) != 0 || strstr(path, "/uns/"))
        return false;
    const char *top = parent_of(job, path);
    return !top[1] || has_text(pl_job_find(job, top), "encoding-type", "anndata");
}

/* With --include, a group may be there only because it was searched. */
static bool is_wanted(pl_job *job, const pl_job_entry *group) {
    size_t length = strlen(group->path);
    PL_EACH(entry, job->entries)
        if (entry->included && !strncmp(entry->path, group->path, length) &&
            (!entry->path[length] || entry->path[length] == '/'))
            return true;
    return false;
}

static bool is_joined_frame(pl_job *job, const pl_job_entry *entry, bool is_obs) {
    if (entry->kind != PL_GROUP || !entry->path[1] || !has_text(entry, "encoding-type", "dataframe"))
        return false;
    bool is_along_cells = is_obs ? is_part_of_anndata(job, entry->path, "obs")
                                 : is_part_of_anndata(job, parent_of(job, entry->path), "obsm");
    return is_along_cells && is_wanted(job, entry) && !pl_rules_given(&job->rules, entry->path).given;
}

/* Revising the scan. */

/* A column is nothing without the index, nor an old categorical without its categories. */
static bool include_what_is_needed(pl_job *job, const pl_job_entry *group) {
    const char *const names[] = {pl_entry_text(job->context, &job->arena, group, "_index"), "__categories"};
    bool is_news = false;
    for (int at = 0; at < PL_COUNT(names) && job->rules.has_includes && !group->included; at++)
        if (names[at])
            is_news |= pl_rules_add(job->context, &job->arena, &job->rules, PL_INCLUDES,
                                    pl_job_text(job, "%s/%s", group->path, names[at]));
    return is_news;
}

static const pl_dataframe *find_cells(pl_job *job, const char *path) {
    const char *obs = pl_child_path(job->context, &job->arena, parent_of(job, parent_of(job, path)), "obs", "");
    const pl_dataframe *frame = job->dataframes;
    while (frame && obs && strcmp(frame->path, obs) != 0)
        frame = frame->next;
    return frame;
}

static void choose_encodings(pl_job *job, pl_dataframe *frame) {
    const pl_job_entry *group = pl_job_find(job, frame->path);
    PL_EACH_COLUMN(column, frame)
    column->encoding = pl_choose_column_encoding(job, column);
    pl_add_source_columns_to(job, frame);
    frame->stays_old = has_text(group, "encoding-version", "0.1.0") &&
                       pl_entry_attribute(group, "encoding-version")->differs_in == PL_NONE;
    PL_EACH_COLUMN(column, frame) {
        column->is_dropped = pl_has_form(column, PL_NO_COLUMN) && job->options.missing == PLAIT_MISSING_DROP;
        frame->stays_old &= column->encoding < PL_AS_NULLABLE;
    }
    PL_EACH_COLUMN(column, frame)
    if (column->encoding == PL_AS_OLD_CATEGORICAL && !frame->stays_old)
        column->encoding = PL_AS_CATEGORICAL;
}

static void move_columns(pl_job *job, const pl_dataframe *frame) {
    for (int64_t own = 0; own < job->shares.count; own++)
        PL_EACH_COLUMN(column, frame)
    pl_move_column(job, frame, column, job->shares.items[own].input,
                   column == frame->index ? frame->index_paths[own] : column->path);
}

/* Collective. */
static void add_frame(pl_job *job, const pl_job_entry *group, bool is_obs) {
    pl_dataframe frame = {.next = job->dataframes, .path = pl_job_text(job, "%s", group->path)};
    if (pl_survey_dataframe(job, &frame, is_obs ? NULL : find_cells(job, frame.path)))
        return;
    choose_encodings(job, &frame);
    job->dataframes = pl_arena_copy(job->context, &job->arena, &frame, sizeof frame);
    if (pl_ok(job->context))
        move_columns(job, &frame);
}

static bool revise_scan(pl_job *job) {
    bool again = false;
    job->dataframes = NULL;
    if (job->options.new_dimension || job->options.tiles || job->options.tile_offset)
        return false;
    PL_EACH(entry, job->entries)
        if (is_joined_frame(job, entry, true) || is_joined_frame(job, entry, false))
            again |= include_what_is_needed(job, entry);
    if (again)
        return true;
    for (int is_obs = 1; is_obs >= 0; is_obs--)
        PL_EACH(entry, job->entries)
            if (is_joined_frame(job, entry, is_obs))
                add_frame(job, entry, is_obs);
    return !pl_settle_names(job, &again) && again;
}

/* Choosing rules. */

/* Returns whether the frame stays. Filling it would need its index, which is the cells' names. */
static bool settle_absence(pl_job *job, const pl_dataframe *frame, pl_job_entry *group) {
    if (frame->absent_from == PL_NONE)
        return true;
    if (job->options.missing != PLAIT_MISSING_DROP)
        pl_refuse(job, frame->absent_from, group,
                  "is missing, but %s has this dataframe; --missing drop or --exclude leaves it out",
                  job->inputs[group->seen->first_input]);
    pl_job_explain(job, "%s is left out, as some inputs lack it", frame->path);
    pl_leave_out(job, group, true);
    return false;
}

static void settle_gap(pl_job *job, const pl_frame_column *column) {
    pl_job_entry *entry = pl_job_find(job, column->path);
    if (!entry || !pl_has_form(column, PL_NO_COLUMN))
        return;
    if (job->options.missing != PLAIT_MISSING_FILL && !column->is_dropped)
        pl_refuse(job, column->first_with[PL_NO_COLUMN], entry,
                  "is missing, but %s has this column; --missing fill gives these cells missing values, and --missing "
                  "drop leaves it out",
                  job->inputs[column->position >> PL_POSITION_BITS]);
    pl_job_explain(job, "%s %s", column->path,
                   column->is_dropped ? "is left out, as some inputs lack it"
                                      : "gets missing values where inputs lack it");
    if (column->is_dropped)
        pl_leave_out(job, entry, true);
}

/* They have moved to their columns, or those are left out. */
static void leave_out_unused_categories(pl_job *job, const pl_dataframe *frame) {
    pl_job_entry *old = pl_job_find(job, pl_job_text(job, "%s/__categories", frame->path));
    if (old && !frame->stays_old)
        pl_leave_out(job, old, true);
    PL_EACH(entry, job->entries) {
        if (!old || entry->kind != PL_DATASET || entry->parent != old - job->entries.items)
            continue;
        const char *column = pl_job_text(job, "%s/%s", frame->path, pl_last_name(entry->path));
        if (!pl_job_find(job, column))
            pl_leave_out(job, entry, !pl_is_left_out(job, column));
    }
}

static void choose_rules(pl_job *job) {
    for (pl_dataframe **link = &job->dataframes; *link;) {
        pl_job_entry *group = pl_job_find(job, (*link)->path);
        if (group)
            pl_claim(job, group, "AnnData");
        if (group && settle_absence(job, *link, group))
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
    for (const pl_dataframe *frame = job->dataframes; frame; frame = frame->next) {
        PL_EACH_COLUMN(column, frame) {
            settle_gap(job, column);
            if (!column->is_dropped && pl_ok(job->context))
                pl_prepare_column(job, frame, column);
        }
        leave_out_unused_categories(job, frame);
        pl_take_source_columns(job, frame);
    }
}

/* Settling values. */

static void explain_categories(pl_job *job, const pl_frame_column *column, const pl_labels *labels) {
    if (column->names_source)
        pl_job_explain(job, "%s is added: a categorical of the inputs' names", column->path);
    else if (labels->differs_in != PL_NONE)
        pl_job_explain(job, "%s: the inputs' categories are united, and each cell keeps its own", column->path);
}

/* Collective. */
static void settle_frame(pl_job *job, const pl_dataframe *frame) {
    pl_labels *lists = pl_allocate_zeroed(job->context, frame->column_count, sizeof *lists);
    pl_job_entry *codes = NULL;
    pl_label_place place;
    int64_t count = 0;
    PL_EACH_COLUMN(column, frame)
    if (lists && pl_find_categories(job, frame, column, &codes, &place))
        lists[count++] = (pl_labels){place, .merges_repeats = true};
    pl_labels *next = pl_unite_labels(job, lists, count) ? NULL : lists;
    PL_EACH_COLUMN(column, frame) {
        if (!next || column->is_dropped || pl_agree(job->context))
            continue;
        pl_labels *labels = pl_find_categories(job, frame, column, &codes, &place) ? next++ : NULL;
        pl_settle_column(job, frame, column, labels);
        if (labels)
            explain_categories(job, column, labels);
    }
    if (pl_ok(job->context))
        pl_describe_dataframe(job, frame);
    free(lists);
}

typedef struct name_search {
    plait_context *context;
    pl_map inputs; /* by name */
    int64_t input, earlier;
} name_search;

static void look_for_name(void *state, pl_buffer *key) {
    name_search *search = state;
    int64_t known = pl_map_get(&search->inputs, key->items, (size_t)key->count);
    if (known == PL_NONE)
        pl_map_set(search->context, &search->inputs, key->items, (size_t)key->count, search->input);
    else if (known != search->input)
        search->earlier = known;
}

/* Barcodes repeat between samples, so where names repeat at all, the first inputs nearly always show it. */
static void note_repeated_names(pl_job *job, const pl_dataframe *obs) {
    pl_label_place place = {.path = pl_values_path(job, obs->index)};
    name_search search = {.context = job->context, .earlier = PL_NONE};
    int64_t end = obs->index->encoding == PL_AS_ARRAY || obs->index->encoding == PL_AS_NULLABLE
                      ? pl_min(job->input_count, SAMPLED_INPUTS)
                      : 0;
    for (; search.input < end && end > 1 && search.earlier == PL_NONE && pl_ok(job->context); search.input++) {
        pl_object names;
        pl_h5_file *file = pl_find_labels(job, &place, search.input, &names);
        if (!file)
            continue;
        names.rows = pl_min(names.rows, SAMPLED_ROWS);
        pl_each_label_key(job->context, file, &names, NULL, look_for_name, &search);
    }
    if (search.earlier != PL_NONE)
        pl_job_note(job, "%s: cells have the same names as in %s; anndata's obs_names_make_unique tells them apart",
                    job->inputs[search.input - 1], job->inputs[search.earlier]);
    pl_map_clear(&search.inputs);
}

static void settle_values(pl_job *job) {
    for (const pl_dataframe *frame = job->dataframes; frame; frame = frame->next) {
        settle_frame(job, frame);
        if (job->context->rank == 0 && !job->verifying && is_part_of_anndata(job, frame->path, "obs"))
            note_repeated_names(job, frame);
    }
}

static void verify_meaning(pl_verifier *verify) {
    pl_job_entry *codes = NULL;
    pl_label_place labels;
    for (const pl_dataframe *frame = verify->job->dataframes; frame; frame = frame->next)
        PL_EACH_COLUMN(column, frame)
    if (pl_find_categories(verify->job, frame, column, &codes, &labels))
        pl_verify_labels(verify, codes, NULL, &labels);
}

const pl_convention PL_ANNDATA_FRAMES = {.revise_scan = revise_scan,
                                         .choose_rules = choose_rules,
                                         .settle_values = settle_values,
                                         .verify_meaning = verify_meaning};
