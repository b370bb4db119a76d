/* Listing a group from its symbol table, or from the link messages in its header. */
#include "h5/parse/parse.h"

enum {
    NODE_PREFIX = 24,
    SYMBOL_NODE_PREFIX = 8,
    SYMBOL_SIZE = 40,
    SOFT_SYMBOL = 2,
    MOST_LEVELS = 16,
    /* flags of a link message, above two bits for the width of the name's length */
    HAS_ORDER = 0x04,
    HAS_KIND = 0x08,
    HAS_CHARACTER_SET = 0x10,
    KNOWN_LINK_FLAGS = 0x1f
};

typedef struct symbol_table {
    pl_h5_container *container;
    const char *heap;
    uint64_t heap_size;
    pl_buffer symbols;
    pl_h5_links *links;
} symbol_table;

static bool load_heap(symbol_table *table, uint64_t address) {
    pl_h5_container *container = table->container;
    pl_buffer *prefix = &table->symbols;
    if (!pl_h5_load(container, address, 32, prefix) || memcmp(prefix->items, "HEAP\0", 5) != 0)
        return false;
    uint64_t size = pl_h5_number(prefix->items + 8, 8), data = pl_h5_number(prefix->items + 24, 8);
    char *heap = pl_h5_holds(container, data, size)
                     ? pl_arena_allocate(container->context, &table->links->text, (int64_t)size, 1)
                     : NULL;
    table->heap = heap;
    table->heap_size = size;
    return heap &&
           !pl_h5_fetch(container->file, container->number, container->base + (int64_t)data, (int64_t)size, heap);
}

static const char *text_at(const symbol_table *table, uint64_t offset) {
    return offset < table->heap_size && memchr(table->heap + offset, 0, table->heap_size - offset)
               ? table->heap + offset
               : NULL;
}

/* Names must rise, so no node can be read twice. */
static bool add_symbol(symbol_table *table, const unsigned char *symbol) {
    pl_h5_links *links = table->links;
    uint64_t kind = pl_h5_number(symbol + 16, 4);
    pl_h5_link link = {.name = text_at(table, pl_h5_number(symbol, 8)),
                       .kind = kind == SOFT_SYMBOL ? PL_H5_SOFT : PL_H5_HARD,
                       .creation_order = -1,
                       .address = (int64_t)pl_h5_number(symbol + 8, 8),
                       .target = kind == SOFT_SYMBOL ? text_at(table, pl_h5_number(symbol + 24, 4)) : NULL};
    return link.name && kind <= SOFT_SYMBOL && (link.kind == PL_H5_HARD || link.target) &&
           (links->count == 0 || strcmp(links->items[links->count - 1].name, link.name) < 0) &&
           PL_PUSH(table->container->context, links, link);
}

static bool list_symbols(symbol_table *table, uint64_t address) {
    uint64_t most = (uint64_t)table->container->symbols_per_node;
    pl_buffer *node = &table->symbols;
    if (!pl_h5_load(table->container, address, SYMBOL_NODE_PREFIX + most * SYMBOL_SIZE, node) ||
        memcmp(node->items, "SNOD\1", 5) != 0)
        return false;
    uint64_t count = pl_h5_number(node->items + 6, 2);
    bool sound = count > 0 && count <= most;
    for (uint64_t i = 0; sound && i < count; i++)
        sound = add_symbol(table, node->items + SYMBOL_NODE_PREFIX + i * SYMBOL_SIZE);
    return sound;
}

