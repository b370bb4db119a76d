/* Checks an append and finds where each rank's rows go. Nothing changes until every rank has passed. */
#include "table/write/writer.h"

#include "core/collective.h"
#include "type/scalars.h"
#include "type/values.h"

#include <inttypes.h>
#include <stdio.h>

static const int64_t LARGEST_DATASET = (int64_t)1 << 61, TRIAL_SIZE = 16 * PL_KIB;

enum {
    PLACE_SIZE = PL_BOX_TEXT_SIZE + 8
};

/* Converts values without keeping them, so that one that does not fit is found before any is stored. Returns its index,
 * or `count`. `trial` has room for TRIAL_SIZE bytes and one more value. */
static int64_t find_misfit(plait_context *context, const pl_type *from, const char *values, int64_t count,
                           const pl_type *to, void *trial) {
    int64_t step = pl_divide_up(TRIAL_SIZE, to->size), at = 0;
    for (bool fits = true; fits && at < count;) {
        int64_t tried = pl_min(step, count - at);
        pl_arena texts = {0};
        int64_t fitting = pl_convert(context, &texts, tried, from, values + at * from->size, to, trial);
        pl_arena_clear(&texts);
        fits = fitting == tried;
        at += fitting;
    }
    return at;
}

/* Such as "in row 3 of rank 1", or for a block "at [3, 7]". */
static const char *describe_place(const plait_context *context, const pl_new_rows *added, int64_t element,
                                  char text[PLACE_SIZE]) {
    char index[PL_BOX_TEXT_SIZE];
    if (added->block)
        (void)snprintf(text, PLACE_SIZE, "at %s", pl_box_index_text(&added->block->box, element, index));
    else
        (void)snprintf(text, PLACE_SIZE, "in row %" PRId64 " of rank %d",
                       element / pl_spec_row_elements(added->dataset->spec), context->rank);
    return text;
}

static void refuse_value(plait_context *context, const pl_new_rows *added, int64_t element, const pl_type *from,
                         const void *value) {
    char text[PL_TYPE_TEXT_SIZE], type[PL_TYPE_TEXT_SIZE], place[PLACE_SIZE];
    pl_fail(context, PLAIT_ERROR_DATA, "%s: %s, %s, does not fit %s", added->dataset->path,
            pl_values_describe(from, 1, value, text), describe_place(context, added, element, place),
            pl_type_describe(added->dataset->type, type));
}

static void check_sequence(plait_context *context, const pl_new_rows *added, int64_t element, pl_sequence given,
                           void *trial) {
    const pl_type *from = added->type->base, *to = added->dataset->type->base;
    int64_t count = (int64_t)given.count;
    char place[PLACE_SIZE];
    if (given.count > UINT32_MAX || (count && !given.items)) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the sequence %s has a count of %" PRId64 "%s", added->dataset->path,
                describe_place(context, added, element, place), count,
                given.items ? ", which HDF5 cannot store" : " but no items");
        return;
    }
    int64_t misfit = from == to ? count : find_misfit(context, from, given.items, count, to, trial);
    if (misfit < count)
        refuse_value(context, added, element, from, (const char *)given.items + misfit * from->size);
}

void pl_writer_check_values(plait_context *context, const pl_new_rows *added) {
    const pl_type *from = added->type, *to = added->dataset->type;
    if (!pl_ok(context) || (from == to && to->kind != PL_SEQUENCE))
        return;
    int64_t total = pl_new_count(added), step = pl_divide_up(TRIAL_SIZE, from->size);
    void *trial = pl_allocate(context, TRIAL_SIZE + pl_max(to->size, to->base ? to->base->size : 0), 1);
    char *room = added->block ? pl_allocate(context, step, (size_t)from->size) : NULL;
    for (int64_t first = 0; first < total && pl_ok(context); first += step) {
        int64_t count = pl_min(step, total - first);
        const char *values = pl_writer_given(added, first, count, room);
        for (int64_t at = 0; to->kind == PL_SEQUENCE && at < count && pl_ok(context); at++)
            check_sequence(context, added, first + at, pl_load_sequence(values + at * from->size), trial);
        int64_t misfit = to->kind == PL_SEQUENCE ? count : find_misfit(context, from, values, count, to, trial);
        if (misfit < count)
            refuse_value(context, added, first + misfit, from, values + misfit * from->size);
    }
    free(trial);
    free(room);
}

/* No member may be missing, and none be dropped. */
static void check_conversion(plait_context *context, const pl_writer_object *dataset, const pl_type *given) {
    const pl_type *stored = dataset->type;
    if (given && pl_type_converts(given, stored) && pl_type_converts(stored, given))
        return;
    char from[PL_TYPE_TEXT_SIZE], to[PL_TYPE_TEXT_SIZE], room[PL_TYPE_TEXT_SIZE];
    const char *why = given ? pl_type_describe_obstacle(given, stored, room) : "";
    pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: cannot store %s as %s%s", dataset->path,
            given ? pl_type_describe(given, from) : "an unknown type", pl_type_describe(stored, to),
            *why || !given ? why : pl_type_describe_obstacle(stored, given, room));
}

