/* Making partitions from given cuts, classes and blocks, and looking up owners in them. */
#include "partition/partition.h"

#include "core/collective.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

plait_partition *pl_partition_new(plait_context *context, plait_partition_kind kind) {
    plait_partition *partition = pl_allocate(context, 1, sizeof *partition);
    if (partition)
        *partition = (plait_partition){.context = context, .kind = kind};
    return partition;
}

void plait_partition_destroy(plait_partition *partition) {
    if (!partition)
        return;
    free(partition->cuts.items);
    free(partition->classes.items);
    free(partition);
}

static plait_partition *kept_if_sound(plait_context *context, plait_partition *partition) {
    if (pl_ok(context))
        return partition;
    plait_partition_destroy(partition);
    return NULL;
}

plait_status pl_partition_publish(plait_context *context, plait_partition *partition, plait_partition **out) {
    if (!out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL", context->operation);
    pl_agree(context);
    partition = kept_if_sound(context, partition);
    if (out)
        *out = partition;
    return pl_status(context);
}

static void count_owner(plait_partition *partition, int rank) {
    if (rank < 0)
        pl_fail(partition->context, PLAIT_ERROR_ARGUMENT, "a partition cannot name rank %d as an owner", rank);
    partition->parts = pl_max(partition->parts, (int64_t)rank + 1);
}

static int level_of(int64_t heap_index) {
    return 63 - __builtin_clzll((unsigned long long)heap_index);
}

plait_partition *pl_partition_from_heap(plait_context *context, int dimensions, int64_t count, const double *cuts,
                                        const int *ranks) {
    if (dimensions < 1 || dimensions > PL_MOST_DIMENSIONS || count < 1 || (count & (count - 1)) || !cuts || !ranks) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT,
                "a bisection needs 1 to 3 dimensions and a power of two of cuts and ranks, not %d and %" PRId64,
                dimensions, cuts && ranks ? count : 0);
        return NULL;
    }
    if (count > PL_MOST_REGIONS) {
        pl_fail(context, PLAIT_ERROR_LIMIT, "a bisection has at most %d regions", PL_MOST_REGIONS);
        return NULL;
    }
    plait_partition *partition = pl_partition_new(context, PLAIT_PARTITION_BISECTION);
    if (!partition || !PL_RESERVE(context, &partition->cuts, 2 * count - 1))
        return kept_if_sound(context, partition);
    partition->dimensions = dimensions;
    partition->count = count;
    for (int64_t i = 1; i < count; i++) {
        if (isnan(cuts[i]))
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "cut %" PRId64 " is not a number", i);
        PL_PUSH(context, &partition->cuts, (pl_cut){cuts[i], level_of(i) % dimensions, (int32_t)(2 * i - 1)});
    }
    for (int64_t i = 0; i < count; i++) {
        count_owner(partition, ranks[i]);
        PL_PUSH(context, &partition->cuts, (pl_cut){0, PL_LEAF, ranks[i]});
    }
    return kept_if_sound(context, partition);
}

/* A heap takes the axes in turn, so a cut along another axis than the next costs it a level or two more. */
static int heap_levels(plait_context *context, const plait_partition *partition) {
    int *levels = pl_allocate_zeroed(context, partition->cuts.count, sizeof *levels);
    int deepest = 0;
    for (int64_t i = 0; levels && i < partition->cuts.count; i++) {
        pl_cut cut = partition->cuts.items[i];
        int level = levels[i];
        deepest = (int)pl_max(deepest, level);
        if (cut.axis == PL_LEAF)
            continue;
        while (level % partition->dimensions != cut.axis)
            level++;
        levels[cut.next] = levels[cut.next + 1] = level + 1;
    }
    free(levels);
    return deepest;
}

void pl_partition_to_heap(plait_context *context, const plait_partition *partition, pl_heap *heap) {
    int levels = heap_levels(context, partition);
    if (levels > PL_MOST_LEVELS) {
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED,
                "redev's protocol would need 2^%d regions for this bisection; give flat points fewer dimensions",
                levels);
        return;
    }
    int64_t count = heap->count = (int64_t)1 << levels;
    heap->cuts = pl_allocate_zeroed(context, count, sizeof *heap->cuts);
    heap->ranks = pl_allocate(context, count, sizeof *heap->ranks);
    int32_t *nodes = pl_allocate_zeroed(context, 2 * count, sizeof *nodes);
    if (heap->cuts && heap->ranks && nodes) {
        /* Where the tree has no cut along a level's axis, both sides lead to the same node. */
        for (int64_t i = 1; i < count; i++) {
            pl_cut cut = partition->cuts.items[nodes[i]];
            bool cuts_here = cut.axis == level_of(i) % partition->dimensions;
            heap->cuts[i] = cuts_here ? cut.at : 0;
            nodes[2 * i] = cuts_here ? cut.next : nodes[i];
            nodes[2 * i + 1] = cuts_here ? cut.next + 1 : nodes[i];
        }
        for (int64_t i = 0; i < count; i++)
            heap->ranks[i] = partition->cuts.items[nodes[count + i]].next;
    }
    free(nodes);
}

