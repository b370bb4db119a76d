/* Describing an object by what HDF5 made of earlier headers with the same messages.
 *
 * Types, filters and attributes are never parsed here: their bytes are only a key. That is sound as long as the bytes
 * mean the same wherever they lie, so nothing is remembered that holds an address. */
#include "h5/parse/parse.h"

enum {
    ORDER_TRACKED = 1, /* a flag of the link info and attribute info messages */
    COMMENT_LABEL = -2 /* in a key; an attribute's is its creation order, or -1 */
};

static bool is_group(const pl_h5_header *header) {
    return pl_h5_header_has(header, PL_H5_SYMBOL_TABLE) || pl_h5_header_has(header, PL_H5_LINK_INFO);
}

static void add_to_key(pl_h5_header *header, int32_t label, pl_cursor bytes) {
    int32_t prefix[] = {label, (int32_t)bytes.left};
    unsigned char *room =
        pl_buffer_extend(header->place.container->context, &header->key, (int64_t)sizeof prefix + bytes.left);
    if (!room)
        return;
    memcpy(room, prefix, sizeof prefix);
    if (bytes.left > 0)
        memcpy(room + sizeof prefix, bytes.at, (size_t)bytes.left);
}

/* Everything but the row count and the address. */
static bool make_spec_key(pl_h5_header *header, const pl_h5_layout *layout) {
    static const pl_h5_message_type whole[] = {PL_H5_DATATYPE, PL_H5_OLD_FILL, PL_H5_FILL, PL_H5_FILTERS};
    plait_context *context = header->place.container->context;
    header->key.count = 0;
    for (int i = 0; i < PL_COUNT(whole); i++) {
        pl_cursor bytes = pl_h5_header_find(header, whole[i]);
        if (!bytes.overrun)
            add_to_key(header, (int32_t)whole[i], bytes);
        else if (pl_h5_header_has(header, whole[i]))
            return false;
    }
    pl_cursor space = pl_h5_header_find(header, PL_H5_DATASPACE);
    space.left = 4; /* the version, rank, flags and class */
    add_to_key(header, layout->rank > 0 && layout->most[0] == PL_H5_UNDEFINED, space);
    add_to_key(header, 2 * layout->version + layout->chunked, layout->common);
    for (int axis = 1; axis < layout->rank; axis++)
        pl_put(context, &header->key, (uint64_t[]){layout->shape[axis], layout->most[axis]}, 2 * sizeof(uint64_t));
    return pl_ok(context);
}

static bool has_dense_attributes(const pl_h5_header *header) {
    if (!pl_h5_header_has(header, PL_H5_ATTRIBUTE_INFO))
        return false;
    pl_cursor bytes = pl_h5_header_find(header, PL_H5_ATTRIBUTE_INFO);
    uint64_t version = pl_h5_take(&bytes, 1), flags = pl_h5_take(&bytes, 1);
    pl_take(&bytes, flags & ORDER_TRACKED ? 2 : 0);
    return version != 0 || flags > 3 || pl_h5_take(&bytes, 8) != PL_H5_UNDEFINED;
}

/* The key is empty if there are no attributes and no comment. */
static bool make_attribute_key(pl_h5_header *header) {
    header->key.count = 0;
    /* HDF5 overlooks the attributes of a version 2 header that does not announce them. */
    if (has_dense_attributes(header) || (header->version == 2 && pl_h5_header_has(header, PL_H5_ATTRIBUTE) &&
                                         !pl_h5_header_has(header, PL_H5_ATTRIBUTE_INFO)))
        return false;
    PL_EACH(message, header->messages) {
        if (message->type == PL_H5_COMMENT)
            add_to_key(header, COMMENT_LABEL, pl_h5_message_bytes(header, message));
        if (message->type != PL_H5_ATTRIBUTE)
            continue;
        pl_cursor bytes = pl_h5_message_bytes(header, message);
        bool shares_type_or_shape = bytes.left < 2 || (bytes.at[0] > 1 && bytes.at[1] != 0);
        if (message->shared || shares_type_or_shape)
            return false;
        add_to_key(header, header->tracks_order ? message->order : -1, bytes);
    }
    return pl_ok(header->place.container->context);
}

