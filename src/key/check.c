/* plait_key_check: each key dataset is read as runs, which are compared with what they claim. */
#include "key/runs.h"

#include <inttypes.h>

typedef struct check {
    plait_context *context;
    plait_key_check_options options;
    pl_key_file file;
    pl_file_key key;
    plait_key_summary summary;
} check;

/* Some of a step's runs, few enough to be read, as the group's rows and the master's. */
typedef struct batch {
    PL_LIST(pl_run) runs;
    plait_selection *rows, *events;
} batch;

/* Moves up to `most` rows from the runs at `*next` on. */
static void take_batch(plait_context *context, pl_runs *runs, int64_t *next, int64_t most, batch *out) {
    pl_ranges rows = {0}, events = {0};
    out->runs.count = 0;
    while (*next < runs->found.count && most > 0 && pl_ok(context)) {
        pl_run *run = &runs->found.items[*next];
        pl_run part = {run->event, {run->rows.start, run->rows.start + pl_min(pl_length(run->rows), most)}};
        (void)PL_PUSH(context, &out->runs, part);
        pl_ranges_add(context, &rows, part.rows);
        pl_ranges_add(context, &events, (pl_range){part.event, part.event + 1});
        most -= pl_length(part.rows);
        run->rows.start = part.rows.end;
        *next += !pl_length(run->rows);
    }
    out->rows = pl_selection_adopt(context, &rows);
    out->events = pl_selection_adopt(context, &events);
}

/* Collective; agrees first but not last. */
static plait_status compare_with_numbers(check *job, const pl_key_group *group, const batch *part) {
    int64_t *numbers = pl_allocate(job->context, part->rows->rows, sizeof *numbers);
    pl_request request = {group->numbers->path, pl_type_native(PLAIT_TYPE_INT64), .values = numbers};
    plait_status status = pl_table_read(job->file.table, part->rows, 1, &request, NULL);
    const int64_t *number = numbers;
    for (int64_t at = 0; at < part->runs.count && pl_ok(job->context); at++) {
        const pl_run *run = &part->runs.items[at];
        for (int64_t row = run->rows.start; row < run->rows.end && pl_ok(job->context); row++, number++)
            if (*number != run->event)
                pl_key_refuse(&job->file, PLAIT_ERROR_DATA, group->counts->path,
                              "puts row %" PRId64 " in event %" PRId64 ", but %s says %" PRId64, row, run->event,
                              pl_last_name(group->numbers->path), *number);
    }
    free(numbers);
    return status;
}

static void compare_tuples(check *job, const pl_key_group *group, const batch *part, const pl_key_rows *own,
                           const pl_key_rows *events) {
    const pl_key_group *master = job->key.master;
    int64_t tuple[PL_MOST_KEY_VALUES] = {0}, expected[PL_MOST_KEY_VALUES] = {0}, read = 0;
    char one[PL_TUPLE_TEXT_SIZE], other[PL_TUPLE_TEXT_SIZE];
    for (int64_t at = 0; at < part->runs.count; at++) {
        const pl_run *run = &part->runs.items[at];
        pl_key_rows_get(events, at, expected);
        for (int64_t row = run->rows.start; row < run->rows.end; row++) {
            pl_key_rows_get(own, read++, tuple);
            if (!pl_tuple_compare(tuple, expected, own->width) &&
                !pl_tuple_differs_in_sign(&group->spec, &master->spec, tuple))
                continue;
            pl_key_refuse(&job->file, PLAIT_ERROR_DATA, (group->numbers ? group->numbers : group->counts)->path,
                          "row %" PRId64 " has the key %s, but its event, row %" PRId64 " of %s, has %s", row,
                          pl_tuple_text(&group->spec, tuple, one), run->event, master->path,
                          pl_tuple_text(&master->spec, expected, other));
            return;
        }
    }
}

/* Collective; agrees first but not last. */
static plait_status compare_with_master(check *job, const pl_key_group *group, const batch *part) {
    pl_key_rows own, events;
    pl_key_rows_create(job->context, &job->key, group, part->rows->rows, &own);
    pl_key_rows_create(job->context, &job->key, job->key.master, part->runs.count, &events);
    plait_status status = pl_table_read(job->file.table, part->rows, own.count, own.requests, NULL);
    if (!status)
        status = pl_table_read(job->file.table, part->events, events.count, events.requests, NULL);
    if (!status)
        compare_tuples(job, group, part, &own, &events);
    free(own.values);
    free(events.values);
    return status;
}

