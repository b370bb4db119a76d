/* Splits one test launch into a server, clients and bystanders. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "rounds.h"

#include "mpi_test.h"

typedef struct program {
    side side;
    int number; /* 0 for the server, then the clients; -1 for a rank outside the coupling */
    plait_channel_options options;
} program;

/* Collective over the launch. The server comes after the clients. The transport is named by PLAIT_TRANSPORT. */
program program_start(int server_ranks, int client_ranks, int second_client_ranks);
void program_finish(program *self);

plait_status program_open(program *self, const char *name);
/* Closes and destroys the channel. */
plait_status program_close(program *self);

void assert_fails(const program *self, plait_status status, plait_status expected, const char *words);

/* A barrier of the whole launch that leaves the cores to the ranks still at work. */
void rest(void);

#endif
