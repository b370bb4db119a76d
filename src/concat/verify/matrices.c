/* Checking that each cell has the same value for each gene in the output as in its input, however either stores them.
 *
 * Genes are matched anew, by the names in the two files. A cell's values that are not zero are summed up as hashes of
 * the value and its column in the output, so their order does not count. */
#include "concat/cells/cells.h"
#include "concat/plan/label_keys.h"
#include "concat/verify/verify.h"
#include "core/tasks.h"
#include "key/tuples.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEAST_FOR_A_THREAD = 1 << 18 /* stored values */
};

/* A list of genes that is being read. */
typedef struct name_reader {
    plait_context *context;
    pl_map appearances; /* of each name so far */
    pl_map *output;     /* from a name and its appearance, to its column there */
    bool is_output;
    PL_LIST(int64_t) columns; /* in the output, or PL_NONE */
} name_reader;

typedef struct checker {
    pl_verifier *verify;
    const pl_cell_matrix *matrix;
    pl_matrix output;
    pl_map genes; /* the output's */

    /* For one input. */
    pl_matrix *input;
    int64_t first_cell;
    int64_t *columns; /* for each of its own, the output's or PL_NONE */
    bool *is_given;   /* for each of the output's, whether the input has it; only for a dense output */
    pl_range rows;    /* that are checked */
    uint64_t *sums;   /* for each of those, the input's less the output's */
    int band_count;
} checker;

static void take_name(void *state, pl_buffer *key) {
    name_reader *read = state;
    int64_t appearance = pl_map_get(&read->appearances, key->items, (size_t)key->count) + 1;
    pl_map_set(read->context, &read->appearances, key->items, (size_t)key->count, appearance);
    pl_put_int(read->context, key, appearance);
    if (read->is_output)
        pl_map_set(read->context, read->output, key->items, (size_t)key->count, read->columns.count);
    (void)PL_PUSH(read->context, &read->columns, pl_map_get(read->output, key->items, (size_t)key->count));
}

/* Returns the output's column for each name. Free it. */
static int64_t *read_names(checker *check, pl_h5_file *file, const pl_object *list, bool is_output) {
    name_reader read = {check->verify->job->context, .output = &check->genes, .is_output = is_output};
    pl_each_label(check->verify->job, file, list, NULL, take_name, &read);
    pl_map_clear(&read.appearances);
    return read.columns.items;
}

static bool has_names(const checker *check) {
    return check->matrix->columns == PL_COLUMNS_ARE_GENES && check->matrix->genes->names.list_count;
}

/* False if the options have left the names out of the output. */
static bool read_output_names(checker *check) {
    pl_job *job = check->verify->job;
    const pl_label_place *place = &check->matrix->genes->names.place;
    const char *path = check->matrix->genes->path_in_output;
    pl_object list;
    if (!path || !pl_job_find(job, path) || !pl_find_list(job, check->verify->output, path, &list) ||
        !pl_label_type(&list, place->member))
        return false;
    if (list.rows != check->output.columns)
        pl_refuse(job, PL_NONE, &(pl_job_entry){.path = check->matrix->path},
                  "has %" PRId64 " genes, but %s names %" PRId64, check->output.columns, path, list.rows);
    free(read_names(check, check->verify->output, &list, true));
    return pl_ok(job->context);
}

static void match_columns(checker *check, const pl_matrix *input, int64_t first_cell) {
    pl_job *job = check->verify->job;
    pl_object list;
    pl_h5_file *file =
        has_names(check) ? pl_find_labels(job, &check->matrix->genes->names.place, input->input, &list) : NULL;
    int64_t shift = check->matrix->columns == PL_COLUMNS_ARE_CELLS ? first_cell : 0;
    if (file && input->columns)
        check->columns = read_names(check, file, &list, false);
    else
        check->columns = pl_allocate(job->context, input->columns, sizeof *check->columns);
    if (check->output.format == PL_DENSE)
        check->is_given = pl_allocate_zeroed(job->context, check->output.columns, sizeof *check->is_given);
    for (int64_t own = 0; check->columns && own < input->columns && pl_ok(job->context); own++) {
        if (!file)
            check->columns[own] = own + shift < check->output.columns ? own + shift : PL_NONE;
        if (check->columns[own] == PL_NONE && job->options.missing != PLAIT_MISSING_DROP)
            pl_refuse(job, PL_NONE, &(pl_job_entry){.path = input->path}, "lacks column %" PRId64 " of %s", own,
                      job->inputs[input->input]);
        else if (check->columns[own] != PL_NONE && check->is_given)
            check->is_given[check->columns[own]] = true;
    }
}

