/* Times one checkpoint, from creating the file to its sync, or one restart, whose values it then checks.
 * Arguments: write FILE LENGTH SPLIT_AXIS SHUFFLE, or read FILE LENGTH SPLIT_AXIS INDEPENDENT. */
#include "grid.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Waves on a constant background: smooth, with every bit of a value in use. */
static double density(const grid *mine, const int64_t *point) {
    double z = (double)point[0] / (double)mine->shape[0], y = (double)point[1] / (double)mine->shape[1];
    double x = (double)point[2] / (double)mine->shape[2];
    return 1 + 0.3 * sin(7 * x + 3 * y * z) * cos(5 * y - 2 * z);
}

/* The address of the block's cell with this number, whose place in the whole is put in `point`. */
static double *cell_at(const grid *mine, int64_t cell, int64_t *point) {
    int64_t offset = 0, step = 1;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        point[axis] = mine->start[axis] + cell % mine->count[axis];
        offset += (HALO + cell % mine->count[axis]) * step;
        cell /= mine->count[axis];
        step *= mine->memory_shape[axis];
    }
    return mine->values + offset;
}

static int64_t count_cells(const int64_t *shape) {
    return shape[0] * shape[1] * shape[2];
}

static void split(grid *mine, int64_t length, int64_t split_axis) {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int axis = 0; axis < AXES; axis++) {
        mine->shape[axis] = length;
        mine->start[axis] = axis == split_axis ? length * rank / ranks : 0;
        mine->count[axis] = axis == split_axis ? length * (rank + 1) / ranks - mine->start[axis] : length;
        mine->memory_shape[axis] = mine->count[axis] + HALO + HALO;
        mine->memory_start[axis] = HALO;
    }
    mine->values = calloc((size_t)count_cells(mine->memory_shape), sizeof *mine->values);
    if (!mine->values)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void print_time(bool (*work)(const grid *), const grid *mine) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    if (!work(mine))
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.6f\n", MPI_Wtime() - start);
}

static void checkpoint(const grid *mine) {
    for (int64_t cell = 0, point[AXES]; cell < count_cells(mine->count); cell++) {
        double *value = cell_at(mine, cell, point);
        *value = density(mine, point);
    }
    print_time(write_grid, mine);
}

static void restart(const grid *mine) {
    /* A program has set up its arrays by then, so their pages are not the reader's cost. */
    for (int64_t cell = 0; cell < count_cells(mine->memory_shape); cell++)
        mine->values[cell] = -1;
    print_time(read_grid, mine);
    for (int64_t cell = 0, point[AXES]; cell < count_cells(mine->count); cell++) {
        double value = *cell_at(mine, cell, point);
        if (!(fabs(value - density(mine, point)) < 1e-13)) {
            fprintf(stderr, "%s was read wrongly\n", mine->path);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

int main(int count, char **words) {
    if (count != 6 || (strcmp(words[1], "write") != 0 && strcmp(words[1], "read") != 0))
        return 2;
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    grid mine = {.path = words[2], .shuffle = words[5][0] == '1', .is_independent = words[5][0] == '1'};
    split(&mine, strtoll(words[3], NULL, 10), strtoll(words[4], NULL, 10));
    (strcmp(words[1], "read") ? checkpoint : restart)(&mine);
    free(mine.values);
    MPI_Finalize();
    return 0;
}
