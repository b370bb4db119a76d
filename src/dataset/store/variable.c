/* Columns of variable-length values. To the rounds they are flat columns of stored values, which the heap writer makes
 * of the supplier's before a chunk is encoded or a share is sent. */
#include "dataset/store/round.h"

#include "core/box_cut.h"
#include "type/heap.h"
#include "type/values.h"

/* In place of a fill value, which HDF5 must be able to delete from each element alone. No descriptor looks like it. */
static const unsigned char GAP = 0xFF;

const pl_spec *pl_stored_spec(plait_context *context, pl_arena *arena, const pl_spec *spec) {
    pl_type type = pl_type_as_stored(spec->type);
    pl_spec stored = *spec;
    void *gap = spec->fill ? pl_arena_allocate(context, arena, type.size, 1) : NULL;
    stored.fill = gap ? memset(gap, GAP, (size_t)type.size) : NULL;
    stored.type = pl_arena_copy(context, arena, &type, sizeof type);
    return stored.type ? pl_arena_copy(context, arena, &stored, sizeof stored) : NULL;
}

void pl_round_add_variable(pl_round *round, int64_t column, const pl_box *box, pl_variable_part part, void *stored) {
    pl_variable_box added = {.column = column, .part = part, .corners = round->corners.count};
    pl_heap_task task = {round->given[column].spec->type, pl_box_volume(box), stored,
                         .number = round->variable_boxes.count};
    task.is_pinned = part != PL_GAPS && pl_round_pins(round, column, box);
    if (!PL_RESERVE(round->context, &round->corners, added.corners + 2 * (int64_t)box->rank))
        return;
    pl_box_pack(box, round->corners.items + added.corners);
    round->corners.count += 2 * (int64_t)box->rank;
    if (PL_PUSH(round->context, &round->variable_boxes, added))
        (void)PL_PUSH(round->context, &round->heap.tasks, task);
}

static void cut_run(const pl_round *round, const pl_variable_box *listed, int64_t first, int64_t most, pl_box *out) {
    pl_box_unpack(round->columns[listed->column].spec->rank, round->corners.items + listed->corners, out);
    pl_box_cut(out, first, most, out);
}

/* What lies past the dataset's edges is the fill value. */
static void read_run(pl_round *round, int worker, int64_t column, const pl_box *run, pl_value_room *room,
                     void *values) {
    const pl_supplier *supplier = round->supplier;
    const pl_spec *spec = round->given[column].spec;
    pl_box inside;
    pl_spec_rows_box(spec, round->columns[column].rows, &inside);
    if (pl_box_contains(&inside, run)) {
        supplier->fill(supplier->state, worker, column, run, room, values);
        return;
    }
    pl_fill(values, pl_box_volume(run), spec->fill, (size_t)spec->type->size);
    if (!pl_box_overlap(&inside, run, &inside))
        return;
    void *part = pl_buffer_reuse(round->context, &round->workers[worker].chunk, pl_box_volume(run) * spec->type->size);
    if (!part)
        return;
    supplier->fill(supplier->state, worker, column, &inside, room, part);
    pl_box_copy(&inside, part, run, values, (size_t)spec->type->size);
}

/* Lowers `*count` to the next elements that are all gaps or all not, and returns which. */
static bool find_gaps(const pl_spec *stored, const pl_heap_task *task, int64_t *count) {
    size_t size = (size_t)stored->type->size;
    const unsigned char *first = task->stored + (size_t)task->done * size;
    bool are_gaps = !memcmp(first, stored->fill, size);
    int64_t length = 1;
    while (length < *count && !memcmp(first + (size_t)length * size, stored->fill, size) == are_gaps)
        length++;
    *count = length;
    return are_gaps;
}

static const void *supply(void *state, int worker, const pl_heap_task *task, int64_t *count, pl_value_room *room) {
    pl_round *round = state;
    pl_variable_box *listed = &round->variable_boxes.items[task->number];
    void *values = pl_buffer_reuse(round->context, &round->workers[worker].values, *count * task->type->size);
    if (!values || (listed->part == PL_GAPS && !find_gaps(round->columns[listed->column].spec, task, count)))
        return NULL;
    if (listed->part == PL_GAPS) {
        pl_fill(values, *count, round->given[listed->column].spec->fill, (size_t)task->type->size);
        return values;
    }
    pl_box run;
    cut_run(round, listed, task->done, *count, &run);
    *count = pl_box_volume(&run);
    read_run(round, worker, listed->column, &run, room, values);
    if (round->notes && !task->done && !room->declined && pl_ok(round->context))
        listed->first_checksum = pl_values_checksum(0, task->type, 1, values);
    return values;
}

/* The rest is read back as it is stored. */
static void note_first_values(const pl_round *round) {
    PL_EACH(listed, round->variable_boxes) {
        pl_box first;
        cut_run(round, listed, 0, 1, &first);
        if (listed->part == PL_SUPPLIED)
            pl_expect_values(round->notes, round->columns[listed->column].path, &first, listed->first_checksum);
    }
}

void pl_round_store_variable(pl_round *round) {
    if (!round->has_variable_columns)
        return;
    pl_heap_write(&round->heap, supply, round);
    if (round->notes)
        note_first_values(round);
    round->heap.tasks.count = round->variable_boxes.count = round->corners.count = 0;
}
