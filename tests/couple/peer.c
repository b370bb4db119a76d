/* One program of a coupling between separate launches: peer server|client TRANSPORT FOLDER NAMES TIMEOUT [MODE].
 *
 * NAMES has a letter for each channel. In mode "die" it kills itself after a round; in mode "redev" it expects a redev
 * peer. A failure is printed by every rank, as "failed STATUS: MESSAGE". */
#include "rounds.h"

#include "mpi_test.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CHANNELS = 4,
    ROUNDS = 4 /* the last ends with the client receiving, so it can die without taking data along */
};

static plait_status run(side *sides, const char *names, const plait_channel_options *options, bool dies) {
    int count = (int)strlen(names);
    plait_status status = PLAIT_OK;
    for (int i = 0; i < count && !status; i++) {
        sides[i] = sides[0];
        status = side_open(&sides[i], (char[]){names[i], '\0'}, MPI_COMM_NULL, PLAIT_PARTITION_BISECTION, options);
    }
    for (int round = 0; round < ROUNDS && !status; round++)
        for (int i = 0; i < count; i++)
            side_round(&sides[i], round);
    /* A last, empty phase, which a dying client does not send. */
    if (!status && dies) {
        MPI_Barrier(MPI_COMM_WORLD);
        (void)raise(SIGKILL);
    }
    for (int i = 0; i < count && !status; i++) {
        status = (sides[i].server ? plait_channel_begin_receive : plait_channel_begin_send)(sides[i].channel);
        if (!status)
            plait_channel_end_phase(sides[i].channel);
        status = plait_channel_close(sides[i].channel);
        plait_channel_destroy(sides[i].channel);
    }
    return status;
}

int main(int argc, char **argv) {
    if (argc < 6 || strlen(argv[4]) > MOST_CHANNELS)
        return 2;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    const char *mode = argc > 6 ? argv[6] : "";
    side sides[MOST_CHANNELS] = {{.server = !strcmp(argv[1], "server")}};
    MPI_Comm_rank(MPI_COMM_WORLD, &sides[0].rank);
    MPI_Comm_size(MPI_COMM_WORLD, &sides[0].size);
    must(sides, plait_context_create(MPI_COMM_WORLD, NULL, &sides[0].context));
    plait_channel_options options = {.size = sizeof options,
                                     .transport = transport_named(argv[2]),
                                     .folder = argv[3],
                                     .timeout = strtod(argv[5], NULL),
                                     .redev = !strcmp(mode, "redev")};
    plait_status status = run(sides, argv[4], &options, !strcmp(mode, "die"));
    if (status) {
        printf("failed %d: %s\n", status, plait_context_error(sides[0].context));
        (void)fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
        /* MPI_Finalize may wait for a connected peer. */
        _Exit(1);
    }
    plait_context_destroy(sides[0].context);
    MPI_Finalize();
    return 0;
}
