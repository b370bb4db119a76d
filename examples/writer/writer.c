/* Each rank appends its particles of every step to particles.h5. Run: mpiexec -n 3 example_writer */
#include <plait/table_writer.h>

#include <stdio.h>

enum {
    STEPS = 10,
    MOST_PARTICLES = 100
};

static plait_status append_step(plait_writer *writer, int rank, int step) {
    int64_t count = (rank * 7 + step) % MOST_PARTICLES, ids[MOST_PARTICLES];
    double positions[MOST_PARTICLES][3];
    for (int at = 0; at < count; at++) {
        ids[at] = (int64_t)rank * MOST_PARTICLES + at;
        for (int axis = 0; axis < 3; axis++)
            positions[at][axis] = at + 0.5 * step * axis;
    }
    plait_writer_rows rows[] = {
        {.size = sizeof *rows, .path = "particles/id", .count = count, .values = ids},
        {.size = sizeof *rows, .path = "particles/position", .count = count, .values = positions},
    };
    return plait_writer_append_many(writer, 2, rows);
}

int main(void) {
    int provided = 0, rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    plait_context *context = NULL;
    plait_writer *writer = NULL;
    plait_dataset_options triples = {.size = sizeof triples, .row_rank = 1, .row_shape = (int64_t[]){3}};
    const char *units = "m";
    int failed = plait_context_create(MPI_COMM_WORLD, NULL, &context) ||
                 plait_writer_create(context, "particles.h5", NULL, &writer) ||
                 plait_writer_add_dataset(writer, "particles/id", PLAIT_TYPE_INT64, NULL) ||
                 plait_writer_add_dataset(writer, "particles/position", PLAIT_TYPE_FLOAT64, &triples) ||
                 plait_writer_set_attribute(writer, "particles/position", "units", PLAIT_TYPE_STRING, 0, NULL, &units);
    for (int step = 0; step < STEPS && !failed; step++)
        failed = append_step(writer, rank, step) != PLAIT_OK;
    failed = failed || plait_writer_commit(writer);
    if (failed && rank == 0)
        fprintf(stderr, "%s\n", plait_context_error(context));

    plait_writer_destroy(writer);
    plait_context_destroy(context);
    MPI_Finalize();
    return failed;
}
