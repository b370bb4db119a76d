/* Single-cell files: matrices with a row for each cell, which are joined along the cells. Their conventions say where
 * the cells, genes and matrices are; this folder does what the formats have in common.
 *
 * A matrix that is sparse in any input has compressed rows in the output. An input that is stored as the output will be
 * keeps its slabs, with at most new column numbers. Any other is converted into the job's spool. */
#ifndef PL_CONCAT_CELLS_CELLS_H
#define PL_CONCAT_CELLS_CELLS_H

#include "concat/cells/genes.h"
#include "dataset/matrix.h"

struct pl_verifier;

typedef enum pl_matrix_columns {
    PL_COLUMNS_ARE_GENES,
    PL_COLUMNS_ARE_NUMBERED, /* as an embedding's: the option `missing` pads or cuts them */
    PL_COLUMNS_ARE_CELLS     /* each input's matrix is a block on the diagonal, and the whole is sparse */
} pl_matrix_columns;

typedef struct pl_cell_matrix {
    /* From the convention. */
    const char *path;
    pl_matrix_columns columns;
    const pl_genes *genes; /* if the columns are genes */
    bool is_transposed;    /* it is stored with a column for each cell */
    bool fills_with_zeros; /* and not NaN, where a dense one has no value from an input */
    bool is_never_filled;  /* the convention leaves it out instead */

    /* Decided, alike on all ranks. */
    struct pl_cell_matrix *next;
    bool is_joined; /* else it is left out, or left to the options */
    bool is_sparse;
    int64_t width;

    struct pl_input_matrix *inputs; /* for each of this rank's */
} pl_cell_matrix;

typedef struct pl_input_matrix {
    pl_matrix_format format;
    int64_t columns;
    bool has_wide_integers, is_converted;
} pl_input_matrix;

typedef struct pl_cells {
    struct pl_cells *next;
    const char *format;
    int64_t count;
    pl_range *places; /* in the output, of the cells of each of this rank's inputs */
    pl_cell_matrix *matrices;
} pl_cells;

/* Whether the options leave the inputs to be joined along their cells. They do not if they keep all that
 * describes the cells once, which is at this path. */
bool pl_joins_cells(const pl_job *job, const char *path);

/* Collective; agrees first and last. Counts the cells, and adds the result to the job's. `count_cells` gives those of
 * one of this rank's inputs, and refuses an input of another format. NULL on failure. */
pl_cells *pl_add_cells(pl_job *job, const char *format, const char *path,
                       int64_t (*count_cells)(pl_job *job, int64_t input, const char *path));

/* The last that were added in this format; NULL if there are none. */
const pl_cells *pl_cells_in(const pl_job *job, const char *format);

static inline pl_range pl_cells_of(const pl_job *job, const pl_cells *cells, int64_t input) {
    return cells->places[input - pl_own_inputs(job).start];
}

/* Passes over an entry that is NULL or a link. `matrix` has the convention's fields, but for its path. */
void pl_add_matrix(pl_job *job, pl_cells *cells, const pl_job_entry *entry, pl_cell_matrix matrix);

/* For the hooks of a convention, and collective like them. The last three are for all cells of that format. */
plait_status pl_plan_matrices(pl_job *job, const pl_cells *cells);
void pl_settle_matrices(pl_job *job, const char *format);
void pl_finish_matrices(pl_job *job, const char *format);
void pl_verify_matrices(struct pl_verifier *verify, const char *format);

/* Sets a dataset's type in the output, which need not hold every value of the inputs' types. NULL leaves it to them. */
void pl_give_type(pl_job *job, pl_job_entry *entry, const pl_type *type);
/* Refuses the input's dataset at this path of the output, if it has an integer that float64 would round. */
void pl_check_exact_as_float(pl_job *job, int64_t input, const char *path);
/* Makes the values of a dataset that number an input's cells number the output's. For settle_values. */
void pl_renumber_cells(pl_job *job, const pl_cells *cells, pl_job_entry *entry);

/* Collective; agrees last. Says if the lists of names at the path have any in common. */
plait_status pl_note_repeated_names(pl_job *job, const pl_cells *cells, const char *path);

/* For this folder. */

/* A joined matrix's dataset; NULL if the output lacks it. */
pl_job_entry *pl_matrix_entry(pl_job *job, const pl_cell_matrix *matrix, pl_matrix_part part);

/* Where one input's columns go. */
typedef struct pl_column_map {
    const pl_cell_matrix *matrix;
    const pl_label_table *genes; /* or NULL */
    int64_t shift;
} pl_column_map;

pl_column_map pl_map_columns(const pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix, int64_t input);

/* PL_NONE if the output does not have it. */
static inline int64_t pl_column_place(const pl_column_map *map, int64_t column) {
    if (map->genes)
        return pl_gene_place(map->matrix->genes, map->genes, column);
    return column + map->shift < map->matrix->width ? column + map->shift : PL_NONE;
}

/* Replaces the slabs of one of this rank's inputs by converted ones. Each of the ranks that share the input calls it.
 */
void pl_convert_matrix(pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix, int64_t input);

#endif
