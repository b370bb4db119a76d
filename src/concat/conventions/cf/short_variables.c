/* A variable may stop short of its unlimited dimension, also in the output being appended to. New values must then come
 * after the records that it lacks, so it is written anew. */
#include "concat/conventions/cf/cf.h"
#include "concat/plan/dimensions.h"

/* Along its joined axis, in the output being appended to. */
static int64_t old_length(const pl_job_entry *entry) {
    const pl_spec *old = entry->old_spec;
    return old && old->rank == pl_entry_rank(entry) ? pl_spec_length(old, entry->old_rows, entry->axis) : 0;
}

void pl_rewrite_short_variables(pl_job *job) {
    int64_t *lengths =
        job->options.append ? pl_allocate_zeroed(job->context, job->entries.count, sizeof *lengths) : NULL;
    if (!lengths)
        return;
    PL_EACH(entry, job->entries) {
        int64_t dimension = pl_entry_rank(entry) ? pl_joined_dimension(job, entry) : PL_NONE;
        if (dimension != PL_NONE)
            lengths[dimension] = pl_max(lengths[dimension], old_length(entry));
    }
    PL_EACH(entry, job->entries) {
        int64_t dimension = pl_entry_rank(entry) ? pl_joined_dimension(job, entry) : PL_NONE;
        if (dimension != PL_NONE && entry->old_spec && entry->seen->largest_size)
            entry->rewrites |= old_length(entry) < lengths[dimension];
    }
    free(lengths);
}
