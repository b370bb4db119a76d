/* The blocking MPI calls that join two programs, entered only once their first ranks have met. */
#include "core/collective.h"
#include "couple/meet.h"

/* Unlike pl_mpi, this leaves the context usable: the fault lies between the programs. */
static void check(plait_channel *channel, int code, const char *action) {
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (code == MPI_SUCCESS)
        return;
    MPI_Error_string(code, cause, &length);
    pl_fail(channel->context, PLAIT_ERROR_MPI, "MPI cannot %s: %s", action, cause);
}

/* A port belongs to no communicator, so its errors go to these two, whose handlers abort by default. */
static int open_port(char *port) {
    MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Errhandler handlers[2];
    for (int i = 0; i < 2; i++) {
        MPI_Comm_get_errhandler(comms[i], &handlers[i]);
        MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
    }
    int code = MPI_Open_port(MPI_INFO_NULL, port);
    for (int i = 0; i < 2; i++) {
        MPI_Comm_set_errhandler(comms[i], handlers[i]);
        MPI_Errhandler_free(&handlers[i]);
    }
    return code;
}

static MPI_Comm join_launches(plait_channel *channel) {
    plait_context *context = channel->context;
    char port[MPI_MAX_PORT_NAME] = "";
    bool listens = channel->server && context->rank == 0;
    if (listens)
        check(channel, open_port(port), "open a port for a separate launch (MPICH may need MPIR_CVAR_CH4_NETMOD=ofi)");
    listens = listens && pl_ok(context);
    if (context->rank == 0 && pl_ok(context))
        pl_meet_by_file(channel, port);
    MPI_Comm both = MPI_COMM_NULL;
    if (!pl_agree(context))
        check(channel,
              channel->server ? MPI_Comm_accept(port, MPI_INFO_NULL, 0, context->comm, &both)
                              : MPI_Comm_connect(port, MPI_INFO_NULL, 0, context->comm, &both),
              "connect the two launches");
    if (listens)
        MPI_Close_port(port);
    return both;
}

static MPI_Comm join_in_launch(plait_channel *channel, MPI_Comm launch) {
    plait_context *context = channel->context;
    int64_t leader = context->rank == 0 ? pl_meet_in_launch(channel, launch) : 0;
    MPI_Comm both = MPI_COMM_NULL;
    if (!pl_agree_max(context, &leader))
        check(channel, MPI_Intercomm_create(context->comm, 0, launch, (int)leader, PL_TAG_JOIN, &both),
              "join the two programs");
    return both;
}

MPI_Comm pl_join(plait_channel *channel, MPI_Comm launch) {
    MPI_Comm both = launch == MPI_COMM_NULL ? join_launches(channel) : join_in_launch(channel, launch);
    pl_channel_renew(channel);
    return pl_agree(channel->context) ? MPI_COMM_NULL : both;
}
