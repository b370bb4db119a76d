/* Mapping boxes between a source and the output. */
#include "dataset/placement.h"

#include <string.h>

const pl_spec *pl_placement_spec(const pl_placement *placement, pl_spec *room) {
    const pl_spec *stored = placement->source.spec;
    if (!placement->has_new_axis)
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

int64_t pl_placement_length(const pl_placement *placement, int axis) {
    const pl_source *source = &placement->source;
    int own_axis = axis - placement->has_new_axis;
    return own_axis < 0 ? 1 : pl_spec_length(source->spec, source->rows, own_axis);
}

bool pl_make_tile(plait_context *context, pl_arena *arena, pl_placement *placement, const pl_box *box,
                  const int64_t *origin) {
    size_t shape_size = (size_t)box->rank * sizeof *origin;
    placement->tile = pl_arena_allocate(context, arena, 3, shape_size);
    if (!placement->tile)
        return false;
    pl_box_pack(box, placement->tile);
    memcpy(placement->tile + 2 * (ptrdiff_t)box->rank, origin, shape_size);
    return true;
}

static pl_range placed_range(const pl_placement *slab) {
    return (pl_range){slab->at, slab->at + pl_length(slab->taken)};
}

void pl_placement_narrow(pl_placement *placement, int axis, pl_range range) {
    if (placement->tile) {
        pl_box box;
        pl_box_unpack(placement->source.spec->rank, placement->tile, &box);
        pl_box_set_range(&box, axis, pl_overlap(pl_box_range(&box, axis), range));
        pl_box_pack(&box, placement->tile);
        return;
    }
    pl_range placed = placed_range(placement);
    int64_t origin = pl_placement_origin(placement, axis);
    placement->at = pl_clamp(range.start, placed.start, placed.end);
    placement->taken = (pl_range){placement->at - origin, pl_clamp(range.end, placement->at, placed.end) - origin};
}

int64_t pl_placement_origin(const pl_placement *placement, int axis) {
    if (placement->tile)
        return placement->tile[2 * placement->source.spec->rank + axis];
    return axis == placement->axis ? placement->at - placement->taken.start : 0;
}

bool pl_placement_clip(const pl_placement *placement, const pl_box *box, pl_box *out) {
    if (placement->tile) {
        pl_box tile;
        pl_box_unpack(box->rank, placement->tile, &tile);
        return pl_box_overlap(&tile, box, out);
    }
    pl_range range = pl_overlap(placed_range(placement), pl_box_range(box, placement->axis));
    bool has_values = pl_box_overlap(box, box, out);
    pl_box_set_range(out, placement->axis, range);
    return has_values && pl_length(range);
}

void pl_placement_to_source(const pl_placement *placement, const pl_box *placed, pl_box *out) {
    int skipped = placement->has_new_axis;
    out->rank = placed->rank - skipped;
    for (int axis = skipped; axis < placed->rank; axis++) {
        out->start[axis - skipped] = placed->start[axis] - pl_placement_origin(placement, axis);
        out->count[axis - skipped] = placed->count[axis];
    }
}

void pl_placement_to_output(const pl_placement *placement, const pl_box *part, pl_box *out) {
    int added = placement->has_new_axis;
    out->rank = part->rank + added;
    for (int axis = 0; axis < out->rank; axis++) {
        out->start[axis] = pl_placement_origin(placement, axis) + (axis < added ? 0 : part->start[axis - added]);
        out->count[axis] = axis < added ? 1 : part->count[axis - added];
    }
}

bool pl_placement_shares_chunks(const pl_placement *placement, const pl_spec *spec) {
    pl_spec room;
    if (!pl_spec_shares_chunks(pl_placement_spec(placement, &room), spec))
        return false;
    for (int axis = 0; axis < spec->rank; axis++)
        if (pl_placement_origin(placement, axis) % spec->chunk[axis])
            return false;
    return true;
}

bool pl_placement_find_chunk(const pl_placement *placement, const pl_box *placed, pl_chunk *out) {
    const pl_source *source = &placement->source;
    pl_box part, stored;
    pl_placement_to_source(placement, placed, &part);
    pl_spec_box(source->spec, source->rows, &stored);
    if (!pl_box_contains(&stored, &part))
        return false;
    int64_t index = pl_spec_chunk_at(source->spec, part.start);
    return pl_seek_chunk(source, index, out) < source->chunk_count && out->index == index;
}

void pl_placement_grid(const pl_placement *placement, const pl_box *placed, const int64_t *step, pl_box_grid *out) {
    int skipped = placement->has_new_axis;
    pl_placement_to_source(placement, placed, &out->area);
    for (int axis = skipped; axis < placed->rank; axis++) {
        int64_t phase = pl_placement_origin(placement, axis) % step[axis];
        out->step[axis - skipped] = step[axis];
        out->phase[axis - skipped] = phase < 0 ? phase + step[axis] : phase;
    }
    out->is_interleaved = placement->tile || placement->axis > 0;
}

void pl_placement_start_blocks(const pl_placement *placement, const pl_box *box, pl_open_files *files,
                               const pl_type *type, const pl_counterpart *other, pl_blocks *out) {
    pl_box placed, area = {.rank = 1}; /* it has no values */
    if (pl_placement_clip(placement, box, &placed))
        pl_placement_to_source(placement, &placed, &area);
    pl_blocks_start(files->context, placement->source.spec, type, &area, out);
    if (!other || !pl_placement_keeps_holes(placement))
        return;
    pl_counterpart counterpart = *other;
    for (int axis = 0; axis < box->rank; axis++)
        counterpart.origin[axis] += pl_placement_origin(placement, axis);
    pl_blocks_skip_holes(out, files, &placement->source, &counterpart);
}

void pl_index_tiles(plait_context *context, pl_arena *arena, pl_placements *tiles) {
    const int64_t **boxes = tiles->count ? pl_allocate(context, tiles->count, sizeof *boxes) : NULL;
    if (!boxes)
        return;
    for (int64_t at = 0; at < tiles->count; at++)
        boxes[at] = tiles->items[at].tile;
    tiles->tree = pl_box_tree_build(context, arena, tiles->items->source.spec->rank, tiles->count, boxes);
    free((void *)boxes);
}

bool pl_placements_bounds(const pl_placements *placements, const pl_box *box, pl_box *out) {
    if (!placements->count)
        return false;
    const pl_placement *first = placements->items, *last = first + placements->count - 1;
    if (placements->tree) {
        pl_box_tree_bounds(placements->tree, out);
    } else {
        *out = *box;
        pl_box_set_range(out, first->axis, (pl_range){first->at, placed_range(last).end});
    }
    return pl_box_overlap(out, box, out);
}

/* The cursor is one past the last slab that was given. */
static int64_t next_slab(const pl_placements *slabs, const pl_box *box, int64_t *cursor) {
    pl_range range = pl_box_range(box, slabs->items->axis);
    if (!*cursor)
        *cursor = PL_SEARCH(at, 0, slabs->count, placed_range(&slabs->items[at]).end > range.start);
    return *cursor < slabs->count && slabs->items[*cursor].at < range.end ? (*cursor)++ : -1;
}

const pl_placement *pl_next_placement(const pl_placements *placements, const pl_box *box, int64_t *cursor,
                                      pl_box *part) {
    while (placements->count) {
        int64_t next =
            placements->tree ? pl_box_tree_next(placements->tree, box, cursor) : next_slab(placements, box, cursor);
        if (next < 0)
            break;
        if (pl_placement_clip(&placements->items[next], box, part))
            return &placements->items[next];
    }
    return NULL;
}
