/* From the inputs' stored values to the output's. */
#include "concat/move/values.h"

#include "concat/plan/packings.h"
#include "concat/times/times.h"
#include "core/radix.h"
#include "dataset/repacking.h"
#include "type/values.h"

/* Where some values come from. */
typedef struct origin {
    pl_job *job;
    const pl_job_entry *entry;
    int64_t input;
} origin;

/* No rank knows every input's length, so they are looked up, once each, for the few datasets that regions refer to.
 * This holds only for a dataset that gets just the inputs' values. */
static int64_t length_before(pl_job *job, pl_job_entry *target, int64_t input) {
    for (int64_t next = target->starts.count; next <= input && pl_ok(job->context); next++) {
        pl_object found = {0};
        if (next)
            pl_find_in_input(job, next - 1, target->path, &found);
        bool has_values = found.kind == PL_DATASET && found.rows && pl_spec_row_size(found.spec);
        int64_t length = has_values ? pl_spec_length(found.spec, found.rows, target->axis) : 0;
        (void)PL_PUSH(job->context, &target->starts, next ? target->starts.items[next - 1] + length : 0);
    }
    return pl_ok(job->context) ? target->starts.items[input] : 0;
}

static bool is_padded(pl_job *job, pl_job_entry *target) {
    int64_t stored = target->axis ? length_before(job, target, job->input_count) : target->seen->rows;
    return pl_entry_length(target, target->axis) != stored;
}

static int64_t find_origin(void *state, const char *path, int *axis) {
    const origin *from = state;
    pl_job_entry *target = pl_job_dataset(from->job, path);
    if (!target || !pl_action_of(target)->grows)
        return 0;
    const pl_action *action = pl_action_of(target);
    if (action->is_tiled)
        pl_refuse(from->job, from->input, from->entry,
                  "refers to a region of %s, which is assembled from tiles; --exclude leaves it out", path);
    else if (action->adds_axis || action->leading_rows)
        pl_refuse(from->job, from->input, from->entry, "refers to a region of %s, which %s would move", path,
                  PL_SPELL(from->job->context, action->option));
    else if (from->input > 0 && is_padded(from->job, target))
        pl_refuse(from->job, from->input, from->entry,
                  "refers to a region of %s, which gains rows that no input has; --exclude leaves it out", path);
    *axis = target->axis;
    return length_before(from->job, target, from->input);
}

static pl_transform_values subject_of(origin *from, const pl_box *box, const pl_type *type, pl_arena *arena,
                                      void *values) {
    return (pl_transform_values){.context = from->job->context,
                                 .type = type,
                                 .box = box,
                                 .values = values,
                                 .arena = arena,
                                 .file = from->job->inputs[from->input],
                                 .path = from->entry->path,
                                 .target = from->entry->rule.target,
                                 .find_origin = find_origin,
                                 .state = from};
}

void pl_read_placed(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                    const pl_box *box, const pl_type *type, pl_arena *arena, void *values) {
    origin from = {job, entry, placement->source.input};
    pl_transform_values subject = subject_of(&from, box, type, arena, values);
    pl_read_changed(job->box_reader, worker, &placement->source, placement->changes, &subject);
    if (pl_ok(job->context) && pl_source_is_in_file(&placement->source))
        pl_rename_references(job, arena, from.input, type, pl_box_volume(box), values);
    if (pl_ok(job->context))
        pl_transform_apply(&placement->transform, &subject);
}

/* A part that is one run of the box is read straight into its place. */
void pl_fill_box(pl_job *job, int worker, const pl_job_entry *entry, const pl_box *box, pl_arena *arena, void *values) {
    const pl_type *type = entry->spec->type;
    const pl_placement *placement = NULL;
    pl_buffer *apart = pl_spare_buffer_of(job->box_reader, worker);
    pl_box placed, part;
    for (int64_t cursor = 0;
         pl_ok(job->context) && (placement = pl_next_placement(&entry->placements, box, &cursor, &placed));) {
        pl_placement_to_source(placement, &placed, &part);
        pl_box_run run = {0};
        pl_box_next_run(&placed, box, &placed, &run);
        bool is_one_run = run.length == pl_box_volume(&placed);
        void *to = is_one_run ? (char *)values + run.from * type->size
                              : pl_buffer_reuse(job->context, apart, pl_box_volume(&placed) * type->size);
        if (to)
            pl_read_placed(job, worker, entry, placement, &part, type, arena, to);
        if (to && !is_one_run)
            pl_box_copy(&placed, to, box, values, (size_t)type->size);
    }
}

