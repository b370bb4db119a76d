/* The option `verify`: a job of its own checks the join's output while the commit can still drop it. It plans anew from
 * HDF5's reading of the inputs, and takes from the join only where an append began to write. */
#include "concat/steps.h"

/* The plan stays, but not what only reading needed: the check has the same budget. */
static void free_for_check(pl_job *job) {
    pl_inputs_destroy(job->open_files.inputs);
    job->open_files.inputs = NULL;
    pl_spool_destroy(job->chunk_lists);
    pl_spool_destroy(job->computed);
    job->chunk_lists = job->computed = NULL;
}

static void check_output(void *state, const pl_file_view *now, const pl_file_view *before) {
    pl_job *join = state;
    plait_context *context = join->context;
    double start = pl_now();
    free_for_check(join);

    /* The join has said all that there is to say. */
    plait_options usual = context->options;
    context->options.warning = NULL;
    pl_job check = {.context = context,
                    .output_path = join->output_path,
                    .verifying = true,
                    .checked = join,
                    .output_view = now,
                    .old_view = before};
    pl_run_job(&check, join->summary.inputs, join->given_inputs, join->given_options, NULL);
    context->options.warning = usual.warning;

    if (pl_status(context) == PLAIT_ERROR_DATA || pl_status(context) == PLAIT_ERROR_FORMAT)
        pl_fail_prefix(context, before ? "--verify failed, so the append is undone"
                                       : "--verify failed, so the new file is not kept");
    join->summary.verify_seconds = pl_now() - start;
    join->summary.commit_seconds -= join->summary.verify_seconds;
}

plait_status pl_demand_proof(pl_job *job) {
    if (job->options.verify)
        pl_output_demand(job->output, (pl_proof){job, check_output});
    return PLAIT_OK;
}
