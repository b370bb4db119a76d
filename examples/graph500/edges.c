/* The Kronecker generator and the edge file. An edge depends on its index alone, so the ranks cannot change the file.
 */
#include "graph500.h"

#include <plait/file.h>
#include <stdlib.h>

enum {
    LABEL_KEY = 1,
    SHUFFLE_ROUNDS = 4,
    DRAWS_PER_EDGE = 64
};

/* The record of the Graph500 reference code: two 48-bit vertices. */
typedef struct packed_edge {
    uint32_t low[2], high;
} packed_edge;

/* Number `counter` of the SplitMix64 sequence. */
static uint64_t random_bits(uint64_t counter) {
    uint64_t bits = (counter + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27U) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31U;
}

/* Each step can be undone: adding, multiplying by an odd number, and folding the high half into the low. */
int64_t shuffled_vertex(int scale, uint64_t key, int64_t vertex) {
    uint64_t label = (uint64_t)vertex, mask = ((uint64_t)1 << (unsigned)scale) - 1;
    for (uint64_t round = 0; round < SHUFFLE_ROUNDS; round++) {
        uint64_t bits = random_bits(~(key * SHUFFLE_ROUNDS + round));
        label = (label + (bits >> 16U)) * (bits | 1U) & mask;
        label ^= label >> ((unsigned)scale + 1) / 2;
    }
    return (int64_t)label;
}

static packed_edge make_edge(int scale, int64_t index) {
    int64_t row = 0, column = 0;
    for (int level = 0; level < scale; level++) {
        uint64_t percent = random_bits((uint64_t)(index * DRAWS_PER_EDGE + level)) % 100;
        int quadrant = (percent >= 57) + (percent >= 57 + 19) + (percent >= 57 + 19 + 19);
        row = 2 * row + quadrant / 2;
        column = 2 * column + quadrant % 2;
    }
    uint64_t first = (uint64_t)shuffled_vertex(scale, LABEL_KEY, row);
    uint64_t second = (uint64_t)shuffled_vertex(scale, LABEL_KEY, column);
    return (packed_edge){{(uint32_t)first, (uint32_t)second}, (uint32_t)(first >> 32U | second >> 32U << 16U)};
}

static int64_t first_edge(const graph_job *job, int rank) {
    return plait_block_start((int64_t)EDGE_FACTOR << job->scale, job->ranks, rank);
}

plait_status write_edges(const graph_job *job, const char *path) {
    int64_t first = first_edge(job, job->rank), count = first_edge(job, job->rank + 1) - first;
    packed_edge *records = allocate(count, sizeof *records);
    for (int64_t at = 0; at < count; at++)
        records[at] = make_edge(job->scale, first + at);
    plait_file *file = NULL;
    plait_file_options options = {.size = sizeof options, .replace = 1};
    plait_status status = plait_file_create(job->context, path, &options, &file);
    if (!status)
        status = plait_file_write_ordered(file, 0, count * (int64_t)sizeof *records, records, NULL);
    if (!status)
        status = plait_file_commit(file);
    plait_file_destroy(file);
    free(records);
    return status;
}

plait_status read_edges(const graph_job *job, const char *path, edge_list *edges) {
    edges->count = first_edge(job, job->rank + 1) - first_edge(job, job->rank);
    edges->ends = allocate(2 * edges->count, sizeof *edges->ends);
    packed_edge *records = allocate(edges->count, sizeof *records);
    plait_file *file = NULL;
    plait_status status = plait_file_open(job->context, path, PLAIT_FILE_READ, NULL, &file);
    if (!status)
        status = plait_file_read_ordered(file, 0, edges->count * (int64_t)sizeof *records, records, NULL);
    for (int64_t at = 0; at < edges->count && !status; at++) {
        edges->ends[2 * at] = (int64_t)(records[at].high & UINT16_MAX) << 32 | records[at].low[0];
        edges->ends[2 * at + 1] = (int64_t)(records[at].high >> 16U) << 32 | records[at].low[1];
    }
    plait_file_destroy(file);
    free(records);
    return status;
}
