/* A dataset's shape and where its data lies, from its dataspace and layout messages. */
#include "h5/parse/parse.h"

enum {
    HAS_LARGEST_SHAPE = 1,
    CONTIGUOUS = 1,
    CHUNKED = 2,
    PLAIN_EDGES = 1,
    SINGLE_CHUNK_FILTERED = 2
};

static bool parse_dataspace(pl_cursor bytes, pl_h5_layout *out) {
    uint64_t version = pl_h5_take(&bytes, 1), rank = pl_h5_take(&bytes, 1), flags = pl_h5_take(&bytes, 1);
    pl_take(&bytes, version == 1 ? 5 : 1);
    if (version < 1 || version > 2 || rank > PL_MAX_RANK || flags > HAS_LARGEST_SHAPE)
        return false;
    out->rank = (int)rank;
    for (int axis = 0; axis < out->rank; axis++)
        out->shape[axis] = pl_h5_take(&bytes, 8);
    for (int axis = 0; axis < out->rank; axis++) {
        out->most[axis] = flags ? pl_h5_take(&bytes, 8) : out->shape[axis];
        if (out->most[axis] < out->shape[axis])
            return false;
    }
    return !bytes.overrun;
}

/* In both forms the chunk shape ends with the element's size. */
static bool parse_old_chunking(pl_cursor *bytes, pl_h5_layout *out) {
    uint64_t axes = pl_h5_take(bytes, 1);
    out->index = PL_H5_TREE_1;
    out->address = pl_h5_take(bytes, 8);
    out->common = *bytes;
    pl_take(bytes, 4 * (int64_t)out->rank);
    return axes == (uint64_t)out->rank + 1 && pl_h5_take(bytes, 4) == out->element_size;
}

static bool parse_new_chunking(pl_cursor *bytes, pl_h5_layout *out) {
    static const int parameter_sizes[] = {[PL_H5_FIXED_ARRAY] = 1, [PL_H5_EXTENSIBLE_ARRAY] = 5, [PL_H5_TREE_2] = 6};
    out->common = *bytes;
    uint64_t flags = pl_h5_take(bytes, 1), axes = pl_h5_take(bytes, 1), width = pl_h5_take(bytes, 1);
    if (flags > (PLAIN_EDGES | SINGLE_CHUNK_FILTERED) || axes != (uint64_t)out->rank + 1 || width < 1 || width > 8)
        return false;
    pl_take(bytes, (int64_t)width * out->rank);
    uint64_t element_size = pl_h5_take(bytes, (int)width), index = pl_h5_take(bytes, 1);
    if (element_size != out->element_size || index < PL_H5_SINGLE_CHUNK || index > PL_H5_TREE_2)
        return false;
    out->index = (pl_h5_index_kind)index;
    out->plain_edges = flags & PLAIN_EDGES;
    pl_take(bytes, parameter_sizes[index]);
    out->common.left -= bytes->left;
    if (index == PL_H5_SINGLE_CHUNK && (flags & SINGLE_CHUNK_FILTERED)) {
        out->size = pl_h5_take(bytes, 8);
        out->mask = (uint32_t)pl_h5_take(bytes, 4);
    }
    out->address = pl_h5_take(bytes, 8);
    return true;
}

static bool parse_layout(pl_cursor bytes, pl_h5_layout *out) {
    uint64_t version = pl_h5_take(&bytes, 1), class = pl_h5_take(&bytes, 1);
    out->version = (int)version;
    out->chunked = class == CHUNKED;
    out->plain_edges = false;
    out->size = out->mask = 0;
    out->common = (pl_cursor){0};
    if (version < 3 || version > 5)
        return false;
    if (out->chunked)
        return (version == 3 ? parse_old_chunking(&bytes, out) : parse_new_chunking(&bytes, out)) && !bytes.overrun;
    out->address = pl_h5_take(&bytes, 8);
    out->size = pl_h5_take(&bytes, 8);
    return class == CONTIGUOUS && !bytes.overrun;
}

bool pl_h5_layout_parse(const pl_h5_header *header, pl_h5_layout *out) {
    pl_cursor type = pl_h5_header_find(header, PL_H5_DATATYPE);
    pl_take(&type, 4);
    out->element_size = pl_h5_take(&type, 4);
    return out->element_size > 0 && parse_dataspace(pl_h5_header_find(header, PL_H5_DATASPACE), out) &&
           parse_layout(pl_h5_header_find(header, PL_H5_LAYOUT), out);
}
