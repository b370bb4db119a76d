/* Columns that name each row's input. */
#include "concat/steps.h"

plait_status pl_add_source_columns(pl_job *job) {
    (void)job;
    return PLAIT_OK;
}
