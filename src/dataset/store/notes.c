/* What the collective writer notes for reading an update back.
 *
 * Every chunk is compared as it is stored, which costs no decoding. A column's first layer of chunks, in which an
 * append rewrites old values, is also compared by the values that HDF5 decodes; so is all of a contiguous dataset.
 * Variable-length values are the exception: variable.c has HDF5 read the first of each chunk. */
#include "dataset/store/round.h"

#include "type/values.h"

#include <libdeflate.h>

/* The values to compare; false if there are none. */
static bool compared_box(const pl_round *round, const pl_chunk_write *write, pl_box *out) {
    const pl_store_column *column = &round->columns[write->column];
    if (!round->notes || write->origin == PL_COPIED || column->compared == PL_NO_CHUNK ||
        pl_is_variable(round, write->column))
        return false;
    if (column->spec->layout == PL_CONTIGUOUS)
        return pl_column_box(column, write->chunk.index, pl_cell_rows(column), out);
    if (!pl_column_box(column, write->chunk.index, column->rows, out))
        return false;
    if (column->compared == PL_FIRST_CHUNK && write->chunk.index % pl_spec_chunks_across(column->spec))
        return false;
    for (int axis = 1; column->area && axis < out->rank; axis++)
        if (column->area->start[axis])
            return out->start[axis] == column->area->start[axis];
    return out->start[0] == column->rows.start;
}

void pl_sum_values(const pl_round *round, pl_chunk_write *write, const pl_box *box, const void *values) {
    pl_box part;
    if (!compared_box(round, write, &part))
        return;
    const pl_type *type = round->columns[write->column].spec->type;
    for (pl_box_run run = {0}; pl_box_next_run(&part, box, &part, &run);) {
        const char *first = (const char *)values + run.from * type->size;
        write->value_checksum = pl_values_checksum(write->value_checksum, type, run.length, first);
    }
}

void pl_sum_stored(const pl_round *round, pl_chunk_write *write, const void *stored) {
    if (!round->notes)
        return;
    write->stored_checksum = stored ? libdeflate_crc32(0, stored, write->chunk.size)
                                    : pl_checksum_bytes(round->context, round->supplier->inputs, write->file,
                                                        write->offset, write->chunk.size);
}

void pl_round_note_writes(const pl_round *round) {
    for (int64_t at = 0; round->notes && at < round->writes.count; at++) {
        const pl_chunk_write *write = &round->writes.items[at];
        const pl_store_column *column = &round->columns[write->column];
        pl_box box;
        if (column->spec->layout == PL_CHUNKED)
            pl_expect_chunk(round->notes, column->path, &write->chunk, write->stored_checksum);
        else if (pl_is_variable(round, write->column))
            pl_expect_bytes(round->notes, (pl_range){write->chunk.address, write->chunk.address + write->chunk.size},
                            write->stored_checksum);
        if (compared_box(round, write, &box))
            pl_expect_values(round->notes, column->path, &box, write->value_checksum);
    }
}
