/* What each input's attributes say of its times, and reading the times by that. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/netcdf.h"
#include "concat/plan/attributes.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/packings.h"
#include "concat/times/times.h"
#include "dataset/repacking.h"

#include <math.h>
#include <string.h>
#include <strings.h>

pl_time_units pl_read_time_units(plait_context *context, pl_arena *arena, const pl_attributes *attributes,
                                 const pl_time_units *bounded) {
    pl_time_units own = {.units = pl_find_text(context, arena, attributes, "units"),
                         .calendar = pl_find_text(context, arena, attributes, "calendar")};
    /* Some models label their bounds with the unit alone. */
    if (bounded && !pl_epoch_text(own.units))
        own.units = bounded->units;
    if (bounded && !own.calendar)
        own.calendar = bounded->calendar;
    own.scale = pl_read_time_scale(own.units, pl_calendar_named(own.calendar));
    return own;
}

static bool is_gregorian(pl_calendar calendar) {
    return calendar == PL_STANDARD_CALENDAR || calendar == PL_PROLEPTIC_CALENDAR;
}

bool pl_calendars_agree(const pl_time_units *a, const pl_time_units *b) {
    pl_calendar left = a->scale.calendar, right = b->scale.calendar;
    if (left == PL_UNKNOWN_CALENDAR && right == PL_UNKNOWN_CALENDAR)
        return !strcasecmp(a->calendar, b->calendar);
    return left == right || (is_gregorian(left) && is_gregorian(right));
}

bool pl_same_time_units(const pl_time_units *a, const pl_time_units *b) {
    if (!pl_calendars_agree(a, b))
        return false;
    if (a->scale.has_epoch && b->scale.has_epoch)
        return a->scale.epoch == b->scale.epoch && a->scale.unit == b->scale.unit;
    return a->units && b->units && !strcmp(a->units, b->units) && a->scale.has_epoch == b->scale.has_epoch;
}

const char *pl_why_inconvertible(const pl_time_units *units) {
    if (!pl_epoch_text(units->units))
        return "it has no epoch";
    if (units->scale.calendar == PL_UNKNOWN_CALENDAR)
        return "plait cannot count days in that calendar";
    if (!units->scale.has_fixed_unit)
        return "its unit has no fixed length";
    return units->scale.has_epoch ? NULL : "its epoch is no date of its calendar";
}

/* Lent until the next look into any file. */
static const pl_attributes *file_attributes(pl_h5_file *file, const pl_job_entry *entry) {
    static const pl_attributes NONE = {0};
    pl_object found;
    return file && !pl_h5_find(file, entry->path, &found) && found.kind == PL_DATASET ? found.attributes : &NONE;
}

static bool is_noted(const pl_job *job, int64_t input) {
    pl_range own = pl_own_inputs(job);
    return pl_recognises_formats(job) && input >= own.start && input < own.end;
}

static const pl_job_entry *bounded_by(const pl_job *job, const pl_job_entry *entry) {
    return entry->times && entry->times->bounded != PL_NONE ? &job->entries.items[entry->times->bounded] : NULL;
}

pl_time_units pl_input_time_units(pl_job *job, pl_arena *arena, const pl_job_entry *entry, int64_t input) {
    static const char *const NAMES[] = {"units", "calendar"};
    if (!is_noted(job, input))
        return pl_file_time_units(job, arena, entry, pl_open_input(&job->open_files, input));
    const pl_job_entry *bounded = bounded_by(job, entry);
    pl_time_units shared = bounded ? pl_input_time_units(job, arena, bounded, input) : (pl_time_units){0};
    pl_attribute items[PL_COUNT(NAMES)];
    pl_attributes noted = {.items = items};
    for (int at = 0; at < PL_COUNT(NAMES); at++) {
        const pl_attribute *attribute = pl_input_attribute(job, input, entry, NAMES[at]);
        if (attribute)
            items[noted.count++] = *attribute;
    }
    return pl_read_time_units(job->context, arena, &noted, &shared);
}

pl_time_units pl_file_time_units(pl_job *job, pl_arena *arena, const pl_job_entry *entry, pl_h5_file *file) {
    const pl_job_entry *bounded = bounded_by(job, entry);
    pl_time_units shared = bounded ? pl_file_time_units(job, arena, bounded, file) : (pl_time_units){0};
    return pl_read_time_units(job->context, arena, file_attributes(file, entry), &shared);
}

pl_time_units pl_overrule_time_units(const pl_job_entry *entry, pl_time_units own) {
    const pl_times *times = entry->times;
    if (!times)
        return own;
    if (times->is_relabelled)
        return times->first;
    if (times->keeps_first_calendar && !pl_calendars_agree(&own, &times->first))
        own.calendar = times->first.calendar;
    own.scale = pl_read_time_scale(own.units, pl_calendar_named(own.calendar));
    if (times->keeps_first_units && (pl_why_inconvertible(&own) || pl_why_inconvertible(&times->first)))
        own.units = times->first.units;
    own.scale = pl_read_time_scale(own.units, own.scale.calendar);
    return own;
}

