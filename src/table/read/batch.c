/* Telling a batch from a large read, and taking its rows straight from the chunks that were kept. */
#include "table/read/batch.h"

#include "core/budget.h"
#include "type/values.h"

#include <math.h>

static const double MOST_RISKED = 16 << 20;

typedef struct copying {
    plait_table *table;
    const pl_strip *strip;
    int64_t *file_starts; /* in rows, and then their end */
    pl_box box;           /* the strip's, at the rows under way */
    pl_buffer unconverted;
} copying;

bool pl_is_batch(const plait_table *table, const pl_dataset *dataset, int64_t elements, int64_t pieces) {
    const plait_context *context = table->context;
    const pl_spec *spec = dataset->spec;
    int64_t most_elements = pl_budget(context, PL_FOR_KEPT_CHUNKS) / 2 / pl_max(dataset->type->size, 1);
    if (!table->kept_chunks || elements > most_elements)
        return false;
    int64_t chunk_size = spec->layout == PL_CHUNKED ? pl_spec_chunk_size(spec) : 0;
    int64_t largest_piece = pl_max(pl_max(chunk_size, pl_spec_row_size(spec)), PL_MIB);
    return elements * dataset->type->size / pl_max(pieces, 1) <= largest_piece &&
           2.0 * (double)elements * context->size <= (double)dataset->rows * (double)dataset->row_elements;
}

bool pl_note_batch(const pl_dataset *dataset, double chunks, double *risked) {
    pl_table_dataset *own = (pl_table_dataset *)dataset;
    if (!own->had_batch && dataset->spec->layout == PL_CHUNKED)
        *risked += fmin(chunks * (double)pl_spec_chunk_size(dataset->spec),
                        (double)dataset->rows * (double)pl_spec_row_size(dataset->spec));
    own->had_batch = true;
    return *risked <= MOST_RISKED;
}

/* False if one of its chunks is not kept. */
static bool copy_box(const copying *c, const pl_object *object, void *values) {
    const pl_spec *spec = object->spec;
    pl_chunk_key key = {c->table->open_files.inputs, object->file, object->header, 0};
    pl_box cells, whole;
    int64_t point[PL_MAX_RANK];
    pl_box_cells(&c->box, spec->chunk, &cells);
    whole.rank = spec->rank;
    for (int axis = 0; axis < spec->rank; axis++) {
        point[axis] = cells.start[axis];
        whole.count[axis] = spec->chunk[axis];
    }
    do {
        for (int axis = 0; axis < spec->rank; axis++)
            whole.start[axis] = point[axis] * spec->chunk[axis];
        key.index = pl_spec_chunk_at(spec, whole.start);
        const void *chunk = pl_kept_chunks_borrow(c->table->kept_chunks, key);
        if (!chunk)
            return false;
        pl_box_copy(&whole, chunk, &c->box, values, (size_t)spec->type->size);
        pl_kept_chunks_return(c->table->kept_chunks, chunk);
    } while (pl_box_next(&cells, cells.rank, point));
    return true;
}

/* A value that does not fit is left to the rounds, which name its row. */
static bool copy_converted(copying *c, const pl_object *object, void *values) {
    plait_context *context = c->table->context;
    const pl_type *stored = c->strip->dataset->type;
    if (object->spec->layout != PL_CHUNKED ||
        (object->spec->type != stored && !pl_type_equal(object->spec->type, stored)))
        return false;
    if (c->strip->as_stored)
        return copy_box(c, object, values);
    int64_t count = pl_box_volume(&c->box);
    void *unconverted = pl_buffer_reuse(context, &c->unconverted, count * stored->size);
    return unconverted && copy_box(c, object, unconverted) &&
           pl_convert(context, NULL, count, stored, unconverted, c->strip->type, values) == count;
}

static bool copy_range(copying *c, pl_range rows, char *values) {
    plait_table *table = c->table;
    bool copied = true;
    while (rows.start < rows.end) {
        int64_t file = PL_SEARCH(at, 0, table->file_count, c->file_starts[at + 1] > rows.start);
        const pl_object *object = pl_table_object(table, c->strip->dataset, file);
        pl_inputs_note_use(table->open_files.inputs, object->file);
        c->box.start[0] = rows.start - c->file_starts[file];
        c->box.count[0] = pl_min(rows.end, c->file_starts[file + 1]) - rows.start;
        copied = copied && copy_converted(c, object, values);
        rows.start += c->box.count[0];
        values += c->box.count[0] * c->strip->elements * c->strip->type->size;
    }
    return copied;
}

/* False if a file's values may lie in others. */
static bool find_file_starts(const copying *c) {
    c->file_starts[0] = 0;
    for (int64_t file = 0; file < c->table->file_count; file++) {
        const pl_object *object = pl_table_object(c->table, c->strip->dataset, file);
        if (object->rows && (object->spec->layout == PL_VIRTUAL || object->spec->layout == PL_EXTERNAL))
            return false;
        c->file_starts[file + 1] = c->file_starts[file] + object->rows;
    }
    return true;
}

bool pl_copy_kept_rows(plait_table *table, const plait_selection *selection, const pl_strip *strip, bool *lacking) {
    if (!pl_type_is_flat(strip->dataset->type) || !pl_type_is_flat(strip->type) || !strip->elements)
        return false;
    copying c = {table, strip, pl_allocate(table->context, table->file_count + 1, sizeof(int64_t)), strip->box, {0}};
    bool is_known = c.file_starts && find_file_starts(&c);
    char *values = strip->values;
    for (int64_t i = 0; is_known && i < selection->count; i++) {
        lacking[i] |= !copy_range(&c, selection->ranges[i], values);
        values += pl_length(selection->ranges[i]) * strip->elements * strip->type->size;
    }
    free(c.file_starts);
    free(c.unconverted.items);
    return is_known;
}
