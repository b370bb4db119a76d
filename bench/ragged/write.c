/* Usage: bench_ragged_write ROWS APPENDS FILE
 *
 * Writes ROWS strings and a quarter as many ragged rows, and prints the seconds. run.py makes the same values for h5py.
 */
#include <plait/table_writer.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = 80,
    LONGEST_PULSE = 48
};

static plait_context *context;

static void need(int succeeded) {
    if (succeeded)
        return;
    (void)fprintf(stderr, "bench_ragged_write: %s\n", plait_context_error(context));
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static void write_file(const char *path, int64_t appends, int64_t count, const char **names,
                       const plait_sequence *pulses) {
    plait_writer *writer = NULL;
    plait_type floats = PLAIT_TYPE_SEQUENCE_OF(PLAIT_TYPE_FLOAT32);
    need(!plait_writer_create(context, path, NULL, &writer));
    need(!plait_writer_add_dataset(writer, "name", PLAIT_TYPE_STRING, NULL));
    need(!plait_writer_add_dataset(writer, "pulse", floats, NULL));
    for (int64_t first = 0; first < appends * count; first += count) {
        plait_writer_rows rows[] = {{sizeof *rows, "name", PLAIT_TYPE_STRING, count, names + first},
                                    {sizeof *rows, "pulse", floats, count / 4, pulses + first / 4}};
        need(!plait_writer_append_many(writer, 2, rows));
    }
    need(!plait_writer_commit(writer));
    plait_writer_destroy(writer);
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0, ranks = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    need(!plait_context_create(MPI_COMM_WORLD, NULL, &context) && argc == 4);

    int64_t appends = strtoll(argv[2], NULL, 10);
    int64_t count = strtoll(argv[1], NULL, 10) / appends / ranks, own = appends * count;
    char *text = malloc((size_t)own * LONGEST_NAME), *next = text;
    const char **names = malloc((size_t)own * sizeof *names);
    plait_sequence *pulses = malloc((size_t)own / 4 * sizeof *pulses);
    float *samples = malloc((size_t)own / 4 * LONGEST_PULSE * sizeof *samples), *sample = samples;
    need(text && names && pulses && samples);
    for (int64_t at = 0; at < own; at++) {
        int64_t row = (at / count * ranks + rank) * count + at % count;
        names[at] = next;
        next += 1 + snprintf(next, LONGEST_NAME, "read-%0*" PRId64, (int)(8 + row % LONGEST_PULSE), row);
        if (at % 4)
            continue;
        pulses[at / 4] = (plait_sequence){row / 4 % LONGEST_PULSE, sample};
        for (int64_t item = 0; item < pulses[at / 4].count; item++)
            *sample++ = (float)item;
    }

    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    write_file(argv[3], appends, count, names, pulses);
    if (rank == 0)
        printf("%f\n", MPI_Wtime() - began);
    free(text);
    free(names);
    free(pulses);
    free(samples);
    plait_context_destroy(context);
    return MPI_Finalize();
}