typedef plait_status comparison(check *job, const pl_key_group *group, const batch *part);

/* Collective. */
static plait_status compare_runs(check *job, const pl_key_group *group, pl_runs *runs, comparison *compare) {
    batch part = {0};
    int64_t next = 0;
    for (bool going = true; going;) {
        take_batch(job->context, runs, &next, pl_runs_at_once(job->context), &part);
        int64_t most = part.runs.count;
        going = !pl_agree_max(job->context, &most) && most && !compare(job, group, &part);
        plait_selection_destroy(part.rows);
        plait_selection_destroy(part.events);
    }
    free(part.runs.items);
    return pl_status(job->context);
}

static void check_master_runs(check *job, const pl_runs *runs) {
    for (int64_t at = 0; at < runs->found.count && pl_ok(job->context); at++) {
        const pl_run *run = &runs->found.items[at];
        if (run->event != run->rows.start || pl_length(run->rows) != 1)
            pl_key_refuse(&job->file, PLAIT_ERROR_DATA, runs->dataset->path,
                          "the master's key must count its rows, but row %" PRId64 " has %" PRId64,
                          run->rows.start + (run->event == run->rows.start), run->event);
    }
}

static bool compares_tuples(const check *job, const pl_key_group *group) {
    return !job->options.order_only && group->has_columns && job->key.master->has_columns;
}

/* Collective. */
static plait_status check_dataset(check *job, const pl_key_group *group, bool by_counts) {
    const pl_dataset *measure = by_counts && group->numbers ? group->numbers : group->columns[job->key.name_count - 1];
    comparison *compare = by_counts && group->numbers                               ? compare_with_numbers
                          : group != job->key.master && compares_tuples(job, group) ? compare_with_master
                                                                                    : NULL;
    pl_runs runs = pl_runs_start(&job->file, &job->key, group, by_counts);
    runs.must_ascend = true;
    while (pl_runs_next(&runs)) {
        if (group == job->key.master)
            check_master_runs(job, &runs);
        if (compare && runs.rows <= measure->rows && compare_runs(job, group, &runs, compare))
            break;
    }
    if (measure && runs.rows != measure->rows)
        pl_key_refuse(&job->file, PLAIT_ERROR_DATA, runs.dataset->path,
                      "accounts for %" PRId64 " rows, but %s has %" PRId64, runs.rows, measure->path, measure->rows);
    job->summary.rows += by_counts && group->numbers ? 0 : runs.rows;
    return pl_runs_end(&runs);
}

/* Collective. */
static plait_status check_group(check *job, pl_key_group *group) {
    job->summary.groups++;
    if ((compares_tuples(job, group) && pl_key_require_columns(&job->file, &job->key, group)) ||
        (group->numbers && check_dataset(job, group, false)) || (group->counts && check_dataset(job, group, true)))
        return pl_status(job->context);
    return PLAIT_OK;
}

/* Collective. */
static plait_status check_key(check *job, const char *name) {
    pl_file_key *key = &job->key;
    plait_status status = pl_key_find(&job->file, job->options.key, name, key);
    if (!status) {
        job->summary.events += pl_key_events(key);
        status = check_group(job, key->master);
    }
    for (int64_t at = 0; at < key->groups.count && !status; at++)
        if (&key->groups.items[at] != key->master)
            status = check_group(job, &key->groups.items[at]);
    free(key->groups.items);
    return status;
}

/* Collective. */
static void check_every_key(check *job) {
    const char **names = pl_key_names(&job->file);
    for (plait_status status = pl_agree(job->context); !status && *names; names++)
        status = check_key(job, *names);
}

plait_status plait_key_check(plait_table *table, const plait_key_check_options *options, plait_key_summary *summary) {
    check job = {.context = pl_table_context(table)};
    if (!pl_table_enter(table, __func__, true))
        return pl_status(job.context);
    pl_options_read(job.context, options, &job.options, sizeof job.options);
    pl_match_text(job.context, job.options.key);
    pl_match_int(job.context, !job.options.order_only);
    if (!pl_key_file_open(table, &job.file)) {
        if (job.options.key)
            check_key(&job, NULL);
        else
            check_every_key(&job);
    }
    pl_result_write(summary, &job.summary, sizeof job.summary);
    pl_key_file_close(&job.file);
    return pl_status(job.context);
}
