/* Groups a rank's items by destination with a counting sort, in memory that follows its neighbours, not the ranks. */
#include "exchange/packing.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum {
    FIRST_TABLE_BITS = 5,
    SHORTEST_USEFUL_RUN = 32, /* items; below it on average, copying item by item is faster */
    SHORTEST_KEPT_RUN = 8,    /* the same for runs that have been found already */
    SCAN_BLOCK = 64,
    FEW_RANKS = 4 /* up to here, one sweep for each is faster than the counting sort */
};

typedef struct bucket {
    int rank;        /* -1 in a free slot */
    int64_t entries; /* items or batches; once counted, where the next one goes */
} bucket;

/* A hash table of destinations. It is probed twice for each item, which pl_map is too slow for. */
typedef struct buckets {
    bucket *slots;
    unsigned bits;
    int64_t used;
} buckets;

static inline bucket *find(bucket *slots, unsigned bits, int rank) {
    uint32_t at = (uint32_t)rank * 2654435769U >> (32 - bits);
    while (__builtin_expect(slots[at].rank != rank, 0) && slots[at].rank >= 0)
        at = (at + 1) & (UINT32_MAX >> (32 - bits));
    return &slots[at];
}

static int64_t capacity(const buckets *table) {
    return table->slots ? (int64_t)1 << table->bits : 0;
}

static bool grow(plait_context *context, buckets *table) {
    unsigned bits = table->slots ? table->bits + 1 : FIRST_TABLE_BITS;
    bucket *slots = pl_allocate(context, (int64_t)1 << bits, sizeof *slots);
    if (!slots)
        return false;
    for (int64_t at = 0; at < (int64_t)1 << bits; at++)
        slots[at] = (bucket){.rank = -1};
    for (int64_t at = 0; at < capacity(table); at++)
        if (table->slots[at].rank >= 0)
            *find(slots, bits, table->slots[at].rank) = table->slots[at];
    free(table->slots);
    table->slots = slots;
    table->bits = bits;
    return true;
}

static bool refuse_destination(plait_context *context, const char *noun, int64_t index, int rank) {
    pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d sends %s %" PRId64 " to rank %d, but the last rank is %d",
            context->operation, context->rank, noun, index, rank, context->size - 1);
    return false;
}

static bucket *add(plait_context *context, buckets *table, int rank) {
    if (4 * ++table->used > capacity(table) && !grow(context, table))
        return NULL;
    bucket *slot = find(table->slots, table->bits, rank);
    slot->rank = rank;
    return slot;
}

/* Counts the items, or with `counts` the batches that are not empty, for each destination. */
static inline bool count_entries(plait_context *context, int64_t count, const int *destinations, const int64_t *counts,
                                 buckets *table) {
    if (!grow(context, table))
        return false;
    bucket *slots = table->slots;
    unsigned bits = table->bits;
    for (int64_t at = 0; at < count; at++) {
        int rank = destinations[at];
        if (rank < 0 || (counts && !counts[at]))
            continue;
        bucket *slot = find(slots, bits, rank);
        if (slot->rank != rank) {
            if (rank >= context->size)
                return refuse_destination(context, "item", at, rank);
            if (!(slot = add(context, table, rank)))
                return false;
            slots = table->slots;
            bits = table->bits;
        }
        slot->entries++;
    }
    return true;
}

static int by_rank(const void *a, const void *b) {
    return ((const pl_neighbour *)a)->rank - ((const pl_neighbour *)b)->rank;
}

void pl_neighbours_sort(pl_neighbours *neighbours) {
    if (neighbours->count > 1)
        qsort(neighbours->items, (size_t)neighbours->count, sizeof *neighbours->items, by_rank);
}

/* Makes a neighbour for each destination, measured in entries, and returns their total, or -1. */
static int64_t open_neighbours(plait_context *context, buckets *table, pl_neighbours *neighbours) {
    for (int64_t at = 0; at < capacity(table); at++) {
        const bucket *slot = &table->slots[at];
        if (slot->rank >= 0 &&
            !PL_PUSH(context, neighbours, (pl_neighbour){.rank = slot->rank, .count = slot->entries}))
            return -1;
    }
    pl_neighbours_sort(neighbours);
    int64_t total = 0;
    PL_EACH(neighbour, *neighbours) {
        find(table->slots, table->bits, neighbour->rank)->entries = neighbour->packed = total;
        total += neighbour->count;
    }
    return total;
}