static uint64_t hash_of(int64_t column, double value) {
    int64_t pair[] = {column + 1, -1};
    if (!isnan(value))
        memcpy(&pair[1], &value, sizeof value);
    return value == 0 ? 0 : pl_tuple_hash(pair, 2);
}

/* One task's part of the sums. */
typedef struct band {
    const checker *check;
    pl_range rows; /* in the file that is being read */
    uint64_t *sums;
} band;

static bool is_checked(const band *of, int64_t row) {
    return row >= of->rows.start && row < of->rows.end;
}

static void add_input(void *state, const pl_elements *some) {
    const band *of = state;
    const double *values = (const double *)(const void *)some->values;
    for (int64_t at = 0; at < some->count; at++) {
        int64_t column = of->check->columns[some->columns[at]];
        if (column != PL_NONE && is_checked(of, some->rows[at]))
            of->sums[some->rows[at] - of->rows.start] += hash_of(column, values[at]);
    }
}

static void subtract_output(void *state, const pl_elements *some) {
    const band *of = state;
    const bool *is_given = of->check->is_given;
    const double *values = (const double *)(const void *)some->values;
    for (int64_t at = 0; at < some->count; at++) {
        bool is_gap = is_given && !is_given[some->columns[at]] && isnan(values[at]);
        if (!is_gap && is_checked(of, some->rows[at]))
            of->sums[some->rows[at] - of->rows.start] -= hash_of(some->columns[at], values[at]);
    }
}

static void sum_band(void *state, int worker, int64_t task) {
    const checker *check = state;
    const pl_verifier *verify = check->verify;
    const pl_type *real = pl_type_native(PLAIT_TYPE_FLOAT64);
    int64_t start = plait_block_start(pl_length(check->rows), check->band_count, (int)task);
    int64_t end = plait_block_start(pl_length(check->rows), check->band_count, (int)task + 1);
    band of = {check, {check->rows.start + start, check->rows.start + end}, check->sums + start};
    if (check->input->format != PL_NO_MATRIX)
        pl_each_matrix_element(verify->job->box_reader, worker, check->input, of.rows, real, add_input, &of);
    of.rows = (pl_range){check->first_cell + of.rows.start, check->first_cell + of.rows.end};
    pl_each_matrix_element(verify->output_reader, worker, &check->output, of.rows, real, subtract_output, &of);
}

static void compare_cells(checker *check) {
    pl_job *job = check->verify->job;
    pl_matrix *input = check->input;
    pl_range rows = check->rows;
    pl_prepare_matrix(job->box_reader, input, 0);
    check->band_count = 1;
    if (pl_matrix_suits_threads(input) && pl_matrix_suits_threads(&check->output))
        check->band_count =
            (int)pl_clamp(input->parts[PL_DATA].rows / LEAST_FOR_A_THREAD, 1, pl_worker_count(job->context));
    pl_run_tasks(job->context, &(pl_tasks){check, check->band_count, .run = sum_band});
    for (int64_t row = rows.start; row < rows.end && pl_ok(job->context); row++)
        if (check->sums[row - rows.start])
            pl_refuse(job, PL_NONE, &(pl_job_entry){.path = input->path},
                      "cell %" PRId64 " has other values%s than cell %" PRId64 " of %s", check->first_cell + row,
                      has_names(check) ? " for its genes" : "", row, job->inputs[input->input]);
}

