/* How each dataset is stored: its layout, fill value and filters, and whether the inputs' chunks are copied. */
#include "concat/storage.h"

#include "concat/gather.h"
#include "concat/growth.h"
#include "core/collective.h"
#include "table/store.h"

#include <string.h>

/* Smaller chunks compress poorly and cost more to index than to encode anew. */
static const int64_t LEAST_COPIED_CHUNK = 32 * PL_KIB;

enum {
    ALIGNED_ROWS, /* in pieces whose stored chunks fit */
    MISFITS,      /* pieces that have a chunk that does not */
    SPARSE_PIECES,
    WIDTH
};

static bool wants_contiguous(const pl_job *job, const pl_entry *entry) {
    const plait_concat_options *options = &job->options;
    const pl_form *form = entry->form;
    bool stays = entry->rule.action == PL_ONCE && entry->largest->layout != PL_CHUNKED && !(form->unlimited & 1U) &&
                 options->compression != PLAIT_COMPRESSION_GZIP;
    bool small = entry->rows * pl_form_row_size(form) < options->contiguous_below;
    return form->space != PL_SPACE_SIMPLE || stays || ((options->contiguous || small) && entry->rule.action != PL_KEY);
}

static bool may_copy(const pl_job *job, const pl_entry *entry) {
    const plait_concat_options *options = &job->options;
    const pl_form *like = entry->largest;
    const pl_pipeline *filters = &like->pipeline;
    if (job->selection || options->compression == PLAIT_COMPRESSION_NONE || options->level || options->chunk_size ||
        !entry->largest_size || like->layout != PL_CHUNKED || !pl_type_equal(like->type, entry->form->type) ||
        entry->rule.action > PL_STACK)
        return false;
    if (!pl_pipeline_is_native(filters))
        return options->compression == PLAIT_COMPRESSION_DEFAULT && pl_h5_reproduces_filters(job->context, like);
    return pl_pipeline_find(filters, PL_FILTER_DEFLATE) && pl_form_chunk_size(like) >= LEAST_COPIED_CHUNK &&
           (!entry->checksummed || pl_pipeline_find(filters, PL_FILTER_FLETCHER32));
}

/* What is there stays as it is stored, so it must be able to take the new rows. */
static void keep_held_form(pl_job *job, pl_entry *entry) {
    const pl_form *held = entry->held;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    bool grows = entry->rows > entry->held_rows, can_grow = held->layout == PL_CHUNKED && (held->unlimited & 1U);
    bool fits = pl_type_equal(held->type, entry->form->type) && pl_same_row_shape(held, entry->form);
    if (grows && (!entry->held_rows || !pl_form_row_size(held)) && !(can_grow && fits)) {
        entry->replaces = true;
        return;
    }
    if (grows && !can_grow)
        pl_refuse(job, 0, entry,
                  "cannot grow, as its first axis is not unlimited; give --once if it is kept once, or join it anew");
    else if (grows && !fits)
        pl_refuse(job, entry->variants.items[entry->variants.count - 1].input, entry,
                  "needs %s, and %s has %s; join them anew", pl_type_describe(entry->form->type, here),
                  job->output_path, pl_type_describe(held->type, there));
    *entry->form = *held;
    entry->settled = true;
    entry->copies = grows && held->pipeline.count && entry->rule.action <= PL_STACK;
}

static void propose(pl_job *job, pl_entry *entry) {
    pl_form *form = entry->form;
    entry->by_hdf5 = form->space != PL_SPACE_SIMPLE || !pl_type_is_flat(form->type);
    if (entry->held)
        keep_held_form(job, entry);
    if (entry->settled)
        return;
    pl_take_fill(job, form, entry->rule.action == PL_KEY ? NULL : entry->largest);
    form->pipeline = (pl_pipeline){0};
    memset(form->chunk, 0, sizeof form->chunk);
    form->layout = wants_contiguous(job, entry) ? PL_CONTIGUOUS : PL_CHUNKED;
    form->unlimited = form->layout == PL_CONTIGUOUS ? 0 : form->unlimited | (entry->rule.action != PL_ONCE);
    entry->settled = form->layout == PL_CONTIGUOUS;
    entry->copies = !entry->settled && !entry->by_hdf5 && may_copy(job, entry);
    if (entry->copies) {
        form->pipeline = entry->largest->pipeline;
        memcpy(form->chunk, entry->largest->chunk, sizeof form->chunk);
    }
}

