/* NAME.seq_cnt from NAME.seq: each run of one event goes to the rank that has the event, which adds them up. */
#include "key/match.h"
#include "sort/sorter.h"

typedef struct run {
    int64_t event, row, length;
} run;

enum {
    RUN_WORDS = sizeof(run) / sizeof(int64_t)
};

/* Collective. */
static plait_status send_runs(const pl_matching *job, const pl_key_group *group, pl_range numbers, pl_sorter *sorter) {
    plait_context *context = job->file->context;
    pl_records records = {context, job->spool, numbers, .words = 1};
    const int64_t *number = pl_records_next(&records);
    int64_t row = pl_own_block(context, pl_group_rows(group)).start, events = pl_group_rows(job->key->master);
    for (int64_t more = true; !pl_agree_max(context, &more) && more; more = number != NULL) {
        for (int64_t left = pl_sorter_batch(context, RUN_WORDS); number && left > 0; left--) {
            run found = {*number, row, 0};
            for (; number && *number == found.event; number = pl_records_next(&records))
                found.length++;
            row += found.length;
            pl_sorter_put(sorter, pl_block_owner(events, context->size, found.event), &found.event);
        }
        if (pl_sorter_send(sorter))
            break;
    }
    free(records.buffer.items);
    return pl_status(context);
}

/* Returns the rows counted. A group is in order if the runs of each event lie where the counts before them say, so
 * `starts` is given the least and the most that the first counted row would have to be. */
static int64_t add_up(const pl_matching *job, pl_sorter *sorter, pl_range *starts) {
    int64_t counted = 0;
    *starts = (pl_range){INT64_MAX, INT64_MIN};
    for (const run *next = (const run *)pl_sorter_next(sorter); next;) {
        int64_t pair[2] = {next->event, 0}, first_row = INT64_MAX, end_row = 0;
        for (; next && next->event == pair[0]; next = (const run *)pl_sorter_next(sorter)) {
            pair[1] += next->length;
            first_row = pl_min(first_row, next->row);
            end_row = pl_max(end_row, next->row + next->length);
        }
        starts->start = pl_min(starts->start, first_row - counted);
        counted += pair[1];
        starts->end = pl_max(starts->end, end_row - counted);
        pl_spool_append(job->spool, pair, sizeof pair);
    }
    return counted;
}

plait_status pl_count_events(pl_matching *job, const pl_key_group *group, pl_range numbers, bool *ordered) {
    plait_context *context = job->file->context;
    pl_sorter *sorter = pl_sorter_create(context, RUN_WORDS);
    if (!send_runs(job, group, numbers, sorter)) {
        pl_range starts;
        int64_t counted = add_up(job, sorter, &starts), before = counted;
        if (!pl_agree(context) && !pl_prefix_sum(context, &before, 1)) {
            int64_t disordered = counted && (starts.start != before || starts.end != before);
            pl_agree_max(context, &disordered);
            *ordered = !disordered;
        }
    }
    pl_sorter_destroy(sorter);
    return pl_status(context);
}
