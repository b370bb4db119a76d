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

typedef struct sample_site {
    int64_t entry;
    double fraction;
} sample_site;

typedef struct sampler {
    pl_job *job;
    PL_LIST(sample_site) sites; /* this rank's */
    int64_t *results;
} sampler;

static bool is_compressed(const pl_job_entry *entry) {
    if (entry->kind != PL_DATASET || entry->method == PL_THROUGH_HDF5 || !pl_type_is_flat(entry->spec->type))
        return false;
    const pl_pipeline *filters = &entry->spec->pipeline;
    return pl_gains_values(entry) && pl_pipeline_is_native(filters) && pl_pipeline_compresses(filters);
}

static bool needs_sample(const pl_job_entry *entry) {
    return is_compressed(entry) && entry->method != PL_COPY_ALL && !entry->encoding.is_key;
}

/* The part of the dataset that the job adds. */
static void new_box(const pl_job_entry *entry, pl_box *out) {
    int64_t start = entry->replaces ? 0 : pl_old_length(entry);
    pl_entry_box(entry, out);
    pl_box_set_range(out, entry->axis, (pl_range){start, pl_entry_length(entry, entry->axis)});
}

/* Rows are sampled at a `fraction` of their number. Any other point is picked by the name. Both spread the samples over
 * the ranks. */
static void sampled_point(const pl_job_entry *entry, double fraction, pl_box *out) {
    uint32_t hash = 1;
    new_box(entry, out);
    for (int axis = 0; axis < out->rank; axis++) {
        hash = libdeflate_crc32(hash, entry->path, strlen(entry->path));
        if (!pl_is_joined_by_rows(entry))
            fraction = hash * 0x1p-32;
        else if (axis > 0)
            fraction = 0;
        out->start[axis] += pl_min((int64_t)(fraction * (double)out->count[axis]), out->count[axis] - 1);
        out->count[axis] = 1;
    }
}

/* NULL if the point is another rank's. A gap among tiles would say nothing of their values, so a tile of the same rank
 * stands in for it. */
static const pl_placement *sampled_placement(const pl_job_entry *entry, double fraction, pl_box *point) {
    pl_box part;
    sampled_point(entry, fraction, point);
    const pl_placement *found = pl_next_placement(&entry->placements, point, &(int64_t){0}, &part);
    if (!found || !found->tile || pl_source_is_in_file(&found->source))
        return found;
    new_box(entry, &part);
    PL_EACH(tile, entry->placements)
        if (pl_source_is_in_file(&tile->source) && pl_placement_clip(tile, &part, point))
            return tile;
    return NULL;
}

/* Gives a small box at the sampled point, which this rank supplies. False if the point is another's. */
static bool sample_box(const pl_job_entry *entry, double fraction, pl_box *out) {
    pl_box point, supplied;
    const pl_placement *placement = sampled_placement(entry, fraction, &point);
    if (!placement)
        return false;
    new_box(entry, out);
    if (placement->tile)
        pl_placement_clip(placement, out, &supplied);
    else
        pl_placements_bounds(&entry->placements, out, &supplied);

    pl_spec small = *entry->spec, room;
    const pl_spec *like = pl_placement_spec(placement, &room);
    /* Whole rows could need a whole input to be decoded, if its chunks are columns. */
    bool is_wide = like->chunk[0] && pl_spec_row_size(like) > LARGEST_SAMPLED_BAND / like->chunk[0];
    for (int axis = 1; axis < small.rank; axis++)
        small.shape[axis] = is_wide ? pl_min(supplied.count[axis], like->chunk[axis]) : supplied.count[axis];
    /* A sample is encoded twice, so it must stay a small part of a small dataset. */
    int64_t size = pl_clamp(entry->rows * pl_spec_row_size(entry->spec) / 16, PL_SAMPLE_SIZE / 4, PL_SAMPLE_SIZE);
    pl_choose_chunks(&small, -1, size, NULL);
    for (int axis = 0; axis < small.rank; axis++) {
        out->count[axis] = pl_min(small.chunk[axis], supplied.count[axis]);
        out->start[axis] = pl_min(point.start[axis], pl_box_range(&supplied, axis).end - out->count[axis]);
    }
    return true;
}

static void sample(void *state, int worker, int64_t task) {
    const sampler *all = state;
    pl_job *job = all->job;
    const sample_site *site = &all->sites.items[task];
    const pl_job_entry *entry = &job->entries.items[site->entry];
    const pl_type *type = entry->spec->type;
    pl_coder *coder = pl_native_coder(pl_native_reader_of(job->box_reader, worker));
    pl_box box;
    sample_box(entry, site->fraction, &box);
    int64_t count = pl_box_volume(&box);
    void *values = coder ? pl_allocate(job->context, count, (size_t)type->size) : NULL;
    if (values)
        pl_fill_box(job, worker, entry, &box, NULL, values);
    if (pl_ok(job->context)) {
        pl_trial trial = pl_try_sample(job->context, coder, PL_EFFORT_FASTEST, !entry->encoding.no_shuffle, entry->spec,
                                       count, values);
        pl_box added;
        new_box(entry, &added);
        int64_t *results = all->results + WIDTH * site->entry;
        results[SHUFFLES] = trial.shuffles;
        results[ESTIMATE] = (int64_t)((double)pl_box_volume(&added) * (double)trial.size / (double)count);
    }
    free(values);
}

static bool sample_is_pinned(void *state, int64_t task) {
    const sampler *all = state;
    const sample_site *site = &all->sites.items[task];
    const pl_job_entry *entry = &all->job->entries.items[site->entry];
    pl_box box;
    sample_box(entry, site->fraction, &box);
    return pl_box_is_pinned(all->job, entry, &box);
}

static double sampled_size(const pl_job_entry *entry) {
    return needs_sample(entry) ? (double)entry->rows * (double)pl_spec_row_size(entry->spec) : 0;
}

/* A dataset is sampled as far into its rows as its middle lies among the bytes of all. So neighbours are sampled in the
 * same input, by few reads, and none that matters at the often idle start of a run. */
static void list_sites(sampler *all) {
    pl_job *job = all->job;
    double total = 0, before = 0;
    PL_EACH(entry, job->entries)
        total += sampled_size(entry);
    PL_EACH(entry, job->entries) {
        double size = sampled_size(entry);
        if (size <= 0)
            continue;
        sample_site site = {entry - job->entries.items, (before + size / 2) / total};
        pl_box box;
        if (sample_box(entry, site.fraction, &box))
            (void)PL_PUSH(job->context, &all->sites, site);
        before += size;
    }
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
    for (int64_t at = 0; at < job->entries.count; at++)
        all.results[WIDTH * at + STORED] = job->entries.items[at].stored_size;
    list_sites(&all);
    pl_run_tasks(context, &(pl_tasks){&all, all.sites.count, sample, sample_is_pinned});
    if (!pl_agree(context) && !pl_allreduce(context, all.results, WIDTH * job->entries.count, MPI_SUM))
        apply(job, all.results);
    free(all.sites.items);
    free(all.results);
    return pl_agree(context);
}
