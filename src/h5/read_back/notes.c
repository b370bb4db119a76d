/* Taking the notes that a change in place is read back by. */
#include "h5/read_back/state.h"

#include "core/budget.h"
#include "file/update.h"
#include "h5/names.h"
#include "type/values.h"

#include <libdeflate.h>
#include <string.h>

enum {

    CHECKSUM_STEP = 256 << 10
};

static void add_note(pl_read_back *notes, pl_note note, const void *rest) {
    if (pl_ok(notes->context) && !pl_spool_append(notes->spool, &note, sizeof note))
        pl_spool_append(notes->spool, rest, note.size);
}

static void note_pending_chunks(pl_read_back *notes) {
    int64_t size = notes->pending_count * (int64_t)sizeof *notes->pending;
    if (size)
        add_note(notes, (pl_note){PL_NOTE_CHUNKS, 0, notes->pending_object, size}, notes->pending);
    notes->pending_count = 0;
}

static void run(void *state) {
    note_pending_chunks(state);
    pl_read_back_check(state);
}

static void release(void *state) {
    pl_read_back *notes = state;
    pl_spool_destroy(notes->spool);
    pl_map_clear(&notes->numbers);
    pl_arena_clear(&notes->arena);
    free(notes->touched.items);
    free(notes);
}

pl_read_back *pl_read_back_of(plait_context *context, pl_output *output) {
    pl_update_check *check = pl_update_check_of(output);
    if (!check || !pl_ok(context))
        return NULL;
    if (check->state)
        return check->state;
    pl_read_back *notes = pl_allocate_zeroed(context, 1, sizeof *notes);
    if (!notes)
        return NULL;
    notes->context = context;
    notes->path = pl_output_path(output);
    *check = (pl_update_check){notes, run, release};
    return pl_spool_create(context, pl_budget(context, PL_FOR_READ_BACK), &notes->spool) ? NULL : notes;
}

/* The object's number, or -1 if nothing is to be noted. */
static int64_t touch(pl_read_back *notes, const char *path) {
    if (!notes || !pl_ok(notes->context))
        return -1;
    plait_context *context = notes->context;
    int64_t number = pl_map_get(&notes->numbers, path, strlen(path));
    if (number >= 0)
        return number;
    number = notes->touched.count;
    pl_touched added = {.path = pl_arena_text(context, &notes->arena, path)};
    bool noted = added.path && PL_PUSH(context, &notes->touched, added) &&
                 pl_map_set(context, &notes->numbers, path, strlen(path), number);
    return noted ? number : -1;
}

void pl_expect_object(pl_read_back *notes, const char *path, pl_object_kind kind, int64_t rows) {
    int64_t number = touch(notes, path);
    if (number < 0)
        return;
    pl_touched *object = &notes->touched.items[number];
    *object = (pl_touched){object->path, .opens = true, .known = true, .kind = kind, .rows = rows};
}

void pl_expect_sound(pl_read_back *notes, const char *path) {
    int64_t number = touch(notes, path);
    if (number < 0)
        return;
    pl_touched *object = &notes->touched.items[number];
    object->opens = true;
    object->known &= object->kind != PL_ABSENT;
}

void pl_expect_listing_around(pl_read_back *notes, const char *path) {
    const char *group = notes ? pl_parent_path(notes->context, &notes->arena, path) : NULL;
    int64_t number = group ? touch(notes, group) : -1;
    if (number >= 0)
        notes->touched.items[number].lists = true;
}

uint32_t pl_attribute_checksum(const pl_attribute *attribute) {
    uint32_t checksum = libdeflate_crc32(0, &attribute->count, sizeof attribute->count);
    return attribute->values ? pl_values_checksum(checksum, attribute->type, attribute->count, attribute->values)
                             : checksum;
}

void pl_expect_attribute(pl_read_back *notes, const char *path, const pl_attribute *attribute) {
    int64_t number = touch(notes, path), size = (int64_t)strlen(attribute->name) + 1;
    if (number >= 0)
        add_note(notes, (pl_note){PL_NOTE_ATTRIBUTE, pl_attribute_checksum(attribute), number, size}, attribute->name);
}

void pl_expect_values(pl_read_back *notes, const char *path, const pl_box *box, uint32_t checksum) {
    int64_t number = touch(notes, path), corners[2 * PL_MAX_RANK];
    if (number < 0)
        return;
    size_t size = (size_t)box->rank * sizeof *corners;
    memcpy(corners, box->start, size);
    memcpy(corners + box->rank, box->count, size);
    add_note(notes, (pl_note){PL_NOTE_VALUES, checksum, number, 2 * (int64_t)size}, corners);
}

void pl_expect_chunk(pl_read_back *notes, const char *path, const pl_chunk *chunk, uint32_t checksum) {
    int64_t number = touch(notes, path);
    if (number < 0)
        return;
    if (number != notes->pending_object || notes->pending_count == PL_NOTED_CHUNKS)
        note_pending_chunks(notes);
    notes->written += chunk->size;
    notes->pending_object = number;
    notes->pending[notes->pending_count++] = (pl_noted_chunk){chunk->index, chunk->size, chunk->mask, checksum};
}

void pl_expect_bytes(pl_read_back *notes, pl_range bytes, uint32_t checksum) {
    int64_t number = pl_length(bytes) ? touch(notes, "/") : -1;
    if (number < 0)
        return;
    notes->written += pl_length(bytes);
    add_note(notes, (pl_note){PL_NOTE_BYTES, checksum, number, sizeof bytes}, &bytes);
}

uint32_t pl_checksum_bytes(plait_context *context, pl_inputs *inputs, int64_t file, int64_t offset, int64_t size) {
    uint32_t checksum = 0;
    void *bytes = pl_allocate(context, pl_min(size, CHECKSUM_STEP), 1);
    for (int64_t done = 0; bytes && done < size; done += CHECKSUM_STEP) {
        int64_t part = pl_min(size - done, CHECKSUM_STEP);
        if (pl_inputs_read(inputs, file, offset + done, part, bytes))
            break;
        checksum = libdeflate_crc32(checksum, bytes, (size_t)part);
    }
    free(bytes);
    return checksum;
}
