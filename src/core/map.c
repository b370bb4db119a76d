/* A hash map with linear probing, at most half full. */
#include "core/map.h"

#include <libdeflate.h>
#include <string.h>

struct pl_map_slot {
    const void *key;
    size_t size;
    int64_t value;
    uint32_t hash;
};

static struct pl_map_slot *find(const pl_map *map, const void *key, size_t size, uint32_t hash) {
    for (int64_t at = hash;; at++) {
        struct pl_map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->size == size && !memcmp(slot->key, key, size)))
            return slot;
    }
}

static bool grow(plait_context *context, pl_map *map) {
    pl_map grown = *map;
    grown.capacity = map->capacity ? 2 * map->capacity : 16;
    grown.slots = pl_allocate_zeroed(context, grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (int64_t at = 0; at < map->capacity; at++) {
        const struct pl_map_slot *slot = &map->slots[at];
        if (slot->key)
            *find(&grown, slot->key, slot->size, slot->hash) = *slot;
    }
    free(map->slots);
    *map = grown;
    return true;
}

int64_t pl_map_get(const pl_map *map, const void *key, size_t size) {
    if (!map->count)
        return -1;
    const struct pl_map_slot *slot = find(map, key, size, libdeflate_crc32(0, key, size));
    return slot->key ? slot->value : -1;
}

bool pl_map_set(plait_context *context, pl_map *map, const void *key, size_t size, int64_t value) {
    if (2 * map->count >= map->capacity && !grow(context, map))
        return false;
    uint32_t hash = libdeflate_crc32(0, key, size);
    struct pl_map_slot *slot = find(map, key, size, hash);
    if (!slot->key) {
        *slot = (struct pl_map_slot){pl_arena_copy(context, &map->keys, key, (int64_t)size), size, value, hash};
        map->count += slot->key != NULL;
    }
    slot->value = value;
    return slot->key != NULL;
}

void *pl_map_find(const pl_map *map, const void *key, int64_t size) {
    int64_t value = pl_map_get(map, key, (size_t)size);
    return value == -1 ? NULL : (void *)(intptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

const void *pl_map_put(plait_context *context, pl_map *map, const void *key, int64_t size, const void *thing) {
    return thing && pl_map_set(context, map, key, (size_t)size, (intptr_t)thing) ? thing : NULL;
}

void pl_map_clear(pl_map *map) {
    free(map->slots);
    pl_arena_clear(&map->keys);
    *map = (pl_map){0};
}
