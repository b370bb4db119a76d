/* A writer's life, and the groups and datasets that it knows. */
#include "table/write/old_file.h"

#include "core/collective.h"
#include "h5/names.h"

#include <string.h>

bool pl_writer_enter(plait_writer *writer, const char *operation) {
    if (!writer || !pl_enter(writer->context, operation))
        return false;
    pl_match_text(writer->context, pl_output_path(writer->output));
    if (writer->closed) {
        pl_fail(writer->context, PLAIT_ERROR_ARGUMENT, "%s: %s", pl_output_path(writer->output), writer->closed);
        pl_agree(writer->context);
    }
    return !writer->closed;
}

plait_status pl_writer_settle(plait_writer *writer) {
    if (!pl_ok(writer->context))
        writer->closed = "the writer takes no more calls after a failure to write";
    return pl_status(writer->context);
}

/* The path as "/a/b", or "" for the root. Matches it among ranks. */
static const char *plain_path(plait_context *context, pl_arena *scratch, const char *path) {
    if (!path) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the path of a dataset or group is NULL");
        return NULL;
    }
    const char *plain = pl_absolute_path(context, scratch, path);
    pl_match_text(context, plain);
    return plain && !plain[1] ? "" : plain;
}

static pl_writer_object *look_up(const plait_writer *writer, const char *plain, size_t length) {
    int64_t at = pl_map_get(&writer->paths, plain, length);
    return at < 0 ? NULL : &writer->objects.items[at];
}

pl_writer_object *pl_writer_look_up(plait_writer *writer, const char *path) {
    pl_arena scratch = {0};
    const char *plain = plain_path(writer->context, &scratch, path);
    pl_writer_object *object = plain ? look_up(writer, plain, strlen(plain)) : NULL;
    pl_arena_clear(&scratch);
    return object;
}

pl_writer_object *pl_writer_find(plait_writer *writer, const char *path) {
    pl_writer_object *object = pl_writer_look_up(writer, path);
    if (path && !object)
        pl_fail(writer->context, PLAIT_ERROR_NOT_FOUND, "%s: %s%s has not been added", pl_output_path(writer->output),
                *path == '/' ? "" : "/", path);
    return object;
}

bool pl_writer_enter_object(plait_writer *writer, const char *plain, size_t length, pl_writer_object object) {
    plait_context *context = writer->context;
    object.path = length ? pl_arena_copy(context, &writer->arena, plain, (int64_t)length) : "/";
    if (!object.path || !PL_PUSH(context, &writer->objects, object) ||
        !pl_map_set(context, &writer->paths, plain, length, writer->objects.count - 1))
        return false;
    bool is_new_group = !object.spec && length && !object.is_old;
    return !is_new_group || !writer->h5 || !pl_h5_make_group(writer->h5, object.path, object.tracks_order);
}

/* The length of the next longer path on the way down to `plain`. */
static size_t descend(const char *plain, size_t length) {
    return length + 1 + strcspn(plain + length + 1, "/");
}

/* Collective, and the path has been agreed on. */
static void learn_path(plait_writer *writer, char *plain) {
    const pl_writer_object *parent = look_up(writer, plain, 0);
    for (size_t length = 0; plain[length] && parent && parent->is_old && !parent->spec && pl_ok(writer->context);) {
        length = descend(plain, length);
        char next = plain[length];
        plain[length] = '\0';
        if (!look_up(writer, plain, length))
            pl_old_file_learn(writer, plain, parent);
        plain[length] = next;
        parent = look_up(writer, plain, length);
    }
}

plait_status pl_writer_learn(plait_writer *writer, int64_t count, const char *const *paths) {
    if (!writer->old)
        return PLAIT_OK;
    plait_context *context = writer->context;
    pl_arena scratch = {0};
    char **plain = pl_arena_allocate(context, &scratch, count, sizeof *plain);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        plain[at] = pl_arena_text(context, &scratch, plain_path(context, &scratch, paths[at]));
    pl_agree(context);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        learn_path(writer, plain[at]);
    pl_arena_clear(&scratch);
    return pl_status(context);
}

static void check_place(plait_writer *writer, const char *plain, bool is_dataset) {
    for (size_t length = 0;; length = descend(plain, length)) {
        const pl_writer_object *object = look_up(writer, plain, length);
        if (object && (object->spec || (is_dataset && !plain[length])))
            pl_fail(writer->context, PLAIT_ERROR_EXISTS, "%s: cannot add %s: %s is a %s already",
                    pl_output_path(writer->output), *plain ? plain : "/", object->path,
                    object->spec ? "dataset" : "group");
        if (object && object->is_foreign)
            pl_fail(writer->context, PLAIT_ERROR_UNSUPPORTED, "%s: cannot add %s: %s is linked from another file",
                    pl_output_path(writer->output), plain, object->path);
        if (!object || !plain[length])
            return;
    }
}

plait_status pl_writer_add_object(plait_writer *writer, const char *path, pl_writer_object object) {
    plait_context *context = writer->context;
    pl_arena scratch = {0};
    const char *plain = plain_path(context, &scratch, path);
    if (plain)
        check_place(writer, plain, object.spec != NULL);
    if (!pl_agree(context) && plain) {
        for (size_t length = 0; plain[length] && pl_ok(context);) {
            /* netCDF writes only to a file whose objects all track their order. */
            object.tracks_order = look_up(writer, plain, length)->tracks_order;
            length = descend(plain, length);
            pl_writer_object group = {.tracks_order = object.tracks_order};
            if (!look_up(writer, plain, length))
                pl_writer_enter_object(writer, plain, length, plain[length] ? group : object);
        }
        pl_agree(context);
        pl_writer_settle(writer);
    }
    pl_arena_clear(&scratch);
    return pl_status(context);
}

