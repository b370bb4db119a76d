/* Strings and ragged rows, and records that hold strings. Each rank writes what its values point to into the heap, and
 * goes on with their descriptors, which are flat. A collection has a least size, so small appends first wait on rank 0
 * as loose values. */
#include "table/write/writer.h"

#include "core/box_cut.h"
#include "core/budget.h"
#include "core/collective.h"
#include "core/tasks.h"
#include "h5/read_back/notes.h"
#include "type/heap.h"
#include "type/scalars.h"
#include "type/values.h"

static const int64_t WORTH_STORING = 256 * PL_KIB, WORTH_STORING_PER_RANK = 32 * PL_KIB;
static const int64_t LEAST_TASK = 16, LARGEST_TASK_SIZE = 256 * PL_KIB;

/* The values of a heap task, as they were given. */
typedef struct part {
    const pl_type *type;
    const char *values;
} part;

/* The descriptors that are made at once. */
typedef struct window {
    plait_writer *writer;
    PL_LIST(part) parts;
    pl_arena arena;           /* they, and the loose values */
    int64_t dataset, element; /* where the next window starts */
} window;

/* About what a value takes of the heap once it has that type. A record's own bytes count too. */
static int64_t weigh(const pl_type *type, const pl_type *from, const char *value) {
    if (type->kind == PL_SEQUENCE)
        return pl_heap_object_room((int64_t)pl_load_sequence(value).count * type->base->size);
    if (type->kind == PL_STRING && from->kind == PL_STRING)
        return pl_heap_object_room(pl_load_text(value) ? (int64_t)strlen(pl_load_text(value)) : 0);
    int64_t size = from->size;
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++) {
        const pl_member *given = pl_type_member(from, type->members[at].name, at);
        size += weigh(type->members[at].type, given->type, value + given->offset);
    }
    if (type->kind == PL_ARRAY && !pl_type_is_flat(type))
        for (int64_t offset = 0; offset < from->size; offset += from->base->size)
            size += weigh(type->base, from->base, value + offset);
    return size;
}

/* Lowers `*count` to the values that take `most` bytes of the heap or just more, and returns their size there. */
static int64_t measure(const pl_type *type, part from, int64_t *count, int64_t most) {
    int64_t size = 0, at = 0;
    for (; at < *count && size < most; at++)
        size += weigh(type, from.type, from.values + at * from.type->size);
    *count = at;
    return size;
}

/* The values as the dataset's type, with "" for NULL. It may lower `*count`, to keep its copies near the limit. */
static const void *as_stored(plait_context *context, const pl_type *type, part from, int64_t *count, pl_arena *arena) {
    if (type->kind == PL_SEQUENCE && from.type == type)
        return from.values;
    bool shares_texts = type->kind == PL_STRING && from.type->kind == PL_STRING;
    if (!shares_texts)
        measure(type, from, count, PL_MIB);
    char *values = pl_arena_allocate(context, arena, *count, (size_t)type->size);
    if (!values)
        return NULL;
    if (shares_texts)
        memcpy(values, from.values, (size_t)(*count * type->size));
    else
        pl_convert(context, arena, *count, from.type, from.values, type, values);
    pl_values_replace_null_texts(type, *count, values);
    return values;
}

/* One at a time, so that those of several appends and ranks can be joined. */
static void pack_loose(plait_writer *writer, pl_new_rows *added) {
    plait_context *context = writer->context;
    const pl_type *type = added->dataset->type;
    pl_buffer packed = {0};
    pl_arena arena = {0};
    for (int64_t at = 0, count = 0; (count = pl_new_count(added) - at) > 0 && pl_ok(context); at += count) {
        part rest = {added->type, added->values + at * added->type->size};
        const char *values = as_stored(context, type, rest, &count, &arena);
        for (int64_t each = 0; each < count && pl_ok(context); each++)
            pl_values_pack(context, type, 1, values + each * type->size, &packed);
    }
    added->address = pl_spool_size(writer->prepared);
    added->loose_size = packed.count;
    added->mine.end = 0;
    if (packed.count && pl_ok(context))
        pl_spool_append(writer->prepared, packed.items, packed.count);
    pl_arena_clear(&arena);
    free(packed.items);
}

