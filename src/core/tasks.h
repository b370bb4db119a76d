/* Sharing independent tasks among this rank's threads. */
#ifndef PL_CORE_TASKS_H
#define PL_CORE_TASKS_H

#include "core/context.h"

typedef struct pl_tasks {
    void *state;
    int64_t count;
    /* `worker` is below pl_worker_count, and 0 on the calling thread. */
    void (*run)(void *state, int worker, int64_t task);
    /* Whether a task must run on the calling thread; NULL if none must. Asked on any thread. */
    bool (*is_pinned)(void *state, int64_t task);
} pl_tasks;

/* The threads that the options ask for, as far as the memory budget gives each room to work. */
int pl_worker_count(const plait_context *context);

/* The bytes that one of a worker's few scratch buffers should stay under. */
int64_t pl_worker_memory(const plait_context *context);

/* Whether the budget has room for only one thread's copy of a buffer. */
static inline bool pl_is_too_large_for_workers(const plait_context *context, int64_t size) {
    return size > 2 * pl_worker_memory(context);
}

/* Runs the tasks, roughly in order, until the context holds a failure. */
void pl_run_tasks(plait_context *context, const pl_tasks *tasks);
/* The same on at most so many workers, but at least one, for tasks that each need much memory. */
void pl_run_tasks_on(plait_context *context, int64_t most_workers, const pl_tasks *tasks);
/* For tasks that gain from what the one before left with its worker. Each worker has a lane of consecutive tasks, and
 * then helps with the others'. */
void pl_run_tasks_in_lanes(plait_context *context, const pl_tasks *tasks);

#endif
