/* Datasets that some inputs lack. */
#include "concat/steps.h"

plait_status pl_fill_missing(pl_job *job) {
    (void)job;
    return PLAIT_OK;
}
