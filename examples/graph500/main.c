/* The Graph500 breadth-first search benchmark, on plait's files and exchanges. */
#include "graph500.h"

#include <inttypes.h>
#include <plait/file.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_SCALE = 48, /* the edge file has that many bits for a vertex */
    EXIT_USAGE = 2
};

static const char usage[] =
    "usage: graph500 SCALE EDGEFILE [TREEFILE]\n"
    "Writes a graph of 2^SCALE vertices (SCALE from 1 to 48) to EDGEFILE, reads it back, and runs and validates\n"
    "64 searches. TREEFILE gets each search's parents, as 2^SCALE 64-bit integers. Existing files are replaced.\n";

static double time_together(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

static plait_status write_tree(const graph_job *job, plait_file *file, int number, const int64_t *parents) {
    int64_t *vertices = allocate(job->own_vertices, sizeof *vertices), size = sizeof *parents;
    for (int64_t index = 0; index < job->own_vertices; index++)
        vertices[index] = vertex_at(job, index);
    plait_status status =
        plait_file_write_rows(file, number * size << job->scale, size, job->own_vertices, vertices, parents);
    free(vertices);
    return status;
}

/* False, on all ranks, after a failure of plait's or a search that is not valid. `trees` may be NULL. */
static bool run_searches(const graph_job *job, const edge_list *edges, plait_file *trees, results *measured) {
    double start = time_together();
    adjacency graph = build_graph(job, edges);
    measured->construction_seconds = time_together() - start;

    validator judge = {.edges = edges};
    judge.asked = send_to_owners(job, 2 * edges->count, 1, edges->ends, &judge.plan);
    int64_t roots[MOST_SEARCHES], *parents = allocate(job->own_vertices, sizeof *parents);
    measured->count = choose_roots(job, &graph, roots);
    bool good = true;
    for (int at = 0; at < measured->count && good; at++) {
        start = time_together();
        search(job, &graph, roots[at], parents);
        measured->seconds[at] = time_together() - start;
        measured->edges[at] = (double)validate(job, &judge, roots[at], parents);
        if (measured->edges[at] < 0 && job->rank == 0)
            (void)fprintf(stderr, "graph500: the search from vertex %" PRId64 " is not valid\n", roots[at]);
        good = measured->edges[at] >= 0 && !(trees && write_tree(job, trees, at, parents));
    }
    free(parents);
    free(judge.asked);
    plait_plan_destroy(judge.plan);
    free_graph(&graph);
    return good;
}

static int run(graph_job *job, const char *edge_path, const char *tree_path) {
    edge_list edges = {0};
    results measured = {0};
    plait_file *trees = NULL;
    plait_file_options options = {.size = sizeof options, .replace = 1};
    bool good = !plait_context_create(MPI_COMM_WORLD, NULL, &job->context) && !write_edges(job, edge_path) &&
                !read_edges(job, edge_path, &edges) &&
                !(tree_path && plait_file_create(job->context, tree_path, &options, &trees)) &&
                run_searches(job, &edges, trees, &measured) && !(trees && plait_file_commit(trees));
    if (job->rank == 0 && good)
        print_report(job, &measured);
    else if (job->rank == 0 && *plait_context_error(job->context))
        (void)fprintf(stderr, "graph500: %s\n", plait_context_error(job->context));
    plait_file_destroy(trees);
    free(edges.ends);
    plait_context_destroy(job->context);
    return good && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The scale, or 0 if the arguments are wrong. */
static int read_arguments(int argc, char **argv) {
    if (argc < 3 || argc > 4 || (argc == 4 && !strcmp(argv[2], argv[3])))
        return 0;
    char *end = NULL;
    long scale = strtol(argv[1], &end, 10);
    return !*end && scale > 0 && scale <= LARGEST_SCALE ? (int)scale : 0;
}

int main(int argc, char **argv) {
    int provided = 0, code = EXIT_USAGE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    graph_job job = {.scale = read_arguments(argc, argv)};
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    job.own_vertices = (((int64_t)1 << job.scale) + job.ranks - 1 - job.rank) / job.ranks;
    if (job.scale)
        code = run(&job, argv[2], argv[3]);
    else if (job.rank == 0)
        (void)fputs(usage, stderr);
    MPI_Finalize();
    return code;
}
