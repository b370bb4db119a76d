/* Checks a block, adds its dataset if need be, and hands it on as new rows of which each rank has a box. */
#include "table/write/writer.h"

#include "array/view.h"
#include "core/collective.h"
#include "dataset/block_chunks.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

typedef struct call {
    plait_writer *writer;
    const char *path;
    bool is_row; /* the array is one row of the dataset, and not all of it */
    plait_type type;
    const plait_dataset_options *options;
    const void *values;
    plait_file_block block;

    pl_box whole, own;      /* the array and this rank's block of it */
    pl_view cover;          /* of that block */
    pl_writer_object fresh; /* the dataset, if it has to be added */
    pl_user_block mine;     /* in the dataset's coordinates */
    pl_new_rows added;
} call;

static bool is_scalar(const call *now) {
    return !now->is_row && !now->whole.rank;
}

/* Without axes a block cannot be empty, so rank 0's counts. */
static void read_block(call *now, const plait_file_block *given) {
    plait_context *context = now->writer->context;
    if (pl_options_read(context, given, &now->block, sizeof now->block))
        return;
    plait_file_block places = now->block;
    places.size = sizeof places;
    places.element_size = 1;
    const void *values = places.axes || context->rank == 0 ? now->values : now;
    if (!given || (now->is_row && places.axes == PL_MAX_RANK))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the block is NULL, or is a row of more than 31 axes", now->path);
    else if (!pl_view_of_block(context, now->path, &places, false, values, &now->cover))
        now->whole.rank = now->own.rank = (int)places.axes;
    for (int axis = 0; axis < now->whole.rank; axis++) {
        now->whole.count[axis] = places.shape[axis];
        pl_box_set_range(&now->own, axis, (pl_range){places.start[axis], places.start[axis] + places.count[axis]});
    }
}

/* The shape of the dataset's rows, as the block has it. */
static pl_box row_of(const call *now) {
    int skipped = !now->is_row && now->whole.rank;
    pl_box row = {.rank = now->whole.rank - skipped};
    memcpy(row.count, now->whole.count + skipped, (size_t)row.rank * sizeof *row.count);
    return row;
}

static void describe_fresh(call *now) {
    pl_box row = row_of(now);
    now->fresh = pl_writer_describe(now->writer, now->path, now->type, now->options, &row);
    pl_spec *spec = now->fresh.spec;
    if (!spec || !is_scalar(now))
        return;
    *spec = (pl_spec){.type = spec->type, .space = PL_SPACE_SCALAR};
}

static void check_shape(const call *now, const pl_writer_object *dataset) {
    plait_context *context = now->writer->context;
    const pl_spec *spec = dataset->spec;
    pl_box row = row_of(now), wanted;
    char given[PL_BOX_TEXT_SIZE], text[PL_BOX_TEXT_SIZE];
    if (!now->is_row && dataset->rows + dataset->loose_rows)
        pl_fail(context, PLAIT_ERROR_EXISTS, "%s: %s has rows already", pl_output_path(now->writer->output),
                dataset->path);
    if (spec->rank == now->whole.rank + now->is_row &&
        !memcmp(spec->shape + 1, row.count, (size_t)row.rank * sizeof *row.count))
        return;
    pl_spec_box(spec, dataset->rows, &wanted);
    pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s is %s, so the array %s cannot be %s", dataset->path,
            pl_box_text(&wanted, text), pl_box_text(&now->whole, given), now->is_row ? "one of its rows" : "all of it");
}

static void add_first_axis(pl_user_block *block, int64_t row) {
    int64_t *lists[] = {block->box.start, block->box.count, block->steps};
    int64_t firsts[] = {row, 1, block->element_size};
    for (int at = 0; at < PL_COUNT(lists); at++) {
        memmove(lists[at] + 1, lists[at], (size_t)block->box.rank * sizeof *lists[at]);
        lists[at][0] = firsts[at];
    }
    block->box.rank++;
}

static void check_block(call *now, pl_writer_object *dataset) {
    plait_context *context = now->writer->context;
    pl_new_rows *added = &now->added;
    *added = (pl_new_rows){.dataset = dataset, .values = now->values, .mine.end = context->rank == 0};
    if (!pl_writer_check_type(now->writer, added, now->type))
        return;
    if (now->block.element_size && now->block.element_size != added->type->size)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the block's element_size is %" PRId64 ", but its type's %" PRId64,
                dataset->path, now->block.element_size, added->type->size);
    now->block.element_size = added->type->size;
    if (now->whole.rank && pl_ok(context) &&
        !pl_user_block_check(context, dataset->path, &now->block, false, now->values, &now->mine))
        added->block = &now->mine;
    int64_t first = dataset->rows + dataset->loose_rows, rows = now->is_row ? 1 : pl_length(pl_box_rows(&now->whole));
    if (added->block) {
        if (now->is_row)
            add_first_axis(&now->mine, first);
        added->mine = pl_box_volume(&now->own) ? pl_box_rows(&now->mine.box) : (pl_range){0};
    }
    if (pl_writer_check_room(context, added, rows))
        added->end = first + rows;
    pl_writer_check_values(context, added);
}

