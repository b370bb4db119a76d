/* bench_file METHOD FILE EDGE T Z Y X: writes a lattice of EDGE^4 sites on that grid with a sync, reads it back, checks
 * it, and prints the two times. METHOD is posix or mpiio for plait's back ends, or view for MPI-IO's own collectives.
 */
#include <plait/file.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    AXES = 4,
    SITE_WORDS = 72,
    SITE_SIZE = SITE_WORDS * 8
};

static plait_context *context;
static int64_t shape[AXES], start[AXES], count[AXES], sites = 1;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "bench_file: %s failed: %s\n", what, plait_context_error(context));
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void with_plait(const char *path, bool writing, int64_t *values) {
    plait_file_block block = {sizeof block, AXES, SITE_SIZE, shape, start, .count = count};
    plait_file *file = NULL;
    if (writing)
        require(!plait_file_create(context, path, NULL, &file) && !plait_file_write_block(file, 0, &block, values) &&
                    !plait_file_commit(file),
                "writing");
    else
        require(!plait_file_open(context, path, PLAIT_FILE_READ, NULL, &file) &&
                    !plait_file_read_block(file, 0, &block, values),
                "reading");
    plait_file_destroy(file);
}

static void with_view(const char *path, bool writing, int64_t *values) {
    int whole[AXES], part[AXES], corner[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        whole[axis] = (int)shape[axis];
        part[axis] = (int)count[axis];
        corner[axis] = (int)start[axis];
    }
    MPI_Datatype site = MPI_DATATYPE_NULL, view = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(SITE_SIZE, MPI_BYTE, &site);
    MPI_Type_create_subarray(AXES, whole, part, corner, MPI_ORDER_C, site, &view);
    MPI_Type_commit(&site);
    MPI_Type_commit(&view);
    MPI_File file = MPI_FILE_NULL;
    int mode = writing ? MPI_MODE_CREATE | MPI_MODE_WRONLY : MPI_MODE_RDONLY;
    require(!MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file) &&
                !MPI_File_set_view(file, 0, site, view, "native", MPI_INFO_NULL) &&
                !(writing ? MPI_File_write_all(file, values, (int)sites, site, MPI_STATUS_IGNORE) || MPI_File_sync(file)
                          : MPI_File_read_all(file, values, (int)sites, site, MPI_STATUS_IGNORE)) &&
                !MPI_File_close(&file),
            "MPI-IO");
    MPI_Type_free(&site);
    MPI_Type_free(&view);
}

/* Each word of the file holds its own number. */
static int64_t first_word(int64_t site) {
    int64_t position = 0;
    for (int64_t axis = AXES - 1, step = 1; axis >= 0; site /= count[axis], step *= shape[axis--])
        position += (start[axis] + site % count[axis]) * step;
    return position * SITE_WORDS;
}

static double timed(const char *method, const char *path, bool writing, int64_t *values) {
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    (strcmp(method, "view") ? with_plait : with_view)(path, writing, values);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime() - began;
}

static void take_block(char **numbers) {
    int parts[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        shape[axis] = strtol(numbers[0], NULL, 10);
        parts[axis] = (int)strtol(numbers[1 + axis], NULL, 10);
    }
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, AXES, parts, (int[AXES]){0}, 0, &grid);
    require(!plait_file_grid_block(context, grid, AXES, shape, NULL, start, count), "splitting the lattice");
    MPI_Comm_free(&grid);
    for (int axis = 0; axis < AXES; axis++)
        sites *= count[axis];
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    require(argc == 4 + AXES, "reading the arguments");
    plait_options options = {.size = sizeof options, .io = strcmp(argv[1], "mpiio") ? PLAIT_IO_POSIX : PLAIT_IO_MPIIO};
    require(!plait_context_create(MPI_COMM_WORLD, &options, &context), "starting");
    take_block(argv + 3);
    int64_t *values = malloc((size_t)sites * SITE_SIZE), wrong = 0;
    require(values, "allocating");
    for (int64_t site = 0; site < sites; site++)
        for (int64_t word = 0, first = first_word(site); word < SITE_WORDS; word++)
            values[site * SITE_WORDS + word] = first + word;

    double writing = timed(argv[1], argv[2], true, values);
    memset(values, 0xff, (size_t)sites * SITE_SIZE);
    double reading = timed(argv[1], argv[2], false, values);

    for (int64_t site = 0; site < sites; site++)
        for (int64_t word = 0, first = first_word(site); word < SITE_WORDS; word++)
            wrong += values[site * SITE_WORDS + word] != first + word;
    require(!wrong, "the check");
    if (rank == 0)
        printf("%f %f\n", writing, reading);
    free(values);
    plait_context_destroy(context);
    MPI_Finalize();
    return 0;
}
