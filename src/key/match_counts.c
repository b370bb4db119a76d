/* Counting a file's matched rows. Consecutive rows of one event go as one record to the rank that has the event, and
 * are sorted there. So the cost follows the group's rows, and not the master's. */
#include "key/match.h"
#include "sort/sorter.h"

/* The words of a record. */
enum {
    EVENT,
    ROWS,
    WORDS
};

/* The events of one rank's rows. */
typedef struct event_order {
    int64_t first, last; /* INT64_MAX and 0 if it has none */
    int64_t descends;
} event_order;

/* Collective. */
static plait_status send_records(const pl_matching *job, pl_range numbers, pl_sorter *sorter, event_order *order) {
    plait_context *context = job->context;
    pl_records rows = {context, job->spool, numbers, .words = 1};
    const int64_t *event = pl_records_next(&rows);
    *order = (event_order){.first = event ? *event : INT64_MAX};
    for (int64_t more = true; !pl_agree_max(context, &more) && more; more = event != NULL) {
        for (int64_t left = pl_sorter_batch(context, WORDS); event && left > 0; left--) {
            int64_t record[WORDS] = {[EVENT] = *event};
            for (; event && *event == record[EVENT]; event = pl_records_next(&rows))
                record[ROWS]++;
            order->descends |= record[EVENT] < order->last;
            order->last = record[EVENT];
            pl_sorter_put(sorter, pl_block_owner(pl_key_group_rows(job->master), context->size, record[EVENT]), record);
        }
        if (pl_sorter_send(sorter))
            break;
    }
    free(rows.buffer.items);
    return pl_status(context);
}

static void add_up(const pl_matching *job, pl_sorter *sorter) {
    for (const int64_t *record = pl_sorter_next(sorter); record;) {
        int64_t pair[WORDS] = {[EVENT] = record[EVENT]};
        for (; record && record[EVENT] == pair[EVENT]; record = pl_sorter_next(sorter))
            pair[ROWS] += record[ROWS];
        pl_spool_append(job->spool, pair, sizeof pair);
    }
}

static bool all_ascend(const event_order *orders, int ranks) {
    int64_t last = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (orders[rank].descends || orders[rank].first < last)
            return false;
        last = pl_max(last, orders[rank].last);
    }
    return true;
}

plait_status pl_count_matched_rows(const pl_matching *job, pl_range numbers, bool *ascends) {
    plait_context *context = job->context;
    pl_sorter *sorter = pl_sorter_create(context, WORDS);
    event_order *orders = pl_allocate(context, context->size, sizeof *orders), own;
    if (!send_records(job, numbers, sorter, &own)) {
        orders[context->rank] = own;
        *ascends = !pl_allgather(context, orders, sizeof own) && all_ascend(orders, context->size);
        add_up(job, sorter);
        pl_agree(context);
    }
    pl_sorter_destroy(sorter);
    free(orders);
    return pl_status(context);
}
