/* Pearson correlations between the columns of a matrix, or of two, in bounded memory on any number of ranks.
 *
 * The output is native doubles with no header: element k * p + j is the correlation of column j of x, which has p
 * columns, with column k of y. Ranks take blocks of its rows as they become free, and write each when it is done. */
#include "matrix.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <plait/concat.h>
#include <plait/file.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char USAGE[] = "usage: correlate [--y DATASET] [--distance] [--mib N] [--force] FILE DATASET OUT\n"
                            "  --y DATASET  correlate with this matrix's columns, not with the first's own\n"
                            "  --distance   store 1 - r\n"
                            "  --mib N      memory for each rank (default 256, at least 4)\n"
                            "  --force      replace OUT if it exists\n";

enum {
    BLOCKS_PER_RANK = 8, /* enough that ranks of unequal speed finish together */
    TALLEST_TILE = 4096
};

// NOLINTNEXTLINE(readability-identifier-naming): BLAS's name
void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *a_step, const double *b, const int *b_step,
            const double *beta, double *c, const int *c_step);

typedef struct job {
    const char *file, *x_path, *y_path, *output;
    bool distance, force;
    int64_t memory;
    matrix x, y;
    int64_t height, x_width, y_width; /* of tiles */
    double *products;
} job;

static bool parse(int argc, char **argv, job *out) {
    static const struct option OPTIONS[] = {{"y", required_argument, NULL, 'y'},
                                            {"distance", no_argument, NULL, 'd'},
                                            {"mib", required_argument, NULL, 'm'},
                                            {"force", no_argument, NULL, 'f'},
                                            {0}};
    long mib = 256;
    char *rest = "";
    opterr = 0;
    for (int letter = 0; (letter = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
        out->y_path = letter == 'y' ? optarg : out->y_path;
        out->distance |= letter == 'd';
        out->force |= letter == 'f';
        mib = letter == 'm' ? strtol(optarg, &rest, 10) : mib;
        if (letter == '?' || *rest || mib < 4 || mib > 1 << 16)
            return false;
    }
    if (argc - optind != 3)
        return false;
    out->memory = (int64_t)mib << 20;
    out->file = argv[optind];
    out->x_path = argv[optind + 1];
    out->output = argv[optind + 2];
    return true;
}

static int64_t within(int64_t value, int64_t most) {
    return value < 1 || most < 1 ? 1 : value < most ? value : most;
}

/* A quarter of the memory each goes to the two tiles, their products and the reader. */
static void choose_tiles(job *work, int ranks) {
    int64_t room = work->memory / 4 / (int64_t)sizeof(double);
    bool fits = work->x.rows * work->x.columns <= room;
    work->height = within(work->x.rows, fits ? room : within(TALLEST_TILE, (int64_t)sqrt((double)room)));
    work->x_width = within(work->x.columns, room / work->height);
    work->y_width =
        within(within(work->y.columns / ranks / BLOCKS_PER_RANK, room / work->height), room / work->x_width);
    work->products = allocate_doubles(work->x_width * work->y_width);
}

/* BLAS reads a tile's rows as columns, so x times y transposed gives a row of products for each column of y. */
static void multiply(job *work, span xs, span ys) {
    int m = (int)xs.count, n = (int)ys.count;
    for (int64_t at = 0; at < xs.count * ys.count; at++)
        work->products[at] = work->x.rows ? 0 : NAN;
    for (int64_t start = 0; start < work->x.rows; start += work->height) {
        span rows = span_from(start, work->height, work->x.rows);
        int k = (int)rows.count;
        double one = 1;
        dgemm_("N", "T", &m, &n, &k, &one, matrix_tile(&work->x, rows, xs), &m, matrix_tile(&work->y, rows, ys), &n,
               &one, work->products, &m);
    }
    for (int64_t at = 0; at < xs.count * ys.count; at++) {
        double r = work->products[at];
        r = !work->y_path && xs.start + at % xs.count == ys.start + at / xs.count ? 1 : r > 1 ? 1 : r < -1 ? -1 : r;
        work->products[at] = work->distance ? 1 - r : r;
    }
}

static void write_block(job *work, plait_context *context, plait_file *output, span ys) {
    const int64_t size = sizeof(double);
    for (int64_t start = 0; start < work->x.columns; start += work->x_width) {
        span xs = span_from(start, work->x_width, work->x.columns);
        multiply(work, xs, ys);
        int64_t together = xs.count == work->x.columns ? ys.count : 1;
        for (int64_t row = 0; row < ys.count; row += together)
            check(context, plait_file_write_at(output, ((ys.start + row) * work->x.columns + start) * size,
                                               together * xs.count * size, work->products + row * xs.count));
    }
}

/* The next block is a counter on rank 0 that each rank advances for itself, so rank 0 computes too. */
static void write_blocks(job *work, plait_context *context, plait_file *output) {
    MPI_Win window = MPI_WIN_NULL;
    int64_t *counter = NULL, start = 0;
    MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &window);
    *counter = 0;
    MPI_Win_lock_all(0, window);
    MPI_Win_sync(window);
    MPI_Barrier(MPI_COMM_WORLD);
    while (start < work->y.columns) {
        MPI_Fetch_and_op(&work->y_width, &start, MPI_INT64_T, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
        if (start < work->y.columns)
            write_block(work, context, output, span_from(start, work->y_width, work->y.columns));
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* A dry run that joins nothing still refuses an output that the input reads from, by a link, a virtual dataset or
 * external storage. */
static void protect_input(const job *work, plait_context *context) {
    struct stat in, out;
    if (!stat(work->file, &in) && !stat(work->output, &out) && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        quit("%s: is the input; choose another name for the output", work->output);
    static const char *const everything[] = {"*", NULL};
    plait_concat_options options = {.size = sizeof options, .exclude = everything, .replace = 1, .dry_run = 1};
    if (work->force)
        check(context, plait_concat(context, work->output, 1, &work->file, &options, NULL));
}

static plait_file *create_output(const job *work, plait_context *context) {
    protect_input(work, context);
    plait_file *output = NULL;
    plait_file_options options = {.size = sizeof options, .replace = work->force};
    plait_status status = plait_file_create(context, work->output, &options, &output);
    if (status == PLAIT_ERROR_EXISTS)
        quit("%s: already exists; --force replaces it", work->output);
    check(context, status);
    return output;
}

static void run(job *work, int ranks) {
    matrix_open(work->file, work->x_path, work->memory / 4, &work->x);
    matrix_open(work->file, work->y_path ? work->y_path : work->x_path, work->memory / 4, &work->y);
    if (work->x.rows != work->y.rows)
        quit("%s: %s has %" PRId64 " rows and %s has %" PRId64 "; they must have the same number", work->file,
             work->x.path, work->x.rows, work->y.path, work->y.rows);
    plait_context *context = NULL;
    plait_status status = plait_context_create(MPI_COMM_WORLD, NULL, &context);
    check(context, status);
    plait_file *output = create_output(work, context);
    choose_tiles(work, ranks);
    matrix_prepare(&work->x, work->height, work->x_width);
    matrix_prepare(&work->y, work->height, work->y_width);
    write_blocks(work, context, output);
    check(context, plait_file_commit(output));
    plait_file_destroy(output);
    plait_context_destroy(context);
    matrix_close(&work->x);
    matrix_close(&work->y);
    free(work->products);
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0, ranks = 1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    job work = {0};
    bool understood = parse(argc, argv, &work);
    if (understood)
        run(&work, ranks);
    else if (rank == 0)
        (void)fputs(USAGE, stderr);
    MPI_Finalize();
    return understood ? 0 : 2;
}
