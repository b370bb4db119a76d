/* Region references to and from their text. */
#include "type/region.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    NUMBER_SIZE = 24
};

const char *pl_region_print(plait_context *context, pl_arena *arena, const pl_region *region) {
    size_t size = (size_t)(region->count + 2) * NUMBER_SIZE + strlen(region->path);
    char *text = pl_arena_allocate(context, arena, (int64_t)size, 1);
    if (!text)
        return NULL;
    size_t used = (size_t)snprintf(text, size, "%c %d ", region->is_points ? 'p' : 'b', region->rank);
    for (int64_t at = 0; at < region->count; at++)
        used += (size_t)snprintf(text + used, size - used, "%" PRIu64 " ", region->coordinates[at]);
    (void)snprintf(text + used, size - used, "%s", region->path);
    return text;
}

bool pl_region_parse(plait_context *context, const char *text, pl_region *out) {
    char *next = NULL;
    *out = (pl_region){.is_points = *text == 'p', .rank = (int)strtol(text + 1, &next, 10), .path = strchr(text, '/')};
    out->coordinates = pl_allocate(context, (out->path - next) / 2, sizeof *out->coordinates);
    while (out->coordinates && next + 1 < out->path)
        out->coordinates[out->count++] = strtoull(next, &next, 10);
    return out->coordinates != NULL;
}
