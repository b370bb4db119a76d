/* Opening and closing channels, their deadlines, and how a failure ends one. */
#include "couple/channel.h"

#include "core/collective.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const double default_timeout = 600;
static const double shortest_pause = 1e-4, longest_pause = 0.1, pause_per_second_waited = 0.02;

int plait_transport_available(plait_transport transport) {
#ifdef PL_WITH_ADIOS2
    return (unsigned)transport <= PLAIT_TRANSPORT_SST;
#else
    return transport == PLAIT_TRANSPORT_MPI;
#endif
}

static const pl_transport *transport_for(plait_transport transport) {
#ifdef PL_WITH_ADIOS2
    if (transport != PLAIT_TRANSPORT_MPI)
        return &pl_adios2_transport;
#endif
    (void)transport;
    return &pl_mpi_transport;
}

/* The program's own ranks get longer than the peer, since one of them may be waiting for it. */
void pl_channel_renew(plait_channel *channel) {
    channel->since = pl_now();
    channel->deadline = channel->since + channel->options.timeout;
    channel->context->deadline = channel->deadline + channel->options.timeout + 2 * PL_GRACE_SECONDS;
}

bool pl_channel_pause(const plait_channel *channel) {
    double now = pl_now();
    if (now > channel->deadline)
        return false;
    double pause = fmin(fmax((now - channel->since) * pause_per_second_waited, shortest_pause), longest_pause);
    nanosleep(&(struct timespec){.tv_nsec = (long)(pause * 1e9)}, NULL);
    return true;
}

void pl_channel_time_out(plait_channel *channel, const char *what) {
    pl_fail(channel->context, PLAIT_ERROR_TIMEOUT, "the %s did not %s within %g s", pl_peer(channel), what,
            channel->options.timeout);
}

static void repeat_failure(plait_channel *channel) {
    pl_forgive(channel->context);
    pl_fail(channel->context, channel->failure, "channel '%s': %s", channel->name, channel->cause);
}

bool pl_channel_enter(plait_channel *channel, const char *operation) {
    if (!channel || !pl_enter(channel->context, operation))
        return false;
    if (channel->failure)
        repeat_failure(channel);
    else if (channel->closed)
        pl_fail(channel->context, PLAIT_ERROR_ARGUMENT, "%s: channel '%s' is closed", operation, channel->name);
    pl_match_text(channel->context, channel->name);
    pl_channel_renew(channel);
    return pl_ok(channel->context);
}

plait_status pl_channel_leave(plait_channel *channel) {
    if (!channel)
        return PLAIT_ERROR_ARGUMENT;
    channel->context->deadline = 0;
    return pl_status(channel->context);
}

plait_status pl_channel_conclude(plait_channel *channel) {
    plait_context *context = channel->context;
    pl_channel_renew(channel);
    if (!pl_agree(context))
        return PLAIT_OK;
    channel->failure = pl_status(context);
    memcpy(channel->cause, context->message, sizeof channel->cause);
    pl_forgive(context);
    if (!context->ended && channel->link && !channel->closed)
        channel->transport->abandon(channel);
    pl_phase_clear(channel);
    repeat_failure(channel);
    return pl_status(context);
}

/* Releases what a channel that has failed still can, and keeps the first failure. */
static void close_after_failure(plait_channel *channel) {
    pl_forgive(channel->context);
    pl_channel_renew(channel);
    if (channel->link && !channel->context->ended)
        channel->transport->close(channel);
    channel->closed = true;
    repeat_failure(channel);
}

bool pl_check_name(plait_context *context, const char *kind, const char *name) {
    if (name && name[0] && strnlen(name, PL_LONGEST_NAME + 1) <= PL_LONGEST_NAME)
        return true;
    pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a %s's name must have 1 to %d bytes", context->operation, kind,
            PL_LONGEST_NAME);
    return false;
}

static void read_options(plait_channel *channel, const plait_channel_options *given) {
    plait_context *context = channel->context;
    plait_channel_options *options = &channel->options;
    pl_options_read(context, given, options, sizeof *options);
    if (!(options->timeout >= 0))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "a channel's timeout must be a positive number of seconds");
    if (!(options->timeout > 0))
        options->timeout = default_timeout;
    if (!options->folder || !options->folder[0])
        options->folder = ".";
    if ((unsigned)options->transport > PLAIT_TRANSPORT_SST)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "unknown transport %d", (int)options->transport);
    if (options->redev && options->transport != PLAIT_TRANSPORT_BP4 && options->transport != PLAIT_TRANSPORT_SST)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "a redev peer needs the BP4 or the SST transport");
    if (!plait_transport_available(options->transport))
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "this build of plait has no ADIOS2, so only the MPI transport");
    pl_match(context, &options->timeout, sizeof options->timeout);
    pl_match_text(context, options->folder);
    pl_match_text(context, options->parameters);
    pl_match_int(context, options->server_rank);
    pl_match_int(context, options->transport);
    pl_match_int(context, options->redev != 0);
}

