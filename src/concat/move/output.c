/* Opening the output, completing it, and committing it. */
#include "concat/steps.h"
#include "core/collective.h"
#include "table/edit.h"

static void warn_if_it_exists(pl_job *job) {
    pl_identity identity;
    bool exists = !job->lacks_output && !pl_identify(job->context, job->output_path, &identity);
    pl_forgive(job->context);
    if (exists && !job->options.append && !job->options.replace)
        pl_job_warn(job, "%s: already exists; --force replaces it", job->output_path);
}

plait_status pl_open_output(pl_job *job) {
    if (job->options.dry_run) {
        warn_if_it_exists(job);
        return PLAIT_OK;
    }
    pl_output_options options = {.replace = job->options.replace, .no_sync = job->options.no_sync};
    if (!job->options.append)
        return pl_output_create(job->context, job->output_path, &options, &job->output);
    job->open_files.updated = 1;
    return pl_output_update(job->context, job->output_path, &options, &job->output);
}

plait_status pl_write_derived(pl_job *job) {
    if (!job->derived)
        return PLAIT_OK;
    job->derived->old = job->options.append ? &job->open_files : NULL;
    job->derived->output = job->output;
    job->derived->writer = job->writer;
    return pl_edit_write(job->derived);
}

plait_status pl_commit_output(pl_job *job) {
    plait_context *context = job->context;
    pl_job_stop_reading(job);
    pl_inputs_check(job->open_files.inputs);
    if (pl_ok(context) && context->rank == 0 && !pl_h5_finish(job->writer))
        job->summary.output_bytes = pl_output_size(job->output);
    if (!pl_agree_max(context, &job->summary.output_bytes))
        pl_output_commit(job->output);
    return pl_status(context);
}
