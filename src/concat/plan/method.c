/* Choosing each dataset's method: whether the inputs' chunks are copied, encoded anew or written through HDF5. Every
 * rank proposes one, weighs its own placements against it, and decides by the sums. */
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "dataset/fill.h"
#include "type/heap.h"

#include <string.h>

/* Smaller chunks compress poorly and cost more to index than to encode anew. */
static const int64_t LEAST_COPIED_CHUNK = 32 * PL_KIB;
static const int64_t SPARSE_RATIO = 8;

enum {
    ALIGNED_VALUES, /* in placements whose stored chunks fit */
    MISFITS,        /* placements that have a chunk that does not */
    SPARSE_PLACEMENTS,
    WIDTH
};

/* HDF5 does not tell bitshuffle the size of variable-length values, so it cannot have them. */
static bool can_keep_codec(const pl_job_entry *entry) {
    bool has_bitshuffle = pl_pipeline_find(&entry->seen->largest->pipeline, PL_FILTER_BITSHUFFLE);
    return !entry->seen->codecs_differ && (pl_type_is_flat(entry->spec->type) || !has_bitshuffle);
}

static pl_encoding encoding_of(const pl_job *job, const pl_job_entry *entry) {
    const plait_concat_options *options = &job->options;
    const pl_entry *seen = entry->seen;
    bool is_fixed = !pl_action_of(entry)->grows && !(entry->spec->unlimited & 1U);
    bool is_mapped = entry->stays_contiguous && !options->chunk_size;
    bool stays_contiguous =
        (is_fixed || is_mapped) && seen->largest->layout != PL_CHUNKED && !pl_names_codec(options->compression);
    return (pl_encoding){.compression = options->compression,
                         .level = options->level,
                         .chunk_size = options->chunk_size,
                         .contiguous_below = entry->stays_unlimited ? 0 : options->contiguous_below,
                         .contiguous = (options->contiguous || stays_contiguous) && !entry->stays_unlimited,
                         .no_shuffle = options->no_shuffle,
                         .like = seen->largest,
                         .like_rows = seen->largest_size / pl_max(pl_spec_row_size(seen->largest), 1),
                         .joined_axes = pl_joined_axes(entry),
                         .compressed = pl_entry_is_compressed(seen),
                         .checksummed = seen->checksummed && pl_type_is_flat(entry->spec->type),
                         .shares_codec = can_keep_codec(entry),
                         .is_key = pl_action_of(entry)->is_derived,
                         .shuffles = pl_type_uses_heap(entry->spec->type),
                         .through_hdf5 = !pl_can_store(&(pl_spec){entry->spec->type, .space = entry->spec->space})};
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
    return pl_keeps_codec(wishes) && pl_filters_fit(like) && pl_spec_chunk_size(like) >= LEAST_COPIED_CHUNK &&
           !loses_checksum;
}

static int64_t first_input_of_other_type(const pl_job_entry *entry, const pl_type *type) {
    PL_EACH(variant, entry->seen->variants)
        if (!pl_type_equal(variant->spec->type, type))
            return variant->input;
    return PL_NONE;
}

/* What is there stays as it is stored, so it must be able to take the new values, unless it is empty. */
static void check_old_spec(pl_job *job, pl_job_entry *entry) {
    const pl_spec *old = entry->old_spec, *spec = entry->spec;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    bool was_empty = !entry->old_rows || !pl_spec_row_size(old);
    bool can_grow = old->layout == PL_CHUNKED && old->unlimited >> entry->axis & 1U;
    bool has_type = pl_type_equal(old->type, spec->type);
    pl_variant before = {old, .rows = entry->old_rows}, after = {spec, .rows = entry->rows};
    bool has_shape = !(pl_differing_axes(&before, &after) & ~(1U << entry->axis));
    bool stays = !pl_is_longer_than_old(entry) && (has_shape || !entry->seen->largest_size);
    if (stays || (can_grow && has_type && has_shape))
        return;
    if (was_empty)
        entry->replaces = true;
    else if (!has_shape)
        pl_refuse(job, 0, entry, PL_GROWS_ALONG_ONE_AXIS, pl_shape_text(old, entry->old_rows, here),
                  pl_shape_text(spec, entry->rows, there));
    else if (!can_grow && pl_is_joined_by_rows(entry))
        pl_refuse(job, 0, entry,
                  "cannot grow, as its first axis is not unlimited; give --once if it is kept once, or join it anew");
    else if (!can_grow)
        pl_refuse(job, 0, entry, "cannot grow, as its axis %d is not unlimited; join the files anew", entry->axis);
    else
        pl_refuse(job, first_input_of_other_type(entry, old->type), entry, "needs %s, and %s has %s; join them anew",
                  pl_type_describe(spec->type, here), job->output_path, pl_type_describe(old->type, there));
}

/* The scan has located only its last rows. */
static void replace_old_dataset(pl_job *job, pl_job_entry *entry) {
    entry->replaces = true;
    PL_EACH(placement, entry->placements)
        if (placement->source.input == 0 && pl_source_is_in_file(&placement->source))
            pl_locate_all_rows(job, &placement->source);
}

