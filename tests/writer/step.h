/* One time step of a simulation, added to a file in every way that a reopened one allows. */
#ifndef TESTS_WRITER_STEP_H
#define TESTS_WRITER_STEP_H

#include <plait.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    STEP_ROWS = 3,
    STEP_COLUMNS = 2 /* of each rank */
};

static inline int32_t step_value(int step, int row, int column) {
    return 1000 * step + 100 * row + column;
}

/* Step 0 makes the file. The chunks of "steps", "labels" and "times" are left partly filled. */
static inline plait_status add_step(plait_context *context, const char *path, int step, bool sync) {
    int rank = plait_context_rank(context), ranks = plait_context_size(context);
    int32_t field[STEP_ROWS][STEP_COLUMNS + 1];
    const char *words[STEP_ROWS][STEP_COLUMNS + 1];
    for (int row = 0; row < STEP_ROWS; row++)
        for (int column = 0; column < STEP_COLUMNS; column++) {
            field[row][column] = step_value(step, row, STEP_COLUMNS * rank + column);
            words[row][column] = step ? "new" : "old";
        }
    plait_file_block block = {.size = sizeof block,
                              .axes = 2,
                              .shape = (int64_t[]){STEP_ROWS, (int64_t)STEP_COLUMNS * ranks},
                              .start = (int64_t[]){0, (int64_t)STEP_COLUMNS * rank},
                              .count = (int64_t[]){STEP_ROWS, STEP_COLUMNS},
                              .memory_shape = (int64_t[]){STEP_ROWS, STEP_COLUMNS + 1}};
    plait_dataset_options tall = {.size = sizeof tall, .chunk_shape = (int64_t[]){3, 2, 3}};
    plait_dataset_options tiny = {.size = sizeof tiny, .chunk_size = 16};
    plait_file_block single = {.size = sizeof single};
    plait_writer_options options = {.size = sizeof options, .no_sync = !sync};
    char name[32];
    snprintf(name, sizeof name, "step%d/field", step);

    plait_writer *writer = NULL;
    plait_status status = (step ? plait_writer_open : plait_writer_create)(context, path, &options, &writer);
    status = status ? status : plait_writer_append_block(writer, "steps", PLAIT_TYPE_INT32, &tall, &block, field);
    status = status ? status : plait_writer_append_block(writer, "labels", PLAIT_TYPE_STRING, &tall, &block, words);
    status = status ? status : plait_writer_append_block(writer, "times", PLAIT_TYPE_INT32, NULL, &single, &step);
    status = status ? status : plait_writer_write_block(writer, name, PLAIT_TYPE_INT32, &tiny, &block, field);
    status = status ? status : plait_writer_set_attribute(writer, "/", "last", PLAIT_TYPE_INT32, 0, NULL, &step);
    status = status ? status : plait_writer_commit(writer);
    plait_writer_destroy(writer);
    return status;
}

#endif