/* `level` is -1 for the root, which alone may be empty. */
static bool list_tree(symbol_table *table, uint64_t address, int level) {
    uint64_t most = (uint64_t)table->container->group_fanout, count = 0;
    pl_buffer node = {0};
    bool sound = pl_h5_load(table->container, address, NODE_PREFIX + 16 * most + 8, &node) &&
                 memcmp(node.items, "TREE\0", 5) == 0;
    if (sound) {
        count = pl_h5_number(node.items + 6, 2);
        sound = count <= most && (level < 0 ? node.items[5] < MOST_LEVELS : node.items[5] == level && count > 0);
        level = node.items[5];
    }
    for (uint64_t i = 0; sound && i < count; i++) {
        uint64_t child = pl_h5_number(node.items + NODE_PREFIX + 16 * i + 8, 8);
        sound = level > 0 ? list_tree(table, child, level - 1) : list_symbols(table, child);
    }
    free(node.items);
    return sound;
}

static bool list_symbol_table(const pl_h5_header *header, pl_h5_links *out) {
    pl_cursor bytes = pl_h5_header_find(header, PL_H5_SYMBOL_TABLE);
    uint64_t tree = pl_h5_take(&bytes, 8), heap = pl_h5_take(&bytes, 8);
    symbol_table table = {.container = header->place.container, .links = out};
    bool sound = !bytes.overrun && load_heap(&table, heap) && list_tree(&table, tree, -1);
    free(table.symbols.items);
    return sound;
}

static const char *take_text(plait_context *context, pl_arena *arena, pl_cursor *bytes, int width) {
    uint64_t length = pl_h5_take(bytes, width);
    const char *text = length > 0 && length <= (uint64_t)bytes->left ? pl_take(bytes, (int64_t)length) : NULL;
    return text && !memchr(text, 0, length) ? pl_arena_copy(context, arena, text, (int64_t)length) : NULL;
}

static bool add_link_message(plait_context *context, pl_cursor bytes, pl_h5_links *out) {
    uint64_t version = pl_h5_take(&bytes, 1), flags = pl_h5_take(&bytes, 1);
    uint64_t kind = flags & HAS_KIND ? pl_h5_take(&bytes, 1) : H5L_TYPE_HARD;
    pl_h5_link link = {.creation_order = flags & HAS_ORDER ? (int64_t)pl_h5_take(&bytes, 8) : -1};
    uint64_t character_set = flags & HAS_CHARACTER_SET ? pl_h5_take(&bytes, 1) : H5T_CSET_ASCII;
    if (version != 1 || flags > KNOWN_LINK_FLAGS || kind > H5L_TYPE_SOFT || character_set > H5T_CSET_UTF8)
        return false;
    link.name = take_text(context, &out->text, &bytes, 1 << (flags & 3));
    link.kind = kind == H5L_TYPE_HARD ? PL_H5_HARD : PL_H5_SOFT;
    if (link.kind == PL_H5_HARD)
        link.address = (int64_t)pl_h5_take(&bytes, 8);
    else
        link.target = take_text(context, &out->text, &bytes, 2);
    return link.name && (link.kind == PL_H5_HARD || link.target) && !bytes.overrun && PL_PUSH(context, out, link);
}

static bool list_link_messages(const pl_h5_header *header, pl_h5_links *out) {
    pl_cursor info = pl_h5_header_find(header, PL_H5_LINK_INFO);
    uint64_t version = pl_h5_take(&info, 1), flags = pl_h5_take(&info, 1);
    pl_take(&info, flags & 1 ? 8 : 0);
    bool sound = version == 0 && pl_h5_take(&info, 8) == PL_H5_UNDEFINED; /* else they are in a fractal heap */
    for (int64_t i = 0; sound && i < header->messages.count; i++) {
        const pl_h5_message *message = &header->messages.items[i];
        if (message->type == PL_H5_LINK)
            sound = !message->shared &&
                    add_link_message(header->place.container->context, pl_h5_message_bytes(header, message), out);
    }
    return sound;
}

bool pl_h5_parse_links(pl_h5_place group, pl_h5_links *out) {
    const pl_h5_header *header = pl_h5_header_load(group);
    if (!header)
        return false;
    return pl_h5_header_has(header, PL_H5_LINK_INFO) ? list_link_messages(header, out) : list_symbol_table(header, out);
}
