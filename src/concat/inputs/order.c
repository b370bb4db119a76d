/* Ordering inputs by the first values of some of their datasets. Times count as instants, whatever their epochs. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/scales.h"
#include "concat/inputs/inputs.h"
#include "concat/steps.h"
#include "concat/times/times.h"
#include "core/collective.h"
#include "type/values.h"

#include <math.h>
#include <string.h>

typedef enum value_kind {
    NUMBER,
    TEXT,
    NOTHING /* an empty dataset or a NaN, which sort last */
} value_kind;

typedef struct first_value {
    value_kind kind;
    long double number;
    const char *text;
} first_value;

typedef struct sorter {
    pl_job *job;
    pl_buffer packed; /* the first values of consecutive inputs */
} sorter;

static void pack_value(sorter *sort, const pl_attribute *value) {
    plait_context *context = sort->job->context;
    const char *text = "";
    size_t length = 0;
    bool is_text = value && pl_attribute_text(value, &text, &length);
    long double number = 0;
    if (value && !is_text)
        pl_convert(context, NULL, 1, value->type, value->values, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &number);
    value_kind kind = is_text ? TEXT : NUMBER;
    pl_put_int(context, &sort->packed, value && !isnan(number) ? kind : NOTHING);
    pl_put(context, &sort->packed, &number, sizeof number);
    pl_put_int(context, &sort->packed, (int64_t)length + 1);
    pl_put(context, &sort->packed, text, (int64_t)length);
    pl_put(context, &sort->packed, "", 1);
}

/* Bounds have the units of their dimension's coordinate, if that names them. */
static pl_time_units shared_units(pl_job *job, pl_arena *arena, pl_h5_file *file, const char *path) {
    pl_object found;
    const pl_attribute *list =
        pl_h5_find(file, path, &found) ? NULL : pl_find_attribute(found.attributes, PL_DIMENSION_LIST);
    if (!list || !pl_is_dimension_list(list) || !list->count || !pl_scales_of_axis(list, 0).count)
        return (pl_time_units){0};
    const char *scale = pl_arena_text(job->context, arena, pl_scale_path(pl_scales_of_axis(list, 0), 0));
    if (!scale || pl_h5_find(file, scale, &found) || found.kind != PL_DATASET)
        return (pl_time_units){0};
    const char *bounds = pl_find_text(job->context, arena, found.attributes, "bounds");
    bounds = bounds ? bounds : pl_find_text(job->context, arena, found.attributes, "climatology");
    if (!bounds || strcmp(pl_last_name(bounds), pl_last_name(path)) != 0)
        return (pl_time_units){0};
    return pl_read_time_units(job->context, arena, found.attributes, NULL);
}

/* False unless the source holds times with an epoch. */
static bool find_clock(pl_job *job, pl_arena *arena, const pl_source *source, pl_clock *out) {
    pl_h5_file *file = pl_open_input(&job->open_files, source->input);
    if (!file || !pl_can_be_packed(source->spec->type) || !pl_recognises_formats(job))
        return false;
    pl_time_units shared = shared_units(job, arena, file, source->path);
    pl_object found;
    if (pl_h5_find(file, source->path, &found))
        return false;
    out->scale = pl_read_time_units(job->context, arena, found.attributes, &shared).scale;
    return out->scale.has_epoch && pl_read_packing(source->spec, found.attributes, &out->packing);
}

/* Counted from about 1970, so that a long double tells apart the nanoseconds of several centuries. */
static void pack_instants(sorter *sort, pl_arena *arena, const pl_source *source, const pl_clock *clock,
                          const pl_box *box) {
    const pl_instant origin = (pl_instant)1970 * 365 * PL_DAY;
    const pl_instant *instants = pl_read_instants(sort->job->context, sort->job->box_reader, source, clock, box, arena);
    for (int64_t at = 0; instants && at < pl_box_volume(box); at++) {
        long double number = instants[at] == PL_NO_INSTANT ? NAN : (long double)(instants[at] - origin);
        pack_value(sort,
                   &(pl_attribute){.type = pl_type_native(PLAIT_TYPE_LONG_DOUBLE), .count = 1, .values = &number});
    }
}

static void pack_stored(sorter *sort, pl_arena *arena, const pl_source *source, const pl_box *box) {
    pl_job *job = sort->job;
    const pl_type *type = source->spec->type;
    int64_t count = pl_box_volume(box);
    char *values = pl_arena_allocate(job->context, arena, count, (size_t)type->size);
    if (values)
        pl_read_box(job->box_reader, 0, source, box, type, arena, values);
    for (int64_t at = 0; at < count && pl_ok(job->context); at++)
        pack_value(sort, &(pl_attribute){.type = type, .count = 1, .values = values + at * type->size});
}