static void name_channel(plait_channel *channel, const char *name) {
    if (!pl_check_name(channel->context, "channel", name))
        return;
    if (strchr(name, '/'))
        pl_fail(channel->context, PLAIT_ERROR_ARGUMENT, "channel '%s': put the folder in the options, not in the name",
                name);
    (void)snprintf(channel->name, sizeof channel->name, "%s", name);
    channel->stem = pl_format(channel->context, "%s/%s", channel->options.folder, name);
    pl_match_text(channel->context, name);
}

static void copy_partition(plait_channel *channel, const plait_partition *partition) {
    plait_context *context = channel->context;
    if (!partition) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the partition is NULL", context->operation);
        return;
    }
    if (partition->parts > context->size)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the partition names rank %" PRId64 ", but the server's last is rank %d",
                partition->parts - 1, context->size - 1);
    pl_buffer bytes = {0};
    pl_partition_pack(context, partition, &bytes);
    pl_match(context, bytes.items, (size_t)bytes.count);
    if (pl_ok(context))
        channel->partition = pl_partition_unpack(context, &bytes);
    free(bytes.items);
}

static plait_status open_channel(plait_context *context, bool server, const char *name, MPI_Comm launch,
                                 const plait_partition *partition, const plait_channel_options *options,
                                 plait_channel **out) {
    pl_require_mpi(context);
    if (!out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL", context->operation);
    plait_channel *channel = pl_allocate_zeroed(context, 1, sizeof *channel);
    if (channel) {
        channel->context = context;
        channel->server = server;
        read_options(channel, options);
        name_channel(channel, name);
        if (server)
            copy_partition(channel, partition);
        channel->transport = transport_for(channel->options.transport);
        pl_match_int(context, launch == MPI_COMM_NULL);
        pl_channel_renew(channel);
    }
    if (!pl_agree(context) && channel) {
        pl_channel_renew(channel);
        channel->transport->open(channel, launch);
        if (pl_channel_conclude(channel))
            close_after_failure(channel);
    }
    context->deadline = 0;
    if (pl_ok(context) && out)
        *out = channel;
    else
        plait_channel_destroy(channel);
    return pl_status(context);
}

plait_status plait_channel_open_server(plait_context *context, const char *name, MPI_Comm launch,
                                       const plait_partition *partition, const plait_channel_options *options,
                                       plait_channel **out) {
    if (out)
        *out = NULL;
    return pl_enter(context, __func__) ? open_channel(context, true, name, launch, partition, options, out)
                                       : pl_status(context);
}

plait_status plait_channel_open_client(plait_context *context, const char *name, MPI_Comm launch,
                                       const plait_channel_options *options, plait_channel **out) {
    if (out)
        *out = NULL;
    return pl_enter(context, __func__) ? open_channel(context, false, name, launch, NULL, options, out)
                                       : pl_status(context);
}

const plait_partition *plait_channel_partition(const plait_channel *channel) {
    return channel ? channel->partition : NULL;
}

int plait_channel_peer_ranks(const plait_channel *channel) {
    return channel ? channel->peer_ranks : 0;
}

static void close_in_good_order(plait_channel *channel) {
    if (channel->phase != PL_NO_PHASE)
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s closed the channel in the middle of a phase",
                pl_role(channel->server));
    if (pl_channel_conclude(channel))
        return;
    channel->transport->close(channel);
    channel->closed = true;
    pl_channel_conclude(channel);
}

plait_status plait_channel_close(plait_channel *channel) {
    if (pl_channel_enter(channel, __func__) && !pl_agree(channel->context))
        close_in_good_order(channel);
    if (channel && channel->failure && !channel->closed)
        close_after_failure(channel);
    return pl_channel_leave(channel);
}

void plait_channel_destroy(plait_channel *channel) {
    if (!channel)
        return;
    pl_phase_clear(channel);
    if (channel->link)
        channel->transport->destroy(channel);
    plait_partition_destroy(channel->partition);
    free(channel->fields.items);
    free(channel->stem);
    free(channel);
}
