/* Moving region references to the rows that their datasets have in the output. */
#include "concat/move/gather.h"
#include "type/region.h"
#include "type/scalars.h"
#include "type/values.h"

/* Where the references come from. */
typedef struct origin {
    pl_job *job;
    const pl_job_entry *entry;
    int64_t input;
    pl_arena *arena;
} origin;

/* No rank knows every input's rows, so they are looked up, once each, for the few datasets that regions refer to. */
static int64_t rows_before(pl_job *job, pl_job_entry *target, int64_t input) {
    for (int64_t next = target->starts.count; next <= input && pl_ok(job->context); next++) {
        pl_object found = {0};
        pl_h5_file *file = next ? pl_open_input(&job->open_files, next - 1) : NULL;
        if (file)
            pl_h5_find(file, target->path, &found);
        int64_t rows = found.kind == PL_DATASET && pl_spec_row_size(found.spec) ? found.rows : 0;
        (void)PL_PUSH(job->context, &target->starts, next ? target->starts.items[next - 1] + rows : 0);
    }
    return pl_ok(job->context) ? target->starts.items[input] : 0;
}

static void shift_region(void *state, const pl_type *type, void *value) {
    const origin *from = state;
    pl_job *job = from->job;
    pl_region region;
    if (!pl_ok(job->context) || !pl_type_is_region(type) || !pl_load_text(value))
        return;
    if (!pl_region_parse(job->context, pl_load_text(value), &region))
        return;
    pl_job_entry *target = pl_job_dataset(job, region.path);
    const pl_action *action = target ? pl_action_of(target) : &PL_ACTIONS[PL_ONCE];
    if (action->adds_axis || action->leading_rows)
        pl_refuse(job, from->input, from->entry, "refers to a region of %s, which %s would move", region.path,
                  PL_SPELL(job->context, action->option));
    uint64_t shift = target && action->grows ? (uint64_t)rows_before(job, target, from->input) : 0;
    for (int64_t at = 0; at < region.count; at += region.rank)
        region.coordinates[at] += shift;
    pl_store_text(pl_region_print(job->context, from->arena, &region), value);
    free(region.coordinates);
}

bool pl_holds_regions(const pl_type *type) {
    bool holds = pl_type_is_region(type) || (type->base && pl_holds_regions(type->base));
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        holds |= pl_holds_regions(type->members[at].type);
    return holds;
}

void pl_shift_regions(pl_job *job, const pl_job_entry *entry, int64_t input, pl_arena *arena, const pl_type *type,
                      int64_t count, void *values) {
    if (pl_holds_regions(type))
        pl_values_each_reference(type, count, values, shift_region, &(origin){job, entry, input, arena});
}

void pl_shift_attribute_regions(pl_job *job, const pl_job_entry *entry, pl_merged_attribute *merged) {
    plait_context *context = job->context;
    pl_attribute *value = &merged->value;
    void *copy = pl_holds_regions(value->type)
                     ? pl_arena_allocate(context, &job->arena, value->count, (size_t)value->type->size)
                     : NULL;
    if (!copy)
        return;
    pl_convert(context, &job->arena, value->count, value->type, value->values, value->type, copy);
    pl_shift_regions(job, entry, merged->input, &job->arena, value->type, value->count, copy);
    value->values = copy;
}
