/* Describing a stored matrix, and stepping through its elements in batches. */
#include "dataset/matrix.h"

#include "core/tasks.h"
#include "h5/names.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

enum {
    BATCH = 1 << 18 /* elements */
};

const char *const PL_MATRIX_PART_NAMES[PL_MATRIX_PARTS] = {"data", "indices", "indptr"};

static bool refuse(const pl_matrix *matrix, const char *cause) {
    pl_fail(matrix->files->context, PLAIT_ERROR_DATA, "%s: %s: %s", matrix->files->paths[matrix->input], matrix->path,
            cause);
    return false;
}

/* Describing. */

bool pl_is_encoded_as(const pl_object *object, const char *encoding) {
    const pl_attribute *attribute = pl_find_attribute(object->attributes, "encoding-type");
    return attribute && pl_attribute_is(attribute, "encoding-type", encoding);
}

static void take_shape(pl_matrix *matrix, const int64_t *shape) {
    matrix->rows = shape[matrix->is_transposed];
    matrix->columns = shape[!matrix->is_transposed];
}

static void take_part(pl_matrix *matrix, pl_matrix_part part, pl_h5_file *file, pl_object *dataset, const char *path,
                      pl_spool *chunk_lists) {
    dataset->path = path;
    matrix->parts[part] = pl_source_of(dataset, path, matrix->input);
    if (chunk_lists)
        pl_source_locate(&matrix->parts[part], file, dataset, (pl_range){0, dataset->rows}, chunk_lists);
}

static bool to_shape(plait_context *context, const pl_type *type, const void *values, int64_t *shape) {
    return pl_convert(context, NULL, 2, type, values, pl_type_native(PLAIT_TYPE_INT64), shape) == 2 && shape[0] >= 0 &&
           shape[1] >= 0;
}

static bool read_shape(const pl_matrix *matrix, pl_h5_file *file, const pl_object *group, pl_arena *arena,
                       int64_t *shape) {
    plait_context *context = matrix->files->context;
    const pl_attribute *attribute = pl_find_attribute(group->attributes, "shape");
    if (attribute)
        return attribute->count == 2 && attribute->values &&
               to_shape(context, attribute->type, attribute->values, shape);
    const char *path = pl_child_path(context, arena, matrix->path, "shape", "");
    pl_object dataset;
    int64_t stored[2];
    if (!path || pl_h5_find(file, path, &dataset) || dataset.kind != PL_DATASET)
        return false;
    return dataset.rows == 2 && dataset.spec->rank == 1 && dataset.spec->type->kind == PL_INTEGER &&
           !pl_h5_read(file, path, &(pl_box){.rank = 1, .count = {2}}, NULL, stored) &&
           to_shape(context, dataset.spec->type, stored, shape);
}

static int64_t count_lines(const pl_matrix *matrix) {
    return matrix->format == PL_COMPRESSED_ROWS ? matrix->rows : matrix->columns;
}

static bool ends_with_data(const pl_matrix *matrix, pl_h5_file *file) {
    const pl_source *pointers = &matrix->parts[PL_POINTERS];
    pl_box last = {.rank = 1, .start = {pointers->rows - 1}, .count = {1}};
    long double stored = 0; /* room for any number */
    int64_t end = 0;
    return !pl_h5_read(file, pointers->path, &last, NULL, &stored) &&
           pl_convert_numbers(1, pointers->spec->type, &stored, 0, pl_type_native(PLAIT_TYPE_INT64), &end, 0) &&
           end == matrix->parts[PL_DATA].rows;
}