plait_status plait_writer_add_group(plait_writer *writer, const char *path) {
    if (!pl_writer_enter(writer, __func__) || pl_writer_learn(writer, 1, &path))
        return pl_writer_status(writer);
    return pl_writer_add_object(writer, path, (pl_writer_object){0});
}

/* Collective; agrees last. */
static void start_new(plait_writer *writer, const char *path, const pl_output_options *how) {
    plait_context *context = writer->context;
    if (pl_output_create(context, path, how, &writer->output))
        return;
    if (pl_writer_enter_object(writer, "", 0, (pl_writer_object){0}) && context->rank == 0)
        pl_h5_create(context, writer->output, 0, false, &writer->h5);
    pl_agree(context);
}

static void start_old(plait_writer *writer, const char *path, const pl_output_options *how) {
    if (pl_output_update(writer->context, path, how, &writer->output))
        return;
    pl_old_file_open(writer);
    if (!pl_agree(writer->context))
        pl_old_file_learn(writer, "", NULL);
}

static void close_hdf5(plait_writer *writer) {
    pl_old_file_close(writer);
    pl_h5_writer_destroy(writer->h5);
    writer->h5 = NULL;
}

static plait_status start(plait_context *context, const char *path, const plait_writer_options *options, bool exists,
                          plait_writer **out) {
    plait_writer_options chosen = {0};
    pl_options_read(context, options, &chosen, sizeof chosen);
    if (!path || !out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the file's path or the place for the writer is NULL");
    else if (exists && chosen.replace)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a file that is reopened cannot be replaced", path);
    pl_output_options how = {.replace = chosen.replace, .no_sync = chosen.no_sync, .from_program = true};
    pl_match_text(context, path);
    pl_match_int(context, 2 * how.replace + how.no_sync);
    plait_writer *writer = pl_allocate_zeroed(context, 1, sizeof *writer);
    if (writer) {
        writer->context = context;
        pl_coder_create(context, &writer->coder);
    }
    if (!pl_agree(context) && writer && out) {
        (exists ? start_old : start_new)(writer, path, &how);
        writer->heap = (pl_heap_writer){context, writer->output, .h5 = writer->h5};
        if (pl_ok(context)) {
            *out = writer;
            return PLAIT_OK;
        }
        close_hdf5(writer);
        pl_output_close(writer->output);
        writer->output = NULL;
    }
    plait_writer_destroy(writer);
    return pl_status(context);
}

plait_status plait_writer_create(plait_context *context, const char *path, const plait_writer_options *options,
                                 plait_writer **out) {
    if (out)
        *out = NULL;
    return pl_enter(context, __func__) ? start(context, path, options, false, out) : pl_status(context);
}

plait_status plait_writer_open(plait_context *context, const char *path, const plait_writer_options *options,
                               plait_writer **out) {
    if (out)
        *out = NULL;
    return pl_enter(context, __func__) ? start(context, path, options, true, out) : pl_status(context);
}

/* Collective. Stores every tail, and makes the datasets that never filled a chunk. */
static plait_status store_tails(plait_writer *writer) {
    plait_context *context = writer->context;
    PL_LIST(pl_new_rows) all = {0};
    PL_EACH(dataset, writer->objects)
        if (dataset->spec && !dataset->cannot_grow)
            (void)PL_PUSH(context, &all, (pl_new_rows){.dataset = dataset, .type = dataset->type});
    pl_writer_add_rows(writer, all.items, all.count, true);
    free(all.items);
    return pl_status(context);
}

plait_status plait_writer_commit(plait_writer *writer) {
    if (!pl_writer_enter(writer, __func__))
        return pl_writer_status(writer);
    plait_context *context = writer->context;
    if (writer->old && writer->h5)
        pl_check_old_dimensions(writer);
    if (pl_agree(context))
        return pl_status(context);
    if (!store_tails(writer) && writer->h5) {
        pl_writer_store_attributes(writer);
        if (pl_ok(context))
            pl_h5_finish(writer->h5);
    }
    close_hdf5(writer);
    pl_output_commit(writer->output);
    writer->closed = "the file has been committed";
    return pl_writer_settle(writer);
}

void plait_writer_destroy(plait_writer *writer) {
    if (!writer)
        return;
    close_hdf5(writer);
    pl_output_destroy(writer->output);
    pl_spool_destroy(writer->held);
    pl_spool_destroy(writer->spool);
    pl_coder_destroy(writer->coder);
    pl_heap_writer_clear(&writer->heap);
    PL_EACH(object, writer->objects) {
        free(object->pieces.items);
        free(object->tail.recent.items);
        free(object->loose.recent.items);
    }
    for (int64_t at = 0; at < writer->attributes.count; at++)
        free(writer->attributes.items[at].packed.items);
    free(writer->objects.items);
    free(writer->attributes.items);
    pl_map_clear(&writer->paths);
    pl_map_clear(&writer->attribute_names);
    pl_arena_clear(&writer->arena);
    pl_arena_clear(&writer->described);
    free(writer);
}
