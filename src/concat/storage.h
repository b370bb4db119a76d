/* The parts of choosing storage that look at values, and at the output being appended to. */
#ifndef PL_CONCAT_STORAGE_H
#define PL_CONCAT_STORAGE_H

#include "concat/job.h"

/* Collective; agrees first and last. Suits the way of writing to the settings of each dataset that grows in place. */
plait_status pl_prepare_growth(pl_job *job);

/* Collective; agrees first and last. Chooses shuffle and effort for each compressed dataset. */
plait_status pl_choose_encoders(pl_job *job);

#endif
