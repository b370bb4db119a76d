/* Columns that only HDF5 can write: nested variable-length values, references, scalars, and rows under other filters
 * than plait's own. Rank 0 passes them to H5Dwrite a block at a time. */
#include "dataset/store/round.h"

#include "type/values.h"

#include <string.h>

/* HDF5 converts a block's values all at once. */
static const int64_t BLOCK_ELEMENTS = 8192;

/* Values that are not flat read as zeros until they are written, and zeros then take no room. */
static bool may_stay_unwritten(const pl_store_column *column, const pl_box *box, const char *values) {
    const pl_spec *spec = column->spec;
    if (spec->fill || !spec->rank || pl_type_is_flat(spec->type) || column->fills_holes)
        return false;
    size_t size = (size_t)(pl_box_volume(box) * spec->type->size);
    return !values[0] && !memcmp(values, values + 1, size - 1);
}

void pl_store_block(plait_context *context, pl_output *output, pl_h5_writer *writer, const pl_store_column *column,
                    const pl_box *box, const void *values) {
    if (column->is_old) {
        uint32_t checksum = pl_values_checksum(0, column->spec->type, pl_box_volume(box), values);
        pl_expect_values(pl_read_back_of(context, output), column->path, box, checksum);
    } else if (!may_stay_unwritten(column, box, values)) {
        pl_h5_write(writer, column->path, box, values);
    }
}

void pl_store_through_hdf5(const pl_round *round, int64_t column) {
    plait_context *context = round->context;
    const pl_spec *spec = round->columns[column].spec;
    pl_range rows = round->columns[column].mine;
    int64_t row_size = pl_spec_row_size(spec);
    int64_t height = pl_round_up(pl_divide_up(BLOCK_ELEMENTS * spec->type->size, row_size), pl_max(spec->chunk[0], 1));
    void *values = pl_allocate(context, pl_min(height, pl_length(rows)), (size_t)row_size);
    for (int64_t row = rows.start; row < rows.end && pl_ok(context); row += height) {
        pl_box box;
        pl_spec_rows_box(spec, (pl_range){row, pl_min(row + height, rows.end)}, &box);
        round->supplier->fill(round->supplier->state, 0, column, &box, NULL, values);
        if (pl_ok(context))
            pl_store_block(context, round->output, round->writer, &round->columns[column], &box, values);
    }
    free(values);
}
