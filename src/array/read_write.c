/* The reads and writes of a plait_file. Each becomes a view, and all views then go the same way. */
#include "array/state.h"
#include "core/collective.h"

/* Leaves room to round any offset up to a stripe. */
#define LARGEST_FILE (INT64_MAX / 2)

/* What a call asks for, besides its view. */
typedef struct call {
    bool writing;
    pl_pace pace;
    int64_t offset;
    const pl_conversion *conversion;
} call;

#define WRITE(at, at_pace) ((call){.writing = true, .pace = (at_pace), .offset = (at)})
#define READ(at, at_pace) ((call){.pace = (at_pace), .offset = (at)})

void pl_file_request_clear(pl_file_request *request) {
    pl_io_thread_end(&request->thread, NULL);
    pl_view_clear(&request->view);
    free(request->domains.deferred.values);
    request->domains = (pl_domains){0};
    request->begun = request->has_thread = false;
}

static pl_array_io check_call(plait_file *file, const call *asked, const pl_view *view) {
    pl_array_io io = {&file->output->handle, asked->writing, asked->offset, {.stored_size = view->element_size}};
    if (asked->conversion)
        io.conversion = *asked->conversion;
    int64_t size = 0;
    if (asked->offset < 0)
        pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: an offset or size is negative", pl_file_path(file));
    else if (!pl_multiply(view->array_count, io.conversion.stored_size, &size) || size > LARGEST_FILE - asked->offset)
        pl_fail(file->context, PLAIT_ERROR_LIMIT, "%s: the transfer would end past 4 EiB", pl_file_path(file));
    if (asked->writing)
        pl_file_check_writable(file, asked->offset);
    else
        pl_file_check(file);
    return io;
}

static plait_status conclude(plait_file *file) {
    pl_file_request *request = &file->request;
    if (request->collective)
        pl_agree(file->context);
    pl_file_request_clear(request);
    return request->io.writing ? pl_file_note_damage(file) : pl_status(file->context);
}

/* Does all that cannot be left to a thread, and starts one for the rest. */
static plait_status carry_out(plait_file *file, pl_pace pace) {
    pl_file_request *request = &file->request;
    const pl_array_io *io = &request->io;
    bool later = pace == PL_BEGIN && !io->handle->mpiio;
    if (request->domains.count) {
        if (later)
            pl_domains_defer(io, request->view.element_size, &request->domains);
        if (io->writing || !later)
            pl_move_collectively(io, &request->view, &request->domains);
    } else if (!later) {
        pl_move_independently(io, &request->view);
    }
    if (pace == PL_WAIT)
        return conclude(file);
    if (request->collective ? pl_agree(file->context) : pl_status(file->context))
        return conclude(file);
    request->begun = true;
    request->has_thread = later;
    if (later)
        pl_io_thread_start(&request->thread, io, request->domains.count ? &request->domains.deferred : &request->view);
    return PLAIT_OK;
}

plait_status pl_file_end(plait_file *file) {
    pl_file_request *request = &file->request;
    if (!request->begun)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: no transfer has begun", pl_file_path(file));
    if (request->collective && pl_agree(file->context))
        return pl_status(file->context);
    if (request->has_thread) {
        pl_io_thread_end(&request->thread, request->io.handle);
        if (request->domains.count && !request->io.writing)
            pl_move_collectively(&request->io, &request->view, &request->domains);
    }
    return conclude(file);
}

/* Collective; agrees first and last. Takes the view over. */
static plait_status move_together(plait_file *file, const call *asked, pl_view *view) {
    plait_context *context = file->context;
    pl_array_io io = check_call(file, asked, view);
    pl_match_int(context, asked->offset);
    pl_match_int(context, io.conversion.stored_size);
    pl_match_int(context, asked->pace);
    pl_domains domains;
    if (pl_agree(context) || (asked->writing && pl_view_check_cover(context, pl_file_path(file), view)) ||
        pl_domains_plan(&io, view, &domains)) {
        pl_view_clear(view);
        return pl_status(context);
    }
    file->request.collective = true;
    file->request.io = io;
    file->request.view = *view;
    file->request.domains = domains;
    return carry_out(file, asked->pace);
}

static plait_status check_bytes(plait_file *file, int64_t size, const void *bytes) {
    if (size < 0)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: an offset or size is negative", pl_file_path(file));
    if (size && !bytes)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: the buffer is NULL", pl_file_path(file));
    return PLAIT_OK;
}

static plait_status move_at(plait_file *file, call asked, int64_t size, const void *bytes) {
    if (check_bytes(file, size, bytes))
        return pl_status(file->context);
    pl_view view = pl_view_of_range((pl_range){0, size}, size, 1, bytes);
    pl_array_io io = check_call(file, &asked, &view);
    if (!pl_ok(file->context))
        return pl_status(file->context);
    file->request.collective = false;
    file->request.io = io;
    file->request.view = view;
    return carry_out(file, asked.pace);
}