static void sort_items(plait_context *context, const int *destinations, buckets *table, pl_packing *packing) {
    int64_t count = packing->item_count;
    if (!count_entries(context, count, destinations, NULL, table))
        return;
    packing->kept_count = open_neighbours(context, table, &packing->targets);
    if (packing->kept_count < 0)
        return;
    uint32_t *positions = packing->positions = pl_allocate(context, packing->kept_count, sizeof *positions);
    if (!positions)
        return;
    bucket *slots = table->slots;
    unsigned bits = table->bits;
    for (int64_t at = 0; at < count; at++)
        if (destinations[at] >= 0)
            positions[find(slots, bits, destinations[at])->entries++] = (uint32_t)at;
}

/* The ranks from the lowest destination to the highest. */
static pl_range span_of(int64_t count, const int *destinations) {
    int lowest = INT_MAX, highest = -1;
#pragma omp simd reduction(min : lowest) reduction(max : highest)
    for (int64_t at = 0; at < count; at++) {
        int rank = destinations[at], kept = rank < 0 ? INT_MAX : rank;
        lowest = kept < lowest ? kept : lowest;
        highest = rank > highest ? rank : highest;
    }
    return (pl_range){lowest, (int64_t)highest + 1};
}

/* Without a branch: every position is written, and the next overwrites it unless it belongs to the rank. */
static void sweep_items(plait_context *context, const int *destinations, pl_range ranks, pl_packing *packing) {
    int64_t count = packing->item_count, kept = 0;
    uint32_t *positions = packing->positions = pl_allocate(context, count + 1, sizeof *positions);
    for (int rank = (int)ranks.start; rank < ranks.end && pl_ok(context); rank++) {
        int64_t first = kept;
#pragma GCC unroll 4
        for (int64_t at = 0; at < count; at++) {
            positions[kept] = (uint32_t)at;
            kept += destinations[at] == rank;
        }
        if (kept > first)
            (void)PL_PUSH(context, &packing->targets,
                          (pl_neighbour){.rank = rank, .count = kept - first, .packed = first});
    }
    packing->kept_count = kept;
}

static void locate_neighbours(pl_packing *packing) {
    const uint32_t *positions = packing->positions;
    PL_EACH(neighbour, packing->targets) {
        neighbour->start = positions[neighbour->packed];
        neighbour->scattered =
            positions[neighbour->packed + neighbour->count - 1] - neighbour->start != neighbour->count - 1;
    }
}

/* Takes sorted batches, with their lengths in `packed`, and joins those that touch. Neighbours now count items. */
static void join_runs(pl_packing *packing) {
    pl_packed_run *runs = packing->runs;
    PL_EACH(neighbour, packing->targets) {
        pl_range batches = {neighbour->packed, neighbour->packed + neighbour->count};
        int64_t first_run = packing->run_count, end = -1;
        neighbour->packed = packing->kept_count;
        neighbour->start = runs[batches.start].start;
        for (int64_t next = batches.start; next < batches.end; next++) {
            pl_packed_run batch = runs[next];
            if (batch.start != end)
                runs[packing->run_count++] = (pl_packed_run){packing->kept_count, batch.start};
            packing->kept_count += batch.packed;
            end = batch.start + batch.packed;
        }
        neighbour->count = packing->kept_count - neighbour->packed;
        neighbour->scattered = packing->run_count > first_run + 1;
    }
    runs[packing->run_count] = (pl_packed_run){.packed = packing->kept_count};
}

static void sort_batches(plait_context *context, int64_t count, const int *destinations, const int64_t *counts,
                         buckets *table, pl_packing *packing) {
    if (!count_entries(context, count, destinations, counts, table))
        return;
    int64_t kept = open_neighbours(context, table, &packing->targets);
    packing->runs = kept < 0 ? NULL : pl_allocate(context, kept + 1, sizeof *packing->runs);
    if (!packing->runs)
        return;
    for (int64_t at = 0, start = 0; at < count; start += counts[at++])
        if (destinations[at] >= 0 && counts[at])
            packing->runs[find(table->slots, table->bits, destinations[at])->entries++] =
                (pl_packed_run){counts[at], start};
    join_runs(packing);
}

static bool check_list(plait_context *context, int64_t count, bool given) {
    if (count < 0)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave a negative count", context->operation, context->rank);
    else if (count && !given)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave a NULL array", context->operation, context->rank);
    return pl_ok(context);
}

