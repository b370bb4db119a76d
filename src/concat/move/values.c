/* From the inputs' stored values to the output's. */
#include "concat/move/values.h"

#include "core/radix.h"
#include "type/values.h"

/* Where some values come from. */
typedef struct origin {
    pl_job *job;
    const pl_job_entry *entry;
    int64_t input;
} origin;

/* No rank knows every input's rows, so they are looked up, once each, for the few datasets that regions refer to.
 * This holds only for a dataset that gets just the inputs' rows. */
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

static int64_t first_row(void *state, const char *path) {
    const origin *from = state;
    pl_job_entry *target = pl_job_dataset(from->job, path);
    if (!target || !pl_action_of(target)->grows)
        return 0;
    const pl_action *action = pl_action_of(target);
    if (action->adds_axis || action->leading_rows)
        pl_refuse(from->job, from->input, from->entry, "refers to a region of %s, which %s would move", path,
                  PL_SPELL(from->job->context, action->option));
    else if (from->input > 0 && target->rows != target->seen->rows)
        pl_refuse(from->job, from->input, from->entry,
                  "refers to a region of %s, which gains rows that no input has; --exclude leaves it out", path);
    return rows_before(from->job, target, from->input);
}

static void apply(const pl_transform *transform, origin from, const pl_box *box, const pl_type *type, pl_arena *arena,
                  void *values) {
    pl_job *job = from.job;
    pl_transform_values subject = {.context = job->context,
                                   .type = type,
                                   .box = box,
                                   .values = values,
                                   .arena = arena,
                                   .file = job->inputs[from.input],
                                   .path = from.entry->path,
                                   .target = from.entry->rule.target,
                                   .first_row = first_row,
                                   .state = &from};
    pl_transform_apply(transform, &subject);
}

void pl_read_placed(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                    const pl_box *box, const pl_type *type, pl_arena *arena, void *values) {
    pl_read_box(job->box_reader, worker, &placement->source, box, type, arena, values);
    if (pl_ok(job->context))
        apply(&placement->transform, (origin){job, entry, placement->source.input}, box, type, arena, values);
}

/* Placements span the other axes, so their parts of a box follow one another in its values. */
void pl_fill_box(pl_job *job, int worker, const pl_job_entry *entry, const pl_box *box, void *values) {
    const pl_type *type = entry->spec->type;
    pl_range touching = pl_placements_touching(&entry->placements, pl_box_rows(box));
    char *next = values;
    for (int64_t at = touching.start; at < touching.end && pl_ok(job->context); at++) {
        const pl_placement *placement = &entry->placements.items[at];
        pl_box part;
        if (!pl_placement_to_source(placement, box, &part))
            continue;
        pl_read_placed(job, worker, entry, placement, &part, type, NULL, next);
        next += pl_box_volume(&part) * type->size;
    }
}

bool pl_rows_are_pinned(const pl_job *job, const pl_job_entry *entry, pl_range rows) {
    pl_range touching = pl_placements_touching(&entry->placements, rows);
    for (int64_t at = touching.start; at < touching.end; at++) {
        const pl_placement *placement = &entry->placements.items[at];
        if (pl_length(placement->taken) && pl_source_is_pinned(job->context, &placement->source))
            return true;
    }
    return false;
}

void pl_shift_attribute_regions(pl_job *job, const pl_job_entry *entry, pl_merged_attribute *merged) {
    pl_attribute *value = &merged->value;
    if (!pl_holds_regions(value->type))
        return;
    void *copy = pl_arena_allocate(job->context, &job->arena, value->count, (size_t)value->type->size);
    if (!copy)
        return;
    pl_convert(job->context, &job->arena, value->count, value->type, value->values, value->type, copy);
    pl_box all = {.rank = 1, .count = {value->count}};
    apply(&(pl_transform){.kind = PL_SHIFT_REGIONS}, (origin){job, entry, merged->input}, &all, value->type,
          &job->arena, copy);
    value->values = copy;
}

typedef struct owned_placement {
    int64_t input; /* to sort by */
    const pl_job_entry *entry;
    const pl_placement *placement;
} owned_placement;

void pl_each_placement_by_input(pl_job *job, bool (*wanted)(const pl_job_entry *entry), pl_placement_visit *visit,
                                void *state) {
    PL_LIST(owned_placement) all = {0};
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && (!wanted || wanted(entry)))
            PL_EACH(placement, entry->placements)
                (void)PL_PUSH(job->context, &all, (owned_placement){placement->source.input, entry, placement});
    pl_sort_records(job->context, all.items, all.count, sizeof *all.items);
    for (int64_t at = 0; at < all.count && pl_ok(job->context); at++)
        visit(job, state, all.items[at].entry, all.items[at].placement);
    free(all.items);
}