static plait_status move_ordered(plait_file *file, const char *operation, call asked, int64_t size, const void *bytes,
                                 int64_t *end) {
    if (!pl_file_enter(file, operation))
        return pl_file_status(file);
    plait_context *context = file->context;
    if (!check_bytes(file, size, bytes) && size > LARGEST_FILE / context->size)
        pl_fail(context, PLAIT_ERROR_LIMIT, "%s: the transfer would end past 4 EiB", pl_file_path(file));
    int64_t start = size, total = 0;
    if (pl_agree(context) || pl_prefix_sum_total(context, &start, &total, 1))
        return pl_status(context);
    pl_view view = pl_view_of_range((pl_range){start, start + size}, total, 1, bytes);
    if (!move_together(file, &asked, &view) && end)
        *end = asked.offset + total;
    return pl_status(context);
}

static plait_status move_rows(plait_file *file, const char *operation, call asked, int64_t row_size, int64_t count,
                              const int64_t *rows, const void *values) {
    if (!pl_file_enter(file, operation))
        return pl_file_status(file);
    pl_view view;
    pl_view_of_rows(file->context, pl_file_path(file), row_size, count, rows, values, &view);
    return move_together(file, &asked, &view);
}

static plait_status move_block(plait_file *file, call asked, const plait_file_block *block, const void *values) {
    pl_view view;
    pl_view_of_block(file->context, pl_file_path(file), block, !asked.writing, values, &view);
    return move_together(file, &asked, &view);
}

plait_status pl_file_write_at(plait_file *file, int64_t offset, int64_t size, const void *bytes) {
    return move_at(file, WRITE(offset, PL_WAIT), size, bytes);
}

plait_status pl_file_read_at(plait_file *file, int64_t offset, int64_t size, void *bytes) {
    return move_at(file, READ(offset, PL_WAIT), size, bytes);
}

plait_status pl_file_write_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                 const pl_conversion *conversion, pl_pace pace, const void *values) {
    return move_block(file, (call){true, pace, offset, conversion}, block, values);
}

plait_status pl_file_read_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                const pl_conversion *conversion, pl_pace pace, void *values) {
    return move_block(file, (call){false, pace, offset, conversion}, block, values);
}

plait_status plait_file_end(plait_file *file) {
    return pl_file_enter(file, __func__) ? pl_file_end(file) : pl_file_status(file);
}

plait_status plait_file_write_at(plait_file *file, int64_t offset, int64_t size, const void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, WRITE(offset, PL_WAIT), size, bytes) : pl_file_status(file);
}

plait_status plait_file_read_at(plait_file *file, int64_t offset, int64_t size, void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, READ(offset, PL_WAIT), size, bytes) : pl_file_status(file);
}

plait_status plait_file_write_ordered(plait_file *file, int64_t offset, int64_t size, const void *bytes, int64_t *end) {
    return move_ordered(file, __func__, WRITE(offset, PL_WAIT), size, bytes, end);
}

plait_status plait_file_read_ordered(plait_file *file, int64_t offset, int64_t size, void *bytes, int64_t *end) {
    return move_ordered(file, __func__, READ(offset, PL_WAIT), size, bytes, end);
}

plait_status plait_file_write_rows(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                   const int64_t *rows, const void *values) {
    return move_rows(file, __func__, WRITE(offset, PL_WAIT), row_size, count, rows, values);
}

plait_status plait_file_read_rows(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                  const int64_t *rows, void *values) {
    return move_rows(file, __func__, READ(offset, PL_WAIT), row_size, count, rows, values);
}

plait_status plait_file_write_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                    const void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, WRITE(offset, PL_WAIT), block, values)
                                         : pl_file_status(file);
}

plait_status plait_file_read_block(plait_file *file, int64_t offset, const plait_file_block *block, void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, READ(offset, PL_WAIT), block, values)
                                         : pl_file_status(file);
}

plait_status plait_file_write_at_begin(plait_file *file, int64_t offset, int64_t size, const void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, WRITE(offset, PL_BEGIN), size, bytes) : pl_file_status(file);
}

plait_status plait_file_read_at_begin(plait_file *file, int64_t offset, int64_t size, void *bytes) {
    return pl_file_enter(file, __func__) ? move_at(file, READ(offset, PL_BEGIN), size, bytes) : pl_file_status(file);
}

plait_status plait_file_write_ordered_begin(plait_file *file, int64_t offset, int64_t size, const void *bytes,
                                            int64_t *end) {
    return move_ordered(file, __func__, WRITE(offset, PL_BEGIN), size, bytes, end);
}

plait_status plait_file_read_ordered_begin(plait_file *file, int64_t offset, int64_t size, void *bytes, int64_t *end) {
    return move_ordered(file, __func__, READ(offset, PL_BEGIN), size, bytes, end);
}

plait_status plait_file_write_rows_begin(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                         const int64_t *rows, const void *values) {
    return move_rows(file, __func__, WRITE(offset, PL_BEGIN), row_size, count, rows, values);
}

plait_status plait_file_read_rows_begin(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                        const int64_t *rows, void *values) {
    return move_rows(file, __func__, READ(offset, PL_BEGIN), row_size, count, rows, values);
}

plait_status plait_file_write_block_begin(plait_file *file, int64_t offset, const plait_file_block *block,
                                          const void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, WRITE(offset, PL_BEGIN), block, values)
                                         : pl_file_status(file);
}

plait_status plait_file_read_block_begin(plait_file *file, int64_t offset, const plait_file_block *block,
                                         void *values) {
    return pl_file_enter(file, __func__) ? move_block(file, READ(offset, PL_BEGIN), block, values)
                                         : pl_file_status(file);
}
