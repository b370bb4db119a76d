/* Telling the caller what happens to each dataset. */
#include "concat/plan/growth.h"
#include "concat/steps.h"

static const char *const METHODS[] = {
    [PL_ENCODE] = "recode", [PL_COPY_SOME] = "copy", [PL_COPY_ALL] = "copy", [PL_THROUGH_HDF5] = "hdf5"};

static void describe_dataset(pl_job *job, const pl_job_entry *entry) {
    const pl_spec *spec = entry->spec;
    char type[PL_TYPE_TEXT_SIZE], filters[PL_PIPELINE_TEXT_SIZE];
    pl_box whole;
    pl_entry_box(entry, &whole);
    bool moves = pl_gains_values(entry);
    plait_concat_item item = {.path = entry->path,
                              .action = pl_action_of(entry)->name,
                              .reason = PL_SPELL(job->context, entry->rule.reason ? entry->rule.reason : ""),
                              .type = pl_type_describe(spec->type, type),
                              .rank = spec->rank,
                              .shape = whole.count,
                              .chunk = spec->layout == PL_CHUNKED ? spec->chunk : NULL,
                              .filters = pl_pipeline_describe(&spec->pipeline, filters),
                              .method = moves ? METHODS[entry->method] : "none",
                              .axis = pl_has_joined_axis(entry) ? entry->axis : -1};
    job->options.describe(job->context->options.user_data, &item);
}

plait_status pl_describe(pl_job *job) {
    if (!job->options.describe || job->context->rank != 0)
        return PLAIT_OK;
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_DATASET)
            describe_dataset(job, entry);
        else if (entry->kind == PL_SOFT_LINK || entry->kind == PL_HARD_LINK)
            job->options.describe(
                job->context->options.user_data,
                &(plait_concat_item){entry->path, "link", entry->seen->target, "", 0, NULL, NULL, "none", "none", -1});
    }
    return PLAIT_OK;
}
