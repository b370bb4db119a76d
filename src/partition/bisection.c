/* Recursive coordinate bisection of weighted points, in parallel, a whole level of the tree at a time.
 *
 * Points never move: ranks sum histograms to close in on each region's weighted median. Coordinates and weights are
 * handled as integers, so the sums are exact and the cuts do not depend on the rank count. */
#include "core/collective.h"
#include "partition/partition.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    BINS = 32,
    BOUNDS = 2 * PL_MOST_DIMENSIONS
};

typedef struct region {
    int32_t node;
    int first, parts; /* its owners; a region with fewer than two is finished */
    int axis;
    int64_t low, high; /* the keys between which the median is known to lie */
    int64_t below;     /* the weight under `low` */
    int64_t within;    /* the weight from `low` to `high` */
    int64_t wanted;    /* the weight that belongs on the lower side */
} region;

typedef struct bisection {
    plait_context *context;
    plait_partition *partition;
    int dimensions;
    int64_t count;
    const double *points;
    int64_t *weights;
    int32_t *homes; /* each point's region; region r splits into 2r and 2r + 1 */
    region *regions;
    int64_t region_count;
    int64_t *histograms; /* BINS numbers for each region */
} bisection;

/* An integer that sorts as the finite `value` does, with both zeros alike. */
static int64_t key_of(double value) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

static double value_of(int64_t key) {
    int64_t bits = key < 0 ? -key : key;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return key < 0 ? -value : value;
}

static void check_points(bisection *job, const double *weights) {
    for (int64_t i = 0; i < job->count && pl_ok(job->context); i++) {
        bool sound = !weights || (isfinite(weights[i]) && weights[i] >= 0);
        for (int axis = 0; axis < job->dimensions; axis++)
            sound = sound && isfinite(job->points[i * job->dimensions + axis]);
        if (!sound)
            pl_fail(job->context, PLAIT_ERROR_DATA,
                    "point %" PRId64 " of rank %d needs finite coordinates, and a finite weight that is not negative",
                    i, job->context->rank);
    }
}

/* Scales the weights as finely as lets their sum over all ranks fit. If all are zero, they count alike. */
static void scale_weights(bisection *job, const double *weights) {
    int64_t total = job->count, heaviest = 0;
    for (int64_t i = 0; i < job->count; i++)
        heaviest = pl_max(heaviest, key_of(weights ? weights[i] : 1));
    pl_allreduce(job->context, &total, 1, MPI_SUM);
    pl_allreduce(job->context, &heaviest, 1, MPI_MAX);
    double scale = ldexp(1, 60 - ilogb((double)total + 1));
    for (int64_t i = 0; i < job->count; i++)
        job->weights[i] = heaviest ? llround((weights ? weights[i] : 1) / value_of(heaviest) * scale) : 1;
}

/* Takes the axes in turn, as redev's form does, but passes over one along which the region is much the thinner. */
static void choose_axis(region *area, int dimensions, const int64_t *highs, const int64_t *negated_lows) {
    double extents[PL_MOST_DIMENSIONS] = {0}, longest = 0;
    bool empty = highs[0] == INT64_MIN;
    for (int axis = 0; axis < dimensions && !empty; axis++) {
        extents[axis] = value_of(highs[axis]) / 2 + value_of(negated_lows[axis]) / 2;
        longest = fmax(longest, extents[axis]);
    }
    do
        area->axis = (area->axis + 1) % dimensions;
    while (extents[area->axis] < longest / 2);
    area->low = empty ? 0 : -negated_lows[area->axis];
    area->high = empty ? 0 : highs[area->axis];
    area->below = 0;
}

static void measure_regions(bisection *job) {
    for (int64_t i = 0; i < job->region_count * BOUNDS; i++)
        job->histograms[i] = INT64_MIN;
    for (int64_t i = 0; i < job->count; i++) {
        int64_t *highs = job->histograms + (int64_t)job->homes[i] * BOUNDS, *negated_lows = highs + PL_MOST_DIMENSIONS;
        for (int axis = 0; axis < job->dimensions; axis++) {
            int64_t key = key_of(job->points[i * job->dimensions + axis]);
            highs[axis] = pl_max(highs[axis], key);
            negated_lows[axis] = pl_max(negated_lows[axis], -key);
        }
    }
    pl_allreduce(job->context, job->histograms, job->region_count * BOUNDS, MPI_MAX);
    for (int64_t r = 0; r < job->region_count; r++) {
        const int64_t *highs = job->histograms + r * BOUNDS;
        choose_axis(&job->regions[r], job->dimensions, highs, highs + PL_MOST_DIMENSIONS);
    }
}

/* Bins are 2^shift keys wide. The span is unsigned because it may pass INT64_MAX. */
static int bin_shift(const region *area) {
    uint64_t span = (uint64_t)area->high - (uint64_t)area->low;
    return span < BINS ? 0 : 64 - __builtin_clzll(span / BINS);
}

