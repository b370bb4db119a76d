/* Turning windows of NAME.seq or NAME.seq_cnt into ranges of rows. Each window is read with the row before it. */
#include "key/pass.h"

#include "core/budget.h"

#include <inttypes.h>

enum {
    BYTES_PER_ROW = 256 /* its values, its range, and what a check reads to compare it */
};

int64_t pl_key_pass_height(const plait_context *context) {
    return pl_budget(context, PL_FOR_KEY_PASS) / BYTES_PER_ROW;
}

pl_key_pass pl_key_pass_start(const pl_key_table *keys, const pl_key *key, const pl_key_dataset *dataset) {
    const pl_key_file *file = &keys->file;
    const pl_type *type = dataset->spec->type;
    bool reads_counts = pl_key_kind(dataset->path) == PLAIT_KEY_COUNTS;
    int64_t width = pl_key_width(pl_key_kind(dataset->path));
    pl_key_pass pass = {.rows = reads_counts ? 0 : dataset->rows,
                        .must_ascend = reads_counts,
                        .file = file,
                        .dataset = dataset,
                        .reads_counts = reads_counts,
                        .events = pl_key_events(key)};
    pass.sweep = pl_sweep_stripes(keys->table, keys->datasets[dataset->id], pl_key_pass_height(file->context));
    pass.sweep.lead = 1;
    if (dataset->rows && (type->kind != PL_INTEGER || pl_spec_row_size(dataset->spec) != width * type->size))
        pl_key_refuse(file, PLAIT_ERROR_DATA, dataset->path, "must be %s of integers",
                      reads_counts ? "two columns" : "one column");
    pass.values = pl_allocate(file->context, (pass.sweep.height + 1) * width, sizeof *pass.values);
    return pass;
}

/* `before` is the event in the row above, or -1. */
static void check_event(const pl_key_pass *pass, int64_t row, int64_t event, int64_t before) {
    if (event < 0 || event >= pass->events)
        pl_key_refuse(pass->file, PLAIT_ERROR_DATA, pass->dataset->path,
                      "row %" PRId64 " names event %" PRId64 ", but the master group has %" PRId64 " rows", row, event,
                      pass->events);
    else if (pass->must_ascend && event < before + pass->reads_counts)
        pl_key_refuse(pass->file, PLAIT_ERROR_DATA, pass->dataset->path,
                      "is out of order: row %" PRId64 " names event %" PRId64 ", after %" PRId64, row, event, before);
}

static void read_numbers(pl_key_pass *pass, pl_range window) {
    plait_context *context = pass->file->context;
    const int64_t *numbers = pass->values + (window.start > 0);
    for (int64_t at = 0, end = 0; at < pl_length(window) && pl_ok(context); at = end) {
        while (end < pl_length(window) && numbers[end] == numbers[at])
            end++;
        check_event(pass, window.start + at, numbers[at], window.start + at ? numbers[at - 1] : -1);
        (void)PL_PUSH(context, &pass->found, (pl_event_rows){numbers[at], {window.start + at, window.start + end}});
    }
}

/* Returns the rows in the window, from whose start its ranges are counted. */
static int64_t read_counts(pl_key_pass *pass, pl_range window) {
    plait_context *context = pass->file->context;
    const int64_t *pair = pass->values + (window.start > 0 ? 2 : 0);
    int64_t rows = 0, most = (INT64_MAX - pass->rows) / context->size;
    for (int64_t row = window.start; row < window.end && pl_ok(context); row++, pair += 2) {
        check_event(pass, row, pair[0], row ? pair[-2] : -1);
        bool is_possible = pl_key_require_count(pass->file, pass->dataset->path, row, pair[1], most - rows);
        if (is_possible && pair[1] && PL_PUSH(context, &pass->found, (pl_event_rows){pair[0], {rows, rows + pair[1]}}))
            rows += pair[1];
    }
    return rows;
}

/* Collective. */
static plait_status place_counted_rows(pl_key_pass *pass, int64_t rows) {
    plait_context *context = pass->file->context;
    int64_t before = rows, total = 0;
    if (pl_agree(context) || pl_prefix_sum_total(context, &before, &total, 1))
        return pl_status(context);
    PL_EACH(range, pass->found) {
        range->rows.start += pass->rows + before;
        range->rows.end += pass->rows + before;
    }
    pass->rows += total;
    return PLAIT_OK;
}

bool pl_key_pass_next(pl_key_pass *pass) {
    pl_request request = {pass->dataset->path, pl_type_native(PLAIT_TYPE_INT64), .values = pass->values};
    pass->found.count = 0;
    if (!pl_sweep_next(&pass->sweep, 1, &request))
        return false;
    if (pass->reads_counts)
        return !place_counted_rows(pass, read_counts(pass, pass->sweep.window));
    read_numbers(pass, pass->sweep.window);
    return !pl_agree(pass->file->context);
}

plait_status pl_key_pass_end(pl_key_pass *pass, const pl_key_dataset *sibling) {
    if (sibling->path && sibling->rows != pass->rows)
        pl_key_refuse_length(pass->file, pass->dataset->path, pass->rows, sibling, "");
    free(pass->values);
    free(pass->found.items);
    return pl_status(pass->file->context);
}
