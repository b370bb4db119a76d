/* The ways of exchanging items that the benchmark compares. */
#ifndef METHODS_H
#define METHODS_H

#include <plait/exchange.h>

typedef struct workload {
    plait_context *context;
    int ranks, count, item_size;
    int *destinations;
    char *send, *receive;
} workload;

typedef struct method {
    const char *name;
    void *(*plan)(const workload *work);
    void (*exchange)(void *plan, const workload *work);
    void (*destroy)(void *plan);
} method;

/* plait comes first. */
extern const method methods[];
extern const int method_count;
/* Has only `exchange`, which is one memcpy. */
extern const method plain_copy;

/* These end the job on failure. */
void require(int holds, const char *otherwise);
void *allocate(size_t count, size_t size);

#endif
