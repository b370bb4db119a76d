/* Moving region references to the rows that their datasets have in the output. */
#include "concat/gather.h"
#include "type/region.h"
#include "type/scalars.h"
#include "type/values.h"

/* No rank knows every input's rows, so they are looked up, once each, for the few datasets that regions refer to. */
static int64_t rows_before(pl_job *job, pl_entry *target, int64_t input) {
    for (int64_t next = target->starts.count; next <= input && pl_ok(job->context); next++) {
        pl_object found = {0};
        pl_h5_file *file = next ? pl_open_input(job, next - 1) : NULL;
        if (file)
            pl_h5_find(file, target->path, &found);
        int64_t rows = found.kind == PL_DATASET && pl_form_row_size(found.form) ? found.rows : 0;
        (void)PL_PUSH(job->context, &target->starts, next ? target->starts.items[next - 1] + rows : 0);
    }
    return pl_ok(job->context) ? target->starts.items[input] : 0;
}

static void shift_region(pl_job *job, const pl_entry *entry, int64_t input, pl_arena *arena, void *value) {
    pl_region region;
    if (!pl_load_text(value) || !pl_region_parse(job->context, pl_load_text(value), &region))
        return;
    pl_entry *target = pl_job_dataset(job, region.path);
    pl_action action = target ? target->rule.action : PL_ONCE;
    if (action == PL_STACK || action == PL_INDPTR)
        pl_refuse(job, input, entry, "refers to a region of %s, which --%s would move", region.path,
                  pl_action_name(action));
    uint64_t shift = action == PL_ONCE ? 0 : (uint64_t)rows_before(job, target, input);
    for (int64_t at = 0; at < region.count; at += region.rank)
        region.coordinates[at] += shift;
    pl_store_text(pl_region_print(job->context, arena, &region), value);
    free(region.coordinates);
}

bool pl_holds_regions(const pl_type *type) {
    bool holds = pl_type_is_region(type) || (type->base && pl_holds_regions(type->base));
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        holds |= pl_holds_regions(type->members[at].type);
    return holds;
}

void pl_shift_regions(pl_job *job, const pl_entry *entry, int64_t input, pl_arena *arena, const pl_type *type,
                      int64_t count, void *values) {
    for (int64_t at = pl_holds_regions(type) ? 0 : count; at < count && pl_ok(job->context); at++) {
        char *value = (char *)values + at * type->size;
        if (type->kind == PL_REFERENCE)
            shift_region(job, entry, input, arena, value);
        else if (type->kind == PL_ARRAY)
            pl_shift_regions(job, entry, input, arena, type->base, type->size / type->base->size, value);
        else if (type->kind == PL_SEQUENCE)
            pl_shift_regions(job, entry, input, arena, type->base, (int64_t)pl_load_sequence(value).count,
                             pl_load_sequence(value).items);
        for (int member = 0; type->kind == PL_COMPOUND && member < type->member_count; member++)
            pl_shift_regions(job, entry, input, arena, type->members[member].type, 1,
                             value + type->members[member].offset);
    }
}

void pl_shift_attribute_regions(pl_job *job, const pl_entry *entry, pl_tally *tally) {
    plait_context *context = job->context;
    pl_attribute *value = &tally->value;
    void *copy = pl_holds_regions(value->type)
                     ? pl_arena_allocate(context, &job->arena, value->count, (size_t)value->type->size)
                     : NULL;
    if (!copy)
        return;
    pl_convert(context, &job->arena, value->count, value->type, value->values, value->type, copy);
    pl_shift_regions(job, entry, tally->input, &job->arena, value->type, value->count, copy);
    value->values = copy;
}
