/* A flame on a plate, computed by two coupled solvers:
 *
 *     mpiexec -n 3 example_couple chemistry : -n 2 example_couple heat
 *
 * The heat solver, the client, conducts heat and holds bands of rows. The chemistry solver, the server, burns fuel and
 * holds the regions of a bisection. In each step the client sends temperatures, and the server replies with the heat
 * released. At the end the client compares its rows with a serial run. */
#include <plait/couple.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 32,
    CELLS = SIDE * SIDE,
    STEPS = 50
};

/* The plate has a cold border of one cell. */
typedef double plate[SIDE + 2][SIDE + 2];

static plait_context *context;

static void check(plait_status status) {
    if (status == PLAIT_OK)
        return;
    (void)fprintf(stderr, "example_couple: %s\n", plait_context_error(context));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static double first_fuel(int64_t cell) {
    return 1 + (double)(cell % 5) / 10;
}

static void ignite(plate heat) {
    memset(heat, 0, sizeof(plate));
    heat[SIDE / 3][SIDE / 2] = 20;
}

static double burn(double temperature, double *fuel) {
    double burnt = *fuel * temperature * temperature / (1 + temperature * temperature) / 2;
    *fuel -= burnt;
    return 2 * burnt;
}

static void conduct(plate heat, int first_row, int rows, const double *released) {
    plate old;
    memcpy(old, heat, sizeof old);
    for (int y = first_row + 1; y <= first_row + rows; y++)
        for (int x = 1; x <= SIDE; x++)
            heat[y][x] +=
                (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1] - 4 * old[y][x]) / 5 + *released++;
}

static void list_cells(int64_t first, int64_t count, int64_t *cells, double (*points)[2]) {
    for (int64_t i = 0; i < count; i++) {
        cells[i] = first + i;
        points[i][0] = (double)(cells[i] % SIDE);
        points[i][1] = floor((double)cells[i] / SIDE);
    }
}

static void run_chemistry(int rank, int size) {
    int64_t cells[CELLS], first = plait_block_start(CELLS, size, rank);
    int64_t count = plait_block_start(CELLS, size, rank + 1) - first;
    double points[CELLS][2], fuel[CELLS], values[CELLS];
    list_cells(first, count, cells, points);
    plait_partition *partition = NULL;
    plait_channel *channel = NULL;
    check(plait_partition_create_bisection(context, 0, 2, count, points[0], NULL, &partition));
    check(plait_channel_open_server(context, "flame", MPI_COMM_WORLD, partition, NULL, &channel));

    /* The client first says which cells it sends here, and in what order. */
    plait_layout *layout = NULL;
    check(plait_channel_begin_receive(channel));
    check(plait_layout_open(channel, "cell", &layout));
    check(plait_channel_receive(channel, "cell", PLAIT_TYPE_INT64, layout, cells));
    check(plait_channel_end_phase(channel));
    count = plait_layout_count(layout);
    for (int64_t i = 0; i < count; i++)
        fuel[i] = first_fuel(cells[i]);

    for (int step = 0; step < STEPS; step++) {
        check(plait_channel_begin_receive(channel));
        check(plait_channel_receive(channel, "temperature", PLAIT_TYPE_FLOAT64, layout, values));
        check(plait_channel_end_phase(channel));
        for (int64_t i = 0; i < count; i++)
            values[i] = burn(values[i], &fuel[i]);
        check(plait_channel_begin_send(channel));
        check(plait_channel_send(channel, "released", PLAIT_TYPE_FLOAT64, layout, values));
        check(plait_channel_end_phase(channel));
    }
    plait_layout_destroy(layout);
    check(plait_channel_close(channel));
    plait_channel_destroy(channel);
    plait_partition_destroy(partition);
}

