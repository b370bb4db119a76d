/* Converting times to the first input's epoch. The ranks survey their own instants, and from the sum of that all choose
 * the same unit, types and marks for what is missing. */
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "concat/plan/packings.h"
#include "concat/times/storage.h"
#include "concat/times/times.h"
#include "core/collective.h"

#include <math.h>
#include <string.h>

/* Of one dataset, in consecutive inputs. */
typedef struct survey {
    pl_time_spread spread;
    bool has_missing, has_other_scale, is_scaled;
    int64_t misnamed_input; /* the first with a date that the output's calendar would name otherwise, or PL_NONE */
} survey;

typedef struct conversion {
    pl_job *job;
    PL_LIST(pl_job_entry *) entries; /* each variable is followed by its bounds */
    survey *surveys;
} conversion;

static int by_owner(const void *left, const void *right, void *job) {
    const pl_job_entry *a = *(pl_job_entry *const *)left, *b = *(pl_job_entry *const *)right;
    const pl_job_entry *a_owner = pl_time_owner(job, a), *b_owner = pl_time_owner(job, b);
    return PL_COMPARE({a_owner - b_owner, 0}, {a != a_owner, b != b_owner}, {a - b, 0});
}

/* Of what is kept once, the other inputs' times are only compared. */
static bool reaches_output(const pl_job_entry *entry, const pl_placement *slab) {
    return pl_has_stored_times(slab) &&
           (pl_action_of(entry)->grows || slab->source.input == entry->seen->variants.items->input);
}

static bool same_scale(const pl_time_scale *a, const pl_time_scale *b) {
    return a->epoch == b->epoch && a->unit == b->unit;
}

typedef struct surveyor {
    survey *found;
    pl_instant epoch;
} surveyor;

static void survey_block(void *state, const pl_box *box, const pl_instant *instants) {
    const surveyor *own = state;
    int64_t count = pl_box_volume(box);
    for (int64_t at = 0; at < count; at++)
        if (instants[at] == PL_NO_INSTANT)
            own->found->has_missing = true;
        else
            pl_spread_add(&own->found->spread, instants[at] - own->epoch);
}

static void merge_surveys(survey *all, const survey *later) {
    pl_spread_merge(&all->spread, &later->spread);
    all->has_missing |= later->has_missing;
    all->has_other_scale |= later->has_other_scale;
    all->is_scaled |= later->is_scaled;
    if (all->misnamed_input == PL_NONE)
        all->misnamed_input = later->misnamed_input;
}

static void survey_slab(pl_job *job, const pl_job_entry *entry, const pl_placement *slab, survey *all) {
    const pl_time_scale *first = &pl_time_owner(job, entry)->times->first.scale;
    pl_clock clock;
    if (!pl_source_clock(job, entry, &slab->source, &clock))
        return;
    survey own = {.has_other_scale = !same_scale(&clock.scale, first),
                  .is_scaled =
                      clock.packing.unpacked_size || clock.packing.meant.is_signed != clock.packing.stored.is_signed,
                  .misnamed_input = PL_NONE};
    pl_each_block_of_times(job, entry, slab, survey_block, &(surveyor){&own, first->epoch});
    bool is_early = own.spread.has_values && first->epoch + own.spread.earliest < pl_gregorian_reform();
    if (is_early && clock.scale.calendar != first->calendar)
        own.misnamed_input = slab->source.input;
    merge_surveys(all, &own);
}

static void pack(void *state, pl_buffer *bytes) {
    const conversion *all = state;
    pl_put(all->job->context, bytes, all->surveys, all->entries.count * (int64_t)sizeof(survey));
}

static void absorb(void *state, pl_cursor *bytes) {
    const conversion *all = state;
    for (int64_t at = 0; at < all->entries.count; at++) {
        survey later;
        memcpy(&later, pl_take(bytes, sizeof later), sizeof later);
        merge_surveys(&all->surveys[at], &later);
    }
}

/* Collective, and agrees last. */
static plait_status survey_all(conversion *all) {
    pl_job *job = all->job;
    all->surveys = pl_arena_allocate(job->context, &job->arena, all->entries.count, sizeof(survey));
    for (int64_t at = 0; at < all->entries.count && pl_ok(job->context); at++) {
        const pl_job_entry *entry = all->entries.items[at];
        all->surveys[at].misnamed_input = PL_NONE;
        PL_EACH(slab, entry->placements)
            if (reaches_output(entry, slab) && pl_ok(job->context))
                survey_slab(job, entry, slab, &all->surveys[at]);
    }
    pl_buffer merged = {0};
    if (!pl_agree(job->context) && !pl_merge_and_broadcast(job->context, all, pack, absorb, &merged))
        memcpy(all->surveys, merged.items, (size_t)merged.count);
    free(merged.items);
    return pl_agree(job->context);
}

/* After an append an output may have a finer unit than one join would choose. Verify goes on from that, as the append
 * did. */
