/* What the ranks of a node share, and so how many threads each should run. */
#ifndef PL_CORE_NODE_H
#define PL_CORE_NODE_H

#include "core/context.h"

enum {
    PL_MOST_THREADS = 4096,
    PL_MOST_QUOTAS = 8
};

typedef struct pl_quota {
    int group; /* not negative, and equal for the processes of a node that share this quota */
    int cores; /* rounded up */
} pl_quota;

typedef struct pl_quotas {
    int count;
    pl_quota items[PL_MOST_QUOTAS]; /* the outermost group's first */
} pl_quotas;

/* The CPU quotas of a process's control groups, in version 1 or 2. `process` is a folder like /proc/self. What cannot
 * be read sets no quota. */
pl_quotas pl_cgroup_quotas(const char *process);

typedef struct pl_node {
    int ranks;   /* of the context, on this node */
    int cores;   /* this rank's share of those that it may run on */
    int quota;   /* its share of its cgroups' CPU time, in cores; INT_MAX if there is no limit */
    int threads; /* OMP_NUM_THREADS, or else the lesser of the two */
} pl_node;

/* Collective. `process` is a folder like /proc/self. */
pl_node pl_survey_node(plait_context *context, const char *process);

#endif
