/* A hash map from byte strings to numbers, or to pointers. */
#ifndef PL_CORE_MAP_H
#define PL_CORE_MAP_H

#include "core/memory.h"

/* Starts zeroed. Keys are copied. */
typedef struct pl_map {
    struct pl_map_slot *slots;
    int64_t count, capacity;
    pl_arena keys;
} pl_map;

/* The key's value, or -1. */
int64_t pl_map_get(const pl_map *map, const void *key, size_t size);
/* Adds the key or replaces its value; false on failure. */
bool pl_map_set(plait_context *context, pl_map *map, const void *key, size_t size, int64_t value);
/* The same for a map of pointers, which gives NULL for an unknown key. Putting returns `thing`, or NULL on failure; a
 * `thing` that is NULL counts as one. */
void *pl_map_find(const pl_map *map, const void *key, int64_t size);
const void *pl_map_put(plait_context *context, pl_map *map, const void *key, int64_t size, const void *thing);
/* Frees everything; the map can be used again. */
void pl_map_clear(pl_map *map);

#endif
