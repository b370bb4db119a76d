/* Plays the writer's calls from calls.RANK, which test_writer.py made, and lists their results in results.RANK. */
#include <plait/table_writer.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PARTS = 64
};

static _Alignas(int64_t) char script[1 << 25];
static const char *next = script, *texts[1 << 19];
static int64_t text_count;
static plait_context *context;
static plait_writer *writer;

static int64_t number(void) {
    int64_t value = 0;
    memcpy(&value, next, sizeof value);
    next += sizeof value;
    return value;
}

static const void *bytes(void) {
    int64_t size = number();
    const char *start = next;
    next += (size + 7) / 8 * 8;
    return size ? start : NULL;
}

static const void *values(void) {
    int64_t count = number();
    if (!count)
        return bytes();
    const char **first = texts + text_count;
    while (count--)
        texts[text_count++] = bytes();
    return first;
}

static plait_status create(void) {
    plait_options options = {.size = sizeof options, .memory = number(), .threads = 2};
    options.io = (plait_io)number();
    plait_writer_options how = {.size = sizeof how, .replace = (int)number(), .no_sync = 1};
    const char *path = bytes();
    plait_writer_destroy(writer);
    writer = NULL;
    plait_context_destroy(context);
    plait_status status = plait_context_create(MPI_COMM_WORLD, &options, &context);
    return status ? status : plait_writer_create(context, path, &how, &writer);
}

static plait_status add_dataset(void) {
    const char *path = bytes();
    plait_type type = (plait_type)number();
    plait_dataset_options options = {.size = sizeof options, .row_rank = number()};
    options.row_shape = bytes();
    options.string_size = number();
    options.chunk_size = number();
    options.compression = (plait_compression)number();
    options.level = (int)number();
    return plait_writer_add_dataset(writer, path, type, &options);
}

static plait_status append(void) {
    plait_writer_rows rows[MOST_PARTS];
    int64_t count = number();
    for (int64_t at = 0; at < count; at++) {
        rows[at] = (plait_writer_rows){.size = sizeof *rows, .path = bytes()};
        rows[at].type = (plait_type)number();
        rows[at].count = number();
        rows[at].values = values();
    }
    return count == 1 ? plait_writer_append(writer, rows->path, rows->type, rows->count, rows->values)
                      : plait_writer_append_many(writer, count, rows);
}

static plait_status set_attribute(void) {
    const char *path = bytes();
    const char *name = bytes();
    plait_type type = (plait_type)number();
    int rank = (int)number();
    const int64_t *shape = bytes();
    return plait_writer_set_attribute(writer, path, name, type, rank, shape, values());
}

static plait_status play(int64_t call) {
    text_count = 0;
    switch (call) {
    case 'c':
        return create();
    case 'd':
        return add_dataset();
    case 'g':
        return plait_writer_add_group(writer, bytes());
    case 'a':
        return append();
    case 't':
        return set_attribute();
    default:
        return plait_writer_commit(writer);
    }
}

static FILE *open_own(const char *stem, const char *mode) {
    int rank = 0;
    char name[64];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "%s.%d", stem, rank);
    FILE *file = fopen(name, mode);
    if (!file)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return file;
}

int main(void) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    FILE *calls = open_own("calls", "rb"), *results = open_own("results", "w");
    const char *end = script + fread(script, 1, sizeof script, calls);
    while (next < end) {
        plait_status status = play(number());
        fprintf(results, "%d %s\n", status, plait_context_error(context));
    }
    plait_writer_destroy(writer);
    plait_context_destroy(context);
    fclose(calls);
    fclose(results);
    MPI_Finalize();
    return 0;
}
