/* How each dataset is stored: its layout, fill value and filters, and whether the inputs' chunks are copied. */
#include "concat/plan/method.h"

#include "concat/move/gather.h"
#include "concat/plan/growth.h"
#include "core/collective.h"
#include "dataset/store/store.h"

#include <string.h>

/* Smaller chunks compress poorly and cost more to index than to encode anew. */
static const int64_t LEAST_COPIED_CHUNK = 32 * PL_KIB;

enum {
    ALIGNED_ROWS, /* in placements whose stored chunks fit */
    MISFITS,      /* placements that have a chunk that does not */
    SPARSE_PLACEMENTS,
    WIDTH
};

static bool wants_contiguous(const pl_job *job, const pl_job_entry *entry) {
    const plait_concat_options *options = &job->options;
    const pl_spec *spec = entry->spec;
    bool stays = !pl_action_of(entry)->grows && entry->seen->largest->layout != PL_CHUNKED && !(spec->unlimited & 1U) &&
                 options->compression != PLAIT_COMPRESSION_GZIP;
    bool small = entry->rows * pl_spec_row_size(spec) < options->contiguous_below;
    return spec->space != PL_SPACE_SIMPLE || stays ||
           ((options->contiguous || small) && !pl_action_of(entry)->is_derived);
}

static bool may_copy(const pl_job *job, const pl_job_entry *entry) {
    const plait_concat_options *options = &job->options;
    const pl_spec *like = entry->seen->largest;
    const pl_pipeline *filters = &like->pipeline;
    if (job->selection || options->compression == PLAIT_COMPRESSION_NONE || options->level || options->chunk_size ||
        !entry->seen->largest_size || like->layout != PL_CHUNKED || !pl_type_equal(like->type, entry->spec->type) ||
        pl_action_of(entry)->changes_values)
        return false;
    if (!pl_pipeline_is_native(filters))
        return options->compression == PLAIT_COMPRESSION_DEFAULT && pl_h5_reproduces_filters(job->context, like);
    return pl_pipeline_find(filters, PL_FILTER_DEFLATE) && pl_spec_chunk_size(like) >= LEAST_COPIED_CHUNK &&
           (!entry->seen->checksummed || pl_pipeline_find(filters, PL_FILTER_FLETCHER32));
}

/* What is there stays as it is stored, so it must be able to take the new rows. */
static void keep_old_spec(pl_job *job, pl_job_entry *entry) {
    const pl_spec *held = entry->old_spec;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    bool grows = entry->rows > entry->old_rows, can_grow = held->layout == PL_CHUNKED && (held->unlimited & 1U);
    bool fits = pl_type_equal(held->type, entry->spec->type) && pl_same_row_shape(held, entry->spec);
    if (grows && (!entry->old_rows || !pl_spec_row_size(held)) && !(can_grow && fits)) {
        entry->replaces = true;
        return;
    }
    if (grows && !can_grow)
        pl_refuse(job, 0, entry,
                  "cannot grow, as its first axis is not unlimited; give --once if it is kept once, or join it anew");
    else if (grows && !fits)
        pl_refuse(job, entry->seen->variants.items[entry->seen->variants.count - 1].input, entry,
                  "needs %s, and %s has %s; join them anew", pl_type_describe(entry->spec->type, here),
                  job->output_path, pl_type_describe(held->type, there));
    *entry->spec = *held;
    entry->settled = true;
    entry->copies = grows && held->pipeline.count && !pl_action_of(entry)->changes_values;
}

static void propose(pl_job *job, pl_job_entry *entry) {
    pl_spec *spec = entry->spec;
    entry->by_hdf5 = spec->space != PL_SPACE_SIMPLE || !pl_type_is_flat(spec->type);
    if (entry->old_spec)
        keep_old_spec(job, entry);
    if (entry->settled)
        return;
    pl_take_fill(job->context, &job->arena, spec, pl_action_of(entry)->is_derived ? NULL : entry->seen->largest);
    spec->pipeline = (pl_pipeline){0};
    memset(spec->chunk, 0, sizeof spec->chunk);
    spec->layout = wants_contiguous(job, entry) ? PL_CONTIGUOUS : PL_CHUNKED;
    spec->unlimited = spec->layout == PL_CONTIGUOUS ? 0 : spec->unlimited | pl_action_of(entry)->grows;
    entry->settled = spec->layout == PL_CONTIGUOUS;
    entry->copies = !entry->settled && !entry->by_hdf5 && may_copy(job, entry);
    if (entry->copies) {
        spec->pipeline = entry->seen->largest->pipeline;
        memcpy(spec->chunk, entry->seen->largest->chunk, sizeof spec->chunk);
    }
}

