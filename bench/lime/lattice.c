/* Times a gauge field's way into a LIME file and back, through plait and LEMON, and has each read the other's file.
 *
 *     bench_lime FOLDER LENGTH RANKS_T RANKS_Z RANKS_Y RANKS_X
 *
 * Prints lines of "action program seconds". plait swaps bytes and sums them on the clock; plait-raw and LEMON do
 * neither. */
#include <endian.h>
#include <fcntl.h>
#include <plait/lime.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_LEMON
#include <lemon.h>
#endif

enum {
    NUMBERS = 72,
    SITE_SIZE = NUMBERS * sizeof(double)
};

static int rank;
static MPI_Comm grid;
static plait_context *context;
static int64_t shape[4], start[4], count[4], my_sites;
static const plait_file_block block = {
    .size = sizeof block, .axes = 4, .element_size = SITE_SIZE, .shape = shape, .start = start, .count = count};
static uint64_t *links;

typedef struct program {
    const char *name;
    bool big_endian; /* in memory */
    void (*write)(const char *path), (*read)(const char *path);
} program;

static void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "bench_lime: %s %s\n", what, plait_context_error(context));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void plait_write(const char *path) {
    plait_lime *lime = NULL;
    require(!plait_lime_create(context, path, NULL, &lime) &&
                !plait_lime_write_field(lime, &block, PLAIT_TYPE_FLOAT64, links, NULL) && !plait_lime_commit(lime),
            "plait cannot write:");
    plait_lime_destroy(lime);
}

static void plait_read(const char *path) {
    plait_lime *lime = NULL;
    require(!plait_lime_open(context, path, NULL, &lime) &&
                !plait_lime_read_field(lime, 0, &block, PLAIT_TYPE_FLOAT64, 0, links),
            "plait cannot read:");
    plait_lime_destroy(lime);
}

static void plait_read_raw(const char *path) {
    plait_lime *lime = NULL;
    require(!plait_lime_open(context, path, NULL, &lime) &&
                !plait_lime_read_lattice(lime, plait_lime_find(lime, "ildg-binary-data", 0), 0, &block, links),
            "plait cannot read:");
    plait_lime_destroy(lime);
}

#ifdef WITH_LEMON
static void lemon_write(const char *path) {
    int lengths[] = {(int)shape[0], (int)shape[1], (int)shape[2], (int)shape[3]};
    MPI_File file = MPI_FILE_NULL;
    require(!MPI_File_open(grid, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file), path);
    LemonWriter *writer = lemonCreateWriter(&file, grid);
    LemonRecordHeader *header =
        lemonCreateHeader(1, 1, "ildg-binary-data", shape[0] * shape[1] * shape[2] * shape[3] * SITE_SIZE);
    /* Closing the record syncs the file. */
    require(!lemonWriteRecordHeader(header, writer) && !lemonWriteLatticeParallel(writer, links, SITE_SIZE, lengths) &&
                !lemonWriterCloseRecord(writer),
            "LEMON cannot write");
    lemonDestroyHeader(header);
    lemonDestroyWriter(writer);
    MPI_File_close(&file);
}

static void lemon_read(const char *path) {
    int lengths[] = {(int)shape[0], (int)shape[1], (int)shape[2], (int)shape[3]};
    MPI_File file = MPI_FILE_NULL;
    require(!MPI_File_open(grid, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file), path);
    LemonReader *reader = lemonCreateReader(&file, grid);
    do
        require(!lemonReaderNextRecord(reader), "LEMON finds no field");
    while (strcmp(lemonReaderType(reader), "ildg-binary-data") != 0);
    require(!lemonReadLatticeParallel(reader, links, SITE_SIZE, lengths), "LEMON cannot read");
    lemonDestroyReader(reader);
    MPI_File_close(&file);
}
#endif

static const program programs[] = {
    {"plait", false, plait_write, plait_read},
    {"plait-raw", true, NULL, plait_read_raw},
#ifdef WITH_LEMON
    {"lemon", true, lemon_write, lemon_read},
#endif
};
static const int program_count = sizeof programs / sizeof *programs;

/* Sets every number from its position in the file, or checks that it is so. */
static void visit_links(const program *holder, bool setting) {
    for (int64_t site = 0; site < my_sites; site++) {
        int64_t position = 0;
        for (int64_t axis = 3, left = site, stride = NUMBERS; axis >= 0; left /= count[axis], stride *= shape[axis--])
            position += (start[axis] + left % count[axis]) * stride;
        for (int64_t i = 0; i < NUMBERS; i++) {
            uint64_t bits = (uint64_t)(position + i) * 0x9e3779b97f4a7c15U >> 2;
            bits = holder->big_endian ? htobe64(bits) : bits;
            if (setting)
                links[site * NUMBERS + i] = bits;
            else if (links[site * NUMBERS + i] != bits)
                require(false, "a number differs from what was written");
        }
    }
}

static void time_action(const char *action, const program *actor, void (*act)(const char *path), const char *path) {
    MPI_Barrier(grid);
    double began = MPI_Wtime();
    act(path);
    MPI_Barrier(grid);
    if (rank == 0 && action)
        printf("%s %s %.4f\n", action, actor->name, MPI_Wtime() - began);
}

static void time_read(const char *action, const program *reader, const char *path) {
    memset(links, 0, (size_t)my_sites * SITE_SIZE);
    time_action(action, reader, reader->read, path);
    visit_links(reader, false);
}

static void drop_from_cache(const char *path) {
    int descriptor = rank == 0 ? open(path, O_RDONLY) : -1;
    if (descriptor >= 0) {
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        close(descriptor);
    }
}

/* All read plait's file on the clock, and plait also reads LEMON's. */
static void run(const char *folder) {
    char paths[sizeof programs / sizeof *programs][4096];
    for (int i = 0; i < program_count; i++) {
        snprintf(paths[i], sizeof paths[i], "%s/%s.lime", folder, programs[i].name);
        if (!programs[i].write)
            continue;
        visit_links(&programs[i], true);
        time_action("write", &programs[i], programs[i].write, paths[i]);
        if (i > 0)
            time_read(NULL, &programs[0], paths[i]);
        drop_from_cache(paths[i]);
    }
    /* Caches below the page cache would put the first reader at a disadvantage. */
    time_read(NULL, &programs[0], paths[0]);
    drop_from_cache(paths[0]);
    for (int i = 0; i < program_count; i++) {
        time_read("read", &programs[i], paths[0]);
        time_read("read-cached", &programs[i], paths[0]);
        drop_from_cache(paths[0]);
    }
}

int main(int argc, char **argv) {
    int provided = 0, ranks[4], periodic[4] = {0};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    require(argc == 7, "usage: FOLDER LENGTH RANKS_T RANKS_Z RANKS_Y RANKS_X;");
    for (int axis = 0; axis < 4; axis++) {
        shape[axis] = strtol(argv[2], NULL, 10);
        ranks[axis] = (int)strtol(argv[3 + axis], NULL, 10);
    }
    MPI_Cart_create(MPI_COMM_WORLD, 4, ranks, periodic, 0, &grid);
    MPI_Comm_rank(grid, &rank);
    require(!plait_context_create(grid, NULL, &context) &&
                !plait_file_grid_block(context, grid, 4, shape, NULL, start, count),
            "cannot start:");
    my_sites = count[0] * count[1] * count[2] * count[3];
    links = malloc((size_t)my_sites * SITE_SIZE);
    require(links, "out of memory");
    run(argv[1]);
    free(links);
    plait_context_destroy(context);
    MPI_Finalize();
    return 0;
}
