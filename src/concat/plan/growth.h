/* What an append changes in its output, and how it adds to the datasets there. */
#ifndef PL_CONCAT_PLAN_GROWTH_H
#define PL_CONCAT_PLAN_GROWTH_H

#include "concat/job.h"

/* A refusal, for the old shape and the new one. */
#define PL_GROWS_ALONG_ONE_AXIS "has shape %s, and would need %s, but can grow along one axis only; join the files anew"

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

/* Along its axis, in the output being appended to, as far as it stays. A placeholder has none. */
static inline int64_t pl_old_length(const pl_job_entry *entry) {
    const pl_spec *old = entry->old_spec;
    if (!old || (entry->axis > 0 && entry->seen->largest_size && !(entry->old_rows && pl_spec_row_size(old))))
        return 0;
    return pl_spec_length(old, entry->old_rows, entry->axis) - entry->old_excess;
}

static inline bool pl_is_longer_than_old(const pl_job_entry *entry) {
    return pl_entry_length(entry, entry->axis) > pl_old_length(entry);
}

static inline bool pl_gains_values(const pl_job_entry *entry) {
    return entry->rows && pl_spec_row_size(entry->spec) && (entry->replaces || pl_is_longer_than_old(entry));
}

static inline bool pl_grows_in_place(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && pl_keeps_old_spec(entry) && pl_is_longer_than_old(entry);
}

/* Where writing starts along its axis. In a dataset that grows in place, that is at the chunks that are not yet full:
 * its edge. */
static inline int64_t pl_first_written(const pl_job_entry *entry) {
    if (!pl_keeps_old_spec(entry))
        return 0;
    int64_t length = pl_old_length(entry);
    return pl_grows_in_place(entry) ? length - length % entry->spec->chunk[entry->axis] : length;
}

/* HDF5 adds variable-length values to the edge, as it alone keeps the old ones there without storing them twice. */
static inline bool pl_has_edge_through_hdf5(const pl_job_entry *entry) {
    return entry->method != PL_THROUGH_HDF5 && pl_grows_in_place(entry) && !pl_type_is_flat(entry->spec->type);
}

/* Where the store starts along its axis. */
static inline int64_t pl_first_stored(const pl_job_entry *entry) {
    if (!pl_has_edge_through_hdf5(entry))
        return pl_first_written(entry);
    int64_t edge_end = pl_round_up(pl_old_length(entry), entry->spec->chunk[entry->axis]);
    return pl_min(edge_end, pl_entry_length(entry, entry->axis));
}

/* Whether pl_grow removes the edge, to be written again through HDF5. A chunk that HDF5 merely rewrites keeps its old
 * filter mask if it keeps its size. Variable-length values stay, as writing them again would store them twice. */
static inline bool pl_drops_edge(const pl_job_entry *entry) {
    return entry->method == PL_THROUGH_HDF5 && pl_type_is_flat(entry->spec->type);
}

/* On rank 0. Refuses to change an object of another file, or one that is to change under only some of its names. */
void pl_check_output_links(pl_job *job);

/* On rank 0. Gives a dataset that grows in place its new size. */
void pl_grow(pl_job *job, const pl_job_entry *entry);

#endif
