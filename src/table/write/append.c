/* Checks an append and finds where each rank's rows go. Nothing changes until every rank has passed. */
#include "table/write/writer.h"

#include "core/collective.h"
#include "type/scalars.h"
#include "type/values.h"

#include <inttypes.h>

static const int64_t LARGEST_DATASET = (int64_t)1 << 61, TRIAL_SIZE = 16 * PL_KIB;

/* Converts values without keeping them, so that one that does not fit is found before any is stored. Returns its index,
 * or `count`. `trial` has room for TRIAL_SIZE bytes and one more value. */
static int64_t find_misfit(plait_context *context, const pl_type *from, const char *values, int64_t count,
                           const pl_type *to, void *trial) {
    int64_t step = pl_divide_up(TRIAL_SIZE, to->size), at = 0;
    for (bool fits = true; fits && at < count;) {
        int64_t tried = pl_min(step, count - at);
        int64_t fitting = pl_convert(context, NULL, tried, from, values + at * from->size, to, trial);
        fits = fitting == tried;
        at += fitting;
    }
    return at;
}

static void refuse_value(plait_context *context, const pl_new_rows *added, int64_t element, const pl_type *from,
                         const void *value) {
    char text[PL_TYPE_TEXT_SIZE], type[PL_TYPE_TEXT_SIZE];
    pl_fail(context, PLAIT_ERROR_DATA, "%s: %s, in row %" PRId64 " of rank %d, does not fit %s", added->dataset->path,
            pl_values_describe(from, 1, value, text), element / pl_spec_row_elements(added->dataset->spec),
            context->rank, pl_type_describe(added->dataset->type, type));
}

static void check_sequence(plait_context *context, const pl_new_rows *added, int64_t element, void *trial) {
    const pl_type *from = added->type->base, *to = added->dataset->type->base;
    pl_sequence given = pl_load_sequence(added->values + element * added->type->size);
    int64_t count = (int64_t)given.count;
    if (given.count > UINT32_MAX || (count && !given.items)) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: row %" PRId64 " of rank %d has a count of %" PRId64 "%s",
                added->dataset->path, element / pl_spec_row_elements(added->dataset->spec), context->rank, count,
                given.items ? ", which HDF5 cannot store" : " but no items");
        return;
    }
    int64_t misfit = from == to ? count : find_misfit(context, from, given.items, count, to, trial);
    if (misfit < count)
        refuse_value(context, added, element, from, (const char *)given.items + misfit * from->size);
}

static void check_values(plait_context *context, const pl_new_rows *added, int64_t rows) {
    const pl_type *from = added->type, *to = added->dataset->type;
    int64_t count = rows * pl_spec_row_elements(added->dataset->spec);
    void *trial = pl_allocate(context, TRIAL_SIZE + pl_max(to->size, to->base ? to->base->size : 0), 1);
    for (int64_t at = 0; to->kind == PL_SEQUENCE && at < count && pl_ok(context); at++)
        check_sequence(context, added, at, trial);
    int64_t misfit =
        trial && to->kind != PL_SEQUENCE ? find_misfit(context, from, added->values, count, to, trial) : count;
    if (misfit < count)
        refuse_value(context, added, misfit, from, added->values + misfit * from->size);
    free(trial);
}

/* No member may be missing, and none be dropped. */
static bool can_convert(const pl_type *from, const pl_type *to) {
    return pl_type_converts(from, to) && pl_type_converts(to, from);
}

static int64_t room_for_rows(const pl_writer_object *dataset, const pl_type *given) {
    int64_t element_size = pl_max(dataset->spec->type->size, given->size);
    return LARGEST_DATASET / pl_spec_row_elements(dataset->spec) / element_size - dataset->rows;
}

