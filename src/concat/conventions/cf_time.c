/* CF's times: which datasets hold them, and whether the inputs' units and calendars can be brought to the first's. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/netcdf.h"
#include "concat/plan/attributes.h"
#include "concat/times/times.h"
#include "core/collective.h"

#include <string.h>

/* What the ranks reduce of each entry. */
enum {
    DIFFERS,
    OVERRULED, /* how far from the last input the first is whose dates an option moves; 0 if there is none */
    WIDTH
};

/* Whether it is the option `set_attributes` that has given the attribute its rule. */
static bool is_set(const pl_job *job, const pl_job_entry *entry, const char *name) {
    PL_EACH(pattern, job->rules.patterns)
        if (pattern->use == PL_SETS_ATTRIBUTE && !strcmp(pattern->name, name) && pl_is_attribute_given(entry, name))
            return true;
    return false;
}

static int64_t first_input_of(const pl_job_entry *entry) {
    return entry->seen->first_filled != PL_NONE ? entry->seen->first_filled : entry->seen->first_input;
}

/* Whether the entry has the attribute as that input has it, or does not have it at all. */
static bool is_as_in(const pl_job_entry *entry, const char *name, int64_t input) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    return !merged || merged->input == input;
}

/* The entry's attributes spare most jobs from opening that input on every rank. */
static pl_time_units first_units(pl_job *job, const pl_job_entry *entry, const pl_job_entry *bounded) {
    int64_t input = first_input_of(entry);
    if (!is_as_in(entry, "units", input) || !is_as_in(entry, "calendar", input) ||
        (bounded && bounded->times->first_input != input))
        return pl_input_time_units(job, &job->arena, entry, input);
    pl_attribute items[2];
    pl_attributes merged = {.items = items};
    PL_EACH(each, entry->attributes)
        if (pl_attribute_is(&each->value, "units", NULL) || pl_attribute_is(&each->value, "calendar", NULL))
            items[merged.count++] = each->value;
    return pl_read_time_units(job->context, &job->arena, &merged, bounded ? &bounded->times->first : NULL);
}

/* `bounded` may be NULL. */
static void recognise(pl_job *job, pl_job_entry *entry, const pl_job_entry *bounded) {
    const pl_job_entry *owner = bounded ? bounded : entry;
    pl_times times = {
        .bounded = bounded ? bounded - job->entries.items : PL_NONE,
        .first_input = first_input_of(entry),
        .keeps_first_units = pl_is_attribute_given(entry, "units") || pl_is_attribute_given(owner, "units"),
        .keeps_first_calendar = pl_is_attribute_given(entry, "calendar") || pl_is_attribute_given(owner, "calendar"),
        .is_relabelled = is_set(job, owner, "units") || is_set(job, owner, "calendar")};
    entry->times = pl_arena_copy(job->context, &job->arena, &times, sizeof times);
    if (entry->times)
        entry->times->first = first_units(job, entry, bounded);
}

static pl_job_entry *find_bounds(pl_job *job, const pl_job_entry *entry, const char *attribute) {
    const char *name = pl_entry_text(job->context, &job->arena, entry, attribute);
    pl_job_entry *bounds = name ? pl_find_variable(job, entry, name) : NULL;
    return bounds && bounds != entry && pl_holds_plain_numbers(bounds) ? bounds : NULL;
}

/* Bounds have no bounds, and share the units of one variable. */
static bool recognise_all(pl_job *job) {
    static const char *const ATTRIBUTES[] = {"bounds", "climatology"};
    bool any = false;
    PL_EACH(entry, job->entries)
        if (pl_holds_plain_numbers(entry) && pl_has_time_units(job, entry)) {
            recognise(job, entry, NULL);
            any = true;
        }
    PL_EACH(entry, job->entries)
        for (int at = 0; at < PL_COUNT(ATTRIBUTES) && entry->times && entry->times->bounded == PL_NONE; at++) {
            pl_job_entry *bounds = find_bounds(job, entry, ATTRIBUTES[at]);
            bool is_free = bounds && (!bounds->times || bounds->times->bounded == PL_NONE);
            if (is_free && !find_bounds(job, bounds, ATTRIBUTES[0]) && !find_bounds(job, bounds, ATTRIBUTES[1]))
                recognise(job, bounds, entry);
        }
    return any;
}

/* `where` has the model's units. */
static void check_convertible(pl_job *job, const pl_job_entry *entry, int64_t input, const pl_time_units *own,
                              const pl_time_units *model, const char *where) {
    const char *own_fault = pl_why_inconvertible(own), *model_fault = pl_why_inconvertible(model);
    if (!pl_calendars_agree(own, model))
        pl_refuse(job, input, entry, "its calendar is '%s', but '%s' in %s, and one cannot hold the other's dates",
                  pl_calendar_name(own), pl_calendar_name(model), where);
    else if (own_fault || model_fault)
        pl_refuse(job, input, entry, "its units are '%s', but '%s' in %s, and the %s cannot be converted: %s",
                  own->units ? own->units : "", model->units ? model->units : "", where, own_fault ? "first" : "second",
                  own_fault ? own_fault : model_fault);
}

