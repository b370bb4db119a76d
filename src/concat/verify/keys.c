/* Reading a key beside its group's columns and the master's. It matches and counts nothing, and so shares no fault with
 * what made the key. */
#include "concat/verify/verify.h"
#include "core/budget.h"
#include "key/tuples.h"

/* One group's key columns, row by row. */
typedef struct tuple_reader {
    pl_row_reader columns[PL_MOST_KEY_VALUES];
    int count;
    int64_t rows;
    pl_tuple_spec spec;
} tuple_reader;

static pl_key_dataset find_dataset(void *state, const char *path) {
    const pl_verifier *verify = state;
    pl_object found;
    if (pl_h5_find(verify->output, path, &found) || found.kind != PL_DATASET)
        return (pl_key_dataset){0};
    return (pl_key_dataset){pl_arena_text(verify->job->context, &verify->job->arena, path), found.spec,
                            .rows = found.rows};
}

/* False unless the group has columns that make tuples. */
static bool open_columns(const pl_key_file *file, pl_key_group *group, tuple_reader *out) {
    if (group->missing_column || !pl_ok(file->context))
        return false;
    if (pl_key_require_tuples(file, group, NULL)) {
        pl_forgive(file->context);
        return false;
    }
    *out = (tuple_reader){.count = group->column_count, .rows = pl_key_group_rows(group), .spec = group->tuple};
    for (int at = 0; at < out->count; at++) {
        const pl_key_dataset *column = &group->columns[at];
        pl_object dataset = {.path = column->path, .spec = column->spec, .rows = column->rows};
        plait_type type = column->spec->type->is_signed ? PLAIT_TYPE_INT64 : PLAIT_TYPE_UINT64;
        out->columns[at] = (pl_row_reader){file->state, dataset, .type = pl_type_native(type)};
    }
    return true;
}

static bool read_tuple(tuple_reader *reader, int64_t row, int64_t *tuple) {
    for (int at = 0; at < reader->count; at++) {
        const int64_t *values = pl_row_at(&reader->columns[at], row);
        int64_t width = pl_spec_row_elements(reader->columns[at].dataset.spec);
        if (!values)
            return false;
        memcpy(tuple, values, (size_t)width * sizeof *tuple);
        tuple += width;
    }
    return true;
}

static void close_columns(tuple_reader *reader) {
    for (int at = 0; at < reader->count; at++)
        free(reader->columns[at].values);
}

/* The master's own numbers are 0, 1, 2... and its counts are all 1. */
static bool counts_own_rows(pl_row_reader *key, int64_t rows) {
    bool has_counts = key->dataset.spec->shape[1] == 2;
    int64_t row = 0;
    for (const int64_t *values = NULL; (values = pl_row_at(key, row)); row++)
        if (values[0] != row || (has_counts && values[1] != 1))
            return false;
    return row == rows && key->dataset.rows == rows;
}

static int by_event(const void *left, const void *right) {
    return pl_tuple_compare(left, right, 1);
}

/* `records` gets each row's event and tuple, sorted by event, so that the master is read from its start to its end. */
static bool rows_match_events(pl_row_reader *numbers, tuple_reader *own, tuple_reader *master, pl_range rows,
                              int64_t *records) {
    int width = own->spec.width;
    int64_t step = 1 + width, *end = records, expected[PL_MOST_KEY_VALUES] = {0};
    bool ascends = true;
    for (int64_t row = rows.start; row < rows.end; row++, end += step) {
        const int64_t *event = pl_row_at(numbers, row);
        if (!event || !read_tuple(own, row, end + 1))
            return false;
        *end = *event;
        ascends &= end == records || end[-step] <= *event;
    }
    if (!ascends)
        qsort(records, (size_t)pl_length(rows), (size_t)step * sizeof *records, by_event);
    for (const int64_t *record = records; record < end; record += step)
        if (!read_tuple(master, *record, expected) || pl_tuple_compare(record + 1, expected, width) ||
            pl_tuple_differs_in_sign(&own->spec, &master->spec, expected))
            return false;
    return true;
}

