/* Ranks that share an input cut each dataset between chunks. */
#include "concat/plan/cut.h"

#include <libdeflate.h>
#include <string.h>

static int64_t chunk_length(const pl_placement *placement, int axis) {
    const pl_spec *spec = placement->source.spec;
    return spec->layout == PL_CHUNKED && !placement->has_new_axis ? spec->chunk[axis] : 1;
}

static int64_t count_chunks(const pl_placement *placement, int axis) {
    return pl_divide_up(pl_placement_length(placement, axis), chunk_length(placement, axis));
}

/* The dither spreads small datasets over the ranks. */
static int64_t cut_at(const pl_placement *slab, double fraction) {
    const char *path = slab->source.path;
    if (fraction <= 0 || fraction >= 1)
        return fraction <= 0 ? 0 : pl_slab_length(slab);
    double dither = libdeflate_crc32(0, path, strlen(path)) * 0x1p-32;
    int64_t chunks = (int64_t)(fraction * (double)count_chunks(slab, slab->axis) + dither);
    return pl_min(chunks * chunk_length(slab, slab->axis), pl_slab_length(slab));
}

void pl_cut_slab(const pl_job *job, pl_placement *placement, int axis) {
    const pl_input_share *share = pl_job_share(job, placement->source.input);
    placement->axis = axis;
    placement->taken = (pl_range){cut_at(placement, share->start), cut_at(placement, share->end)};
    placement->at = placement->taken.start;
}

void pl_cut_part(const pl_job *job, pl_placement *placement, int64_t part, int64_t parts) {
    const pl_input_share *share = pl_job_share(job, placement->source.input);
    double start = share->start * (double)parts - (double)part, end = share->end * (double)parts - (double)part;
    placement->taken = (pl_range){cut_at(placement, start), cut_at(placement, end)};
    placement->at = placement->taken.start;
}

void pl_cut_slab_anew(pl_job *job, const pl_job_entry *entry, pl_placement *placement, int axis) {
    int64_t input = placement->source.input;
    bool is_located = pl_has_all_of(job, input) && !pl_is_appended_to(job, input);
    if (axis > 0 && !is_located && placement->source.rows && !job->verifying)
        pl_locate_source(job, entry, input, &placement->source);
    pl_cut_slab(job, placement, axis);
}

int pl_best_axis_to_cut(const pl_job *job, const pl_placement *placement) {
    int best = 0;
    for (int axis = 1; axis < placement->source.spec->rank && count_chunks(placement, best) < job->context->size;
         axis++)
        if (count_chunks(placement, axis) > count_chunks(placement, best))
            best = axis;
    return best;
}
