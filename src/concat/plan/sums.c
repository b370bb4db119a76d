/* Adding up datasets. */
#include "concat/steps.h"

plait_status pl_add_up_datasets(pl_job *job) {
    (void)job;
    return PLAIT_OK;
}
