/* Converting one input's matrix to the output's format and columns. It streams through in batches, each of which
 * becomes a slab in the job's spool; what does not come in the order of the rows goes through an external sort first.
 */
#include "concat/cells/cells.h"

#include "concat/plan/computed.h"
#include "sort/sorter.h"
#include "type/values.h"

#include <math.h>
#include <string.h>

enum {
    SLAB_ELEMENTS = 1 << 18,
    LARGEST_VALUE = 16 /* bytes: a long double */
};

typedef struct converter {
    pl_job *job;
    int64_t input, cells;
    pl_matrix stored;
    pl_column_map map;
    pl_job_entry *entries[PL_MATRIX_PARTS];
    const pl_type *type;
    char *values; /* of the next slab */

    /* For a sparse output. */
    int64_t *indices, count; /* of the next slab */
    int64_t *pointers;       /* until the end, each row's length follows its place */
    pl_sorter *sorter;

    pl_range band; /* for a dense one: the cells of the next slab */
} converter;

/* A record of the sorter. */
typedef struct element {
    int64_t place; /* in the output's columns, row after row */
    char value[LARGEST_VALUE];
} element;

/* Sparse output. */

static void add_integers(const converter *convert, pl_matrix_part part, int64_t count, const int64_t *integers) {
    pl_job *job = convert->job;
    pl_job_entry *entry = convert->entries[part];
    void *typed = pl_allocate(job->context, count, (size_t)entry->spec->type->size);
    if (typed) {
        pl_convert(job->context, NULL, count, pl_type_native(PLAIT_TYPE_INT64), integers, entry->spec->type, typed);
        pl_add_spooled_slab(job, entry, convert->input, count, typed);
    }
    free(typed);
}

static void flush(converter *convert) {
    if (!convert->count)
        return;
    pl_add_spooled_slab(convert->job, convert->entries[PL_DATA], convert->input, convert->count, convert->values);
    add_integers(convert, PL_INDICES, convert->count, convert->indices);
    convert->count = 0;
}

/* In the order of the rows. */
static void add_element(converter *convert, int64_t row, int64_t column, const char *value) {
    memcpy(convert->values + convert->count * convert->type->size, value, (size_t)convert->type->size);
    convert->indices[convert->count++] = column;
    convert->pointers[row + 1]++;
    if (convert->count == SLAB_ELEMENTS)
        flush(convert);
}

static void compress(void *state, const pl_elements *some) {
    static const char ZERO[LARGEST_VALUE] = {0};
    converter *convert = state;
    size_t size = (size_t)convert->type->size;
    for (int64_t at = 0; at < some->count; at++) {
        int64_t row = some->rows[at], column = pl_column_place(&convert->map, some->columns[at]);
        const char *value = some->values + at * convert->type->size;
        if (column == PL_NONE || (convert->stored.format == PL_DENSE && !memcmp(value, ZERO, size)))
            continue;
        if (convert->sorter) {
            element record = {.place = row * convert->map.matrix->width + column};
            memcpy(record.value, value, size);
            pl_sorter_keep(convert->sorter, &record.place);
        } else {
            add_element(convert, row, column, value);
        }
    }
}

/* A dense row is sorted too, so that it comes out the same whether or not it was joined to others before. */
static bool needs_sorting(const converter *convert) {
    const pl_matrix *stored = &convert->stored;
    bool moves_genes = convert->map.genes && convert->map.genes->codes;
    return stored->format == PL_DENSE ? stored->is_transposed || moves_genes : stored->format == PL_COMPRESSED_COLUMNS;
}

static void compress_all(converter *convert) {
    pl_job *job = convert->job;
    int64_t width = convert->map.matrix->width, places = 0;
    if (needs_sorting(convert) && !pl_multiply(convert->cells, width, &places))
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: its number of elements overflows 63 bits",
                job->inputs[convert->input], convert->stored.path);
    else if (needs_sorting(convert))
        convert->sorter = pl_sorter_create(job->context, 1 + (int)pl_divide_up(convert->type->size, sizeof(int64_t)));
    if (pl_ok(job->context))
        pl_each_matrix_element(job->box_reader, 0, &convert->stored, (pl_range){0, convert->cells}, convert->type,
                               compress, convert);
    const int64_t *record = NULL;
    while (convert->sorter && (record = pl_sorter_next(convert->sorter)))
        add_element(convert, *record / width, *record % width, (const char *)(record + 1));
    if (convert->sorter)
        pl_sorter_destroy(convert->sorter);
    flush(convert);
}

