/* The parts of the CF convention, a file each, in the order in which they run. All ranks call each of them. */
#ifndef PL_CONCAT_CONVENTIONS_CF_CF_H
#define PL_CONCAT_CONVENTIONS_CF_CF_H

#include "concat/job.h"

struct pl_verifier;

/* companions.c. Collective. Includes what the included variables need, and returns whether any of it is new. */
bool pl_include_companions(pl_job *job);

/* dimension_lists.c. Collective. Gives a variable one list of dimensions where its inputs name equal ones apart. */
void pl_reconcile_dimensions(pl_job *job);

/* meanings.c. Refuses units and flags that differ in more than their spelling. */
void pl_compare_units_and_flags(pl_job *job);

/* ragged.c. The first is collective, and adds to the joined dimensions those that must be joined with them. */
void pl_join_ragged_dimensions(pl_job *job);
void pl_rebase_ragged_arrays(pl_job *job);

/* strings.c. The first is collective, and lets arrays of characters differ in their strings' length. */
void pl_free_string_lengths(pl_job *job);
void pl_pad_strings(pl_job *job);

/* common_packing.c. Collective. Gives each variable one packing, and its placements the changes that lead to it. */
void pl_choose_packings(pl_job *job);

/* short_variables.c */
void pl_rewrite_short_variables(pl_job *job);

/* actual_ranges.c. Collective. */
void pl_span_actual_ranges(pl_job *job);

/* verify/unpacked.c */
void pl_verify_unpacked_values(struct pl_verifier *verify);

/* Whether the placement is of an input that has values there. */
static inline bool pl_has_input_values(const pl_placement *placement) {
    const pl_source *source = &placement->source;
    return pl_source_is_in_file(source) && source->rows && pl_spec_row_size(source->spec);
}

/* The first input that lacks the attribute or has another value, unless an option has settled it; else PL_NONE. */
static inline int64_t pl_input_at_odds(const pl_merged_attribute *merged) {
    if (!merged || merged->is_given)
        return PL_NONE;
    return merged->differs_in != PL_NONE ? merged->differs_in : merged->absent_from;
}

#endif
