/* The public calls that read blocks: their checks, and the steps of a read. */
#include "array/user_block.h"
#include "table/read/batch.h"
#include "table/read/blocks/pieces.h"

#include <inttypes.h>
#include <string.h>

/* What each block is checked against. */
typedef struct whole {
    int axes;
    int64_t shape[PL_MAX_RANK];
    const char *name;
} whole;

/* Gives a block the dataset's shape and the type's size, unless it states others. */
static plait_status complete_block(const pl_block_read *read, const whole *all, plait_file_block *block) {
    plait_context *context = read->context;
    int64_t size = read->strip.type->size;
    if (block->axes != all->axes)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s has %d axes, but a block of rank %d has %" PRId64, all->name,
                       all->axes, context->rank, block->axes);
    for (int axis = 0; block->shape && axis < all->axes; axis++)
        if (block->shape[axis] != all->shape[axis])
            return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                           "%s has a length of %" PRId64 " on axis %d, but a block's `shape` has %" PRId64, all->name,
                           all->shape[axis], axis, block->shape[axis]);
    if (block->element_size && block->element_size != size)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                       "%s is read as elements of %" PRId64 " bytes, but a block's `element_size` is %" PRId64,
                       all->name, size, block->element_size);
    block->shape = all->shape;
    block->element_size = size;
    return PLAIT_OK;
}

static void add_block(pl_block_read *read, const whole *all, const void *given, void *values) {
    plait_context *context = read->context;
    plait_file_block block;
    pl_user_block own;
    if (pl_options_read(context, given, &block, sizeof block) || complete_block(read, all, &block) ||
        pl_user_block_check(context, all->name, &block, true, values, &own) || !own.values)
        return;
    if (!all->axes)
        own = (pl_user_block){.box = {.rank = 1, .count = {1}}, .stride = {1}, .values = own.values};
    int64_t size = read->rank * (int64_t)sizeof(int64_t);
    PL_PUSH(context, &read->blocks,
            (pl_wanted_block){own.values, pl_arena_copy(context, &read->arena, own.box.start, size),
                              pl_arena_copy(context, &read->arena, own.box.count, size),
                              pl_arena_copy(context, &read->arena, own.stride, size),
                              pl_arena_copy(context, &read->arena, own.steps, size)});
}

static void add_blocks(pl_block_read *read, int64_t count, const plait_file_block *blocks, void *const *values) {
    const pl_dataset *dataset = read->strip.dataset;
    whole all = {.axes = dataset->spec->rank == 0 && dataset->rows == 1 ? 0 : read->rank};
    memcpy(all.shape, dataset->spec->shape, sizeof all.shape);
    all.shape[0] = dataset->rows;
    all.name = pl_arena_format(read->context, &read->arena, "%s: %s", read->round.table->name, dataset->path);
    for (int64_t at = 0; blocks && values && at < count && pl_ok(read->context); at++)
        add_block(read, &all, (const char *)blocks + (size_t)at * blocks->size, values[at]);
}

/* Collective; agrees. A block that cuts through chunks leaves parts of them to later reads, however large it is. */
static void decide_on_batch(pl_block_read *read) {
    const pl_dataset *dataset = read->strip.dataset;
    int64_t elements = 0;
    double chunks = 0;
    bool cuts_chunks = false;
    PL_EACH(block, read->blocks) {
        int64_t volume = 1, spanned = 1;
        for (int axis = 0; axis < read->rank && pl_ok(read->context); axis++) {
            int64_t count = block->count[axis], length = pl_max(dataset->spec->chunk[axis], 1);
            volume *= count;
            spanned *= pl_min((count - 1) * block->stride[axis] / length + 1, count);
            cuts_chunks |= block->start[axis] % length != 0;
        }
        chunks += (double)spanned;
        if (!pl_add(elements, volume, &elements))
            elements = INT64_MAX;
    }
    int64_t is_large =
        !pl_is_batch(read->round.table, dataset, elements, cuts_chunks ? elements : read->blocks.count) ||
        !pl_note_batch(dataset, chunks, &(double){0});
    pl_agree_max(read->context, &is_large);
    read->round.is_batch = !is_large;
}

static void run_passes(pl_block_read *read) {
    const pl_open_files *files = &read->round.table->open_files;
    int64_t passes = pl_divide_into_cells(read) ? 0 : pl_count_passes(read);
    for (int64_t pass = 0; pass < passes; pass++)
        if (pl_claim_pieces(read, pass, passes) || pl_serve_pieces(read))
            return;
    if (!passes)
        return;
    if (!files->updated)
        pl_inputs_check(files->inputs);
    pl_agree(read->context);
}

static plait_status read_blocks(plait_table *table, const char *path, plait_type type, int64_t count,
                                const plait_file_block *blocks, void *const *values) {
    plait_context *context = table->context;
    const pl_dataset *dataset = NULL;
    if (pl_table_require(table, 1, &path, &dataset) || pl_table_check_gaps(table, 1, &dataset))
        return pl_status(context);
    const pl_type *wanted = pl_table_result_type(table, dataset, type);
    pl_block_read read = {.context = context, .rank = (int)pl_max(dataset->spec->rank, 1)};
    read.strip = (pl_strip){.dataset = dataset, .type = wanted};
    read.strip.as_stored = pl_type_is_flat(wanted) && pl_type_equal(wanted, dataset->type);
    read.round = (pl_read_round){.strips = &read.strip, .strip_count = 1};
    pl_read_round_open(&read.round, table);
    pl_table_check_conversion(table, dataset, wanted);
    add_blocks(&read, count, blocks, values);
    decide_on_batch(&read);
    run_passes(&read);
    pl_arena_clear(&table->texts);
    pl_read_round_close(&read.round, &table->texts);
    pl_arena_clear(&read.arena);
    pl_mail_clear(&read.claims);
    free(read.blocks.items);
    free(read.asked.items);
    free(read.hauls.items);
    return pl_status(context);
}

/* The ranks may mix the two calls, so both go by one name. */
static const char OPERATION[] = "plait_table_read_blocks";

plait_status plait_table_read_block(plait_table *table, const char *path, plait_type type,
                                    const plait_file_block *block, void *values) {
    return pl_table_enter(table, OPERATION, block) ? read_blocks(table, path, type, 1, block, &values)
                                                   : pl_status(pl_table_context(table));
}

plait_status plait_table_read_blocks(plait_table *table, const char *path, plait_type type, int64_t count,
                                     const plait_file_block *blocks, void *const *values) {
    return pl_table_enter(table, OPERATION, count == 0 || (count > 0 && blocks && values))
               ? read_blocks(table, path, type, count, blocks, values)
               : pl_status(pl_table_context(table));
}
