/* plait_key_check: each key dataset is read as ranges of rows, which are compared with what it claims of them. */
#include "key/pass.h"

#include <inttypes.h>

typedef struct check {
    plait_context *context;
    plait_key_check_options options;
    pl_key_table keys;
    pl_key key;
    plait_key_summary summary;
} check;

/* Some of a step's ranges, few enough to be read, as the group's rows and the master's. */
typedef struct batch {
    PL_LIST(pl_event_rows) ranges;
    plait_selection *rows, *events;
} batch;

/* Moves up to `most` rows from the ranges at `*next` on. */
static void take_batch(plait_context *context, pl_key_pass *pass, int64_t *next, int64_t most, batch *out) {
    pl_ranges rows = {0}, events = {0};
    out->ranges.count = 0;
    while (*next < pass->found.count && most > 0 && pl_ok(context)) {
        pl_event_rows *range = &pass->found.items[*next];
        pl_event_rows part = {range->event,
                              {range->rows.start, range->rows.start + pl_min(pl_length(range->rows), most)}};
        (void)PL_PUSH(context, &out->ranges, part);
        pl_ranges_add(context, &rows, part.rows);
        pl_ranges_add(context, &events, (pl_range){part.event, part.event + 1});
        most -= pl_length(part.rows);
        range->rows.start = part.rows.end;
        *next += !pl_length(range->rows);
    }
    out->rows = pl_selection_adopt(context, &rows);
    out->events = pl_selection_adopt(context, &events);
}

/* Collective; agrees first but not last. */
static plait_status compare_with_numbers(check *job, const pl_key_group *group, const batch *part) {
    int64_t *numbers = pl_allocate(job->context, part->rows->rows, sizeof *numbers);
    pl_request request = {group->numbers.path, pl_type_native(PLAIT_TYPE_INT64), .values = numbers};
    plait_status status = pl_table_read(job->keys.table, part->rows, 1, &request, NULL);
    const int64_t *number = numbers;
    for (int64_t at = 0; at < part->ranges.count && pl_ok(job->context); at++) {
        const pl_event_rows *range = &part->ranges.items[at];
        for (int64_t row = range->rows.start; row < range->rows.end && pl_ok(job->context); row++, number++)
            if (*number != range->event)
                pl_key_refuse(&job->keys.file, PLAIT_ERROR_DATA, group->counts.path,
                              "puts row %" PRId64 " in event %" PRId64 ", but %s says %" PRId64, row, range->event,
                              pl_last_name(group->numbers.path), *number);
    }
    free(numbers);
    return status;
}

static void compare_tuples(check *job, const pl_key_group *group, const batch *part, const pl_tuples *own,
                           const pl_tuples *events) {
    const pl_key_group *master = job->key.master;
    int64_t tuple[PL_MOST_KEY_VALUES] = {0}, expected[PL_MOST_KEY_VALUES] = {0}, read = 0;
    char one[PL_TUPLE_TEXT_SIZE], other[PL_TUPLE_TEXT_SIZE];
    for (int64_t at = 0; at < part->ranges.count; at++) {
        const pl_event_rows *range = &part->ranges.items[at];
        pl_tuples_get(events, at, expected);
        for (int64_t row = range->rows.start; row < range->rows.end; row++) {
            pl_tuples_get(own, read++, tuple);
            if (!pl_tuple_compare(tuple, expected, own->width) &&
                !pl_tuple_differs_in_sign(&group->tuple, &master->tuple, tuple))
                continue;
            pl_key_refuse(&job->keys.file, PLAIT_ERROR_DATA, pl_key_main_dataset(group)->path,
                          "row %" PRId64 " has the key %s, but its event, row %" PRId64 " of %s, has %s", row,
                          pl_tuple_text(&group->tuple, tuple, one), range->event, master->path,
                          pl_tuple_text(&master->tuple, expected, other));
            return;
        }
    }
}

/* Collective; agrees first but not last. */
static plait_status compare_with_master(check *job, const pl_key_group *group, const batch *part) {
    pl_tuples own, events;
    pl_tuples_create(job->context, group, part->rows->rows, &own);
    pl_tuples_create(job->context, job->key.master, part->ranges.count, &events);
    plait_status status = pl_table_read(job->keys.table, part->rows, own.request_count, own.requests, NULL);
    if (!status)
        status = pl_table_read(job->keys.table, part->events, events.request_count, events.requests, NULL);
    if (!status)
        compare_tuples(job, group, part, &own, &events);
    free(own.values);
    free(events.values);
    return status;
}

