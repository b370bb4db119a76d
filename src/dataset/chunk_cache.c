/* When rows are read from chunks that are columns, or the reverse, every box needs a little of every chunk. The cache
 * decodes each chunk once, however little memory there is:
 *
 * - It holds bundles: a few MiB of neighbouring chunks. A box touches far fewer bundles than chunks.
 * - A bundle that many boxes lie across is laid out as parts, one for each. What a box needs of it is then one run.
 * - Bundles that outgrow the budget go to a scratch file, where that run costs one small read.
 * - Nothing is evicted. A bundle is freed as soon as all its values have been read, and its pages go to the next one:
 *   fresh ones cost about as much as decoding does.
 * - A thread loads the bundles that no other has begun before it waits for any, so all threads decode. */
#include "dataset/chunk_cache.h"

#include "core/budget.h"
#include "core/tasks.h"

#include <pthread.h>

enum {
    LARGEST_BUNDLE = 4 << 20, /* unless one chunk is larger */
    FEW_PARTS = 8,            /* of a bundle in memory, which cost less to pick out than to lay out */
    SPARES = 6,
    BUCKETS = 4093
};

/* How one source is cut up. The grid of bundles starts at the dataset's origin. */
typedef struct pl_bundle_grid {
    int64_t *area;         /* a packed box */
    int64_t *bundle;       /* a shape */
    int64_t *part, *phase; /* the grid of the boxes that are read, but as tall as a bundle */
} pl_bundle_grid;

typedef struct bundle {
    struct bundle *next; /* in its bucket */
    const pl_bundle_grid *grid;
    int64_t number;       /* in C order over the grid */
    int64_t size, unread; /* in bytes */
    int readers;          /* that are copying from it, or waiting to */
    bool is_loaded, is_spilled, is_in_parts;
    pl_buffer bytes; /* unless it is spilled */
    int64_t address; /* in the scratch file */
} bundle;

struct pl_chunk_cache {
    plait_context *context;
    pl_load_box *load;
    void *load_state;

    pthread_mutex_t mutex; /* guards what follows it, and the bundles' counts and flags */
    pthread_cond_t loaded;
    int64_t memory; /* that is left */
    bundle *buckets[BUCKETS];
    pl_arena arena; /* of grids and bundles, which would else split the room that a bundle's bytes leave in the heap */
    bundle *unused;
    pl_buffer spares[SPARES];

    pthread_rwlock_t scratch_lock; /* a spool cannot be read while it grows */
    pl_spool *scratch;
};

pl_chunk_cache *pl_chunk_cache_create(plait_context *context, pl_load_box *load, void *state) {
    pl_chunk_cache *cache = pl_allocate_zeroed(context, 1, sizeof *cache);
    if (!cache || pl_spool_create(context, 0, &cache->scratch)) {
        free(cache);
        return NULL;
    }
    cache->context = context;
    cache->load = load;
    cache->load_state = state;
    cache->memory = pl_budget(context, PL_FOR_CHUNK_CACHE);
    pthread_mutex_init(&cache->mutex, NULL);
    pthread_cond_init(&cache->loaded, NULL);
    pthread_rwlock_init(&cache->scratch_lock, NULL);
    return cache;
}

void pl_chunk_cache_destroy(pl_chunk_cache *cache) {
    if (!cache)
        return;
    for (int at = 0; at < BUCKETS; at++)
        for (const bundle *left = cache->buckets[at]; left; left = left->next)
            free(left->bytes.items);
    for (int at = 0; at < SPARES; at++)
        free(cache->spares[at].items);
    pthread_mutex_destroy(&cache->mutex);
    pthread_cond_destroy(&cache->loaded);
    pthread_rwlock_destroy(&cache->scratch_lock);
    pl_spool_destroy(cache->scratch);
    pl_arena_clear(&cache->arena);
    free(cache);
}

