/* Choosing each dataset's method: whether the inputs' chunks are copied, encoded anew or written through HDF5. Every
 * rank proposes one, weighs its own placements against it, and decides by the sums. */
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "dataset/fill.h"

#include <string.h>

/* Smaller chunks compress poorly and cost more to index than to encode anew. */
static const int64_t LEAST_COPIED_CHUNK = 32 * PL_KIB;

enum {
    ALIGNED_ROWS, /* in placements whose stored chunks fit */
    MISFITS,      /* placements that have a chunk that does not */
    SPARSE_PLACEMENTS,
    WIDTH
};

static pl_encoding encoding_of(const pl_job *job, const pl_job_entry *entry) {
    const plait_concat_options *options = &job->options;
    const pl_entry *seen = entry->seen;
    bool is_fixed = !pl_action_of(entry)->grows && !(entry->spec->unlimited & 1U);
    bool stays_contiguous =
        is_fixed && seen->largest->layout != PL_CHUNKED && options->compression != PLAIT_COMPRESSION_GZIP;
    return (pl_encoding){.compression = options->compression,
                         .level = options->level,
                         .chunk_size = options->chunk_size,
                         .contiguous_below = options->contiguous_below,
                         .contiguous = options->contiguous || stays_contiguous,
                         .no_shuffle = options->no_shuffle,
                         .like = seen->largest,
                         .compressed = pl_entry_is_compressed(seen),
                         .checksummed = seen->checksummed,
                         .is_key = pl_action_of(entry)->is_derived,
                         .through_hdf5 = entry->spec->space != PL_SPACE_SIMPLE || !pl_type_is_flat(entry->spec->type)};
}

/* Whether the output may take the chunks and filters of the largest input. */
static bool may_copy(const pl_job *job, const pl_job_entry *entry) {
    const pl_encoding *wishes = &entry->encoding;
    const pl_spec *like = entry->seen->largest;
    const pl_pipeline *filters = &like->pipeline;
    if (wishes->compression == PLAIT_COMPRESSION_NONE || wishes->level || wishes->chunk_size)
        return false;
    if (job->selection || pl_action_of(entry)->changes_values || !entry->seen->largest_size)
        return false;
    if (like->layout != PL_CHUNKED || entry->spec->layout != PL_CHUNKED ||
        !pl_type_equal(like->type, entry->spec->type))
        return false;
    if (!pl_pipeline_is_native(filters))
        return wishes->compression == PLAIT_COMPRESSION_DEFAULT && pl_h5_reproduces_filters(job->context, like);
    bool loses_checksum = entry->seen->checksummed && !pl_pipeline_find(filters, PL_FILTER_FLETCHER32);
    return pl_pipeline_compresses(filters) && pl_spec_chunk_size(like) >= LEAST_COPIED_CHUNK && !loses_checksum;
}

/* What is there stays as it is stored, so it must be able to take the new rows, unless it is empty. */
static void check_old_spec(pl_job *job, pl_job_entry *entry) {
    const pl_spec *old = entry->old_spec;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    bool can_grow = old->layout == PL_CHUNKED && (old->unlimited & 1U);
    bool fits = pl_type_equal(old->type, entry->spec->type) && pl_same_row_shape(old, entry->spec);
    if (entry->rows <= entry->old_rows || (can_grow && fits))
        return;
    if (!entry->old_rows || !pl_spec_row_size(old))
        entry->replaces = true;
    else if (!can_grow)
        pl_refuse(job, 0, entry,
                  "cannot grow, as its first axis is not unlimited; give --once if it is kept once, or join it anew");
    else
        pl_refuse(job, entry->seen->variants.items[entry->seen->variants.count - 1].input, entry,
                  "needs %s, and %s has %s; join them anew", pl_type_describe(entry->spec->type, here),
                  job->output_path, pl_type_describe(old->type, there));
}

/* Gives the entry a spec, and returns the method to try with it. */
static pl_method propose(pl_job *job, pl_job_entry *entry) {
    pl_spec *spec = entry->spec;
    entry->encoding = encoding_of(job, entry);
    if (entry->old_spec)
        check_old_spec(job, entry);
    if (pl_keeps_old_spec(entry)) {
        *spec = *entry->old_spec;
    } else {
        pl_take_fill(job->context, &job->arena, spec, entry->encoding.is_key ? NULL : entry->seen->largest);
        spec->unlimited |= pl_action_of(entry)->grows;
        pl_choose_encoding(job->context, &job->arena, &entry->encoding, entry->rows, spec);
    }
    if (entry->encoding.through_hdf5)
        return PL_THROUGH_HDF5;
    if (pl_keeps_old_spec(entry)) {
        bool copies = pl_grows_in_place(entry) && spec->pipeline.count && !pl_action_of(entry)->changes_values;
        return copies ? PL_COPY_SOME : PL_ENCODE;
    }
    if (!may_copy(job, entry))
        return PL_ENCODE;
    spec->pipeline = entry->seen->largest->pipeline;
    memcpy(spec->chunk, entry->seen->largest->chunk, sizeof spec->chunk);
    return PL_COPY_SOME;
}