static bool describe_compressed(pl_matrix *matrix, pl_h5_file *file, const pl_object *group, pl_arena *arena,
                                pl_spool *chunk_lists) {
    plait_context *context = matrix->files->context;
    bool is_by_rows = pl_is_encoded_as(group, "csr_matrix");
    bool is_by_columns = pl_is_encoded_as(group, "csc_matrix") || !pl_find_attribute(group->attributes, "shape");
    int64_t shape[2];
    if (!(is_by_rows || is_by_columns) || !read_shape(matrix, file, group, arena, shape))
        return refuse(matrix, "should be a dense, CSR or CSC matrix with a shape, and is not");
    matrix->format = is_by_rows != matrix->is_transposed ? PL_COMPRESSED_ROWS : PL_COMPRESSED_COLUMNS;
    take_shape(matrix, shape);
    for (pl_matrix_part part = 0; part < PL_MATRIX_PARTS; part++) {
        const char *path = pl_child_path(context, arena, matrix->path, PL_MATRIX_PART_NAMES[part], "");
        pl_object dataset;
        if (!path || pl_h5_find(file, path, &dataset))
            return false;
        if (dataset.kind != PL_DATASET || dataset.spec->rank != 1 || !pl_type_is_numeric(dataset.spec->type))
            return refuse(matrix, "a sparse matrix needs data, indices and indptr, each a list of numbers");
        take_part(matrix, part, file, &dataset, path, chunk_lists);
    }
    if (matrix->parts[PL_POINTERS].rows - 1 != count_lines(matrix))
        return refuse(matrix, "the length of its indptr does not fit its shape");
    if (matrix->parts[PL_DATA].rows != matrix->parts[PL_INDICES].rows)
        return refuse(matrix, "its data and indices differ in length");
    return ends_with_data(matrix, file) || refuse(matrix, "its indptr does not end with the length of its data");
}

bool pl_find_matrix(pl_matrix *matrix, pl_arena *arena, pl_spool *chunk_lists) {
    pl_h5_file *file = pl_open_input(matrix->files, matrix->input);
    pl_object found;
    if (!file || pl_h5_find(file, matrix->path, &found))
        return false;
    if (found.kind == PL_GROUP)
        return describe_compressed(matrix, file, &found, arena, chunk_lists);
    if (found.kind != PL_DATASET || found.spec->space != PL_SPACE_SIMPLE)
        return false;
    matrix->format = PL_DENSE;
    take_shape(matrix, (int64_t[]){found.rows, pl_spec_row_elements(found.spec)});
    take_part(matrix, PL_DATA, file, &found, matrix->path, chunk_lists);
    return pl_ok(matrix->files->context);
}

/* Reading. */

static pl_box band_box(const pl_matrix *matrix, pl_range rows) {
    pl_box box = {.rank = 2};
    pl_box_set_range(&box, matrix->is_transposed, rows);
    pl_box_set_range(&box, !matrix->is_transposed, (pl_range){0, matrix->columns});
    return box;
}

void pl_prepare_matrix(pl_box_reader *reader, pl_matrix *matrix, int64_t width) {
    if (matrix->format != PL_DENSE)
        return;
    pl_source *source = &matrix->parts[PL_DATA];
    int64_t chunk = source->spec->chunk[matrix->is_transposed];
    matrix->band = pl_divide_up(BATCH, pl_max(pl_max(matrix->columns, width), 1));
    if (chunk && matrix->band > chunk)
        matrix->band -= matrix->band % chunk;
    pl_box_grid grid = {.area = band_box(matrix, (pl_range){0, matrix->rows})};
    grid.step[matrix->is_transposed] = matrix->band;
    grid.step[!matrix->is_transposed] = pl_max(matrix->columns, 1);
    pl_announce_boxes(reader, source, &grid);
}

bool pl_matrix_suits_threads(const pl_matrix *matrix) {
    const plait_context *context = matrix->files->context;
    bool suits = matrix->format == PL_COMPRESSED_ROWS && BATCH * (int64_t)sizeof(int64_t) <= pl_worker_memory(context);
    for (pl_matrix_part part = 0; suits && part < PL_MATRIX_PARTS; part++)
        suits = !pl_source_is_pinned(context, &matrix->parts[part]);
    return suits;
}

typedef struct reading {
    pl_box_reader *reader;
    int worker;
    const pl_matrix *matrix;
    const pl_type *type;
    pl_elements_visit *visit;
    void *state;

    /* A batch. A line is a row or a column, whichever is stored in one piece; `places` are along it. */
    int64_t *lines, *places;
    char *values;
} reading;

static void hand_over(const reading *read, int64_t count, bool lines_are_rows) {
    pl_elements some = {count, lines_are_rows ? read->lines : read->places, lines_are_rows ? read->places : read->lines,
                        read->values};
    if (pl_ok(read->matrix->files->context))
        read->visit(read->state, &some);
    if (read->worker == 0)
        pl_progress_again(read->matrix->files->context);
}

