/* Opening, stepping and closing ADIOS2 streams, each within the channel's deadline. */
#include "couple/adios2/link.h"

#include "core/collective.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    WATCH_NANOSECONDS = 2000000
};

/* Statistics would cost a pass over the data, and profiling a file. The open timeout is for a writer known to exist. */
static const char *const bp_parameters =
    "StatsLevel=0,Profile=Off,OpenTimeoutSecs=5,BeginStepPollingFrequencySecs=0.001";
static const char *const sst_parameters = "OpenTimeoutSecs=5";

bool pl_adios2_check(plait_channel *channel, adios2_error code, const pl_stream *stream, const char *action) {
    if (code != adios2_error_none)
        pl_fail(channel->context, PLAIT_ERROR_IO, "ADIOS2 cannot %s %s", action, stream->path);
    return code == adios2_error_none;
}

static adios2_io *declare_io(const plait_channel *channel, adios2_adios *adios, const char *name) {
    static const char *const engines[] = {"", "BP4", "BP5", "SST"};
    const char *given = channel->options.parameters;
    adios2_io *io = adios ? adios2_declare_io(adios, name) : NULL;
    if (!io || adios2_set_engine(io, engines[channel->options.transport]) ||
        adios2_set_parameters(io, pl_over_sst(channel) ? sst_parameters : bp_parameters) ||
        (given && given[0] && adios2_set_parameters(io, given)))
        return NULL;
    return io;
}

void pl_stream_declare(plait_channel *channel, pl_stream *stream, bool to_client) {
    const pl_adios2_link *link = channel->link;
    const char *direction = to_client ? "s2c" : "c2s";
    stream->path = pl_format(channel->context, "%s_%s%s", channel->stem, direction, pl_over_sst(channel) ? "" : ".bp");
    stream->io = declare_io(channel, link->adios, direction);
    if (!stream->io)
        pl_fail(channel->context, PLAIT_ERROR_ARGUMENT, "ADIOS2 refuses the engine or its parameters '%s'",
                channel->options.parameters ? channel->options.parameters : "");
}

/* An SST writer waits for its reader without limit. At the deadline this thread, which uses no MPI, becomes that
 * reader, so that the writer returns. */
typedef struct watchdog {
    pthread_t thread;
    adios2_adios *adios;
    adios2_io *io;
    adios2_engine *reader;
    char *path, *contact;
    double deadline;
    atomic_bool opened, fired;
} watchdog;

static void *watch(void *argument) {
    watchdog *dog = argument;
    while (!dog->opened && (pl_now() < dog->deadline || access(dog->contact, F_OK)))
        nanosleep(&(struct timespec){.tv_nsec = WATCH_NANOSECONDS}, NULL);
    if (dog->opened)
        return NULL;
    dog->fired = true;
    dog->reader = adios2_open(dog->io, dog->path, adios2_mode_read);
    return NULL;
}

static void free_watchdog(watchdog *dog) {
    if (dog->reader)
        adios2_close(dog->reader);
    if (dog->adios)
        adios2_finalize(dog->adios);
    free(dog->contact);
    free(dog->path);
    free(dog);
}

static watchdog *start_watchdog(plait_channel *channel, const pl_stream *stream) {
    watchdog *dog = pl_allocate_zeroed(channel->context, 1, sizeof *dog);
    if (!dog)
        return NULL;
    dog->deadline = channel->deadline;
    dog->path = pl_format(channel->context, "%s", stream->path);
    dog->contact = pl_format(channel->context, "%s.sst", stream->path);
    dog->adios = adios2_init_serial();
    dog->io = declare_io(channel, dog->adios, "watchdog");
    if (dog->path && dog->contact && dog->io && !pthread_create(&dog->thread, NULL, watch, dog))
        return dog;
    pl_fail(channel->context, PLAIT_ERROR_MEMORY, "cannot start the thread that keeps SST's deadline");
    free_watchdog(dog);
    return NULL;
}

static void stop_watchdog(plait_channel *channel, watchdog *dog) {
    dog->opened = true;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += PL_GRACE_SECONDS;
    bool joined = !pthread_timedjoin_np(dog->thread, NULL, &limit);
    if (dog->fired)
        pl_channel_time_out(channel, "come");
    if (joined)
        free_watchdog(dog);
    else
        pthread_detach(dog->thread); /* The peer came at the last moment, and left the thread waiting its turn. */
} // NOLINT(clang-analyzer-unix.Malloc)

