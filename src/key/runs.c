/* Turning windows of NAME.seq or NAME.seq_cnt into runs. Each window is read with the row before it. */
#include "key/runs.h"

#include <inttypes.h>

enum {
    BYTES_PER_ROW = 256 /* its values, its run, and what a check reads to compare it */
};

int64_t pl_runs_at_once(const plait_context *context) {
    return context->options.memory / 2 / BYTES_PER_ROW;
}

pl_runs pl_runs_start(const pl_key_file *file, const pl_file_key *key, const pl_key_group *group, bool by_counts) {
    const pl_dataset *dataset = by_counts ? group->counts : group->numbers;
    int64_t width = by_counts ? 2 : 1;
    pl_runs runs = {.rows = by_counts ? 0 : dataset->rows,
                    .must_ascend = by_counts,
                    .file = file,
                    .dataset = dataset,
                    .by_counts = by_counts,
                    .events = pl_key_events(key),
                    .sweep = pl_sweep_stripes(file->table, dataset, pl_runs_at_once(file->context))};
    runs.sweep.lead = 1;
    if (dataset->rows && (dataset->type->kind != PL_INTEGER || dataset->row_elements != width))
        pl_key_refuse(file, PLAIT_ERROR_DATA, dataset->path, "must be %s of integers",
                      by_counts ? "two columns" : "one column");
    runs.values = pl_allocate(file->context, (runs.sweep.height + 1) * width, sizeof *runs.values);
    return runs;
}

/* `before` is the event in the row above, or -1. */
static void check_event(const pl_runs *runs, int64_t row, int64_t event, int64_t before) {
    if (event < 0 || event >= runs->events)
        pl_key_refuse(runs->file, PLAIT_ERROR_DATA, runs->dataset->path,
                      "row %" PRId64 " names event %" PRId64 ", but the master group has %" PRId64 " rows", row, event,
                      runs->events);
    else if (runs->must_ascend && event < before + runs->by_counts)
        pl_key_refuse(runs->file, PLAIT_ERROR_DATA, runs->dataset->path,
                      "is out of order: row %" PRId64 " names event %" PRId64 ", after %" PRId64, row, event, before);
}

static void read_numbers(pl_runs *runs, pl_range window) {
    plait_context *context = runs->file->context;
    const int64_t *numbers = runs->values + (window.start > 0);
    for (int64_t at = 0, end = 0; at < pl_length(window) && pl_ok(context); at = end) {
        while (end < pl_length(window) && numbers[end] == numbers[at])
            end++;
        check_event(runs, window.start + at, numbers[at], window.start + at ? numbers[at - 1] : -1);
        (void)PL_PUSH(context, &runs->found, (pl_run){numbers[at], {window.start + at, window.start + end}});
    }
}

/* Returns the rows in the window, from whose start the runs are counted. */
static int64_t read_counts(pl_runs *runs, pl_range window) {
    plait_context *context = runs->file->context;
    const int64_t *pair = runs->values + (window.start > 0 ? 2 : 0);
    int64_t rows = 0, most = (INT64_MAX - runs->rows) / context->size;
    for (int64_t row = window.start; row < window.end && pl_ok(context); row++, pair += 2) {
        check_event(runs, row, pair[0], row ? pair[-2] : -1);
        if (pair[1] < 0 || pair[1] > most - rows)
            pl_key_refuse(runs->file, PLAIT_ERROR_DATA, runs->dataset->path,
                          "row %" PRId64 " has the impossible count %" PRId64, row, pair[1]);
        else if (pair[1] && PL_PUSH(context, &runs->found, (pl_run){pair[0], {rows, rows + pair[1]}}))
            rows += pair[1];
    }
    return rows;
}

/* Collective. */
static plait_status place_counted_runs(pl_runs *runs, int64_t rows) {
    plait_context *context = runs->file->context;
    int64_t before = rows;
    if (pl_agree(context) || pl_prefix_sum(context, &before, 1) || pl_allreduce(context, &rows, 1, MPI_SUM))
        return pl_status(context);
    for (int64_t at = 0; at < runs->found.count; at++) {
        runs->found.items[at].rows.start += runs->rows + before;
        runs->found.items[at].rows.end += runs->rows + before;
    }
    runs->rows += rows;
    return PLAIT_OK;
}

bool pl_runs_next(pl_runs *runs) {
    pl_request request = {runs->dataset->path, pl_type_native(PLAIT_TYPE_INT64), .values = runs->values};
    runs->found.count = 0;
    if (!pl_sweep_next(&runs->sweep, 1, &request))
        return false;
    if (runs->by_counts)
        return !place_counted_runs(runs, read_counts(runs, runs->sweep.window));
    read_numbers(runs, runs->sweep.window);
    return !pl_agree(runs->file->context);
}

plait_status pl_runs_end(pl_runs *runs) {
    free(runs->values);
    free(runs->found.items);
    return pl_status(runs->file->context);
}
