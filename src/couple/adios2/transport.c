/* The ADIOS2 transport: a phase is one step of a stream. Between plait programs a contact file comes first, and a last
 * step, the farewell, says why a program is leaving. */
#include "couple/adios2/link.h"

#include "core/collective.h"
#include "couple/meet.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define CLOSED "closed after receiving "

enum {
    LONGEST_FAREWELL = 1000,
    LONGEST_STRING = 1 << 16 /* in BP4, whose lengths have 16 bits */
};

static void check_partition(plait_channel *channel, pl_heap *heap) {
    const plait_partition *partition = channel->partition;
    if (partition->kind == PLAIT_PARTITION_BLOCKS || !partition->count)
        pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED,
                "redev's protocol has no %s: use another, or the MPI transport",
                partition->kind == PLAIT_PARTITION_BLOCKS ? "partition of blocks" : "empty partition");
    else if (partition->kind == PLAIT_PARTITION_BISECTION && !partition->dimensions)
        pl_fail(channel->context, PLAIT_ERROR_UNSUPPORTED, "a bisection of unstated dimensions cannot be served");
    else if (partition->kind == PLAIT_PARTITION_BISECTION)
        pl_partition_to_heap(channel->context, partition, heap);
}

/* An SST writer waits for its reader, so there both programs open the server's stream first. */
static void open_streams(plait_channel *channel) {
    bool read_first = pl_over_sst(channel) && !channel->server;
    if (read_first && pl_stream_open_reader(channel))
        return;
    if (!pl_stream_open_writer(channel) && !read_first)
        pl_stream_open_reader(channel);
}

static void connect_streams(plait_channel *channel) {
    plait_context *context = channel->context;
    pl_heap heap = {0};
    char no_port[MPI_MAX_PORT_NAME] = "";
    if (context->rank == 0 && channel->server)
        check_partition(channel, &heap);
    if (context->rank == 0 && pl_ok(context))
        pl_streams_clear(channel);
    if (context->rank == 0 && pl_ok(context) && !channel->options.redev) {
        pl_meet_by_file(channel, no_port);
        pl_channel_renew(channel);
    }
    if (!pl_agree(context)) {
        pl_channel_renew(channel);
        open_streams(channel);
    }
    if (pl_ok(context)) {
        pl_channel_renew(channel);
        pl_handshake(channel, &heap);
    }
    free(heap.cuts);
    free(heap.ranks);
}

static void open_link(plait_channel *channel, MPI_Comm launch) {
    (void)launch;
    plait_context *context = channel->context;
    pl_adios2_link *link = channel->link = pl_allocate_zeroed(context, 1, sizeof *link);
    if (pl_agree(context) || !link) {
        free(link);
        channel->link = NULL;
        return;
    }
    link->adios = adios2_init_mpi(context->comm);
    pl_stream_declare(channel, &link->out, channel->server);
    pl_stream_declare(channel, &link->in, !channel->server);
    if (!pl_agree(context))
        connect_streams(channel);
    link->connected = !pl_agree(context);
}

static void say_farewell(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    if (!link->connected || link->said_farewell || channel->options.redev)
        return;
    link->said_farewell = true;
    char text[LONGEST_FAREWELL];
    if (channel->failure)
        (void)snprintf(text, sizeof text, "%.*s", LONGEST_FAREWELL - 1, channel->cause);
    else
        (void)snprintf(text, sizeof text, CLOSED "%" PRId64, link->phases_received);
    pl_stream_begin_writing(channel);
    if (channel->context->rank == 0 && link->out.in_step)
        pl_stream_put_value(channel, PL_FAREWELL, adios2_type_string, text);
    pl_stream_end_step(channel, &link->out);
}

static void judge_farewell(plait_channel *channel, const char *text) {
    const pl_adios2_link *link = channel->link;
    if (strncmp(text, CLOSED, strlen(CLOSED)) != 0)
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s gave up: %s", pl_peer(channel), text);
    else if (strtoll(text + strlen(CLOSED), NULL, 10) != link->phases_sent)
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s closed the channel while the %s was sending",
                pl_peer(channel), pl_role(channel->server));
}

