/* `actual_range` is a variable's least and greatest value, so the output's spans the inputs'. */
#include "concat/conventions/cf/cf.h"
#include "concat/plan/attributes.h"
#include "concat/plan/input_attributes.h"
#include "core/collective.h"
#include "type/values.h"

#include <math.h>

static const char NAME[] = "actual_range";

static bool is_range(const pl_attribute *attribute) {
    return attribute && attribute->count == 2 && pl_type_is_numeric(attribute->type);
}

static bool needs_spanning(const pl_job *job, const pl_job_entry *entry) {
    const pl_merged_attribute *merged = entry->kind == PL_DATASET ? pl_entry_attribute(entry, NAME) : NULL;
    return job->is_netcdf && pl_input_at_odds(merged) != PL_NONE && merged->rule == PL_WARN_IF_DIFFERENT &&
           merged->absent_from == PL_NONE && is_range(&merged->value) && pl_action_of(entry)->grows;
}

/* `reach` has the least value negated, and the greatest, so that ranks reduce both to the largest. */
static void span_own_inputs(pl_job *job, const pl_job_entry *entry, double *reach) {
    reach[0] = reach[1] = -INFINITY;
    PL_EACH(placement, entry->placements) {
        const pl_attribute *own = pl_input_attribute(job, placement->source.input, entry, NAME);
        double ends[2];
        if (!pl_has_input_values(placement) || !is_range(own))
            continue;
        pl_convert(job->context, NULL, 2, own->type, own->values, pl_type_native(PLAIT_TYPE_FLOAT64), ends);
        reach[0] = fmax(reach[0], -fmin(ends[0], ends[1]));
        reach[1] = fmax(reach[1], fmax(ends[0], ends[1]));
    }
}

/* In the type that it has, if that holds it. */
static void set_range(pl_job *job, pl_job_entry *entry, const double *reach) {
    const pl_type *wide = pl_type_native(PLAIT_TYPE_FLOAT64);
    pl_attribute value = pl_entry_attribute(entry, NAME)->value, kept;
    double ends[] = {-reach[0], reach[1]}, back[2] = {0};
    long double narrow[2];
    bool fits = pl_convert(job->context, NULL, 2, wide, ends, value.type, narrow) == 2 &&
                pl_convert(job->context, NULL, 2, value.type, narrow, wide, back) == 2 && back[0] == ends[0] &&
                back[1] == ends[1];
    value.type = fits ? value.type : wide;
    value.values = fits ? (void *)narrow : (void *)ends;
    if (ends[0] <= ends[1] && pl_attribute_copy(job->context, &job->arena, &value, &kept))
        pl_entry_set_attribute(job->context, entry, &kept);
}

void pl_span_actual_ranges(pl_job *job) {
    int count = 0;
    PL_EACH(entry, job->entries)
        count += 2 * needs_spanning(job, entry);
    if (!count)
        return;
    double *reaches = pl_allocate(job->context, count, sizeof *reaches), *next = reaches;
    PL_EACH(entry, job->entries)
        if (reaches && needs_spanning(job, entry)) {
            span_own_inputs(job, entry, next);
            next += 2;
        }
    next = reaches;
    if (!pl_agree(job->context) && !pl_allreduce_reals(job->context, reaches, count, MPI_MAX))
        PL_EACH(entry, job->entries)
            if (reaches && needs_spanning(job, entry)) {
                set_range(job, entry, next);
                next += 2;
            }
    free(reaches);
}
