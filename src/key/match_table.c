/* Matching rows to a master that fits in every rank's memory, with no messages but the reader's. */
#include "key/match.h"

#include <inttypes.h>

typedef struct master_table {
    int width;
    int64_t events;
    int64_t *tuples;
    uint32_t *slots; /* an event plus one, or 0 */
    uint64_t mask;
} master_table;

void pl_refuse_repeat(const pl_matching *job, const int64_t *tuple, int64_t first_row, int64_t second_row) {
    const pl_key_group *master = job->key->master;
    char text[PL_TUPLE_TEXT_SIZE];
    pl_key_refuse(job->file, PLAIT_ERROR_DATA, master->columns[job->key->name_count - 1]->path,
                  "the key %s is repeated, in rows %" PRId64 " and %" PRId64
                  "; the key must name columns that tell the whole file's rows apart",
                  pl_tuple_text(&master->spec, tuple, text), pl_min(first_row, second_row),
                  pl_max(first_row, second_row));
}

void pl_refuse_absent(const pl_matching *job, const pl_key_group *group, const int64_t *tuple, int64_t row) {
    char text[PL_TUPLE_TEXT_SIZE];
    pl_key_refuse(job->file, PLAIT_ERROR_DATA, group->columns[job->key->name_count - 1]->path,
                  "the key %s in row %" PRId64 " is not in the master group %s",
                  pl_tuple_text(&group->spec, tuple, text), row, job->key->master->path);
}

void pl_matching_progress(pl_matching *job, int64_t rows) {
    plait_context *context = job->file->context;
    job->rows_read += rows;
    pl_progress(context, "match", pl_min(job->rows_read * context->size, job->rows) * (int64_t)sizeof(int64_t),
                job->rows * (int64_t)sizeof(int64_t));
}

/* An event takes its tuple and up to four slots. */
bool pl_master_fits_in_memory(const pl_matching *job) {
    const pl_key_group *master = job->key->master;
    int64_t event_size = master->spec.width * (int64_t)sizeof(int64_t) + 4 * (int64_t)sizeof(uint32_t);
    return pl_group_rows(master) <= pl_min(job->file->context->options.memory / 2 / event_size, INT32_MAX);
}

static int64_t rows_at_once(const plait_context *context, const pl_key_group *group) {
    int64_t row_size = (group->spec.width + 1) * (int64_t)sizeof(int64_t);
    return pl_min(context->options.memory / 8 / row_size, pl_group_rows(group));
}

static const int64_t *tuple_of(const master_table *table, int64_t event) {
    return table->tuples + event * table->width;
}

/* The slot that holds the tuple, or else the free one where it belongs. */
static uint32_t *find_slot(const master_table *table, const int64_t *tuple) {
    uint64_t at = pl_tuple_hash(tuple, table->width) & table->mask;
    while (table->slots[at] && pl_tuple_compare(tuple_of(table, table->slots[at] - 1), tuple, table->width))
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

static void index_master(const pl_matching *job, master_table *table) {
    int64_t size = 1;
    while (size < 2 * table->events)
        size *= 2;
    table->mask = (uint64_t)size - 1;
    table->slots = pl_allocate_zeroed(job->file->context, size, sizeof *table->slots);
    for (int64_t event = 0; event < table->events && pl_ok(job->file->context); event++) {
        uint32_t *slot = find_slot(table, tuple_of(table, event));
        if (*slot)
            pl_refuse_repeat(job, tuple_of(table, event), *slot - 1, event);
        *slot = (uint32_t)event + 1;
    }
}

/* Collective. */
static plait_status load_master(const pl_matching *job, master_table *table) {
    plait_context *context = job->file->context;
    const pl_key_group *master = job->key->master;
    int64_t most = rows_at_once(context, master);
    pl_key_rows rows;
    pl_key_rows_create(context, job->key, master, most, &rows);
    table->tuples = pl_allocate(context, table->events * table->width, sizeof *table->tuples);
    pl_sweep sweep = pl_sweep_whole(job->file->table, master->columns[0], most);
    while (pl_sweep_next(&sweep, rows.count, rows.requests))
        for (int64_t row = sweep.window.start; row < sweep.window.end; row++)
            pl_key_rows_get(&rows, row - sweep.window.start, table->tuples + row * table->width);
    free(rows.values);
    if (!pl_ok(context))
        return pl_status(context);
    index_master(job, table);
    return pl_agree(context);
}

/* Rows mostly come in the master's order, so the events at and after the last hit are tried first. -1 if absent. */
static int64_t find_event(const master_table *table, const int64_t *tuple, int64_t last) {
    for (int64_t near = last; near < pl_min(last + 4, table->events); near++)
        if (!pl_tuple_compare(tuple_of(table, near), tuple, table->width))
            return near;
    return table->events ? (int64_t)*find_slot(table, tuple) - 1 : -1;
}

static void number_window(const pl_matching *job, const master_table *table, const pl_key_group *group,
                          const pl_key_rows *rows, pl_range window, int64_t *numbers) {
    int64_t tuple[PL_MOST_KEY_VALUES] = {0}, event = 0;
    for (int64_t at = 0; at < pl_length(window); at++) {
        pl_key_rows_get(rows, at, tuple);
        numbers[at] = event = find_event(table, tuple, event);
        if (event < 0 || pl_tuple_differs_in_sign(&group->spec, &job->key->master->spec, tuple)) {
            pl_refuse_absent(job, group, tuple, window.start + at);
            return;
        }
    }
    pl_spool_append(job->spool, numbers, pl_length(window) * (int64_t)sizeof *numbers);
}

/* Collective. */
static plait_status number_group(pl_matching *job, const master_table *table, const pl_key_group *group) {
    plait_context *context = job->file->context;
    int64_t most = rows_at_once(context, group), *numbers = pl_allocate(context, most, sizeof *numbers);
    pl_key_rows rows;
    pl_key_rows_create(context, job->key, group, most, &rows);
    pl_sweep sweep = pl_sweep_blocks(job->file->table, group->columns[0], most);
    while (pl_sweep_next(&sweep, rows.count, rows.requests)) {
        number_window(job, table, group, &rows, sweep.window, numbers);
        pl_matching_progress(job, pl_length(sweep.window));
    }
    free(rows.values);
    free(numbers);
    return pl_status(context);
}

plait_status pl_match_by_table(pl_matching *job) {
    master_table table = {.width = job->key->master->spec.width, .events = pl_group_rows(job->key->master)};
    plait_status status = load_master(job, &table);
    for (int64_t at = 0; at < job->groups.count && !status; at++)
        status = number_group(job, &table, job->groups.items[at]);
    free(table.tuples);
    free(table.slots);
    return status;
}