static bool locate_contiguous(const pl_h5_container *container, const pl_h5_layout *layout, const pl_spec *spec,
                              int64_t rows, int64_t *address) {
    int64_t size = 0;
    if (!pl_multiply(rows * pl_spec_row_elements(spec), (int64_t)layout->element_size, &size) ||
        (uint64_t)size != layout->size)
        return false;
    if (size == 0 || layout->address == PL_H5_UNDEFINED)
        return true;
    if (!pl_h5_holds(container, layout->address, layout->size))
        return false;
    *address = container->base + (int64_t)layout->address;
    return true;
}

static void recall_dataset(pl_h5_header *header, pl_object *out) {
    const pl_h5_container *container = header->place.container;
    pl_h5_layout layout;
    if (!pl_h5_layout_parse(header, &layout) || !make_spec_key(header, &layout))
        return;
    const pl_spec *spec = pl_map_find(&container->file->reader->known_specs, header->key.items, header->key.count);
    if (!spec)
        return;
    uint64_t rows = layout.rank > 0 ? layout.shape[0] : spec->space == PL_SPACE_SCALAR;
    if (!pl_h5_rows_fit(spec, rows) ||
        (!layout.chunked && !locate_contiguous(container, &layout, spec, (int64_t)rows, &out->address)))
        return;
    out->kind = PL_DATASET;
    out->spec = spec;
    out->rows = (int64_t)rows;
    out->tracks_order = header->tracks_order;
}

static void recall_group(const pl_h5_header *header, pl_object *out) {
    if (pl_h5_header_has(header, PL_H5_LINK_INFO)) {
        pl_cursor bytes = pl_h5_header_find(header, PL_H5_LINK_INFO);
        uint64_t version = pl_h5_take(&bytes, 1), flags = pl_h5_take(&bytes, 1);
        if (bytes.overrun || version != 0 || flags > 3)
            return;
        out->tracks_order = flags & ORDER_TRACKED;
    }
    out->kind = PL_GROUP;
}

bool pl_h5_recall_object(pl_h5_place place, pl_object *out) {
    pl_h5_header *header = pl_h5_header_load(place);
    if (!header)
        return false;
    out->name_count = header->name_count;
    if (is_group(header))
        recall_group(header, out);
    else
        recall_dataset(header, out);
    if (!out->attributes && make_attribute_key(header))
        out->attributes = header->key.count == 0 ? &pl_h5_no_attributes
                                                 : pl_map_find(&place.container->file->reader->known_attributes,
                                                               header->key.items, header->key.count);
    return out->kind != PL_ABSENT && out->attributes;
}

/* References are described differently in a linked file, and a fill value that is not flat lies in the file's heap. */
static bool spec_stands_alone(const pl_spec *spec) {
    return pl_type_is_flat(spec->type) || (!pl_spec_declared_fill(spec) && !pl_type_holds(spec->type, PL_REFERENCE) &&
                                           !pl_type_holds(spec->type, PL_UNSUPPORTED));
}

static bool attributes_stand_alone(const pl_attributes *attributes) {
    for (int64_t i = 0; i < attributes->count; i++)
        if (!pl_type_is_flat(attributes->items[i].type))
            return false;
    return attributes->count > 0 || attributes->comment;
}

static bool is_new(const pl_h5_header *header, const pl_map *known) {
    return header->key.count > 0 && !pl_map_find(known, header->key.items, header->key.count);
}

void pl_h5_remember_object(pl_h5_place place, const pl_object *object, bool attributes) {
    pl_h5_reader *reader = place.container->file->reader;
    pl_h5_header *header = pl_h5_header_load(place);
    if (!header)
        return;
    pl_h5_layout layout;
    if (object->kind == PL_DATASET && spec_stands_alone(object->spec) && pl_h5_layout_parse(header, &layout) &&
        make_spec_key(header, &layout) && is_new(header, &reader->known_specs))
        pl_map_put(reader->context, &reader->known_specs, header->key.items, header->key.count, object->spec);
    if (attributes && attributes_stand_alone(object->attributes) && make_attribute_key(header) &&
        is_new(header, &reader->known_attributes))
        pl_map_put(reader->context, &reader->known_attributes, header->key.items, header->key.count,
                   pl_h5_attributes_keep(reader, object->attributes));
}
