/* A hash map from byte strings to numbers. */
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
/* Frees everything; the map can be used again. */
void pl_map_clear(pl_map *map);

#endif
