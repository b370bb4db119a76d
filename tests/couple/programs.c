/* The set-up that the tests of channels share. */
#include "programs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void rest(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(1000);
}

program program_start(int server_ranks, int client_ranks, int second_client_ranks) {
    int clients = client_ranks + second_client_ranks;
    assert_true(clients + server_ranks <= test_size);
    program self = {.number = test_rank < client_ranks             ? 1
                              : test_rank < clients                ? 2
                              : test_rank < clients + server_ranks ? 0
                                                                   : -1,
                    .options = {.size = sizeof self.options,
                                .timeout = 60,
                                .folder = test_folder,
                                .server_rank = clients,
                                .transport = transport_named(getenv("PLAIT_TRANSPORT"))}};
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, self.number < 0 ? MPI_UNDEFINED : self.number, 0, &comm);
    if (self.number < 0)
        return self;
    self.side.server = self.number == 0;
    MPI_Comm_rank(comm, &self.side.rank);
    MPI_Comm_size(comm, &self.side.size);
    must(&self.side, plait_context_create(comm, NULL, &self.side.context));
    MPI_Comm_free(&comm);
    return self;
}

void program_finish(program *self) {
    plait_context_destroy(self->side.context);
    rest();
}

plait_status program_open(program *self, const char *name) {
    return side_open(&self->side, name, MPI_COMM_WORLD, PLAIT_PARTITION_BISECTION, &self->options);
}

plait_status program_close(program *self) {
    plait_status status = plait_channel_close(self->side.channel);
    plait_channel_destroy(self->side.channel);
    self->side.channel = NULL;
    return status;
}

void assert_fails(const program *self, plait_status status, plait_status expected, const char *words) {
    const char *message = plait_context_error(self->side.context);
    if (status != expected || !strstr(message, words))
        fail_msg("rank %d: got %d, '%s'; expected %d, '%s'", test_rank, status, message, expected, words);
}
