/* A binary tree of bounding boxes. Its nodes lie in the order of a depth-first walk, so a search needs no stack: it
 * goes on to the next node, or jumps past a subtree that the box does not touch. */
#include "core/box_tree.h"

/* A node's numbers. */
enum {
    AFTER,  /* the node that follows its subtree */
    NUMBER, /* of a leaf's box, or -1 */
    BOUNDS  /* a packed box */
};

struct pl_box_tree {
    int rank;
    int64_t node_count;
    int64_t *nodes;
};

typedef struct builder {
    pl_box_tree *tree;
    const int64_t *const *boxes;
    int axis; /* that is being sorted by */
} builder;

static int64_t *node_at(const pl_box_tree *tree, int64_t number) {
    return tree->nodes + number * (BOUNDS + 2 * tree->rank);
}

static int by_start(const void *left, const void *right, void *state) {
    const builder *build = state;
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return PL_COMPARE({build->boxes[a][build->axis], build->boxes[b][build->axis]}, {a, b});
}

/* Sets the node's bounds, and returns the axis along which the most boxes would fit in them. */
static int enclose(const builder *build, const int64_t *numbers, int64_t count, int64_t *node) {
    int rank = build->tree->rank, best = 0;
    double lengths[PL_MAX_RANK] = {0};
    pl_box bounds, box;
    pl_box_unpack(rank, build->boxes[numbers[0]], &bounds);
    for (int64_t at = 0; at < count; at++) {
        pl_box_unpack(rank, build->boxes[numbers[at]], &box);
        pl_box_enclose(&bounds, &box);
        for (int axis = 0; axis < rank; axis++)
            lengths[axis] += (double)box.count[axis];
    }
    pl_box_pack(&bounds, node + BOUNDS);
    for (int axis = 1; axis < rank; axis++)
        if ((double)bounds.count[axis] / lengths[axis] > (double)bounds.count[best] / lengths[best])
            best = axis;
    return best;
}

static void add_subtree(builder *build, int64_t *numbers, int64_t count) {
    int64_t *node = node_at(build->tree, build->tree->node_count++);
    build->axis = enclose(build, numbers, count, node);
    node[NUMBER] = count == 1 ? numbers[0] : -1;
    if (count > 1) {
        qsort_r(numbers, (size_t)count, sizeof *numbers, by_start, build);
        add_subtree(build, numbers, count / 2);
        add_subtree(build, numbers + count / 2, count - count / 2);
    }
    node[AFTER] = build->tree->node_count;
}

const pl_box_tree *pl_box_tree_build(plait_context *context, pl_arena *arena, int rank, int64_t count,
                                     const int64_t *const *boxes) {
    pl_box_tree *tree = pl_arena_allocate(context, arena, 1, sizeof *tree);
    int64_t *nodes = pl_arena_allocate(context, arena, 2 * count - 1, (size_t)(BOUNDS + 2 * rank) * sizeof *nodes);
    int64_t *numbers = tree && nodes ? pl_allocate(context, count, sizeof *numbers) : NULL;
    if (!numbers)
        return NULL;
    *tree = (pl_box_tree){.rank = rank, .nodes = nodes};
    for (int64_t at = 0; at < count; at++)
        numbers[at] = at;
    add_subtree(&(builder){.tree = tree, .boxes = boxes}, numbers, count);
    free(numbers);
    return tree;
}

void pl_box_tree_bounds(const pl_box_tree *tree, pl_box *out) {
    pl_box_unpack(tree->rank, node_at(tree, 0) + BOUNDS, out);
}

int64_t pl_box_tree_next(const pl_box_tree *tree, const pl_box *box, int64_t *cursor) {
    while (*cursor < tree->node_count) {
        const int64_t *node = node_at(tree, *cursor);
        pl_box bounds;
        pl_box_unpack(tree->rank, node + BOUNDS, &bounds);
        bool touches = pl_box_overlap(&bounds, box, &bounds);
        *cursor = touches ? *cursor + 1 : node[AFTER];
        if (touches && node[NUMBER] >= 0)
            return node[NUMBER];
    }
    return -1;
}
