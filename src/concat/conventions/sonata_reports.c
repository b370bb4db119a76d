/* Reports. `data` has a row for each frame and a column for each element. `time` holds the start, the stop and the
 * step, and the rest of the mapping says whose each column is.
 *
 * Inputs of the same times are joined along columns, and inputs whose times follow one another along rows. */
#include "concat/conventions/sonata.h"
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "concat/plan/input_numbers.h"
#include "concat/plan/integer_column.h"
#include "core/collective.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Times may have been stored as float32, or summed step by step. */
static const double STEPS_OF_SLACK = 1e-3, STEP_PRECISION = 1e-6;

/* An input's numbers. The first three are those of `time`. */
enum {
    START,
    STOP,
    STEP,
    IS_PRESENT,
    WIDTH,
    TIMES = IS_PRESENT
};

typedef struct sonata_report {
    int64_t group, mapping; /* the same for extracellular potentials */
    pl_job_entry *time, *ids;
    pl_job_entry *pointers; /* to each node's first column; NULL if each id has one column */
} sonata_report;

static pl_job_entry *find_dataset(pl_job *job, int64_t group, const char *name, const char *old_name) {
    pl_job_entry *found = pl_sonata_child(job, group, name);
    found = found || !old_name ? found : pl_sonata_child(job, group, old_name);
    return found && found->kind == PL_DATASET ? found : NULL;
}

/* Older files have a group for each variable, beside one mapping. */
static bool is_data(const pl_job *job, const sonata_report *report, const pl_job_entry *entry) {
    return pl_entry_rank(entry) > 0 && !strcmp(pl_last_name(entry->path), "data") &&
           (entry->parent == report->group || job->entries.items[entry->parent].parent == report->group);
}

static bool is_mapping(const pl_job *job, const sonata_report *report, const pl_job_entry *entry) {
    return pl_entry_rank(entry) > 0 && entry->parent == report->mapping && entry != report->time &&
           !is_data(job, report, entry);
}

static bool find_parts(pl_job *job, const pl_job_entry *entry, bool is_extracellular, sonata_report *out) {
    int64_t mapping = entry - job->entries.items;
    *out =
        (sonata_report){is_extracellular ? mapping : entry->parent, mapping, find_dataset(job, mapping, "time", NULL),
                        is_extracellular ? find_dataset(job, mapping, "channel_id", NULL)
                                         : find_dataset(job, mapping, "node_ids", "gids"),
                        find_dataset(job, mapping, "index_pointers", "index_pointer")};
    if (!out->time || !out->ids)
        return false;
    /* Other recordings have channels too, and a time for each frame. */
    return is_extracellular ? out->time->seen->rows == TIMES * out->time->seen->input_count : out->pointers != NULL;
}

/* The options may say what happens to all that decides the way of joining. */
static bool is_left_to_options(const pl_job *job, const sonata_report *report) {
    PL_EACH(entry, job->entries)
        if (is_data(job, report, entry) && entry->rule.action != PL_JOIN)
            return true;
    return report->time->rule.given && report->ids->rule.given;
}

/* Collective. Whether the entry is the mapping of a report that the convention is to join. */
static bool find_report(pl_job *job, const pl_job_entry *entry, sonata_report *out) {
    bool is_extracellular = !strcmp(entry->path, "/ecp");
    if (entry->kind != PL_GROUP || (!is_extracellular && strcmp(pl_last_name(entry->path), "mapping") != 0))
        return false;
    bool is_complete = find_parts(job, entry, is_extracellular, out);
    return !pl_agree(job->context) && is_complete && !is_left_to_options(job, out);
}

static void read_times(pl_job *job, const void *state, int64_t input, double *numbers) {
    const sonata_report *report = state;
    const pl_placement *slab = pl_entry_placement(report->time, input);
    if (!slab && !pl_rows_in_input(report->ids, input))
        return;
    if (!slab || slab->source.rows != TIMES) {
        pl_refuse(job, input, report->time, "should hold a start, a stop and a step; --format plain joins it as it is");
        return;
    }
    for (int at = 0; at < TIMES; at++)
        numbers[at] = pl_stored_number(job, slab, at);
    numbers[IS_PRESENT] = 1;
}

