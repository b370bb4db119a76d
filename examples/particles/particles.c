/* A small particle-in-cell code on a periodic grid, of which each rank has some rows and a border of ghost cells.
 * It takes STEPS steps and writes a checkpoint, from which it can restart on any number of ranks:
 *
 *     mpiexec -n 3 example_particles 10 first.h5
 *     mpiexec -n 2 example_particles 10 second.h5 first.h5 */
#include <plait.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 16, /* cells along each axis */
    PADDED = SIDE + 2,
    PARTICLES = 1000
};
static const double time_step = 0.25, particle_charge = (double)SIDE * SIDE / PARTICLES;

typedef struct particle {
    double position[2], velocity[2]; /* in cells */
} particle;

static plait_context *context;
static int rank, ranks;
static int64_t first_row, rows, particle_count;
static double (*charge)[PADDED], (*potential)[PADDED]; /* rows + 2 of these */
static particle *particles;
static plait_forest *ghosts;

static void require(int holds, const char *message) {
    if (!holds) {
        fprintf(stderr, "%s\n", message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void check(plait_status status) {
    require(status == PLAIT_OK, plait_context_error(context));
}

static void *zeros(int64_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static int owner_of(int64_t row) {
    int owner = 0;
    while (plait_block_start(SIDE, ranks, owner + 1) <= row)
        owner++;
    return owner;
}

/* Each ghost is a leaf, and its root is the cell that it stands for. Both are counted in the padded arrays. */
static void make_grid(void) {
    first_row = plait_block_start(SIDE, ranks, rank);
    rows = plait_block_start(SIDE, ranks, rank + 1) - first_row;
    charge = zeros(rows + 2, sizeof *charge);
    potential = zeros(rows + 2, sizeof *potential);
    int owners[4 * PADDED];
    int64_t indices[4 * PADDED], positions[4 * PADDED], count = 0;
    for (int64_t i = 0; i < rows + 2; i++)
        for (int64_t j = 0; j < PADDED; j++) {
            if (i >= 1 && i <= rows && j >= 1 && j <= SIDE)
                continue;
            int64_t row = (first_row + i - 1 + SIDE) % SIDE, column = (j - 1 + SIDE) % SIDE;
            owners[count] = owner_of(row);
            indices[count] = (row - plait_block_start(SIDE, ranks, owners[count]) + 1) * PADDED + column + 1;
            positions[count++] = i * PADDED + j;
        }
    check(plait_forest_create(context, (rows + 2) * PADDED, count, owners, indices, positions, &ghosts));
}

/* Sends each particle to the rank that has its row. */
static void migrate(void) {
    int *owners = zeros(particle_count, sizeof *owners);
    for (int64_t at = 0; at < particle_count; at++)
        owners[at] = owner_of((int64_t)particles[at].position[0]);
    plait_plan *plan = NULL;
    check(plait_plan_create(context, particle_count, owners, &plan));
    particle_count = plait_plan_received_count(plan);
    particle *arrived = zeros(particle_count, sizeof *arrived);
    check(plait_exchange(plan, sizeof(particle), particles, arrived));
    plait_plan_destroy(plan);
    free(owners);
    free(particles);
    particles = arrived;
}

/* A particle's cell in the padded arrays, and how far it lies towards the next row and column. */
typedef struct place {
    int64_t i, j;
    double down, right;
} place;

static place place_of(const particle *one) {
    int64_t row = (int64_t)one->position[0], column = (int64_t)one->position[1];
    return (place){row - first_row + 1, column + 1, one->position[0] - (double)row, one->position[1] - (double)column};
}

static void deposit(void) {
    memset(charge, 0, (rows + 2) * sizeof *charge);
    for (int64_t at = 0; at < particle_count; at++) {
        place p = place_of(&particles[at]);
        charge[p.i][p.j] += particle_charge * (1 - p.down) * (1 - p.right);
        charge[p.i][p.j + 1] += particle_charge * (1 - p.down) * p.right;
        charge[p.i + 1][p.j] += particle_charge * p.down * (1 - p.right);
        charge[p.i + 1][p.j + 1] += particle_charge * p.down * p.right;
    }
    check(plait_forest_reduce(ghosts, PLAIT_REDUCTION_SUM, PLAIT_TYPE_FLOAT64, 1, charge, charge));
}

/* One Jacobi sweep of Poisson's equation, with a background that cancels the mean charge. */
static void relax(void) {
    double(*next)[PADDED] = zeros(rows + 2, sizeof *next), (*old)[PADDED] = potential;
    for (int64_t i = 1; i <= rows; i++)
        for (int64_t j = 1; j <= SIDE; j++)
            next[i][j] = (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1] + charge[i][j] - 1) / 4;
    free(old);
    potential = next;
    check(plait_forest_broadcast(ghosts, sizeof(double), potential, potential));
}

static void push(particle *one) {
    place p = place_of(one);
    const double *upper = &potential[p.i][p.j], *lower = &potential[p.i + 1][p.j];
    double field[] = {(upper[0] - lower[0]) * (1 - p.right) + (upper[1] - lower[1]) * p.right,
                      (upper[0] - upper[1]) * (1 - p.down) + (lower[0] - lower[1]) * p.down};
    for (int axis = 0; axis < 2; axis++) {
        one->velocity[axis] += field[axis] * time_step;
        one->position[axis] = fmod(fmod(one->position[axis] + one->velocity[axis] * time_step, SIDE) + SIDE, SIDE);
    }
}

/* Makes room for an even share of the particles, and returns the number of its first. */
static int64_t share_particles(void) {
    int64_t first = plait_block_start(PARTICLES, ranks, rank);
    particle_count = plait_block_start(PARTICLES, ranks, rank + 1) - first;
    particles = zeros(particle_count, sizeof *particles);
    return first;
}

/* Two streams that run through each other. */
static void start(void) {
    int64_t first = share_particles();
    for (int64_t at = 0; at < particle_count; at++) {
        double number = (double)(first + at) + 0.5;
        particles[at] =
            (particle){{fmod(number * sqrt(2), SIDE), fmod(number * sqrt(3), SIDE)}, {(first + at) % 2 ? 1 : -1, 0}};
    }
}

/* This rank's cells, within the whole grid and within the padded arrays. */
#define OWN_CELLS                                                                                                      \
    (&(plait_file_block){.size = sizeof(plait_file_block),                                                             \
                         .axes = 2,                                                                                    \
                         .shape = (int64_t[]){SIDE, SIDE},                                                             \
                         .start = (int64_t[]){first_row, 0},                                                           \
                         .count = (int64_t[]){rows, SIDE},                                                             \
                         .memory_shape = (int64_t[]){rows + 2, PADDED},                                                \
                         .memory_start = (int64_t[]){1, 1}})

static void save(const char *path) {
    plait_writer *writer = NULL;
    plait_dataset_options fours = {.size = sizeof fours, .row_rank = 1, .row_shape = (int64_t[]){4}};
    check(plait_writer_create(context, path, NULL, &writer));
    check(plait_writer_write_block(writer, "charge", PLAIT_TYPE_FLOAT64, NULL, OWN_CELLS, charge));
    check(plait_writer_write_block(writer, "potential", PLAIT_TYPE_FLOAT64, NULL, OWN_CELLS, potential));
    check(plait_writer_add_dataset(writer, "particles", PLAIT_TYPE_FLOAT64, &fours));
    check(plait_writer_append(writer, "particles", PLAIT_TYPE_FLOAT64, particle_count, particles));
    check(plait_writer_commit(writer));
    plait_writer_destroy(writer);
}

static void restart(const char *path) {
    plait_table *table = NULL;
    int64_t first = share_particles();
    plait_file_block share = {.size = sizeof share,
                              .axes = 2,
                              .shape = (int64_t[]){PARTICLES, 4},
                              .start = (int64_t[]){first, 0},
                              .count = (int64_t[]){particle_count, 4}};
    check(plait_table_open(context, 1, &path, &table));
    check(plait_table_read_block(table, "potential", PLAIT_TYPE_FLOAT64, OWN_CELLS, potential));
    check(plait_table_read_block(table, "particles", PLAIT_TYPE_FLOAT64, &share, particles));
    plait_table_destroy(table);
    check(plait_forest_broadcast(ghosts, sizeof(double), potential, potential));
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc == 3 || argc == 4, "usage: example_particles STEPS OUTPUT [CHECKPOINT]");
    check(plait_context_create(MPI_COMM_WORLD, NULL, &context));
    make_grid();
    if (argc == 4)
        restart(argv[3]);
    else
        start();
    migrate();
    for (long steps = strtol(argv[1], NULL, 10); steps > 0; steps--) {
        deposit();
        relax();
        for (int64_t at = 0; at < particle_count; at++)
            push(&particles[at]);
        migrate();
    }
    save(argv[2]);

    free(particles);
    free(charge);
    free(potential);
    plait_forest_destroy(ghosts);
    plait_context_destroy(context);
    MPI_Finalize();
    return 0;
}
