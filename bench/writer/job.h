/* The table that the writer's benchmark stores, through plait or through parallel HDF5. */
#ifndef BENCH_WRITER_JOB_H
#define BENCH_WRITER_JOB_H

#include <stdbool.h>
#include <stdint.h>

enum {
    COLUMNS = 100
};

typedef struct column {
    char name[16];
    int size; /* of an element */
    bool is_float;
    char *values;
} column;

typedef struct job {
    const char *path;
    int rank, ranks;
    int64_t rows;    /* on each rank */
    int64_t appends; /* plait: divides `rows` */
    bool shuffle;    /* HDF5 */
    column columns[COLUMNS];
} job;

/* Collective. Returns once the file is synced and closed; false after printing a failure. */
bool write_table(const job *table);

#endif
