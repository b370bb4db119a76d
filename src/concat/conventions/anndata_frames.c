/* AnnData's dataframes along cells: `obs`, and those in `obsm`. dataframes.h has the parts. */
#include "concat/cells/cells.h"
#include "concat/conventions/conventions.h"
#include "concat/conventions/dataframes.h"
#include "concat/plan/attributes.h"
#include "concat/plan/naming.h"
#include "concat/verify/labels.h"
#include "core/collective.h"

static const char FORMAT[] = "AnnData";
static const char CELLS[] = "/obs";

/* With --include, a group may be there only because it was searched. */
static bool is_wanted(const pl_job *job, const pl_job_entry *group) {
    PL_EACH(entry, job->entries)
        if (entry->included && pl_is_within(entry->path, group->path))
            return true;
    return false;
}

static bool is_joined_frame(pl_job *job, const pl_job_entry *entry) {
    if (!entry || entry->kind != PL_GROUP || (strcmp(entry->path, CELLS) != 0 && !pl_is_child(entry, "/obsm")))
        return false;
    return pl_has_text(entry, "encoding-type", "dataframe") && is_wanted(job, entry) &&
           !pl_rules_given(&job->rules, entry->path).given;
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

static void choose_encodings(pl_job *job, pl_dataframe *frame) {
    const pl_job_entry *group = pl_job_find(job, frame->path);
    PL_EACH(column, frame->columns)
        column->encoding = pl_choose_column_encoding(job, column);
    pl_add_source_columns_to(job, frame);
    frame->stays_old = pl_has_text(group, "encoding-version", "0.1.0") &&
                       pl_entry_attribute(group, "encoding-version")->differs_in == PL_NONE;
    PL_EACH(column, frame->columns) {
        column->is_dropped = pl_has_form(column, PL_NO_COLUMN) && job->options.missing == PLAIT_MISSING_DROP;
        frame->stays_old &= column->encoding < PL_AS_NULLABLE;
    }
    PL_EACH(column, frame->columns)
        if (column->encoding == PL_AS_OLD_CATEGORICAL && !frame->stays_old)
            column->encoding = PL_AS_CATEGORICAL;
}

static void move_columns(pl_job *job, const pl_dataframe *frame) {
    for (int64_t own = 0; own < job->shares.count; own++)
        PL_EACH(column, frame->columns)
            pl_move_column(job, frame, column, job->shares.items[own].input,
                           column == frame->index ? frame->index_paths[own] : column->path);
}

/* Collective. NULL on failure. */
static const pl_dataframe *add_frame(pl_job *job, const pl_job_entry *group, const pl_dataframe *cells) {
    pl_dataframe frame = {.next = job->dataframes, .path = pl_job_text(job, "%s", group->path), .cells = cells};
    if (pl_survey_dataframe(job, &frame))
        return NULL;
    choose_encodings(job, &frame);
    if (pl_ok(job->context))
        move_columns(job, &frame);
    job->dataframes = pl_arena_copy(job->context, &job->arena, &frame, sizeof frame);
    return job->dataframes;
}

/* The survey reads the inputs under their own paths, so it gives the same in each pass, unless more is included. */
static bool revise_scan(pl_job *job) {
    bool again = false;
    job->dataframes = NULL;
    if (!pl_joins_cells(job, "/obs"))
        return false;
    PL_EACH(entry, job->entries)
        if (is_joined_frame(job, entry))
            again |= include_what_is_needed(job, entry);
    if (again)
        return true;
    const pl_job_entry *obs = pl_job_find(job, CELLS);
    const pl_dataframe *cells = is_joined_frame(job, obs) ? add_frame(job, obs, NULL) : NULL;
    PL_EACH(entry, job->entries)
        if (entry != obs && is_joined_frame(job, entry))
            add_frame(job, entry, cells);
    return !pl_settle_names(job, &again) && again;
}

/* Choosing rules. */

static void drop(pl_job *job, pl_job_entry *entry, int64_t absent_from) {
    if (pl_is_appended_to(job, entry->seen->first_input))
        pl_refuse(job, absent_from, entry, "is missing, but an append drops nothing; join the files anew");
    pl_job_explain(job, "%s is left out, as some inputs lack it", entry->path);
    pl_leave_out(job, entry, false);
}

/* Returns whether the frame stays. */
static bool settle_absence(pl_job *job, const pl_dataframe *frame, pl_job_entry *group) {
    if (frame->absent_from == PL_NONE)
        return true;
    bool can_fill = pl_holds_plain_names(frame->index) && pl_holds_plain_names(frame->cells->index);
    if (can_fill && job->options.missing == PLAIT_MISSING_FILL)
        return true;
    if (job->options.missing != PLAIT_MISSING_DROP)
        pl_refuse(
            job, frame->absent_from, group, "is missing, but %s has this dataframe; %s",
            job->inputs[group->seen->first_input],
            pl_job_text(job, can_fill
                                 ? "--missing fill gives these cells missing values, and --missing drop leaves it out"
                                 : "--missing drop leaves it out"));
    drop(job, group, frame->absent_from);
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
    if (column->is_dropped)
        drop(job, entry, column->first_with[PL_NO_COLUMN]);
    else
        pl_job_explain(job, "%s gets missing values for the inputs that lack it", column->path);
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
            pl_leave_out(job, entry, false);
    }
}

