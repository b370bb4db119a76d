/* One rank's own reads and writes of a view, on the calling thread or on another. */
#include "array/independent.h"
#include "core/memory.h"

enum {
    CONVERSION_STEP = 1 << 20 /* small enough to stay in the cache between the conversion and the kernel's copy */
};

/* `stored` has room for the elements if there is a conversion. */
static plait_status move_run(const pl_array_io *io, int64_t position, int64_t count, char *values, char *stored) {
    const pl_conversion *conversion = &io->conversion;
    int64_t offset = io->offset + position * conversion->stored_size, size = count * conversion->stored_size;
    char *bytes = conversion->convert ? stored : values;
    if (io->writing) {
        if (conversion->convert)
            conversion->convert(conversion->state, position, count, values, stored);
        return pl_handle_write(io->handle, offset, size, bytes);
    }
    plait_status status = pl_handle_read(io->handle, offset, size, bytes);
    if (!status && conversion->convert)
        conversion->convert(conversion->state, position, count, stored, values);
    return status;
}

plait_status pl_move_independently(const pl_array_io *io, const pl_view *view) {
    int64_t step = view->count;
    char *stored = NULL;
    if (io->conversion.convert && step) {
        step = pl_clamp(CONVERSION_STEP / io->conversion.stored_size, 1, step);
        stored = pl_allocate(io->handle->context, step, (size_t)io->conversion.stored_size);
        if (!stored)
            return pl_status(io->handle->context);
    }
    plait_status status = PLAIT_OK;
    for (int64_t index = 0; index < view->count && !status;) {
        pl_view_run next = pl_view_next_run(view, (pl_range){index, index + pl_min(step, view->count - index)});
        int64_t count = next.stride == view->element_size ? next.count : 1;
        status = move_run(io, next.position, count, next.values, stored);
        index += count;
    }
    free(stored);
    return status;
}

static void *run_thread(void *argument) {
    pl_io_thread *thread = argument;
    pl_move_independently(&thread->io, &thread->view);
    return NULL;
}

void pl_io_thread_start(pl_io_thread *thread, const pl_array_io *io, const pl_view *view) {
    *thread = (pl_io_thread){.context.comm = MPI_COMM_NULL,
                             .handle = pl_handle_of(&thread->context, io->handle->name, io->handle->descriptor),
                             .io = *io,
                             .view = *view};
    thread->handle.write_back = io->handle->write_back;
    thread->io.handle = &thread->handle;
    thread->running = view->count && !pthread_create(&thread->id, NULL, run_thread, thread);
    if (!thread->running)
        run_thread(thread);
}

void pl_io_thread_end(pl_io_thread *thread, pl_handle *handle) {
    if (thread->running)
        pthread_join(thread->id, NULL);
    thread->running = false;
    if (!handle)
        return;
    if (thread->handle.unsynced)
        handle->unsynced = true;
    pl_counters *counters = &handle->context->counters;
    counters->reads += thread->context.counters.reads;
    counters->bytes_read += thread->context.counters.bytes_read;
    counters->writes += thread->context.counters.writes;
    counters->bytes_written += thread->context.counters.bytes_written;
    if (!pl_ok(&thread->context))
        pl_fail(handle->context, pl_status(&thread->context), "%s", thread->context.message);
}
