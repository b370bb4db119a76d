/* Checking what the general rules compute, by reading both sides through HDF5 and without the plan's numbers. Both are
 * collective, and a failure may wait for the next agreement. */
#ifndef PL_CONCAT_VERIFY_RULES_H
#define PL_CONCAT_VERIFY_RULES_H

struct pl_verifier;

/* Integers must be exact. Floats may differ by the roundings of as many appends as there are inputs. */
void pl_verify_sums(struct pl_verifier *verify);
/* Each input's ids must lie past the highest that the output has before them. */
void pl_verify_ids(struct pl_verifier *verify);

#endif
