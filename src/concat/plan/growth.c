/* How the datasets of the output being appended to take new rows, and refusing those that are known to go wrong. */
#include "concat/plan/growth.h"

#include "concat/steps.h"
#include "core/collective.h"
#include "h5/plugins.h"
#include "h5/read/growth.h"

enum {
    PLAIN_EDGES,
    HAS_ALL_CHUNKS,
    LEAVES_HEAP_TO_HDF5,
    WIDTH
};

/* These rows will pass through HDF5's own filters. */
static void check_filters(pl_job *job, const pl_job_entry *entry) {
    const pl_pipeline *pipeline = &entry->spec->pipeline;
    for (int at = 0; at < pipeline->count; at++) {
        const pl_filter *filter = &pipeline->filters[at];
        const char *name = filter->name ? filter->name : "unnamed";
        char text[PL_H5_EXPLANATION_SIZE];
        if (pl_filter_is_lossy(filter))
            pl_refuse(job, 0, entry, "its filter %s is lossy, and could change old and new rows; join the files anew",
                      name);
        else if (!pl_h5_load_encoder(filter))
            pl_refuse(job, 0, entry, "new rows need %s; or join the files anew", pl_h5_explain_filter(filter, text));
    }
}

/* On rank 0, which reads the output and does all writing through HDF5. */
static void examine(pl_job *job, const pl_job_entry *entry, int64_t *found) {
    pl_h5_file *file = pl_open_input(&job->open_files, 0);
    pl_growth growth;
    if (!file || pl_h5_learn_growth(file, entry->path, &growth))
        return;
    if (growth.shared_space)
        pl_refuse(job, 0, entry,
                  "its shape is a shared header message, which HDF5 breaks when it grows; join the files anew");
    if (entry->method == PL_THROUGH_HDF5 || growth.plain_edges || pl_has_edge_through_hdf5(entry))
        check_filters(job, entry);
    found[PLAIN_EDGES] = growth.plain_edges;
    found[HAS_ALL_CHUNKS] = growth.has_all_chunks;
}

/* On rank 0. In chunks that it has allocated early, HDF5 must delete the fill values. */
static void examine_heap(pl_job *job, const pl_job_entry *entry, int64_t *found) {
    pl_h5_file *file = pl_open_input(&job->open_files, 0);
    found[LEAVES_HEAP_TO_HDF5] =
        file && (!pl_h5_takes_collections(file) || (found[HAS_ALL_CHUNKS] && entry->spec->fill));
}

static void adapt(pl_job_entry *entry, const int64_t *found) {
    if (found[PLAIN_EDGES] || found[LEAVES_HEAP_TO_HDF5])
        entry->method = PL_THROUGH_HDF5;
    entry->fills_holes = found[HAS_ALL_CHUNKS];
    PL_EACH(placement, entry->placements) {
        placement->keeps_holes &= !entry->fills_holes;
        if (placement->source.input == 0)
            pl_placement_narrow(placement, entry->axis, (pl_range){pl_first_written(entry), INT64_MAX});
    }
}

plait_status pl_prepare_growth(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *found = pl_entry_vector(job, WIDTH);
    if (!found)
        return pl_status(context);
    pl_job_entry *entries = job->entries.items;
    if (context->rank == 0)
        pl_check_output_links(job);
    for (int64_t at = 0; at < count && context->rank == 0 && pl_ok(context); at++) {
        if (pl_grows_in_place(&entries[at]))
            examine(job, &entries[at], found + WIDTH * at);
        if (entries[at].kind == PL_DATASET && !pl_type_is_flat(entries[at].spec->type))
            examine_heap(job, &entries[at], found + WIDTH * at);
    }
    if (!pl_agree(context) && !pl_broadcast(context, 0, found, WIDTH * count * (int64_t)sizeof *found))
        for (int64_t at = 0; at < count; at++)
            adapt(&entries[at], found + WIDTH * at);
    free(found);
    return pl_status(context);
}

/* An unfiltered chunk may be stored only up to its last row. HDF5 would fill it up where it is, over what follows. */
static bool has_short_chunk(const pl_job *job, const pl_job_entry *entry) {
    const pl_placement *old = pl_entry_placement(entry, 0);
    if (!old || old->source.access != PL_BY_CHUNKS || entry->spec->pipeline.count)
        return false;
    pl_chunk chunk;
    for (int64_t index = 0; pl_seek_chunk(&old->source, index, &chunk) < old->source.chunk_count && pl_ok(job->context);
         index = chunk.index + 1)
        if (chunk.size < pl_spec_chunk_size(entry->spec))
            return true;
    return false;
}

void pl_grow(pl_job *job, const pl_job_entry *entry) {
    if (pl_drops_edge(entry) || entry->old_excess || has_short_chunk(job, entry))
        pl_h5_resize(job->writer, entry->path, entry->axis, pl_first_written(entry));
    pl_h5_resize(job->writer, entry->path, entry->axis, pl_entry_length(entry, entry->axis));
}
