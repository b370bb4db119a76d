/* The reader and its open files: what they own, and how their bytes reach HDF5. */
#include "h5/parse/parse.h"

/* Room for what is known of headers. It grows with the objects of one file, so that files that repeat them find them
 * all again, but not with the number of files. */
static const int64_t KNOWN_ROOM = 8 * PL_MIB, KNOWN_ROOM_PER_OBJECT = 2 * PL_KIB;

plait_status pl_h5_reader_create(plait_context *context, pl_inputs *inputs, pl_h5_reader **out) {
    *out = pl_allocate(context, 1, sizeof **out);
    if (!*out)
        return pl_status(context);
    **out = (pl_h5_reader){.context = context, .inputs = inputs};
    return PLAIT_OK;
}

void pl_h5_reader_distrust(pl_h5_reader *reader) {
    reader->distrust = true;
}

static void forget_headers(pl_h5_reader *reader) {
    pl_map_clear(&reader->known_specs);
    pl_map_clear(&reader->known_attributes);
    pl_arena_clear(&reader->known);
}

void pl_h5_reader_trim(pl_h5_reader *reader) {
    if (reader->visits)
        return;
    pl_arena_clear(&reader->lent);
    int64_t keys = reader->known_specs.keys.total + reader->known_attributes.keys.total;
    if (keys + reader->known.total > KNOWN_ROOM + KNOWN_ROOM_PER_OBJECT * reader->largest_walk)
        forget_headers(reader);
}

void pl_h5_reader_destroy(pl_h5_reader *reader) {
    if (!reader)
        return;
    forget_headers(reader);
    pl_map_clear(&reader->types);
    pl_map_clear(&reader->specs);
    pl_arena_clear(&reader->lent);
    pl_arena_clear(&reader->arena);
    free(reader);
}

plait_status pl_h5_fetch(pl_h5_file *file, int64_t number, int64_t offset, int64_t size, void *bytes) {
    plait_status status = pl_inputs_read(file->reader->inputs, number, offset, size, bytes);
    if (status)
        file->read_failed = true;
    return status;
}

plait_status pl_h5_blame(pl_h5_file *file, const char *path) {
    if (!pl_ok(file->context) && !file->read_failed)
        pl_fail_prefix(file->context, "%s: %s", pl_inputs_path(file->reader->inputs, file->containers.items[0]->number),
                       path);
    file->read_failed = false;
    return pl_status(file->context);
}

static int64_t storage_open(void *state, const char *name) {
    pl_h5_file *file = state;
    if (file->opening >= 0 || !file->referrer)
        return file->opening;
    return pl_h5_locate_attempt(file->referrer, name);
}

static int64_t storage_size(void *state, int64_t number) {
    const pl_h5_file *file = state;
    return pl_inputs_size(file->reader->inputs, number);
}

static plait_status storage_read(void *state, int64_t number, int64_t offset, int64_t size, void *bytes) {
    return pl_h5_fetch(state, number, offset, size, bytes);
}

plait_status pl_h5_open(pl_h5_reader *reader, int64_t file, pl_h5_file **out) {
    plait_context *context = reader->context;
    *out = NULL;
    pl_h5_file *opened = pl_ok(context) ? pl_allocate(context, 1, sizeof *opened) : NULL;
    if (!opened)
        return pl_status(context);
    *opened = (pl_h5_file){.reader = reader, .context = context, .opening = -1};

    pl_h5_handler handler = pl_h5_silence();
    pl_h5_storage storage = {.state = opened, .open = storage_open, .size = storage_size, .read = storage_read};
    if (!pl_h5_driver_create(context, &storage, &opened->driver) && pl_h5_container_get(opened, file) && pl_ok(context))
        *out = opened;
    else
        pl_h5_close(opened);
    pl_h5_restore(handler);
    return *out ? PLAIT_OK : pl_status(context);
}

void pl_h5_close(pl_h5_file *file) {
    if (!file)
        return;
    pl_h5_handler handler = pl_h5_silence();
    pl_h5_forget_last_read(file);
    pl_h5_replace_held(file, (pl_h5_held){0});
    for (int64_t i = 0; i < file->containers.count; i++)
        pl_h5_container_destroy(file->containers.items[i]);
    pl_h5_driver_destroy(file->driver);
    pl_h5_restore(handler);

    free((void *)file->containers.items);
    pl_map_clear(&file->container_by_number);
    pl_map_clear(&file->number_by_identity);
    pl_map_clear(&file->sound_virtuals);
    free(file->source_storage.items);
    free(file->listed_chunks.items);
    pl_h5_header_destroy(file->header);
    free(file);
}

int64_t pl_h5_user_block_size(const pl_h5_file *file) {
    return file->containers.items[0]->base;
}
