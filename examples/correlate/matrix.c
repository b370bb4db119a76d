/* Reading and standardising tiles of a matrix. */
#include "matrix.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void quit(const char *format, ...) {
    char message[4096];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message, sizeof message, format, values);
    va_end(values);
    (void)fprintf(stderr, "correlate: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void check(const plait_context *context, plait_status status) {
    if (status != PLAIT_OK)
        quit("%s", plait_context_error(context));
}

double *allocate_doubles(int64_t count) {
    double *values = calloc((size_t)count + 1, sizeof *values);
    if (!values)
        quit("out of memory");
    return values;
}

span span_from(int64_t start, int64_t most, int64_t total) {
    return (span){start, total - start < most ? total - start : most};
}

void matrix_open(const char *file, const char *path, int64_t memory, matrix *out) {
    *out = (matrix){.path = path};
    plait_options options = {.size = sizeof options, .memory = memory, .threads = 1};
    plait_dataset_info info = {.size = sizeof info};
    plait_status status = plait_context_create(MPI_COMM_SELF, &options, &out->own);
    check(out->own, status);
    check(out->own, plait_table_open(out->own, 1, &file, &out->table));
    check(out->own, plait_table_describe(out->table, path, &info));
    if (info.rank != 2)
        quit("%s: %s needs 2 axes, with observations in rows and variables in columns, and has %d", file, path,
             info.rank);
    out->rows = info.rows;
    out->columns = info.shape[1];
}

static void read_tile(matrix *m, span rows, span columns) {
    plait_selection *selection = NULL;
    plait_table_request request = {sizeof request, m->path, PLAIT_TYPE_FLOAT64, columns.start, columns.count, m->tile};
    check(m->own, plait_selection_create(m->own, 1, (int64_t[]){rows.start, rows.start + rows.count}, &selection));
    check(m->own, plait_table_read_many(m->table, selection, 1, &request));
    plait_selection_destroy(selection);
}

/* Welford's update, under which a constant column has a variance of exactly zero. */
static void measure(matrix *m, int64_t tile_height, span columns) {
    double *means = m->means + columns.start, *squares = m->scales + columns.start;
    for (int64_t start = 0; start < m->rows; start += tile_height) {
        span rows = span_from(start, tile_height, m->rows);
        read_tile(m, rows, columns);
        for (int64_t row = 0; row < rows.count; row++)
            for (int64_t column = 0; column < columns.count; column++) {
                double value = m->tile[row * columns.count + column], step = value - means[column];
                means[column] += step / (double)(start + row + 1);
                squares[column] += step * (value - means[column]);
            }
    }
    /* A sum that overflowed would give a scale of 0, and so a correlation of 0 with everything. */
    for (int64_t column = 0; column < columns.count; column++)
        squares[column] = isnormal(squares[column]) ? 1 / sqrt(squares[column]) : NAN;
}

void matrix_prepare(matrix *m, int64_t tile_height, int64_t tile_width) {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (m->columns > INT32_MAX)
        quit("a matrix may have at most 2^31 - 1 columns");
    m->tile = allocate_doubles(tile_height * tile_width);
    m->means = allocate_doubles(m->columns);
    m->scales = allocate_doubles(m->columns);
    int64_t end = plait_block_start(m->columns, ranks, rank + 1);
    for (int64_t start = plait_block_start(m->columns, ranks, rank); start < end; start += tile_width)
        measure(m, tile_height, span_from(start, tile_width, end));
    MPI_Allreduce(MPI_IN_PLACE, m->means, (int)m->columns, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, m->scales, (int)m->columns, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

const double *matrix_tile(matrix *m, span rows, span columns) {
    if (m->tile_rows.count && rows.start == m->tile_rows.start && columns.start == m->tile_columns.start)
        return m->tile;
    read_tile(m, rows, columns);
    for (int64_t row = 0; row < rows.count; row++)
        for (int64_t column = 0; column < columns.count; column++) {
            double *value = &m->tile[row * columns.count + column];
            *value = (*value - m->means[columns.start + column]) * m->scales[columns.start + column];
        }
    m->tile_rows = rows;
    m->tile_columns = columns;
    return m->tile;
}

void matrix_close(matrix *m) {
    plait_table_destroy(m->table);
    plait_context_destroy(m->own);
    free(m->tile);
    free(m->means);
    free(m->scales);
}