plait_status plait_partition_create_cuts(plait_context *context, int dimensions, int64_t count, const double *cuts,
                                         const int *ranks, plait_partition **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    plait_partition *partition = pl_partition_from_heap(context, dimensions, count, cuts, ranks);
    pl_match_int(context, dimensions);
    if (partition)
        pl_match(context, partition->cuts.items, (size_t)partition->cuts.count * sizeof(pl_cut));
    return pl_partition_publish(context, partition, out);
}

static int compare_classes(const void *left, const void *right) {
    const pl_class *a = left, *b = right;
    return PL_COMPARE({a->dimension, b->dimension}, {a->id, b->id});
}

/* Sorts and checks the classes, and keeps one of each. */
static void settle_classes(plait_partition *partition) {
    pl_class *classes = partition->classes.items;
    int64_t kept = 0;
    if (partition->classes.count)
        qsort(classes, (size_t)partition->classes.count, sizeof *classes, compare_classes);
    for (int64_t i = 0; i < partition->classes.count; i++) {
        pl_class next = classes[i];
        count_owner(partition, next.rank);
        if (next.dimension < 0 || next.dimension > PL_MOST_DIMENSIONS)
            pl_fail(partition->context, PLAIT_ERROR_ARGUMENT, "class (%d, %d): the dimension must be from 0 to 3",
                    next.dimension, next.id);
        if (!kept || compare_classes(&classes[kept - 1], &next))
            classes[kept++] = next;
        else if (classes[kept - 1].rank != next.rank)
            pl_fail(partition->context, PLAIT_ERROR_DATA, "class (%d, %d) is given to both rank %d and rank %d",
                    next.dimension, next.id, classes[kept - 1].rank, next.rank);
    }
    partition->count = partition->classes.count = kept;
}

static void add_classes(plait_partition *partition, int64_t count, const void *classes) {
    if (count && PL_RESERVE(partition->context, &partition->classes, partition->classes.count + count)) {
        memcpy(partition->classes.items + partition->classes.count, classes, (size_t)count * sizeof(pl_class));
        partition->classes.count += count;
    }
    settle_classes(partition);
}

plait_partition *pl_partition_from_classes(plait_context *context, int64_t count, const pl_class *classes) {
    plait_partition *partition = pl_partition_new(context, PLAIT_PARTITION_CLASSES);
    if (partition)
        add_classes(partition, count, classes);
    return kept_if_sound(context, partition);
}

static void pack_classes(void *state, pl_buffer *bytes) {
    plait_partition *partition = state;
    pl_put(partition->context, bytes, partition->classes.items, partition->count * (int64_t)sizeof(pl_class));
}

static void absorb_classes(void *state, pl_cursor *bytes) {
    add_classes(state, bytes->left / (int64_t)sizeof(pl_class), bytes->at);
}

plait_status plait_partition_create_classes(plait_context *context, int64_t count, const int *dimensions,
                                            const int *ids, const int *ranks, plait_partition **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    plait_partition *partition = pl_partition_new(context, PLAIT_PARTITION_CLASSES);
    if (count < 0 || (count && (!dimensions || !ids || !ranks))) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the count is negative or an array is NULL", __func__);
    } else if (partition && PL_RESERVE(context, &partition->classes, count)) {
        for (int64_t i = 0; i < count; i++)
            PL_PUSH(context, &partition->classes, (pl_class){dimensions[i], ids[i], ranks[i]});
        settle_classes(partition);
    }
    if (!pl_agree(context) && !pl_merge(context, partition, pack_classes, absorb_classes))
        pl_partition_share(context, 0, &partition);
    return pl_partition_publish(context, partition, out);
}

plait_status plait_partition_create_blocks(plait_context *context, int parts, int64_t count, plait_partition **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    if (parts < 0 || count < 0)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: cannot split %" PRId64 " ids into %d parts", __func__, count,
                parts);
    plait_partition *partition = pl_partition_new(context, PLAIT_PARTITION_BLOCKS);
    if (partition) {
        partition->count = count;
        partition->parts = parts ? parts : context->size;
        pl_match_int(context, count);
        pl_match_int(context, partition->parts);
    }
    return pl_partition_publish(context, partition, out);
}

void pl_partition_pack(plait_context *context, const plait_partition *partition, pl_buffer *bytes) {
    pl_put_int(context, bytes, partition->kind);
    pl_put_int(context, bytes, partition->dimensions);
    pl_put_int(context, bytes, partition->count);
    pl_put_int(context, bytes, partition->parts);
    pl_put(context, bytes, partition->cuts.items, partition->cuts.count * (int64_t)sizeof(pl_cut));
    pl_put(context, bytes, partition->classes.items, partition->classes.count * (int64_t)sizeof(pl_class));
}

