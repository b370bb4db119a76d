/* The master files of DECTRIS's Eiger detectors, which link /entry/data/data_000001 and so on to blocks of frames.
 *
 * All blocks become one. DECTRIS's reader finds a frame by dividing its number by the length of the first block, so it
 * would misread blocks that are numbered on past a run's short last one. One master alone stays as it is. */
#include "concat/conventions/eiger.h"

#include "concat/conventions/conventions.h"
#include "concat/plan/counts.h"

#include <inttypes.h>
#include <string.h>

static const char FORMAT[] = "Eiger", BLOCK[] = PL_EIGER_DATA "/data_", ALL_FRAMES[] = PL_EIGER_DATA "/data";
static const char FIRST_NUMBER[] = "image_nr_low", LAST_NUMBER[] = "image_nr_high";

enum {
    BLOCK_DIGITS = 6,
    FRAME_RANK = 3
};

bool pl_is_eiger_block(const char *path) {
    if (strncmp(path, BLOCK, strlen(BLOCK)) != 0)
        return false;
    const char *number = path + strlen(BLOCK);
    return strspn(number, "0123456789") == BLOCK_DIGITS && !number[BLOCK_DIGITS];
}

static const char *join_blocks(pl_job *job, int64_t input, const pl_object *object) {
    const plait_concat_options *options = &job->options;
    bool is_link = object->kind >= PL_SOFT_LINK;
    (void)input;
    if (!pl_is_eiger_block(object->path) || job->input_count == 1 || job->selection || options->new_dimension ||
        options->tiles || options->tile_offset)
        return NULL;
    if (!is_link && (object->kind != PL_DATASET || object->spec->rank < FRAME_RANK))
        return NULL;
    if (pl_rules_given(&job->rules, object->path).given || pl_rules_axis(&job->rules, object->path))
        return NULL;
    /* A block may be a further name of frames that the master has elsewhere. */
    if (is_link)
        pl_map_set(job->context, &job->followed, PL_EIGER_FRAMES, strlen(PL_EIGER_FRAMES), 0);
    return PL_EIGER_FRAMES;
}

/* --renumber leaves the blocks apart. */
static bool holds_frames(const pl_job_entry *entry) {
    bool is_joined = entry->rule.action == PL_JOIN && !entry->has_given_axis;
    return pl_entry_rank(entry) >= FRAME_RANK && (is_joined || pl_is_carried(entry));
}

static bool is_block(const pl_job_entry *entry) {
    return pl_is_eiger_block(entry->path) && holds_frames(entry);
}

/* A master without data files has its frames under the name that they have in those. */
int64_t pl_count_eiger_frames(pl_job *job) {
    const plait_concat_options *options = &job->options;
    if (job->input_count == 1 || job->selection || options->nest || job->tiling || !pl_job_find(job, PL_EIGER_DATA))
        return PL_NONE;
    int64_t count = PL_NONE;
    PL_EACH(entry, job->entries)
        if (is_block(entry) && !pl_add(pl_max(count, 0), entry->seen->rows, &count))
            return PL_NONE;
    const pl_job_entry *all =
        count == PL_NONE && pl_job_find(job, PL_EIGER_IMAGES) ? pl_job_find(job, ALL_FRAMES) : NULL;
    return all && holds_frames(all) ? all->seen->rows : count;
}

static void refuse_to_extract(pl_job *job) {
    const pl_job_entry *second = pl_job_find(job, PL_EIGER_DATA "/data_000002");
    if (second && holds_frames(second) && job->input_count > 1)
        pl_refuse(job, second->seen->first_input, second,
                  "is one of an Eiger run's blocks of frames; join the runs with `plait concat` first, or give "
                  "--format plain to join blocks of one name");
}

/* The highest value of its type marks a pixel as bad, and would be a count in a wider one. */
static void require_one_type(pl_job *job, const pl_job_entry *frames) {
    const pl_variant *first = frames->seen->variants.items;
    PL_EACH(variant, frames->seen->variants)
        if (variant->spec->type->size != first->spec->type->size && variant->spec->type->kind == PL_INTEGER)
            pl_refuse(job, variant->input, frames,
                      "its Eiger frames have another bit depth than those of %s, so bad pixels are marked otherwise; "
                      "--nest keeps the runs apart, and --format plain joins blocks of one name",
                      job->inputs[first->input]);
}