/* Gives the entry a spec, and returns the method to try with it. */
static pl_method propose(pl_job *job, pl_job_entry *entry) {
    pl_spec *spec = entry->spec;
    entry->encoding = encoding_of(job, entry);
    if (entry->old_spec && entry->rewrites)
        replace_old_dataset(job, entry);
    else if (entry->old_spec)
        check_old_spec(job, entry);
    if (pl_keeps_old_spec(entry)) {
        int64_t length = pl_max(pl_entry_length(entry, entry->axis), pl_old_length(entry));
        *spec = *entry->old_spec;
        pl_entry_set_length(entry, entry->axis, length);
    } else {
        pl_take_fill(job->context, &job->arena, spec, entry->encoding.is_key ? NULL : pl_fill_giver(entry));
        pl_choose_encoding(job->context, &job->arena, &entry->encoding, entry->rows, spec);
    }
    if (!pl_can_store(spec))
        return PL_THROUGH_HDF5;
    if (!pl_type_is_flat(spec->type))
        return PL_ENCODE;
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

/* Whether no chunk of the output is partly in the box. */
static bool is_whole_chunks(const pl_job_entry *entry, const pl_box *box) {
    for (int axis = 0; axis < box->rank; axis++) {
        pl_range range = pl_box_range(box, axis);
        int64_t chunk = entry->spec->chunk[axis];
        if (range.start % chunk || (range.end % chunk && range.end != pl_entry_length(entry, axis)))
            return false;
    }
    return true;
}

static bool is_padded(const pl_placement *placement, const pl_box *placed) {
    pl_box part, stored;
    pl_placement_to_source(placement, placed, &part);
    pl_spec_box(placement->source.spec, placement->source.rows, &stored);
    return !pl_box_contains(&stored, &part);
}

/* In a file that is open only for reading, HDF5 cannot read a hole under a variable-length fill value. So those are
 * written out, unless that would take far more than the input did. */
static bool may_leave_holes(const pl_spec *spec, const pl_source *source) {
    if (!spec->fill || pl_type_is_flat(spec->type))
        return true;
    int64_t size = source->rows * pl_spec_row_size(source->spec);
    int64_t written = source->access == PL_BY_CHUNKS ? source->chunk_count * pl_spec_chunk_size(source->spec) : 0;
    return pl_source_is_in_file(source) && size >= PL_MIB && size / SPARSE_RATIO >= written;
}

static void weigh_placement(pl_job *job, const pl_job_entry *entry, pl_placement *placement, int64_t *sums) {
    const pl_spec *spec = entry->spec;
    const pl_source *source = &placement->source;
    pl_box placed;
    pl_entry_box(entry, &placed);
    if (!pl_placement_clip(placement, &placed, &placed))
        return;
    bool is_old = pl_is_appended_to(job, source->input) && pl_source_is_in_file(source);
    placement->keeps_holes = source->has_holes && !is_old && spec->layout == PL_CHUNKED &&
                             pl_placement_keeps_holes(placement) && may_leave_holes(spec, source) &&
                             pl_same_fill(job->context, source->spec, spec, spec->type);
    sums[SPARSE_PLACEMENTS] += placement->keeps_holes && source->chunk_count;
    if (entry->method != PL_COPY_SOME)
        return;
    placement->copies = source->access == PL_BY_CHUNKS && (!is_old || entry->replaces) && !placement->changes &&
                        pl_placement_shares_chunks(placement, spec);
    bool is_hole = placement->keeps_holes && !pl_source_is_in_file(source);
    sums[ALIGNED_VALUES] += placement->copies || is_hole ? pl_box_volume(&placed) : 0;
    bool needs_no_encoding =
        is_hole || ((placement->copies || (is_old && !entry->replaces)) && !is_padded(placement, &placed));
    sums[MISFITS] += !needs_no_encoding || !is_whole_chunks(entry, &placed);
}

static bool chunks_fit_axes(const pl_job_entry *entry) {
    const pl_spec *spec = entry->spec;
    for (int axis = 0; axis < spec->rank; axis++)
        if (!(spec->unlimited >> axis & 1U) && spec->chunk[axis] > pl_entry_length(entry, axis))
            return false;
    return true;
}

/* Plait cannot encode chunks under other filters than its own, so there all must fit. */
static bool is_worth_copying(const pl_job_entry *entry, const int64_t *sums) {
    if (entry->method != PL_COPY_SOME || !sums[ALIGNED_VALUES])
        return false;
    if (!pl_pipeline_is_native(&entry->spec->pipeline) && sums[MISFITS])
        return false;
    int64_t length = pl_entry_length(entry, entry->axis), count = entry->rows * pl_spec_row_elements(entry->spec);
    int64_t half = length > 1 ? length / 2 * (count / length) : count / 2;
    bool is_mostly_aligned = sums[ALIGNED_VALUES] >= half;
    return pl_keeps_old_spec(entry) || (is_mostly_aligned && chunks_fit_axes(entry));
}

static pl_method decide(pl_job *job, pl_job_entry *entry, const int64_t *sums) {
    if (is_worth_copying(entry, sums))
        return sums[MISFITS] ? PL_COPY_SOME : PL_COPY_ALL;
    entry->encoding.sparse = sums[SPARSE_PLACEMENTS] > 0;
    if (!pl_keeps_old_spec(entry))
        pl_choose_encoding(job->context, &job->arena, &entry->encoding, entry->rows, entry->spec);
    bool needs_hdf5 = !pl_can_store(entry->spec) || !pl_pipeline_is_native(&entry->spec->pipeline);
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
            if (entry->method != PL_THROUGH_HDF5)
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
