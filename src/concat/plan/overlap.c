/* Steps that repeat a time. */
#include "concat/steps.h"

plait_status pl_drop_repeated_times(pl_job *job) {
    (void)job;
    return PLAIT_OK;
}
