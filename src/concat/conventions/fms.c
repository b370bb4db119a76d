/* The tiles of GFDL's Flexible Modeling System, as MOM and FV3 write them. The coordinate of each decomposed dimension
 * says where its file lies, and tiles that are all land have no file. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/scales.h"
#include "concat/plan/dimensions.h"
#include "concat/tiles/tiling.h"

#include <inttypes.h>

static const char PLACE[] = "domain_decomposition", COUNT[] = "NumFilesInSet";

/* Its numbers. They are the model's own indexes, so a region's need not start at 1. */
enum {
    DOMAIN_FIRST,
    DOMAIN_LAST,
    TILE_FIRST,
    TILE_LAST,
    NUMBERS
};

/* Those of the first input that has them, or NULL. */
static const int64_t *first_place(pl_job *job, const pl_job_entry *entry) {
    const pl_merged_attribute *merged = pl_is_dimension(job, entry) ? pl_tile_attribute(entry, PLACE) : NULL;
    const pl_integers *place = merged ? pl_attribute_integers(job->context, &job->arena, &merged->value) : NULL;
    return place && place->count == NUMBERS ? place->items : NULL;
}

static bool are_tiles(pl_job *job) {
    bool lie_apart = false;
    PL_EACH(entry, job->entries) {
        const int64_t *place = first_place(job, entry);
        if (!place)
            continue;
        if (pl_is_named_dimension(job, entry))
            return false;
        bool is_part = place[TILE_FIRST] != place[DOMAIN_FIRST] || place[TILE_LAST] != place[DOMAIN_LAST];
        lie_apart |= pl_shows_tiles(job, pl_tile_attribute(entry, PLACE), is_part);
    }
    return lie_apart;
}

/* An old mppncscatter wrote the tile's length where its last index belongs. */
static void place_input(pl_job *job, const pl_job_entry *dimension, const int64_t *first, int64_t input) {
    int64_t length = pl_dimension_length(job, dimension, input);
    const int64_t *own = length < 0 ? NULL : pl_require_integers(job, input, dimension, PLACE, NUMBERS);
    if (!own)
        return;
    pl_extent extent = {own[TILE_FIRST] - own[DOMAIN_FIRST], {0, length}};
    bool has_length = own[TILE_LAST] == own[TILE_FIRST] + length - 1 || own[TILE_LAST] == length;
    if (own[DOMAIN_FIRST] != first[DOMAIN_FIRST] || own[DOMAIN_LAST] != first[DOMAIN_LAST])
        pl_refuse(job, input, dimension,
                  "is of a domain from %" PRId64 " to %" PRId64 ", by its %s, but of one from %" PRId64 " to %" PRId64
                  " in %s",
                  own[DOMAIN_FIRST], own[DOMAIN_LAST], PLACE, first[DOMAIN_FIRST], first[DOMAIN_LAST],
                  job->inputs[pl_tile_attribute(dimension, PLACE)->input]);
    else if (!has_length || extent.origin < 0 || extent.origin + length > dimension->dimension.length)
        pl_refuse(job, input, dimension,
                  "has %" PRId64 " values, which do not fit its %s: %" PRId64 " to %" PRId64 " of %" PRId64
                  " to %" PRId64,
                  length, PLACE, own[TILE_FIRST], own[TILE_LAST], own[DOMAIN_FIRST], own[DOMAIN_LAST]);
    pl_set_extent(job, dimension, input, extent);
}

static void find_tiles(pl_job *job) {
    if (!are_tiles(job)) {
        pl_warn_of_lone_tile(job, COUNT);
        return;
    }
    if (!pl_start_tiling(job, "FMS tiles", COUNT))
        return;
    pl_range inputs = pl_own_inputs(job);
    PL_EACH(entry, job->entries) {
        const int64_t *first = first_place(job, entry);
        if (!first)
            continue;
        pl_decompose(job, entry, first[DOMAIN_LAST] - first[DOMAIN_FIRST] + 1);
        for (int64_t input = inputs.start; input < inputs.end; input++)
            if (!pl_is_appended_to(job, input))
                place_input(job, entry, first, input);
        pl_entry_drop_attribute(entry, pl_entry_attribute(entry, PLACE));
    }
}

static const pl_known_attribute ATTRIBUTES[] = {{PLACE, .rule = PL_PLACES_TILE}, {COUNT, .rule = PL_PLACES_TILE}, {0}};

const pl_convention PL_FMS = {.attributes = ATTRIBUTES, .find_tiles = find_tiles};
