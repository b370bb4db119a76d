/* An array of characters has its strings' length as its last dimension. Where that differs among the inputs, the output
 * has the longest, and shorter strings end in zeros. An unlimited one is padded like any other. */
#include "concat/conventions/cf/cf.h"
#include "concat/plan/dimensions.h"
#include "core/collective.h"

#include <inttypes.h>

static bool is_fixed_string_length(const pl_job_entry *entry) {
    const pl_dimension *use = &entry->dimension;
    return use->is_string_length && !use->is_joined && !use->is_tiled && !(entry->seen->largest->unlimited & 1U);
}

/* That of the dataset's last axis, if it is one. */
static pl_job_entry *string_length_of(const pl_job *job, const pl_job_entry *entry) {
    int rank = pl_entry_rank(entry);
    pl_job_entry *dimension = rank ? pl_dimension_entry(job, entry, rank - 1) : NULL;
    return dimension && is_fixed_string_length(dimension) ? dimension : NULL;
}

static bool has_shorter_input(const pl_job_entry *entry, int axis, int64_t length) {
    PL_EACH(variant, entry->seen->variants)
        if (pl_spec_length(variant->spec, variant->rows, axis) != length)
            return true;
    return false;
}

static void free_last_axes(pl_job *job, const int64_t *longest) {
    PL_EACH(entry, job->entries) {
        pl_job_entry *dimension = string_length_of(job, entry);
        int axis = pl_entry_rank(entry) - 1;
        if (!dimension)
            continue;
        int64_t length = dimension->dimension.length = longest[dimension - job->entries.items];
        if (!has_shorter_input(entry, axis, length))
            continue;
        entry->free_axes |= 1U << axis;
        entry->rewrites |= entry->old_spec && pl_spec_length(entry->old_spec, entry->old_rows, axis) != length;
        if (entry != dimension)
            pl_job_explain(job, "the strings of %s are padded to the longest, of %" PRId64 " characters", entry->path,
                           length);
    }
}

void pl_free_string_lengths(pl_job *job) {
    bool any = false;
    PL_EACH(entry, job->entries)
        any |= is_fixed_string_length(entry);
    int64_t *longest = any ? pl_entry_vector(job, 1) : NULL;
    if (!longest)
        return;
    pl_range inputs = pl_own_inputs(job);
    PL_EACH(entry, job->entries) {
        int64_t *own = &longest[entry - job->entries.items];
        for (int64_t input = inputs.start; input < inputs.end && is_fixed_string_length(entry); input++)
            *own = pl_max(*own, pl_dimension_length(job, entry, input));
    }
    if (!pl_allreduce(job->context, longest, job->entries.count, MPI_MAX))
        free_last_axes(job, longest);
    free(longest);
}

void pl_pad_strings(pl_job *job) {
    PL_EACH(entry, job->entries) {
        const pl_job_entry *dimension = job->is_netcdf && entry->free_axes ? string_length_of(job, entry) : NULL;
        int axis = pl_entry_rank(entry) - 1;
        if (!dimension)
            continue;
        pl_entry_set_length(entry, axis, dimension->dimension.length);
        PL_EACH(slab, entry->placements)
            if (axis == 0 && pl_has_end_of(job, slab->source.input))
                slab->taken.end = dimension->dimension.length;
    }
}
