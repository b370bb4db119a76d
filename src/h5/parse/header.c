/* Splitting an object header, of version 1 or 2, into its messages. */
#include "h5/parse/parse.h"

enum {
    LARGEST_HEADER = 1 << 20, /* with its continuations, so that a cycle of them ends */
    LONGEST_PREFIX = 34,
    CHECKSUM_SIZE = 4,
    /* flags of a version 2 header */
    ORDER_TRACKED = 0x04,
    HAS_THRESHOLDS = 0x10,
    HAS_TIMES = 0x20,
    KNOWN_HEADER_FLAGS = 0x3f,
    /* flags of a message */
    SHARED = 0x02,
    HARMLESS_MESSAGE_FLAGS = 0x01 | 0x04 | 0x40 /* constant, not to be shared, shareable */
};

#define BIT(type) (1U << (type))

static const uint32_t repeatable = BIT(PL_H5_NIL) | BIT(PL_H5_LINK) | BIT(PL_H5_ATTRIBUTE) | BIT(PL_H5_CONTINUATION);
static const uint32_t single = BIT(PL_H5_DATASPACE) | BIT(PL_H5_LINK_INFO) | BIT(PL_H5_DATATYPE) | BIT(PL_H5_OLD_FILL) |
                               BIT(PL_H5_FILL) | BIT(PL_H5_LAYOUT) | BIT(PL_H5_GROUP_INFO) | BIT(PL_H5_FILTERS) |
                               BIT(PL_H5_COMMENT) | BIT(PL_H5_OLD_TIME) | BIT(PL_H5_SYMBOL_TABLE) | BIT(PL_H5_TIME) |
                               BIT(PL_H5_ATTRIBUTE_INFO) | BIT(PL_H5_NAME_COUNT);

static bool add_message(plait_context *context, pl_h5_header *header, uint64_t type, pl_h5_message message) {
    if (type >= PL_H5_MESSAGE_TYPES || !(BIT(type) & (header->first[type] < 0 ? single | repeatable : repeatable)))
        return false;
    if (header->first[type] < 0)
        header->first[type] = (int)header->messages.count;
    message.type = (pl_h5_message_type)type;
    return PL_PUSH(context, &header->messages, message);
}

/* Keeps the bytes of the loaded block from `start` to `end`, and lists the messages in them. */
static bool split_block(plait_context *context, pl_h5_header *header, int64_t start, int64_t end) {
    bool old = header->version == 1;
    int64_t prefix = old ? 8 : header->tracks_order ? 6 : 4, at = header->bytes.count;
    if (end < start || at + end - start > LARGEST_HEADER)
        return false;
    pl_put(context, &header->bytes, header->block.items + start, end - start);
    while (pl_ok(context) && header->bytes.count - at >= prefix) {
        const unsigned char *bytes = header->bytes.items + at, *after_type = bytes + (old ? 2 : 1);
        int flags = after_type[2];
        pl_h5_message message = {.shared = flags & SHARED,
                                 .order = header->tracks_order ? (int)pl_h5_number(bytes + 4, 2) : 0,
                                 .start = (int)(at + prefix),
                                 .size = (int)pl_h5_number(after_type, 2)};
        at += prefix + message.size;
        if (at > header->bytes.count || (old && message.size % 8) || (flags & ~(SHARED | HARMLESS_MESSAGE_FLAGS)) ||
            !add_message(context, header, old ? pl_h5_number(bytes, 2) : bytes[0], message))
            return false;
    }
    return pl_ok(context) && (!old || at == header->bytes.count); /* only version 2 allows a gap */
}

static bool load_continuations(pl_h5_container *container, pl_h5_header *header) {
    pl_buffer *block = &header->block;
    for (int64_t i = 0; i < header->messages.count; i++) {
        if (header->messages.items[i].type != PL_H5_CONTINUATION)
            continue;
        pl_cursor bytes = pl_h5_message_bytes(header, &header->messages.items[i]);
        uint64_t address = pl_h5_take(&bytes, 8), size = pl_h5_take(&bytes, 8);
        if (size < 8 || size > LARGEST_HEADER || !pl_h5_load(container, address, size, block))
            return false;
        bool sound = header->version == 1
                         ? split_block(container->context, header, 0, block->count)
                         : memcmp(block->items, "OCHK", 4) == 0 && pl_h5_checksum_holds(block->items, block->count) &&
                               split_block(container->context, header, 4, block->count - CHECKSUM_SIZE);
        if (!sound)
            return false;
    }
    return true;
}

