/* Choosing shuffle and effort from a sample of each dataset: the fastest encoder, unless the output would then be
 * larger than the inputs. */
#include "concat/move/values.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "core/tasks.h"

#include <libdeflate.h>
#include <string.h>

static const double TOLERATED_GROWTH = 1.03;
static const int64_t LARGEST_SAMPLED_BAND = PL_MIB;

enum {
    SHUFFLES,
    ESTIMATE, /* bytes of the whole dataset under the fastest encoder */
    STORED,   /* its bytes in the inputs */
    WIDTH
};

typedef struct sampler {
    pl_job *job;
    PL_LIST(int64_t) entries;
    int64_t *results;
} sampler;

static bool is_compressed(const pl_job_entry *entry) {
    if (entry->kind != PL_DATASET || entry->method == PL_THROUGH_HDF5)
        return false;
    const pl_pipeline *filters = &entry->spec->pipeline;
    bool gets_values = entry->rows > entry->old_rows && pl_spec_row_size(entry->spec);
    return gets_values && pl_pipeline_is_native(filters) && pl_pipeline_compresses(filters);
}

static bool needs_sample(const pl_job_entry *entry) {
    return is_compressed(entry) && entry->method != PL_COPY_ALL && !entry->encoding.is_key;
}

/* A row picked by the name, so that sampling spreads over the ranks and avoids the often idle start of a run. */
static int64_t sampled_row(const pl_job_entry *entry) {
    double fraction = libdeflate_crc32(1, entry->path, strlen(entry->path)) * 0x1p-32;
    return pl_min(entry->old_rows + (int64_t)(fraction * (double)(entry->rows - entry->old_rows)), entry->rows - 1);
}

/* Whole rows could need a whole input to be decoded, if its chunks are columns. */
static void narrow_to_one_chunk(const pl_job_entry *entry, pl_spec *sample) {
    int64_t row = sampled_row(entry);
    pl_range touching = pl_placements_touching(&entry->placements, (pl_range){row, row + 1});
    pl_spec room;
    const pl_spec *like =
        pl_length(touching) ? pl_placement_spec(&entry->placements.items[touching.start], &room) : NULL;
    if (!like || !like->chunk[0] || pl_spec_row_size(like) <= LARGEST_SAMPLED_BAND / like->chunk[0])
        return;
    for (int axis = 1; axis < pl_min(sample->rank, like->rank); axis++)
        sample->shape[axis] = pl_min(sample->shape[axis], like->chunk[axis]);
}

static void sample_box(const pl_job_entry *entry, pl_box *out) {
    pl_spec small = *entry->spec;
    /* A sample is encoded twice, so it must stay a small part of a small dataset. */
    int64_t size = pl_clamp(entry->rows * pl_spec_row_size(&small) / 16, PL_SAMPLE_SIZE / 4, PL_SAMPLE_SIZE);
    narrow_to_one_chunk(entry, &small);
    pl_choose_chunks(&small, -1, size, NULL);
    pl_spec_chunk_box(&small, 0, out);
    int64_t first = pl_max(entry->mine.start, entry->old_rows);
    out->count[0] = pl_min(out->count[0], entry->mine.end - first);
    out->start[0] = pl_min(sampled_row(entry), entry->mine.end - out->count[0]);
}

static void sample(void *state, int worker, int64_t task) {
    const sampler *all = state;
    pl_job *job = all->job;
    const pl_job_entry *entry = &job->entries.items[all->entries.items[task]];
    const pl_type *type = entry->spec->type;
    pl_coder *coder = pl_native_coder(pl_native_reader_of(job->box_reader, worker));
    pl_box box;
    sample_box(entry, &box);
    int64_t count = pl_box_volume(&box);
    void *values = coder ? pl_allocate(job->context, count, (size_t)type->size) : NULL;
    if (values)
        pl_fill_box(job, worker, entry, &box, values);
    if (pl_ok(job->context)) {
        pl_trial trial =
            pl_try_sample(job->context, coder, PL_EFFORT_FASTEST, !entry->encoding.no_shuffle, type, count, values);
        double whole = (double)(entry->rows - entry->old_rows) * (double)pl_spec_row_size(entry->spec);
        int64_t *results = all->results + WIDTH * all->entries.items[task];
        results[SHUFFLES] = trial.shuffles;
        results[ESTIMATE] = (int64_t)(whole * (double)trial.size / (double)(count * type->size));
    }
    free(values);
}

static bool sample_is_pinned(void *state, int64_t task) {
    const sampler *all = state;
    const pl_job_entry *entry = &all->job->entries.items[all->entries.items[task]];
    pl_box box;
    sample_box(entry, &box);
    return pl_rows_are_pinned(all->job, entry, pl_box_rows(&box));
}

static bool would_grow(const pl_job *job, const int64_t *results) {
    double estimate = 0, stored = 0;
    for (const int64_t *own = results; own < results + WIDTH * job->entries.count; own += WIDTH) {
        estimate += (double)(own[ESTIMATE] ? own[ESTIMATE] : own[STORED]);
        stored += (double)own[STORED];
    }
    return estimate > TOLERATED_GROWTH * stored;
}

/* A dataset whose chunks are copied keeps its filters, and if none is sampled the few chunks that are encoded beside
 * them get the inputs' level. */
static void apply(pl_job *job, const int64_t *results) {
    bool output_grows = would_grow(job, results);
    PL_EACH(entry, job->entries) {
        const int64_t *own = results + WIDTH * (entry - job->entries.items);
        if (!is_compressed(entry) || entry->encoding.is_key)
            continue;
        bool grows = output_grows && (double)own[ESTIMATE] > TOLERATED_GROWTH * (double)own[STORED];
        entry->encoding.needs_effort = grows || !own[ESTIMATE];
        entry->encoding.shuffles = own[SHUFFLES];
        if (entry->method == PL_ENCODE && !pl_keeps_old_spec(entry))
            pl_choose_encoding(job->context, &job->arena, &entry->encoding, entry->rows, entry->spec);
    }
}

plait_status pl_choose_encoders(pl_job *job) {
    plait_context *context = job->context;
    sampler all = {.job = job, .results = pl_entry_vector(job, WIDTH)};
    if (!all.results)
        return pl_status(context);
    for (int64_t at = 0; at < job->entries.count; at++) {
        const pl_job_entry *entry = &job->entries.items[at];
        int64_t row = needs_sample(entry) ? sampled_row(entry) : -1;
        all.results[WIDTH * at + STORED] = entry->stored_size;
        if (row >= entry->mine.start && row < entry->mine.end)
            (void)PL_PUSH(context, &all.entries, at);
    }
    pl_run_tasks(context, &(pl_tasks){&all, all.entries.count, sample, sample_is_pinned});
    if (!pl_agree(context) && !pl_allreduce(context, all.results, WIDTH * job->entries.count, MPI_SUM))
        apply(job, all.results);
    free(all.entries.items);
    free(all.results);
    return pl_agree(context);
}
