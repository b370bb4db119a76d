/* Choosing each dataset's axis, and telling the user when another one looks right. */
#include "concat/plan/axes.h"

#include "concat/conventions/scales.h"
#include "concat/plan/cut.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/once.h"

/* The number of the one bit that is set, or -1. */
static int only_axis(uint32_t axes) {
    return __builtin_popcount(axes) == 1 ? __builtin_ctz(axes) : -1;
}

static bool can_take_axis(const pl_job_entry *entry) {
    return pl_entry_rank(entry) > 0 && pl_has_joined_axis(entry) && !pl_action_of(entry)->adds_axis;
}

static bool is_string_length(const pl_job *job, const pl_job_entry *entry, int axis) {
    const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
    return dimension && dimension->dimension.is_string_length;
}

/* A bare number is for the data: scales follow the datasets that use them, and a string is not cut up. */
static bool takes_bare_axis(const pl_job *job, const pl_job_entry *entry, int axis) {
    return !pl_is_scale(entry) && !is_string_length(job, entry, axis);
}

/* `path` is one of the dataset's names. */
static void take_given_axis(pl_job *job, pl_job_entry *entry, const char *path) {
    const pl_path_pattern *pattern = pl_rules_axis(&job->rules, path);
    if (!pattern || !can_take_axis(entry))
        return;
    int rank = pl_entry_rank(entry), axis = pattern->axis < 0 ? rank + pattern->axis : pattern->axis;
    bool exists = axis >= 0 && axis < rank;
    if (pattern->is_bare && (!exists || !takes_bare_axis(job, entry, axis)))
        return;
    pl_rules_use_axis(&job->rules, path);
    entry->has_given_axis = true;
    entry->axis = exists ? axis : 0;
    if (!exists && entry->seen->largest_size)
        pl_refuse(job, entry->seen->first_filled, entry, "has %d %s, so --axis '%s' cannot hold for it", rank,
                  rank == 1 ? "axis" : "axes", pattern->given);
    if (entry->rule.action == PL_JOIN)
        entry->rule.reason = "--axis";
}

static bool has_own_pattern(const pl_job *job, const char *path) {
    const pl_path_pattern *pattern = pl_rules_axis(&job->rules, path);
    return pattern && !pattern->is_bare;
}

void pl_take_given_axes(pl_job *job) {
    if (!job->rules.has_axes)
        return;
    PL_EACH(entry, job->entries)
        take_given_axis(job, entry, entry->path);
    PL_EACH(link, job->entries) {
        bool is_named = link->kind == PL_HARD_LINK && has_own_pattern(job, link->path);
        pl_job_entry *target = is_named ? pl_job_find(job, link->seen->target) : NULL;
        if (target && !has_own_pattern(job, target->path))
            take_given_axis(job, target, link->path);
    }
}

static bool has_default_axis(const pl_job *job, const pl_job_entry *entry) {
    return can_take_axis(entry) && !entry->has_given_axis && pl_joined_dimension(job, entry) == PL_NONE;
}

void pl_take_growing_axes(pl_job *job) {
    PL_EACH(entry, job->entries) {
        const pl_spec *old = entry->old_spec;
        bool is_alike = old && old->rank == pl_entry_rank(entry) && entry->old_rows;
        if (is_alike && has_default_axis(job, entry) && only_axis(old->unlimited) > 0)
            entry->axis = only_axis(old->unlimited);
    }
}

/* Where no input has values their lengths still add up, if they agree in all else. */
static bool adds_length(const pl_job_entry *entry, const pl_placement *slab) {
    const pl_source *source = &slab->source;
    if (source->spec->rank != entry->spec->rank)
        return false;
    if (source->rows || entry->dimensions)
        return true;
    pl_variant own = {source->spec, .rows = source->rows}, whole = {entry->spec, .rows = entry->rows};
    return !(pl_differing_axes(&own, &whole) & ~(1U << entry->axis));
}

void pl_turn_slabs(pl_job *job, pl_job_entry *entry) {
    int64_t kept = 0;
    entry->rows = entry->seen->variants.count ? entry->seen->variants.items[0].rows : 0;
    PL_EACH(slab, entry->placements) {
        if (!adds_length(entry, slab))
            continue;
        pl_cut_slab_anew(job, entry, slab, entry->axis);
        entry->placements.items[kept++] = *slab;
    }
    entry->placements.count = kept;
}

const char *pl_shape_advice(pl_job *job, const pl_job_entry *entry, uint32_t free_axes) {
    uint32_t varying = pl_varying_axes(entry->seen);
    if (!(varying & ~free_axes))
        return "";
    int axis = only_axis(varying);
    bool is_joined = can_take_axis(entry), is_once_by_convention = !pl_action_of(entry)->grows && !entry->rule.given;
    if (axis >= 0 && is_joined && !is_string_length(job, entry, axis))
        return pl_job_text(job, "; they differ only on axis %d: --axis joins along that, and --exclude leaves it out",
                           axis);
    if (is_once_by_convention && entry->rule.reason)
        return pl_job_text(job, "; it is kept once, as it is %s%s", entry->rule.reason, pl_once_advice(job, entry));
    return pl_job_text(job, "; --exclude leaves it out");
}

void pl_warn_of_unlimited_axes(pl_job *job) {
    const pl_job_entry *first = NULL;
    pl_names paths = {0};
    PL_EACH(entry, job->entries) {
        if (!has_default_axis(job, entry) || !entry->seen->largest_size)
            continue;
        int axis = only_axis(entry->seen->largest->unlimited);
        if (axis < 0 || axis == entry->axis || entry->old_spec)
            continue;
        first = first ? first : entry;
        pl_names_add(&paths, entry->path);
    }
    if (first)
        pl_job_warn(
            job, "%s: %s: joined along axis 0, though only axis %d is unlimited; --axis says which to join along",
            job->inputs[first->seen->first_filled], pl_names_text(&paths), only_axis(first->seen->largest->unlimited));
}