void pl_chunk_cache_add(pl_chunk_cache *cache, pl_source *source, const pl_box_grid *boxes, const int64_t *unit) {
    const pl_spec *spec = source->spec;
    int64_t shape_size = spec->rank * (int64_t)sizeof *unit;
    pl_bundle_grid grid = {.area = pl_arena_allocate(cache->context, &cache->arena, 2, (size_t)shape_size),
                           .bundle = pl_arena_copy(cache->context, &cache->arena, unit, shape_size),
                           .part = pl_arena_copy(cache->context, &cache->arena, boxes->step, shape_size),
                           .phase = pl_arena_copy(cache->context, &cache->arena, boxes->phase, shape_size)};
    if (!grid.area || !grid.bundle || !grid.part || !grid.phase)
        return;
    pl_box_pack(&boxes->area, grid.area);
    int64_t units = pl_min(pl_worker_memory(cache->context), LARGEST_BUNDLE) / spec->type->size;
    for (int axis = 0; axis < spec->rank; axis++)
        units /= unit[axis];
    /* A bundle grows only along the axes on which one box holds several units. */
    for (int axis = spec->rank - 1; axis >= 0 && units > 1; axis--) {
        int64_t factor = pl_clamp(boxes->step[axis] / unit[axis], 1, units);
        grid.bundle[axis] *= factor;
        units /= factor;
    }
    grid.part[0] = grid.bundle[0];
    grid.phase[0] = 0;
    source->bundles = pl_arena_copy(cache->context, &cache->arena, &grid, sizeof grid);
}

bool pl_chunk_cache_covers(const pl_source *source, const pl_box *box) {
    if (!source->bundles)
        return false;
    pl_box area;
    pl_box_unpack(box->rank, source->bundles->area, &area);
    return pl_box_contains(&area, box);
}

/* A walk over the cells of a grid that a box touches. */
typedef struct cells {
    const int64_t *shape, *phase; /* as in pl_box_grid */
    const pl_box *bounds;         /* which the cells are cut to */
    pl_box touched;               /* in cells */
    int64_t point[PL_MAX_RANK];
    pl_box box; /* the current cell; of rank 0 before the first */
} cells;

static const int64_t NO_PHASE[PL_MAX_RANK] = {0};

static void start_cells(cells *walk, const int64_t *shape, const int64_t *phase, const pl_box *bounds,
                        const pl_box *box) {
    walk->shape = shape;
    walk->phase = phase;
    walk->bounds = bounds;
    walk->box.rank = 0;
    walk->touched.rank = box->rank;
    for (int axis = 0; axis < box->rank; axis++) {
        walk->touched.start[axis] = box->start[axis] + phase[axis];
        walk->touched.count[axis] = box->count[axis];
    }
    pl_box_cells(&walk->touched, shape, &walk->touched);
    for (int axis = 0; axis < box->rank; axis++)
        walk->point[axis] = walk->touched.start[axis];
}

static bool next_cell(cells *walk) {
    if (walk->box.rank && !pl_box_next(&walk->touched, walk->touched.rank, walk->point))
        return false;
    walk->box.rank = walk->touched.rank;
    for (int axis = 0; axis < walk->box.rank; axis++) {
        walk->box.start[axis] = walk->point[axis] * walk->shape[axis] - walk->phase[axis];
        walk->box.count[axis] = walk->shape[axis];
    }
    return pl_box_overlap(&walk->box, walk->bounds, &walk->box);
}

/* Where a part starts, in elements, when a bundle's parts follow one another in C order. */
static int64_t part_offset(const pl_box *whole, const pl_box *part) {
    int64_t offset = 0, outer = 1;
    for (int axis = 0; axis < part->rank; axis++) {
        offset = offset * whole->count[axis] + (part->start[axis] - whole->start[axis]) * outer;
        outer *= part->count[axis];
    }
    return offset;
}

/* One read under way. */
typedef struct reading {
    pl_chunk_cache *cache;
    int worker;
    const pl_source *source;
    int64_t element_size;
    const pl_box *box;
    char *values;
    pl_box all_bundles; /* in bundles */
    cells bundles;      /* that the box touches */
    pl_buffer spilled;
} reading;

/* `size` unset bytes, or none on failure. These two lock the mutex. */
static pl_buffer take_bytes(pl_chunk_cache *cache, int64_t size) {
    pl_buffer bytes = {0};
    pthread_mutex_lock(&cache->mutex);
    for (int at = 0; at < SPARES && !bytes.items; at++)
        if (cache->spares[at].capacity >= size && cache->spares[at].capacity <= size + size / 2) {
            bytes = cache->spares[at];
            cache->spares[at] = (pl_buffer){0};
        }
    pthread_mutex_unlock(&cache->mutex);
    if (bytes.items)
        return bytes;
    /* With room for a neighbour that is a little larger. */
    bytes.items = pl_allocate(cache->context, size + size / 4, 1);
    bytes.capacity = bytes.items ? size + size / 4 : 0;
    return bytes;
}