static bool mentions(const char *path, const char *const *parts) {
    for (; *parts; parts++)
        if (strstr(path, *parts))
            return true;
    return false;
}

/* An array has a value for each frame, or describes the instrument. */
static void choose_rule(pl_job *job, pl_job_entry *array, int64_t frames) {
    static const char *const OF_DETECTOR[] = {"/detectorSpecific/", "/geometry/", "/module",
                                              "pixel_mask",         "flatfield",  NULL};
    static const char *const OF_MOTORS[] = {"/goniometer/", "/transformations/", PL_EIGER_DATA "/", NULL};
    const pl_entry *seen = array->seen;
    bool may_be_for_frames = !mentions(array->path, OF_DETECTOR);
    if (may_be_for_frames && seen->rows == frames)
        return;
    if (may_be_for_frames && mentions(array->path, OF_MOTORS) && seen->rows > seen->input_count)
        pl_refuse(job, seen->first_input, array,
                  "has %" PRId64 " rows in all, but the Eiger runs have %" PRId64 " frames; --exclude leaves it out",
                  seen->rows, frames);
    array->rule =
        (pl_rule){.action = PL_ONCE, .reason = "part of the instrument", .advice = "--nest keeps the runs apart"};
}

static void choose_rules(pl_job *job) {
    int64_t frames = pl_count_eiger_frames(job);
    if (job->selection)
        refuse_to_extract(job);
    if (frames != PL_NONE || (job->input_count == 1 && !job->selection && pl_job_find(job, PL_EIGER_FRAMES)))
        pl_claim(job, pl_job_find(job, "/entry"), FORMAT);
    if (frames == PL_NONE)
        return;
    PL_EACH(entry, job->entries) {
        bool is_open = entry->rule.action == PL_JOIN && !entry->has_given_axis && pl_claimed_by(job, entry) == FORMAT;
        if (is_open && (is_block(entry) || !strcmp(entry->path, ALL_FRAMES)))
            require_one_type(job, entry);
        if (is_open && !is_block(entry) && pl_entry_rank(entry) && entry->seen->largest_size)
            choose_rule(job, entry, frames);
    }
    const pl_job_entry *joined = pl_job_find(job, PL_EIGER_FRAMES);
    if (joined && !pl_is_carried(joined))
        pl_job_explain(job, "the blocks of frames are brought in, in order, and joined as " PL_EIGER_FRAMES);
    pl_job_explain(job, "arrays with a value for each frame are joined, and pixel_mask and the like are kept once");
}

/* Data files that are joined without their master keep their first number. */
static void number_frames(pl_job *job) {
    bool are_masters = pl_count_eiger_frames(job) != PL_NONE;
    int64_t before = 0;
    if (job->input_count == 1 || job->selection || !pl_job_find(job, PL_EIGER_DATA))
        return;
    PL_EACH(entry, job->entries) {
        int64_t first = is_block(entry) ? before + 1 : 1;
        if (!is_block(entry) && (strcmp(entry->path, ALL_FRAMES) != 0 || !holds_frames(entry)))
            continue;
        if (!are_masters && (!pl_entry_count(job, entry, FIRST_NUMBER, &first) || first > INT64_MAX - entry->rows))
            continue;
        pl_mend_count(job, entry, FIRST_NUMBER, first);
        pl_mend_count(job, entry, LAST_NUMBER, first + entry->rows - 1);
        before += is_block(entry) ? entry->rows : 0;
    }
}

const pl_convention PL_EIGER = {.sees_carried = true,
                                .rename = join_blocks,
                                .choose_rules = choose_rules,
                                .settle_values = pl_settle_eiger_scalars,
                                .mend_attributes = number_frames,
                                .verify_meaning = pl_verify_eiger_frames};
