/* A collection is read and indexed once for all its objects. Most files use theirs in order, so the cache starts small
 * enough for the processor's, and drops the oldest. It grows, up to its budget, whenever a dropped one is needed again.
 * A collection that is one large object, or too large to keep, is only indexed. */
#include "dataset/collections.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "type/heap.h"

#include <inttypes.h>

enum {
    BUCKET_BITS = 12,
    FIRST_ROOM = 512 << 10,
    LARGE_OBJECT = 32 << 10 /* costs less to read into its place than to copy there */
};

struct pl_collections {
    plait_context *context;
    pl_inputs *inputs;
    int64_t used, room, most_room; /* in bytes */
    pl_collection *oldest, *newest;
    pl_collection *spare; /* the last that was dropped, whose memory the next one takes */
    pl_collection *buckets[1 << BUCKET_BITS];
    uint64_t dropped[1 << BUCKET_BITS]; /* the hash of the last that left each bucket */
};

pl_collections *pl_collections_create(plait_context *context, pl_inputs *inputs) {
    pl_collections *cache = pl_allocate_zeroed(context, 1, sizeof *cache);
    if (!cache)
        return NULL;
    cache->context = context;
    cache->inputs = inputs;
    cache->most_room = pl_budget(context, PL_FOR_HDF5_READ_CACHE) / pl_worker_count(context);
    cache->room = pl_min(FIRST_ROOM, cache->most_room);
    return cache;
}

static void destroy(pl_collection *collection) {
    if (!collection)
        return;
    free(collection->objects.items);
    free(collection->bytes.items);
    free(collection);
}

void pl_collections_destroy(pl_collections *cache) {
    if (!cache)
        return;
    while (cache->oldest) {
        pl_collection *oldest = cache->oldest;
        cache->oldest = oldest->newer;
        destroy(oldest);
    }
    destroy(cache->spare);
    free(cache);
}

static uint64_t hash_of(int64_t file, uint64_t address) {
    return (address + ((uint64_t)file << 40)) * 0x9e3779b97f4a7c15U;
}

static uint64_t bucket_of(uint64_t hash) {
    return hash >> (64 - BUCKET_BITS);
}

const pl_collection *pl_collection_find(const pl_collections *cache, const pl_source *source, uint64_t address) {
    const pl_collection *found = cache->buckets[bucket_of(hash_of(source->file, address))];
    while (found && (found->address != address || found->file != source->file))
        found = found->next_in_bucket;
    return found;
}

static bool was_dropped(const pl_collections *cache, const pl_source *source, uint64_t address) {
    uint64_t hash = hash_of(source->file, address);
    return cache->dropped[bucket_of(hash)] == hash;
}

bool pl_collection_was_crowded_out(const pl_collections *cache, const pl_source *source, uint64_t address) {
    return cache->room == cache->most_room && was_dropped(cache, source, address);
}

static int64_t memory_of(const pl_collection *collection) {
    return (int64_t)sizeof *collection + collection->bytes.capacity +
           collection->objects.capacity * (int64_t)sizeof(pl_heap_object);
}

static void drop_oldest(pl_collections *cache) {
    pl_collection *oldest = cache->oldest;
    uint64_t hash = hash_of(oldest->file, oldest->address);
    pl_collection **link = &cache->buckets[bucket_of(hash)];
    while (*link != oldest)
        link = &(*link)->next_in_bucket;
    *link = oldest->next_in_bucket;
    cache->dropped[bucket_of(hash)] = hash;
    cache->oldest = oldest->newer;
    cache->used -= memory_of(oldest);
    destroy(cache->spare);
    cache->spare = oldest;
}

static void keep(pl_collections *cache, pl_collection *added) {
    pl_collection **bucket = &cache->buckets[bucket_of(hash_of(added->file, added->address))];
    added->next_in_bucket = *bucket;
    added->newer = NULL;
    *bucket = added;
    *(cache->oldest ? &cache->newest->newer : &cache->oldest) = added;
    cache->newest = added;
    cache->used += memory_of(added);
    while (cache->used > cache->room && cache->oldest != added)
        drop_oldest(cache);
}

bool pl_collection_fail(const pl_collections *cache, const pl_source *source, uint64_t address, const char *fault) {
    pl_fail(cache->context, PLAIT_ERROR_FORMAT,
            "%s: %s: the heap of its variable-length values is damaged at address %" PRIu64 ": %s",
            pl_inputs_path(cache->inputs, source->file), source->path, address, fault);
    return false;
}

/* A collection that is being read. */
typedef struct loading {
    pl_collections *cache;
    const pl_source *source;
    pl_collection *collection;
    int64_t size;
    const unsigned char *window; /* holds the bytes at `seen` */
    pl_range seen;
    unsigned char page[PL_LEAST_COLLECTION];
} loading;