static int64_t longest_unit(pl_job *job, const pl_job_entry *owner) {
    int64_t unit = owner->times->first.scale.unit;
    if (!job->verifying)
        return unit;
    pl_open_files output = pl_output_alone(job);
    pl_time_units found = pl_file_time_units(job, &job->arena, owner, pl_open_input(&output, 0));
    pl_close_inputs(&output);
    return pl_why_inconvertible(&found) || !pl_time_unit_name(found.scale.unit) ? unit : pl_min(unit, found.scale.unit);
}

/* Every reader takes a declared marker as missing. One that lies among the times gives way to the type's own. */
static pl_packing choose_packing(pl_job *job, const pl_job_entry *entry, const pl_type *type, const survey *found,
                                 const long double *range) {
    pl_packing first = {0},
               packing = {*type, *type, .scale = 1, .least = -INFINITY, .most = INFINITY, .marker_count = 1};
    pl_entry_packing(job, entry, &(pl_spec){.type = type}, &first);
    bool is_declared = pl_declares_missing(&first);
    bool collides = first.markers[0] >= range[0] && first.markers[0] <= range[1];
    bool is_usable = is_declared && !collides && pl_holds_number(type, first.markers[0]);
    packing.markers[0] = is_usable ? first.markers[0] : pl_default_fill(type);
    packing.has_missing_value = pl_entry_attribute(entry, "missing_value") != NULL;
    packing.has_fill_value = pl_entry_attribute(entry, "_FillValue") || (found->has_missing && !is_declared);
    return packing;
}

static void set_fill_value(pl_job *job, pl_job_entry *entry, const pl_packing *packing) {
    int64_t *fill = pl_arena_allocate(job->context, &job->arena, 1, sizeof *fill);
    if (fill && pl_store_numbers(packing, 1, packing->markers, fill))
        entry->fill_like = pl_h5_keep_spec(job->open_files.reader, &(pl_spec){.type = entry->type, .fill = fill});
}

static void set_actual_range(pl_job *job, pl_job_entry *entry, const pl_packing *packing, const long double *range) {
    static const int64_t COUNT = 2;
    const pl_merged_attribute *old = pl_entry_attribute(entry, "actual_range");
    int64_t *values = old ? pl_arena_allocate(job->context, &job->arena, COUNT, sizeof *values) : NULL;
    if (values && pl_store_numbers(packing, COUNT, range, values))
        pl_entry_set_attribute(
            job->context, entry,
            &(pl_attribute){old->value.name, entry->type, PL_SPACE_SIMPLE, 1, &COUNT, COUNT, values});
}

/* Returns whether what an append finds in the output changes. */
static bool add_changes(pl_job *job, pl_job_entry *entry, const pl_clock *to, const survey *found) {
    bool changes_old = false;
    PL_EACH(slab, entry->placements) {
        pl_retiming clocks = {.to = *to};
        if (!reaches_output(entry, slab) || !pl_source_clock(job, entry, &slab->source, &clocks.from))
            continue;
        bool is_alike = same_scale(&clocks.from.scale, &to->scale) && !found->has_missing &&
                        pl_type_equal(slab->source.spec->type, entry->type) &&
                        pl_same_scaling(&clocks.from.packing, &to->packing) &&
                        pl_same_valid_range(&clocks.from.packing, &to->packing) && !found->is_scaled &&
                        clocks.from.packing.markers[0] == to->packing.markers[0];
        if (is_alike)
            continue;
        changes_old |= pl_is_appended_to(job, slab->source.input);
        const void *table = pl_arena_copy(job->context, &job->arena, &clocks, sizeof clocks);
        pl_add_change(job, slab, (pl_change){.kind = PL_RETIME, .table = table, .table_size = sizeof clocks});
    }
    return changes_old;
}

/* The first input may name none, and a later one the proleptic calendar, which will do for modern dates. */
static void settle_calendar(pl_job *job, pl_job_entry *entry, const pl_time_units *units, const survey *found) {
    const char *named = pl_entry_text(job->context, &job->arena, entry, "calendar");
    pl_instant epoch = units->scale.epoch, reform = pl_gregorian_reform();
    bool will_do = !units->calendar && pl_calendar_named(named) == PL_PROLEPTIC_CALENDAR && epoch >= reform &&
                   epoch + found->spread.earliest >= reform;
    if (named && !will_do)
        pl_settle_text(&job->catalog, entry, "calendar", pl_calendar_name(units));
}

/* Returns as add_changes does. */
static bool convert(pl_job *job, pl_job_entry *entry, const pl_time_units *units, const pl_type *type,
                    const survey *found) {
    const pl_time_scale *scale = &units->scale;
    long double range[] = {pl_time_as_number(scale, scale->epoch + found->spread.earliest),
                           pl_time_as_number(scale, scale->epoch + found->spread.latest)};
    if (!pl_type_equal(type, entry->spec->type))
        entry->spec->type_path = NULL;
    entry->type = entry->spec->type = type;
    pl_clock to = {*scale, choose_packing(job, entry, type, found, range)};
    bool changes_old = add_changes(job, entry, &to, found);
    pl_declare_packing(job, entry, &to.packing);
    set_fill_value(job, entry, &to.packing);
    set_actual_range(job, entry, &to.packing, range);
    if (pl_entry_attribute(entry, "units"))
        pl_settle_text(&job->catalog, entry, "units", units->units);
    settle_calendar(job, entry, units, found);
    return changes_old;
}

