/* The parts of the NeXus convention. */
#ifndef PL_CONCAT_CONVENTIONS_NEXUS_H
#define PL_CONCAT_CONVENTIONS_NEXUS_H

#include "concat/job.h"

/* Whether it is a group of this class, or with NULL of any, that no other convention answers for. */
bool pl_is_nexus_group(const pl_job *job, const pl_job_entry *entry, const char *class);
/* The dataset of this name in the group, through any links, or NULL. */
pl_job_entry *pl_nexus_field(pl_job *job, const pl_job_entry *group, const char *name);

/* nexus_axes.c. Joins each NXdata's axes that lie along its signal's joined axis, and keeps the others once. */
void pl_choose_nexus_axes(pl_job *job);

/* nexus_times.c. Collective. Makes the times of events and logs count from the first input's start. */
void pl_shift_nexus_times(pl_job *job);

#endif
