/* The CPU quotas of this process's control groups, in version 1 or 2. */
#ifndef PL_CORE_CGROUP_H
#define PL_CORE_CGROUP_H

enum {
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

/* `process` is a folder like /proc/self. What cannot be read sets no quota. */
pl_quotas pl_cgroup_quotas(const char *process);

#endif
