/* Mapping boxes between a source and the output. */
#include "dataset/placement.h"

#include <string.h>

const pl_spec *pl_placement_spec(const pl_placement *placement, pl_spec *room) {
    const pl_spec *stored = placement->source.spec;
    if (!placement->new_axes)
        return stored;
    *room = *stored;
    memcpy(room->shape + 1, stored->shape, (size_t)stored->rank * sizeof *room->shape);
    memcpy(room->chunk + 1, stored->chunk, (size_t)stored->rank * sizeof *room->chunk);
    if (stored->rank)
        room->shape[1] = placement->source.rows;
    room->chunk[0] = stored->layout == PL_CHUNKED;
    room->unlimited <<= 1U;
    room->rank++;
    room->space = PL_SPACE_SIMPLE;
    return room;
}

/* From a source's row to the output's. */
static int64_t row_offset(const pl_placement *placement) {
    return placement->at - placement->taken.start;
}

pl_range pl_placement_source_rows(const pl_placement *placement) {
    if (!placement->new_axes)
        return placement->taken;
    return (pl_range){0, pl_length(placement->taken) ? placement->source.rows : 0};
}

bool pl_placement_to_source(const pl_placement *placement, const pl_box *box, pl_box *out) {
    pl_range rows = pl_overlap(pl_placed_rows(placement), pl_box_rows(box));
    out->rank = box->rank - placement->new_axes;
    for (int axis = 0; axis < out->rank; axis++) {
        out->start[axis] = box->start[placement->new_axes + axis];
        out->count[axis] = box->count[placement->new_axes + axis];
    }
    if (!placement->new_axes) {
        out->start[0] = rows.start - row_offset(placement);
        out->count[0] = pl_length(rows);
    }
    return pl_length(rows) > 0;
}

void pl_placement_to_output(const pl_placement *placement, const pl_box *part, pl_box *out) {
    out->rank = placement->new_axes + part->rank;
    out->start[0] = 0;
    out->count[0] = 1;
    for (int axis = 0; axis < part->rank; axis++) {
        out->start[placement->new_axes + axis] = part->start[axis];
        out->count[placement->new_axes + axis] = part->count[axis];
    }
    out->start[0] += row_offset(placement);
}

pl_range pl_placements_touching(const pl_placements *placements, pl_range rows) {
    int64_t first = PL_SEARCH(at, 0, placements->count, pl_placed_rows(&placements->items[at]).end > rows.start);
    return (pl_range){first, PL_SEARCH(at, first, placements->count, placements->items[at].at >= rows.end)};
}

bool pl_placement_find_chunk(const pl_placement *placement, const pl_box *box, pl_chunk *out) {
    const pl_source *source = &placement->source;
    const pl_spec *spec = source->spec;
    pl_box part = {0};
    if (!pl_placement_to_source(placement, box, &part) || pl_box_volume(&part) < pl_box_volume(box))
        return false;
    if (pl_box_rows(&part).end > source->rows)
        return false;
    int64_t index = 0;
    for (int axis = 0; axis < spec->rank; axis++)
        index = index * pl_divide_up(spec->shape[axis], spec->chunk[axis]) + part.start[axis] / spec->chunk[axis];
    return pl_seek_chunk(source, index, out) < source->chunk_count && out->index == index;
}

void pl_placement_start_blocks(const pl_placement *placement, pl_open_files *files, const pl_type *type,
                               const pl_counterpart *output, pl_blocks *out) {
    pl_blocks_start(files->context, placement->source.spec, type, pl_placement_source_rows(placement), out);
    if (output && !placement->new_axes && pl_transform_keeps_holes(&placement->transform))
        pl_blocks_skip_holes(out, files, &placement->source,
                             (pl_counterpart){output->file, output->spec, row_offset(placement)});
}