/* Collective. `sums` has room for two numbers for each dataset. Returns whether any goes into the heap now. */
static bool choose_loose(plait_writer *writer, pl_new_rows *appended, int64_t count, int64_t *sums, bool last) {
    plait_context *context = writer->context;
    int64_t worth = pl_max(WORTH_STORING, pl_min(WORTH_STORING_PER_RANK * context->size, 8 * PL_MIB));
    for (int64_t at = 0; at < count; at++) {
        const pl_new_rows *added = &appended[at];
        int64_t elements = pl_writer_is_variable(added->dataset) && !added->goes_to_heap ? pl_new_count(added) : 0;
        sums[at] = pl_min(measure(added->dataset->type, (part){added->type, added->values}, &elements, worth), worth);
        sums[count + at] = pl_length(added->mine);
    }
    if (pl_allreduce(context, sums, 2 * count, MPI_SUM))
        return false;
    bool any_goes = false;
    for (int64_t at = 0; at < count; at++) {
        pl_writer_object *dataset = appended[at].dataset;
        if (!pl_writer_is_variable(dataset))
            continue;
        appended[at].goes_to_heap |= last || dataset->loose_size + sums[at] >= worth;
        appended[at].stays_loose = !appended[at].goes_to_heap;
        any_goes |= appended[at].goes_to_heap;
        if (!appended[at].stays_loose)
            continue;
        dataset->loose_size += sums[at];
        dataset->loose_rows += sums[count + at];
        if (pl_ok(context))
            pack_loose(writer, &appended[at]);
    }
    return any_goes;
}

static void add_task(window *next, const pl_type *type, part from, int64_t count) {
    plait_context *context = next->writer->context;
    unsigned char *stored = pl_arena_reserve(context, &next->arena, count * pl_type_stored_size(type));
    if (stored && PL_PUSH(context, &next->parts, from))
        (void)PL_PUSH(context, &next->writer->heap.tasks,
                      (pl_heap_task){type, count, stored, .number = next->parts.count - 1});
}

static void add_loose(window *next, pl_writer_object *dataset) {
    plait_writer *writer = next->writer;
    int64_t count = dataset->loose_rows * pl_spec_row_elements(dataset->spec);
    char *values = pl_arena_allocate(writer->context, &next->arena, count, (size_t)dataset->type->size);
    if (!values || !pl_tail_load(writer, &dataset->loose))
        return;
    pl_cursor packed = {dataset->loose.recent.items, dataset->loose.recent.count, false};
    for (int64_t at = 0; at < count; at++)
        pl_values_unpack(writer->context, &next->arena, dataset->type, 1, &packed, values + at * dataset->type->size);
    pl_tail_drop(writer, &dataset->loose, dataset->loose.recent.count);
    add_task(next, dataset->type, (part){dataset->type, values}, count);
}

/* Adds a task of the current dataset, or moves to the next. */
static void advance(window *next, const pl_new_rows *added) {
    int64_t count = added->goes_to_heap ? pl_new_count(added) : 0;
    if (!next->element && added->goes_to_heap && added->dataset->loose_rows && next->writer->h5)
        add_loose(next, added->dataset);
    int64_t share = pl_max(count / 4 / pl_worker_count(next->writer->context), LEAST_TASK);
    share = pl_min(share, pl_divide_up(LARGEST_TASK_SIZE, added->dataset->spec->type->size));
    share = pl_min(share, count - next->element);
    char *room = added->block ? pl_arena_reserve(next->writer->context, &next->arena, share * added->type->size) : NULL;
    if (share && pl_ok(next->writer->context))
        add_task(next, added->dataset->type, (part){added->type, pl_writer_given(added, next->element, share, room)},
                 share);
    next->element += share;
    if (next->element == count) {
        next->dataset++;
        next->element = 0;
    }
}