plait_status pl_stream_open_writer(plait_channel *channel) {
    plait_context *context = channel->context;
    pl_stream *stream = pl_stream_out(channel);
    watchdog *dog = NULL;
    if (pl_over_sst(channel) && context->rank == 0 && pl_ok(context)) {
        pl_stream_prepare_contact(channel, stream);
        dog = start_watchdog(channel, stream);
    }
    if (!pl_agree(context)) {
        stream->engine = adios2_open(stream->io, stream->path, adios2_mode_write);
        pl_adios2_check(channel, stream->engine ? adios2_error_none : adios2_error_exception, stream, "create");
    }
    if (dog)
        stop_watchdog(channel, dog);
    return pl_agree(context);
}

plait_status pl_stream_open_reader(plait_channel *channel) {
    plait_context *context = channel->context;
    pl_stream *stream = pl_stream_in(channel);
    while (context->rank == 0 && pl_ok(context) && !pl_stream_exists(channel, stream))
        if (!pl_channel_pause(channel)) {
            pl_channel_time_out(channel, "come");
            pl_fail_prefix(context, "stream %s is missing", stream->path);
        }
    if (pl_agree(context))
        return pl_status(context);
    int lock = pl_stream_lock(channel, stream);
    stream->engine = adios2_open(stream->io, stream->path, adios2_mode_read);
    pl_stream_unlock(lock);
    if (!stream->engine && pl_over_sst(channel))
        pl_fail(context, PLAIT_ERROR_IO, "no %s answers at %s.sst: remove it if an earlier run left it",
                pl_peer(channel), stream->path);
    pl_adios2_check(channel, stream->engine ? adios2_error_none : adios2_error_exception, stream, "open");
    return pl_agree(context);
}

void pl_stream_begin_writing(plait_channel *channel) {
    pl_adios2_link *link = channel->link;
    pl_stream *stream = &link->out;
    link->has_written = true;
    adios2_step_status status = adios2_step_status_other_error;
    adios2_begin_step(stream->engine, adios2_step_mode_append, -1, &status);
    stream->in_step = status == adios2_step_status_ok;
    pl_adios2_check(channel, stream->in_step ? adios2_error_none : adios2_error_exception, stream, "write to");
}

/* ADIOS2 is only ever asked, never left to wait: BP readers time out rank by rank, and SST can crash when a step
 * arrives just as its timer fires. */
bool pl_stream_await_step(plait_channel *channel, const char *awaited) {
    plait_context *context = channel->context;
    pl_adios2_link *link = channel->link;
    adios2_step_status status = adios2_step_status_not_ready;
    while (status == adios2_step_status_not_ready && pl_ok(context)) {
        int lock = pl_stream_lock(channel, &link->in);
        adios2_begin_step(link->in.engine, adios2_step_mode_read, 0, &status);
        pl_stream_unlock(lock);
        if (status == adios2_step_status_other_error)
            pl_fail(context, PLAIT_ERROR_IO, "lost the %s: stream %s broke off", pl_peer(channel), link->in.path);
        if (status == adios2_step_status_not_ready && !pl_channel_pause(channel))
            pl_channel_time_out(channel, awaited);
        pl_agree(context);
    }
    link->in.in_step = status == adios2_step_status_ok;
    link->peer_left |= status == adios2_step_status_end_of_stream || status == adios2_step_status_other_error;
    return link->in.in_step && pl_ok(context);
}

void pl_stream_end_step(plait_channel *channel, pl_stream *stream) {
    const pl_adios2_link *link = channel->link;
    bool reads = stream == &link->in;
    if (stream->in_step && !channel->context->ended) {
        int lock = reads ? -1 : pl_stream_lock(channel, stream);
        pl_adios2_check(channel, adios2_end_step(stream->engine), stream, reads ? "read" : "write to");
        pl_stream_unlock(lock);
    }
    stream->in_step = false;
}

void pl_stream_close(plait_channel *channel, pl_stream *stream) {
    if (!stream->engine || channel->context->ended)
        return;
    pl_stream_end_step(channel, stream);
    stream->stuck = !pl_adios2_check(channel, adios2_close(stream->engine), stream, "close");
    stream->engine = NULL;
}
