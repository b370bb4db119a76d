/* The memory budget: what each use may take of the context's `memory`.
 *
 * Each row is a ceiling. Uses that coexist are grouped, with their sum in 32nds of the budget, before any cap:
 *
 *     array transfer   32 = arrays
 *     concat           59 = reader 16 + store 28 + in place 3 + concat 4 + input blocks 8
 *     table read       62 = reader 16 + table read 46
 *     table write      45 = store 28 + in place 3 + table write 14
 *     extract         106 = table read 62 + store 28 + extract 8 + input blocks 8
 *     key add          86 = table read 62 + key add 24
 *     SONATA index     76 = table read 62 + sorter 8 + index 2 + added rows 4
 *
 * So the ceilings of a job add up to more than the budget. A job relies on few of them being reached together:
 * rounds, messages and scratch buffers are kept small to stay in the processor's cache, and a cache or a spool fills
 * only on inputs that need it. tests/core/local.c checks these sums. */
#include "core/budget.h"

#include "core/sizes.h"

#define NO_CAP INT64_MAX

/* One part in `parts` of the budget, and no more than `most` bytes. */
static const struct {
    int64_t parts, most;
} BUDGET[PL_USE_COUNT] = {
    /* Small on any but the least budgets, and left out of the sums. */
    [PL_FOR_EXCHANGE] = {4, 2 * PL_MIB},       /* a plan's scratch memory */
    [PL_FOR_READ_SPAN] = {16, PL_MIB},         /* one read call */
    [PL_FOR_PROBE] = {2, 4 * PL_MIB},          /* each of two buffers */
    [PL_FOR_HEADER_BLOCKS] = {32, 8 * PL_MIB}, /* of inputs that are read only in part, or a new output */

    /* Input blocks: 8, in place of the header blocks. */
    [PL_FOR_INPUT_BLOCKS] = {4, PL_GIB},

    /* Arrays: 32. A window is a sixteenth of the first, which takes in the next two. */
    [PL_FOR_AGGREGATOR_ROUND] = {1, NO_CAP},
    [PL_FOR_AGGREGATOR_BUFFER] = {2, NO_CAP}, /* what a transfer that has begun leaves to its thread */
    [PL_FOR_AGGREGATOR_STEP] = {8, NO_CAP},   /* the requests of one step */

    /* Reader of boxes: 16. */
    [PL_FOR_CHUNK_CACHE] = {4, NO_CAP},     /* decoded chunks */
    [PL_FOR_HDF5_READ_CACHE] = {8, NO_CAP}, /* HDF5's chunk cache, or in its place the collections of heaps */
    [PL_FOR_CHUNK_LISTS] = {8, NO_CAP},     /* a spool */

    /* Store: 28. */
    [PL_FOR_STORE_ROUND] = {4, NO_CAP},           /* encoded chunks that wait for their addresses */
    [PL_FOR_WORKERS] = {8, NO_CAP},               /* three times: one scratch buffer of every thread */
    [PL_FOR_HDF5_WRITE_CACHE] = {4, 32 * PL_MIB}, /* on rank 0 */

    /* A change in place: 3. Both are spools. */
    [PL_FOR_PATCHES] = {16, NO_CAP},
    [PL_FOR_READ_BACK] = {32, NO_CAP},

    /* Table read: 46. */
    [PL_FOR_READ_ROUND] = {4, NO_CAP},         /* loaded rows */
    [PL_FOR_READ_MESSAGES] = {4, 32 * PL_MIB}, /* twice: sent and received */
    [PL_FOR_READ_LIST] = {16, NO_CAP},         /* three times: grids, strips and loads */
    [PL_FOR_READ_THREADS] = {2, NO_CAP},       /* the chunks that all threads are decoding */

    /* Between reads: 16, for all the tables of a context. Only reads that are small add to it. */
    [PL_FOR_KEPT_CHUNKS] = {2, NO_CAP},

    /* Table write: 14. */
    [PL_FOR_WAITING_ROWS] = {4, NO_CAP},       /* that do not fill a chunk yet */
    [PL_FOR_WRITER_BATCH] = {8, NO_CAP},       /* those of them that are being stored */
    [PL_FOR_WRITER_WINDOW] = {16, 8 * PL_MIB}, /* those on their way to rank 0 */

    /* Sorter: 8. */
    [PL_FOR_SORT_BUFFER] = {16, NO_CAP}, /* four times: put, sent, received and sorted */

    /* Key add: 24. */
    [PL_FOR_KEY_MASTER] = {2, NO_CAP}, /* the master's index; a larger one is matched by sorting */
    [PL_FOR_KEY_ROWS] = {8, NO_CAP},   /* the rows that are being matched */
    [PL_FOR_ADDED_ROWS] = {8, NO_CAP}, /* a spool, for any edit in place */

    /* Each of these is one job's own. */
    [PL_FOR_COMPUTED_ROWS] = {8, NO_CAP}, /* concat; a spool */
    [PL_FOR_KEY_CHECK] = {4, NO_CAP},     /* verify */
    [PL_FOR_SMALL_VALUES] = {8, NO_CAP},  /* verify; what the scan reads */
    [PL_FOR_EXTRACT_BATCH] = {4, NO_CAP}, /* extract */
    [PL_FOR_KEY_PASS] = {2, NO_CAP},      /* key check, and splitting by events */
    [PL_FOR_NODE_ENDS] = {16, NO_CAP},    /* SONATA index; a spool */
    [PL_FOR_EDGE_SCAN] = {1, NO_CAP},     /* SONATA edges without an index, if no two in a row share a node */
};

int64_t pl_budget(const plait_context *context, pl_use use) {
    return pl_min(context->options.memory / BUDGET[use].parts, BUDGET[use].most);
}
