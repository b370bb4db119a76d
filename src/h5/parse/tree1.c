/* Listing chunks from a version 1 B-tree, the index of every file written with HDF5's default settings. */
#include "h5/parse/parse.h"

enum {
    NODE_PREFIX = 24,
    KEY_PREFIX = 8, /* the chunk's size and mask, before its position */
    MOST_LEVELS = 16
};

typedef struct tree {
    pl_h5_listing *listing;
    pl_h5_container *container;
    const pl_h5_grid *grid;
    int rank;
    int64_t key_size, stride; /* keys alternate with the addresses of children */
    pl_buffer nodes[MOST_LEVELS];
} tree;

/* A key has one axis more than the dataset, for the bytes of an element. */
static uint64_t position(const unsigned char *key, int64_t axis) {
    return pl_h5_number(key + KEY_PREFIX + 8 * axis, 8);
}

static int compare_keys(const tree *index, const unsigned char *a, const unsigned char *b) {
    for (int axis = 0; axis <= index->rank; axis++)
        if (position(a, axis) != position(b, axis))
            return position(a, axis) < position(b, axis) ? -1 : 1;
    return 0;
}

static bool is_aligned(const tree *index, const unsigned char *key) {
    for (int axis = 0; axis < index->rank; axis++)
        if (position(key, axis) % (uint64_t)index->grid->spec->chunk[axis])
            return false;
    return position(key, index->rank) % index->listing->layout.element_size == 0;
}

static bool add_chunk(tree *index, const unsigned char *key) {
    uint64_t cell[PL_MAX_RANK];
    for (int axis = 0; axis < index->rank; axis++) {
        uint64_t start = position(key, axis), length = (uint64_t)index->grid->spec->chunk[axis];
        cell[axis] = start == 0 ? 0 : start / length;
        if (cell[axis] * length != start)
            return false;
    }
    pl_h5_chunk_record entry = {.address = pl_h5_number(key + index->key_size, 8),
                                .size = pl_h5_number(key, 4),
                                .mask = (uint32_t)pl_h5_number(key + 4, 4)};
    return position(key, index->rank) == 0 && pl_h5_listing_add(index->listing, cell, entry);
}

static bool list_leaf(tree *index, const unsigned char *keys, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!add_chunk(index, keys + i * index->stride))
            return false;
    return true;
}

static bool list_node(tree *index, uint64_t address, int depth, const unsigned char *parent_key, int parent_level);

/* The child nearest to the wanted rows is always read, so that a damaged key cannot pass for a hole. */
static bool list_children(tree *index, const unsigned char *keys, int64_t count, int depth, int level) {
    const pl_h5_grid *grid = index->grid;
    uint64_t start = (uint64_t)(grid->bands.start * grid->spec->chunk[0]),
             end = (uint64_t)(grid->bands.end * grid->spec->chunk[0]);
    for (int64_t i = 0; i < count; i++) {
        const unsigned char *key = keys + i * index->stride;
        if (i > 0 && position(key, 0) >= end)
            break;
        if ((i + 1 == count || position(key + index->stride, 0) >= start) &&
            !list_node(index, pl_h5_number(key + index->key_size, 8), depth + 1, key, level))
            return false;
    }
    return true;
}

/* Levels fall, keys rise, and a node's outer keys are its parent's; so no node can be read twice. */
static bool list_node(tree *index, uint64_t address, int depth, const unsigned char *parent_key, int parent_level) {
    pl_buffer *node = &index->nodes[depth];
    int64_t most = index->container->chunk_fanout;
    if (!pl_h5_load(index->container, address, (uint64_t)(NODE_PREFIX + most * index->stride + index->key_size),
                    node) ||
        memcmp(node->items, "TREE\1", 5) != 0)
        return false;
    int level = node->items[5];
    int64_t count = (int64_t)pl_h5_number(node->items + 6, 2);
    if (count == 0 || count > most || level >= MOST_LEVELS)
        return count == 0 && level == 0 && !parent_key;

    const unsigned char *keys = node->items + NODE_PREFIX, *last = keys + count * index->stride;
    if (parent_key && (level != parent_level - 1 || compare_keys(index, keys, parent_key) != 0 ||
                       compare_keys(index, last, parent_key + index->stride) != 0))
        return false;
    for (const unsigned char *key = keys; key < last; key += index->stride)
        if (compare_keys(index, key, key + index->stride) >= 0)
            return false;
    if (!is_aligned(index, last))
        return false;
    return level == 0 ? list_leaf(index, keys, count) : list_children(index, keys, count, depth, level);
}

bool pl_h5_list_tree_1(pl_h5_listing *listing) {
    tree index = {
        .listing = listing, .container = listing->container, .grid = listing->grid, .rank = listing->layout.rank};
    index.key_size = KEY_PREFIX + 8 * ((int64_t)index.rank + 1);
    index.stride = index.key_size + 8;
    bool sound = list_node(&index, listing->layout.address, 0, NULL, 0);
    for (int depth = 0; depth < MOST_LEVELS; depth++)
        free(index.nodes[depth].items);
    return sound;
}
