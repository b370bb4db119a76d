/* What a forest holds, shared by the files of this layer only.
 *
 * A plan takes leaves to their roots' ranks, so a reduction runs it forward and a broadcast in reverse. The plan packs
 * and unpacks the leaves. At the other end the items lie in the stage, a part for each rank, and links lead from there
 * to the roots. A reduction follows them only when all parts have arrived, which fixes its order.
 *
 * The stage is passed by where it can be: a broadcast sends a run of roots from the caller's array, and a rank's links
 * to its own leaves go from array to array. If a call might then read what it has written, all goes through the stage.
 */
#ifndef PL_FOREST_STATE_H
#define PL_FOREST_STATE_H

#include "core/collective.h"
#include "exchange/plan.h"
#include "forest/links.h"

/* A rank with leaves of this rank's roots. */
typedef struct pl_branch {
    pl_links links;
    int64_t staged; /* where its part of the stage starts, in items */
} pl_branch;

/* A broadcast or a reduction. */
typedef struct pl_forest_call {
    bool reduces;
    plait_reduction reduction;
    plait_type type;
    int64_t item_size;
    const char *from; /* the roots of a broadcast, or the leaves of a reduction */
    char *to;
    pl_mover *mover;
    const char *missing; /* the name of a buffer that is needed and NULL */
    bool stages_all;
} pl_forest_call;

struct plait_forest {
    plait_context *context;
    int64_t serial;   /* tells it from the context's other forests */
    plait_plan *plan; /* drops the leaves of this rank's own roots */

    int branch_count;
    pl_branch *branches;           /* by rank */
    const pl_branch *own;          /* or NULL; its part comes last in the stage */
    const char **replies;          /* where a broadcast has the items for each of the other branches */
    pl_range root_span, leaf_span; /* from the first entry that is used to the last */
    bool shares_entries;           /* a leaf's position is also the index of a root that has leaves */
    int64_t largest_count;         /* of entries in either array or the stage, on any rank */

    char *stage;
    int64_t staged_count;
    int64_t staged_size; /* of the largest items so far, which is the same on all ranks; -1 at first */

    bool active;
    pl_forest_call call;
    pl_arena memory;
};

#endif
