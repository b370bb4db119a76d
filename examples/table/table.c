/* Adds up a dataset over a list of files. Each rank reads one block of its rows.
 *
 *     mpiexec -n 4 example_table /hits/energy run1.h5 run2.h5 run3.h5 */
#include <inttypes.h>
#include <plait/table.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;

static plait_status add_up(plait_context *context, plait_table *table, const char *path) {
    plait_dataset_info info = {.size = sizeof info};
    plait_status status = plait_table_describe(table, path, &info);
    if (status)
        return status;

    /* If either of these fails on one rank, it stays NULL, and the read fails on all of them. */
    int64_t block[] = {plait_block_start(info.rows, ranks, rank), plait_block_start(info.rows, ranks, rank + 1)};
    plait_selection *mine = NULL;
    plait_selection_create(context, 1, block, &mine);
    int64_t count = (block[1] - block[0]) * info.row_elements;
    double *values = calloc((size_t)count + 1, sizeof *values), sum = 0;

    status = plait_table_read(table, mine, path, PLAIT_TYPE_FLOAT64, values);
    for (int64_t i = 0; !status && values && i < count; i++)
        sum += values[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (!status && rank == 0)
        printf("%" PRId64 " rows of %s, sum %.10g\n", info.rows, info.type_name, sum);
    free(values);
    plait_selection_destroy(mine);
    return status;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        (void)fputs("usage: example_table DATASET FILE...\n", stderr);
        return 2;
    }
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    plait_context *context = NULL;
    plait_table *table = NULL;
    plait_status status = plait_context_create(MPI_COMM_WORLD, NULL, &context);
    if (!status)
        status = plait_table_open(context, argc - 2, (const char *const *)argv + 2, &table);
    if (!status)
        status = add_up(context, table, argv[1]);
    if (status && rank == 0)
        (void)fprintf(stderr, "%s\n", plait_context_error(context));

    plait_table_destroy(table);
    plait_context_destroy(context);
    MPI_Finalize();
    return status != PLAIT_OK;
}