static void check_survey(pl_job *job, const pl_job_entry *entry, const survey *found) {
    const char *first = job->inputs[pl_time_owner(job, entry)->times->first_input];
    if (found->misnamed_input != PL_NONE)
        pl_refuse(job, found->misnamed_input, entry,
                  "has dates before 15 October 1582, which its calendar and that of %s name differently", first);
}

/* Of a variable and its bounds, which are these entries. 0 if no unit holds them. */
static int64_t choose_storage(const conversion *all, pl_range family, pl_time_storage *storage) {
    const pl_job_entry *owner = all->entries.items[family.start];
    int64_t longest = longest_unit(all->job, owner);
    bool stays = longest == owner->times->first.scale.unit;
    for (int64_t at = family.start; at < family.end; at++) {
        const pl_job_entry *entry = all->entries.items[at];
        const survey *found = &all->surveys[at];
        bool is_once = !pl_action_of(entry)->grows && entry->seen->variants.count;
        const pl_type *type = is_once ? entry->seen->variants.items->spec->type : entry->type;
        storage[at] = (pl_time_storage){found->spread, found->is_scaled ? pl_type_native(PLAIT_TYPE_FLOAT64) : type};
        stays &= !found->has_other_scale;
        PL_EACH(variant, entry->seen->variants)
            stays &= is_once || pl_type_covers(all->job->context, type, variant->spec->type);
    }
    return stays ? longest : pl_choose_time_unit(longest, pl_length(family), storage + family.start);
}

static void convert_family(const conversion *all, pl_range family, pl_time_storage *storage, int64_t *rewrites) {
    pl_job *job = all->job;
    const pl_job_entry *owner = all->entries.items[family.start];
    pl_time_units units = owner->times->first;
    int64_t unit = choose_storage(all, family, storage);
    for (int64_t at = family.start; at < family.end; at++)
        check_survey(job, all->entries.items[at], &all->surveys[at]);
    if (!unit)
        pl_refuse(job, owner->times->first_input, owner,
                  "the inputs' times lie too far from its epoch for any type to hold them exactly");
    if (!pl_ok(job->context))
        return;
    if (unit != units.scale.unit)
        units.units = pl_arena_format(job->context, &job->arena, "%s since %s", pl_time_unit_name(unit),
                                      pl_epoch_text(units.units));
    units.scale.unit = unit;
    for (int64_t at = family.start; at < family.end && pl_ok(job->context); at++)
        rewrites[at] = convert(job, all->entries.items[at], &units, storage[at].type, &all->surveys[at]);
    char type[PL_TYPE_TEXT_SIZE];
    if (!pl_ok(job->context) || !pl_action_of(owner)->grows)
        return;
    /* One who has asked for the first units may expect the numbers to stay. */
    (owner->times->keeps_first_units ? pl_job_note : pl_job_explain)(
        job, "the times of %s%s are converted to '%s', as %s", owner->path,
        pl_length(family) > 1 ? " and its bounds" : "", units.units, pl_type_describe(owner->type, type));
}

static void convert_all(const conversion *all) {
    plait_context *context = all->job->context;
    pl_job_entry *const *entries = all->entries.items;
    int64_t count = all->entries.count, *rewrites = pl_allocate_zeroed(context, count, sizeof *rewrites);
    pl_time_storage *storage = pl_allocate(context, count, sizeof *storage);
    for (pl_range family = {0}; rewrites && storage && family.start < count; family.start = family.end) {
        for (family.end++; family.end < count && entries[family.end]->times->bounded != PL_NONE;)
            family.end++;
        convert_family(all, family, storage, rewrites);
    }
    if (!pl_agree(context) && rewrites && !pl_allreduce(context, rewrites, count, MPI_MAX))
        for (int64_t at = 0; at < count; at++)
            entries[at]->rewrites |= rewrites[at] != 0;
    free(rewrites);
    free(storage);
}

void pl_convert_times(pl_job *job) {
    conversion all = {.job = job};
    PL_EACH(entry, job->entries)
        if (entry->is_converted_time && entry->kind == PL_DATASET && pl_time_owner(job, entry)->kind == PL_DATASET)
            (void)PL_PUSH(job->context, &all.entries, entry);
    if (!pl_agree(job->context) && all.entries.count) {
        qsort_r((void *)all.entries.items, (size_t)all.entries.count, sizeof(pl_job_entry *), by_owner, job);
        if (!survey_all(&all))
            convert_all(&all);
    }
    free((void *)all.entries.items);
}
