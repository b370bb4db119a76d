/* A task queue on OpenMP threads. */
#include "core/tasks.h"

#include "core/budget.h"
#include "core/sizes.h"

#include <omp.h>

enum {
    MOST_LANES = 128
};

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

static void run_in_lanes(plait_context *context, int workers, int lanes, const pl_tasks *tasks) {
    _Atomic int64_t taken[MOST_LANES] = {0};
#pragma omp parallel num_threads(workers) if (tasks->count > 1)
    {
        int worker = omp_get_thread_num();
        for (int64_t task = 0; worker == 0 && task < tasks->count && pl_ok(context); task++)
            if (is_pinned(tasks, task))
                run_task(context, tasks, worker, task);
        for (int turn = 0; turn < lanes; turn++) {
            int lane = (worker + turn) % lanes;
            int64_t first = tasks->count * lane / lanes, end = tasks->count * (lane + 1) / lanes;
            for (int64_t task = first + taken[lane]++; task < end && pl_ok(context); task = first + taken[lane]++)
                if (!is_pinned(tasks, task))
                    run_task(context, tasks, worker, task);
        }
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