/* Keeps them in place of the spare that has waited longest, unless they are one huge chunk. */
static void give_bytes(pl_chunk_cache *cache, pl_buffer bytes) {
    pthread_mutex_lock(&cache->mutex);
    for (int at = 0; at < SPARES && bytes.items && bytes.capacity <= 2 * (int64_t)LARGEST_BUNDLE; at++) {
        pl_buffer older = cache->spares[at];
        cache->spares[at] = bytes;
        bytes = older;
    }
    pthread_mutex_unlock(&cache->mutex);
    free(bytes.items);
}

/* The parts of the current bundle that a box touches. */
static void start_parts(const reading *read, const pl_box *box, cells *walk) {
    const pl_bundle_grid *grid = read->source->bundles;
    start_cells(walk, grid->part, grid->phase, &read->bundles.box, box);
}

static void load_bundle(const reading *read, bundle *loading) {
    pl_chunk_cache *cache = read->cache;
    const pl_box *whole = &read->bundles.box;
    loading->bytes = take_bytes(cache, loading->size);
    if (loading->bytes.items)
        cache->load(cache->load_state, read->worker, read->source, whole, loading->bytes.items);
    cells walk;
    start_parts(read, whole, &walk);
    if (!pl_ok(cache->context) || pl_box_volume(&walk.touched) <= (loading->is_spilled ? 1 : FEW_PARTS))
        return;
    pl_buffer values = loading->bytes;
    loading->bytes = take_bytes(cache, loading->size);
    loading->is_in_parts = true;
    while (loading->bytes.items && next_cell(&walk))
        pl_box_copy(whole, values.items, &walk.box,
                    loading->bytes.items + part_offset(whole, &walk.box) * read->element_size,
                    (size_t)read->element_size);
    give_bytes(cache, values);
}

static void spill(pl_chunk_cache *cache, bundle *loading) {
    pthread_rwlock_wrlock(&cache->scratch_lock);
    loading->address = pl_spool_size(cache->scratch);
    if (pl_ok(cache->context))
        pl_spool_append(cache->scratch, loading->bytes.items, loading->size);
    pthread_rwlock_unlock(&cache->scratch_lock);
    give_bytes(cache, loading->bytes);
    loading->bytes = (pl_buffer){0};
}

/* Where the bundle is in its bucket, or else that bucket's end. */
static bundle **link_to(pl_chunk_cache *cache, const pl_bundle_grid *grid, int64_t number) {
    bundle **link = &cache->buckets[((uintptr_t)grid + (uint64_t)number) % BUCKETS];
    while (*link && ((*link)->grid != grid || (*link)->number != number))
        link = &(*link)->next;
    return link;
}

/* Returns the current bundle, which this thread loads unless another has begun to. NULL on failure. Call it with the
 * mutex locked; it unlocks that while it loads. */
static bundle *find_or_load(const reading *read) {
    pl_chunk_cache *cache = read->cache;
    int64_t number = pl_box_offset(&read->all_bundles, read->bundles.point);
    bundle **link = link_to(cache, read->source->bundles, number);
    if (*link)
        return *link;
    bundle *added = cache->unused ? cache->unused : pl_arena_allocate(cache->context, &cache->arena, 1, sizeof *added);
    if (!added)
        return NULL;
    cache->unused = added->next;
    int64_t size = pl_box_volume(&read->bundles.box) * read->element_size;
    *added = (bundle){.grid = read->source->bundles,
                      .number = number,
                      .size = size,
                      .unread = size,
                      .is_spilled = size > cache->memory};
    cache->memory -= added->is_spilled ? 0 : size;
    *link = added;

    pthread_mutex_unlock(&cache->mutex);
    load_bundle(read, added);
    if (added->is_spilled)
        spill(cache, added);
    pthread_mutex_lock(&cache->mutex);

    added->is_loaded = true;
    pthread_cond_broadcast(&cache->loaded);
    return added;
}

