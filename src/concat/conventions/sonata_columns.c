/* Keeping a group's attributes in step. Those in dynamics_params lie apart from the others, so the general rules do not
 * see that they are one table. */
#include "concat/conventions/sonata.h"
#include "concat/plan/computed.h"
#include "concat/plan/missing.h"
#include "core/collective.h"

#include <inttypes.h>
#include <string.h>

static bool is_in_several_inputs(const pl_job *job, const pl_attribute_group *group) {
    return job->entries.items[group->entry].seen->input_count > 1;
}

static bool has_gap(const pl_job *job, const pl_attribute_group *group, const pl_job_entry *column, int64_t input) {
    return !pl_rows_in_input(column, input) && pl_attribute_group_rows(job, group, input);
}

static bool holds_codes(pl_job *job, const pl_attribute_group *group, const pl_job_entry *column) {
    const char *name = column->path + strlen(job->entries.items[group->entry].path);
    const char *library = pl_arena_format(job->context, &job->arena, "@library%s", name);
    return library && pl_type_is_numeric(column->spec->type) && pl_sonata_child(job, group->entry, library);
}

static void fill(pl_job *job, const pl_attribute_group *group, pl_job_entry *column) {
    bool is_below_group = column->parent == group->entry || job->entries.items[column->parent].parent == group->entry;
    bool has_no_missing_value = is_below_group && holds_codes(job, group, column);
    const void *value = has_no_missing_value ? NULL : pl_choose_missing_value(job, column);
    PL_EACH(share, job->shares) {
        if (!has_gap(job, group, column, share->input))
            continue;
        if (has_no_missing_value)
            pl_refuse(job, share->input, column,
                      "is missing, and no code into @library means that; --exclude leaves it out");
        pl_remove_slabs(column, share->input);
        pl_add_constant_slab(job, column, share->input, pl_attribute_group_rows(job, group, share->input), value);
    }
}

static void drop(pl_job *job, pl_job_entry *column) {
    if (column->old_spec)
        pl_refuse(job, 0, column, "is missing from a new input, but an append drops nothing; join the files anew");
    pl_leave_out(job, column, false);
    pl_job_note(job, "%s is left out, as some inputs lack it", column->path);
}

/* Collective; agrees first. */
static plait_status mend_gaps(pl_job *job, pl_attribute_group *group) {
    int64_t count = group->column_count, *is_lacking = pl_allocate_zeroed(job->context, count, sizeof *is_lacking);
    for (int64_t at = 0; is_lacking && at < count; at++)
        PL_EACH(share, job->shares)
            is_lacking[at] |= has_gap(job, group, &job->entries.items[group->columns[at]], share->input);
    plait_status status = pl_agree(job->context);
    if (!status && is_lacking && !pl_allreduce(job->context, is_lacking, count, MPI_MAX)) {
        for (int64_t at = 0; at < count; at++)
            if (is_lacking[at] && job->options.missing == PLAIT_MISSING_FILL)
                fill(job, group, &job->entries.items[group->columns[at]]);
        group->column_count = 0;
        for (int64_t at = 0; at < count; at++)
            if (is_lacking[at] && job->options.missing == PLAIT_MISSING_DROP)
                drop(job, &job->entries.items[group->columns[at]]);
            else
                group->columns[group->column_count++] = group->columns[at];
    }
    free(is_lacking);
    return status;
}

void pl_mend_group_columns(pl_job *job, pl_joined_population *population) {
    if (job->options.missing != PLAIT_MISSING_FILL && job->options.missing != PLAIT_MISSING_DROP)
        return;
    for (int64_t at = 0; at < population->group_count; at++)
        if (is_in_several_inputs(job, &population->groups[at]) && mend_gaps(job, &population->groups[at]))
            return;
}

static void check_group(pl_job *job, const pl_attribute_group *group, int64_t input) {
    int64_t rows = pl_attribute_group_rows(job, group, input);
    for (int64_t at = 0; at < group->column_count; at++) {
        const pl_job_entry *column = &job->entries.items[group->columns[at]];
        int64_t own = pl_rows_in_input(column, input);
        if (own != rows)
            pl_refuse(job, input, column,
                      "has %" PRId64 " of its group's %" PRId64 " rows, and would fall out of step; %s", own, rows,
                      own ? pl_job_text(job, "--exclude leaves it out")
                          : pl_job_text(job, "--missing can fill or drop it, and --exclude leaves it out"));
    }
}

void pl_check_group_columns(pl_job *job, pl_joined_population *population) {
    for (int64_t at = 0; at < population->group_count; at++)
        PL_EACH(share, job->shares)
            if (is_in_several_inputs(job, &population->groups[at]) && pl_ok(job->context))
                check_group(job, &population->groups[at], share->input);
}
