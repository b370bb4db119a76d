/* Telling the caller what happens to each dataset. */
#include "concat/job.h"

#include <stdio.h>
#include <string.h>

static const char *filters_text(const pl_pipeline *pipeline, char text[PL_TYPE_TEXT_SIZE]) {
    static const char *const NAMES[] = {NULL, "gzip", "shuffle", "fletcher32", "szip", "nbit", "scaleoffset"};
    int used = 0;
    for (int at = 0; at < pipeline->count && used < PL_TYPE_TEXT_SIZE - 64; at++) {
        const pl_filter *filter = &pipeline->filters[at];
        const char *name = filter->id < PL_COUNT(NAMES) ? NAMES[filter->id] : filter->name, *plus = at ? "+" : "";
        size_t room = (size_t)(PL_TYPE_TEXT_SIZE - used);
        /* A plugin's name often goes on with "; see" and an address. */
        used += name && *name
                    ? snprintf(text + used, room, "%s%.*s", plus, (int)pl_min((int64_t)strcspn(name, ";:,"), 48), name)
                    : snprintf(text + used, room, "%sfilter %d", plus, filter->id);
    }
    return used ? text : "none";
}

static void describe_dataset(pl_job *job, const pl_job_entry *entry) {
    const pl_spec *spec = entry->spec;
    char type[PL_TYPE_TEXT_SIZE], filters[PL_TYPE_TEXT_SIZE];
    pl_box whole;
    pl_spec_box(spec, entry->rows, &whole);
    bool moves = entry->rows > entry->old_rows && pl_spec_row_size(spec);
    plait_concat_item item = {.path = entry->path,
                              .action = pl_action_of(entry)->name,
                              .reason = PL_SPELL(job->context, entry->rule.reason ? entry->rule.reason : ""),
                              .type = pl_type_describe(spec->type, type),
                              .rank = spec->rank,
                              .shape = whole.count,
                              .chunk = spec->layout == PL_CHUNKED ? spec->chunk : NULL,
                              .filters = filters_text(&spec->pipeline, filters),
                              .method = !moves           ? "none"
                                        : entry->by_hdf5 ? "hdf5"
                                        : entry->copies  ? "copy"
                                                         : "recode"};
    job->options.describe(job->context->options.user_data, &item);
}

void pl_describe(pl_job *job) {
    if (!job->options.describe || job->context->rank != 0)
        return;
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_DATASET)
            describe_dataset(job, entry);
        else if (entry->kind >= PL_SOFT_LINK)
            job->options.describe(
                job->context->options.user_data,
                &(plait_concat_item){entry->path, "link", entry->seen->target, "", 0, NULL, NULL, "none", "none"});
    }
}