static const void *supply(void *state, int worker, const pl_heap_task *task, int64_t *count, pl_value_room *room) {
    (void)worker;
    const window *next = state;
    part from = next->parts.items[task->number];
    from.values += task->done * from.type->size;
    return as_stored(next->writer->context, task->type, from, count, &room->arena);
}

/* Collective; agrees last. Adds the descriptors to the spool, dataset by dataset. */
static void write_heap(plait_writer *writer, const pl_new_rows *appended, int64_t count) {
    plait_context *context = writer->context;
    window next = {.writer = writer};
    for (int64_t left = 1; left;) {
        while (next.dataset < count && next.arena.total < pl_budget(context, PL_FOR_WRITER_WINDOW) && pl_ok(context))
            advance(&next, &appended[next.dataset]);
        pl_heap_write(&writer->heap, supply, &next);
        PL_EACH(task, writer->heap.tasks)
            if (pl_ok(context))
                pl_spool_append(writer->prepared, task->stored, task->count * pl_type_stored_size(task->type));
        writer->heap.tasks.count = next.parts.count = 0;
        pl_arena_clear(&next.arena);
        left = count - next.dataset;
        if (pl_agree_max(context, &left))
            break;
    }
    free(next.parts.items);
}

/* Descriptors are read back as they are stored. That HDF5 can follow them is seen from the last one. */
void pl_writer_note_last_value(const plait_writer *writer, const pl_new_rows *added) {
    plait_context *context = writer->context;
    int64_t given = added->heap_count;
    pl_read_back *notes = given ? pl_read_back_of(context, writer->output) : NULL;
    if (!notes)
        return;
    pl_arena arena = {0};
    const pl_type *type = added->dataset->type;
    char *room = pl_arena_reserve(context, &arena, added->type->size);
    part last = {added->type, room ? pl_writer_given(added, given - 1, 1, room) : NULL};
    const void *value = room ? as_stored(context, type, last, &(int64_t){1}, &arena) : NULL;
    pl_box box;
    pl_new_box(added, &box);
    pl_box_cut(&box, pl_box_volume(&box) - 1, 1, &box);
    if (pl_ok(context))
        pl_expect_values(notes, added->dataset->path, &box, pl_values_checksum(0, type, 1, value));
    pl_arena_clear(&arena);
}

/* Rank 0's loose rows come before its new ones. */
static void take_descriptors(const plait_writer *writer, pl_new_rows *appended, int64_t count, int64_t address) {
    for (pl_new_rows *added = appended; added < appended + count; added++) {
        if (!added->goes_to_heap)
            continue;
        added->heap_count = pl_new_count(added);
        added->mine.end += writer->h5 ? added->dataset->loose_rows : 0;
        added->dataset->loose_rows = added->dataset->loose_size = 0;
        added->address = address;
        address += pl_new_count(added) * added->dataset->spec->type->size;
    }
}

plait_status pl_writer_prepare(plait_writer *writer, pl_new_rows *appended, int64_t count, int64_t *sums, bool last) {
    plait_context *context = writer->context;
    bool has_variable = false;
    for (int64_t at = 0; at < count; at++)
        has_variable |= pl_writer_is_variable(appended[at].dataset);
    if (!has_variable)
        return PLAIT_OK;
    pl_spool_create(context, pl_budget(context, PL_FOR_WRITER_BATCH), &writer->prepared);
    bool any_goes = choose_loose(writer, appended, count, sums, last);
    if (pl_agree(context) || !any_goes)
        return pl_status(context);
    int64_t address = pl_spool_size(writer->prepared);
    write_heap(writer, appended, count);
    take_descriptors(writer, appended, count, address);
    return pl_status(context);
}
