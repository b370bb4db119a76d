/* Finding and reading one input's list of labels. */
#include "concat/plan/label_keys.h"
#include "concat/plan/labels.h"

#include <math.h>

/* Stands between a list and its visitor. */
typedef struct masker {
    plait_context *context;
    pl_buffer mask;
    int64_t row;
    void (*visit)(void *state, pl_buffer *key);
    void *state;
} masker;

pl_h5_file *pl_find_labels(pl_job *job, const pl_label_place *place, int64_t input, pl_object *out) {
    const char *path =
        place->find_path ? place->find_path(job, input, place->path) : pl_path_in_input(job, input, place->path);
    pl_h5_file *file = path ? pl_open_input(&job->open_files, input) : NULL;
    if (!file || pl_h5_find(file, path, out) || out->kind != PL_DATASET)
        return NULL;
    out->path = path;
    if (pl_label_type(out, place->member))
        return file;
    pl_refuse(job, input, &(pl_job_entry){.path = path}, "should hold labels, but is no list of strings or numbers");
    return NULL;
}

static void read_mask(pl_job *job, const char *path, int64_t input, pl_buffer *mask) {
    pl_object found;
    if (pl_find_in_input(job, input, path, &found) || found.kind != PL_DATASET)
        return;
    if (found.spec->rank != 1 || found.spec->type->size != 1)
        pl_refuse(job, input, &(pl_job_entry){.path = found.path}, "should be a mask, but is no list of booleans");
    else if (found.rows && pl_buffer_reuse(job->context, mask, found.rows))
        pl_h5_read(pl_open_input(&job->open_files, input), found.path, &(pl_box){.rank = 1, .count = {found.rows}},
                   NULL, mask->items);
}

static void visit_through_mask(void *state, pl_buffer *key) {
    masker *rows = state;
    if (rows->row < rows->mask.count && rows->mask.items[rows->row]) {
        key->count = 0;
        pl_put_label_key(rows->context, pl_type_native(PLAIT_TYPE_FLOAT64), &(double){NAN}, key);
    }
    rows->row++;
    if (pl_ok(rows->context))
        rows->visit(rows->state, key);
}

const pl_type *pl_read_labels(pl_job *job, const pl_label_place *place, int64_t input,
                              void (*visit)(void *state, pl_buffer *key), void *state) {
    masker rows = {.context = job->context, .visit = visit, .state = state};
    pl_object list;
    if (place->mask)
        read_mask(job, place->mask, input, &rows.mask);
    pl_h5_file *file = pl_find_labels(job, place, input, &list);
    if (file)
        pl_each_label_key(job->context, file, &list, place->member, visit_through_mask, &rows);
    free(rows.mask.items);
    return file && pl_ok(job->context) ? pl_label_type(&list, place->member) : NULL;
}
