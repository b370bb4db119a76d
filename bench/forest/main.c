/* Times broadcasts and sums, and prints a line of JSON for each case. The libraries take turns on the same array, and
 * must leave the same values in it. */
#include "job.h"

#include <plait/forest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TURNS = 101,
    LEAVES_IN_A_TURN = 100000 /* so that a turn is long enough to time */
};

static plait_context *context;
static int rank, ranks, item_width, turns;

static void require(bool holds, const char *message) {
    if (!holds) {
        (void)fprintf(stderr, "%s\n", message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void check(plait_status status) {
    if (status)
        require(false, plait_context_error(context));
}

static void *create(const pattern *given, int width) {
    plait_forest *forest = NULL;
    item_width = width;
    check(plait_forest_create(context, given->entries, given->leaf_count, given->owners, given->indices,
                              given->positions, &forest));
    return forest;
}

static void broadcast(void *forest, double *values) {
    check(plait_forest_broadcast(forest, item_width * sizeof *values, values, values));
}

static void sum(void *forest, double *values) {
    check(plait_forest_reduce(forest, PLAIT_REDUCTION_SUM, PLAIT_TYPE_FLOAT64, item_width, values, values));
}

static void destroy(void *forest) {
    plait_forest_destroy(forest);
}

static const library with_plait = {"plait", create, broadcast, sum, destroy};
#ifdef WITH_PETSC
static const library *const libraries[] = {&with_plait, &with_petsc_basic, &with_petsc_neighbor};
#else
static const library *const libraries[] = {&with_plait};
#endif
enum {
    LIBRARIES = sizeof libraries / sizeof(const library *)
};
static void *forests[LIBRARIES];

static void call(int at, bool sums, double *values) {
    (sums ? libraries[at]->sum : libraries[at]->broadcast)(forests[at], values);
}

/* The values are whole numbers, whose sums do not depend on their order. */
static void compare_results(double *values, int64_t count, bool sums) {
    double *first = malloc(count * sizeof *first);
    for (int at = 0; at < LIBRARIES; at++) {
        for (int64_t entry = 0; entry < count; entry++)
            values[entry] = (double)(entry * ranks + rank);
        call(at, sums, values);
        if (at == 0)
            memcpy(first, values, count * sizeof *first);
        require(memcmp(first, values, count * sizeof *first) == 0, "the libraries give different results");
    }
    free(first);
}

/* Of one call, on the slowest rank. */
static double seconds_of(int at, bool sums, double *values, int64_t calls) {
    call(at, sums, values);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int64_t made = 0; made < calls; made++)
        call(at, sums, values);
    double seconds = (MPI_Wtime() - began) / (double)calls;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_calls(const char *name, const pattern *given, int width, double *values, bool sums) {
    double seconds[LIBRARIES][MOST_TURNS];
    compare_results(values, given->entries * width, sums);
    for (int turn = 0; turn < turns; turn++)
        for (int at = 0; at < LIBRARIES; at++)
            seconds[at][turn] = seconds_of(at, sums, values, 1 + LEAVES_IN_A_TURN / given->leaf_count / width);
    for (int at = 0; at < LIBRARIES && rank == 0; at++) {
        qsort(seconds[at], turns, sizeof(double), ascending);
        printf("{\"case\": \"%s, %d B, %s\", \"program\": \"%s\", \"seconds\": %g}\n", name, 8 * width,
               sums ? "sum" : "broadcast", libraries[at]->name, seconds[at][turns / 2]);
    }
}

static void time_pattern(const char *kind, int64_t size, pattern given) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s %lld", kind, (long long)size);
    for (int width = 1; width <= 3; width += 2) {
        double *values = malloc(given.entries * width * sizeof *values);
        for (int at = 0; at < LIBRARIES; at++)
            forests[at] = libraries[at]->create(&given, width);
        time_calls(name, &given, width, values, false);
        time_calls(name, &given, width, values, true);
        for (int at = 0; at < LIBRARIES; at++)
            libraries[at]->destroy(forests[at]);
        free(values);
    }
    free(given.owners);
    free(given.indices);
    free(given.positions);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc == 4, "usage: bench_forest SIDE LEAVES TURNS");
    int64_t side = strtoll(argv[1], NULL, 10), count = strtoll(argv[2], NULL, 10);
    turns = (int)strtol(argv[3], NULL, 10);
    require(side > 0 && count > 0 && turns > 0 && turns <= MOST_TURNS, "a size or the turns are out of range");
    plait_status status = plait_context_create(MPI_COMM_WORLD, NULL, &context);
    check(status);
    time_pattern("halo z", side, halo_pattern(rank, ranks, side, 0));
    time_pattern("halo x", side, halo_pattern(rank, ranks, side, 2));
    time_pattern("remote", count, random_pattern(rank, ranks, count, false));
    time_pattern("mixed", count, random_pattern(rank, ranks, count, true));
    plait_context_destroy(context);
    MPI_Finalize();
    return 0;
}