static bool numbers_are_true(pl_row_reader *numbers, tuple_reader *own, tuple_reader *master) {
    plait_context *context = numbers->verify->job->context;
    int64_t record_size = (1 + own->spec.width) * (int64_t)sizeof(int64_t);
    int64_t height = pl_min(own->rows, pl_budget(context, PL_FOR_KEY_CHECK) / record_size);
    int64_t *records = pl_allocate(context, height, (size_t)record_size);
    bool sound = records && numbers->dataset.rows == own->rows;
    for (int64_t row = 0; row < own->rows && sound; row += height)
        sound = rows_match_events(numbers, own, master, (pl_range){row, pl_min(row + height, own->rows)}, records);
    free(records);
    return sound;
}

/* The group's tuples must be those of the counted events, as often as counted. Sums of hashes tell, with no sorting.
 * Without `master`, the tuples are the events' own numbers. */
static bool counts_are_true(pl_row_reader *counts, tuple_reader *own, tuple_reader *master) {
    int64_t tuple[PL_MOST_KEY_VALUES] = {0}, left = own->rows, last_event = PL_NONE;
    uint64_t sum = 0;
    for (int64_t row = 0; row < counts->dataset.rows; row++) {
        const int64_t *pair = pl_row_at(counts, row);
        if (!pair || pair[0] <= last_event || pair[1] < 1 || pair[1] > left)
            return false;
        last_event = tuple[0] = pair[0];
        left -= pair[1];
        if (master && !read_tuple(master, last_event, tuple))
            return false;
        sum += (uint64_t)pair[1] * pl_tuple_hash(tuple, own->spec.width);
    }
    for (int64_t row = 0; row < own->rows; row++) {
        if (!read_tuple(own, row, tuple))
            return false;
        sum -= pl_tuple_hash(tuple, own->spec.width);
    }
    return !left && !sum;
}

/* Where inputs repeat each other's tuples, only a group's numbers tell its events apart. */
static bool counts_fit_numbers(const pl_key_file *file, pl_row_reader *counts, const pl_key_group *group) {
    tuple_reader numbers;
    if (!group->numbers.path ||
        !open_columns(file, &(pl_key_group){.columns = {group->numbers}, .column_count = 1}, &numbers))
        return true;
    bool sound = counts_are_true(counts, &numbers, NULL);
    close_columns(&numbers);
    return sound;
}

pl_key_verdict pl_check_key(pl_verifier *verify, const pl_key_definition *key, const pl_object *dataset) {
    pl_job *job = verify->job;
    const pl_key_file file = {job->context, job->output_path, verify, .find_column = find_dataset,
                              .find_key_dataset = find_dataset};
    const char *path = pl_parent_path(job->context, &job->arena, dataset->path);
    pl_key_group group, master_group;
    tuple_reader own, master;
    if (!path || !pl_key_survey_group(&file, key, path, &group) || !open_columns(&file, &group, &own))
        return PL_KEY_LACKS_COLUMNS;
    if (!pl_key_survey_group(&file, key, key->master, &master_group) || !open_columns(&file, &master_group, &master))
        return PL_KEY_LACKS_COLUMNS;
    if (own.rows && own.spec.width != master.spec.width)
        return PL_KEY_UNTRUE;
    pl_row_reader reader = {verify, *dataset, .type = pl_type_native(PLAIT_TYPE_INT64)};
    bool sound = false;
    if (!strcmp(path, key->master))
        sound = counts_own_rows(&reader, own.rows);
    else if (pl_key_kind(dataset->path) == PLAIT_KEY_COUNTS)
        sound = counts_are_true(&reader, &own, &master) && counts_fit_numbers(&file, &reader, &group);
    else
        sound = numbers_are_true(&reader, &own, &master);
    free(reader.values);
    close_columns(&own);
    close_columns(&master);
    return sound ? PL_KEY_TRUE : PL_KEY_UNTRUE;
}