static void weigh_pieces(pl_job *job, pl_entry *entry, int64_t *sums) {
    const pl_form *form = entry->form;
    PL_EACH(piece, entry->pieces) {
        if (!pl_length(piece->taken) || entry->by_hdf5)
            continue;
        piece->keeps_holes = piece->has_holes && !pl_piece_is_shifted(entry, piece) && !pl_is_held(job, piece->input) &&
                             pl_same_fill(job, piece->form, form, form->type);
        sums[SPARSE_PIECES] += piece->keeps_holes && piece->chunk_count;
        if (!entry->copies)
            continue;
        int64_t end = piece->at + pl_length(piece->taken);
        piece->copies = piece->access == PL_BY_CHUNKS && !pl_is_held(job, piece->input) &&
                        pl_form_shares_chunks(piece->form, form) &&
                        (piece->at - piece->taken.start) % form->chunk[0] == 0;
        sums[ALIGNED_ROWS] += piece->copies ? pl_length(piece->taken) : 0;
        bool whole = (end % form->chunk[0] == 0 || end == entry->rows) && piece->taken.end <= piece->rows;
        sums[MISFITS] += !whole || !(piece->copies || pl_is_held(job, piece->input));
    }
}

static bool chunks_fit_axes(const pl_entry *entry) {
    const pl_form *form = entry->form;
    for (int axis = 0; axis < form->rank; axis++)
        if (!(form->unlimited >> axis & 1U) && form->chunk[axis] > (axis ? form->shape[axis] : entry->rows))
            return false;
    return true;
}

static void choose_anew(pl_job *job, pl_entry *entry, bool sparse) {
    const plait_concat_options *options = &job->options;
    const pl_form *like = entry->largest;
    pl_form *form = entry->form;
    bool keeps = options->compression == PLAIT_COMPRESSION_DEFAULT;
    bool compressed =
        entry->compressed || (!entry->largest_size && pl_pipeline_find(&like->pipeline, PL_FILTER_DEFLATE));
    form->pipeline = (pl_pipeline){0};
    if (keeps ? compressed || options->level : options->compression == PLAIT_COMPRESSION_GZIP) {
        int level = options->level ? options->level : entry->by_hdf5 ? 4 : 1;
        pl_choose_gzip(job->context, &job->arena, form, level, false, entry->checksummed && !entry->by_hdf5);
    } else if (keeps && entry->checksummed && !entry->by_hdf5) {
        static const pl_filter CHECKSUM = {.id = PL_FILTER_FLETCHER32, .name = "fletcher32"};
        form->pipeline = (pl_pipeline){1, &CHECKSUM};
    }
    /* A key's pair of values stays in one chunk. */
    int64_t least = entry->rule.action == PL_KEY && options->chunk_size ? pl_form_row_size(form) : 0;
    pl_choose_chunks(form, entry->rows, pl_max(options->chunk_size, least), like->rank == form->rank ? like : NULL);
    /* Larger chunks than the inputs' would fill in their holes. */
    if (sparse && !options->chunk_size && like->layout == PL_CHUNKED)
        memcpy(form->chunk, like->chunk, sizeof form->chunk);
    for (int axis = 0; axis < form->rank; axis++)
        if (!(form->unlimited >> axis & 1U))
            form->chunk[axis] = pl_clamp(axis ? form->shape[axis] : entry->rows, 1, form->chunk[axis]);
}

static void decide(pl_job *job, pl_entry *entry, const int64_t *sums) {
    bool native = pl_pipeline_is_native(&entry->form->pipeline);
    if (!entry->settled)
        entry->copies &= (native ? sums[ALIGNED_ROWS] >= entry->rows / 2 : !sums[MISFITS]) && chunks_fit_axes(entry);
    entry->settled |= entry->copies;
    entry->all_copied = entry->copies && !sums[MISFITS];
    entry->copies &= sums[ALIGNED_ROWS] > 0;
    entry->by_hdf5 |= entry->settled && !native && !entry->all_copied;
    if (!entry->settled)
        choose_anew(job, entry, sums[SPARSE_PIECES] > 0);
}

plait_status pl_choose_storage(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->catalog.entries.count, *sums = pl_entry_vector(job, WIDTH);
    if (!sums)
        return pl_status(context);
    pl_entry *entries = job->catalog.entries.items;
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (entries[at].kind == PL_DATASET) {
            propose(job, &entries[at]);
            weigh_pieces(job, &entries[at], sums + WIDTH * at);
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
