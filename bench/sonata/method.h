/* The ways of reading edge attributes that the benchmark compares. */
#ifndef METHOD_H
#define METHOD_H

#include <stdint.h>

enum {
    ATTRIBUTES = 8 /* a0 to a7 of the population "default", all float32 */
};

/* Ascending pairs of rows. */
typedef struct edge_list {
    int64_t count, rows;
    const int64_t *ranges;
} edge_list;

/* Each opens the file, reads every attribute of this rank's edges and closes the file. Nonzero is a failure. */
int read_in_blocks(const char *path, const edge_list *edges, float *const *values);
int read_collectively(const char *path, const edge_list *edges, float *const *values);

#endif
