/* Times one compressed write, from creating the file to its sync. Arguments: FILE ROWS_PER_RANK APPENDS SHUFFLE. */
#include "job.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* Five kinds of column, as in a table of synapses: sorted identifiers, scattered ones, small categories, measurements
 * with every bit used, and delays on a grid. */
static bool make_column(column *made, int number, int64_t first, int64_t rows) {
    int kind = number % 5;
    *made = (column){.size = kind == 0 ? 8 : 4, .is_float = kind >= 3};
    snprintf(made->name, sizeof made->name, "c%d", number);
    void *values = made->values = malloc((size_t)(rows * made->size));
    for (int64_t at = 0; values && at < rows; at++) {
        uint64_t row = (uint64_t)(first + at), noise = mix(row * COLUMNS + (uint64_t)number + 1);
        double uniform = ((double)(noise >> 11) + 1) * 0x1p-53;
        if (kind == 0)
            ((int64_t *)values)[at] = (int64_t)row / (3 + number);
        else if (kind < 3)
            ((int32_t *)values)[at] = (int32_t)(noise % (kind == 1 ? 1000000 : 12));
        else
            ((float *)values)[at] = (float)(kind == 3 ? -log(uniform) : 0.025 * round(-40 * log(uniform)));
    }
    return values != NULL;
}

int main(int count, char **words) {
    if (count != 5)
        return 2;
    static job table;
    table = (job){.path = words[1],
                  .rows = strtoll(words[2], NULL, 10),
                  .appends = strtoll(words[3], NULL, 10),
                  .shuffle = words[4][0] == '1'};
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &table.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &table.ranks);
    for (int at = 0; at < COLUMNS; at++)
        if (!make_column(&table.columns[at], at, table.rank * table.rows, table.rows))
            MPI_Abort(MPI_COMM_WORLD, 1);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    if (!write_table(&table))
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (table.rank == 0)
        printf("%.6f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