static void swap_edge_rows(MPI_Comm comm, int rank, int size, plate heat, int first_row, int rows) {
    int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(heat[first_row + 1], SIDE + 2, MPI_DOUBLE, below, 0, heat[first_row + rows + 1], SIDE + 2, MPI_DOUBLE,
                 above, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(heat[first_row + rows], SIDE + 2, MPI_DOUBLE, above, 0, heat[first_row], SIDE + 2, MPI_DOUBLE, below,
                 0, comm, MPI_STATUS_IGNORE);
}

/* Returns whether the two runs agree. */
static int compare_with_serial(MPI_Comm comm, int rank, plate heat, int first_row, int rows) {
    plate serial;
    double fuel[CELLS], released[CELLS], difference = 0, total = 0;
    ignite(serial);
    for (int cell = 0; cell < CELLS; cell++)
        fuel[cell] = first_fuel(cell);
    for (int step = 0; step < STEPS; step++) {
        for (int cell = 0; cell < CELLS; cell++)
            released[cell] = burn(serial[cell / SIDE + 1][cell % SIDE + 1], &fuel[cell]);
        conduct(serial, 0, SIDE, released);
    }
    for (int y = first_row + 1; y <= first_row + rows; y++)
        for (int x = 1; x <= SIDE; x++) {
            difference += fabs(heat[y][x] - serial[y][x]);
            total += heat[y][x];
        }
    MPI_Allreduce(MPI_IN_PLACE, &difference, 1, MPI_DOUBLE, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, comm);
    if (rank == 0)
        printf("total heat %.9f, difference from the serial run %g\n", total, difference);
    return difference < 1e-9;
}

static int run_heat(MPI_Comm comm, int rank, int size) {
    int first_row = (int)plait_block_start(SIDE, size, rank), owners[CELLS];
    int rows = (int)plait_block_start(SIDE, size, rank + 1) - first_row, count = rows * SIDE;
    int64_t cells[CELLS];
    double points[CELLS][2], values[CELLS];
    list_cells((int64_t)first_row * SIDE, count, cells, points);
    plait_channel *channel = NULL;
    plait_layout *layout = NULL;
    check(plait_channel_open_client(context, "flame", MPI_COMM_WORLD, NULL, &channel));
    check(plait_partition_locate_points(plait_channel_partition(channel), 2, count, points[0], owners));
    check(plait_layout_create(channel, count, owners, &layout));
    check(plait_channel_begin_send(channel));
    check(plait_channel_send(channel, "cell", PLAIT_TYPE_INT64, layout, cells));
    check(plait_channel_end_phase(channel));

    plate heat;
    ignite(heat);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < count; i++)
            values[i] = heat[first_row + i / SIDE + 1][i % SIDE + 1];
        check(plait_channel_begin_send(channel));
        check(plait_channel_send(channel, "temperature", PLAIT_TYPE_FLOAT64, layout, values));
        check(plait_channel_end_phase(channel));
        swap_edge_rows(comm, rank, size, heat, first_row, rows);
        check(plait_channel_begin_receive(channel));
        check(plait_channel_receive(channel, "released", PLAIT_TYPE_FLOAT64, layout, values));
        check(plait_channel_end_phase(channel));
        conduct(heat, first_row, rows, values);
    }
    plait_layout_destroy(layout);
    check(plait_channel_close(channel));
    plait_channel_destroy(channel);
    return compare_with_serial(comm, rank, heat, first_row, rows);
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0, size = 0, all = 0, agree = 1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    int chemistry = argc == 2 && !strcmp(argv[1], "chemistry");
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, chemistry, 0, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_size(MPI_COMM_WORLD, &all);
    if (size == all || size > SIDE) {
        (void)fputs("usage: mpiexec -n 3 example_couple chemistry : -n 2 example_couple heat\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    check(plait_context_create(comm, NULL, &context));
    if (chemistry)
        run_chemistry(rank, size);
    else
        agree = run_heat(comm, rank, size);
    plait_context_destroy(context);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return !agree;
}
