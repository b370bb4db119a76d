/* Checks a search from its parents and the input edges alone. Questions go forward over a plan, answers in reverse. */
#include "graph500.h"

#include <stdlib.h>

/* Gives the asker of each of the `asked` vertices its entry of `values`. */
static void answer(const graph_job *job, plait_plan *plan, const int64_t *asked, const int64_t *values,
                   int64_t *answers) {
    int64_t count = plait_plan_received_count(plan), *replies = allocate(count, sizeof *replies);
    for (int64_t at = 0; at < count; at++)
        replies[at] = values[index_of(job, asked[at])];
    check(job, plait_exchange_reverse(plan, sizeof *replies, replies, answers));
    free(replies);
}

static int64_t count_bad_parents(const graph_job *job, int64_t root, const int64_t *parents) {
    int64_t faults = owner_of(job, root) == job->rank && parents[index_of(job, root)] != root;
    for (int64_t index = 0; index < job->own_vertices; index++)
        faults += parents[index] < UNREACHED || parents[index] >= (int64_t)1 << job->scale;
    return faults;
}

/* A vertex lies one level below its parent. One whose parents never lead to the root stays UNREACHED. */
static int64_t *find_levels(const graph_job *job, int64_t root, const int64_t *parents) {
    int64_t *levels = allocate(job->own_vertices, sizeof *levels), *above = allocate(job->own_vertices, sizeof *above);
    for (int64_t index = 0; index < job->own_vertices; index++) {
        levels[index] = vertex_at(job, index) == root ? 0 : UNREACHED;
        above[index] = UNREACHED;
    }
    plait_plan *plan = NULL;
    int64_t *asked = send_to_owners(job, job->own_vertices, 1, parents, &plan), placed = 0;
    do {
        answer(job, plan, asked, levels, above);
        placed = 0;
        for (int64_t index = 0; index < job->own_vertices; index++)
            if (levels[index] == UNREACHED && above[index] != UNREACHED) {
                levels[index] = above[index] + 1;
                placed++;
            }
    } while (sum_over_ranks(placed));
    plait_plan_destroy(plan);
    free(asked);
    free(above);
    return levels;
}

/* Counts the edges that skip a level or leave the component, and adds those within it to `inside`. */
static int64_t count_bad_edges(const graph_job *job, const validator *judge, const int64_t *levels, int64_t *inside) {
    int64_t faults = 0, *at_ends = allocate(2 * judge->edges->count, sizeof *at_ends);
    answer(job, judge->plan, judge->asked, levels, at_ends);
    for (int64_t edge = 0; edge < judge->edges->count; edge++) {
        int64_t first = at_ends[2 * edge], second = at_ends[2 * edge + 1];
        faults += (first == UNREACHED) != (second == UNREACHED) || llabs(first - second) > 1;
        *inside += first != UNREACHED;
    }
    free(at_ends);
    return faults;
}

/* Counts the vertices that have a parent, but no level or no input edge to it. */
static int64_t count_bad_links(const graph_job *job, const validator *judge, const int64_t *parents,
                               const int64_t *levels) {
    int64_t end_count = 2 * judge->edges->count, asked_count = plait_plan_received_count(judge->plan), faults = 0;
    int64_t *far_ends = allocate(end_count, sizeof *far_ends), *neighbours = allocate(asked_count, sizeof *neighbours);
    bool *linked = allocate(job->own_vertices, sizeof *linked);
    for (int64_t end = 0; end < end_count; end++)
        far_ends[end] = judge->edges->ends[end ^ 1];
    check(job, plait_exchange(judge->plan, sizeof *far_ends, far_ends, neighbours));
    for (int64_t at = 0; at < asked_count; at++) {
        int64_t index = index_of(job, judge->asked[at]);
        linked[index] |= parents[index] == neighbours[at];
    }
    for (int64_t index = 0; index < job->own_vertices; index++)
        faults += parents[index] != UNREACHED && levels[index] != 0 && (levels[index] == UNREACHED || !linked[index]);
    free(far_ends);
    free(neighbours);
    free(linked);
    return faults;
}

int64_t validate(const graph_job *job, const validator *judge, int64_t root, const int64_t *parents) {
    if (sum_over_ranks(count_bad_parents(job, root, parents)))
        return -1;
    int64_t *levels = find_levels(job, root, parents), inside = 0;
    int64_t faults = count_bad_edges(job, judge, levels, &inside);
    faults += count_bad_links(job, judge, parents, levels);
    free(levels);
    return sum_over_ranks(faults) ? -1 : sum_over_ranks(inside);
}
