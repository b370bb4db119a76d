/* What an append changes in its output, and how it adds rows to the datasets there. */
#ifndef PL_CONCAT_PLAN_GROWTH_H
#define PL_CONCAT_PLAN_GROWTH_H

#include "concat/job.h"

static inline bool pl_makes_anew(const pl_job *job, const pl_job_entry *entry) {
    return !pl_is_appended_to(job, entry->seen->first_input) || entry->replaces;
}

/* These two are for an object that is not made anew. */
static inline bool pl_changes_attribute(const pl_job *job, const pl_merged_attribute *merged) {
    return merged->rule == PL_SUM || !pl_is_appended_to(job, merged->input);
}

static inline bool pl_changes_comment(const pl_job *job, const pl_job_entry *entry) {
    return entry->comment.text && !pl_is_appended_to(job, entry->comment.input);
}

static inline bool pl_keeps_old_spec(const pl_job_entry *entry) {
    return entry->old_spec && !entry->replaces;
}

static inline bool pl_grows_in_place(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && pl_keeps_old_spec(entry) && entry->rows > entry->old_rows;
}

/* The old rows in chunks that are not yet full, of a dataset that grows in place. */
static inline pl_range pl_edge_rows(const pl_job_entry *entry) {
    return (pl_range){entry->old_rows / entry->spec->chunk[0] * entry->spec->chunk[0], entry->old_rows};
}

/* Whether pl_grow removes those rows, to be written again through HDF5. A chunk that HDF5 merely rewrites keeps its old
 * filter mask if it keeps its size. Variable-length values stay, as writing them again would store them twice. */
static inline bool pl_drops_edge_rows(const pl_job_entry *entry) {
    return entry->method == PL_THROUGH_HDF5 && pl_type_is_flat(entry->spec->type);
}

/* On rank 0. Refuses to change an object of another file, or one that is to change under only some of its names. */
void pl_check_output_links(pl_job *job);

/* On rank 0. Gives a dataset that grows in place its new size. */
void pl_grow(pl_job *job, const pl_job_entry *entry);

#endif
