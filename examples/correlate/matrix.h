/* A matrix in an HDF5 file, with observations in rows and variables in columns, read a tile at a time. */
#ifndef CORRELATE_MATRIX_H
#define CORRELATE_MATRIX_H

#include <plait/table.h>

typedef struct span {
    int64_t start, count;
} span;

typedef struct matrix {
    plait_context *own; /* on this rank alone, since ranks read at times of their own */
    plait_table *table;
    const char *path;
    int64_t rows, columns;
    double *means, *scales; /* a column less its mean, times its scale, has length 1 */
    double *tile;
    span tile_rows, tile_columns;
} matrix;

/* These two end the job with a message. */
_Noreturn void quit(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check(const plait_context *context, plait_status status);
double *allocate_doubles(int64_t count);

/* The part of `total` items that starts at `start` and has at most `most`. */
span span_from(int64_t start, int64_t most, int64_t total);

void matrix_open(const char *file, const char *path, int64_t memory, matrix *out);

/* Collective. Makes room for tiles of the given size, and finds each column's mean and scale. */
void matrix_prepare(matrix *m, int64_t tile_height, int64_t tile_width);

/* Standardised values, by rows. The last tile is kept, so a matrix that is one tile is read once. */
const double *matrix_tile(matrix *m, span rows, span columns);

void matrix_close(matrix *m);

#endif
