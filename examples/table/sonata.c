/* Loads synapses as a simulator does: cells are dealt to the ranks in turn, and each rank reads the edges that end at
 * its cells.
 *
 *     mpiexec -n 4 example_sonata edges.h5 20000 conductance */
#include <inttypes.h>
#include <plait/sonata.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;

/* NULL on failure, which the next collective call reports on all ranks. */
static plait_selection *deal_cells(plait_context *context, int64_t cell_count) {
    int64_t *ids = calloc((size_t)(cell_count / ranks) + 1, sizeof *ids), count = 0;
    for (int64_t id = rank; ids && id < cell_count; id += ranks)
        ids[count++] = id;
    plait_selection *cells = NULL;
    if (ids)
        plait_selection_create_rows(context, count, ids, &cells);
    free(ids);
    return cells;
}

static plait_status load_synapses(plait_population *population, const plait_selection *edges, const char *attribute) {
    plait_property_info info = {.size = sizeof info};
    plait_status status = plait_population_describe_property(population, attribute, &info);
    if (status)
        return status;
    int64_t count = plait_selection_row_count(edges), autapses = 0;
    int64_t *sources = calloc((size_t)count + 1, sizeof *sources),
            *targets = calloc((size_t)count + 1, sizeof *targets);
    double *values = calloc((size_t)(count * info.row_elements) + 1, sizeof *values), sum = 0;
    plait_population_request requests[] = {
        {.size = sizeof *requests, .name = "source_node_id", .type = PLAIT_TYPE_INT64, .values = sources},
        {.size = sizeof *requests, .name = "target_node_id", .type = PLAIT_TYPE_INT64, .values = targets},
        {.size = sizeof *requests, .name = attribute, .type = PLAIT_TYPE_FLOAT64, .values = values}};

    status = plait_population_read(population, edges, 3, requests);
    for (int64_t i = 0; !status && sources && targets && values && i < count; i++) {
        autapses += sources[i] == targets[i];
        sum += values[i * info.row_elements];
    }
    if (!status)
        printf("rank %d: %" PRId64 " synapses, %" PRId64 " onto their own cell, sum %.10g\n", rank, count, autapses,
               sum);
    free(sources);
    free(targets);
    free(values);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fputs("usage: example_sonata FILE CELL_COUNT ATTRIBUTE\n", stderr);
        return 2;
    }
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    plait_context *context = NULL;
    plait_table *table = NULL;
    plait_population *population = NULL;
    plait_selection *cells = NULL, *edges = NULL;
    plait_status status = plait_context_create(MPI_COMM_WORLD, NULL, &context);
    if (!status)
        status = plait_table_open(context, 1, (const char *const *)argv + 1, &table);
    if (!status)
        status = plait_population_open(table, PLAIT_POPULATION_EDGES, NULL, &population);
    if (!status) {
        cells = deal_cells(context, strtoll(argv[2], NULL, 10));
        status = plait_population_afferent(population, cells, &edges);
    }
    if (!status)
        status = load_synapses(population, edges, argv[3]);
    if (status && rank == 0)
        (void)fprintf(stderr, "%s\n", plait_context_error(context));

    plait_selection_destroy(edges);
    plait_selection_destroy(cells);
    plait_population_destroy(population);
    plait_table_destroy(table);
    plait_context_destroy(context);
    MPI_Finalize();
    return status != PLAIT_OK;
}
