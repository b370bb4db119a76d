/* A matrix in one file, dense or compressed along either axis, read as its elements whichever it is. Failures are
 * recorded in the context. Only what takes a `worker` may run on another thread. */
#ifndef PL_DATASET_MATRIX_H
#define PL_DATASET_MATRIX_H

#include "dataset/reader.h"

typedef enum pl_matrix_format {
    PL_NO_MATRIX,
    PL_DENSE,
    PL_COMPRESSED_ROWS,
    PL_COMPRESSED_COLUMNS
} pl_matrix_format;

/* The datasets of a compressed matrix. A dense one has only the first. */
typedef enum pl_matrix_part {
    PL_DATA,
    PL_INDICES,
    PL_POINTERS,
    PL_MATRIX_PARTS
} pl_matrix_part;

extern const char *const PL_MATRIX_PART_NAMES[PL_MATRIX_PARTS];

typedef struct pl_matrix {
    /* Set these, and zero the rest. */
    pl_open_files *files;
    int64_t input;
    const char *path;
    bool is_transposed; /* what the file calls columns are rows here, also for the fields below */

    pl_matrix_format format;
    int64_t rows, columns; /* the later axes of a dense array count as one */
    pl_source parts[PL_MATRIX_PARTS];
    int64_t band; /* the rows of a dense one that are read at once */
} pl_matrix;

/* Fills in the rest. A group holds `data`, `indices` and `indptr`, and has a `shape` as AnnData or Cell Ranger write
 * it. With a spool for their chunks the parts are located, and so read without HDF5. False on failure, and if there is
 * nothing at the path. */
bool pl_find_matrix(pl_matrix *matrix, pl_arena *arena, pl_spool *chunk_lists);

/* Call before reading a matrix of two axes. A band stays of moderate size even if its rows are made `width` wide. */
void pl_prepare_matrix(pl_box_reader *reader, pl_matrix *matrix, int64_t width);

/* Some stored elements, which all lie inside the matrix. */
typedef struct pl_elements {
    int64_t count;
    const int64_t *rows, *columns;
    const char *values;
} pl_elements;

typedef void pl_elements_visit(void *state, const pl_elements *some);

/* Whether threads can each read some rows of it, and no more than those. */
bool pl_matrix_suits_threads(const pl_matrix *matrix);

/* Visits those of some rows, as `type`, which is flat. Of compressed columns it visits all, column by column; else they
 * come row by row, unless a dense matrix is transposed. */
void pl_each_matrix_element(pl_box_reader *reader, int worker, const pl_matrix *matrix, pl_range rows,
                            const pl_type *type, pl_elements_visit *visit, void *state);

/* Whether the attribute `encoding-type`, by which AnnData says what an object holds, is this text. */
bool pl_is_encoded_as(const pl_object *object, const char *encoding);

#endif