static bool damaged(const loading *load, const char *fault) {
    return pl_collection_fail(load->cache, load->source, load->collection->address, fault);
}

static bool read_bytes(const loading *load, pl_range range, void *bytes) {
    int64_t start = load->source->heap_base + (int64_t)load->collection->address;
    return !pl_inputs_read(load->cache->inputs, load->source->file, start + range.start, pl_length(range), bytes);
}

static bool read_page(loading *load, int64_t offset) {
    load->seen = (pl_range){offset, pl_min(offset + PL_LEAST_COLLECTION, load->size)};
    load->window = load->page;
    return read_bytes(load, load->seen, load->page);
}

static uint64_t size_in(const unsigned char *header) {
    uint64_t size = 0;
    memcpy(&size, header + PL_HEAP_HEADER_SIZE - sizeof size, sizeof size);
    return le64toh(size);
}

static bool read_header(loading *load) {
    uint64_t end = (uint64_t)(pl_inputs_size(load->cache->inputs, load->source->file) - load->source->heap_base);
    uint64_t address = load->collection->address;
    if (address > end || end - address < PL_HEAP_HEADER_SIZE)
        return damaged(load, "that is past the end of the file");
    load->size = (int64_t)(end - address);
    if (!read_page(load, 0))
        return false;
    if (memcmp(load->page, PL_COLLECTION_START, strlen(PL_COLLECTION_START)) != 0)
        return damaged(load, "no collection starts there");
    uint64_t size = size_in(load->page);
    if (size > end - address || size < 2 * (uint64_t)PL_HEAP_HEADER_SIZE)
        return damaged(load, "the collection has an impossible size");
    load->size = (int64_t)size;
    load->seen.end = pl_min(load->seen.end, load->size);
    return true;
}

static bool is_worth_keeping(const loading *load) {
    uint64_t first = size_in(load->page + PL_HEAP_HEADER_SIZE);
    bool is_one_object = first >= LARGE_OBJECT && first > (uint64_t)(load->size - load->size / 8);
    return !is_one_object && load->size <= pl_max(load->cache->most_room / 2, 2 * (int64_t)LARGE_OBJECT);
}

static bool read_rest(loading *load) {
    unsigned char *bytes = pl_buffer_reuse(load->cache->context, &load->collection->bytes, load->size);
    if (!bytes)
        return false;
    pl_range rest = {load->seen.end, load->size};
    memcpy(bytes, load->page, (size_t)rest.start);
    load->window = bytes;
    load->seen.end = load->size;
    return !pl_length(rest) || read_bytes(load, rest, bytes + rest.start);
}

static bool add_object(const loading *load, int64_t index, pl_heap_object object) {
    __typeof__(load->collection->objects) *objects = &load->collection->objects;
    if (index >= objects->capacity && !PL_RESERVE(load->cache->context, objects, index + 1))
        return false;
    if (index < objects->count && objects->items[index].offset)
        return damaged(load, "two objects have one index");
    for (; objects->count < index; objects->count++)
        objects->items[objects->count].offset = 0;
    objects->items[index] = object;
    objects->count = pl_max(objects->count, index + 1);
    return true;
}

static bool list_objects(loading *load) {
    for (int64_t at = PL_HEAP_HEADER_SIZE; at + PL_HEAP_HEADER_SIZE <= load->size;) {
        if (at + PL_HEAP_HEADER_SIZE > load->seen.end && !read_page(load, at))
            return false;
        const unsigned char *header = load->window + (at - load->seen.start);
        int64_t index = header[0] | header[1] << 8;
        uint64_t size = size_in(header);
        if (size > (uint64_t)(load->size - at - (index ? PL_HEAP_HEADER_SIZE : 0)))
            return damaged(load, "an object reaches past the end of the collection");
        if (!index && size < PL_HEAP_HEADER_SIZE)
            break;
        if (index && !add_object(load, index, (pl_heap_object){at + PL_HEAP_HEADER_SIZE, (int64_t)size}))
            return false;
        at += index ? pl_heap_object_room((int64_t)size) : (int64_t)size;
    }
    return true;
}

const pl_collection *pl_collection_load(pl_collections *cache, const pl_source *source, uint64_t address) {
    pl_collection *added = cache->spare ? cache->spare : pl_allocate_zeroed(cache->context, 1, sizeof *added);
    if (!added)
        return NULL;
    cache->spare = added;
    added->file = source->file;
    added->address = address;
    added->objects.count = added->bytes.count = 0;
    loading load = {.cache = cache, .source = source, .collection = added};
    if (!read_header(&load) || (is_worth_keeping(&load) && !read_rest(&load)) || !list_objects(&load))
        return NULL;
    cache->spare = NULL;
    if (was_dropped(cache, source, address))
        cache->room = pl_min(cache->room + 2 * memory_of(added), cache->most_room);
    keep(cache, added);
    return added;
}
