/* The steps of the Graph500 benchmark, and what they hand each other. Vertices are dealt to the ranks in turn. */
#ifndef GRAPH500_H
#define GRAPH500_H

#include <plait/exchange.h>
#include <stdbool.h>

enum {
    EDGE_FACTOR = 16,
    MOST_SEARCHES = 64,
    UNREACHED = -1
};

typedef struct graph_job {
    plait_context *context;
    int rank, ranks, scale;
    int64_t own_vertices;
} graph_job;

static inline int owner_of(const graph_job *job, int64_t vertex) {
    return (int)(vertex % job->ranks);
}

static inline int64_t index_of(const graph_job *job, int64_t vertex) {
    return vertex / job->ranks;
}

static inline int64_t vertex_at(const graph_job *job, int64_t index) {
    return index * job->ranks + job->rank;
}

/* job.c: these end the whole job if they fail. Memory comes zeroed. */
void *allocate(int64_t count, size_t size);
void check(const graph_job *job, plait_status status);
/* Sends `count` items of `width` numbers each to the owners of their first numbers, or nowhere if that is negative.
 * Returns what arrives, and the plan. The caller frees both. */
int64_t *send_to_owners(const graph_job *job, int64_t count, int width, const int64_t *items, plait_plan **plan);
int64_t sum_over_ranks(int64_t value);

/* edges.c: this rank's share of the input. Edge i joins ends[2i] and ends[2i + 1]. */
typedef struct edge_list {
    int64_t count, *ends;
} edge_list;

/* A one-to-one map of the vertices, different for each `key`. */
int64_t shuffled_vertex(int scale, uint64_t key, int64_t vertex);
plait_status write_edges(const graph_job *job, const char *path);
plait_status read_edges(const graph_job *job, const char *path, edge_list *edges);

/* search.c: the neighbours of own vertex i are those from starts[i] up to starts[i + 1]. */
typedef struct adjacency {
    int64_t *starts, *neighbours;
    int64_t *queue, *visits; /* room for a search */
} adjacency;

adjacency build_graph(const graph_job *job, const edge_list *edges);
void free_graph(adjacency *graph);
/* Returns how many it found: fewer than MOST_SEARCHES only in a tiny graph. */
int choose_roots(const graph_job *job, const adjacency *graph, int64_t *roots);
void search(const graph_job *job, const adjacency *graph, int64_t root, int64_t *parents);

/* validate.c: one plan, from the ends of the input edges to their owners, serves every search. */
typedef struct validator {
    const edge_list *edges;
    plait_plan *plan;
    int64_t *asked; /* own vertices, once for each edge that ends there */
} validator;

/* Returns the number of input edges in the root's component, or -1 on all ranks if `parents` is no search tree. */
int64_t validate(const graph_job *job, const validator *judge, int64_t root, const int64_t *parents);

/* report.c */
typedef struct results {
    int count;
    double construction_seconds, seconds[MOST_SEARCHES], edges[MOST_SEARCHES];
} results;

void print_report(const graph_job *job, const results *measured);

#endif