static void choose_rules(pl_job *job) {
    for (pl_dataframe **link = &job->dataframes; *link;) {
        pl_job_entry *group = pl_job_find(job, (*link)->path);
        if (group) {
            pl_claim(job, group, FORMAT);
            group->settles_missing = true;
        }
        if (group && settle_absence(job, *link, group))
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
    for (const pl_dataframe *frame = job->dataframes; frame; frame = frame->next) {
        PL_EACH(column, frame->columns) {
            settle_gap(job, column);
            if (!column->is_dropped && pl_ok(job->context))
                pl_prepare_column(job, frame, column);
        }
        leave_out_unused_categories(job, frame);
        pl_take_source_columns(job, frame);
    }
}

/* Settling values. */

static void explain_categories(pl_job *job, const pl_frame_column *column) {
    if (column->names_source)
        pl_job_explain(job, "%s is added: a categorical of the inputs' names", column->path);
    else if (column->labels && column->labels->differs_in != PL_NONE)
        pl_job_explain(job, "%s: the inputs' categories are united, and each cell keeps its own", column->path);
}

/* Collective. */
static plait_status unite_categories(pl_job *job, const pl_dataframe *frame) {
    pl_labels *lists = pl_arena_allocate(job->context, &job->arena, frame->columns.count, sizeof *lists);
    int64_t count = 0;
    PL_EACH(column, frame->columns) {
        pl_job_entry *codes = NULL;
        if (!lists || !pl_find_categories(job, frame, column, &codes, &lists[count].place))
            continue;
        column->labels = &lists[count++];
        column->labels->merges_repeats = true;
    }
    if (pl_unite_labels(job, lists, count))
        return pl_status(job->context);
    PL_EACH(column, frame->columns)
        if (column->labels && column->ordered_in != PL_NONE)
            pl_order_categories(job, column);
    return pl_agree(job->context);
}

/* Collective. */
static void settle_frame(pl_job *job, const pl_dataframe *frame) {
    if (unite_categories(job, frame))
        return;
    PL_EACH(column, frame->columns) {
        if (column->is_dropped || !pl_ok(job->context))
            continue;
        pl_settle_column(job, frame, column);
        explain_categories(job, column);
    }
    if (pl_ok(job->context))
        pl_describe_dataframe(job, frame);
}

static void settle_values(pl_job *job) {
    const pl_cells *cells = pl_cells_in(job, FORMAT);
    for (const pl_dataframe *frame = job->dataframes; frame; frame = frame->next) {
        settle_frame(job, frame);
        bool has_texts = pl_has_form(frame->index, PL_TEXT_ARRAY) || pl_has_form(frame->index, PL_NULLABLE_TEXTS);
        bool has_names = has_texts && pl_holds_plain_names(frame->index);
        if (cells && has_names && !strcmp(frame->path, CELLS) && job->input_count > 1 && !job->verifying)
            pl_note_repeated_names(job, cells, pl_values_path(job, frame->index));
    }
}

static void verify_meaning(pl_verifier *verify) {
    pl_job_entry *codes = NULL;
    pl_label_place labels;
    for (const pl_dataframe *frame = verify->job->dataframes; frame; frame = frame->next)
        PL_EACH(column, frame->columns)
            if (pl_find_categories(verify->job, frame, column, &codes, &labels))
                pl_verify_labels(verify, codes, NULL, &labels);
}

const pl_convention PL_ANNDATA_FRAMES = {.revise_scan = revise_scan,
                                         .choose_rules = choose_rules,
                                         .settle_values = settle_values,
                                         .verify_meaning = verify_meaning};
