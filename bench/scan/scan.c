/* Usage: bench_scan plait|hdf5 FILE...  Times the walk and all chunk lists, with the structures parsed by plait or by
 * HDF5. Prints the seconds, the datasets, the chunks, a digest of what was found, and the reads. */
#include "h5/read/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct scan {
    pl_h5_file *file;
    int64_t datasets, chunks;
    uint64_t digest;
} scan;

static void count_chunk(void *state, const pl_chunk *chunk) {
    scan *job = state;
    job->chunks++;
    job->digest = 31 * job->digest + (uint64_t)(chunk->index + chunk->address + chunk->size + chunk->mask);
}

static void count_object(void *state, const pl_object *object) {
    scan *job = state;
    job->digest = 31 * job->digest + (uint64_t)(object->rows + object->attributes->count);
    job->datasets += object->kind == PL_DATASET;
    if (object->kind == PL_DATASET && object->spec->layout == PL_CHUNKED)
        pl_h5_list_chunks(job->file, object, (pl_range){0, object->rows}, count_chunk, job);
}

static void scan_files(plait_context *context, bool distrust, char **paths) {
    double start = pl_now();
    scan job = {0};
    pl_inputs *inputs = NULL;
    pl_h5_reader *reader = NULL;
    if (!pl_inputs_create(context, &inputs) && !pl_h5_reader_create(context, inputs, &reader) && distrust)
        pl_h5_reader_distrust(reader);
    for (; *paths && pl_ok(context); paths++) {
        if (!pl_h5_open(reader, pl_inputs_add(inputs, *paths), &job.file))
            pl_h5_walk(job.file, "/", &(pl_visitor){.state = &job, .attributes = true, .visit = count_object});
        pl_h5_close(job.file);
    }
    pl_h5_reader_destroy(reader);
    pl_inputs_destroy(inputs);
    printf("%.6f %" PRId64 " %" PRId64 " %" PRIx64 " %" PRId64 "\n", pl_now() - start, job.datasets, job.chunks,
           job.digest, (int64_t)context->counters.reads);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    plait_context *context = NULL;
    if (!plait_context_create(MPI_COMM_SELF, NULL, &context))
        scan_files(context, strcmp(argv[1], "hdf5") == 0, argv + 2);
    bool failed = pl_status(context) != PLAIT_OK;
    if (failed)
        (void)fprintf(stderr, "bench_scan: %s\n", plait_context_error(context));
    plait_context_destroy(context);
    MPI_Finalize();
    return failed;
}