static void narrow(region *area, const int64_t *bins, bool first_round) {
    if (first_round) {
        int64_t total = 0;
        for (int bin = 0; bin < BINS; bin++)
            total += bins[bin];
        int lower_parts = area->parts / 2;
        area->wanted = total / area->parts * lower_parts + total % area->parts * lower_parts / area->parts;
    }
    int shift = bin_shift(area), bin = 0;
    while (bin < BINS - 1 && area->below + bins[bin] < area->wanted)
        area->below += bins[bin++];
    area->within = bins[bin];
    area->low = (int64_t)((uint64_t)area->low + ((uint64_t)bin << shift));
    uint64_t span = (uint64_t)area->high - (uint64_t)area->low, last = ((uint64_t)1 << shift) - 1;
    area->high = area->low + (int64_t)(span < last ? span : last);
}

static void find_medians(bisection *job) {
    bool open = true;
    for (int round = 0; open && pl_ok(job->context); round++) {
        memset(job->histograms, 0, (size_t)job->region_count * BINS * sizeof *job->histograms);
        for (int64_t i = 0; i < job->count; i++) {
            const region *area = &job->regions[job->homes[i]];
            int64_t key = key_of(job->points[i * job->dimensions + area->axis]);
            if (key < area->low || key > area->high)
                continue;
            int64_t bin = (int64_t)(((uint64_t)key - (uint64_t)area->low) >> bin_shift(area));
            job->histograms[(int64_t)job->homes[i] * BINS + bin] += job->weights[i];
        }
        pl_allreduce(job->context, job->histograms, job->region_count * BINS, MPI_SUM);
        open = false;
        for (int64_t r = 0; r < job->region_count; r++) {
            region *area = &job->regions[r];
            if (area->parts < 2)
                continue;
            narrow(area, job->histograms + r * BINS, round == 0);
            open = open || area->low < area->high;
        }
    }
}

/* The points at the median go to the side that leaves the better balance. */
static double cut_of(const region *area) {
    bool go_below = area->below + area->within - area->wanted < area->wanted - area->below;
    return value_of(area->low + go_below);
}

static void split_regions(bisection *job) {
    pl_cut *cuts = job->partition->cuts.items;
    for (int64_t i = 0; i < job->count; i++) {
        const region *area = &job->regions[job->homes[i]];
        bool above = area->parts > 1 && job->points[i * job->dimensions + area->axis] >= cut_of(area);
        job->homes[i] = 2 * job->homes[i] + above;
    }
    for (int64_t r = job->region_count - 1; r >= 0; r--) {
        region area = job->regions[r], lower = area, upper = {0};
        if (area.parts > 1) {
            int32_t next = (int32_t)job->partition->cuts.count;
            int half = area.parts / 2;
            lower = (region){.node = next, .first = area.first, .parts = half, .axis = area.axis};
            upper =
                (region){.node = next + 1, .first = area.first + half, .parts = area.parts - half, .axis = area.axis};
            cuts[area.node] = (pl_cut){cut_of(&area), area.axis, next};
            cuts[next] = (pl_cut){0, PL_LEAF, lower.first};
            cuts[next + 1] = (pl_cut){0, PL_LEAF, upper.first};
            job->partition->cuts.count += 2;
        }
        job->regions[2 * r] = lower;
        job->regions[2 * r + 1] = upper;
    }
    job->region_count *= 2;
}

static bool allocate_job(bisection *job, int64_t parts) {
    plait_context *context = job->context;
    job->weights = pl_allocate(context, job->count, sizeof *job->weights);
    job->homes = pl_allocate_zeroed(context, job->count, sizeof *job->homes);
    job->regions = pl_allocate(context, 2 * parts, sizeof *job->regions);
    job->histograms = pl_allocate(context, parts * BINS, sizeof *job->histograms);
    job->partition = pl_partition_new(context, PLAIT_PARTITION_BISECTION);
    if (!job->weights || !job->homes || !job->regions || !job->histograms || !job->partition ||
        !PL_RESERVE(context, &job->partition->cuts, 2 * parts))
        return false;
    job->partition->dimensions = job->dimensions;
    job->partition->count = job->partition->parts = parts;
    PL_PUSH(context, &job->partition->cuts, (pl_cut){0, PL_LEAF, 0});
    job->regions[0] = (region){.parts = (int)parts, .axis = job->dimensions - 1};
    job->region_count = 1;
    return true;
}

plait_status plait_partition_create_bisection(plait_context *context, int parts, int dimensions, int64_t count,
                                              const double *points, const double *weights, plait_partition **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    bisection job = {.context = context, .dimensions = dimensions, .count = count, .points = points};
    parts = parts ? parts : context->size;
    bool ready = false;
    if (parts < 0 || dimensions < 1 || dimensions > PL_MOST_DIMENSIONS || count < 0 || (count && !points))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: cannot cut %" PRId64 " points%s of %d dimensions into %d parts",
                __func__, count, points ? "" : " at NULL", dimensions, parts);
    else if (parts > PL_MOST_REGIONS)
        pl_fail(context, PLAIT_ERROR_LIMIT, "a bisection has at most %d regions", PL_MOST_REGIONS);
    else
        ready = allocate_job(&job, parts);
    if (ready)
        check_points(&job, weights);
    pl_match_int(context, parts);
    pl_match_int(context, dimensions);
    ready = !pl_agree(context) && ready;
    if (ready)
        scale_weights(&job, weights);
    while (ready && pl_ok(context) && job.region_count < parts) {
        measure_regions(&job);
        find_medians(&job);
        split_regions(&job);
    }
    free(job.weights);
    free(job.homes);
    free(job.regions);
    free(job.histograms);
    return pl_partition_publish(context, job.partition, out);
}
