/* How the context's `memory` is shared out. budget.c has the fraction of each use, and which uses coexist. */
#ifndef PL_CORE_BUDGET_H
#define PL_CORE_BUDGET_H

#include "core/context.h"

typedef enum pl_use {
    PL_FOR_EXCHANGE,
    PL_FOR_AGGREGATOR_ROUND,
    PL_FOR_AGGREGATOR_BUFFER,
    PL_FOR_AGGREGATOR_STEP,
    PL_FOR_PROBE,
    PL_FOR_HEADER_BLOCKS,
    PL_FOR_INPUT_BLOCKS,
    PL_FOR_SORT_BUFFER,
    PL_FOR_PATCHES,
    PL_FOR_READ_BACK,
    PL_FOR_ADDED_ROWS,
    PL_FOR_WORKERS,
    PL_FOR_STORE_ROUND,
    PL_FOR_CHUNK_CACHE,
    PL_FOR_HDF5_READ_CACHE,
    PL_FOR_HDF5_WRITE_CACHE,
    PL_FOR_CHUNK_LISTS,
    PL_FOR_COMPUTED_ROWS,
    PL_FOR_EXTRACT_BATCH,
    PL_FOR_READ_ROUND,
    PL_FOR_READ_MESSAGES,
    PL_FOR_READ_LIST,
    PL_FOR_READ_SPAN,
    PL_FOR_READ_THREADS,
    PL_FOR_KEPT_CHUNKS,
    PL_FOR_WAITING_ROWS,
    PL_FOR_WRITER_BATCH,
    PL_FOR_WRITER_WINDOW,
    PL_FOR_KEY_MASTER,
    PL_FOR_KEY_ROWS,
    PL_FOR_KEY_PASS,
    PL_FOR_KEY_CHECK,
    PL_FOR_SMALL_VALUES,
    PL_FOR_EDGE_SCAN,
    PL_FOR_NODE_ENDS,
    PL_USE_COUNT
} pl_use;

/* In bytes, and equal on all ranks. */
int64_t pl_budget(const plait_context *context, pl_use use);

#endif
