/* Checking that each row's code stands for the same label in the output as in its input. */
#ifndef PL_CONCAT_VERIFY_LABELS_H
#define PL_CONCAT_VERIFY_LABELS_H

#include "concat/plan/labels.h"
#include "concat/verify/verify.h"

/* Not collective: checks this rank's rows. `codes` is a joined dataset, and `member` that of its compound or NULL. A
 * negative code means that there is no label. Where an input's codes were computed, its list has each row's label. */
void pl_verify_labels(pl_verifier *verify, const pl_job_entry *codes, const char *member, const pl_label_place *labels);

#endif
