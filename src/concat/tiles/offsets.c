/* Placing blocks by an attribute that holds their first index: a dataset's own, or else the root's. */
#include "concat/conventions/scales.h"
#include "concat/plan/dimensions.h"
#include "concat/tiles/tiling.h"
#include "core/collective.h"

#include <inttypes.h>

/* The root's is for the data: scales follow the datasets that use them. */
bool pl_has_tile_offset(const pl_job *job, const pl_job_entry *entry) {
    const char *name = job->options.tile_offset;
    if (!name || !pl_entry_rank(entry) || !entry->seen->largest_size)
        return false;
    const pl_merged_attribute *common = pl_entry_attribute(pl_job_find(job, "/"), name);
    return pl_entry_attribute(entry, name) ||
           (common && common->value.count == pl_entry_rank(entry) && !pl_is_scale(entry));
}

const int64_t *pl_tile_offset(pl_job *job, const pl_job_entry *entry, int64_t input) {
    static const int64_t ORIGIN[PL_MAX_RANK] = {0};
    const char *name = job->options.tile_offset;
    if (pl_is_appended_to(job, input))
        return ORIGIN;
    const pl_job_entry *root = pl_job_find(job, "/"), *holder = entry;
    if (!pl_input_integers(job, input, entry, name) && pl_input_integers(job, input, root, name))
        holder = root;
    const int64_t *offset = pl_require_integers(job, input, holder, name, pl_entry_rank(entry));
    for (int axis = 0; offset && axis < pl_entry_rank(entry); axis++)
        if (offset[axis] < 0) {
            pl_refuse(job, input, holder, "attribute '%s' holds %" PRId64 ", but indexes start at 0", name,
                      offset[axis]);
            return NULL;
        }
    return offset;
}

/* `ends` has the farthest that this rank's inputs reach along each dimension. */
static void place_dimensions(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int64_t *ends) {
    int64_t input = placement->source.input;
    const int64_t *offset = placement->source.rows ? pl_tile_offset(job, entry, input) : NULL;
    for (int axis = 0; offset && axis < pl_entry_rank(entry); axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
        if (!dimension)
            continue;
        const pl_extent *known = pl_get_extent(job, dimension, input);
        pl_extent extent = {offset[axis], {0, pl_dimension_length(job, dimension, input)}};
        if (!known)
            pl_set_extent(job, dimension, input, extent);
        else if (known->origin != extent.origin)
            pl_refuse(job, input, entry, "starts at %" PRId64 " along %s, but another dataset starts at %" PRId64,
                      extent.origin, dimension->path, known->origin);
        ends[entry->dimensions[axis]] = pl_max(ends[entry->dimensions[axis]], extent.origin + extent.taken.end);
    }
}

static void refuse_for_want_of_offsets(pl_job *job) {
    const char *name = job->options.tile_offset;
    const pl_merged_attribute *common = pl_entry_attribute(pl_job_find(job, "/"), name);
    if (common)
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: --tile-offset %s: the root's attribute holds %" PRId64
                " values, and no dataset has that many axes",
                job->inputs[common->input], name, common->value.count);
    else
        pl_fail(job->context, PLAIT_ERROR_NOT_FOUND,
                "%s: --tile-offset %s: neither the root nor any dataset has an attribute of that name",
                job->inputs[job->options.append != 0], name);
}

plait_status pl_tile_by_offsets(pl_job *job) {
    pl_start_tiling(job, "--tile-offset", NULL);
    int64_t *ends = pl_entry_vector(job, 1);
    if (!ends)
        return pl_status(job->context);
    bool places_any = false;
    PL_EACH(entry, job->entries) {
        if (entry->rule.action != PL_JOIN || !pl_has_tile_offset(job, entry))
            continue;
        places_any = true;
        PL_EACH(placement, entry->placements)
            if (entry->dimensions && pl_ok(job->context))
                place_dimensions(job, entry, placement, ends);
    }
    if (!places_any)
        refuse_for_want_of_offsets(job);
    if (!pl_agree(job->context) && !pl_allreduce(job->context, ends, job->entries.count, MPI_MAX))
        PL_EACH(entry, job->entries) {
            entry->dimension.length = ends[entry - job->entries.items];
            entry->dimension.is_tiled = entry->dimension.length > 0;
        }
    free(ends);
    return pl_status(job->context);
}