plait_partition *pl_partition_unpack(plait_context *context, const pl_buffer *bytes) {
    pl_cursor cursor = {.at = bytes->items, .left = bytes->count};
    plait_partition *partition = pl_partition_new(context, (plait_partition_kind)pl_take_int(&cursor));
    if (!partition)
        return NULL;
    partition->dimensions = (int)pl_take_int(&cursor);
    partition->count = pl_take_int(&cursor);
    partition->parts = pl_take_int(&cursor);
    void *items = pl_allocate(context, cursor.left, 1);
    if (items)
        memcpy(items, cursor.at, (size_t)cursor.left);
    if (partition->kind == PLAIT_PARTITION_BISECTION) {
        partition->cuts.items = items;
        partition->cuts.count = cursor.left / (int64_t)sizeof(pl_cut);
    } else {
        partition->classes.items = items;
        partition->classes.count = cursor.left / (int64_t)sizeof(pl_class);
    }
    return kept_if_sound(context, partition);
}

plait_status pl_partition_share(plait_context *context, int root, plait_partition **partition) {
    pl_buffer bytes = {0};
    if (context->rank == root && *partition && pl_ok(context))
        pl_partition_pack(context, *partition, &bytes);
    if (!pl_broadcast_buffer(context, root, &bytes) && context->rank != root) {
        plait_partition_destroy(*partition);
        *partition = pl_partition_unpack(context, &bytes);
    }
    free(bytes.items);
    return pl_agree(context);
}

void plait_partition_describe(const plait_partition *partition, plait_partition_info *out) {
    plait_partition_info info = {0};
    if (partition)
        info = (plait_partition_info){
            .count = partition->count, .kind = partition->kind, .dimensions = partition->dimensions};
    pl_result_write(out, &info, sizeof info);
}

static bool begin_lookup(const plait_partition *partition, const char *operation, plait_partition_kind kind,
                         int64_t count, bool arrays_given) {
    static const char *const kinds[] = {"", "points", "classes", "ids"};
    if (!partition || !pl_enter(partition->context, operation))
        return false;
    if (partition->kind != kind)
        pl_fail(partition->context, PLAIT_ERROR_ARGUMENT, "%s: this is a partition of %s", operation,
                kinds[partition->kind]);
    bool usable = count == 0 || (count > 0 && arrays_given);
    if (!usable)
        pl_fail(partition->context, PLAIT_ERROR_ARGUMENT, "%s: the count is negative or an array is NULL", operation);
    return usable && pl_ok(partition->context);
}

/* A partition of unstated dimensions takes the point's axes in turn. */
static int owner_of_point(const plait_partition *partition, int dimensions, const double *point) {
    for (int axis = 0; axis < dimensions; axis++)
        if (isnan(point[axis]))
            return -1;
    const pl_cut *cut = partition->cuts.items;
    for (int level = 0; cut->axis != PL_LEAF; level++) {
        int axis = partition->dimensions ? cut->axis : level % dimensions;
        cut = &partition->cuts.items[cut->next + (point[axis] >= cut->at)];
    }
    return cut->next;
}

plait_status plait_partition_locate_points(const plait_partition *partition, int dimensions, int64_t count,
                                           const double *points, int *ranks) {
    plait_context *context = partition ? partition->context : NULL;
    if (!begin_lookup(partition, __func__, PLAIT_PARTITION_BISECTION, count, points && ranks))
        return pl_status(context);
    if (dimensions < 1 || dimensions > PL_MOST_DIMENSIONS)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "points have 1 to 3 dimensions, not %d", dimensions);
    if (partition->dimensions && dimensions != partition->dimensions)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "the points have %d dimensions, but the partition has %d",
                       dimensions, partition->dimensions);
    for (int64_t i = 0; i < count; i++) {
        ranks[i] = owner_of_point(partition, dimensions, points + i * dimensions);
        if (ranks[i] < 0)
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "point %" PRId64 " has a coordinate that is not a number", i);
    }
    return pl_status(context);
}

plait_status plait_partition_locate_classes(const plait_partition *partition, int64_t count, const int *dimensions,
                                            const int *ids, int *ranks) {
    plait_context *context = partition ? partition->context : NULL;
    if (!begin_lookup(partition, __func__, PLAIT_PARTITION_CLASSES, count, dimensions && ids && ranks))
        return pl_status(context);
    for (int64_t i = 0; i < count; i++) {
        pl_class key = {dimensions[i], ids[i], 0};
        const pl_class *found = partition->count ? bsearch(&key, partition->classes.items, (size_t)partition->count,
                                                           sizeof key, compare_classes)
                                                 : NULL;
        ranks[i] = found ? found->rank : -1;
        if (!found)
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "class (%d, %d) is not in the partition", key.dimension, key.id);
    }
    return pl_status(context);
}

plait_status plait_partition_locate_ids(const plait_partition *partition, int64_t count, const int64_t *ids,
                                        int *ranks) {
    plait_context *context = partition ? partition->context : NULL;
    if (!begin_lookup(partition, __func__, PLAIT_PARTITION_BLOCKS, count, ids && ranks))
        return pl_status(context);
    for (int64_t i = 0; i < count; i++) {
        bool inside = ids[i] >= 0 && ids[i] < partition->count;
        ranks[i] = inside ? pl_block_owner(partition->count, (int)partition->parts, ids[i]) : -1;
        if (!inside)
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "id %" PRId64 " is not among the partition's %" PRId64 " ids",
                    ids[i], partition->count);
    }
    return pl_status(context);
}