void pl_packing_of_batches(plait_context *context, int64_t count, const int *destinations, const int64_t *counts,
                           pl_packing *packing) {
    if (!check_list(context, count, destinations && counts))
        return;
    for (int64_t at = 0; at < count; at++) {
        if (destinations[at] >= context->size) {
            refuse_destination(context, "batch", at, destinations[at]);
            return;
        }
        if (counts[at] < 0) {
            check_list(context, counts[at], true);
            return;
        }
        if (!pl_add(packing->item_count, counts[at], &packing->item_count)) {
            pl_fail(context, PLAIT_ERROR_LIMIT, "%s: the counts of rank %d overflow a size", context->operation,
                    context->rank);
            return;
        }
    }
    buckets table = {0};
    sort_batches(context, count, destinations, counts, &table, packing);
    free(table.slots);
}

static int64_t end_of_run(const int *destinations, int64_t start, int64_t count) {
    int64_t end = start + 1;
    while (end + SCAN_BLOCK <= count && !memcmp(destinations + end - 1, destinations + end, SCAN_BLOCK * sizeof(int)))
        end += SCAN_BLOCK;
    while (end < count && destinations[end] == destinations[start])
        end++;
    return end;
}

/* Treats runs of equal destinations as batches. Gives up, with false, as soon as they prove short. */
static bool try_runs(plait_context *context, int64_t count, const int *destinations, pl_packing *packing) {
    PL_LIST(int) ranks = {0};
    PL_LIST(int64_t) lengths = {0};
    bool useful = true;
    for (int64_t at = 0, end = 0; at < count && useful && pl_ok(context); at = end) {
        end = end_of_run(destinations, at, count);
        if (destinations[at] >= context->size)
            refuse_destination(context, "item", at, destinations[at]);
        else if (PL_PUSH(context, &ranks, destinations[at]) && PL_PUSH(context, &lengths, end - at))
            useful = count > UINT32_MAX || ranks.count <= 1 + (end + count / 16) / SHORTEST_USEFUL_RUN;
    }
    if (useful)
        pl_packing_of_batches(context, lengths.count, ranks.items, lengths.items, packing);
    free(ranks.items);
    free(lengths.items);
    return useful;
}

void pl_packing_of_items(plait_context *context, int64_t count, const int *destinations, pl_packing *packing) {
    if (!check_list(context, count, destinations) || try_runs(context, count, destinations, packing))
        return;
    buckets table = {0};
    packing->item_count = count;
    pl_range ranks = span_of(count, destinations);
    if (pl_length(ranks) <= FEW_RANKS && ranks.end <= context->size)
        sweep_items(context, destinations, ranks, packing);
    else
        sort_items(context, destinations, &table, packing);
    if (pl_ok(context))
        locate_neighbours(packing);
    free(table.slots);
}

void pl_packing_list_short_runs(plait_context *context, pl_packing *packing) {
    if (!packing->runs || packing->item_count > UINT32_MAX ||
        packing->kept_count >= packing->run_count * SHORTEST_KEPT_RUN)
        return;
    packing->positions = pl_allocate(context, packing->kept_count, sizeof *packing->positions);
    if (!packing->positions)
        return;
    const pl_packed_run *run = packing->runs;
    for (int64_t at = 0; at < packing->kept_count; at++) {
        run += at == run[1].packed;
        packing->positions[at] = (uint32_t)(run->start + (at - run->packed));
    }
    free(packing->runs);
    packing->runs = NULL;
    packing->run_count = 0;
}

void pl_packing_destinations(const pl_packing *packing, int *destinations) {
    for (int64_t at = 0; at < packing->item_count; at++)
        destinations[at] = -1;
    const pl_packed_run *run = packing->runs;
    PL_EACH(neighbour, packing->targets) {
        for (int64_t at = neighbour->packed; at < neighbour->packed + neighbour->count; at++) {
            if (run && at == run[1].packed)
                run++;
            destinations[run ? run->start + (at - run->packed) : packing->positions[at]] = neighbour->rank;
        }
    }
}

bool pl_packing_keeps_any(const pl_packing *packing, pl_range positions) {
    if (!pl_length(pl_overlap(positions, (pl_range){0, packing->item_count})))
        return false;
    for (int64_t at = 0; at < (packing->positions ? packing->kept_count : packing->run_count); at++) {
        int64_t start = packing->positions ? packing->positions[at] : packing->runs[at].start;
        int64_t count = packing->positions ? 1 : packing->runs[at + 1].packed - packing->runs[at].packed;
        if (pl_length(pl_overlap(positions, (pl_range){start, start + count})))
            return true;
    }
    return false;
}

void pl_packing_clear(pl_packing *packing) {
    free(packing->targets.items);
    free(packing->positions);
    free(packing->runs);
    *packing = (pl_packing){0};
}
