/* What listing chunks has in common for every kind of index. */
#include "h5/parse/parse.h"

enum {
    ADDRESS_AND_MASK = 12
};

void pl_h5_grid_lay_out(const pl_object *dataset, pl_range rows, pl_h5_grid *out) {
    const pl_spec *spec = dataset->spec;
    out->spec = spec;
    for (int axis = 0; axis < spec->rank; axis++) {
        out->shape[axis] = axis == 0 ? dataset->rows : spec->shape[axis];
        out->counts[axis] = pl_divide_up(out->shape[axis], spec->chunk[axis]);
    }
    int64_t across = pl_spec_chunks_across(spec);
    out->total = pl_divide_up(dataset->rows, spec->chunk[0]) * across;
    out->bands = (pl_range){rows.start / spec->chunk[0], pl_divide_up(rows.end, spec->chunk[0])};
    out->wanted = (pl_range){out->bands.start * across, out->bands.end * across};
}

uint32_t pl_h5_edge_mask(const pl_h5_grid *grid, int64_t index) {
    pl_box chunk;
    pl_spec_chunk_box(grid->spec, index, &chunk);
    for (int axis = 0; axis < chunk.rank; axis++)
        if (chunk.start[axis] + chunk.count[axis] > grid->shape[axis])
            return (uint32_t)(((uint64_t)1 << grid->spec->pipeline.count) - 1);
    return 0;
}

bool pl_h5_load_signed(pl_h5_container *container, uint64_t address, uint64_t size, const char *signature, int kind,
                       pl_buffer *out) {
    return pl_h5_load(container, address, size, out) && memcmp(out->items, signature, 4) == 0 && out->items[4] == 0 &&
           out->items[5] == kind && pl_h5_checksum_holds(out->items, out->count);
}

bool pl_h5_record_size_fits(const pl_h5_listing *listing, int64_t size) {
    return listing->filtered ? size > ADDRESS_AND_MASK && size <= ADDRESS_AND_MASK + 8 : size == 8;
}

pl_h5_chunk_record pl_h5_record_parse(const pl_h5_listing *listing, const unsigned char *bytes, int64_t size) {
    if (!listing->filtered)
        return (pl_h5_chunk_record){pl_h5_number(bytes, 8), listing->plain_size, 0};
    return (pl_h5_chunk_record){pl_h5_number(bytes, 8), pl_h5_number(bytes + 8, (int)size - ADDRESS_AND_MASK),
                                (uint32_t)pl_h5_number(bytes + size - 4, 4)};
}

bool pl_h5_listing_add(pl_h5_listing *listing, const uint64_t *cell, pl_h5_chunk_record entry) {
    const pl_h5_grid *grid = listing->grid;
    int64_t index = 0;
    for (int axis = 0; axis < listing->layout.rank; axis++) {
        if (cell[axis] >= (uint64_t)grid->counts[axis])
            return false;
        index = index * grid->counts[axis] + (int64_t)cell[axis];
    }
    if (entry.size == 0 || entry.size > UINT32_MAX || (!listing->filtered && entry.size != listing->plain_size) ||
        !pl_h5_holds(listing->container, entry.address, entry.size))
        return false;
    if (index < grid->wanted.start || index >= grid->wanted.end)
        return true;
    if (listing->layout.plain_edges)
        entry.mask |= pl_h5_edge_mask(grid, index);
    return PL_PUSH(
        listing->container->context, listing->chunks,
        (pl_chunk){index, listing->container->base + (int64_t)entry.address, (uint32_t)entry.size, entry.mask});
}

static bool list_single_chunk(pl_h5_listing *listing) {
    const pl_h5_layout *layout = &listing->layout;
    pl_h5_chunk_record entry = {layout->address, layout->size, layout->mask};
    if (!listing->filtered && entry.size == 0)
        entry.size = listing->plain_size;
    return listing->grid->total == 1 && pl_h5_listing_add(listing, (uint64_t[PL_MAX_RANK]){0}, entry);
}

bool pl_h5_parse_chunks(pl_h5_place dataset, const pl_h5_grid *grid, pl_h5_chunks *out) {
    const pl_spec *spec = grid->spec;
    const pl_h5_header *header = pl_h5_header_load(dataset);
    pl_h5_listing listing = {
        .container = dataset.container, .grid = grid, .filtered = spec->pipeline.count > 0, .chunks = out};
    const pl_h5_layout *layout = &listing.layout;
    if (!header || !pl_h5_layout_parse(header, &listing.layout) || !layout->chunked || layout->rank != spec->rank)
        return false;
    if (layout->address == PL_H5_UNDEFINED)
        return true;
    listing.plain_size = (uint64_t)(pl_spec_chunk_size(spec) / spec->type->size) * layout->element_size;

    switch (layout->index) {
    case PL_H5_TREE_1:
        return pl_h5_list_tree_1(&listing);
    case PL_H5_TREE_2:
        return pl_h5_list_tree_2(&listing);
    case PL_H5_FIXED_ARRAY:
    case PL_H5_EXTENSIBLE_ARRAY:
        return pl_h5_list_array(&listing);
    case PL_H5_SINGLE_CHUNK:
        return list_single_chunk(&listing);
    default:
        return false;
    }
}
