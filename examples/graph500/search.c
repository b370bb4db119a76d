/* The two timed kernels: building the graph, and a breadth-first search that makes one plan for each level. */
#include "graph500.h"

#include <stdlib.h>

enum {
    ROOT_KEY = 2
};

/* Gives each end's owner the pair (that end, the other). Loops are dropped. */
static int64_t *deliver_arcs(const graph_job *job, const edge_list *edges, int64_t *count) {
    int64_t *arcs = allocate(2 * edges->count, 2 * sizeof *arcs);
    for (int64_t end = 0; end < 2 * edges->count; end++) {
        int64_t near = edges->ends[end], far = edges->ends[end ^ 1];
        arcs[2 * end] = near == far ? -1 : near;
        arcs[2 * end + 1] = far;
    }
    plait_plan *plan = NULL;
    int64_t *own = send_to_owners(job, 2 * edges->count, 2, arcs, &plan);
    *count = plait_plan_received_count(plan);
    plait_plan_destroy(plan);
    free(arcs);
    return own;
}

adjacency build_graph(const graph_job *job, const edge_list *edges) {
    int64_t count = 0, *arcs = deliver_arcs(job, edges, &count);
    adjacency graph = {.starts = allocate(job->own_vertices + 1, sizeof(int64_t)),
                       .neighbours = allocate(count, sizeof(int64_t)),
                       .queue = allocate(job->own_vertices, sizeof(int64_t)),
                       .visits = allocate(count, 2 * sizeof(int64_t))};
    for (int64_t at = 0; at < count; at++)
        graph.starts[index_of(job, arcs[2 * at])]++;
    for (int64_t index = 0; index < job->own_vertices; index++)
        graph.starts[index + 1] += graph.starts[index];
    /* Filling each list from its end leaves its start behind. */
    for (int64_t at = 0; at < count; at++)
        graph.neighbours[--graph.starts[index_of(job, arcs[2 * at])]] = arcs[2 * at + 1];
    free(arcs);
    return graph;
}

void free_graph(adjacency *graph) {
    free(graph->starts);
    free(graph->neighbours);
    free(graph->queue);
    free(graph->visits);
}

int choose_roots(const graph_job *job, const adjacency *graph, int64_t *roots) {
    int count = 0;
    for (int64_t at = 0; at < (int64_t)1 << job->scale && count < MOST_SEARCHES; at++) {
        int64_t vertex = shuffled_vertex(job->scale, ROOT_KEY, at), index = index_of(job, vertex);
        if (sum_over_ranks(owner_of(job, vertex) == job->rank && graph->starts[index + 1] > graph->starts[index]))
            roots[count++] = vertex;
    }
    return count;
}

/* Lists the pair (neighbour, vertex) for each arc that leaves the frontier, and returns how many there are. */
static int64_t list_visits(const graph_job *job, const adjacency *graph, int64_t frontier_size) {
    int64_t count = 0;
    for (int64_t at = 0; at < frontier_size; at++) {
        int64_t index = graph->queue[at], vertex = vertex_at(job, index);
        for (int64_t arc = graph->starts[index]; arc < graph->starts[index + 1]; arc++, count++) {
            graph->visits[2 * count] = graph->neighbours[arc];
            graph->visits[2 * count + 1] = vertex;
        }
    }
    return count;
}

void search(const graph_job *job, const adjacency *graph, int64_t root, int64_t *parents) {
    for (int64_t index = 0; index < job->own_vertices; index++)
        parents[index] = UNREACHED;
    /* The search starts with the root visiting itself. */
    graph->visits[0] = graph->visits[1] = root;
    for (int64_t count = job->rank == 0; sum_over_ranks(count);) {
        plait_plan *plan = NULL;
        int64_t *visits = send_to_owners(job, count, 2, graph->visits, &plan), frontier_size = 0;
        for (int64_t at = 0, received = plait_plan_received_count(plan); at < received; at++) {
            int64_t index = index_of(job, visits[2 * at]);
            if (parents[index] == UNREACHED) {
                parents[index] = visits[2 * at + 1];
                graph->queue[frontier_size++] = index;
            }
        }
        plait_plan_destroy(plan);
        free(visits);
        count = list_visits(job, graph, frontier_size);
    }
}
