/* plait, MPI_Alltoallv with the packing that a careful user writes, and Zoltan_Comm, behind one interface. */
#include "methods.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_ZOLTAN
#include <zoltan_comm.h>
#endif

void require(int holds, const char *otherwise) {
    if (holds)
        return;
    (void)fprintf(stderr, "bench_exchange: %s\n", otherwise);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void *allocate(size_t count, size_t size) {
    void *memory = malloc(count * size + 1);
    require(memory != NULL, "out of memory");
    return memory;
}

static void *own_plan(const workload *work) {
    plait_plan *plan = NULL;
    require(!plait_plan_create(work->context, work->count, work->destinations, &plan), "no plan");
    return plan;
}

static void own_exchange(void *plan, const workload *work) {
    require(!plait_exchange(plan, (size_t)work->item_size, work->send, work->receive), "the exchange failed");
}

static void own_destroy(void *plan) {
    plait_plan_destroy(plan);
}

typedef struct dense_plan {
    char *packed; /* NULL when the items are in order already */
    int *send_sizes, *send_starts, *receive_sizes, *receive_starts, *cursors;
} dense_plan;

static void *dense_plan_create(const workload *work) {
    size_t ranks = (size_t)work->ranks;
    int *table = memset(allocate(5 * ranks, sizeof(int)), 0, 5 * ranks * sizeof(int));
    dense_plan *plan = allocate(1, sizeof *plan);
    *plan = (dense_plan){NULL, table, table + ranks, table + 2 * ranks, table + 3 * ranks, table + 4 * ranks};
    bool in_order = true;
    for (int at = 0, size = work->item_size, count = work->count, last = 0; at < count; at++) {
        in_order &= work->destinations[at] >= last;
        last = work->destinations[at];
        table[last] += size;
    }
    MPI_Alltoall(plan->send_sizes, 1, MPI_INT, plan->receive_sizes, 1, MPI_INT, MPI_COMM_WORLD);
    for (size_t rank = 1; rank < ranks; rank++) {
        plan->send_starts[rank] = plan->send_starts[rank - 1] + plan->send_sizes[rank - 1];
        plan->receive_starts[rank] = plan->receive_starts[rank - 1] + plan->receive_sizes[rank - 1];
    }
    if (!in_order)
        plan->packed = allocate((size_t)work->count, (size_t)work->item_size);
    return plan;
}

/* Inlined with a constant size, as in a program that knows its item type. */
static inline __attribute__((always_inline)) void dense_pack(dense_plan plan, workload work, int size) {
    memcpy(plan.cursors, plan.send_starts, (size_t)work.ranks * sizeof(int));
    for (int at = 0; at < work.count; at++) {
        int *cursor = &plan.cursors[work.destinations[at]], start = *cursor;
        *cursor = start + size;
        memcpy(plan.packed + start, work.send + (ptrdiff_t)at * size, (size_t)size);
    }
}

static void dense_exchange(void *state, const workload *work) {
    const dense_plan *plan = state;
    if (plan->packed && work->item_size == 8)
        dense_pack(*plan, *work, 8);
    else if (plan->packed && work->item_size == 64)
        dense_pack(*plan, *work, 64);
    else if (plan->packed)
        dense_pack(*plan, *work, work->item_size);
    MPI_Alltoallv(plan->packed ? plan->packed : work->send, plan->send_sizes, plan->send_starts, MPI_BYTE,
                  work->receive, plan->receive_sizes, plan->receive_starts, MPI_BYTE, MPI_COMM_WORLD);
}

static void dense_destroy(void *state) {
    dense_plan *plan = state;
    free(plan->packed);
    free(plan->send_sizes);
    free(plan);
}

#ifdef WITH_ZOLTAN
static void *zoltan_plan(const workload *work) {
    ZOLTAN_COMM_OBJ *plan = NULL;
    int received = 0;
    require(!Zoltan_Comm_Create(&plan, work->count, work->destinations, MPI_COMM_WORLD, 1, &received), "no plan");
    return plan;
}

static void zoltan_exchange(void *plan, const workload *work) {
    require(!Zoltan_Comm_Do(plan, 2, work->send, work->item_size, work->receive), "the exchange failed");
}

static void zoltan_destroy(void *state) {
    ZOLTAN_COMM_OBJ *plan = state;
    Zoltan_Comm_Destroy(&plan);
}
#endif

static void copy_all(void *plan, const workload *work) {
    (void)plan;
    memcpy(work->receive, work->send, (size_t)work->count * (size_t)work->item_size);
}

const method plain_copy = {.name = "memcpy", .exchange = copy_all};

const method methods[] = {
    {"plait", own_plan, own_exchange, own_destroy},
    {"MPI_Alltoallv", dense_plan_create, dense_exchange, dense_destroy},
#ifdef WITH_ZOLTAN
    {"Zoltan_Comm", zoltan_plan, zoltan_exchange, zoltan_destroy},
#endif
};
const int method_count = sizeof methods / sizeof *methods;
