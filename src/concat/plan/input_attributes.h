/* The value that an attribute has in each of this rank's inputs, for the few that conventions ask for. An entry has
 * only the first input's. */
#ifndef PL_CONCAT_PLAN_INPUT_ATTRIBUTES_H
#define PL_CONCAT_PLAN_INPUT_ATTRIBUTES_H

#include "concat/job.h"

typedef struct pl_input_attributes pl_input_attributes;

/* For the scan, which gives the inputs in rising order. `path` is the output's. */
void pl_note_input_attribute(pl_job *job, int64_t input, const char *path, const pl_attribute *attribute);

/* NULL if that input's object lacks it. Consecutive inputs with equal values of one type give the same pointer. */
const pl_attribute *pl_input_attribute(const pl_job *job, int64_t input, const pl_job_entry *entry, const char *name);
/* Its one string, in the job's arena; NULL if it is absent or no text. */
const char *pl_input_text(pl_job *job, int64_t input, const pl_job_entry *entry, const char *name);

/* Accepts NULL. */
void pl_input_attributes_destroy(pl_input_attributes *all);

#endif