static bool is_same_time(double a, double b, double step) {
    return fabs(a - b) <= STEPS_OF_SLACK * step;
}

static bool is_same_step(const double *a, const double *b) {
    return fabs(a[STEP] - b[STEP]) <= STEP_PRECISION * a[STEP];
}

static bool has_same_times(const double *a, const double *b) {
    return is_same_step(a, b) && is_same_time(a[START], b[START], a[STEP]) && is_same_time(a[STOP], b[STOP], a[STEP]);
}

/* The stop itself has no frame. */
static double count_frames(const double *times) {
    return ceil((times[STOP] - times[START]) / times[STEP] - STEPS_OF_SLACK);
}

static void check_succession(pl_job *job, const sonata_report *report, const double *all, int64_t before,
                             int64_t input) {
    const double *last = all + before * WIDTH, *own = all + input * WIDTH;
    double due = last[START] + count_frames(last) * last[STEP];
    if (!is_same_step(last, own))
        pl_refuse(job, input, report->time, "has the step %.10g, but %.10g in %s, and a report has one step", own[STEP],
                  last[STEP], job->inputs[before]);
    else if (!is_same_time(own[START], due, last[STEP]))
        pl_refuse(job, input, report->time,
                  "starts at %.10g, but %s ends at %.10g; reports must all have the same times, or follow one another",
                  own[START], job->inputs[before], due);
}

static void check_frames(pl_job *job, const pl_job_entry *data, const double *all) {
    PL_EACH(share, job->shares) {
        const double *own = all + share->input * WIDTH;
        int64_t frames = pl_rows_in_input(data, share->input);
        if (own[IS_PRESENT] != 0 && (double)frames != count_frames(own))
            pl_refuse(job, share->input, data,
                      "has %" PRId64 " frames, but its times give %.0f, so later frames would get wrong times", frames,
                      count_frames(own));
    }
}

static void check_columns(pl_job *job, const sonata_report *report, const pl_job_entry *data) {
    PL_EACH(slab, data->placements) {
        int64_t input = slab->source.input, columns = slab->source.spec->rank > 1 ? slab->source.spec->shape[1] : 0;
        const pl_placement *pointers = report->pointers ? pl_entry_placement(report->pointers, input) : NULL;
        double mapped = pointers ? pl_stored_number(job, pointers, pointers->source.rows - 1)
                                 : (double)pl_rows_in_input(report->ids, input);
        if (mapped != (double)columns)
            pl_refuse(job, input, data, "has %" PRId64 " columns, but its mapping gives %.0f", columns, mapped);
    }
}

static void choose(pl_job_entry *entry, pl_action_id action, const char *reason) {
    if (entry && !entry->rule.given)
        entry->rule = (pl_rule){.action = action, .reason = reason};
}

static void choose_axis(pl_job *job, pl_job_entry *data, int axis, const char *reason) {
    if (data->has_given_axis && data->axis != axis)
        pl_refuse(job, data->seen->first_input, data,
                  "its times ask for a join along axis %d, and not the one given; --format plain joins it anyway",
                  axis);
    data->axis = axis;
    data->has_given_axis = true;
    choose(data, PL_JOIN, reason);
}

static void join_along_time(pl_job *job, const sonata_report *report, const double *all) {
    for (int64_t input = 0, before = PL_NONE; input < job->input_count; input++) {
        if (all[input * WIDTH + IS_PRESENT] == 0)
            continue;
        if (before != PL_NONE)
            check_succession(job, report, all, before, input);
        before = input;
    }
    PL_EACH(entry, job->entries) {
        if (is_mapping(job, report, entry)) {
            choose(entry, PL_ONCE, "the mapping of a report that is joined along time");
            entry->rule.advice = "join the reports of each time first";
        }
        if (!is_data(job, report, entry))
            continue;
        check_frames(job, entry, all);
        choose_axis(job, entry, 0, "the inputs' times follow one another");
    }
    pl_job_explain(job, "the report in %s is joined along time", job->entries.items[report->group].path);
}