/* The first row of a table such as (run, subrun, event) counts whole, value by value. */
static void pack_first_row(sorter *sort, int64_t input, const char *path) {
    enum {
        MOST_VALUES = 16
    };
    pl_job *job = sort->job;
    pl_job_entry entry = {.path = pl_absolute_path(job->context, &job->arena, path)};
    pl_source source;
    if (!entry.path || pl_find_source(job, &entry, input, &source))
        return;
    const pl_type *type = source.spec->type;
    if (type->kind != PL_INTEGER && type->kind != PL_FLOAT && !pl_type_is_text(type)) {
        pl_refuse(job, input, &entry, "--sort-by needs numbers or text");
        return;
    }
    pl_box box;
    pl_spec_box(source.spec, 1, &box);
    for (int axis = 1; axis < box.rank; axis++)
        box.count[axis] = pl_min(box.count[axis], axis == box.rank - 1 ? MOST_VALUES : 1);
    pl_arena arena = {0};
    pl_clock clock;
    if (!source.rows || !pl_box_volume(&box))
        pack_value(sort, NULL);
    else if (find_clock(job, &arena, &source, &clock))
        pack_instants(sort, &arena, &source, &clock, &box);
    else
        pack_stored(sort, &arena, &source, &box);
    pl_arena_clear(&arena);
}

static void pack(void *state, pl_buffer *bytes) {
    const sorter *sort = state;
    pl_put(sort->job->context, bytes, sort->packed.items, sort->packed.count);
}

static void absorb(void *state, pl_cursor *bytes) {
    sorter *sort = state;
    pl_put(sort->job->context, &sort->packed, bytes->at, bytes->left);
}

static first_value take_value(pl_cursor *cursor) {
    first_value value = {.kind = (value_kind)pl_take_int(cursor)};
    memcpy(&value.number, pl_take(cursor, sizeof value.number), sizeof value.number);
    value.text = pl_take_text(cursor);
    return value;
}

static int compare_values(const first_value *a, const first_value *b) {
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    if (a->kind == TEXT)
        return strcmp(a->text, b->text);
    return (a->number > b->number) - (a->number < b->number);
}

static int by_first_values(const void *left, const void *right, void *state) {
    int64_t first = *(const int64_t *)left, second = *(const int64_t *)right;
    pl_cursor a = ((const pl_cursor *)state)[first], b = ((const pl_cursor *)state)[second];
    while (a.left && b.left) {
        first_value x = take_value(&a), y = take_value(&b);
        int order = compare_values(&x, &y);
        if (order)
            return order;
    }
    return (first > second) - (first < second);
}

static void pack_inputs(sorter *sort, int64_t first, int64_t count) {
    plait_context *context = sort->job->context;
    pl_range mine = pl_own_block(context, count);
    for (int64_t at = mine.start; at < mine.end && pl_ok(context); at++) {
        int64_t start = sort->packed.count;
        pl_put_int(context, &sort->packed, 0);
        for (const char *const *path = sort->job->options.sort_by; *path && pl_ok(context); path++)
            pack_first_row(sort, first + at, *path);
        int64_t size = sort->packed.count - start - (int64_t)sizeof size;
        if (pl_ok(context))
            memcpy(sort->packed.items + start, &size, sizeof size);
    }
}

plait_status pl_order_inputs(pl_job *job, int64_t first, int64_t *order) {
    plait_context *context = job->context;
    int64_t count = job->input_count - first;
    sorter sort = {.job = job};
    pl_cursor *values = pl_allocate(context, count, sizeof *values);
    pack_inputs(&sort, first, count);
    pl_buffer merged = {0};
    if (!pl_merge_and_broadcast(context, &sort, pack, absorb, &merged)) {
        pl_cursor all = {.at = merged.items, .left = merged.count};
        for (int64_t at = 0; at < count; at++) {
            int64_t size = pl_take_int(&all);
            values[at] = (pl_cursor){.at = pl_take(&all, size), .left = size};
            order[at] = at;
        }
        qsort_r(order, (size_t)count, sizeof *order, by_first_values, values);
    }
    free(values);
    free(sort.packed.items);
    free(merged.items);
    return pl_name_unreadable_inputs(job);
}

plait_status pl_sort_inputs(pl_job *job) {
    plait_context *context = job->context;
    int64_t first = job->options.append != 0, count = job->input_count - first;
    if (!job->options.sort_by || !*job->options.sort_by)
        return PLAIT_OK;
    int64_t *order = pl_arena_allocate(context, &job->arena, count, sizeof *order);
    const char **given = pl_arena_copy(context, &job->arena, job->inputs + first, count * (int64_t)sizeof *given);
    if (pl_order_inputs(job, first, order))
        return pl_status(context);
    for (int64_t at = 0; at < count; at++)
        job->inputs[first + at] = given[order[at]];
    /* Open files go by the old numbers. */
    pl_close_inputs(&job->open_files);
    return pl_agree(context);
}
