/* redev's handshake: four steps in which the server sends its partition and size, and one with the client's size.
 *
 * Rank 0 writes and reads every value, and all ranks take every step. */
#include "couple/adios2/link.h"

#include "core/collective.h"
#include "core/sizes.h"

#define PARTITION_TYPE "redev partition type"
#define CLASSES "class partition ents and ranks"
#define RANKS "rcb partition ranks"
#define CUTS "rcb partition cuts"
#define DIMENSIONS "rcb partition dim"
#define SERVER_SIZE "redev server communicator size"
#define CLIENT_SIZE "redev client communicator size"

enum {
    TYPE_CLASSES = 0,
    TYPE_BISECTION = 1,
    PROTOCOL_VERSION = 1,
    CLASS_WIDTH = 3
};

typedef enum step {
    KIND_STEP,
    VERSION_STEP,
    PARTITION_STEP,
    SERVER_SIZE_STEP,
    CLIENT_SIZE_STEP,
    STEP_COUNT
} step;

/* `count` is NULL for a single value; otherwise this is a local array of one block. */
static void put(plait_channel *channel, const char *name, adios2_type type, const size_t *count, const void *values) {
    const pl_stream *out = pl_stream_out(channel);
    adios2_variable *variable = adios2_inquire_variable(out->io, name);
    if (!variable)
        variable =
            adios2_define_variable(out->io, name, type, count ? 1 : 0, NULL, NULL, count, adios2_constant_dims_true);
    pl_adios2_check(channel, adios2_put(out->engine, variable, values, adios2_mode_sync), out, "write to");
}

void pl_stream_put_value(plait_channel *channel, const char *name, adios2_type type, const void *value) {
    put(channel, name, type, NULL, value);
}

static void write_step(plait_channel *channel, step now, const pl_heap *heap) {
    const plait_partition *partition = channel->partition;
    bool bisection = partition && partition->kind == PLAIT_PARTITION_BISECTION;
    if (now == KIND_STEP) {
        put(channel, PARTITION_TYPE, adios2_type_uint64_t, NULL,
            &(uint64_t){bisection ? TYPE_BISECTION : TYPE_CLASSES});
    } else if (now == VERSION_STEP) {
        /* redev aborts on any hash but its own and accepts none, yet crashes on an empty step. */
        put(channel, "plait protocol", adios2_type_int32_t, NULL, &(int32_t){PROTOCOL_VERSION});
    } else if (now == PARTITION_STEP && bisection) {
        put(channel, RANKS, adios2_type_int32_t, &(size_t){(size_t)heap->count}, heap->ranks);
        put(channel, CUTS, adios2_type_double, &(size_t){(size_t)heap->count}, heap->cuts);
        put(channel, DIMENSIONS, adios2_type_int32_t, NULL, &partition->dimensions);
    } else if (now == PARTITION_STEP && partition) {
        put(channel, CLASSES, adios2_type_int32_t, &(size_t){(size_t)partition->count * CLASS_WIDTH},
            partition->classes.items);
    } else {
        put(channel, channel->server ? SERVER_SIZE : CLIENT_SIZE, adios2_type_int32_t, NULL, &channel->context->size);
    }
}

static adios2_variable *expect(plait_channel *channel, const char *name, adios2_type type, adios2_shapeid shape) {
    const pl_stream *in = pl_stream_in(channel);
    adios2_variable *variable = adios2_inquire_variable(in->io, name);
    adios2_type found_type = adios2_type_unknown;
    adios2_shapeid found_shape = adios2_shapeid_unknown;
    if (variable && !adios2_variable_type(&found_type, variable) && !adios2_variable_shapeid(&found_shape, variable) &&
        found_type == type && found_shape == shape)
        return variable;
    pl_fail(channel->context, PLAIT_ERROR_FORMAT, "%s does not follow redev's protocol: '%s' is missing or misshapen",
            in->path, name);
    return NULL;
}

static void get_value(plait_channel *channel, const char *name, adios2_type type, void *value) {
    const pl_stream *in = pl_stream_in(channel);
    adios2_variable *variable = expect(channel, name, type, adios2_shapeid_global_value);
    if (variable)
        pl_adios2_check(channel, adios2_get(in->engine, variable, value, adios2_mode_sync), in, "read");
}

