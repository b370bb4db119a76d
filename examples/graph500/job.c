/* What all the steps use: memory, failure, and sending to the owners of vertices. */
#include "graph500.h"

#include <stdio.h>
#include <stdlib.h>

static _Noreturn void stop(const char *cause) {
    (void)fprintf(stderr, "graph500: %s\n", cause);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory)
        stop("out of memory: lower SCALE, or use more nodes");
    return memory;
}

void check(const graph_job *job, plait_status status) {
    if (status != PLAIT_OK)
        stop(plait_context_error(job->context));
}

int64_t *send_to_owners(const graph_job *job, int64_t count, int width, const int64_t *items, plait_plan **plan) {
    int *owners = allocate(count, sizeof *owners);
    for (int64_t at = 0; at < count; at++)
        owners[at] = items[at * width] < 0 ? -1 : owner_of(job, items[at * width]);
    check(job, plait_plan_create(job->context, count, owners, plan));
    free(owners);
    size_t item_size = (size_t)width * sizeof *items;
    int64_t *received = allocate(plait_plan_received_count(*plan), item_size);
    check(job, plait_exchange(*plan, item_size, items, received));
    return received;
}

int64_t sum_over_ranks(int64_t value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return value;
}
