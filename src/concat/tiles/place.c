/* Turning this rank's placements of tiled datasets into tiles, and giving those datasets their shapes. */
#include "concat/plan/cut.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "concat/tiles/tiling.h"
#include "core/collective.h"

#include <inttypes.h>

/* What the ranks reduce of each axis of a tiled dataset. */
enum {
    LAST_START,
    END,
    WIDTH
};

/* Only netCDF says what a variable holds past its end. */
static void check_length(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int axis) {
    const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
    int64_t input = placement->source.input, own = pl_placement_length(placement, axis);
    int64_t length = pl_dimension_length(job, dimension, input);
    if (own < length && !(job->is_netcdf && dimension->seen->largest->unlimited & 1U))
        pl_refuse(job, input, entry, "has length %" PRId64 " on axis %d, but its dimension %s has %" PRId64, own, axis,
                  dimension->path, length);
}

/* `offset` may be NULL. */
static pl_extent extent_along(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int axis,
                              const int64_t *offset) {
    const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
    if (!(entry->tiled_axes >> axis & 1U))
        return (pl_extent){.taken = {0, pl_entry_length(entry, axis)}};
    if (!dimension || !dimension->dimension.is_tiled)
        return (pl_extent){offset ? offset[axis] : 0, {0, pl_placement_length(placement, axis)}};
    const pl_extent *extent = pl_get_extent(job, dimension, placement->source.input);
    if (!extent) {
        pl_refuse(job, placement->source.input, entry, "nothing says where it lies along %s", dimension->path);
        return (pl_extent){0};
    }
    check_length(job, entry, placement, axis);
    return *extent;
}

/* False if this rank has nothing of it. */
static bool make_tile(pl_job *job, const pl_job_entry *entry, pl_placement *placement) {
    int64_t input = placement->source.input, origin[PL_MAX_RANK];
    bool is_placeholder = !placement->source.rows && !job->is_netcdf;
    if (is_placeholder || placement->source.spec->rank != entry->spec->rank)
        return false;
    if (!placement->source.rows)
        pl_source_set_address(&placement->source, -1);
    const int64_t *offset = pl_has_tile_offset(job, entry) ? pl_tile_offset(job, entry, input) : NULL;
    if (!pl_has_all_of(job, input))
        pl_cut_slab_anew(job, entry, placement, pl_best_axis_to_cut(job, placement));
    pl_range share = {placement->taken.start, pl_has_end_of(job, input) ? INT64_MAX : placement->taken.end};

    pl_box box = {.rank = entry->spec->rank};
    bool has_values = true;
    for (int axis = 0; axis < box.rank; axis++) {
        pl_extent extent = extent_along(job, entry, placement, axis, offset);
        pl_range taken = axis == placement->axis ? pl_overlap(extent.taken, share) : extent.taken;
        origin[axis] = extent.origin;
        box.start[axis] = extent.origin + taken.start;
        box.count[axis] = pl_length(taken);
        has_values &= box.count[axis] > 0;
    }
    return has_values && pl_ok(job->context) && pl_make_tile(job->context, &job->arena, placement, &box, origin);
}

static void make_tiles(pl_job *job, pl_job_entry *entry, int64_t *reach) {
    int64_t kept = 0;
    entry->rows = entry->seen->variants.count ? entry->seen->variants.items[0].rows : 0;
    pl_pad_to_dimensions(job, entry);
    PL_EACH(placement, entry->placements) {
        if (!make_tile(job, entry, placement))
            continue;
        pl_box box;
        pl_box_unpack(entry->spec->rank, placement->tile, &box);
        for (int axis = 0; axis < box.rank; axis++) {
            int64_t *own = reach + (ptrdiff_t)WIDTH * axis;
            own[LAST_START] = pl_max(own[LAST_START], pl_placement_origin(placement, axis));
            own[END] = pl_max(own[END], pl_box_range(&box, axis).end);
        }
        entry->placements.items[kept++] = *placement;
    }
    entry->placements.count = kept;
}

/* What an output holds already cannot move, and grows along one axis at most. */
static void choose_growing_axis(pl_job *job, pl_job_entry *entry) {
    const pl_placement *old = pl_entry_placement(entry, 0);
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    if (!entry->old_spec || !entry->old_rows || !pl_spec_row_size(entry->old_spec))
        return;
    for (int axis = 0; old && axis < entry->spec->rank; axis++)
        if (pl_placement_origin(old, axis))
            pl_refuse(job, 0, entry, "the new tiles lie before its values on axis %d; join the files anew", axis);
    pl_variant before = {entry->old_spec, .rows = entry->old_rows}, after = {entry->spec, .rows = entry->rows};
    uint32_t growing = pl_differing_axes(&before, &after);
    if (__builtin_popcount(growing) > 1)
        pl_refuse(job, 0, entry, PL_GROWS_ALONG_ONE_AXIS, pl_shape_text(before.spec, before.rows, here),
                  pl_shape_text(after.spec, after.rows, there));
    else if (growing)
        entry->axis = __builtin_ctz(growing);
}

static void set_shape(pl_job *job, pl_job_entry *entry, const int64_t *reach) {
    uint32_t apart = 0;
    for (int axis = 0; axis < entry->spec->rank; axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
        const int64_t *own = reach + (ptrdiff_t)WIDTH * axis;
        if (entry->tiled_axes >> axis & 1U)
            pl_entry_set_length(entry, axis,
                                dimension && dimension->dimension.is_tiled ? dimension->dimension.length : own[END]);
        apart |= own[LAST_START] ? 1U << axis : 0;
    }
    entry->tiled_axes = apart;
    /* Blocks in one row can grow along it, as after any join. Datasets that share a dimension must stay alike. */
    if (!entry->dimensions && !entry->spec->unlimited && __builtin_popcount(apart) == 1)
        entry->spec->unlimited = apart;
    pl_count_bytes(job, entry);
    choose_growing_axis(job, entry);
}

/* They would be untrue of the whole. */
static void drop_offsets(pl_job *job) {
    const char *name = job->options.tile_offset;
    PL_EACH(entry, job->entries)
        if (pl_is_tiled(entry) || !entry->path[1])
            pl_entry_drop_attribute(entry, pl_entry_attribute(entry, name));
}

plait_status pl_place_tiles(pl_job *job) {
    plait_context *context = job->context;
    if (!job->tiling)
        return PLAIT_OK;
    int width = 0;
    PL_EACH(entry, job->entries)
        width = (int)pl_max(width, pl_is_tiled(entry) ? WIDTH * entry->spec->rank : 0);
    int64_t *reaches = pl_entry_vector(job, width);
    if (!reaches)
        return pl_status(context);
    PL_EACH(entry, job->entries)
        if (pl_is_tiled(entry) && pl_ok(context))
            make_tiles(job, entry, reaches + width * (entry - job->entries.items));
    if (!pl_agree(context) && !pl_allreduce(context, reaches, width * job->entries.count, MPI_MAX))
        PL_EACH(entry, job->entries)
            if (pl_is_tiled(entry))
                set_shape(job, entry, reaches + width * (entry - job->entries.items));
    free(reaches);
    if (job->options.tile_offset)
        drop_offsets(job);
    return pl_fit_tiles(job);
}
