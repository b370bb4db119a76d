/* Making selections, and set operations on them. */
#include "table/selection.h"

#include "core/radix.h"

#include <inttypes.h>
#include <string.h>

static _Atomic uint64_t last_serial;

bool pl_ranges_normalise(plait_context *context, pl_ranges *list) {
    if (!pl_sort_records(context, list->items, list->count, sizeof *list->items))
        return false;
    int64_t kept = 0;
    for (int64_t i = 0; i < list->count; i++) {
        pl_range range = list->items[i];
        if (kept && range.start <= list->items[kept - 1].end)
            list->items[kept - 1].end = pl_max(list->items[kept - 1].end, range.end);
        else if (range.start < range.end)
            list->items[kept++] = range;
    }
    list->count = kept;
    return true;
}

static void measure(plait_selection *selection) {
    selection->canonical = true;
    for (int64_t i = 0; i < selection->count; i++) {
        pl_range range = selection->ranges[i];
        if (range.start < 0 || range.end < range.start) {
            pl_fail(selection->context, PLAIT_ERROR_ARGUMENT,
                    "range %" PRId64 " of the selection, %" PRId64 ":%" PRId64 ", %s", i, range.start, range.end,
                    range.start < 0 ? "starts below 0" : "ends before it starts");
            return;
        }
        if (!pl_add(selection->rows, range.end - range.start, &selection->rows)) {
            pl_fail(selection->context, PLAIT_ERROR_LIMIT, "the selection has more rows than 63 bits can count");
            return;
        }
        selection->canonical &= range.start < range.end && (i == 0 || range.start > selection->end);
        if (range.start < range.end)
            selection->end = pl_max(selection->end, range.end);
    }
}

plait_selection *pl_selection_adopt(plait_context *context, pl_ranges *list) {
    plait_selection draft = {.context = context, .ranges = list->items, .count = list->count, .serial = ++last_serial};
    *list = (pl_ranges){0};
    if (pl_ok(context))
        measure(&draft);
    plait_selection *selection = pl_ok(context) ? pl_allocate(context, 1, sizeof *selection) : NULL;
    if (selection)
        *selection = draft;
    else
        free(draft.ranges);
    return selection;
}

static pl_ranges copy_ranges(plait_context *context, int64_t count, const pl_range *ranges) {
    pl_ranges list = {0};
    if (count > 0 && PL_RESERVE(context, &list, count)) {
        memcpy(list.items, ranges, (size_t)count * sizeof *ranges);
        list.count = count;
    }
    return list;
}

plait_selection *pl_selection_create(plait_context *context, int64_t count, const pl_range *ranges) {
    pl_ranges list = copy_ranges(context, count, ranges);
    return pl_selection_adopt(context, &list);
}

plait_selection *pl_selection_create_rows(plait_context *context, int64_t count, const int64_t *rows) {
    pl_ranges list = {0};
    for (int64_t i = 0; i < count && pl_ok(context); i++) {
        if (rows[i] < 0 || rows[i] == INT64_MAX)
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "item %" PRId64 " of the selection, %" PRId64 ", is no row number",
                    i, rows[i]);
        else
            pl_ranges_add(context, &list, (pl_range){rows[i], rows[i] + 1});
    }
    return pl_selection_adopt(context, &list);
}

static plait_selection *canonical_copy(const plait_selection *selection) {
    pl_ranges list = copy_ranges(selection->context, selection->count, selection->ranges);
    if (!selection->canonical)
        pl_ranges_normalise(selection->context, &list);
    return pl_selection_adopt(selection->context, &list);
}

/* The starts and ends of a canonical selection rise; after an odd number of them, a row is inside it. */
static int64_t boundary(const plait_selection *selection, int64_t passed) {
    if (passed == 2 * selection->count)
        return INT64_MAX;
    return passed % 2 ? selection->ranges[passed / 2].end : selection->ranges[passed / 2].start;
}

