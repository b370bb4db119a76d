/* The reads and writes of a plait_file. Each becomes a pattern, and all patterns then go the same way. */
#include "array/file_state.h"
#include "core/collective.h"

/* Leaves room to round any offset up to a stripe. */
#define LARGEST_FILE (INT64_MAX / 2)

/* What a call asks for, besides its pattern. */
typedef struct order {
    bool writing;
    pl_pace pace;
    int64_t offset;
    const pl_conversion *conversion;
} order;

void pl_file_transfer_clear(pl_file_transfer *transfer) {
    pl_errand_end(&transfer->errand, NULL);
    pl_pattern_clear(&transfer->pattern);
    free(transfer->shares.held.values);
    transfer->shares = (pl_shares){0};
    transfer->begun = transfer->has_errand = false;
}

static pl_passage check_order(plait_file *file, const order *asked, const pl_pattern *pattern) {
    pl_passage passage = {&file->output->handle, asked->writing, asked->offset, {.stored_size = pattern->element_size}};
    if (asked->conversion)
        passage.conversion = *asked->conversion;
    int64_t size = 0;
    if (asked->offset < 0)
        pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: an offset or size is negative", pl_file_path(file));
    else if (!pl_multiply(pattern->array_count, passage.conversion.stored_size, &size) ||
             size > LARGEST_FILE - asked->offset)
        pl_fail(file->context, PLAIT_ERROR_LIMIT, "%s: the transfer would end past 4 EiB", pl_file_path(file));
    if (asked->writing)
        pl_file_check_writable(file, asked->offset);
    else
        pl_file_check(file);
    return passage;
}

static plait_status conclude(plait_file *file) {
    pl_file_transfer *transfer = &file->transfer;
    if (transfer->collective)
        pl_agree(file->context);
    pl_file_transfer_clear(transfer);
    return transfer->passage.writing ? pl_file_note_damage(file) : pl_status(file->context);
}

/* Does all that cannot be left to an errand, and starts one for the rest. */
static plait_status carry_out(plait_file *file, pl_pace pace) {
    pl_file_transfer *transfer = &file->transfer;
    const pl_passage *passage = &transfer->passage;
    bool later = pace == PL_BEGIN && !passage->handle->mpiio;
    if (!transfer->shares.count && !later)
        pl_move_directly(passage, &transfer->pattern);
    if (transfer->shares.count && later)
        pl_shares_hold(passage, transfer->pattern.element_size, &transfer->shares);
    if (transfer->shares.count && (passage->writing || !later))
        pl_move_by_shares(passage, &transfer->pattern, &transfer->shares);
    if (pace == PL_WAIT)
        return conclude(file);
    if (transfer->collective ? pl_agree(file->context) : pl_status(file->context))
        return conclude(file);
    transfer->begun = true;
    transfer->has_errand = later;
    if (later)
        pl_errand_start(&transfer->errand, passage,
                        transfer->shares.count ? &transfer->shares.held : &transfer->pattern);
    return PLAIT_OK;
}

plait_status pl_file_end(plait_file *file) {
    pl_file_transfer *transfer = &file->transfer;
    if (!transfer->begun)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: no transfer has begun", pl_file_path(file));
    if (transfer->collective && pl_agree(file->context))
        return pl_status(file->context);
    if (transfer->has_errand) {
        pl_errand_end(&transfer->errand, transfer->passage.handle);
        if (transfer->shares.count && !transfer->passage.writing)
            pl_move_by_shares(&transfer->passage, &transfer->pattern, &transfer->shares);
    }
    return conclude(file);
}

/* Collective; agrees first and last. Takes the pattern over. */
static plait_status move_together(plait_file *file, const order *asked, pl_pattern *pattern) {
    plait_context *context = file->context;
    pl_passage passage = check_order(file, asked, pattern);
    pl_match_int(context, asked->offset);
    pl_match_int(context, passage.conversion.stored_size);
    pl_match_int(context, asked->pace);
    pl_shares shares;
    if (pl_agree(context) || (asked->writing && pl_pattern_check_cover(context, pl_file_path(file), pattern)) ||
        pl_shares_plan(&passage, pattern, &shares)) {
        pl_pattern_clear(pattern);
        return pl_status(context);
    }
    file->transfer.collective = true;
    file->transfer.passage = passage;
    file->transfer.pattern = *pattern;
    file->transfer.shares = shares;
    return carry_out(file, asked->pace);
}

static plait_status check_bytes(plait_file *file, int64_t size, const void *bytes) {
    if (size < 0)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: an offset or size is negative", pl_file_path(file));
    if (size && !bytes)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: the buffer is NULL", pl_file_path(file));
    return PLAIT_OK;
}

static plait_status move_at(plait_file *file, order asked, int64_t size, const void *bytes) {
    if (check_bytes(file, size, bytes))
        return pl_status(file->context);
    pl_pattern pattern = pl_pattern_of_range((pl_range){0, size}, size, 1, bytes);
    pl_passage passage = check_order(file, &asked, &pattern);
    if (!pl_ok(file->context))
        return pl_status(file->context);
    file->transfer.collective = false;
    file->transfer.passage = passage;
    file->transfer.pattern = pattern;
    return carry_out(file, asked.pace);
}

static plait_status move_ordered(plait_file *file, order asked, int64_t size, const void *bytes, int64_t *end) {
    plait_context *context = file->context;
    if (!check_bytes(file, size, bytes) && size > LARGEST_FILE / context->size)
        pl_fail(context, PLAIT_ERROR_LIMIT, "%s: the transfer would end past 4 EiB", pl_file_path(file));
    int64_t start = size, total = size;
    if (pl_agree(context) || pl_prefix_sum(context, &start, 1) || pl_allreduce(context, &total, 1, MPI_SUM))
        return pl_status(context);
    pl_pattern pattern = pl_pattern_of_range((pl_range){start, start + size}, total, 1, bytes);
    if (!move_together(file, &asked, &pattern) && end)
        *end = asked.offset + total;
    return pl_status(context);
}