static bool parse_version_1(pl_h5_place place, pl_h5_header *header) {
    const unsigned char *prefix = header->block.items;
    uint64_t message_count = pl_h5_number(prefix + 2, 2), size = pl_h5_number(prefix + 8, 4);
    header->version = 1;
    header->tracks_order = false;
    header->name_count = (int64_t)pl_h5_number(prefix + 4, 4);
    if (size > LARGEST_HEADER || !pl_h5_load(place.container, (uint64_t)place.address + 16, size, &header->block))
        return false;
    if (!split_block(place.container->context, header, 0, header->block.count) ||
        !load_continuations(place.container, header))
        return false;
    return (uint64_t)header->messages.count == message_count && !pl_h5_header_has(header, PL_H5_NAME_COUNT);
}

static bool parse_name_count(pl_h5_header *header) {
    header->name_count = 1;
    if (!pl_h5_header_has(header, PL_H5_NAME_COUNT))
        return true;
    pl_cursor bytes = pl_h5_header_find(header, PL_H5_NAME_COUNT);
    uint64_t version = pl_h5_take(&bytes, 1);
    header->name_count = (int64_t)pl_h5_take(&bytes, 4);
    return version == 0 && !bytes.overrun;
}

static bool parse_version_2(pl_h5_place place, pl_h5_header *header) {
    pl_buffer *block = &header->block;
    int flags = block->items[5], width = 1 << (flags & 3);
    int prefix = 6 + (flags & HAS_TIMES ? 16 : 0) + (flags & HAS_THRESHOLDS ? 4 : 0) + width;
    uint64_t size = pl_h5_number(block->items + prefix - width, width);
    header->version = 2;
    header->tracks_order = flags & ORDER_TRACKED;
    if ((flags & ~KNOWN_HEADER_FLAGS) || size > LARGEST_HEADER)
        return false;
    if (!pl_h5_load(place.container, (uint64_t)place.address, (uint64_t)prefix + size + CHECKSUM_SIZE, block) ||
        !pl_h5_checksum_holds(block->items, block->count))
        return false;
    return split_block(place.container->context, header, prefix, block->count - CHECKSUM_SIZE) &&
           load_continuations(place.container, header) && parse_name_count(header);
}

pl_h5_header *pl_h5_header_load(pl_h5_place place) {
    pl_h5_file *file = place.container->file;
    if (!place.container->parsable)
        return NULL;
    if (!file->header)
        file->header = pl_allocate_zeroed(file->context, 1, sizeof *file->header);
    pl_h5_header *header = file->header;
    if (!header || (header->place.container == place.container && header->place.address == place.address))
        return header;

    header->place.container = NULL;
    header->bytes.count = header->messages.count = 0;
    memset(header->first, -1, sizeof header->first);
    if (!pl_h5_load(place.container, (uint64_t)place.address, LONGEST_PREFIX, &header->block))
        return NULL;
    bool sound = memcmp(header->block.items, "OHDR\2", 5) == 0
                     ? parse_version_2(place, header)
                     : header->block.items[0] == 1 && parse_version_1(place, header);
    if (!sound)
        return NULL;
    header->place = place;
    return header;
}

void pl_h5_header_destroy(pl_h5_header *header) {
    if (!header)
        return;
    free(header->bytes.items);
    free(header->messages.items);
    free(header->block.items);
    free(header->key.items);
    free(header);
}

pl_cursor pl_h5_header_find(const pl_h5_header *header, pl_h5_message_type type) {
    if (!pl_h5_header_has(header, type) || header->messages.items[header->first[type]].shared)
        return (pl_cursor){.overrun = true};
    return pl_h5_message_bytes(header, &header->messages.items[header->first[type]]);
}