static void check_call(call *now) {
    plait_context *context = now->writer->context;
    pl_writer_object *dataset = pl_writer_look_up(now->writer, now->path);
    if (!pl_ok(context))
        return;
    if (!dataset) {
        describe_fresh(now);
        dataset = &now->fresh;
    }
    if (dataset->spec)
        check_shape(now, dataset);
    if (pl_ok(context) && pl_writer_check_growth(now->writer, dataset))
        check_block(now, dataset);
}

/* Collective; agrees. */
static void write_scalar(plait_writer *writer, const pl_new_rows *added) {
    plait_context *context = writer->context;
    pl_writer_object *dataset = added->dataset;
    pl_arena arena = {0};
    void *value = pl_arena_allocate(context, &arena, 1, (size_t)dataset->type->size);
    if (value && writer->h5)
        pl_convert(context, &arena, 1, added->type, added->values, dataset->type, value);
    pl_writer_make_room(writer, dataset, 1);
    if (writer->h5)
        pl_h5_write(writer->h5, dataset->path, &(pl_box){0}, value);
    dataset->rows = dataset->stored = dataset->tail_start = 1;
    dataset->cannot_grow = "it is a scalar";
    pl_arena_clear(&arena);
    pl_agree(context);
}

/* Collective; agrees. An array that is small, or has one axis, is served by the chunks that rows get. */
static void choose_chunks(const call *now, pl_writer_object *dataset) {
    plait_writer *writer = now->writer;
    int64_t volume = pl_target_chunk_size(dataset->spec, dataset->encoding.chunk_size) / dataset->spec->type->size;
    bool is_free = !dataset->made && !dataset->rows && !dataset->loose_rows && !dataset->encoding.chunk_shape;
    if (!is_free || dataset->spec->rank == 1 || pl_box_volume(&now->whole) <= volume)
        return;
    int64_t chunk[PL_MAX_RANK] = {1};
    if (pl_choose_block_chunks(writer->context, &now->whole, &now->own, pl_max(volume, 1), chunk + now->is_row))
        return;
    dataset->encoding.chunk_shape = pl_arena_copy(writer->context, &writer->arena, chunk, sizeof chunk);
    pl_choose_encoding(writer->context, &writer->arena, &dataset->encoding, -1, dataset->spec);
    pl_agree(writer->context);
}

/* Collective, from one agreed status to another. */
static void store_block(call *now) {
    plait_writer *writer = now->writer;
    pl_writer_object *dataset = now->added.dataset;
    if (is_scalar(now)) {
        write_scalar(writer, &now->added);
        return;
    }
    choose_chunks(now, dataset);
    /* A block has no place among loose values, so those before it go to the heap first. */
    if (now->added.block && dataset->loose_rows)
        pl_writer_add_rows(writer, &(pl_new_rows){dataset, dataset->type, .goes_to_heap = true}, 1, false);
    now->added.goes_to_heap = now->added.block && pl_writer_is_variable(dataset);
    pl_writer_add_rows(writer, &now->added, 1, false);
}

static plait_status add_block(call *now, const plait_file_block *block) {
    plait_writer *writer = now->writer;
    plait_context *context = writer->context;
    if (pl_writer_learn(writer, 1, &now->path))
        return pl_status(context);
    if (now->path)
        read_block(now, block);
    check_call(now);
    if (pl_agree(context) || (now->whole.rank && pl_view_check_cover(context, now->added.dataset->path, &now->cover)))
        return pl_status(context);
    if (now->fresh.spec && pl_writer_add_object(writer, now->path, now->fresh))
        return pl_status(context);
    if (now->fresh.spec)
        now->added.dataset = &writer->objects.items[writer->objects.count - 1];
    store_block(now);
    return pl_writer_settle(writer);
}

plait_status plait_writer_write_block(plait_writer *writer, const char *path, plait_type type,
                                      const plait_dataset_options *options, const plait_file_block *block,
                                      const void *values) {
    call now = {writer, path, .type = type, .options = options, .values = values};
    return pl_writer_enter(writer, __func__) ? add_block(&now, block) : pl_writer_status(writer);
}

plait_status plait_writer_append_block(plait_writer *writer, const char *path, plait_type type,
                                       const plait_dataset_options *options, const plait_file_block *block,
                                       const void *values) {
    call now = {writer, path, .is_row = true, .type = type, .options = options, .values = values};
    return pl_writer_enter(writer, __func__) ? add_block(&now, block) : pl_writer_status(writer);
}
