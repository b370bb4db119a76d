/* Which dimensions the inputs are joined along: those on the axes that the options give, and the one that they name, or
 * else the unlimited ones, or else time. A dataset is joined along whichever axis has such a dimension. */
#include "concat/conventions/cf/cf.h"
#include "concat/conventions/conventions.h"
#include "concat/conventions/scales.h"
#include "concat/plan/dimensions.h"
#include "concat/times/times.h"

#include <string.h>

static bool is_scale_with_axis(const pl_job_entry *entry) {
    return entry->dimensions && pl_is_scale(entry);
}

/* Whether an option has said how a dataset on the dimension is joined. */
static bool is_overruled(const pl_job *job, const pl_job_entry *dimension) {
    PL_EACH(entry, job->entries) {
        bool is_decided = entry->has_given_axis || pl_action_of(entry)->adds_axis;
        for (int axis = 0; is_decided && axis < pl_entry_rank(entry); axis++)
            if (pl_dimension_entry(job, entry, axis) == dimension)
                return true;
    }
    return false;
}

static bool is_picked(const pl_job *job, const pl_job_entry *scale) {
    const pl_job_entry *dimension = pl_dimension_entry(job, scale, 0);
    if (job->options.dimension)
        return pl_is_named_dimension(job, scale);
    bool is_unlimited = scale->rule.action == PL_JOIN && scale->seen->largest->unlimited & 1U;
    return is_unlimited && !dimension->dimension.is_string_length &&
           (dimension->dimension.is_joined || !is_overruled(job, dimension));
}

static void refuse_for_want_of_a_dimension(pl_job *job, const pl_job_entry *undecided) {
    pl_names scales = {0};
    PL_EACH(entry, job->entries)
        if (is_scale_with_axis(entry) && !entry->dimension.is_string_length)
            pl_names_add(&scales, entry->path);
    const char *names = scales.length ? pl_names_text(&scales) : "none";
    if (job->options.dimension)
        pl_fail(job->context, PLAIT_ERROR_NOT_FOUND,
                "%s: --dimension %s: there is no dimension scale of that name (the inputs have %s)", job->inputs[0],
                job->options.dimension, names);
    else if (job->is_netcdf)
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: no dimension is unlimited (%s); --dimension NAME picks the one to join along, --new-dimension "
                "NAME adds one, and --tiles places the inputs by their coordinates",
                job->inputs[undecided->seen->first_input], names);
    else
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: no dimension scale is unlimited (%s); --dimension NAME picks the one to join along, or, if the "
                "rows have no scale, give --once for each",
                job->inputs[undecided->seen->first_input], names);
}

/* 0 unless it is a time coordinate. Its name tells it from others, such as the start of a forecast. */
static int merit_as_time(pl_job *job, const pl_job_entry *entry) {
    if (entry->rule.action != PL_JOIN || !pl_is_time_coordinate(job, entry))
        return 0;
    return strcmp(pl_last_name(entry->path), "time") ? 1 : 2;
}

/* Several groups may each have theirs, under one name. Returns false if there is none, or a choice. */
static bool pick_time(pl_job *job) {
    const char *name = NULL;
    int best = 0;
    bool is_clear = false;
    PL_EACH(entry, job->entries) {
        int merit = merit_as_time(job, entry);
        if (merit > best) {
            best = merit;
            name = pl_last_name(entry->path);
            is_clear = true;
        } else if (merit && merit == best) {
            is_clear &= !strcmp(name, pl_last_name(entry->path));
        }
    }
    PL_EACH(entry, job->entries)
        if (is_clear && merit_as_time(job, entry) == best) {
            entry->dimension.is_joined = true;
            pl_job_explain(job, "no dimension is unlimited, so the inputs are joined along their time, %s",
                           entry->path);
        }
    return is_clear;
}

/* Returns whether any is picked by its name, for being unlimited, or as time. */
static bool pick_dimensions(pl_job *job) {
    const pl_job_entry *undecided = NULL;
    bool picks_any = false, sums_fields = false, is_told = job->options.new_dimension != NULL;
    PL_EACH(entry, job->entries) {
        pl_job_entry *dimension = entry->has_given_axis ? pl_dimension_entry(job, entry, entry->axis) : NULL;
        if (dimension)
            dimension->dimension.is_joined = true;
        is_told |= entry->has_given_axis || pl_action_of(entry)->adds_axis;
        sums_fields |= entry->rule.action == PL_TOTAL && pl_entry_rank(entry) && pl_dimension_on(entry, 0) != PL_NONE;
    }
    PL_EACH(entry, job->entries) {
        if (!is_scale_with_axis(entry))
            continue;
        if (!undecided && pl_action_of(entry)->grows)
            undecided = entry;
        if (is_picked(job, entry))
            picks_any = pl_dimension_entry(job, entry, 0)->dimension.is_joined = true;
    }
    if (!picks_any && !job->options.dimension && !is_told && pl_recognises_formats(job))
        picks_any = pick_time(job);
    if (!picks_any && (job->options.dimension || (undecided && !is_told && !sums_fields)))
        refuse_for_want_of_a_dimension(job, undecided);
    return picks_any;
}

/* Returns whether the dataset has a joined dimension. */
static bool follow_dimensions(pl_job *job, pl_job_entry *entry) {
    int64_t input = entry->seen->first_input;
    bool has_axis = entry->has_given_axis, has_dimension = false;
    for (int axis = 0; axis < pl_entry_rank(entry); axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
        if (!dimension || !dimension->dimension.is_joined)
            continue;
        if (pl_action_of(entry)->adds_axis && !pl_is_scale(entry))
            pl_refuse(job, input, entry, "is stacked, but has the joined dimension %s", dimension->path);
        else if (dimension->dimension.is_string_length && axis > 0)
            pl_refuse(job, input, entry, "%s is the length of its strings, and cannot be joined along",
                      dimension->path);
        else if (has_axis && axis != entry->axis)
            pl_refuse(job, input, entry,
                      "would be joined along both axis %d and axis %d, %s; --dimension picks one dimension, and "
                      "--exclude leaves the dataset out",
                      entry->axis, axis, dimension->path);
        entry->axis = axis;
        has_axis = has_dimension = true;
    }
    return has_dimension;
}

/* If no scale is picked, the scales say nothing of the datasets that have none on their first axis. */
void pl_choose_joined_dimensions(pl_job *job) {
    bool picks_any = pick_dimensions(job);
    if (job->is_netcdf && pl_recognises_formats(job))
        pl_join_ragged_dimensions(job);
    PL_EACH(entry, job->entries) {
        if (!pl_entry_rank(entry) || !pl_action_of(entry)->grows || follow_dimensions(job, entry))
            continue;
        bool is_off_dimension = picks_any || pl_dimension_on(entry, 0) != PL_NONE;
        if (entry->rule.action == PL_JOIN && !entry->has_given_axis && is_off_dimension)
            entry->rule = (pl_rule){.action = PL_ONCE, .reason = "not on the joined dimension"};
    }
}