static void *get_block(plait_channel *channel, const char *name, adios2_type type, size_t size, size_t *count) {
    const pl_stream *in = pl_stream_in(channel);
    adios2_variable *variable = expect(channel, name, type, adios2_shapeid_local_array);
    if (!variable || !pl_adios2_check(channel, adios2_set_block_selection(variable, 0), in, "read") ||
        !pl_adios2_check(channel, adios2_selection_size(count, variable), in, "read"))
        return NULL;
    void *values = pl_allocate(channel->context, (int64_t)*count, size);
    if (values && *count)
        pl_adios2_check(channel, adios2_get(in->engine, variable, values, adios2_mode_sync), in, "read");
    return values;
}

static void read_bisection(plait_channel *channel) {
    const pl_stream *in = pl_stream_in(channel);
    size_t rank_count = 0, cut_count = 0;
    int *ranks = get_block(channel, RANKS, adios2_type_int32_t, sizeof *ranks, &rank_count);
    double *cuts = get_block(channel, CUTS, adios2_type_double, sizeof *cuts, &cut_count);
    int dimensions = 1;
    bool stated = adios2_inquire_variable(in->io, DIMENSIONS);
    if (stated)
        get_value(channel, DIMENSIONS, adios2_type_int32_t, &dimensions);
    if (pl_ok(channel->context) && rank_count != cut_count)
        pl_fail(channel->context, PLAIT_ERROR_FORMAT, "the server's bisection has %zu cuts for %zu ranks", cut_count,
                rank_count);
    if (pl_ok(channel->context))
        channel->partition = pl_partition_from_heap(channel->context, dimensions, (int64_t)cut_count, cuts, ranks);
    /* Older redev leaves the dimensions to the client. */
    if (channel->partition && !stated)
        channel->partition->dimensions = 0;
    free(ranks);
    free(cuts);
}

static void read_classes(plait_channel *channel) {
    size_t count = 0;
    pl_class *classes = get_block(channel, CLASSES, adios2_type_int32_t, sizeof(int32_t), &count);
    if (count % CLASS_WIDTH)
        pl_fail(channel->context, PLAIT_ERROR_FORMAT, "the server's classes do not come in threes");
    if (pl_ok(channel->context))
        channel->partition = pl_partition_from_classes(channel->context, (int64_t)count / CLASS_WIDTH, classes);
    free(classes);
}

static void read_step(plait_channel *channel, step now, uint64_t *type) {
    if (now == KIND_STEP)
        get_value(channel, PARTITION_TYPE, adios2_type_uint64_t, type);
    else if (now == PARTITION_STEP && *type == TYPE_BISECTION)
        read_bisection(channel);
    else if (now == PARTITION_STEP && *type == TYPE_CLASSES)
        read_classes(channel);
    else if (now == PARTITION_STEP)
        pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED, "the server's partition is of an unknown kind");
    else if (now != VERSION_STEP)
        get_value(channel, channel->server ? CLIENT_SIZE : SERVER_SIZE, adios2_type_int32_t, &channel->peer_ranks);
}

static void take_step(plait_channel *channel, step now, const pl_heap *heap, uint64_t *type) {
    plait_context *context = channel->context;
    pl_adios2_link *link = channel->link;
    if (channel->server == (now != CLIENT_SIZE_STEP)) {
        pl_stream_begin_writing(channel);
        if (context->rank == 0 && pl_ok(context))
            write_step(channel, now, heap);
        pl_stream_end_step(channel, &link->out);
        return;
    }
    if (!pl_stream_await_step(channel, "finish connecting"))
        pl_fail(context, PLAIT_ERROR_MISMATCH, "the %s closed the channel while connecting", pl_peer(channel));
    else if (context->rank == 0)
        read_step(channel, now, type);
    pl_stream_end_step(channel, &link->in);
}

void pl_handshake(plait_channel *channel, const pl_heap *heap) {
    plait_context *context = channel->context;
    uint64_t type = 0;
    for (step now = KIND_STEP; now < STEP_COUNT && !pl_agree(context); now++)
        take_step(channel, now, heap, &type);
    int64_t peer_ranks = channel->peer_ranks;
    if (pl_agree_max(context, &peer_ranks))
        return;
    channel->peer_ranks = (int)peer_ranks;
    if (peer_ranks < 1)
        pl_fail(context, PLAIT_ERROR_FORMAT, "the %s claims to have no ranks", pl_peer(channel));
    if (!channel->server)
        pl_partition_share(context, 0, &channel->partition);
}
