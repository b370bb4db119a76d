/* What the ranks of a node share, and so how many threads each should run. */
#ifndef PL_CORE_NODE_H
#define PL_CORE_NODE_H

#include "core/context.h"

enum {
    PL_MOST_THREADS = 4096
};

typedef struct pl_node {
    int ranks;   /* of the context, on this node */
    int cores;   /* this rank's share of those that it may run on */
    int quota;   /* its share of its cgroups' CPU time, in cores; INT_MAX if there is no limit */
    int threads; /* OMP_NUM_THREADS, or else the lesser of the two */
} pl_node;

/* Collective. `process` is a folder like /proc/self. */
pl_node pl_survey_node(plait_context *context, const char *process);

#endif
