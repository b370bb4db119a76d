/* Comparing a changed file with the notes on it. HDF5 alone parses it, as it will for whoever reads it next. */
#include "h5/read_back/state.h"

#include "h5/names.h"
#include "type/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct checker {
    plait_context *context;
    pl_read_back *notes;
    pl_inputs *inputs;
    int64_t number; /* of the file, among those */
    pl_h5_file *file;
    pl_object object; /* the last one found */
    pl_buffer rest;   /* of the note at hand */
} checker;

static void differs(const checker *check, const char *what, int64_t row) {
    pl_fail(check->context, PLAIT_ERROR_DATA, "%s: %s: %s row %" PRId64 " would not read as written",
            check->notes->path, check->object.path, what, row);
}

/* An object that is found for a note's sake need not be opened again for its own. */
static bool find(checker *check, pl_touched *wanted) {
    wanted->opens = false;
    if (check->object.path != wanted->path && pl_h5_find(check->file, wanted->path, &check->object))
        return false;
    const pl_object *found = &check->object;
    if (wanted->known ? found->kind != wanted->kind : found->kind == PL_ABSENT)
        pl_fail(check->context, PLAIT_ERROR_DATA, "%s: %s would %s", check->notes->path, wanted->path,
                found->kind == PL_ABSENT ? "be missing" : "be another object");
    else if (wanted->known && found->kind == PL_DATASET && found->spec->rank && found->rows != wanted->rows)
        pl_fail(check->context, PLAIT_ERROR_DATA, "%s: %s would have %" PRId64 " rows, not %" PRId64,
                check->notes->path, wanted->path, found->rows, wanted->rows);
    return pl_ok(check->context);
}

static pl_admission skip_link(void *state, const char *path) {
    (void)state, (void)path;
    return PL_SKIP;
}

static void ignore_object(void *state, const pl_object *object) {
    (void)state, (void)object;
}

static void check_objects(checker *check) {
    for (int64_t at = 0; at < check->notes->touched.count && pl_ok(check->context); at++) {
        pl_touched *object = &check->notes->touched.items[at];
        if (object->opens)
            find(check, object);
        if (object->lists)
            pl_h5_walk(check->file, object->path, &(pl_visitor){.admit = skip_link, .visit = ignore_object});
    }
}

static void check_attribute(const checker *check, const pl_note *note) {
    const char *name = (const char *)check->rest.items;
    const pl_attribute *found = pl_find_attribute(check->object.attributes, name);
    if (!found || pl_attribute_checksum(found) != note->checksum)
        pl_fail(check->context, PLAIT_ERROR_DATA, "%s: %s: attribute %s would not read as written", check->notes->path,
                check->object.path, name);
}

static void check_values(const checker *check, const pl_note *note) {
    const pl_type *type = check->object.spec->type;
    size_t half = (size_t)note->size / 2;
    pl_box box = {.rank = (int)(half / sizeof *box.start)};
    memcpy(box.start, check->rest.items, half);
    memcpy(box.count, check->rest.items + half, half);
    pl_arena arena = {0};
    int64_t count = pl_box_volume(&box);
    void *values = pl_arena_allocate(check->context, &arena, count, (size_t)type->size);
    if (values && !pl_h5_read(check->file, check->object.path, &box, &arena, values) &&
        pl_values_checksum(0, type, count, values) != note->checksum)
        differs(check, "the values from", box.start[0]);
    pl_arena_clear(&arena);
}

static void check_chunks(const checker *check, const pl_note *note) {
    const pl_spec *spec = check->object.spec;
    const pl_noted_chunk *wanted = (const pl_noted_chunk *)check->rest.items;
    int64_t count = note->size / (int64_t)sizeof *wanted;
    pl_chunk found[PL_NOTED_CHUNKS];
    for (int64_t at = 0; at < count; at++)
        found[at].index = wanted[at].index;
    pl_h5_find_chunks(check->file, &check->object, count, found);
    for (int64_t at = 0; at < count && pl_ok(check->context); at++)
        if (found[at].size != wanted[at].size || found[at].mask != wanted[at].mask ||
            pl_checksum_bytes(check->context, check->inputs, check->object.file, found[at].address, found[at].size) !=
                wanted[at].checksum)
            differs(check, "the chunk at", wanted[at].index / pl_spec_chunks_across(spec) * spec->chunk[0]);
}

static void check_bytes(const checker *check, const pl_note *note) {
    pl_range bytes;
    memcpy(&bytes, check->rest.items, sizeof bytes);
    if (pl_checksum_bytes(check->context, check->inputs, check->number, bytes.start, pl_length(bytes)) !=
        note->checksum)
        pl_fail(check->context, PLAIT_ERROR_DATA,
                "%s: the variable-length values from byte %" PRId64 " would not read as written", check->notes->path,
                bytes.start);
}

static void check_note(checker *check, const pl_note *note) {
    pl_touched *wanted = &check->notes->touched.items[note->object];
    if (!find(check, wanted))
        return;
    if (note->kind == PL_NOTE_ATTRIBUTE)
        check_attribute(check, note);
    else if (note->kind == PL_NOTE_BYTES)
        check_bytes(check, note);
    else if (check->object.kind != PL_DATASET)
        pl_fail(check->context, PLAIT_ERROR_DATA, "%s: %s would not be a dataset", check->notes->path, wanted->path);
    else if (note->kind == PL_NOTE_VALUES)
        check_values(check, note);
    else
        check_chunks(check, note);
}

static void check_notes(checker *check) {
    const pl_read_back *notes = check->notes;
    int64_t end = pl_spool_size(notes->spool);
    for (int64_t at = 0; at < end && pl_ok(check->context);) {
        pl_note note;
        if (pl_spool_read(notes->spool, at, sizeof note, &note) ||
            !PL_RESERVE(check->context, &check->rest, note.size + 1) ||
            pl_spool_read(notes->spool, at + (int64_t)sizeof note, note.size, check->rest.items))
            return;
        check_note(check, &note);
        at += (int64_t)sizeof note + note.size;
        int64_t total = pl_max(notes->written * check->context->size, 1);
        pl_progress(check->context, "check", (int64_t)((double)at / (double)end * (double)total), total);
    }
}

/* A cancel, or a lack of memory or of a working disk, says nothing about the file. */
static void advise(plait_context *context) {
    plait_status status = pl_status(context);
    if (status == PLAIT_OK || status == PLAIT_ERROR_CANCELLED || status == PLAIT_ERROR_MEMORY ||
        status == PLAIT_ERROR_IO)
        return;
    char cause[PL_MESSAGE_SIZE];
    (void)snprintf(cause, sizeof cause, "%s", context->message);
    pl_forgive(context);
    pl_fail(context, PLAIT_ERROR_DATA, "%s; the change was read back and is undone, so write a new file instead",
            cause);
}

void pl_read_back_check(pl_read_back *notes) {
    plait_context *context = notes->context;
    checker check = {.context = context, .notes = notes};
    pl_h5_reader *reader = NULL;
    if (notes->touched.count && !pl_inputs_create(context, &check.inputs) &&
        !pl_h5_reader_create(context, check.inputs, &reader)) {
        pl_h5_reader_distrust(reader);
        check.number = pl_inputs_add_locked(check.inputs, notes->path);
        if (check.number >= 0 && !pl_h5_open(reader, check.number, &check.file)) {
            check_notes(&check);
            check_objects(&check);
        }
    }
    advise(context);
    pl_h5_close(check.file);
    pl_h5_reader_destroy(reader);
    pl_inputs_destroy(check.inputs);
    free(check.rest.items);
}
