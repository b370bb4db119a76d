/* Computing one edge index, wherever the node ids come from and whichever file gets it. */
#ifndef PL_SONATA_INDEXING_H
#define PL_SONATA_INDEXING_H

#include "table/edit.h"

static const int64_t PL_MOST_NODES = (int64_t)1 << 48;

/* A column of node ids. The ranks read runs of it that follow one another. */
typedef struct pl_node_ids {
    const char *path; /* for messages */
    int64_t rows;
    pl_range mine;
    int64_t chunk; /* the rows that are best read together; may be 0 */
    void *state;
    /* Collective; a failure may wait for the next agreement. `rows` are some of `mine`, or none. */
    void (*read)(void *state, pl_range rows, int64_t *ids);
} pl_node_ids;

/* One direction of one population. */
typedef struct pl_edge_index {
    const char *path;    /* of its group */
    int64_t nodes;       /* that it has a row for; 0 for as many as the ids need */
    int64_t least_nodes; /* in that case */
    bool has_other_spelling;
    const char *advice; /* for an id that is too high to be believed */
} pl_edge_index;

/* Collective; agrees first and last. Adds the index's two datasets to the edit, but not their group. */
plait_status pl_add_edge_index(pl_edit *edit, const pl_edge_index *index, const pl_node_ids *ids);

#endif
