/* The memory budget: what each use may take of the context's `memory`. */
#include "core/budget.h"

#include "core/sizes.h"

/* One part in `parts` of the budget, and no more than `most` bytes where that is set. */
static const struct {
    int64_t parts, most;
} BUDGET[PL_USE_COUNT] = {
    [PL_FOR_EXCHANGE] = {4, 2 * PL_MIB},
    [PL_FOR_AGGREGATOR_ROUND] = {1},
    [PL_FOR_AGGREGATOR_BUFFER] = {2},
    [PL_FOR_AGGREGATOR_STEP] = {8},
    [PL_FOR_PROBE] = {2, 4 * PL_MIB},
    [PL_FOR_SORT_BUFFER] = {16},
    [PL_FOR_PATCHES] = {16},
    [PL_FOR_READ_BACK] = {32},
    [PL_FOR_ADDED_ROWS] = {8},
    [PL_FOR_WORKERS] = {8},
    [PL_FOR_STORE_ROUND] = {4},
    [PL_FOR_CHUNK_CACHE] = {4},
    [PL_FOR_HDF5_READ_CACHE] = {8},
    [PL_FOR_HDF5_WRITE_CACHE] = {4, 32 * PL_MIB},
    [PL_FOR_CHUNK_LISTS] = {8},
    [PL_FOR_COMPUTED_ROWS] = {8},
    [PL_FOR_EXTRACT_BATCH] = {4},
    [PL_FOR_READ_ROUND] = {4},
    [PL_FOR_READ_MESSAGES] = {4, 32 * PL_MIB},
    [PL_FOR_READ_LIST] = {16},
    [PL_FOR_READ_SPAN] = {16, PL_MIB},
    [PL_FOR_READ_THREADS] = {2},
    [PL_FOR_WAITING_ROWS] = {4},
    [PL_FOR_WRITER_BATCH] = {8},
    [PL_FOR_WRITER_WINDOW] = {16, 8 * PL_MIB},
    [PL_FOR_KEY_MASTER] = {2},
    [PL_FOR_KEY_ROWS] = {8},
    [PL_FOR_KEY_PASS] = {2},
    [PL_FOR_KEY_CHECK] = {4},
    [PL_FOR_EDGE_SCAN] = {1},
    [PL_FOR_NODE_ENDS] = {16},
};

int64_t pl_budget(const plait_context *context, pl_use use) {
    int64_t share = context->options.memory / BUDGET[use].parts;
    return BUDGET[use].most ? pl_min(share, BUDGET[use].most) : share;
}
