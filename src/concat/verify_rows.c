/* Reading the output's numbers row by row, through HDF5, to check what plait has derived from them. */
#include "concat/verify.h"

#include "type/values.h"

enum {
    WINDOW_VALUES = 1 << 17,
    LARGEST_WINDOW_VALUES = 1 << 20 /* up to here a window grows to hold a whole chunk */
};

bool pl_find_numbers(const pl_verifier *verify, const char *group, const char *name, const char *suffix,
                     pl_object *out) {
    pl_job *job = verify->job;
    const char *path = pl_child_path(job->context, &job->arena, group, name, suffix);
    *out = (pl_object){0};
    if (!path || pl_h5_find(verify->output, path, out) || out->kind != PL_DATASET)
        return false;
    const pl_form *form = out->form;
    return !out->rows ||
           (form->rank >= 1 && form->rank <= 2 && pl_form_row_size(form) && pl_type_is_numeric(form->type));
}

static int64_t width_of(const pl_form *form) {
    return pl_form_row_size(form) / form->type->size;
}

static bool move_window(pl_row_reader *reader, int64_t row) {
    plait_context *context = reader->verify->job->context;
    const pl_form *form = reader->dataset.form;
    int64_t width = width_of(form);
    int64_t height = pl_divide_up(pl_clamp(form->chunk[0] * width, WINDOW_VALUES, LARGEST_WINDOW_VALUES), width);
    pl_range window =
        pl_overlap((pl_range){row - row % height, row - row % height + height}, (pl_range){0, reader->dataset.rows});
    int64_t count = pl_length(window) * width;
    /* For the chance to be stopped: these rows are not among the bytes that are counted. */
    pl_progress(context, "check", 0, 0);
    free(reader->values);
    reader->values = pl_allocate(context, count, (size_t)reader->type->size);
    void *stored = pl_allocate(context, count, (size_t)form->type->size);
    pl_box box;
    pl_form_box(form, pl_length(window), &box);
    box.start[0] = window.start;
    bool read = pl_ok(context) && !pl_h5_read(reader->verify->output, reader->dataset.path, &box, NULL, stored) &&
                pl_convert(context, NULL, count, form->type, stored, reader->type, reader->values) == count;
    reader->window = read ? window : (pl_range){0};
    free(stored);
    return read;
}

const void *pl_read_row(pl_row_reader *reader, int64_t row) {
    bool at_hand = row >= reader->window.start && row < reader->window.end;
    if (!at_hand && (row < 0 || row >= reader->dataset.rows || !move_window(reader, row)))
        return NULL;
    const pl_form *form = reader->dataset.form;
    return reader->values + (row - reader->window.start) * (form->rank == 2 ? form->shape[1] : 1) * reader->type->size;
}
