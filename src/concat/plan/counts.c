/* Reading and replacing an attribute of one whole number. */
#include "concat/plan/counts.h"

#include "type/values.h"

bool pl_read_count(pl_job *job, const pl_attribute *attribute, int64_t *out) {
    return attribute && attribute->count == 1 && pl_type_is_numeric(attribute->type) &&
           pl_convert(job->context, NULL, 1, attribute->type, attribute->values, pl_type_native(PLAIT_TYPE_INT64), out);
}

bool pl_entry_count(pl_job *job, const pl_job_entry *entry, const char *name, int64_t *out) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    return merged && pl_read_count(job, &merged->value, out);
}

void pl_mend_count(pl_job *job, pl_job_entry *entry, const char *name, int64_t count) {
    const pl_type *wide = pl_type_native(PLAIT_TYPE_INT64);
    pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    int64_t old = 0;
    if (!merged || merged->is_given || !pl_read_count(job, &merged->value, &old))
        return;
    merged->rule = PL_KEEP_FIRST;
    void *value = pl_arena_allocate(job->context, &job->arena, 1, (size_t)pl_max(merged->value.type->size, wide->size));
    if (!value || count == old)
        return;
    if (!pl_convert(job->context, NULL, 1, wide, &count, merged->value.type, value)) {
        merged->value.type = wide;
        *(int64_t *)value = count;
    }
    merged->value.values = value;
    /* An append writes only what comes from a new input. */
    merged->input = job->input_count - 1;
}