void pl_fill_rows(pl_job *job, const pl_job_entry *entry, pl_range rows, const pl_type *type, void *values) {
    int64_t row_size = pl_spec_row_elements(entry->spec) * type->size;
    const pl_placement *placement = NULL;
    pl_box box, placed, part;
    pl_spec_rows_box(entry->spec, rows, &box);
    for (int64_t cursor = 0;
         pl_ok(job->context) && (placement = pl_next_placement(&entry->placements, &box, &cursor, &placed));) {
        pl_placement_to_source(placement, &placed, &part);
        char *to = (char *)values + (placed.start[0] - rows.start) * row_size;
        pl_read_placed(job, 0, entry, placement, &part, type, NULL, to);
    }
}

bool pl_box_is_pinned(const pl_job *job, const pl_job_entry *entry, const pl_box *box) {
    const pl_placement *placement = NULL;
    pl_box part;
    for (int64_t cursor = 0; (placement = pl_next_placement(&entry->placements, box, &cursor, &part));)
        if (pl_source_is_pinned(job->context, &placement->source))
            return true;
    return false;
}

static bool is_compared_by_meaning(const pl_job_entry *entry) {
    return entry->packing || entry->is_converted_time;
}

const pl_type *pl_compared_type(const pl_job_entry *entry, const pl_type *type) {
    return is_compared_by_meaning(entry) ? pl_type_native(PLAIT_TYPE_LONG_DOUBLE) : type;
}

void pl_read_compared(pl_job *job, const pl_job_entry *entry, const pl_source *source, const pl_box *box,
                      const pl_type *type, pl_arena *arena, void *values) {
    pl_packing packing;
    if (entry->is_converted_time)
        pl_read_comparable_times(job, entry, source, box, values);
    else if (!entry->packing)
        pl_read_box(job->box_reader, 0, source, box, type, arena, values);
    else if (pl_find_packing(job, entry, source, &packing))
        pl_read_unpacked(job->context, job->box_reader, 0, source, &packing, box, values);
}

static bool blocks_differ(pl_job *job, const pl_job_entry *entry, const pl_placement *own, const pl_placement *other,
                          pl_blocks *blocks, pl_difference *out) {
    const pl_type *type = pl_compared_type(entry, entry->spec->type);
    int64_t count = pl_box_volume(&blocks->box);
    char *a = pl_arena_allocate(job->context, &blocks->arena, 2 * count, (size_t)type->size);
    if (!a)
        return false;
    char *b = a + count * type->size;
    pl_box part;
    pl_placement_to_output(own, &blocks->box, &out->box);
    pl_placement_to_source(other, &out->box, &part);
    pl_read_compared(job, entry, &own->source, &blocks->box, type, &blocks->arena, a);
    pl_read_compared(job, entry, &other->source, &part, type, &blocks->arena, b);
    out->index = pl_ok(job->context) ? pl_values_compare(type, count, a, b) : count;
    if (out->index == count)
        return false;
    pl_values_describe(type, 1, a + out->index * type->size, out->own);
    pl_values_describe(type, 1, b + out->index * type->size, out->other);
    return true;
}

/* The blocks suit the chunks of `own`, and may cut across the other's. */
static void announce_blocks(pl_job *job, const pl_placement *own, const pl_blocks *blocks, pl_placement *other) {
    if (blocks->skips_holes || !pl_length(blocks->rows))
        return;
    pl_box placed;
    pl_box_grid grid;
    pl_placement_to_output(own, &blocks->area, &placed);
    pl_placement_grid(other, &placed, blocks->grid.chunk, &grid);
    pl_announce_boxes(job->box_reader, &other->source, &grid);
}

bool pl_find_difference(pl_job *job, const pl_job_entry *entry, const pl_box *box, const pl_placement *own,
                        pl_placement *other, pl_difference *out) {
    pl_counterpart counterpart = {.file = pl_open_input(&job->open_files, other->source.input),
                                  .path = other->source.path};
    for (int axis = 0; axis < box->rank; axis++)
        counterpart.origin[axis] = -pl_placement_origin(other, axis);
    pl_blocks blocks;
    pl_placement_start_blocks(own, box, &job->open_files, pl_compared_type(entry, entry->spec->type),
                              is_compared_by_meaning(entry) ? NULL : &counterpart, &blocks);
    announce_blocks(job, own, &blocks, other);
    bool differ = false;
    while (!differ && pl_blocks_next(&blocks))
        differ = blocks_differ(job, entry, own, other, &blocks, out);
    if (differ)
        pl_blocks_stop(&blocks);
    return differ;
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
    origin from = {job, entry, merged->input};
    pl_transform_values subject = subject_of(&from, &all, value->type, &job->arena, copy);
    pl_transform_apply(&(pl_transform){.kind = PL_SHIFT_REGIONS}, &subject);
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