static int64_t cut_at(double fraction, int64_t count) {
    return fraction >= 1 ? count : (int64_t)(fraction * (double)count);
}

/* Whether comparing the values has shown that plait reads the input's matrix as HDF5 does. */
static bool is_sampled(const checker *check, int64_t input) {
    pl_job *job = check->verify->job;
    for (pl_matrix_part part = PL_DATA; part <= (check->matrix->is_sparse ? PL_INDICES : PL_DATA); part++) {
        const pl_placement *slab = pl_entry_placement(pl_matrix_entry(job, check->matrix, part), input);
        if (!slab || !pl_source_is_in_file(&slab->source))
            return false;
    }
    return !job->options.through_hdf5 && !pl_is_appended_to(job, input);
}

static void check_share(checker *check, const pl_input_share *share, pl_range place) {
    pl_job *job = check->verify->job;
    pl_range rows = {cut_at(share->start, pl_length(place)), cut_at(share->end, pl_length(place))};
    pl_matrix input = {&job->open_files, share->input, check->matrix->path,
                       .is_transposed = check->matrix->is_transposed};
    if (!pl_length(rows))
        return;
    check->input = &input;
    check->first_cell = place.start;
    check->rows = rows;
    pl_find_matrix(&input, &job->arena, is_sampled(check, share->input) ? job->chunk_lists : NULL);
    check->sums = pl_allocate_zeroed(job->context, pl_length(rows), sizeof *check->sums);
    if (pl_ok(job->context))
        match_columns(check, &input, place.start);
    if (check->sums && pl_ok(job->context))
        compare_cells(check);
    free(check->sums);
    free(check->columns);
    free(check->is_given);
    check->input = NULL;
    check->columns = NULL;
    check->is_given = NULL;
}

/* Any other has been joined as plain data, and compared as such. */
static bool is_whole_matrix_of_numbers(pl_job *job, const pl_cell_matrix *matrix) {
    const pl_job_entry *data = matrix->is_joined ? pl_matrix_entry(job, matrix, PL_DATA) : NULL;
    if (!data || !matrix->is_sparse)
        return data && data->spec->rank == 2 && pl_type_is_numeric(data->spec->type);
    const char *shape = pl_child_path(job->context, &job->arena, matrix->path, "shape", "");
    return pl_matrix_entry(job, matrix, PL_INDICES) && pl_matrix_entry(job, matrix, PL_POINTERS) && shape &&
           (!matrix->is_transposed || pl_job_find(job, shape));
}

static void check_matrix(pl_verifier *verify, const pl_cells *cells, const pl_cell_matrix *matrix) {
    pl_job *job = verify->job;
    checker check = {verify, matrix,
                     .output = {&verify->output_alone, 0, matrix->path, .is_transposed = matrix->is_transposed}};
    pl_spool *chunk_lists = job->options.through_hdf5 ? NULL : job->chunk_lists;
    if (!pl_find_matrix(&check.output, &job->arena, chunk_lists) || check.output.rows != cells->count) {
        pl_refuse(job, PL_NONE, &(pl_job_entry){.path = matrix->path}, "is no matrix of the inputs' %" PRId64 " cells",
                  cells->count);
        return;
    }
    pl_prepare_matrix(verify->output_reader, &check.output, 0);
    if (!has_names(&check) || read_output_names(&check)) {
        PL_EACH(share, job->shares)
            if (pl_ok(job->context))
                check_share(&check, share, pl_cells_of(job, cells, share->input));
    }
    pl_map_clear(&check.genes);
}

void pl_verify_matrices(pl_verifier *verify, const char *format) {
    pl_job *job = verify->job;
    for (const pl_cells *cells = job->cells; cells; cells = cells->next)
        for (const pl_cell_matrix *matrix = cells->matrices; matrix && pl_ok(job->context); matrix = matrix->next)
            if (!strcmp(cells->format, format) && is_whole_matrix_of_numbers(job, matrix))
                check_matrix(verify, cells, matrix);
}
