/* The part of choosing storage that looks at values. */
#ifndef PL_CONCAT_PLAN_METHOD_H
#define PL_CONCAT_PLAN_METHOD_H

#include "concat/job.h"

/* Collective; agrees first and last. Chooses shuffle and effort for each compressed dataset. */
plait_status pl_choose_encoders(pl_job *job);

#endif