/* Collective. */
static void join_along_columns(pl_job *job, const sonata_report *report) {
    PL_EACH(entry, job->entries) {
        if (!is_data(job, report, entry))
            continue;
        check_columns(job, report, entry);
        if (pl_ok(job->context))
            choose_axis(job, entry, 1, "the inputs have the same times");
    }
    choose(report->pointers, PL_INDPTR, "points to a report's columns");
    if (report->ids->rule.action == PL_JOIN)
        pl_refuse_shared_ids(job, report->ids, "a report has one series of values for each id and time");
    pl_job_explain(job, "the report in %s is joined along its columns", job->entries.items[report->group].path);
}

static void set_times(pl_job *job, const sonata_report *report, const double *first, const double *last) {
    static const int64_t SHAPE[] = {TIMES};
    double times[TIMES] = {first[START], last[STOP], first[STEP]};
    const void *kept = pl_arena_copy(job->context, &job->arena, times, sizeof times);
    if (kept && !report->time->rule.given)
        pl_set_values(job, report->time, "the joined report's times", pl_type_native(PLAIT_TYPE_FLOAT64), 1, SHAPE,
                      kept);
}

/* Collective. */
static void plan_report(pl_job *job, const sonata_report *report) {
    double *all = pl_collect_input_numbers(job, WIDTH, read_times, report);
    const double *first = NULL, *last = NULL;
    bool are_same = true;
    for (const double *own = all; all && own < all + job->input_count * WIDTH; own += WIDTH) {
        if (own[IS_PRESENT] == 0)
            continue;
        first = first ? first : own;
        last = own;
        are_same &= has_same_times(first, own);
    }
    if (first != last && are_same)
        join_along_columns(job, report);
    else if (first != last)
        join_along_time(job, report, all);
    if (first != last)
        set_times(job, report, first, are_same ? first : last);
    free(all);
}

void pl_plan_reports(pl_job *job) {
    PL_EACH(entry, job->entries) {
        sonata_report report;
        if (!find_report(job, entry, &report))
            continue;
        pl_claim(job, entry, PL_SONATA_NAME);
        if (job->selection)
            pl_refuse(job, entry->seen->first_input, report.time,
                      "a report's times would not fit the extracted frames; --format plain takes rows anyway");
        else if (entry->seen->input_count > 1)
            plan_report(job, &report);
    }
}

/* Collective. libsonata searches the ids if this attribute is set. */
static void mend_sorted(pl_job *job, pl_job_entry *ids) {
    pl_merged_attribute *merged = pl_entry_attribute(ids, "sorted");
    if (!merged || merged->rule != PL_WARN_IF_DIFFERENT || !pl_action_of(ids)->grows)
        return;
    merged->rule = PL_KEEP_FIRST;
    if (merged->differs_in == PL_NONE && merged->absent_from == PL_NONE && pl_stays_ascending(job, ids, NULL))
        return;
    pl_attribute unset = merged->value;
    unset.values = pl_arena_allocate(job->context, &job->arena, unset.count, (size_t)unset.type->size);
    if (unset.values && pl_type_is_flat(unset.type))
        pl_entry_set_attribute(job->context, ids, &unset);
}

void pl_mend_reports(pl_job *job) {
    PL_EACH(entry, job->entries) {
        sonata_report report;
        if (!find_report(job, entry, &report))
            continue;
        if (entry->seen->input_count > 1) {
            mend_sorted(job, report.ids);
            continue;
        }
        /* Only the next input will show which way this one grows. */
        PL_EACH(data, job->entries)
            if (is_data(job, &report, data) && data->spec->rank > 1)
                data->spec->unlimited |= 1U << 1;
    }
}
