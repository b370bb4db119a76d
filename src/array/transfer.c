/* One rank's own reads and writes of a pattern, on the calling thread or on another. */
#include "array/transfer.h"
#include "core/memory.h"

enum {
    CONVERSION_STEP = 1 << 20 /* small enough to stay in the cache between the conversion and the kernel's copy */
};

/* `stored` has room for the elements if there is a conversion. */
static plait_status move_piece(const pl_passage *passage, int64_t position, int64_t count, char *values, char *stored) {
    const pl_conversion *conversion = &passage->conversion;
    int64_t offset = passage->offset + position * conversion->stored_size, size = count * conversion->stored_size;
    char *bytes = conversion->convert ? stored : values;
    if (passage->writing) {
        if (conversion->convert)
            conversion->convert(conversion->state, position, count, values, stored);
        return pl_handle_write(passage->handle, offset, size, bytes);
    }
    plait_status status = pl_handle_read(passage->handle, offset, size, bytes);
    if (!status && conversion->convert)
        conversion->convert(conversion->state, position, count, stored, values);
    return status;
}

plait_status pl_move_directly(const pl_passage *passage, const pl_pattern *pattern) {
    int64_t step = pattern->count;
    char *stored = NULL;
    if (passage->conversion.convert && step) {
        step = pl_clamp(CONVERSION_STEP / passage->conversion.stored_size, 1, step);
        stored = pl_allocate(passage->handle->context, step, (size_t)passage->conversion.stored_size);
        if (!stored)
            return pl_status(passage->handle->context);
    }
    plait_status status = PLAIT_OK;
    for (int64_t index = 0; index < pattern->count && !status;) {
        pl_stretch next = pl_pattern_stretch(pattern, (pl_range){index, index + pl_min(step, pattern->count - index)});
        int64_t count = next.stride == pattern->element_size ? next.count : 1;
        status = move_piece(passage, next.position, count, next.values, stored);
        index += count;
    }
    free(stored);
    return status;
}

static void *run_errand(void *argument) {
    pl_errand *errand = argument;
    pl_move_directly(&errand->passage, &errand->pattern);
    return NULL;
}

void pl_errand_start(pl_errand *errand, const pl_passage *passage, const pl_pattern *pattern) {
    *errand = (pl_errand){.context.comm = MPI_COMM_NULL,
                          .handle = pl_handle_of(&errand->context, passage->handle->name, passage->handle->descriptor),
                          .passage = *passage,
                          .pattern = *pattern};
    errand->handle.write_back = passage->handle->write_back;
    errand->passage.handle = &errand->handle;
    errand->running = pattern->count && !pthread_create(&errand->thread, NULL, run_errand, errand);
    if (!errand->running)
        run_errand(errand);
}

void pl_errand_end(pl_errand *errand, pl_handle *handle) {
    if (errand->running)
        pthread_join(errand->thread, NULL);
    errand->running = false;
    if (!handle)
        return;
    if (errand->handle.unsynced)
        handle->unsynced = true;
    pl_counters *counters = &handle->context->counters;
    counters->reads += errand->context.counters.reads;
    counters->bytes_read += errand->context.counters.bytes_read;
    counters->writes += errand->context.counters.writes;
    counters->bytes_written += errand->context.counters.bytes_written;
    if (!pl_ok(&errand->context))
        pl_fail(handle->context, pl_status(&errand->context), "%s", errand->context.message);
}