static void convert_to_sparse(converter *convert) {
    plait_context *context = convert->job->context;
    convert->values = pl_allocate(context, SLAB_ELEMENTS, (size_t)convert->type->size);
    convert->indices = pl_allocate(context, SLAB_ELEMENTS, sizeof *convert->indices);
    convert->pointers = pl_allocate_zeroed(context, convert->cells + 1, sizeof *convert->pointers);
    if (!convert->values || !convert->indices || !convert->pointers)
        return;
    if (convert->stored.format != PL_NO_MATRIX && convert->cells)
        compress_all(convert);
    for (int64_t row = 0; row < convert->cells; row++)
        convert->pointers[row + 1] += convert->pointers[row];
    add_integers(convert, PL_POINTERS, convert->cells + 1, convert->pointers);
}

/* Dense output. */

static void scatter(void *state, const pl_elements *some) {
    const converter *convert = state;
    int64_t size = convert->type->size, width = convert->map.matrix->width, height = pl_length(convert->band);
    for (int64_t at = 0; at < some->count; at++) {
        int64_t row = some->rows[at] - convert->band.start, column = pl_column_place(&convert->map, some->columns[at]);
        int64_t place = convert->stored.is_transposed ? column * height + row : row * width + column;
        if (column != PL_NONE)
            memcpy(convert->values + place * size, some->values + at * size, (size_t)size);
    }
}

/* NULL for zeros. */
static const void *gap_value(const converter *convert, char room[LARGEST_VALUE]) {
    double missing = NAN;
    if (convert->map.matrix->fills_with_zeros || convert->type->kind != PL_FLOAT)
        return NULL;
    pl_convert(convert->job->context, NULL, 1, pl_type_native(PLAIT_TYPE_FLOAT64), &missing, convert->type, room);
    return room;
}

static void convert_to_dense(converter *convert) {
    pl_job *job = convert->job;
    int64_t width = convert->map.matrix->width, band = convert->stored.band;
    char room[LARGEST_VALUE];
    const void *gap = gap_value(convert, room);
    convert->values = pl_allocate(job->context, band * width, (size_t)convert->type->size);
    for (int64_t first = 0; convert->values && first < convert->cells && pl_ok(job->context); first += band) {
        convert->band = (pl_range){first, pl_min(first + band, convert->cells)};
        pl_fill(convert->values, pl_length(convert->band) * width, gap, (size_t)convert->type->size);
        pl_each_matrix_element(job->box_reader, 0, &convert->stored, convert->band, convert->type, scatter, convert);
        pl_add_spooled_slab(job, convert->entries[PL_DATA], convert->input, pl_length(convert->band), convert->values);
    }
}

void pl_convert_matrix(pl_job *job, const pl_cells *cells, const pl_cell_matrix *matrix, int64_t input) {
    converter convert = {job, input, pl_length(pl_cells_of(job, cells, input)),
                         .stored = {&job->open_files, input, matrix->path, .is_transposed = matrix->is_transposed},
                         .map = pl_map_columns(job, cells, matrix, input)};
    for (pl_matrix_part part = 0; part < (matrix->is_sparse ? PL_MATRIX_PARTS : 1); part++) {
        convert.entries[part] = pl_matrix_entry(job, matrix, part);
        if (!convert.entries[part])
            return;
        pl_remove_slabs(convert.entries[part], input);
    }
    convert.type = convert.entries[PL_DATA]->spec->type;
    if (!matrix->is_sparse && matrix->inputs[input - pl_own_inputs(job).start].format == PL_NO_MATRIX) {
        char room[LARGEST_VALUE];
        pl_add_constant_slab(job, convert.entries[PL_DATA], input, convert.cells, gap_value(&convert, room));
        return;
    }
    /* The rank with the input's end is the one that counts its pointers. */
    if (!pl_has_end_of(job, input))
        return;
    if (pl_find_matrix(&convert.stored, &job->arena, job->verifying ? NULL : job->chunk_lists) && convert.cells)
        pl_prepare_matrix(job->box_reader, &convert.stored, matrix->is_sparse ? 0 : matrix->width);
    if (pl_ok(job->context) && matrix->is_sparse)
        convert_to_sparse(&convert);
    else if (pl_ok(job->context))
        convert_to_dense(&convert);
    free(convert.values);
    free(convert.indices);
    free(convert.pointers);
}
