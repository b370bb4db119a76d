/* A hash table of chunks, which gives up the oldest, but passes once over those that were used again: a look-up then
 * touches no other chunk. A new chunk takes over the memory of the one that it displaces, since fresh pages cost about
 * as much as decoding does.
 *
 * chunk_cache.c does the opposite: it knows what one job will read, gives up nothing before that, and keeps nothing. */
#include "dataset/kept_chunks.h"

#include "core/budget.h"
#include "core/memory.h"

#include <pthread.h>
#include <stddef.h>
#include <string.h>

typedef struct chunk {
    pl_chunk_key key;   /* without `inputs` until it is added */
    struct chunk *next; /* in its bucket */
    struct chunk *older, *newer;
    int64_t size;
    int borrowers;
    bool is_used; /* since it became the newest */
    max_align_t bytes[];
} chunk;

typedef struct sound_chunk {
    uint64_t mark;
    int64_t last_miss;
} sound_chunk;

enum {
    MEMORY_PER_NOTE = 2048, /* of the budget, for each chunk that is known to be sound */
    LATE_SHARE = 8,         /* of as many misses as there are kept chunks, this part counts as lately */
    ADMITTED = 31,          /* one miss in so many is kept in any case, so that what is kept follows what is wanted */
    FIRST_BUCKETS = 256,
    OVERHEAD = sizeof(chunk) + 8 * sizeof(void *) /* with its share of the buckets, and malloc's header */
};

struct pl_kept_chunks {
    plait_context *context;
    int64_t users;

    pthread_mutex_t mutex; /* guards what follows, and the chunks but for their bytes */
    int64_t memory;        /* that is left */
    chunk **buckets;
    int64_t count, bucket_count;
    chunk *oldest, *newest;
    int64_t misses;
    sound_chunk *notes; /* each in the place that its mark picks, over any other */
    int64_t note_count;
};

static pl_kept_chunks *create(plait_context *context) {
    pl_kept_chunks *kept = calloc(1, sizeof *kept);
    chunk **buckets = (chunk **)calloc(FIRST_BUCKETS, sizeof(chunk *));
    int64_t memory = pl_budget(context, PL_FOR_KEPT_CHUNKS), note_count = pl_min(memory / MEMORY_PER_NOTE, 1 << 22);
    sound_chunk *notes = calloc((size_t)note_count, sizeof *notes);
    if (!kept || !buckets || !notes) {
        free(notes);
        free(kept);
        free((void *)buckets);
        return NULL;
    }
    kept->context = context;
    kept->memory = memory - note_count * (int64_t)sizeof *notes;
    kept->notes = notes;
    kept->note_count = note_count;
    kept->buckets = buckets;
    kept->bucket_count = FIRST_BUCKETS;
    pthread_mutex_init(&kept->mutex, NULL);
    return kept;
}

pl_kept_chunks *pl_kept_chunks_join(plait_context *context) {
    if (!context->kept_chunks)
        context->kept_chunks = create(context);
    if (context->kept_chunks)
        context->kept_chunks->users++;
    return context->kept_chunks;
}

/* Where the chunk is in its bucket, or else that bucket's end. */
static chunk **link_to(const pl_kept_chunks *kept, const pl_chunk_key *key) {
    const uint64_t spread = 0x9e3779b97f4a7c15;
    uint64_t dataset = (((uintptr_t)key->inputs + (uint64_t)key->file) * spread + (uint64_t)key->header) * spread;
    uint64_t hash = (dataset + (uint64_t)key->index) * spread >> 32;
    chunk **link = &kept->buckets[hash & (uint64_t)(kept->bucket_count - 1)];
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0)
        link = &(*link)->next;
    return link;
}

static void leave_order(pl_kept_chunks *kept, const chunk *leaving) {
    *(leaving->older ? &leaving->older->newer : &kept->oldest) = leaving->newer;
    *(leaving->newer ? &leaving->newer->older : &kept->newest) = leaving->older;
}

static void become_newest(pl_kept_chunks *kept, chunk *used) {
    used->is_used = false;
    used->older = kept->newest;
    used->newer = NULL;
    *(kept->newest ? &kept->newest->newer : &kept->oldest) = used;
    kept->newest = used;
}

static chunk *take_out(pl_kept_chunks *kept, chunk *leaving) {
    *link_to(kept, &leaving->key) = leaving->next;
    leave_order(kept, leaving);
    kept->count--;
    kept->memory += leaving->size + OVERHEAD;
    return leaving;
}

void pl_kept_chunks_forget(pl_kept_chunks *kept, const pl_inputs *inputs) {
    if (!kept)
        return;
    pthread_mutex_lock(&kept->mutex);
    for (chunk *each = kept->oldest, *newer = NULL; each; each = newer) {
        newer = each->newer;
        if (each->key.inputs == inputs)
            free(take_out(kept, each));
    }
    pthread_mutex_unlock(&kept->mutex);
}