bool pl_writer_check_growth(const plait_writer *writer, const pl_writer_object *dataset) {
    plait_context *context = writer->context;
    if (!dataset->spec)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s is a group, not a dataset", dataset->path);
    else if (dataset->cannot_grow)
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "%s: cannot add rows to %s: %s", pl_output_path(writer->output),
                dataset->path, PL_SPELL(context, dataset->cannot_grow));
    return pl_ok(context);
}

bool pl_writer_check_type(const plait_writer *writer, pl_new_rows *added, plait_type type) {
    const pl_type *stored = added->dataset->type, *given = type ? pl_writer_type(type) : stored;
    bool is_own_sequence = type == PLAIT_TYPE_SEQUENCE && stored->kind == PL_SEQUENCE;
    added->type = is_own_sequence || (given && pl_type_equal(given, stored)) ? stored : given;
    if (added->type != stored)
        check_conversion(writer->context, added->dataset, given);
    return added->type && pl_ok(writer->context);
}

/* Unless it is a block, each rank may add as many. */
bool pl_writer_check_room(plait_context *context, const pl_new_rows *added, int64_t rows) {
    const pl_writer_object *dataset = added->dataset;
    int64_t element_size = pl_max(dataset->spec->type->size, added->type->size);
    int64_t room = LARGEST_DATASET / pl_max(pl_spec_row_elements(dataset->spec), 1) / element_size - dataset->rows;
    if (rows > room / (added->block ? 1 : context->size))
        pl_fail(context, PLAIT_ERROR_LIMIT, "%s: %" PRId64 " more rows overflow its size", dataset->path, rows);
    return pl_ok(context);
}

/* Leaves this rank's row count in `mine.end`. */
static void check_rows(plait_writer *writer, const plait_writer_rows *rows, pl_new_rows *out) {
    plait_context *context = writer->context;
    pl_writer_object *dataset = pl_writer_find(writer, rows->path);
    if (!dataset || !pl_writer_check_growth(writer, dataset))
        return;
    if (dataset->last_append == writer->appends)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s is named twice in one append", dataset->path);
    dataset->last_append = writer->appends;
    *out = (pl_new_rows){.dataset = dataset, .values = rows->values, .mine.end = rows->count};
    if (!pl_writer_check_type(writer, out, rows->type))
        return;
    if (rows->count < 0 || (rows->count > 0 && !rows->values))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gives %" PRId64 " rows%s", dataset->path, context->rank,
                rows->count, rows->count > 0 ? " but no values" : "");
    else if (pl_writer_check_room(context, out, rows->count))
        pl_writer_check_values(context, out);
}

/* The caller's structs may be of another release's size. */
static plait_status read_rows(plait_context *context, const plait_writer_rows *list, int64_t at,
                              plait_writer_rows *out) {
    return pl_options_read(context, (const char *)list + at * (int64_t)list->size, out, sizeof *out);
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
        if (added->block)
            continue;
        int64_t start = added->dataset->rows + before[at];
        added->mine = (pl_range){start, start + added->mine.end};
        added->end = added->dataset->rows + sums[at];
    }
    return PLAIT_OK;
}

/* Collective; agrees last. */
static void keep_unstored(plait_writer *writer, const pl_new_rows *appended, int64_t count) {
    for (int64_t at = 0; at < count && pl_ok(writer->context); at++) {
        pl_writer_note_last_value(writer, &appended[at]);
        if (pl_is_held(&appended[at]))
            pl_writer_hold(writer, &appended[at]);
    }
    pl_writer_gather(writer, appended, count);
}

plait_status pl_writer_add_rows(plait_writer *writer, pl_new_rows *appended, int64_t count, bool last) {
    plait_context *context = writer->context;
    int64_t *sums = pl_allocate(context, count, 2 * sizeof *sums);
    if (!pl_agree(context)) {
        if (!pl_writer_prepare(writer, appended, count, sums, last) && !place_rows(context, appended, count, sums) &&
            !pl_writer_store(writer, appended, count, last) && !last)
            keep_unstored(writer, appended, count);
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
    const char **paths = pl_allocate_zeroed(context, count, sizeof *paths);
    plait_writer_rows each;
    for (int64_t at = 0; at < count && pl_ok(context) && !read_rows(context, rows, at, &each); at++)
        paths[at] = each.path;
    if (!pl_writer_learn(writer, count, paths)) {
        writer->appends++;
        for (int64_t at = 0; at < count && pl_ok(context) && !read_rows(context, rows, at, &each); at++)
            check_rows(writer, &each, &appended[at]);
        pl_writer_add_rows(writer, appended, count, false);
    }
    free(appended);
    free((void *)paths);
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
