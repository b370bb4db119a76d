/* Matching a file's rows to a master that fits in every rank's memory, with no messages but the reader's. */
#include "core/budget.h"
#include "key/match.h"

void pl_matching_progress(pl_matching *job, int64_t rows) {
    job->rows_read += rows;
    int64_t done = pl_min(job->rows_read * job->context->size, job->rows);
    pl_progress(job->context, "match", done * (int64_t)sizeof(int64_t), job->rows * (int64_t)sizeof(int64_t));
}

static int64_t rows_at_once(const plait_context *context, const pl_key_group *group) {
    int64_t row_size = (group->tuple.width + 1) * (int64_t)sizeof(int64_t);
    return pl_min(pl_budget(context, PL_FOR_KEY_ROWS) / row_size, pl_key_group_rows(group));
}

/* Collective. */
static plait_status index_master(const pl_matching *job, pl_key_index *index) {
    int64_t most = rows_at_once(job->context, job->master);
    pl_tuples tuples;
    pl_tuples_create(job->context, job->master, most, &tuples);
    pl_sweep sweep = pl_sweep_whole(job->keys->table, pl_matching_column(job, job->master), most);
    while (pl_sweep_next(&sweep, tuples.request_count, tuples.requests))
        pl_key_index_add(index, &tuples, sweep.window);
    free(tuples.values);
    return pl_status(job->context);
}

/* Collective. */
static plait_status match_group(pl_matching *job, pl_key_index *index, const pl_key_group *group) {
    int64_t most = rows_at_once(job->context, group);
    int64_t *events = pl_allocate(job->context, most, sizeof *events);
    pl_tuples tuples;
    pl_tuples_create(job->context, group, most, &tuples);
    pl_sweep sweep = pl_sweep_blocks(job->keys->table, pl_matching_column(job, group), most);
    while (pl_sweep_next(&sweep, tuples.request_count, tuples.requests)) {
        if (!pl_key_index_match(index, group, &tuples, sweep.window, events))
            pl_spool_append(job->spool, events, pl_length(sweep.window) * (int64_t)sizeof *events);
        pl_matching_progress(job, pl_length(sweep.window));
    }
    free(tuples.values);
    free(events);
    return pl_status(job->context);
}

plait_status pl_match_by_index(pl_matching *job) {
    pl_key_index index;
    pl_key_index_create(&job->keys->file, job->master, &index);
    plait_status status = index_master(job, &index);
    for (int64_t at = 0; at < job->groups.count && !status; at++)
        status = match_group(job, &index, job->groups.items[at]);
    pl_key_index_destroy(&index);
    return status;
}
