/* Choosing shuffle and effort from a sample of each dataset: the fastest encoder, unless the output would then be
 * larger than the inputs. */
#include "concat/move/source.h"
#include "concat/plan/method.h"
#include "core/collective.h"
#include "core/tasks.h"
#include "dataset/store/store.h"

#include <libdeflate.h>
#include <string.h>

static const double TOLERATED_GROWTH = 1.03;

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

static bool is_encoded(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && !entry->by_hdf5 && entry->rows > entry->old_rows &&
           pl_spec_row_size(entry->spec) && pl_pipeline_find(&entry->spec->pipeline, PL_FILTER_DEFLATE);
}

/* A row picked by the name, so that sampling spreads over the ranks and avoids the often idle start of a run. */
static int64_t sampled_row(const pl_job_entry *entry) {
    double fraction = libdeflate_crc32(1, entry->path, strlen(entry->path)) * 0x1p-32;
    return pl_min(entry->old_rows + (int64_t)(fraction * (double)(entry->rows - entry->old_rows)), entry->rows - 1);
}

static void sample_box(const pl_job_entry *entry, pl_box *out) {
    pl_spec small = *entry->spec;
    /* A sample is encoded twice, so it must stay a small part of a small dataset. */
    int64_t size = pl_clamp(entry->rows * pl_spec_row_size(&small) / 16, PL_SAMPLE_SIZE / 4, PL_SAMPLE_SIZE);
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
    int64_t *results = all->results + WIDTH * all->entries.items[task], size = entry->spec->type->size, stored = 0;
    pl_codec *codec = pl_native_codec(pl_native_reader_of(job->box_reader, worker));
    pl_box box;
    sample_box(entry, &box);
    int64_t count = pl_box_volume(&box);
    void *values = codec ? pl_allocate(job->context, count, (size_t)size) : NULL;
    if (values)
        pl_fill_box(job, worker, entry, &box, values);
    if (pl_ok(job->context)) {
        bool plain = job->options.no_shuffle;
        results[SHUFFLES] = pl_try_shuffle(job->context, codec, PL_EFFORT_FASTEST, values, plain ? count * size : count,
                                           plain ? 1 : size, &stored);
        double whole = (double)(entry->rows - entry->old_rows) * (double)pl_spec_row_size(entry->spec);
        results[ESTIMATE] = (int64_t)(whole * (double)stored / (double)(count * size));
    }
    free(values);
}

static bool sample_is_pinned(void *state, int64_t task) {
    const sampler *all = state;
    const pl_job_entry *entry = &all->job->entries.items[all->entries.items[task]];
    pl_box box;
    sample_box(entry, &box);
    return pl_rows_are_pinned(all->job, entry, (pl_range){box.start[0], box.start[0] + box.count[0]});
}

static int input_level(const pl_job_entry *entry) {
    const pl_filter *deflate = pl_pipeline_find(&entry->seen->largest->pipeline, PL_FILTER_DEFLATE);
    return deflate && deflate->value_count ? (int)pl_clamp(deflate->values[0], 1, 9) : 6;
}

/* A dataset whose chunks are copied keeps its filters, and the few chunks encoded beside them get the inputs' level. */
static void apply(pl_job *job, const int64_t *results) {
    double estimate = 0, stored = 0;
    PL_EACH(entry, job->entries) {
        const int64_t *own = results + WIDTH * (entry - job->entries.items);
        estimate += (double)(own[ESTIMATE] && !pl_action_of(entry)->is_derived ? own[ESTIMATE] : own[STORED]);
        stored += (double)own[STORED];
    }
    PL_EACH(entry, job->entries) {
        const int64_t *own = results + WIDTH * (entry - job->entries.items);
        if (!is_encoded(entry))
            continue;
        bool grows =
            estimate > TOLERATED_GROWTH * stored && (double)own[ESTIMATE] > TOLERATED_GROWTH * (double)own[STORED];
        entry->effort = job->options.level                                              ? job->options.level
                        : (grows && !pl_action_of(entry)->is_derived) || !own[ESTIMATE] ? input_level(entry)
                                                                                        : PL_EFFORT_FASTEST;
        if (!entry->settled)
            pl_choose_gzip(job->context, &job->arena, entry->spec, entry->effort, own[SHUFFLES],
                           entry->seen->checksummed);
    }
}

plait_status pl_choose_encoders(pl_job *job) {
    plait_context *context = job->context;
    sampler all = {.job = job, .results = pl_entry_vector(job, WIDTH)};
    if (!all.results)
        return pl_status(context);
    for (int64_t at = 0; at < job->entries.count; at++) {
        const pl_job_entry *entry = &job->entries.items[at];
        int64_t row = is_encoded(entry) && !entry->all_copied ? sampled_row(entry) : -1;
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
