/* A task queue on OpenMP threads, or in a forked process on threads of its own. */
#include "core/tasks.h"

#include "core/budget.h"
#include "core/fork.h"
#include "core/sizes.h"

#include <omp.h>
#include <pthread.h>

enum {
    MOST_LANES = 128
};

typedef struct queue {
    plait_context *context;
    const pl_tasks *tasks;
    int lanes;
    _Atomic int64_t taken[MOST_LANES];
    _Atomic int joined; /* new threads that have taken a number */
} queue;

int pl_worker_count(const plait_context *context) {
    return (int)pl_min(context->options.threads, 2 + context->options.memory / (4 * PL_MIB));
}

int64_t pl_worker_memory(const plait_context *context) {
    return pl_max(pl_budget(context, PL_FOR_WORKERS) / pl_worker_count(context), PL_MIB);
}

static bool is_pinned(const pl_tasks *tasks, int64_t task) {
    return tasks->is_pinned && tasks->is_pinned(tasks->state, task);
}

/* Worker 0 is the calling thread, the only one that may call back. */
static void run_task(plait_context *context, const pl_tasks *tasks, int worker, int64_t task) {
    tasks->run(tasks->state, worker, task);
    if (worker == 0)
        pl_progress_again(context);
}

static void work(queue *q, int worker) {
    plait_context *context = q->context;
    const pl_tasks *tasks = q->tasks;
    for (int64_t task = 0; worker == 0 && task < tasks->count && pl_ok(context); task++)
        if (is_pinned(tasks, task))
            run_task(context, tasks, worker, task);
    for (int turn = 0; turn < q->lanes; turn++) {
        int lane = (worker + turn) % q->lanes;
        int64_t first = tasks->count * lane / q->lanes, end = tasks->count * (lane + 1) / q->lanes;
        for (int64_t task = first + q->taken[lane]++; task < end && pl_ok(context); task = first + q->taken[lane]++)
            if (!is_pinned(tasks, task))
                run_task(context, tasks, worker, task);
    }
}

static void *join_in(void *state) {
    queue *q = state;
    work(q, ++q->joined);
    return NULL;
}

/* If a thread cannot be had, the others do its share. */
static void work_on_new_threads(queue *q, int workers) {
    pthread_t threads[MOST_LANES];
    int count = 0, wanted = (int)pl_min(pl_min(workers, q->tasks->count) - 1, MOST_LANES);
    while (count < wanted && !pthread_create(&threads[count], NULL, join_in, q))
        count++;
    work(q, 0);
    while (count > 0)
        pthread_join(threads[--count], NULL);
}

static void run_in_lanes(plait_context *context, int workers, int lanes, const pl_tasks *tasks) {
    queue q = {.context = context, .tasks = tasks, .lanes = lanes};
    if (workers == 1 || tasks->count <= 1) {
        work(&q, 0);
    } else if (pl_is_forked()) {
        /* OpenMP would wait for ever for the threads that the parent had. */
        work_on_new_threads(&q, workers);
    } else {
#pragma omp parallel num_threads(workers)
        work(&q, omp_get_thread_num());
    }
}

void pl_run_tasks(plait_context *context, const pl_tasks *tasks) {
    run_in_lanes(context, pl_worker_count(context), 1, tasks);
}

void pl_run_tasks_on(plait_context *context, int64_t most_workers, const pl_tasks *tasks) {
    run_in_lanes(context, (int)pl_clamp(most_workers, 1, pl_worker_count(context)), 1, tasks);
}

void pl_run_tasks_in_lanes(plait_context *context, const pl_tasks *tasks) {
    run_in_lanes(context, pl_worker_count(context), (int)pl_min(pl_worker_count(context), MOST_LANES), tasks);
}
