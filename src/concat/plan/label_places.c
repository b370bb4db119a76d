/* Finding and reading one input's list of labels. */
#include "concat/plan/label_keys.h"
#include "concat/plan/labels.h"
#include "dataset/matrix.h"

#include <math.h>
#include <string.h>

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

/* Stands between a list of codes and its visitor. */
typedef struct decoder {
    plait_context *context;
    pl_buffer keys;
    pl_ranges categories; /* in `keys` */
    void (*visit)(void *state, pl_buffer *key);
    void *state;
} decoder;

static void put_nan(plait_context *context, pl_buffer *key) {
    pl_put_label_key(context, pl_type_native(PLAIT_TYPE_FLOAT64), &(double){NAN}, key);
}

static void keep_category(void *state, pl_buffer *key) {
    decoder *codes = state;
    (void)PL_PUSH(codes->context, &codes->categories, (pl_range){codes->keys.count, codes->keys.count + key->count});
    pl_put(codes->context, &codes->keys, key->items, key->count);
}

static void visit_category(void *state, pl_buffer *key) {
    const decoder *codes = state;
    int64_t code = PL_NONE;
    pl_label_from_key(codes->context, NULL, (pl_cursor){.at = key->items, .left = key->count},
                      pl_type_native(PLAIT_TYPE_INT64), &code);
    key->count = 0;
    if (code >= 0 && code < codes->categories.count)
        pl_put(codes->context, key, codes->keys.items + codes->categories.items[code].start,
               pl_length(codes->categories.items[code]));
    else
        put_nan(codes->context, key);
    if (pl_ok(codes->context))
        codes->visit(codes->state, key);
}

/* False unless the list holds the codes of one of AnnData's categoricals, in either encoding. */
static bool find_categories(pl_job *job, pl_h5_file *file, const pl_object *list, pl_object *out) {
    if (list->spec->type->kind != PL_INTEGER)
        return false;
    const char *group = pl_parent_path(job->context, &job->arena, list->path), *name = pl_last_name(list->path);
    if (!group || pl_h5_find(file, group, out))
        return false;
    const char *path = NULL;
    if (pl_is_encoded_as(out, "dataframe"))
        path = pl_child_path(job->context, &job->arena, group, "__categories/", name);
    else if (pl_is_encoded_as(out, "categorical") && !strcmp(name, "codes"))
        path = pl_child_path(job->context, &job->arena, group, "categories", "");
    if (!path || pl_h5_find(file, path, out) || out->kind != PL_DATASET)
        return false;
    out->path = path;
    return pl_label_type(out, NULL) != NULL;
}

const pl_type *pl_each_label(pl_job *job, pl_h5_file *file, const pl_object *list, const char *member,
                             void (*visit)(void *state, pl_buffer *key), void *state) {
    pl_object categories;
    if (!find_categories(job, file, list, &categories)) {
        pl_each_label_key(job->context, file, list, member, visit, state);
        return pl_label_type(list, member);
    }
    decoder codes = {.context = job->context, .visit = visit, .state = state};
    pl_each_label_key(job->context, file, &categories, NULL, keep_category, &codes);
    pl_each_label_key(job->context, file, list, NULL, visit_category, &codes);
    free(codes.keys.items);
    free(codes.categories.items);
    return pl_label_type(&categories, NULL);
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
        put_nan(rows->context, key);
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
    const pl_type *type = file ? pl_each_label(job, file, &list, place->member, visit_through_mask, &rows) : NULL;
    free(rows.mask.items);
    return pl_ok(job->context) ? type : NULL;
}