static void read_dense(const reading *read, pl_range rows) {
    const pl_matrix *matrix = read->matrix;
    while (pl_length(rows) && pl_ok(matrix->files->context)) {
        pl_range band = {rows.start, pl_min(rows.end, pl_round_up(rows.start + 1, matrix->band))};
        pl_box box = band_box(matrix, band);
        pl_read_box(read->reader, read->worker, &matrix->parts[PL_DATA], &box, read->type, NULL, read->values);
        int64_t count = 0;
        for (int64_t line = 0; line < box.count[0]; line++)
            for (int64_t place = 0; place < box.count[1]; place++, count++) {
                read->lines[count] = box.start[0] + line;
                read->places[count] = box.start[1] + place;
            }
        hand_over(read, count, !matrix->is_transposed);
        rows.start = band.end;
    }
}

static void read_part(const reading *read, pl_matrix_part part, pl_range range, void *out) {
    pl_box box = {.rank = 1, .start = {range.start}, .count = {pl_length(range)}};
    const pl_type *type = part == PL_DATA ? read->type : pl_type_native(PLAIT_TYPE_INT64);
    pl_read_box(read->reader, read->worker, &read->matrix->parts[part], &box, type, NULL, out);
}

static bool are_pointers(const pl_matrix *matrix, pl_range lines, const int64_t *starts) {
    int64_t count = pl_length(lines), stored = matrix->parts[PL_DATA].rows;
    bool rise = lines.start ? starts[0] >= 0 : starts[0] == 0;
    for (int64_t at = 0; at < count; at++)
        rise &= starts[at] <= starts[at + 1];
    return (rise && starts[count] <= stored) || refuse(matrix, "its indptr does not rise from 0 to its data's length");
}

/* `starts` has one more than the lines. */
static void read_lines(const reading *read, pl_range lines, const int64_t *starts) {
    const pl_matrix *matrix = read->matrix;
    plait_context *context = matrix->files->context;
    bool lines_are_rows = matrix->format == PL_COMPRESSED_ROWS;
    int64_t end = starts[pl_length(lines)], line = 0, places = lines_are_rows ? matrix->columns : matrix->rows;
    for (int64_t first = starts[0]; first < end && pl_ok(context); first += BATCH) {
        pl_range batch = {first, pl_min(first + BATCH, end)};
        read_part(read, PL_INDICES, batch, read->places);
        read_part(read, PL_DATA, batch, read->values);
        if (!pl_ok(context))
            return;
        for (int64_t at = 0; at < pl_length(batch); at++) {
            while (starts[line + 1] <= first + at)
                line++;
            read->lines[at] = lines.start + line;
            if (read->places[at] < 0 || read->places[at] >= places)
                pl_fail(context, PLAIT_ERROR_DATA, "%s: %s: holds %" PRId64 ", which lies outside the matrix",
                        matrix->files->paths[matrix->input], matrix->parts[PL_INDICES].path, read->places[at]);
        }
        hand_over(read, pl_length(batch), lines_are_rows);
    }
}

static void read_compressed(const reading *read, pl_range lines) {
    plait_context *context = read->matrix->files->context;
    int64_t *starts = pl_allocate(context, pl_min(pl_length(lines), BATCH) + 1, sizeof *starts);
    for (int64_t first = lines.start; starts && first < lines.end && pl_ok(context); first += BATCH) {
        pl_range some = {first, pl_min(first + BATCH, lines.end)};
        read_part(read, PL_POINTERS, (pl_range){some.start, some.end + 1}, starts);
        if (pl_ok(context) && are_pointers(read->matrix, some, starts))
            read_lines(read, some, starts);
    }
    free(starts);
}

void pl_each_matrix_element(pl_box_reader *reader, int worker, const pl_matrix *matrix, pl_range rows,
                            const pl_type *type, pl_elements_visit *visit, void *state) {
    plait_context *context = matrix->files->context;
    bool is_dense = matrix->format == PL_DENSE;
    int64_t most =
        is_dense ? pl_min(matrix->band, pl_length(rows)) * matrix->columns : pl_min(BATCH, matrix->parts[PL_DATA].rows);
    reading read = {reader,
                    worker,
                    matrix,
                    type,
                    visit,
                    state,
                    .lines = pl_allocate(context, most, sizeof(int64_t)),
                    .places = pl_allocate(context, most, sizeof(int64_t)),
                    .values = pl_allocate(context, most, (size_t)type->size)};
    if (read.lines && read.places && read.values && is_dense)
        read_dense(&read, rows);
    else if (read.lines && read.places && read.values)
        read_compressed(&read, matrix->format == PL_COMPRESSED_ROWS ? rows : (pl_range){0, matrix->columns});
    free(read.lines);
    free(read.places);
    free(read.values);
}