/* Leaves this rank's row count in `mine.end`. */
static void check_rows(plait_writer *writer, const plait_writer_rows *rows, pl_new_rows *out) {
    plait_context *context = writer->context;
    pl_writer_object *dataset = pl_writer_find(writer, rows->path);
    if (!dataset)
        return;
    if (!dataset->spec || dataset->last_append == writer->appends) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s %s", dataset->path,
                dataset->spec ? "is named twice in one append" : "is a group, not a dataset");
        return;
    }
    dataset->last_append = writer->appends;
    const pl_type *stored = dataset->type, *given = rows->type ? pl_writer_type(rows->type) : stored;
    if (rows->type == PLAIT_TYPE_SEQUENCE && stored->kind == PL_SEQUENCE)
        given = stored;
    *out = (pl_new_rows){.dataset = dataset, .type = given, .values = rows->values, .mine.end = rows->count};
    char from[PL_TYPE_TEXT_SIZE], to[PL_TYPE_TEXT_SIZE];
    if (!given || !can_convert(given, stored))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: cannot store %s as %s", dataset->path,
                given ? pl_type_describe(given, from) : "an unknown type", pl_type_describe(stored, to));
    else if (rows->count < 0 || (rows->count > 0 && !rows->values))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gives %" PRId64 " rows%s", dataset->path, context->rank,
                rows->count, rows->count > 0 ? " but no values" : "");
    else if (rows->count > room_for_rows(dataset, given) / context->size)
        pl_fail(context, PLAIT_ERROR_LIMIT, "%s: %" PRId64 " more rows overflow its size", dataset->path, rows->count);
    else if (given != stored || stored->kind == PL_SEQUENCE)
        check_values(context, out, rows->count);
}

static void check_all(plait_writer *writer, int64_t count, const plait_writer_rows *list, pl_new_rows *appended) {
    plait_context *context = writer->context;
    writer->appends++;
    for (int64_t at = 0; at < count && pl_ok(context); at++) {
        /* The caller's structs may be of another release's size. */
        const void *given = (const char *)list + at * (int64_t)list->size;
        plait_writer_rows rows;
        if (!pl_options_read(context, given, &rows, sizeof rows))
            check_rows(writer, &rows, &appended[at]);
    }
}

/* Collective. `sums` has room for two numbers for each dataset. */
static plait_status place_rows(plait_context *context, pl_new_rows *appended, int64_t count, int64_t *sums) {
    int64_t *before = sums + count;
    for (int64_t at = 0; at < count; at++)
        before[at] = appended[at].mine.end;
    if (pl_prefix_sum_total(context, before, sums, count))
        return pl_status(context);
    for (int64_t at = 0; at < count; at++) {
        pl_new_rows *added = &appended[at];
        int64_t start = added->dataset->rows + before[at];
        added->mine = (pl_range){start, start + added->mine.end};
        added->end = added->dataset->rows + sums[at];
    }
    return PLAIT_OK;
}

plait_status pl_writer_add_rows(plait_writer *writer, pl_new_rows *appended, int64_t count, bool last) {
    plait_context *context = writer->context;
    int64_t *sums = pl_allocate(context, count, 2 * sizeof *sums);
    if (!pl_agree(context)) {
        if (!pl_writer_prepare(writer, appended, count, sums, last) && !place_rows(context, appended, count, sums) &&
            !pl_writer_store(writer, appended, count, last) && !last)
            pl_writer_gather(writer, appended, count);
        for (int64_t at = 0; at < count; at++)
            appended[at].dataset->rows = appended[at].end;
        pl_spool_destroy(writer->prepared);
        writer->prepared = NULL;
        pl_writer_settle(writer);
    }
    free(sums);
    return pl_status(context);
}

static plait_status append(plait_writer *writer, int64_t count, const plait_writer_rows *rows) {
    plait_context *context = writer->context;
    pl_match_int(context, count);
    if (count < 0 || (count > 0 && !rows)) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the list of rows to append is NULL or has a negative length");
        return pl_agree(context);
    }
    pl_new_rows *appended = pl_allocate_zeroed(context, count, sizeof *appended);
    check_all(writer, count, rows, appended);
    pl_writer_add_rows(writer, appended, count, false);
    free(appended);
    return pl_status(context);
}

plait_status plait_writer_append(plait_writer *writer, const char *path, plait_type type, int64_t count,
                                 const void *values) {
    if (!pl_writer_enter(writer, __func__))
        return pl_writer_status(writer);
    plait_writer_rows rows = {.size = sizeof rows, .path = path, .count = count, .values = values, .type = type};
    return append(writer, 1, &rows);
}

plait_status plait_writer_append_many(plait_writer *writer, int64_t count, const plait_writer_rows *rows) {
    return pl_writer_enter(writer, __func__) ? append(writer, count, rows) : pl_writer_status(writer);
}
