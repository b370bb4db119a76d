/* The scalars of Eiger masters: those that count the frames, those that place them, and those that any runs differ in.
 */
#include "concat/conventions/conventions.h"
#include "concat/conventions/eiger.h"
#include "concat/plan/computed.h"
#include "concat/plan/input_numbers.h"
#include "type/values.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

/* Settings that are read back from motors differ a little between runs that share them. */
static const double TOLERANCE = 1e-3;

static const char *const GEOMETRY[] = {"*/incident_wavelength",      "*/detector/detector_distance",
                                       "*/detector/distance",        "*/detector/beam_center_[xy]",
                                       "*/detector/[xy]_pixel_size", NULL};
static const char *const OF_ONE_RUN[] = {"*/goniometer/*_start",   "*/transformations/*_start",
                                         "*/data_collection_date", "*/series_id",
                                         "*/sequence_id",          NULL};

static bool is_among(const char *path, const char *const *globs) {
    for (; *globs; globs++)
        if (!fnmatch(*globs, path, 0))
            return true;
    return false;
}

/* Whether it has one value in an input, and no rule but the usual one. `entry` may be NULL. */
static bool is_single(const pl_job_entry *entry) {
    return entry && entry->kind == PL_DATASET && entry->rule.action == PL_ONCE && !entry->rule.given &&
           entry->seen->largest_size == entry->spec->type->size;
}

static bool is_number(const pl_job_entry *entry) {
    return is_single(entry) && pl_type_is_numeric(entry->spec->type);
}

static void read_number(pl_job *job, const void *entry, int64_t input, double *number) {
    const pl_placement *slab = pl_entry_placement(entry, input);
    *number = NAN;
    if (!slab)
        return;
    pl_source source = pl_whole_source(job, slab);
    pl_box box;
    pl_spec_box(source.spec, source.rows, &box);
    if (pl_box_volume(&box) == 1 && pl_type_is_numeric(source.spec->type))
        pl_read_box(job->box_reader, 0, &source, &box, pl_type_native(PLAIT_TYPE_FLOAT64), NULL, number);
}

/* Collective. The value in each input, NaN where there is none; or NULL after a failure. Free it. */
static double *gather(pl_job *job, const pl_job_entry *entry) {
    return pl_collect_input_numbers(job, 1, read_number, entry);
}

static void set_number(pl_job *job, pl_job_entry *entry, const char *reason, double number) {
    const pl_type *real = pl_type_native(PLAIT_TYPE_FLOAT64), *type = entry->spec->type;
    void *value = pl_arena_allocate(job->context, &job->arena, 1, (size_t)pl_max(type->size, real->size));
    if (!value)
        return;
    if (!pl_convert(job->context, NULL, 1, real, &number, type, value)) {
        type = pl_type_native(PLAIT_TYPE_INT64);
        pl_convert(job->context, NULL, 1, real, &number, type, value);
    }
    int64_t shape[PL_MAX_RANK];
    for (int axis = 0; axis < PL_MAX_RANK; axis++)
        shape[axis] = 1;
    pl_set_values(job, entry, reason, type, entry->spec->rank, shape, value);
}

/* The inputs' frames for each trigger, if they agree in it and it says more than the length of a run; else 0. */
static int64_t frames_per_trigger(const pl_job *job, const double *images, const double *triggers, int64_t frames) {
    for (int64_t input = 0; input < job->input_count; input++)
        if (images[input] != images[0] || (images[0] != 1 && !(triggers[input] > 1)))
            return 0;
    int64_t count = images[0] >= 1 && images[0] <= (double)frames ? (int64_t)images[0] : 0;
    return count && frames % count == 0 ? count : 0;
}

/* Collective. Readers take the product of the two for the number of frames. */
static void count_frames(pl_job *job, int64_t frames) {
    pl_job_entry *images = pl_job_dataset(job, PL_EIGER_IMAGES), *triggers = pl_job_dataset(job, PL_EIGER_TRIGGERS);
    if ((images && !is_number(images)) || (triggers && !is_number(triggers)))
        return;
    int64_t each = images ? 0 : 1;
    if (images && triggers) {
        double *own_images = gather(job, images), *own_triggers = gather(job, triggers);
        each = own_images && own_triggers ? frames_per_trigger(job, own_images, own_triggers, frames) : 0;
        free(own_images);
        free(own_triggers);
    }
    int64_t trigger_count = each ? frames / each : 1;
    if (images)
        set_number(job, images, "counts the frames", (double)(each ? each : frames));
    if (triggers)
        set_number(job, triggers, "counts the frames", (double)trigger_count);
    if (images || triggers)
        pl_job_explain(job, "nimages and ntrigger are set to count all %" PRId64 " frames", frames);
}

/* Collective. Each step is rounded as an append would store it. */
static void add_up(pl_job *job, pl_job_entry *entry) {
    double *values = gather(job, entry), sum = 0;
    bool is_narrow = entry->spec->type->kind == PL_FLOAT && entry->spec->type->size == sizeof(float);
    for (int64_t input = 0; values && input < job->input_count; input++) {
        sum += isnan(values[input]) ? 0 : values[input];
        sum = is_narrow ? (float)sum : sum;
    }
    set_number(job, entry, "the sum over the runs", sum);
    free(values);
}

/* The later inputs' values are then not compared with it, except when verifying, which tells what the output lacks. */
static void keep_first(const pl_job *job, pl_job_entry *entry) {
    if (job->verifying || job->options.verify)
        return;
    bool has_first = entry->placements.count && entry->placements.items[0].source.input == entry->seen->first_filled;
    entry->placements.count = has_first;
}

/* Collective. */
static void require_one_geometry(pl_job *job, pl_job_entry *entry) {
    int64_t first = entry->seen->first_filled;
    double *values = gather(job, entry);
    for (int64_t input = first; values && input < job->input_count; input++)
        if (fabs(values[input] - values[first]) > TOLERANCE * fabs(values[first]))
            pl_refuse(job, input, entry,
                      "is %g, but %g in %s, and an Eiger master has one for all frames; --nest keeps the runs apart",
                      values[input], values[first], job->inputs[first]);
    keep_first(job, entry);
    free(values);
}

void pl_settle_eiger_scalars(pl_job *job) {
    int64_t frames = pl_count_eiger_frames(job);
    if (frames == PL_NONE)
        return;
    count_frames(job, frames);
    PL_EACH(entry, job->entries) {
        if (!is_single(entry) || entry->seen->input_count < 2)
            continue;
        if (is_number(entry) && !fnmatch("*_range_total", entry->path, 0))
            add_up(job, entry);
        else if (is_number(entry) && is_among(entry->path, GEOMETRY))
            require_one_geometry(job, entry);
        else if (is_among(entry->path, OF_ONE_RUN))
            keep_first(job, entry);
    }
}
