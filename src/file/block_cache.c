/* On a parallel file system each read is a round trip, so a small read fetches a block around it.
 *
 * Reading ahead is paid for with credit, which a sector earns when it was read ahead and is then used. So blocks grow
 * to megabytes where most of a file is wanted, and stay small where little is. They also shrink as more files are read
 * in turn, so that each lasts until its file is next wanted. A file that the cache can hold whole needs no credit the
 * first time: each of its blocks is half as large again as the last. */
#include "file/block_cache.h"

#include <string.h>

enum {
    SECTOR = 8 << 10,
    CREDIT_PER_SECTOR = 4 * SECTOR,
    LEAST_AHEAD = 2 * SECTOR,
    TURNS_HELD = 3, /* a block outlasts the next of its file, for the chunks that lie out of order */
    LARGEST_BLOCK = 4 << 20,
    LARGEST_CACHED_READ = 256 << 10,
    LEAST_PREFETCH = 1 << 20
};

typedef struct pl_block {
    pl_cached_file *file; /* NULL if it could not be read */
    pl_range range;       /* of the file */
    int64_t position;     /* in the ring */
    struct pl_block *newer;
    int users; /* threads that load it or copy from it */
    bool is_loaded;
    bool is_used[]; /* for each sector */
} block;

void pl_block_cache_init(pl_block_cache *cache, plait_context *context, pl_inputs *inputs, int64_t size) {
    *cache = (pl_block_cache){.context = context, .inputs = inputs, .size = size, .turn = 1};
    pthread_mutex_init(&cache->mutex, NULL);
    pthread_cond_init(&cache->released, NULL);
}

/* Of the first block that ends after the offset. */
static int64_t place_of(const pl_cached_file *file, int64_t offset) {
    return PL_SEARCH(at, 0, file->blocks.count, file->blocks.items[at]->range.end > offset);
}

/* NULL if no block holds the offset. */
static block *holder_of(const pl_cached_file *file, int64_t offset) {
    int64_t place = place_of(file, offset);
    block *next = place < file->blocks.count ? file->blocks.items[place] : NULL;
    return next && next->range.start <= offset ? next : NULL;
}

static void unlist(block *gone) {
    pl_cached_file *file = gone->file;
    if (!file)
        return;
    int64_t place = place_of(file, gone->range.start), later = --file->blocks.count - place;
    memmove((void *)(file->blocks.items + place), (void *)(file->blocks.items + place + 1),
            (size_t)later * sizeof(block *));
    if (!file->blocks.count) {
        free((void *)file->blocks.items);
        memset(&file->blocks, 0, sizeof file->blocks);
    }
    file->has_lost_blocks = true;
    gone->file = NULL;
}

static void drop_oldest(pl_block_cache *cache) {
    block *oldest = cache->oldest;
    cache->oldest = oldest->newer;
    unlist(oldest);
    free(oldest);
}

void pl_block_cache_clear(pl_block_cache *cache) {
    while (cache->oldest)
        drop_oldest(cache);
    free(cache->ring);
    pthread_mutex_destroy(&cache->mutex);
    pthread_cond_destroy(&cache->released);
}

/* Moves `position` to free room. False if a block that is in the way has a user. */
static bool make_room(pl_block_cache *cache, int64_t size) {
    if (cache->position % cache->size + size > cache->size)
        cache->position = pl_round_up(cache->position, cache->size);
    while (cache->oldest && cache->oldest->position + cache->size < cache->position + size) {
        if (cache->oldest->users)
            return false;
        drop_oldest(cache);
    }
    return true;
}

/* The part of the file around an offset that no block holds. */
static pl_range gap_at(const pl_block_cache *cache, const pl_cached_file *file, int64_t offset) {
    int64_t place = place_of(file, offset), size = pl_inputs_size(cache->inputs, file->number);
    return (pl_range){place > 0 ? file->blocks.items[place - 1]->range.end : 0,
                      place < file->blocks.count ? file->blocks.items[place]->range.start : size};
}

/* What may be read ahead without credit. */
static int64_t free_ahead(const pl_block_cache *cache, const pl_cached_file *file) {
    bool fits = !file->has_lost_blocks && pl_inputs_size(cache->inputs, file->number) <= cache->size / 2;
    return LEAST_AHEAD + (fits ? file->loaded_size / 2 : 0);
}

/* Mostly what follows the missing bytes, and some of what precedes them. */
static pl_range choose_range(const pl_block_cache *cache, const pl_cached_file *file, pl_range gap, pl_range missing) {
    int64_t share = pl_min((int64_t)((double)cache->size / (TURNS_HELD * cache->turn)), LARGEST_BLOCK);
    int64_t ahead = pl_min(free_ahead(cache, file) + cache->credit, pl_max(share - pl_length(missing), 0));
    int64_t size = pl_min(pl_length(missing) + ahead, pl_length(gap));
    int64_t start = pl_clamp(missing.start - ahead / 4, gap.start, gap.end - size);
    return (pl_range){start, start + size};
}

/* Returns how many of the part's sectors were not used before. */
static int64_t mark_used(block *holder, pl_range part) {
    int64_t count = 0, end = pl_divide_up(part.end - holder->range.start, SECTOR);
    for (int64_t sector = (part.start - holder->range.start) / SECTOR; sector < end; sector++) {
        count += !holder->is_used[sector];
        holder->is_used[sector] = true;
    }
    return count;
}

