/* The columns of ids, and the sets of them that shift together. */
#ifndef PL_CONCAT_PLAN_IDS_H
#define PL_CONCAT_PLAN_IDS_H

#include "concat/plan/shifts.h"

typedef struct pl_id_column {
    pl_shifted ids;
    int64_t set;
} pl_id_column;

typedef struct pl_id_sets {
    PL_LIST(pl_id_column) columns; /* that have values */
    int64_t count;
} pl_id_sets;

/* Alike on all ranks. Free `columns.items`. */
pl_id_sets pl_list_id_sets(pl_job *job);

#endif