static plait_status move_rows(plait_file *file, order asked, int64_t row_size, int64_t count, const int64_t *rows,
                              const void *values) {
    pl_pattern pattern;
    pl_pattern_of_rows(file->context, pl_file_path(file), row_size, count, rows, values, &pattern);
    return move_together(file, &asked, &pattern);
}

static plait_status move_block(plait_file *file, order asked, const plait_file_block *block, const void *values) {
    pl_pattern pattern;
    pl_pattern_of_block(file->context, pl_file_path(file), block, values, &pattern);
    return move_together(file, &asked, &pattern);
}

static order write_order(int64_t offset, pl_pace pace) {
    return (order){.writing = true, .pace = pace, .offset = offset};
}

static order read_order(int64_t offset, pl_pace pace) {
    return (order){.pace = pace, .offset = offset};
}

plait_status pl_file_write_at(plait_file *file, int64_t offset, int64_t size, const void *bytes) {
    return move_at(file, write_order(offset, PL_WAIT), size, bytes);
}

plait_status pl_file_read_at(plait_file *file, int64_t offset, int64_t size, void *bytes) {
    return move_at(file, read_order(offset, PL_WAIT), size, bytes);
}

plait_status pl_file_write_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                 const pl_conversion *conversion, pl_pace pace, const void *values) {
    return move_block(file, (order){true, pace, offset, conversion}, block, values);
}

plait_status pl_file_read_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                const pl_conversion *conversion, pl_pace pace, void *values) {
    return move_block(file, (order){false, pace, offset, conversion}, block, values);
}

plait_status plait_file_end(plait_file *file) {
    return pl_file_enter(file, __func__) ? pl_file_end(file) : pl_file_status(file);
}

plait_status plait_file_write_at(plait_file *file, int64_t offset, int64_t size, const void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, write_order(offset, PL_WAIT), size, bytes)
                                         : pl_file_status(file);
}

plait_status plait_file_read_at(plait_file *file, int64_t offset, int64_t size, void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, read_order(offset, PL_WAIT), size, bytes)
                                         : pl_file_status(file);
}

plait_status plait_file_write_ordered(plait_file *file, int64_t offset, int64_t size, const void *bytes, int64_t *end) {
    return pl_file_enter(file, __func__) ? move_ordered(file, write_order(offset, PL_WAIT), size, bytes, end)
                                         : pl_file_status(file);
}

plait_status plait_file_read_ordered(plait_file *file, int64_t offset, int64_t size, void *bytes, int64_t *end) {
    return pl_file_enter(file, __func__) ? move_ordered(file, read_order(offset, PL_WAIT), size, bytes, end)
                                         : pl_file_status(file);
}

plait_status plait_file_write_rows(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                   const int64_t *rows, const void *values) {
    return pl_file_enter(file, __func__) ? move_rows(file, write_order(offset, PL_WAIT), row_size, count, rows, values)
                                         : pl_file_status(file);
}

plait_status plait_file_read_rows(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                  const int64_t *rows, void *values) {
    return pl_file_enter(file, __func__) ? move_rows(file, read_order(offset, PL_WAIT), row_size, count, rows, values)
                                         : pl_file_status(file);
}

plait_status plait_file_write_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                    const void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, write_order(offset, PL_WAIT), block, values)
                                         : pl_file_status(file);
}

plait_status plait_file_read_block(plait_file *file, int64_t offset, const plait_file_block *block, void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, read_order(offset, PL_WAIT), block, values)
                                         : pl_file_status(file);
}

plait_status plait_file_write_at_begin(plait_file *file, int64_t offset, int64_t size, const void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, write_order(offset, PL_BEGIN), size, bytes)
                                         : pl_file_status(file);
}

plait_status plait_file_read_at_begin(plait_file *file, int64_t offset, int64_t size, void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, read_order(offset, PL_BEGIN), size, bytes)
                                         : pl_file_status(file);
}

plait_status plait_file_write_ordered_begin(plait_file *file, int64_t offset, int64_t size, const void *bytes,
                                            int64_t *end) {
    return pl_file_enter(file, __func__) ? move_ordered(file, write_order(offset, PL_BEGIN), size, bytes, end)
                                         : pl_file_status(file);
}

plait_status plait_file_read_ordered_begin(plait_file *file, int64_t offset, int64_t size, void *bytes, int64_t *end) {
    return pl_file_enter(file, __func__) ? move_ordered(file, read_order(offset, PL_BEGIN), size, bytes, end)
                                         : pl_file_status(file);
}

plait_status plait_file_write_rows_begin(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                         const int64_t *rows, const void *values) {
    return pl_file_enter(file, __func__) ? move_rows(file, write_order(offset, PL_BEGIN), row_size, count, rows, values)
                                         : pl_file_status(file);
}

plait_status plait_file_read_rows_begin(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                        const int64_t *rows, void *values) {
    return pl_file_enter(file, __func__) ? move_rows(file, read_order(offset, PL_BEGIN), row_size, count, rows, values)
                                         : pl_file_status(file);
}

plait_status plait_file_write_block_begin(plait_file *file, int64_t offset, const plait_file_block *block,
                                          const void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, write_order(offset, PL_BEGIN), block, values)
                                         : pl_file_status(file);
}

plait_status plait_file_read_block_begin(plait_file *file, int64_t offset, const plait_file_block *block,
                                         void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, read_order(offset, PL_BEGIN), block, values)
                                         : pl_file_status(file);
}