bool pl_source_clock(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_clock *out) {
    pl_arena arena = {0};
    out->scale = pl_overrule_time_units(entry, pl_input_time_units(job, &arena, entry, source->input)).scale;
    pl_arena_clear(&arena);
    if (is_noted(job, source->input))
        return pl_own_packing(job, entry, source, &out->packing);
    return pl_find_packing(job, entry, source, &out->packing);
}

bool pl_holds_plain_numbers(const pl_job_entry *entry) {
    const pl_action *action = pl_action_of(entry);
    if (entry->kind != PL_DATASET || action->changes_values || action->is_computed)
        return false;
    PL_EACH(variant, entry->seen->variants)
        if (!pl_can_be_packed(variant->spec->type))
            return false;
    return pl_can_be_packed(entry->seen->largest->type);
}

static bool is_numeric_coordinate(const pl_job *job, const pl_job_entry *entry) {
    return pl_entry_rank(entry) == 1 && pl_is_dimension(job, entry) && pl_holds_plain_numbers(entry) &&
           !pl_is_dimension_without_variable(entry);
}

bool pl_has_time_units(pl_job *job, const pl_job_entry *entry) {
    return pl_epoch_text(pl_entry_text(job->context, &job->arena, entry, "units")) != NULL;
}

bool pl_is_time_coordinate(pl_job *job, const pl_job_entry *entry) {
    if (!is_numeric_coordinate(job, entry))
        return false;
    return pl_has_time_units(job, entry) || pl_has_text(entry, "axis", "T") ||
           pl_has_text(entry, "standard_name", "time");
}

static bool is_named_time(const pl_job_entry *entry) {
    return !strcasecmp(pl_last_name(entry->path), "time");
}

static const pl_job_entry *find_auxiliary_time(pl_job *job, const pl_job_entry *dimension) {
    PL_EACH(entry, job->entries) {
        bool is_on_it = pl_entry_rank(entry) == 1 && pl_dimension_entry(job, entry, 0) == dimension;
        if (is_on_it && entry->seen->largest_size && pl_holds_plain_numbers(entry) && pl_action_of(entry)->grows &&
            (is_named_time(entry) || pl_has_text(entry, "standard_name", "time")) && pl_has_time_units(job, entry))
            return entry;
    }
    return NULL;
}

/* NEMO's coordinate may be all zeros, beside the true times. A dimension without any coordinate may list observations,
 * which share times by right; so it has steps only if the user says so, and the file does not deny it. */
const pl_job_entry *pl_time_of_steps(pl_job *job, const pl_job_entry *dimension) {
    if (dimension->kind != PL_DATASET || !pl_is_dimension(job, dimension) || pl_is_carried(dimension))
        return NULL;
    if (pl_is_dimension_without_variable(dimension)) {
        bool has_steps = job->options.overlap && !pl_entry_attribute(pl_job_find(job, "/"), "featureType");
        return has_steps ? find_auxiliary_time(job, dimension) : NULL;
    }
    if (!pl_is_time_coordinate(job, dimension) && !(is_numeric_coordinate(job, dimension) && is_named_time(dimension)))
        return NULL;
    const pl_job_entry *auxiliary = pl_has_time_units(job, dimension) ? NULL : find_auxiliary_time(job, dimension);
    return auxiliary ? auxiliary : dimension;
}

void pl_read_comparable_times(pl_job *job, const pl_job_entry *entry, const pl_source *source, const pl_box *box,
                              long double *out) {
    pl_clock clock;
    if (!pl_source_clock(job, entry, source, &clock))
        return;
    pl_read_unpacked(job->context, job->box_reader, 0, source, &clock.packing, box, out);
    int64_t count = pl_ok(job->context) ? pl_box_volume(box) : 0;
    for (int64_t at = 0; at < count; at++) {
        pl_instant instant = pl_instant_on(&clock.scale, out[at]);
        out[at] = instant == PL_NO_INSTANT ? NAN : pl_time_as_number(&entry->times->first.scale, instant);
    }
}

void pl_each_block_of_times(pl_job *job, const pl_job_entry *entry, const pl_placement *slab, pl_instants_visit *visit,
                            void *state) {
    pl_source source = slab->source;
    pl_clock clock;
    if (!pl_has_stored_times(slab) || !pl_source_clock(job, entry, &source, &clock))
        return;
    /* Of the output being appended to, only the last rows are located. */
    if (pl_is_appended_to(job, source.input))
        source = pl_whole_source(job, slab);
    pl_box area;
    pl_spec_box(source.spec, source.rows, &area);
    if (area.rank && !slab->has_new_axis)
        pl_box_set_range(&area, slab->axis, pl_overlap(slab->taken, pl_box_range(&area, slab->axis)));
    pl_blocks blocks;
    pl_start_time_blocks(job->context, source.spec, &area, &blocks);
    while (pl_blocks_next(&blocks)) {
        const pl_instant *instants =
            pl_read_instants(job->context, job->box_reader, &source, &clock, &blocks.box, &blocks.arena);
        if (instants)
            visit(state, &blocks.box, instants);
    }
}