static void compare_input(pl_job *job, const pl_job_entry *entry, int64_t input, int64_t *found) {
    const pl_time_units *first = &entry->times->first;
    pl_arena arena = {0};
    pl_time_units said = pl_input_time_units(job, &arena, entry, input), own = pl_overrule_time_units(entry, said);
    if (pl_epoch_text(said.units) && !pl_same_time_units(&said, &own))
        found[OVERRULED] = pl_max(found[OVERRULED], job->input_count - input);
    bool is_same = pl_same_time_units(&own, first) || (!own.units && !first->units);
    if (!is_same)
        check_convertible(job, entry, input, &own, first, job->inputs[entry->times->first_input]);
    /* The two Gregorian calendars agree only on some dates, which the conversion checks. */
    found[DIFFERS] |= !is_same || (own.scale.calendar != first->scale.calendar && !pl_why_inconvertible(first));
    pl_arena_clear(&arena);
}

/* What holds all the inputs' numbers, or NULL. */
static const pl_type *common_type(pl_job *job, const pl_job_entry *entry) {
    const pl_type *common =
        entry->seen->variants.count ? entry->seen->variants.items->spec->type : entry->seen->largest->type;
    PL_EACH(variant, entry->seen->variants)
        if (common)
            common = pl_type_unify(job->context, &job->arena, (const pl_type *[]){common, variant->spec->type}, 2);
    return common;
}

static void take_findings(pl_job *job, pl_job_entry *entry, const int64_t *found) {
    bool needs_type = !common_type(job, entry) && !pl_why_inconvertible(&entry->times->first);
    pl_time_owner(job, entry)->is_converted_time |= found[DIFFERS] || (needs_type && !entry->times->is_relabelled);
    pl_keep_first_attribute(entry, "units");
    pl_keep_first_attribute(entry, "calendar");
    if (found[OVERRULED] && entry->times->bounded == PL_NONE)
        pl_job_warn(
            job, "%s: %s: its dates change: as an option asks, its numbers are read by the units and calendar of %s",
            job->inputs[job->input_count - found[OVERRULED]], entry->path, job->inputs[entry->times->first_input]);
}

/* A variable and its bounds are converted together. */
static void prepare_conversion(pl_job *job, pl_job_entry *entry) {
    const pl_job_entry *owner = pl_time_owner(job, entry);
    if (!owner->is_converted_time)
        return;
    const pl_type *common = common_type(job, entry);
    pl_keep_first_attribute(entry, "time_origin"); /* NEMO repeats the epoch there */
    entry->is_converted_time = true;
    entry->type = common ? common : pl_type_native(PLAIT_TYPE_FLOAT64);
    if (entry->seen->largest_size)
        check_convertible(job, entry, entry->times->first_input, &entry->times->first, &owner->times->first,
                          owner->path);
}

/* Comes this early because tiles are placed by their times. Outside netCDF no number is known to mean "missing". */
static void find_times(pl_job *job) {
    if (!job->is_netcdf)
        return;
    bool any = recognise_all(job);
    int64_t *found = pl_agree(job->context) || !any ? NULL : pl_entry_vector(job, WIDTH);
    if (!found)
        return;
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements)
            if (entry->times && placement->source.rows && pl_ok(job->context))
                compare_input(job, entry, placement->source.input, found + WIDTH * (entry - job->entries.items));
    if (!pl_agree(job->context) && !pl_allreduce(job->context, found, WIDTH * job->entries.count, MPI_MAX)) {
        PL_EACH(entry, job->entries)
            if (entry->times)
                take_findings(job, entry, found + WIDTH * (entry - job->entries.items));
        PL_EACH(entry, job->entries)
            if (entry->times)
                prepare_conversion(job, entry);
    }
    free(found);
}

/* PL_CF notes those of a packing. */
static const pl_known_attribute ATTRIBUTES[] = {{"units", .is_noted = true},
                                                {"calendar", .is_noted = true},
                                                {PL_COVERAGE_START, .is_noted = true},
                                                {PL_COVERAGE_END, .is_noted = true},
                                                {0}};

const pl_convention PL_CF_TIME = {.attributes = ATTRIBUTES,
                                  .find_dimensions = find_times,
                                  .settle_values = pl_convert_times,
                                  .mend_attributes = pl_span_time_coverage,
                                  .verify_meaning = pl_verify_instants};
