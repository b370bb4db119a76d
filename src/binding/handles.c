/* The calls that take MPI's handles as integers, and what a caller without MPI cannot ask its communicator. */
#include "core/context.h"

#include <plait/binding.h>

/* Open MPI aborts on a conversion while it is not running, and turns a handle that it does not know into zero. */
static MPI_Comm comm_of(int handle) {
    MPI_Comm comm = handle != PLAIT_NO_COMM && plait_mpi_running() ? MPI_Comm_f2c(handle) : MPI_COMM_NULL;
    return comm ? comm : MPI_COMM_NULL;
}

static MPI_Info info_of(int handle) {
    MPI_Info info = plait_mpi_running() ? MPI_Info_f2c(handle) : MPI_INFO_NULL;
    return info ? info : MPI_INFO_NULL;
}

int plait_context_rank(const plait_context *context) {
    return context ? context->rank : 0;
}

int plait_context_size(const plait_context *context) {
    return context ? context->size : 0;
}

plait_status plait_context_create_f(int comm, const plait_options *options, plait_context **out) {
    return plait_context_create(comm_of(comm), options, out);
}

plait_status plait_file_grid_block_f(plait_context *context, int grid, int64_t axes, const int64_t *shape,
                                     const int64_t *mapping, int64_t *start, int64_t *count) {
    return plait_file_grid_block(context, comm_of(grid), axes, shape, mapping, start, count);
}

plait_status plait_channel_open_server_f(plait_context *context, const char *name, int launch,
                                         const plait_partition *partition, const plait_channel_options *options,
                                         plait_channel **out) {
    return plait_channel_open_server(context, name, comm_of(launch), partition, options, out);
}

plait_status plait_channel_open_client_f(plait_context *context, const char *name, int launch,
                                         const plait_channel_options *options, plait_channel **out) {
    return plait_channel_open_client(context, name, comm_of(launch), options, out);
}

typedef struct hinted {
    plait_file_options options;
    MPI_Info info;
} hinted;

/* Options that cannot be read are passed on as they are, so that the call refuses them on every rank. */
static const plait_file_options *with_hints(plait_context *context, const plait_file_options *options, const int *hints,
                                            hinted *room) {
    if (!hints || !pl_enter(context, __func__) ||
        pl_options_read(context, options, &room->options, sizeof room->options))
        return options;
    room->info = info_of(*hints);
    room->options.hints = &room->info;
    return &room->options;
}

plait_status plait_file_create_f(plait_context *context, const char *path, const plait_file_options *options,
                                 const int *hints, plait_file **out) {
    hinted room;
    return plait_file_create(context, path, with_hints(context, options, hints, &room), out);
}

plait_status plait_file_open_f(plait_context *context, const char *path, plait_file_mode mode,
                               const plait_file_options *options, const int *hints, plait_file **out) {
    hinted room;
    return plait_file_open(context, path, mode, with_hints(context, options, hints, &room), out);
}
