/* nfs_writers SERVED: the writers that have no command, through the public API, for test_nfs.py to judge.
 * SERVED is the server's own path to changing.h5. Prints a line for each call that fails. */
#include <plait/concat.h>
#include <plait/file.h>
#include <plait/lime.h>
#include <plait/table_writer.h>
#include <stdio.h>
#include <string.h>

/* Each rank's turn is a small and odd part of a page. */
enum {
    PIECE = 125,
    TURNS = 20,
    ROWS = 5003,
    MOST_RANKS = 8
};

static plait_context *context;
static int rank, ranks;
static int64_t numbers[TURNS * PIECE * MOST_RANKS];

static void check(const char *file, plait_status status) {
    if (status && rank == 0)
        printf("%s: %s\n", file, plait_context_error(context));
}

/* Every file holds the numbers from 1 up. */
static const int64_t *count_from(int64_t index, int64_t count) {
    for (int64_t at = 0; at < count; at++)
        numbers[at] = index + at + 1;
    return numbers;
}

/* Gives each rank's pieces in turn, and then has every rank read them all. */
static void write_in_turns(const char *path, plait_file *file, int64_t first) {
    const int64_t size = sizeof *numbers, count = (int64_t)TURNS * PIECE * ranks;
    for (int64_t at = first + (int64_t)rank * PIECE; at < first + count; at += (int64_t)ranks * PIECE)
        check(path, plait_file_write_at(file, at * size, PIECE * size, count_from(at, PIECE)));
    check(path, plait_file_flush(file));
    static int64_t seen[sizeof numbers / sizeof *numbers];
    check(path, plait_file_read_at(file, first * size, count * size, seen));
    if (memcmp(seen, count_from(first, count), (size_t)(count * size)) != 0)
        printf("%s: rank %d does not see the others' writes\n", path, rank);
    check(path, plait_file_commit(file));
    plait_file_destroy(file);
}

static void write_plain_file(const char *path) {
    const plait_file_options hasty = {.size = sizeof hasty, .no_sync = 1};
    plait_file *file = NULL;
    check(path, plait_file_create(context, path, NULL, &file));
    write_in_turns(path, file, 0);
    check(path, plait_file_open(context, path, PLAIT_FILE_APPEND, &hasty, &file));
    write_in_turns(path, file, (int64_t)TURNS * PIECE * ranks);
    check(path, plait_file_open(context, path, PLAIT_FILE_IN_PLACE, NULL, &file));
    write_in_turns(path, file, (int64_t)2 * TURNS * PIECE * ranks);
}

static void add_record(const char *path, plait_lime *lime) {
    int64_t record = 0, shape = (int64_t)ranks * PIECE, first = (int64_t)rank * PIECE, count = PIECE;
    plait_file_block block = {.size = sizeof block,
                              .axes = 1,
                              .element_size = sizeof *numbers,
                              .shape = &shape,
                              .start = &first,
                              .count = &count};
    check(path, plait_lime_add_record(lime, "numbers", shape * block.element_size, 1, &record));
    check(path, plait_lime_write_lattice(lime, record, 0, &block, count_from(first, count)));
    check(path, plait_lime_commit(lime));
    plait_lime_destroy(lime);
}

static void write_lime(const char *path) {
    plait_lime *lime = NULL;
    check(path, plait_lime_create(context, path, NULL, &lime));
    add_record(path, lime);
    check(path, plait_lime_append(context, path, NULL, &lime));
    add_record(path, lime);
}

static void write_table(const char *path) {
    const plait_dataset_options small_chunks = {.size = sizeof small_chunks, .chunk_size = PIECE * sizeof *numbers};
    plait_writer *writer = NULL;
    check(path, plait_writer_create(context, path, NULL, &writer));
    check(path, plait_writer_add_dataset(writer, "numbers", PLAIT_TYPE_INT64, &small_chunks));
    for (int64_t turn = 0; turn < TURNS; turn++)
        check(path, plait_writer_append(writer, "numbers", PLAIT_TYPE_INT64, ROWS,
                                        count_from((turn * ranks + rank) * ROWS, ROWS)));
    check(path, plait_writer_commit(writer));
    plait_writer_destroy(writer);
}

static int change_input(void *served, const char *phase, int64_t done, int64_t total) {
    FILE *file = rank == 0 && !strcmp(phase, "write") && done == total ? fopen(served, "a") : NULL;
    if (file) {
        fputs("more", file);
        fclose(file);
    }
    return 0;
}

static void start(plait_options options) {
    options.size = sizeof options;
    plait_context_destroy(context);
    check("context", plait_context_create(MPI_COMM_WORLD, &options, &context));
}

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || ranks > MOST_RANKS)
        return 2;
    start((plait_options){.io = PLAIT_IO_POSIX});
    write_plain_file("plain-posix");
    write_lime("lime-posix");
    write_table("table-posix");
    start((plait_options){.io = PLAIT_IO_MPIIO});
    write_plain_file("plain-mpiio");
    write_lime("lime-mpiio");
    write_table("table-mpiio");
    start((plait_options){.progress = change_input, .user_data = argv[1]});
    check("changed.h5", plait_concat(context, "changed.h5", 1, (const char *[]){"changing.h5"}, NULL, NULL));
    plait_context_destroy(context);
    return MPI_Finalize();
}
