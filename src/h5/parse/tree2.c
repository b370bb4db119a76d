/* Listing chunks from a version 2 B-tree, which newer files use for a dataset with several unlimited axes. */
#include "h5/parse/parse.h"

enum {
    HEADER_SIZE = 38,
    NODE_PREFIX = 6,
    NODE_OVERHEAD = NODE_PREFIX + 4,
    PLAIN_RECORDS = 10,
    FILTERED_RECORDS = 11,
    MOST_LEVELS = 8,
    LARGEST_NODE = 1 << 20
};

typedef struct tree {
    pl_h5_listing *listing;
    int kind, rank;
    int64_t record_size, entry_size; /* a record is an entry and a position on the grid */
    int count_width;                 /* of a child's count of records, which follows its address */
    int64_t pointer_size[MOST_LEVELS], most_records[MOST_LEVELS];
    pl_buffer nodes[MOST_LEVELS];
    bool started;
    uint64_t last[PL_MAX_RANK];
} tree;

static int width_of(int64_t most) {
    return (63 - __builtin_clzll((uint64_t)most)) / 8 + 1;
}

/* The widths of a node's fields are not stored: they follow from how many records fit at each level. */
static bool measure_levels(tree *index, int64_t node_size, int top) {
    int64_t most_below = 0;
    for (int level = 0; level <= top; level++) {
        int64_t pointer = level == 0 ? 0 : 8 + index->count_width + (level > 1 ? width_of(most_below) : 0);
        int64_t most = (node_size - NODE_OVERHEAD - pointer) / (index->record_size + pointer);
        if (most < 1 || !pl_multiply(most_below, most + 1, &most_below) || !pl_add(most_below, most, &most_below))
            return false;
        if (level == 0)
            index->count_width = width_of(most);
        index->pointer_size[level] = pointer;
        index->most_records[level] = most;
    }
    return true;
}

static uint64_t position(const tree *index, const unsigned char *record, int64_t axis) {
    return pl_h5_number(record + index->entry_size + 8 * axis, 8);
}

/* Positions must rise, so no node can be read twice. */
static bool add_record(tree *index, const unsigned char *record) {
    bool rises = !index->started;
    for (int axis = 0; axis < index->rank; axis++) {
        uint64_t cell = position(index, record, axis);
        if (!rises && cell < index->last[axis])
            return false;
        rises |= cell > index->last[axis];
        index->last[axis] = cell;
    }
    index->started = true;
    return rises && pl_h5_listing_add(index->listing, index->last,
                                      pl_h5_record_parse(index->listing, record, index->entry_size));
}

static bool list_node(tree *index, uint64_t address, int64_t count, int level) {
    pl_buffer *node = &index->nodes[level];
    int64_t pointer_size = index->pointer_size[level];
    int64_t size = NODE_OVERHEAD + count * index->record_size + (count + 1) * pointer_size;
    if (count < 1 || count > index->most_records[level] ||
        !pl_h5_load_signed(index->listing->container, address, (uint64_t)size, level ? "BTIN" : "BTLF", index->kind,
                           node))
        return false;

    pl_range bands = index->listing->grid->bands;
    const unsigned char *records = node->items + NODE_PREFIX, *pointers = records + count * index->record_size;
    for (int64_t i = 0; i <= count; i++) {
        const unsigned char *record = records + i * index->record_size, *child = pointers + i * pointer_size;
        bool child_is_wanted = level > 0 && (i == count || position(index, record, 0) >= (uint64_t)bands.start);
        if (child_is_wanted &&
            !list_node(index, pl_h5_number(child, 8), (int64_t)pl_h5_number(child + 8, index->count_width), level - 1))
            return false;
        if (i == count || position(index, record, 0) >= (uint64_t)bands.end)
            break;
        if (!add_record(index, record))
            return false;
    }
    return true;
}

static bool list_from_header(tree *index, const unsigned char *header) {
    int64_t node_size = (int64_t)pl_h5_number(header + 6, 4), count = (int64_t)pl_h5_number(header + 24, 2);
    int top = (int)pl_h5_number(header + 12, 2);
    index->record_size = (int64_t)pl_h5_number(header + 10, 2);
    index->entry_size = index->record_size - 8 * (int64_t)index->rank;
    if (!pl_h5_record_size_fits(index->listing, index->entry_size) || node_size > LARGEST_NODE)
        return false;
    if (top >= MOST_LEVELS || !measure_levels(index, node_size, top))
        return false;
    return count == 0 ? top == 0 : list_node(index, pl_h5_number(header + 16, 8), count, top);
}

bool pl_h5_list_tree_2(pl_h5_listing *listing) {
    tree index = {
        .listing = listing, .kind = listing->filtered ? FILTERED_RECORDS : PLAIN_RECORDS, .rank = listing->layout.rank};
    pl_buffer header = {0};
    bool sound =
        pl_h5_load_signed(listing->container, listing->layout.address, HEADER_SIZE, "BTHD", index.kind, &header) &&
        list_from_header(&index, header.items);
    free(header.items);
    for (int level = 0; level < MOST_LEVELS; level++)
        free(index.nodes[level].items);
    return sound;
}
