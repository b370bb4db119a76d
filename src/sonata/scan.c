/* Finding the edges of nodes without an index, in one pass that all ranks share.
 *
 * Window by window, each rank reads a block of node ids. The ids in the window are divided among the ranks, and both
 * the runs of edges and the ranks' questions go to the rank that has their id, which answers. */
#include "sonata/population.h"

#include "core/budget.h"
#include "core/radix.h"
#include "exchange/mail.h"
#include "table/read/sweep.h"

enum {
    BYTES_PER_EDGE = 128 /* its id, and at worst a run that is sent, received, sorted and answered */
};

typedef struct question {
    pl_range nodes;
    int64_t rank;
} question;

typedef struct scan {
    plait_context *context;
    const plait_selection *nodes;
    pl_range wanted; /* spans all ranks' nodes */
    pl_range met;    /* spans the wanted nodes in the window */
    PL_LIST(pl_edge_run) runs;
    pl_mail run_mail, question_mail;
} scan;

/* Collective. An empty range leaves the others' span as it is. */
static plait_status span_all_ranks(plait_context *context, pl_range *range) {
    int64_t ends[] = {pl_length(*range) ? -range->start : -INT64_MAX, pl_length(*range) ? range->end : 0};
    plait_status status = pl_allreduce(context, ends, PL_COUNT(ends), MPI_MAX);
    *range = (pl_range){-ends[0], ends[1]};
    return status;
}

static int home_of(const scan *s, int64_t node) {
    return pl_block_owner(pl_length(s->met), s->context->size, node - s->met.start);
}

static void collect_runs(scan *s, pl_range rows, const int64_t *ids) {
    s->runs.count = 0;
    for (int64_t edge = rows.start; edge < rows.end && pl_ok(s->context);) {
        pl_edge_run run = pl_edge_run_at(rows, ids, edge);
        if (run.node >= s->wanted.start && run.node < s->wanted.end)
            PL_PUSH(s->context, &s->runs, run);
        edge = run.edges.end;
    }
    pl_sort_records(s->context, s->runs.items, s->runs.count, sizeof(pl_edge_run));
    s->met =
        s->runs.count ? (pl_range){s->runs.items[0].node, s->runs.items[s->runs.count - 1].node + 1} : (pl_range){0};
}

static void post(scan *s) {
    plait_context *context = s->context;
    for (int64_t i = 0; i < s->runs.count && pl_ok(context); i++) {
        pl_put(context, &s->run_mail.outgoing, &s->runs.items[i], sizeof(pl_edge_run));
        pl_mail_address(context, &s->run_mail, home_of(s, s->runs.items[i].node));
    }
    for (int64_t i = 0; i < s->nodes->count && pl_ok(context); i++) {
        pl_range nodes = pl_overlap(s->nodes->ranges[i], s->met);
        if (!pl_length(nodes))
            continue;
        for (int rank = home_of(s, nodes.start), last = home_of(s, nodes.end - 1); rank <= last; rank++) {
            pl_put(context, &s->question_mail.outgoing, &(question){nodes, context->rank}, sizeof(question));
            pl_mail_address(context, &s->question_mail, rank);
        }
    }
}

static void answer(scan *s) {
    pl_mail *mail = &s->question_mail;
    pl_edge_run *runs = (pl_edge_run *)s->run_mail.received.items;
    int64_t count = s->run_mail.received.count / (int64_t)sizeof *runs;
    pl_sort_records(s->context, runs, count, sizeof *runs);
    for (pl_cursor questions = pl_mail_cursor(mail); questions.left > 0 && pl_ok(s->context);) {
        const question *asked = pl_take(&questions, sizeof *asked);
        int64_t first = PL_SEARCH(at, 0, count, runs[at].node >= asked->nodes.start);
        for (int64_t i = first; i < count && runs[i].node < asked->nodes.end; i++)
            pl_put(s->context, &mail->outgoing, &runs[i].edges, sizeof(pl_range));
        pl_mail_address(s->context, mail, (int)asked->rank);
    }
}

static plait_status match_window(scan *s, pl_ranges *edges) {
    if (span_all_ranks(s->context, &s->met))
        return pl_status(s->context);
    post(s);
    if (pl_mail_send(s->context, &s->run_mail) || pl_mail_send(s->context, &s->question_mail))
        return pl_status(s->context);
    answer(s);
    if (pl_mail_send(s->context, &s->question_mail))
        return pl_status(s->context);
    for (pl_cursor found = pl_mail_cursor(&s->question_mail); found.left > 0;)
        pl_ranges_add(s->context, edges, *(const pl_range *)pl_take(&found, sizeof(pl_range)));
    return PLAIT_OK;
}

plait_status pl_population_scan(plait_population *population, const pl_dataset *ids, const plait_selection *nodes,
                                pl_ranges *edges) {
    plait_context *context = population->context;
    int64_t most = pl_round_up(pl_budget(context, PL_FOR_EDGE_SCAN) / BYTES_PER_EDGE, pl_max(ids->spec->chunk[0], 1));
    pl_sweep sweep = pl_sweep_stripes(population->table, ids, most);
    int64_t *values = pl_allocate(context, sweep.height, sizeof *values);
    pl_request request = {ids->path, pl_type_native(PLAIT_TYPE_INT64), .values = values};
    scan s = {context, nodes, .wanted = {nodes->count ? nodes->ranges[0].start : 0, nodes->end}};
    span_all_ranks(context, &s.wanted);
    while (pl_length(s.wanted) && pl_sweep_next(&sweep, 1, &request)) {
        collect_runs(&s, sweep.window, values);
        if (match_window(&s, edges))
            break;
    }
    free(values);
    free(s.runs.items);
    pl_mail_clear(&s.run_mail);
    pl_mail_clear(&s.question_mail);
    return pl_agree(context);
}
