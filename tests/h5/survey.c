/* Prints all that the HDF5 reader finds in files, for the tests to compare with h5py.
 *
 * Each line of standard input is a JSON request, {"file", "distrust", "follow", "skip", "root", "find", "values"}, and
 * is answered by a line of JSON. Requests share their readers, as the inputs of one job do. */
#include "h5/read/state.h"
#include "type/values.h"

#include <jansson.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>

typedef struct survey {
    plait_context *context;
    pl_inputs *inputs;
    pl_h5_file *file;
    json_t *request, *objects;
} survey;

static int64_t objects_opened;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
hid_t __real_pl_h5_place_open(pl_h5_place place);
hid_t __wrap_pl_h5_place_open(pl_h5_place place) {
    objects_opened++;
    return __real_pl_h5_place_open(place);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool asks(const survey *job, const char *flag) {
    return json_is_true(json_object_get(job->request, flag));
}

static const char *given(const survey *job, const char *name) {
    return json_string_value(json_object_get(job->request, name));
}

static json_t *numbers(const int64_t *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

/* A checksum of flat values' bytes, and the text of others. */
static json_t *digest(const pl_type *type, int64_t count, const void *values) {
    char text[PL_TYPE_TEXT_SIZE];
    if (!values)
        return json_null();
    if (pl_type_is_flat(type))
        return json_integer(libdeflate_crc32(0, values, (size_t)(count * type->size)));
    return json_string(pl_values_describe(type, count, values, text));
}

static void add_chunk(void *list, const pl_chunk *chunk) {
    json_array_append_new(list, numbers((int64_t[]){chunk->index, chunk->address, chunk->size, chunk->mask}, 4));
}

static json_t *chunks(survey *job, const pl_object *dataset, pl_range rows) {
    json_t *list = json_array();
    pl_h5_list_chunks(job->file, dataset, rows, add_chunk, list);
    return list;
}

static json_t *values_in(survey *job, const pl_object *dataset, const pl_box *box) {
    const pl_type *type = dataset->spec->type;
    int64_t count = dataset->spec->space == PL_SPACE_NULL ? 0 : pl_box_volume(box);
    pl_arena arena = {0};
    void *values = pl_arena_allocate(job->context, &arena, count, (size_t)type->size);
    if (values)
        memset(values, 0xee, (size_t)(count * type->size));
    json_t *result =
        values && !pl_h5_read(job->file, dataset->path, box, &arena, values) ? digest(type, count, values) : NULL;
    pl_arena_clear(&arena);
    return result;
}

/* The whole dataset, and the middle third of each axis. */
static void add_values(survey *job, const pl_object *dataset, json_t *out) {
    pl_box box;
    pl_spec_box(dataset->spec, dataset->rows, &box);
    json_object_set_new(out, "values", values_in(job, dataset, &box));
    for (int axis = 0; axis < box.rank; axis++) {
        box.start[axis] = box.count[axis] / 3;
        box.count[axis] -= 2 * box.start[axis];
    }
    json_object_set_new(out, "middle_values", values_in(job, dataset, &box));
}

static void add_dataset(survey *job, const pl_object *dataset, json_t *out) {
    static const char *const layouts[] = {"contiguous", "chunked", "compact", "virtual", "external"};
    const pl_spec *spec = dataset->spec;
    pl_box whole;
    pl_spec_box(spec, dataset->rows, &whole);
    json_t *filters = json_array();
    for (int i = 0; i < spec->pipeline.count; i++)
        json_array_append_new(filters, json_integer(spec->pipeline.filters[i].id));
    json_object_update_new(out, json_pack("{s:o, s:I, s:I, s:s, s:o, s:o, s:s?, s:I, s:I}", "shape",
                                          spec->space == PL_SPACE_NULL ? json_null() : numbers(whole.count, spec->rank),
                                          "rows", (json_int_t)dataset->rows, "unlimited", (json_int_t)spec->unlimited,
                                          "layout", layouts[spec->layout], "filters", filters, "fill",
                                          digest(spec->type, 1, spec->fill), "type_path", spec->type_path, "address",
                                          (json_int_t)dataset->address, "form_id", (json_int_t)(intptr_t)spec));
    if (spec->layout == PL_CHUNKED) {
        json_object_set_new(out, "chunk", numbers(spec->chunk, spec->rank));
        json_object_set_new(out, "middle_chunks",
                            chunks(job, dataset, (pl_range){dataset->rows / 3, dataset->rows - dataset->rows / 3}));
        json_object_set_new(out, "chunks", chunks(job, dataset, (pl_range){0, dataset->rows}));
    }
    if (asks(job, "values") && !pl_type_holds(spec->type, PL_UNSUPPORTED))
        add_values(job, dataset, out);
}

static void visit(void *state, const pl_object *object) {
    static const char *const kinds[] = {"absent", "group", "dataset", "type", "soft", "hard"};
    survey *job = state;
    json_t *attributes = json_array();
    for (int64_t i = 0; i < object->attributes->count; i++) {
        const pl_attribute *item = &object->attributes->items[i];
        json_array_append_new(attributes,
                              json_pack("[s, o, o?]", item->name,
                                        item->space == PL_SPACE_NULL ? json_null() : numbers(item->shape, item->rank),
                                        digest(item->type, item->count, item->values)));
    }
    char text[PL_TYPE_TEXT_SIZE];
    json_t *out =
        json_pack("{s:s, s:s?, s:I, s:b, s:o, s:s?, s:s?}", "kind", kinds[object->kind], "target", object->target,
                  "order", (json_int_t)object->creation_order, "tracks_order", object->tracks_order, "attributes",
                  attributes, "type", object->spec ? pl_type_describe(object->spec->type, text) : NULL, "file",
                  object->kind == PL_ABSENT ? NULL : pl_inputs_path(job->inputs, object->file));
    if (object->kind == PL_DATASET && object->spec)
        add_dataset(job, object, out);
    json_object_set_new(job->objects, object->path, out);
}

static pl_admission admit(void *state, const char *path) {
    const char *skipped = given(state, "skip");
    if (skipped && strcmp(path, skipped) == 0)
        return PL_SKIP;
    return asks(state, "follow") ? PL_FOLLOW : PL_TAKE;
}

static json_t *answer(survey *job, pl_h5_reader *reader) {
    pl_enter(job->context, "survey");
    objects_opened = 0;
    job->objects = json_object();
    int64_t number = pl_inputs_add(job->inputs, given(job, "file")), user_block = 0;
    if (number >= 0 && !pl_h5_open(reader, number, &job->file)) {
        pl_object found;
        user_block = pl_h5_user_block_size(job->file);
        if (!given(job, "find"))
            pl_h5_walk(job->file, given(job, "root") ? given(job, "root") : "/",
                       &(pl_visitor){job, true, admit, .visit = visit});
        else if (!pl_h5_find(job->file, given(job, "find"), &found))
            visit(job, &found);
        pl_h5_close(job->file);
    }
    return json_pack(
        "{s:o, s:o?, s:I, s:I, s:I}", "objects", job->objects, "error", json_string(plait_context_error(job->context)),
        "user_block", (json_int_t)user_block, "opened", (json_int_t)objects_opened, "left_open",
        (json_int_t)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_GROUP | H5F_OBJ_DATASET | H5F_OBJ_ATTR));
}

int main(int argc, char **argv) {
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    survey job = {0};
    pl_h5_reader *trusting = NULL, *distrusting = NULL;
    if (plait_context_create(MPI_COMM_SELF, NULL, &job.context) || pl_inputs_create(job.context, &job.inputs) ||
        pl_h5_reader_create(job.context, job.inputs, &trusting) ||
        pl_h5_reader_create(job.context, job.inputs, &distrusting))
        return 1;
    pl_h5_reader_distrust(distrusting);

    while ((job.request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL))) {
        json_t *reply = answer(&job, asks(&job, "distrust") ? distrusting : trusting);
        json_dumpf(reply, stdout, JSON_COMPACT);
        if (puts("") < 0 || fflush(stdout) != 0)
            return 1;
        json_decref(reply);
        json_decref(job.request);
    }
    pl_h5_reader_destroy(trusting);
    pl_h5_reader_destroy(distrusting);
    pl_inputs_destroy(job.inputs);
    plait_context_destroy(job.context);
    return MPI_Finalize();
}