static void weigh_placements(pl_job *job, pl_job_entry *entry, int64_t *sums) {
    const pl_spec *spec = entry->spec;
    PL_EACH(placement, entry->placements) {
        if (!pl_length(placement->taken) || entry->by_hdf5)
            continue;
        placement->keeps_holes = placement->source.has_holes && !pl_placement_is_shifted(entry, placement) &&
                                 !pl_is_appended_to(job, placement->source.input) &&
                                 pl_same_fill(job->context, placement->source.spec, spec, spec->type);
        sums[SPARSE_PLACEMENTS] += placement->keeps_holes && placement->source.chunk_count;
        if (!entry->copies)
            continue;
        int64_t end = placement->at + pl_length(placement->taken);
        placement->copies = placement->source.access == PL_BY_CHUNKS &&
                            !pl_is_appended_to(job, placement->source.input) &&
                            pl_spec_shares_chunks(placement->source.spec, spec) &&
                            (placement->at - placement->taken.start) % spec->chunk[0] == 0;
        sums[ALIGNED_ROWS] += placement->copies ? pl_length(placement->taken) : 0;
        bool whole =
            (end % spec->chunk[0] == 0 || end == entry->rows) && placement->taken.end <= placement->source.rows;
        sums[MISFITS] += !whole || !(placement->copies || pl_is_appended_to(job, placement->source.input));
    }
}

static bool chunks_fit_axes(const pl_job_entry *entry) {
    const pl_spec *spec = entry->spec;
    for (int axis = 0; axis < spec->rank; axis++)
        if (!(spec->unlimited >> axis & 1U) && spec->chunk[axis] > (axis ? spec->shape[axis] : entry->rows))
            return false;
    return true;
}

static void choose_anew(pl_job *job, pl_job_entry *entry, bool sparse) {
    const plait_concat_options *options = &job->options;
    const pl_spec *like = entry->seen->largest;
    pl_spec *spec = entry->spec;
    bool keeps = options->compression == PLAIT_COMPRESSION_DEFAULT;
    bool compressed =
        entry->seen->compressed || (!entry->seen->largest_size && pl_pipeline_find(&like->pipeline, PL_FILTER_DEFLATE));
    spec->pipeline = (pl_pipeline){0};
    if (keeps ? compressed || options->level : options->compression == PLAIT_COMPRESSION_GZIP) {
        int level = options->level ? options->level : entry->by_hdf5 ? 4 : 1;
        pl_choose_gzip(job->context, &job->arena, spec, level, false, entry->seen->checksummed && !entry->by_hdf5);
    } else if (keeps && entry->seen->checksummed && !entry->by_hdf5) {
        static const pl_filter CHECKSUM = {.id = PL_FILTER_FLETCHER32, .name = "fletcher32"};
        spec->pipeline = (pl_pipeline){1, &CHECKSUM};
    }
    /* A key's pair of values stays in one chunk. */
    int64_t least = pl_action_of(entry)->is_derived && options->chunk_size ? pl_spec_row_size(spec) : 0;
    pl_choose_chunks(spec, entry->rows, pl_max(options->chunk_size, least), like->rank == spec->rank ? like : NULL);
    /* Larger chunks than the inputs' would fill in their holes. */
    if (sparse && !options->chunk_size && like->layout == PL_CHUNKED)
        memcpy(spec->chunk, like->chunk, sizeof spec->chunk);
    for (int axis = 0; axis < spec->rank; axis++)
        if (!(spec->unlimited >> axis & 1U))
            spec->chunk[axis] = pl_clamp(axis ? spec->shape[axis] : entry->rows, 1, spec->chunk[axis]);
}

static void decide(pl_job *job, pl_job_entry *entry, const int64_t *sums) {
    bool native = pl_pipeline_is_native(&entry->spec->pipeline);
    if (!entry->settled)
        entry->copies &= (native ? sums[ALIGNED_ROWS] >= entry->rows / 2 : !sums[MISFITS]) && chunks_fit_axes(entry);
    entry->settled |= entry->copies;
    entry->all_copied = entry->copies && !sums[MISFITS];
    entry->copies &= sums[ALIGNED_ROWS] > 0;
    entry->by_hdf5 |= entry->settled && !native && !entry->all_copied;
    if (!entry->settled)
        choose_anew(job, entry, sums[SPARSE_PLACEMENTS] > 0);
}

plait_status pl_choose_storage(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *sums = pl_entry_vector(job, WIDTH);
    if (!sums)
        return pl_status(context);
    pl_job_entry *entries = job->entries.items;
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (entries[at].kind == PL_DATASET) {
            propose(job, &entries[at]);
            weigh_placements(job, &entries[at], sums + WIDTH * at);
        }
    /* Ranks whose filter plugins differ could decide differently. */
    for (int64_t at = 0; at < count; at++)
        pl_match_int(context, entries[at].copies);
    if (!pl_agree(context) && !pl_allreduce(context, sums, WIDTH * count, MPI_SUM)) {
        for (int64_t at = 0; at < count && pl_ok(context); at++)
            if (entries[at].kind == PL_DATASET)
                decide(job, &entries[at], sums + WIDTH * at);
        if (!job->options.append || !pl_prepare_growth(job))
            pl_choose_encoders(job);
    }
    free(sums);
    return pl_status(context);
}
