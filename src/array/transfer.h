/* Moving a pattern's elements between memory and a file on one rank, now or on a thread. */
#ifndef PL_ARRAY_TRANSFER_H
#define PL_ARRAY_TRANSFER_H

#include "array/file.h"
#include "array/pattern.h"
#include "file/handle.h"

#include <pthread.h>

/* An array in a file, and the way that its elements go. */
typedef struct pl_passage {
    pl_handle *handle;
    bool writing;
    int64_t offset;
    pl_conversion conversion; /* `convert` may be NULL; `stored_size` is always set */
} pl_passage;

/* Not collective. One call of the back end for each contiguous piece. */
plait_status pl_move_directly(const pl_passage *passage, const pl_pattern *pattern);

/* pl_move_directly on a thread. It has a context of its own, as the caller goes on using the real one. */
typedef struct pl_errand {
    plait_context context;
    pl_handle handle;
    pl_passage passage;
    pl_pattern pattern;
    pthread_t thread;
    bool running;
} pl_errand;

/* Not collective. POSIX back end only. The pattern's rows and values must last until the end. */
void pl_errand_start(pl_errand *errand, const pl_passage *passage, const pl_pattern *pattern);
/* Waits, and passes the errand's failure and counts on to `handle` and its context, unless that is NULL. */
void pl_errand_end(pl_errand *errand, pl_handle *handle);

#endif