/* Looks for a farewell in the step begun, and fails if it tells of a failure. */
static void hear_farewell(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    adios2_variable *variable = channel->options.redev ? NULL : adios2_inquire_variable(link->in.io, PL_FAREWELL);
    if (!variable)
        return;
    link->peer_left = true;
    char *text = channel->context->rank == 0 ? pl_allocate_zeroed(channel->context, LONGEST_STRING + 1, 1) : NULL;
    if (text &&
        pl_adios2_check(channel, adios2_get(link->in.engine, variable, text, adios2_mode_sync), &link->in, "read"))
        judge_farewell(channel, text);
    free(text);
    pl_agree(channel->context);
}

/* Returns whether a step of fields has begun. */
static bool await_fields(plait_channel *channel, const char *awaited) {
    const pl_adios2_link *link = channel->link;
    if (pl_stream_await_step(channel, awaited))
        hear_farewell(channel);
    return pl_ok(channel->context) && !link->peer_left;
}

static void send_phase(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    link->phases_sent++;
    pl_stream_begin_writing(channel);
    /* BP4 drops a step that has nothing in it. */
    if (!channel->fields.count && channel->context->rank == 0 && pl_ok(channel->context))
        pl_stream_put_value(channel, "plait empty phase", adios2_type_int32_t, &(int32_t){0});
    pl_fields_write(channel);
    /* A step cannot be taken back, so one that is incomplete is never ended. */
    pl_channel_renew(channel);
    if (pl_agree(channel->context))
        link->spoilt = true;
    else
        pl_stream_end_step(channel, &link->out);
}

static void await_phase(plait_channel *channel) {
    if (await_fields(channel, "send a phase")) {
        pl_channel_renew(channel);
        pl_fields_list(channel);
    } else {
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s closed the channel while the %s was receiving",
                pl_peer(channel), pl_role(channel->server));
    }
}

static void receive_phase(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    link->phases_received++;
    pl_fields_read(channel);
    pl_stream_end_step(channel, &link->in);
}

static void abandon_link(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    pl_stream_end_step(channel, &link->in);
    if (!link->spoilt)
        say_farewell(channel);
}

/* A redev program says nothing when it leaves, and on BP4 nothing depends on it any more. */
static void await_departure(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    bool needed = pl_over_sst(channel) || (!channel->options.redev && !channel->failure);
    if (!needed || !link->connected || channel->failure == PLAIT_ERROR_TIMEOUT)
        return;
    bool unread = false;
    while (!link->peer_left && !pl_agree(channel->context) && await_fields(channel, "close the channel")) {
        unread = true;
        pl_stream_end_step(channel, &link->in);
    }
    pl_stream_end_step(channel, &link->in);
    if (unread)
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s closed the channel while the %s was sending",
                pl_role(channel->server), pl_peer(channel));
}

static void close_link(plait_channel *channel) {
    plait_context *context = channel->context;
    pl_adios2_link *link = channel->link;
    bool sst = pl_over_sst(channel), created = link->out.engine;
    if (!link->spoilt)
        say_farewell(channel);
    await_departure(channel);
    pl_stream_close(channel, &link->in);
    /* An SST writer closes only when its reader has read everything or gone, however long that takes. */
    if (!link->spoilt && (!sst || link->peer_left || !link->has_written))
        pl_stream_close(channel, &link->out);
    pl_channel_renew(channel);
    if (!pl_agree(context) && context->rank == 0 && !sst && !channel->failure && !channel->options.redev)
        pl_streams_retire(channel);
    if (context->rank == 0 && created && (link->out.engine ? sst : !link->connected))
        pl_stream_remove(channel, &link->out);
    int64_t in_use = !link->adios || link->out.engine || link->in.engine || link->out.stuck || link->in.stuck;
    if (!pl_allreduce(context, &in_use, 1, MPI_MAX) && !in_use)
        adios2_finalize(link->adios);
}

static void free_stream(pl_stream *stream) {
    for (int64_t i = 0; i < stream->arrays.count; i++) {
        plait_layout_destroy(stream->arrays.items[i].layout);
        free(stream->arrays.items[i].starts);
    }
    free(stream->arrays.items);
    free(stream->path);
}

static void destroy_link(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    free_stream(&link->out);
    free_stream(&link->in);
    free(link);
}

const pl_transport pl_adios2_transport = {.open = open_link,
                                          .admit = pl_fields_admit,
                                          .send = send_phase,
                                          .await = await_phase,
                                          .receive = receive_phase,
                                          .abandon = abandon_link,
                                          .close = close_link,
                                          .destroy = destroy_link};
