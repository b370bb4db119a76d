/* The links between this rank's roots and the leaves of one rank, and the loops that move values along them. */
#ifndef PL_FOREST_LINKS_H
#define PL_FOREST_LINKS_H

#include "core/memory.h"

#include <plait/forest.h>

/* The arrays in which a link has a place. */
typedef enum pl_link_end {
    PL_AT_ROOTS,
    PL_AT_LEAVES, /* only if they are this rank's */
    PL_AT_STAGE,  /* one item for each link, in order */
    PL_LINK_ENDS
} pl_link_end;

/* Links that are consecutive at all ends. */
typedef struct pl_link_run {
    int64_t starts[PL_LINK_ENDS], count;
} pl_link_run;

/* Has either `runs` or `places`, whichever moves faster. */
typedef struct pl_links {
    int64_t count, run_count;
    pl_link_run *runs;
    uint32_t *places[PL_AT_STAGE];
} pl_links;

/* Link i joins root roots[i] and leaf leaves[i]. `leaves` is NULL for another rank's. */
pl_links pl_links_of(plait_context *context, pl_arena *memory, int64_t count, const int64_t *roots,
                     const int64_t *leaves);

/* Takes an item of `size` bytes along each link in turn. What is read must not overlap what is written. */
typedef void pl_mover(const pl_links *links, int64_t size, pl_link_end from_end, const char *from, pl_link_end to_end,
                      char *to);

pl_mover pl_links_copy;

/* The mover that combines items into roots, or NULL if the type has no such reduction. */
pl_mover *pl_links_reducer(plait_reduction reduction, plait_type type);

#endif
