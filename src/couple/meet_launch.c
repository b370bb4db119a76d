/* Meeting within one launch: the client asks for a channel, the server answers, and the client confirms.
 *
 * A client that gives up says so in place of confirming, which keeps a late server from waiting for it. */
#include "couple/meet.h"

#include "core/collective.h"

#include <inttypes.h>
#include <string.h>

typedef struct note {
    double stamp; /* tells one request, and what follows it, from earlier ones */
    int yes;
    char name[PL_LONGEST_NAME + 1];
} note;

static void send_note(plait_channel *channel, MPI_Comm launch, int rank, int tag, double stamp, bool yes) {
    plait_context *context = channel->context;
    note *sent = pl_allocate_zeroed(context, 1, sizeof *sent);
    if (!sent)
        return;
    sent->stamp = stamp;
    sent->yes = yes;
    memcpy(sent->name, channel->name, sizeof sent->name);
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0, code = MPI_Isend(sent, sizeof *sent, MPI_BYTE, rank, tag, launch, &request);
    while (!code && !(code = MPI_Test(&request, &done, MPI_STATUS_IGNORE)) && !done && pl_channel_pause(channel))
        continue;
    pl_mpi(context, code);
    if (done || code)
        free(sent);
    else
        MPI_Request_free(&request); /* MPI may send the note yet, so it stays. */
} // NOLINT(clang-analyzer-unix.Malloc,clang-analyzer-optin.mpi.MPI-Checker)

/* Returns the sender's rank, or -1 at the deadline. */
static int await_note(plait_channel *channel, MPI_Comm launch, int rank, int tag, note *received) {
    do {
        int arrived = 0;
        MPI_Status status;
        if (pl_mpi(channel->context, MPI_Iprobe(rank, tag, launch, &arrived, &status)))
            return -1;
        if (arrived) {
            int code = MPI_Recv(received, sizeof *received, MPI_BYTE, status.MPI_SOURCE, tag, launch, &status);
            return pl_mpi(channel->context, code) ? -1 : status.MPI_SOURCE;
        }
    } while (pl_channel_pause(channel));
    return -1;
}

/* False at the deadline. */
static bool await_reply(plait_channel *channel, MPI_Comm launch, int rank, int tag, double stamp, note *reply) {
    while (await_note(channel, launch, rank, tag, reply) >= 0)
        if (reply->stamp == stamp)
            return true;
    return false;
}

static void give_up(plait_channel *channel, const note *other) {
    pl_channel_time_out(channel, "come");
    if (other->name[0] && pl_status(channel->context) == PLAIT_ERROR_TIMEOUT)
        pl_fail_prefix(channel->context, "a %s was opening channel '%.*s' instead", pl_peer(channel), PL_LONGEST_NAME,
                       other->name);
}

static int serve(plait_channel *channel, MPI_Comm launch) {
    note request = {0}, other = {0}, reply = {0};
    double deadline = channel->deadline;
    while (pl_ok(channel->context) && pl_now() <= deadline) {
        int client = await_note(channel, launch, MPI_ANY_SOURCE, PL_TAG_ASK, &request);
        if (client < 0)
            break;
        bool wanted = !strncmp(request.name, channel->name, sizeof request.name);
        channel->deadline = pl_now() + PL_GRACE_SECONDS;
        send_note(channel, launch, client, PL_TAG_ANSWER, request.stamp, wanted);
        if (!wanted)
            other = request;
        else if (await_reply(channel, launch, client, PL_TAG_CONFIRM, request.stamp, &reply) && reply.yes)
            return client;
        channel->deadline = deadline;
    }
    give_up(channel, &other);
    return -1;
}

static int ask(plait_channel *channel, MPI_Comm launch, int server) {
    note answer = {0}, other = {0};
    do {
        double stamp = pl_now();
        send_note(channel, launch, server, PL_TAG_ASK, stamp, true);
        bool answered = pl_ok(channel->context) && await_reply(channel, launch, server, PL_TAG_ANSWER, stamp, &answer);
        if (!answered || answer.yes)
            send_note(channel, launch, server, PL_TAG_CONFIRM, stamp, answered);
        if (!answered)
            break;
        if (answer.yes)
            return server;
        other = answer;
    } while (pl_channel_pause(channel));
    give_up(channel, &other);
    return -1;
}

int pl_meet_in_launch(plait_channel *channel, MPI_Comm launch) {
    int rank = 0, size = 0, inter = 0;
    MPI_Comm_test_inter(launch, &inter);
    MPI_Comm_rank(launch, &rank);
    MPI_Comm_size(launch, &size);
    int64_t server = channel->options.server_rank;
    if (inter)
        pl_fail(channel->context, PLAIT_ERROR_ARGUMENT, "`launch` must not be an intercommunicator");
    else if (!channel->server && (server < 0 || server >= size || server == rank))
        pl_fail(channel->context, PLAIT_ERROR_ARGUMENT,
                "the server cannot begin at rank %" PRId64 " of a launch of %d in which the client begins at rank %d: "
                "set the option `server_rank`",
                server, size, rank);
    if (!pl_ok(channel->context))
        return -1;
    return channel->server ? serve(channel, launch) : ask(channel, launch, (int)server);
}