/* Lists a block that is not loaded yet, in the room that was made for it. NULL on failure. */
static block *add_block(plait_context *context, pl_block_cache *cache, pl_cached_file *file, pl_range range) {
    block *added = pl_allocate_zeroed(context, 1, sizeof *added + (size_t)(pl_length(range) / SECTOR + 1));
    if (!added || !pl_reserve(context, (void *)&file->blocks.items, &file->blocks.capacity, file->blocks.count + 1,
                              sizeof(block *))) {
        free(added);
        return NULL;
    }
    added->file = file;
    added->range = range;
    added->position = cache->position;
    cache->position += pl_length(range);
    *(cache->oldest ? &cache->newest->newer : &cache->oldest) = added;
    cache->newest = added;

    int64_t place = place_of(file, range.start), later = file->blocks.count++ - place;
    memmove((void *)(file->blocks.items + place + 1), (void *)(file->blocks.items + place),
            (size_t)later * sizeof(block *));
    file->blocks.items[place] = added;
    return added;
}

static void account_for(pl_block_cache *cache, block *added, pl_range missing) {
    pl_cached_file *file = added->file;
    int64_t ahead = pl_length(added->range) - pl_length(missing);
    int64_t turn = file->last_load ? cache->loads + 1 - file->last_load : 1;
    mark_used(added, missing);
    cache->credit -= pl_clamp(ahead - free_ahead(cache, file), 0, cache->credit);
    cache->turn += ((double)turn - cache->turn) / 4;
    file->last_load = ++cache->loads;
    file->loaded_size += pl_length(added->range);
}

/* Between these two the block stays, and other threads have the cache. */
static char *start_using(pl_block_cache *cache, block *used) {
    used->users++;
    pthread_mutex_unlock(&cache->mutex);
    return cache->ring + used->position % cache->size;
}

static void stop_using(pl_block_cache *cache, block *used) {
    pthread_mutex_lock(&cache->mutex);
    used->users--;
    pthread_cond_broadcast(&cache->released);
}

/* Loads a block with the first of the wanted bytes, or waits if there is no room yet. False on failure. `handle` is
 * NULL but in a prefetch. */
static bool load(pl_block_cache *cache, pl_cached_file *file, pl_handle *handle, pl_range wanted) {
    plait_context *context = handle ? handle->context : cache->context;
    pl_range gap = gap_at(cache, file, wanted.start), missing = pl_overlap(gap, wanted);
    pl_range range = choose_range(cache, file, gap, missing);
    if (!make_room(cache, pl_length(range))) {
        pthread_cond_wait(&cache->released, &cache->mutex);
        return true;
    }
    if (!cache->ring)
        cache->ring = pl_allocate(context, cache->size, 1);
    block *added = cache->ring ? add_block(context, cache, file, range) : NULL;
    if (!added)
        return false;
    account_for(cache, added, missing);
    char *room = start_using(cache, added);
    bool is_read = handle ? !pl_handle_read(handle, range.start, pl_length(range), room)
                          : !pl_inputs_read_exactly(cache->inputs, file->number, range.start, pl_length(range), room);
    stop_using(cache, added);
    added->is_loaded = is_read;
    if (!is_read)
        unlist(added);
    return is_read;
}

/* Returns how many bytes it has copied. */
static int64_t copy_from(pl_block_cache *cache, block *holder, pl_range wanted, char *bytes) {
    pl_range part = pl_overlap(holder->range, wanted);
    cache->credit = pl_min(cache->credit + CREDIT_PER_SECTOR * mark_used(holder, part), cache->size);
    const char *held = start_using(cache, holder);
    memcpy(bytes, held + (part.start - holder->range.start), (size_t)pl_length(part));
    stop_using(cache, holder);
    return pl_length(part);
}

bool pl_block_cache_affords(pl_block_cache *cache, int64_t size) {
    pthread_mutex_lock(&cache->mutex);
    bool affords = size >= LEAST_PREFETCH && size <= cache->credit && size <= cache->size / TURNS_HELD;
    pthread_mutex_unlock(&cache->mutex);
    return affords;
}

void pl_block_cache_prefetch(pl_block_cache *cache, pl_cached_file *file, pl_handle *handle) {
    int64_t size = pl_inputs_size(cache->inputs, file->number);
    pthread_mutex_lock(&cache->mutex);
    for (int64_t at = 0; at < size && cache->credit >= LEAST_PREFETCH && pl_ok(cache->context);) {
        const block *holder = holder_of(file, at);
        if (holder)
            at = holder->range.end;
        else if (!load(cache, file, handle, (pl_range){at, at + 1}))
            break;
    }
    pthread_mutex_unlock(&cache->mutex);
}

plait_status pl_block_cache_read(pl_block_cache *cache, pl_cached_file *file, pl_range wanted, void *bytes) {
    if (pl_length(wanted) > pl_min(cache->size / 4, LARGEST_CACHED_READ))
        return pl_inputs_read_exactly(cache->inputs, file->number, wanted.start, pl_length(wanted), bytes);
    bool is_sound = true;
    pthread_mutex_lock(&cache->mutex);
    for (pl_range left = wanted; is_sound && pl_length(left);) {
        block *next = holder_of(file, left.start);
        if (!next)
            is_sound = load(cache, file, NULL, left);
        else if (!next->is_loaded)
            pthread_cond_wait(&cache->released, &cache->mutex);
        else
            left.start += copy_from(cache, next, left, (char *)bytes + (left.start - wanted.start));
    }
    pthread_mutex_unlock(&cache->mutex);
    return is_sound ? PLAIT_OK : pl_status(cache->context);
}
