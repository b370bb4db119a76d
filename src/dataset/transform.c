/* The table of transforms, and their functions. */
#include "dataset/transform.h"

#include "type/region.h"
#include "type/scalars.h"
#include "type/values.h"

#include <inttypes.h>

enum {
    BATCH = 1024 /* integers that are widened at once. Even, so that a key stays with its count */
};

/* Some of the values as 64-bit integers. */
typedef struct batch {
    const pl_transform *transform;
    const pl_transform_values *of;
    int64_t first, count; /* in the box */
    int64_t numbers[BATCH];
} batch;

static void refuse_overflow(const batch *some) {
    pl_fail(some->of->context, PLAIT_ERROR_DATA, "%s: %s: a value overflows when it is shifted by %" PRId64,
            some->of->file, some->of->path, some->transform->shift);
}

static void shift(batch *some, int64_t at) {
    if (!pl_add(some->numbers[at], some->transform->shift, &some->numbers[at]))
        refuse_overflow(some);
}

static void shift_offsets(batch *some) {
    for (int64_t at = 0; at < some->count; at++)
        shift(some, at);
}

/* One past the target's last row is allowed, as the end of a range. */
static void shift_row_numbers(batch *some) {
    const pl_transform_values *of = some->of;
    int64_t limit = some->transform->limit;
    for (int64_t at = 0; at < some->count; at++) {
        if (some->numbers[at] > limit)
            pl_fail(of->context, PLAIT_ERROR_DATA,
                    "%s: %s: holds row number %" PRId64 ", but %s has %" PRId64 " rows there", of->file, of->path,
                    some->numbers[at], of->target ? of->target : "its target", limit);
        else if (some->numbers[at] >= 0)
            shift(some, at);
    }
}

static void shift_ids(batch *some) {
    for (int64_t at = 0; at < some->count; at++)
        if (some->numbers[at] >= 0)
            shift(some, at);
}

static void shift_keys(batch *some) {
    const pl_transform_values *of = some->of;
    const pl_transform *transform = some->transform;
    if (of->box->rank > 1 && of->box->start[1] > 0)
        return;
    int64_t width = of->box->rank > 1 ? of->box->count[1] : 1;
    for (int64_t at = 0, row = pl_box_row(of->box, some->first); at < some->count; at += width, row++) {
        int64_t key = some->numbers[at];
        bool is_outside = transform->kind != PL_SHIFT_NEW_KEYS && (key < 0 || key >= transform->limit);
        if (is_outside || (transform->kind == PL_SHIFT_MASTER_KEYS && key != row))
            pl_fail(of->context, PLAIT_ERROR_DATA,
                    "%s: %s: row %" PRId64 " holds %" PRId64 ", which does not fit the %" PRId64
                    " rows of the master group %s; --key rebuilds the keys",
                    of->file, of->path, row, key, transform->limit, of->target);
        shift(some, at);
    }
}

static void shift_region(void *state, const pl_type *type, void *value) {
    const pl_transform_values *of = state;
    const char *text = pl_type_is_region(type) ? pl_load_text(value) : NULL;
    pl_region region;
    if (!text || !pl_ok(of->context) || !pl_region_parse(of->context, text, &region))
        return;
    int axis = 0;
    uint64_t origin = (uint64_t)of->find_origin(of->state, region.path, &axis);
    for (int64_t at = axis; axis < region.rank && at < region.count; at += region.rank)
        region.coordinates[at] += origin;
    pl_store_text(pl_region_print(of->context, of->arena, &region), value);
    free(region.coordinates);
}

static const struct {
    void (*change_integers)(batch *some);
    void (*change_reference)(void *values, const pl_type *type, void *reference);
    bool checks; /* so it has work to do even with no shift */
} KINDS[] = {
    [PL_UNCHANGED] = {0},
    [PL_SHIFT_OFFSETS] = {.change_integers = shift_offsets},
    [PL_SHIFT_ROW_NUMBERS] = {.change_integers = shift_row_numbers, .checks = true},
    [PL_SHIFT_IDS] = {.change_integers = shift_ids},
    [PL_SHIFT_NEW_KEYS] = {.change_integers = shift_keys},
    [PL_SHIFT_KEYS] = {.change_integers = shift_keys, .checks = true},
    [PL_SHIFT_MASTER_KEYS] = {.change_integers = shift_keys, .checks = true},
    [PL_SHIFT_REGIONS] = {.change_reference = shift_region},
};

static void apply_to_integers(const pl_transform *transform, const pl_transform_values *of) {
    const pl_type *wide = pl_type_native(PLAIT_TYPE_INT64);
    int64_t total = pl_box_volume(of->box);
    batch some = {.transform = transform, .of = of};
    for (; some.first < total && pl_ok(of->context); some.first += BATCH) {
        char *values = (char *)of->values + some.first * of->type->size;
        some.count = pl_min(total - some.first, BATCH);
        if (pl_convert(of->context, NULL, some.count, of->type, values, wide, some.numbers) < some.count)
            refuse_overflow(&some);
        KINDS[transform->kind].change_integers(&some);
        if (pl_convert(of->context, NULL, some.count, wide, some.numbers, of->type, values) < some.count)
            refuse_overflow(&some);
    }
}

void pl_transform_apply(const pl_transform *transform, const pl_transform_values *values) {
    if (KINDS[transform->kind].change_reference)
        pl_values_each_reference(values->type, pl_box_volume(values->box), values->values,
                                 KINDS[transform->kind].change_reference, (void *)values);
    else if (!pl_transform_keeps_holes(transform))
        apply_to_integers(transform, values);
}

bool pl_transform_keeps_holes(const pl_transform *transform) {
    return !KINDS[transform->kind].change_integers || (!transform->shift && !KINDS[transform->kind].checks);
}

bool pl_holds_regions(const pl_type *type) {
    bool holds = pl_type_is_region(type) || (type->base && pl_holds_regions(type->base));
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        holds |= pl_holds_regions(type->members[at].type);
    return holds;
}