static void weigh_placement(pl_job *job, const pl_job_entry *entry, pl_placement *placement, int64_t *sums) {
    const pl_spec *spec = entry->spec;
    const pl_source *source = &placement->source;
    bool is_old = pl_is_appended_to(job, source->input);
    placement->keeps_holes = source->has_holes && !is_old && pl_transform_keeps_holes(&placement->transform) &&
                             pl_same_fill(job->context, source->spec, spec, spec->type);
    sums[SPARSE_PLACEMENTS] += placement->keeps_holes && source->chunk_count;
    if (entry->method != PL_COPY_SOME)
        return;
    pl_spec room;
    bool starts_on_chunk = (placement->at - placement->taken.start) % spec->chunk[0] == 0;
    placement->copies = source->access == PL_BY_CHUNKS && !is_old && starts_on_chunk &&
                        pl_spec_shares_chunks(pl_placement_spec(placement, &room), spec);
    sums[ALIGNED_ROWS] += placement->copies ? pl_length(placement->taken) : 0;

    int64_t end = placement->at + pl_length(placement->taken);
    bool ends_on_chunk = end % spec->chunk[0] == 0 || end == entry->rows;
    bool is_padded = placement->taken.end > pl_placement_rows(placement);
    sums[MISFITS] += !ends_on_chunk || is_padded || !(placement->copies || is_old);
}

static bool chunks_fit_axes(const pl_job_entry *entry) {
    const pl_spec *spec = entry->spec;
    for (int axis = 0; axis < spec->rank; axis++)
        if (!(spec->unlimited >> axis & 1U) && spec->chunk[axis] > (axis ? spec->shape[axis] : entry->rows))
            return false;
    return true;
}

/* Plait cannot encode chunks under other filters than its own, so there all must fit. */
static bool is_worth_copying(const pl_job_entry *entry, const int64_t *sums) {
    if (entry->method != PL_COPY_SOME || !sums[ALIGNED_ROWS])
        return false;
    if (!pl_pipeline_is_native(&entry->spec->pipeline) && sums[MISFITS])
        return false;
    return pl_keeps_old_spec(entry) || (sums[ALIGNED_ROWS] >= entry->rows / 2 && chunks_fit_axes(entry));
}

static pl_method decide(pl_job *job, pl_job_entry *entry, const int64_t *sums) {
    if (is_worth_copying(entry, sums))
        return sums[MISFITS] ? PL_COPY_SOME : PL_COPY_ALL;
    entry->encoding.sparse = sums[SPARSE_PLACEMENTS] > 0;
    if (!pl_keeps_old_spec(entry))
        pl_choose_encoding(job->context, &job->arena, &entry->encoding, entry->rows, entry->spec);
    bool needs_hdf5 = entry->encoding.through_hdf5 || !pl_pipeline_is_native(&entry->spec->pipeline);
    return needs_hdf5 ? PL_THROUGH_HDF5 : PL_ENCODE;
}

plait_status pl_choose_methods(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *sums = pl_entry_vector(job, WIDTH);
    if (!sums)
        return pl_status(context);
    pl_job_entry *entries = job->entries.items;
    for (int64_t at = 0; at < count && pl_ok(context); at++) {
        pl_job_entry *entry = &entries[at];
        if (entry->kind != PL_DATASET)
            continue;
        entry->method = propose(job, entry);
        /* Ranks whose filter plugins differ could propose differently. */
        pl_match_int(context, entry->method);
        PL_EACH(placement, entry->placements)
            if (pl_length(placement->taken) && entry->method != PL_THROUGH_HDF5)
                weigh_placement(job, entry, placement, sums + WIDTH * at);
    }
    plait_status status = pl_agree(context);
    if (!status && !pl_allreduce(context, sums, WIDTH * count, MPI_SUM))
        for (int64_t at = 0; at < count && pl_ok(context); at++)
            if (entries[at].kind == PL_DATASET)
                entries[at].method = decide(job, &entries[at], sums + WIDTH * at);
    free(sums);
    return status;
}
