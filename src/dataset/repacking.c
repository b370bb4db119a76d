/* Reading a source through its packing. */
#include "dataset/repacking.h"

#include "type/values.h"

#include <math.h>

/* The box as it is stored. Free it; NULL on failure. */
static void *read_stored(plait_context *context, pl_box_reader *reader, int worker, const pl_source *source,
                         const pl_box *box) {
    void *stored = pl_allocate(context, pl_box_volume(box), (size_t)source->spec->type->size);
    if (stored)
        pl_read_box(reader, worker, source, box, source->spec->type, NULL, stored);
    if (pl_ok(context))
        return stored;
    free(stored);
    return NULL;
}

/* Gives `value` to all of the box that the source does not have. */
static void fill_past_edges(const pl_source *source, const pl_box *box, const void *value, int64_t size, void *values) {
    for (int axis = 0; axis < box->rank; axis++) {
        pl_range range = pl_box_range(box, axis);
        range.start = pl_max(range.start, pl_spec_length(source->spec, source->rows, axis));
        if (range.start >= range.end)
            continue;
        pl_box past = *box;
        pl_box_set_range(&past, axis, range);
        for (pl_box_run run = {0}; pl_box_next_run(&past, box, &past, &run);)
            pl_fill((char *)values + run.from * size, run.length, value, (size_t)size);
    }
}

void pl_read_repacked(pl_box_reader *reader, int worker, const pl_source *source, const pl_change *change,
                      const pl_transform_values *values) {
    plait_context *context = values->context;
    const pl_repacking *packings = change->table;
    const pl_type *type = &packings->to.stored;
    int64_t count = pl_box_volume(values->box), marker = 0;
    bool is_direct = pl_type_equal(type, values->type);
    bool is_empty = !source->rows || !pl_spec_row_size(source->spec);
    void *stored = is_empty ? NULL : read_stored(context, reader, worker, source, values->box);
    void *repacked = is_direct ? values->values : pl_allocate(context, count, (size_t)type->size);
    if ((stored || is_empty) && repacked) {
        bool fits = is_empty || pl_repack(count, &packings->from, stored, &packings->to, repacked);
        pl_store_numbers(&packings->to, 1, packings->to.markers, &marker);
        if (is_empty)
            pl_fill(repacked, count, &marker, (size_t)type->size);
        else
            fill_past_edges(source, values->box, &marker, type->size, repacked);
        if (!fits ||
            (!is_direct && pl_convert(context, NULL, count, type, repacked, values->type, values->values) < count))
            pl_fail(context, PLAIT_ERROR_DATA, "%s: %s: a value does not fit the output's type", values->file,
                    values->path);
    }
    free(stored);
    if (!is_direct)
        free(repacked);
}

void pl_read_unpacked(plait_context *context, pl_box_reader *reader, int worker, const pl_source *source,
                      const pl_packing *packing, const pl_box *box, long double *out) {
    int64_t count = pl_box_volume(box);
    long double missing = NAN;
    void *stored = read_stored(context, reader, worker, source, box);
    if (!stored)
        return;
    pl_load_numbers(packing, count, stored, out);
    for (int64_t at = 0; at < count; at++)
        out[at] = isnan(out[at]) || pl_is_missing(packing, out[at]) ? missing : pl_scale_number(packing, out[at]);
    fill_past_edges(source, box, &missing, sizeof missing, out);
    free(stored);
}