typedef plait_status comparison(check *job, const pl_key_group *group, const batch *part);

/* Collective. */
static plait_status compare_step(check *job, const pl_key_group *group, pl_key_pass *pass, comparison *compare) {
    batch part = {0};
    int64_t next = 0;
    for (bool going = true; going;) {
        take_batch(job->context, pass, &next, pl_key_pass_height(job->context), &part);
        int64_t most = part.ranges.count;
        going = !pl_agree_max(job->context, &most) && most && !compare(job, group, &part);
        plait_selection_destroy(part.rows);
        plait_selection_destroy(part.events);
    }
    free(part.ranges.items);
    return pl_status(job->context);
}

static void check_master_step(check *job, const pl_key_pass *pass) {
    for (int64_t at = 0; at < pass->found.count && pl_ok(job->context); at++) {
        const pl_event_rows *range = &pass->found.items[at];
        if (range->event != range->rows.start || pl_length(range->rows) != 1)
            pl_key_refuse(&job->keys.file, PLAIT_ERROR_DATA, pass->dataset->path,
                          "the master's key must count its rows, but row %" PRId64 " has %" PRId64,
                          range->rows.start + (range->event == range->rows.start), range->event);
    }
}

static bool compares_tuples(const check *job, const pl_key_group *group) {
    return !job->options.order_only && !group->missing_column && !job->key.master->missing_column;
}

/* Collective. Counts are compared with the group's numbers if it has them, and anything else with its columns. */
static plait_status check_dataset(check *job, const pl_key_group *group, const pl_key_dataset *dataset) {
    bool is_main = dataset == pl_key_main_dataset(group);
    const pl_key_dataset *sibling = is_main ? pl_key_last_column(group) : &group->numbers;
    comparison *compare = is_main ? NULL : compare_with_numbers;
    if (is_main && group != job->key.master && compares_tuples(job, group))
        compare = compare_with_master;
    pl_key_pass pass = pl_key_pass_start(&job->keys, &job->key, dataset);
    pass.must_ascend = true;
    while (pl_key_pass_next(&pass)) {
        if (group == job->key.master)
            check_master_step(job, &pass);
        if (compare && pass.rows <= sibling->rows && compare_step(job, group, &pass, compare))
            break;
    }
    if (is_main)
        job->summary.rows += pass.rows;
    return pl_key_pass_end(&pass, sibling);
}

/* Collective. */
static plait_status check_group(check *job, pl_key_group *group) {
    job->summary.groups++;
    if (compares_tuples(job, group) && pl_key_require_tuples(&job->keys.file, group, job->key.master))
        return pl_status(job->context);
    if (group->numbers.path && check_dataset(job, group, &group->numbers))
        return pl_status(job->context);
    return group->counts.path ? check_dataset(job, group, &group->counts) : PLAIT_OK;
}

/* Collective. */
static plait_status check_key(check *job, const pl_key_definition *listed) {
    pl_key *key = &job->key;
    *key = (pl_key){.definition = *listed};
    plait_status status = pl_key_table_find(&job->keys, key);
    if (!status) {
        job->summary.events += pl_key_events(key);
        status = check_group(job, key->master);
    }
    PL_EACH(group, key->groups)
        if (!status && group != key->master)
            status = check_group(job, group);
    free(key->groups.items);
    return status;
}

/* Collective. */
static void check_keys(check *job) {
    pl_key_definitions listed = {0};
    plait_status status = pl_key_table_list(&job->keys, job->options.key, &listed);
    for (int64_t at = 0; at < listed.count && !status; at++)
        status = check_key(job, &listed.items[at]);
    free(listed.items);
}

plait_status plait_key_check(plait_table *table, const plait_key_check_options *options, plait_key_summary *summary) {
    check job = {.context = pl_table_context(table)};
    if (!pl_table_enter(table, __func__, true))
        return pl_status(job.context);
    pl_options_read(job.context, options, &job.options, sizeof job.options);
    pl_match_text(job.context, job.options.key);
    pl_match_int(job.context, !job.options.order_only);
    if (!pl_key_table_open(table, &job.keys))
        check_keys(&job);
    pl_result_write(summary, &job.summary, sizeof job.summary);
    pl_key_table_close(&job.keys);
    return pl_status(job.context);
}
