/* What one rank has of a dataset's unstored rows. From the first row on, that is: old rows, which rank 0 reads from a
 * reopened file; the pieces that it holds; the tail, on rank 0; and the new rows or block. No two share a row. */
#include "table/write/writer.h"

#include "core/box_cut.h"
#include "type/values.h"

#include <string.h>

static const int64_t CONVERTED_AT_ONCE = 64 * PL_KIB;

/* The values of a cursor. Those from HELD on count pieces. */
enum {
    NEW,
    TAIL,
    OLD,
    HELD
};

void pl_new_box(const pl_new_rows *added, pl_box *out) {
    if (added->block)
        *out = added->block->box;
    else
        pl_spec_rows_box(added->dataset->spec, added->mine, out);
}

const char *pl_writer_given(const pl_new_rows *added, int64_t first, int64_t count, char *room) {
    if (!added->block)
        return added->values + first * added->type->size;
    pl_box part;
    for (int64_t done = 0; done < count; done += pl_box_volume(&part)) {
        pl_box_cut(&added->block->box, first + done, count - done, &part);
        pl_user_block_gather(added->block, &part, room + done * added->type->size);
    }
    return room;
}

void pl_writer_get(const plait_writer *writer, const pl_new_rows *added, int64_t first, int64_t count, void *stored) {
    const pl_type *type = added->dataset->spec->type;
    int64_t size = added->stays_loose ? 1 : type->size;
    if (pl_writer_is_variable(added->dataset))
        pl_spool_read(writer->prepared, added->address + first * size, count * size, stored);
    else
        pl_convert(writer->context, NULL, count, added->type, added->values + first * added->type->size, type, stored);
}

static void get_of_flat_block(plait_context *context, const pl_new_rows *added, const pl_box *part, char *stored) {
    const pl_type *type = added->dataset->type;
    if (added->type == type && type->kind != PL_COMPOUND) {
        pl_user_block_gather(added->block, part, stored);
        return;
    }
    int64_t most = pl_divide_up(CONVERTED_AT_ONCE, added->type->size);
    void *given = pl_allocate(context, most, (size_t)added->type->size);
    pl_box step;
    for (int64_t done = 0; given && done < pl_box_volume(part); done += pl_box_volume(&step)) {
        pl_box_cut(part, done, most, &step);
        pl_user_block_gather(added->block, &step, given);
        pl_convert(context, NULL, pl_box_volume(&step), added->type, given, type, stored + done * type->size);
    }
    free(given);
}

static void get_new(const plait_writer *writer, const pl_new_rows *added, const pl_box *part, char *stored) {
    if (added->block && !pl_writer_is_variable(added->dataset)) {
        get_of_flat_block(writer->context, added, part, stored);
        return;
    }
    pl_box mine;
    pl_new_box(added, &mine);
    for (pl_box_run run = {0}; pl_box_next_run(part, &mine, part, &run);)
        pl_writer_get(writer, added, run.from, run.length, stored + run.to * added->dataset->spec->type->size);
}

void pl_tail_box(const pl_writer_object *dataset, pl_box *out) {
    pl_spec_rows_box(dataset->spec, (pl_range){dataset->tail_start, dataset->rows}, out);
}

void pl_writer_get_part(const plait_writer *writer, const pl_new_rows *added, const pl_box *part, char *stored) {
    const pl_writer_object *dataset = added->dataset;
    int64_t row = part->start[0];
    pl_box tail;
    pl_tail_box(dataset, &tail);
    if (row >= dataset->rows)
        get_new(writer, added, part, stored);
    else if (row >= dataset->tail_start)
        pl_box_copy(&tail, dataset->tail.recent.items, part, stored, (size_t)dataset->spec->type->size);
    else if (row >= dataset->old_rows)
        pl_get_held(writer, dataset, part, stored);
    else
        pl_get_old(writer, dataset, part, stored);
}

bool pl_writer_next_part(const plait_writer *writer, const pl_new_rows *added, const pl_box *box, int64_t *cursor,
                         pl_box *part) {
    const pl_writer_object *dataset = added->dataset;
    while (*cursor < HELD) {
        int64_t kind = (*cursor)++;
        if (kind == NEW)
            pl_new_box(added, part);
        else if (kind == TAIL)
            pl_tail_box(dataset, part);
        else
            pl_spec_rows_box(dataset->spec, (pl_range){dataset->stored, dataset->old_rows}, part);
        if ((kind == NEW || writer->h5) && pl_box_overlap(part, box, part))
            return true;
    }
    int64_t piece = *cursor - HELD;
    bool found = pl_next_held_part(dataset, box, &piece, part);
    *cursor = HELD + piece;
    return found;
}
