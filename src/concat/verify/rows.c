/* Reading the output's numbers row by row, through HDF5, to check what plait has derived from them. */
#include "concat/verify/verify.h"

#include "type/values.h"

enum {
    WINDOW_VALUES = 1 << 17,
    LARGEST_WINDOW_VALUES = 1 << 20 /* up to here a window grows to hold a whole chunk */
};

static bool move_window(pl_row_reader *reader, int64_t row) {
    plait_context *context = reader->verify->job->context;
    const pl_spec *spec = reader->dataset.spec;
    int64_t width = pl_spec_row_elements(spec);
    int64_t height = pl_divide_up(pl_clamp(spec->chunk[0] * width, WINDOW_VALUES, LARGEST_WINDOW_VALUES), width);
    pl_range window =
        pl_overlap((pl_range){row - row % height, row - row % height + height}, (pl_range){0, reader->dataset.rows});
    int64_t count = pl_length(window) * width;
    /* For the chance to be stopped: these rows are not among the bytes that are counted. */
    pl_progress(context, "check", 0, 0);
    free(reader->values);
    reader->values = pl_allocate(context, count, (size_t)reader->type->size);
    void *stored = pl_allocate(context, count, (size_t)spec->type->size);
    pl_box box;
    pl_spec_rows_box(spec, window, &box);
    bool read = pl_ok(context) && !pl_h5_read(reader->verify->output, reader->dataset.path, &box, NULL, stored) &&
                pl_convert(context, NULL, count, spec->type, stored, reader->type, reader->values) == count;
    reader->window = read ? window : (pl_range){0};
    free(stored);
    return read;
}

const void *pl_row_at(pl_row_reader *reader, int64_t row) {
    bool at_hand = row >= reader->window.start && row < reader->window.end;
    if (!at_hand && (row < 0 || row >= reader->dataset.rows || !move_window(reader, row)))
        return NULL;
    return reader->values +
           (row - reader->window.start) * pl_spec_row_elements(reader->dataset.spec) * reader->type->size;
}
