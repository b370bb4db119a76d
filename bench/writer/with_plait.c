/* Writes the benchmark's table through plait, with its defaults. */
#include "job.h"

#include <plait/table_writer.h>
#include <stdio.h>

static plait_type type_of(const column *of) {
    return of->is_float ? PLAIT_TYPE_FLOAT32 : of->size == 8 ? PLAIT_TYPE_INT64 : PLAIT_TYPE_INT32;
}

bool write_table(const job *table) {
    plait_context *context = NULL;
    plait_writer *writer = NULL;
    bool ok = !plait_context_create(MPI_COMM_WORLD, NULL, &context) &&
              !plait_writer_create(context, table->path, NULL, &writer);
    for (int at = 0; ok && at < COLUMNS; at++)
        ok = !plait_writer_add_dataset(writer, table->columns[at].name, type_of(&table->columns[at]), NULL);
    for (int64_t start = 0, count = table->rows / table->appends; ok && start < table->rows; start += count) {
        plait_writer_rows rows[COLUMNS];
        for (int at = 0; at < COLUMNS; at++) {
            const column *source = &table->columns[at];
            rows[at] = (plait_writer_rows){.size = sizeof *rows,
                                           .path = source->name,
                                           .count = count,
                                           .values = source->values + start * source->size};
        }
        ok = !plait_writer_append_many(writer, COLUMNS, rows);
    }
    ok = ok && !plait_writer_commit(writer);
    if (!ok)
        fprintf(stderr, "%s\n", plait_context_error(context));
    plait_writer_destroy(writer);
    plait_context_destroy(context);
    return ok;
}
