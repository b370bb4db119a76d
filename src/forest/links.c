/* Lists links as runs, or one by one. */
#include "forest/links.h"

enum {
    SHORTEST_USEFUL_RUN = 8 /* links; below it on average, going one by one is faster */
};

static bool starts_run(const int64_t *roots, const int64_t *leaves, int64_t at) {
    return !at || roots[at] != roots[at - 1] + 1 || (leaves && leaves[at] != leaves[at - 1] + 1);
}

static void list_runs(const int64_t *roots, const int64_t *leaves, pl_links *links) {
    for (int64_t at = 0; at < links->count; at++) {
        if (starts_run(roots, leaves, at))
            links->runs[links->run_count++] = (pl_link_run){.starts = {roots[at], leaves ? leaves[at] : 0, at}};
        links->runs[links->run_count - 1].count++;
    }
}

static uint32_t *narrowed(plait_context *context, pl_arena *memory, int64_t count, const int64_t *places) {
    uint32_t *narrow = places ? pl_arena_allocate(context, memory, count, sizeof *narrow) : NULL;
    for (int64_t at = 0; narrow && at < count; at++)
        narrow[at] = (uint32_t)places[at];
    return narrow;
}

pl_links pl_links_of(plait_context *context, pl_arena *memory, int64_t count, const int64_t *roots,
                     const int64_t *leaves) {
    pl_links links = {.count = count};
    int64_t run_count = 0, last = 0;
    for (int64_t at = 0; at < count; at++) {
        run_count += starts_run(roots, leaves, at);
        last = pl_max(last, pl_max(roots[at], leaves ? leaves[at] : 0));
    }
    if (run_count > 1 && count < run_count * SHORTEST_USEFUL_RUN && last <= UINT32_MAX) {
        links.places[PL_AT_ROOTS] = narrowed(context, memory, count, roots);
        links.places[PL_AT_LEAVES] = narrowed(context, memory, count, leaves);
    } else if ((links.runs = pl_arena_allocate(context, memory, run_count, sizeof *links.runs))) {
        list_runs(roots, leaves, &links);
    }
    return links;
}