static void sweep(const plait_selection *a, pl_set_operation operation, const plait_selection *b, pl_ranges *out) {
    int64_t row = 0;
    for (int64_t i = 0, j = 0; row < INT64_MAX;) {
        bool in_a = i % 2, in_b = j % 2;
        bool kept = operation == PL_UNION ? in_a || in_b : in_a && in_b == (operation == PL_INTERSECTION);
        int64_t next = pl_min(boundary(a, i), boundary(b, j));
        if (kept && !pl_ranges_add(a->context, out, (pl_range){row, next}))
            return;
        i += boundary(a, i) == next;
        j += boundary(b, j) == next;
        row = next;
    }
}

plait_selection *pl_selection_combine(const plait_selection *a, pl_set_operation operation, const plait_selection *b) {
    plait_context *context = a->context;
    plait_selection borrowed = *b; /* so that a failure is recorded in the context of `a` */
    borrowed.context = context;
    plait_selection *sorted_a = a->canonical ? NULL : canonical_copy(a);
    plait_selection *sorted_b = b->canonical ? NULL : canonical_copy(&borrowed);
    pl_ranges list = {0};
    if (pl_ok(context))
        sweep(sorted_a ? sorted_a : a, operation, sorted_b ? sorted_b : b, &list);
    plait_selection_destroy(sorted_a);
    plait_selection_destroy(sorted_b);
    return pl_selection_adopt(context, &list);
}

bool pl_selection_enter(plait_context *context, const char *operation, bool complete, plait_selection **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, operation))
        return false;
    if (!complete || !out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: an argument is NULL or a count is negative", operation);
    return complete && out;
}

plait_status plait_selection_create(plait_context *context, int64_t count, const int64_t *ranges,
                                    plait_selection **out) {
    if (pl_selection_enter(context, __func__, count == 0 || (count > 0 && ranges), out))
        *out = pl_selection_create(context, count, (const pl_range *)ranges);
    return pl_status(context);
}

plait_status plait_selection_create_rows(plait_context *context, int64_t count, const int64_t *rows,
                                         plait_selection **out) {
    if (pl_selection_enter(context, __func__, count == 0 || (count > 0 && rows), out))
        *out = pl_selection_create_rows(context, count, rows);
    return pl_status(context);
}

plait_status plait_selection_canonical(const plait_selection *selection, plait_selection **out) {
    plait_context *context = selection ? selection->context : NULL;
    if (pl_selection_enter(context, __func__, selection, out))
        *out = canonical_copy(selection);
    return pl_status(context);
}

static plait_status combine(const char *name, const plait_selection *a, pl_set_operation operation,
                            const plait_selection *b, plait_selection **out) {
    const plait_selection *either = a ? a : b;
    plait_context *context = either ? either->context : NULL;
    if (pl_selection_enter(context, name, a && b, out))
        *out = pl_selection_combine(a, operation, b);
    return pl_status(context);
}

plait_status plait_selection_union(const plait_selection *a, const plait_selection *b, plait_selection **out) {
    return combine(__func__, a, PL_UNION, b, out);
}

plait_status plait_selection_intersection(const plait_selection *a, const plait_selection *b, plait_selection **out) {
    return combine(__func__, a, PL_INTERSECTION, b, out);
}

plait_status plait_selection_difference(const plait_selection *a, const plait_selection *b, plait_selection **out) {
    return combine(__func__, a, PL_DIFFERENCE, b, out);
}

int64_t plait_selection_row_count(const plait_selection *selection) {
    return selection ? selection->rows : 0;
}

int64_t plait_selection_range_count(const plait_selection *selection) {
    return selection ? selection->count : 0;
}

const int64_t *plait_selection_ranges(const plait_selection *selection) {
    return selection ? (const int64_t *)selection->ranges : NULL;
}

void plait_selection_destroy(plait_selection *selection) {
    if (selection)
        free(selection->ranges);
    free(selection);
}