void pl_kept_chunks_leave(pl_kept_chunks *kept, const pl_inputs *inputs) {
    if (!kept)
        return;
    pl_kept_chunks_forget(kept, inputs);
    if (--kept->users > 0)
        return;
    kept->context->kept_chunks = NULL;
    pthread_mutex_destroy(&kept->mutex);
    free((void *)kept->buckets);
    free(kept->notes);
    free(kept);
}

const void *pl_kept_chunks_borrow(pl_kept_chunks *kept, pl_chunk_key key) {
    pthread_mutex_lock(&kept->mutex);
    chunk *found = *link_to(kept, &key);
    if (found) {
        found->borrowers++;
        found->is_used = true;
    }
    pthread_mutex_unlock(&kept->mutex);
    return found ? found->bytes : NULL;
}

/* Gives up chunks until there is room for a new one, if that can be. Returns one of the same size, or NULL. */
static chunk *displace(pl_kept_chunks *kept, int64_t size) {
    chunk *spare = NULL;
    for (chunk *each = kept->oldest, *newer = NULL; each && kept->memory < size + OVERHEAD; each = newer) {
        newer = each->newer;
        if (each->borrowers)
            continue;
        if (each->is_used && newer) {
            leave_order(kept, each);
            become_newest(kept, each);
            continue;
        }
        take_out(kept, each);
        if (each->size == size)
            spare = each;
        else
            free(each);
    }
    return spare;
}

void *pl_kept_chunks_make_room(pl_kept_chunks *kept, int64_t size) {
    if (size + OVERHEAD > pl_budget(kept->context, PL_FOR_KEPT_CHUNKS))
        return NULL;
    pthread_mutex_lock(&kept->mutex);
    chunk *room = displace(kept, size);
    if (!room && kept->memory >= size + OVERHEAD)
        room = malloc(sizeof *room + (size_t)size);
    if (room) {
        *room = (chunk){.size = size, .borrowers = 1};
        kept->memory -= size + OVERHEAD;
    }
    pthread_mutex_unlock(&kept->mutex);
    return room ? room->bytes : NULL;
}

static chunk *chunk_of(const void *bytes) {
    return (chunk *)((const char *)bytes - offsetof(chunk, bytes));
}

/* Without more buckets, look-ups only get slower. */
static void add_buckets(pl_kept_chunks *kept) {
    chunk **buckets = (chunk **)calloc((size_t)(4 * kept->bucket_count), sizeof(chunk *));
    if (!buckets)
        return;
    free((void *)kept->buckets);
    kept->buckets = buckets;
    kept->bucket_count *= 4;
    for (chunk *each = kept->oldest; each; each = each->newer) {
        each->next = NULL;
        *link_to(kept, &each->key) = each;
    }
}

void pl_kept_chunks_add(pl_kept_chunks *kept, pl_chunk_key key, void *bytes) {
    pthread_mutex_lock(&kept->mutex);
    chunk **link = link_to(kept, &key);
    if (!*link) { /* or another thread was faster */
        *link = chunk_of(bytes);
        (*link)->key = key;
        become_newest(kept, *link);
        if (++kept->count > kept->bucket_count / 2)
            add_buckets(kept);
    }
    pthread_mutex_unlock(&kept->mutex);
}

void pl_kept_chunks_return(pl_kept_chunks *kept, const void *bytes) {
    chunk *lent = chunk_of(bytes);
    pthread_mutex_lock(&kept->mutex);
    lent->borrowers--;
    if (!lent->key.inputs) {
        kept->memory += lent->size + OVERHEAD;
        free(lent);
    }
    pthread_mutex_unlock(&kept->mutex);
}

bool pl_kept_chunks_are_full(pl_kept_chunks *kept, int64_t size) {
    pthread_mutex_lock(&kept->mutex);
    bool are_full = kept->memory < size + OVERHEAD;
    pthread_mutex_unlock(&kept->mutex);
    return are_full;
}

void pl_kept_chunks_note_sound(pl_kept_chunks *kept, uint64_t mark) {
    pthread_mutex_lock(&kept->mutex);
    kept->notes[mark % (uint64_t)kept->note_count] = (sound_chunk){mark, kept->misses};
    pthread_mutex_unlock(&kept->mutex);
}

bool pl_kept_chunks_can_pass(pl_kept_chunks *kept, uint64_t mark) {
    pthread_mutex_lock(&kept->mutex);
    sound_chunk *note = &kept->notes[mark % (uint64_t)kept->note_count];
    kept->misses++;
    bool was_lately = kept->misses - note->last_miss <= kept->count / LATE_SHARE + 1;
    bool can_pass = note->mark == mark && !was_lately && kept->misses % ADMITTED;
    note->last_miss = kept->misses;
    pthread_mutex_unlock(&kept->mutex);
    return can_pass;
}
