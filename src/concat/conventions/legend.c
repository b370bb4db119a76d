/* LEGEND's LH5 files, in which a vector of vectors is its values and their running ends. */
#include "concat/conventions/conventions.h"

#include <string.h>

static void recognise_ends(pl_job *job, const pl_object *dataset, pl_rule *rule) {
    bool is_column = dataset->spec->rank == 1 && dataset->spec->type->kind == PL_INTEGER;
    if (!is_column || strcmp(pl_last_name(dataset->path), "cumulative_length") != 0)
        return;
    const char *group = pl_parent_path(job->context, &job->arena, dataset->path);
    const char *values = group ? pl_child_path(job->context, &job->arena, group, "flattened_data", "") : NULL;
    *rule = (pl_rule){.action = PL_OFFSETS, .reason = "LEGEND convention", .target = values};
}

static const pl_caution CAUTIONS[] = {
    {"LEGEND histograms are laid end to end, not added", .attribute = "datatype", "struct{binning,weights,isdensity}"},
    {0}};

const pl_convention PL_LEGEND = {.is_plain = true, .recognise_dataset = recognise_ends, .cautions = CAUTIONS};