/* Returns the current bundle, which stays until it is released. After a failure it may lack its values, or be NULL. */
static bundle *acquire(const reading *read) {
    pl_chunk_cache *cache = read->cache;
    pthread_mutex_lock(&cache->mutex);
    bundle *found = find_or_load(read);
    if (found)
        found->readers++;
    while (found && !found->is_loaded)
        pthread_cond_wait(&cache->loaded, &cache->mutex);
    pthread_mutex_unlock(&cache->mutex);
    return found;
}

static void release(pl_chunk_cache *cache, bundle *used, int64_t bytes_read) {
    pthread_mutex_lock(&cache->mutex);
    used->readers--;
    used->unread -= bytes_read;
    bool is_done = used->unread <= 0 && !used->readers;
    bundle done = is_done ? *used : (bundle){0};
    if (is_done) {
        *link_to(cache, used->grid, used->number) = used->next;
        cache->memory += used->is_spilled ? 0 : used->size;
        used->next = cache->unused;
        cache->unused = used;
    }
    pthread_mutex_unlock(&cache->mutex);
    if (done.is_spilled) {
        pthread_rwlock_rdlock(&cache->scratch_lock);
        pl_spool_discard(cache->scratch, done.address, done.size);
        pthread_rwlock_unlock(&cache->scratch_lock);
    } else if (is_done) {
        give_bytes(cache, done.bytes);
    }
}

/* Some of a bundle's bytes, until the next call. NULL on failure. */
static const void *bundle_bytes(reading *read, const bundle *from, int64_t offset, int64_t size) {
    pl_chunk_cache *cache = read->cache;
    if (!from->is_spilled)
        return from->bytes.items + offset;
    if (!PL_RESERVE(cache->context, &read->spilled, size))
        return NULL;
    pthread_rwlock_rdlock(&cache->scratch_lock);
    plait_status status = pl_spool_read(cache->scratch, from->address + offset, size, read->spilled.items);
    pthread_rwlock_unlock(&cache->scratch_lock);
    return status ? NULL : read->spilled.items;
}

/* `wanted` is what the box and the current bundle share. */
static void copy_parts(reading *read, const bundle *from, const pl_box *wanted) {
    const pl_box *whole = &read->bundles.box;
    if (!from->is_in_parts && !from->is_spilled) {
        if (pl_ok(read->cache->context))
            pl_box_copy(whole, from->bytes.items, read->box, read->values, (size_t)read->element_size);
        return;
    }
    cells walk;
    start_parts(read, wanted, &walk);
    while (pl_ok(read->cache->context) && next_cell(&walk)) {
        pl_box rows = pl_box_with_rows(&walk.box, pl_box_rows(wanted));
        int64_t first = part_offset(whole, &walk.box) + pl_box_offset(&walk.box, rows.start);
        const void *bytes =
            bundle_bytes(read, from, first * read->element_size, pl_box_volume(&rows) * read->element_size);
        if (bytes)
            pl_box_copy(&rows, bytes, read->box, read->values, (size_t)read->element_size);
    }
}

void pl_chunk_cache_read(pl_chunk_cache *cache, int worker, const pl_source *source, const pl_box *box, void *values) {
    const pl_bundle_grid *grid = source->bundles;
    reading read = {.cache = cache,
                    .worker = worker,
                    .source = source,
                    .element_size = source->spec->type->size,
                    .box = box,
                    .values = values};
    pl_box cached, wanted;
    pl_box_unpack(box->rank, grid->area, &cached);
    pl_box_cells(&cached, grid->bundle, &read.all_bundles);

    start_cells(&read.bundles, grid->bundle, NO_PHASE, &cached, box);
    while (pl_ok(cache->context) && next_cell(&read.bundles)) {
        pthread_mutex_lock(&cache->mutex);
        find_or_load(&read);
        pthread_mutex_unlock(&cache->mutex);
    }
    start_cells(&read.bundles, grid->bundle, NO_PHASE, &cached, box);
    while (pl_ok(cache->context) && next_cell(&read.bundles)) {
        bundle *found = acquire(&read);
        if (!found)
            break;
        pl_box_overlap(&read.bundles.box, box, &wanted);
        copy_parts(&read, found, &wanted);
        release(cache, found, pl_box_volume(&wanted) * read.element_size);
    }
    free(read.spilled.items);
}
