/* Times one way of reading all attributes of some nodes' edges, checks every value, and prints a line of JSON.
 *
 * Usage: bench_sonata plait|blocks|collective FILE afferent|efferent NODES STEP REPEATS
 * Every STEP-th of the first NODES nodes is dealt to the ranks in turn. All methods are given the same edges. */
#include "method.h"

#include <inttypes.h>
#include <plait/sonata.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks;
static plait_context *context;

static void require(int failed, const char *what) {
    if (!failed)
        return;
    (void)fprintf(stderr, "bench_sonata: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static void check(plait_status status) {
    require(status != PLAIT_OK, plait_context_error(context));
}

static plait_population *open_population(const char *path, plait_table **table) {
    plait_population *population = NULL;
    check(plait_table_open(context, 1, &path, table));
    check(plait_population_open(*table, PLAIT_POPULATION_EDGES, NULL, &population));
    return population;
}

static plait_selection *find_edges(const char *path, const char *way, int64_t node_count, int64_t step) {
    int64_t *ids = malloc((size_t)node_count * sizeof *ids), count = 0;
    require(!ids, "out of memory");
    for (int64_t id = rank * step; id < node_count; id += ranks * step)
        ids[count++] = id;
    plait_table *table = NULL;
    plait_population *population = open_population(path, &table);
    plait_selection *nodes = NULL, *edges = NULL;
    check(plait_selection_create_rows(context, count, ids, &nodes));
    check((strcmp(way, "afferent") ? plait_population_efferent : plait_population_afferent)(population, nodes, &edges));
    plait_selection_destroy(nodes);
    plait_population_destroy(population);
    plait_table_destroy(table);
    free(ids);
    return edges;
}

static int read_with_plait(const char *path, const edge_list *edges, float *const *values) {
    static const char *const names[ATTRIBUTES] = {"a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7"};
    plait_population_request requests[ATTRIBUTES];
    for (int i = 0; i < ATTRIBUTES; i++)
        requests[i] = (plait_population_request){sizeof *requests, names[i], PLAIT_TYPE_FLOAT32, values[i], NULL};
    plait_table *table = NULL;
    plait_population *population = open_population(path, &table);
    plait_selection *selection = NULL;
    check(plait_selection_create(context, edges->count, edges->ranges, &selection));
    check(plait_population_read(population, selection, ATTRIBUTES, requests));
    plait_selection_destroy(selection);
    plait_population_destroy(population);
    plait_table_destroy(table);
    return 0;
}

static void verify(const edge_list *edges, float *const *values) {
    for (int i = 0; i < ATTRIBUTES; i++) {
        const float *value = values[i];
        int64_t wrong = 0;
        for (const int64_t *range = edges->ranges; range < edges->ranges + 2 * edges->count; range += 2)
            for (int64_t edge = range[0]; edge < range[1]; edge++)
                wrong += *value++ != (float)(edge * (2 * i + 7919) % 65521);
        require(wrong > 0, "a value is wrong");
    }
}

/* Bytes and calls as the kernel counts them, so that all methods are measured alike. Zeros where it does not. */
static void count_reads(int64_t sign, int64_t counts[2]) {
    FILE *file = fopen("/proc/self/io", "r");
    char line[128];
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, "rchar:", 6) || !strncmp(line, "syscr:", 6))
            counts[line[0] == 's'] += sign * strtoll(line + 6, NULL, 10);
    if (file)
        (void)fclose(file);
}

static void measure(const char *name, const char *path, const edge_list *edges, int64_t repeats) {
    int (*method)(const char *, const edge_list *, float *const *) = !strcmp(name, "plait")    ? read_with_plait
                                                                     : !strcmp(name, "blocks") ? read_in_blocks
                                                                                               : read_collectively;
    size_t size = (size_t)edges->rows * sizeof(float) + 1;
    float *values[ATTRIBUTES];
    for (int i = 0; i < ATTRIBUTES; i++)
        require(!(values[i] = malloc(size)), "out of memory");
    double best = 0;
    int64_t counts[2] = {0};
    for (int64_t repeat = 0; repeat < repeats; repeat++) {
        for (int i = 0; i < ATTRIBUTES; i++)
            memset(values[i], 0xFF, size);
        counts[0] = counts[1] = 0;
        count_reads(-1, counts);
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        require(method(path, edges, values), "the read failed");
        MPI_Barrier(MPI_COMM_WORLD);
        double seconds = MPI_Wtime() - start;
        best = repeat == 0 || seconds < best ? seconds : best;
        count_reads(1, counts);
    }
    verify(edges, values);
    MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("{\"seconds\": %.6f, \"bytes\": %" PRId64 ", \"reads\": %" PRId64 "}\n", best, counts[0], counts[1]);
    for (int i = 0; i < ATTRIBUTES; i++)
        free(values[i]);
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc != 7, "usage: bench_sonata METHOD FILE WAY NODES STEP REPEATS");
    check(plait_context_create(MPI_COMM_WORLD, NULL, &context));
    plait_selection *found = find_edges(argv[2], argv[3], strtoll(argv[4], NULL, 10), strtoll(argv[5], NULL, 10));
    edge_list edges = {plait_selection_range_count(found), plait_selection_row_count(found),
                       plait_selection_ranges(found)};
    measure(argv[1], argv[2], &edges, strtoll(argv[6], NULL, 10));
    plait_selection_destroy(found);
    plait_context_destroy(context);
    MPI_Finalize();
    return 0;
}
