/* The packing of a dataset in each input, and in the output. An attribute that an option names has the first input's
 * value in all. These return false after refusing the job. */
#ifndef PL_CONCAT_PLAN_PACKINGS_H
#define PL_CONCAT_PLAN_PACKINGS_H

#include "concat/job.h"
#include "dataset/packing.h"

/* Of a source in one of this rank's inputs, from its noted attributes. */
bool pl_own_packing(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_packing *out);
/* Of one in any input, from its file. Only for the calling thread. */
bool pl_find_packing(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_packing *out);
/* What the entry's own attributes would make of a dataset with this spec. */
bool pl_entry_packing(pl_job *job, const pl_job_entry *entry, const pl_spec *spec, pl_packing *out);

/* Gives the entry the attributes of a packing that are in the list, and no others. */
void pl_take_packing_attributes(pl_job *job, pl_job_entry *entry, const pl_attributes *attributes);
/* Gives it those that declare this packing. Its scale and offset must be the entry's, or none. */
void pl_declare_packing(pl_job *job, pl_job_entry *entry, const pl_packing *packing);

#endif
