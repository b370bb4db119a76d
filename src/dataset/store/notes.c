/* What the collective writer notes for reading an update back.
 *
 * Every chunk is compared as it is stored, which costs no decoding. A column's first band of chunks, in which an append
 * rewrites old rows, is also compared by the values that HDF5 decodes; so is all of a contiguous dataset. */
#include "dataset/store/round.h"

#include "type/checksum.h"

#include <libdeflate.h>

/* The values to compare; false if there are none. */
static bool compared_box(const pl_round *round, const pl_record *record, pl_box *out) {
    const pl_store_column *column = &round->columns[record->column];
    if (!round->notes || record->origin == PL_COPIED)
        return false;
    if (column->spec->layout == PL_CONTIGUOUS)
        return pl_column_box(column, record->chunk.index, column->mine, out);
    return pl_column_box(column, record->chunk.index, column->rows, out) && out->start[0] == column->rows.start;
}

void pl_record_sum_values(const pl_round *round, pl_record *record, const pl_box *box, const void *values) {
    pl_box part;
    if (!compared_box(round, record, &part))
        return;
    const pl_type *type = round->columns[record->column].spec->type;
    int outer = pl_box_outer_axes(&part, box);
    int64_t run = 1, point[PL_MAX_RANK];
    for (int axis = 0; axis < part.rank; axis++) {
        point[axis] = part.start[axis];
        run *= axis < outer ? 1 : part.count[axis];
    }
    do {
        const char *first = (const char *)values + pl_box_offset(box, point) * type->size;
        record->value_checksum = pl_values_checksum(record->value_checksum, type, run, first);
    } while (pl_box_next(&part, outer, point));
}

void pl_record_sum_stored(const pl_round *round, pl_record *record, const void *stored) {
    if (!round->notes || round->columns[record->column].spec->layout == PL_CONTIGUOUS)
        return;
    record->stored_checksum = stored ? libdeflate_crc32(0, stored, record->chunk.size)
                                     : pl_checksum_bytes(round->context, round->source->inputs, record->file,
                                                         record->offset, record->chunk.size);
}

void pl_round_note_records(const pl_round *round) {
    for (int64_t at = 0; round->notes && at < round->records.count; at++) {
        const pl_record *record = &round->records.items[at];
        const pl_store_column *column = &round->columns[record->column];
        pl_box box;
        if (column->spec->layout == PL_CHUNKED)
            pl_expect_chunk(round->notes, column->path, &record->chunk, record->stored_checksum);
        if (compared_box(round, record, &box))
            pl_expect_values(round->notes, column->path, &box, record->value_checksum);
    }
}
