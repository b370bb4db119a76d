/* What an output remembers of the rules that made it. */
#ifndef PL_CONCAT_CONVENTIONS_REMEMBERED_H
#define PL_CONCAT_CONVENTIONS_REMEMBERED_H

#include "concat/plan/shifts.h"

/* The attribute of a source column that names the inputs. */
#define PL_SOURCE_NAMES "inputs"
/* The attribute that records which integer fills what inputs lacked. */
#define PL_MISSING_MARKER "plait_missing"

/* PL_JOIN if no input remembers one. */
pl_rule pl_recall_member_rule(pl_job *job, const pl_job_entry *entry, const char *member);

/* The highest id in the output being appended to. False unless it was recorded for the values that are there now. */
bool pl_recall_highest_id(pl_job *job, pl_shifted column, int64_t *highest);

#endif
