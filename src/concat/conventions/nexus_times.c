/* NeXus counts the times of pulses and logs from a date in an attribute, which is the start of each run. */
#include "concat/conventions/nexus.h"
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "concat/plan/counts.h"
#include "concat/plan/input_attributes.h"
#include "dataset/calendars.h"
#include "dataset/repacking.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *class, *name, *origin;
} TIMES[] = {
    {"NXevent_data", "event_time_zero", "offset"},
    {"NXevent_data", "cue_timestamp_zero", "start"},
    {"NXlog", "time", "start"},
    {"NXlog", "cue_timestamp_zero", "start"},
};

/* Some writers repeat the date in these. */
static const char *const ECHOES[] = {"offset_seconds", "offset_nanoseconds"};

/* Either text may be NULL. */
static pl_time_scale scale_of(pl_job *job, const char *units, const char *date) {
    const char *text = units && date ? pl_arena_format(job->context, &job->arena, "%s since %s", units, date) : NULL;
    return pl_read_time_scale(text, PL_PROLEPTIC_CALENDAR);
}

static void add_to_floats(pl_job *job, pl_placement *slab, double shift) {
    const pl_type *own = slab->source.spec->type, *wide = pl_type_native(PLAIT_TYPE_FLOAT64);
    pl_repacking packings = {{*own, *own, 1, shift, sizeof(double), .least = -INFINITY, .most = INFINITY},
                             {*wide, *wide, 1, .least = -INFINITY, .most = INFINITY}};
    const void *table = pl_arena_copy(job->context, &job->arena, &packings, sizeof packings);
    pl_add_change(job, slab, (pl_change){.kind = PL_REPACK, .table = table, .table_size = sizeof packings});
}

/* Whether the values are to be multiplied by a factor. */
static bool counts_ticks(pl_job *job, const pl_job_entry *entry) {
    int64_t factor = 0;
    return pl_entry_attribute(entry, "scaling_factor") &&
           !(pl_entry_count(job, entry, "scaling_factor", &factor) && factor == 1);
}

static void shift_slab(pl_job *job, const pl_job_entry *entry, pl_placement *slab, const pl_merged_attribute *origin) {
    int64_t input = slab->source.input;
    const char *name = origin->value.name, *units = pl_entry_text(job->context, &job->arena, entry, "units");
    const char *date = pl_input_text(job, input, entry, name),
               *kept = pl_entry_text(job->context, &job->arena, entry, name);
    if (date && kept && !strcmp(date, kept))
        return;
    pl_time_scale own = scale_of(job, units, date), first = scale_of(job, units, kept);
    pl_instant later = own.epoch - first.epoch;
    bool is_known = own.has_epoch && first.has_epoch && first.has_fixed_unit &&
                    pl_can_be_packed(slab->source.spec->type) && !counts_ticks(job, entry);
    if (is_known && entry->type->kind == PL_FLOAT)
        add_to_floats(job, slab, (double)((long double)later / first.unit));
    else if (is_known && later % first.unit == 0 && later / first.unit == (int64_t)(later / first.unit))
        pl_add_change(
            job, slab,
            (pl_change){.kind = PL_TRANSFORM, .transform = {PL_SHIFT_OFFSETS, .shift = (int64_t)(later / first.unit)}});
    else
        pl_refuse(job, input, entry,
                  "counts from '%s', but from '%s' in %s, and its type and units cannot hold the difference; --exclude "
                  "leaves it out",
                  date ? date : "", kept ? kept : "", job->inputs[origin->input]);
}

static void shift_times(pl_job *job, pl_job_entry *entry, const char *name) {
    pl_merged_attribute *origin = pl_entry_attribute(entry, name);
    if (!origin || origin->is_given || origin->differs_in == PL_NONE || entry->times || entry->rule.action != PL_JOIN ||
        !pl_entry_rank(entry) || !entry->seen->largest_size)
        return;
    bool has_floats = false;
    PL_EACH(variant, entry->seen->variants)
        has_floats |= variant->spec->type->kind == PL_FLOAT;
    entry->type = pl_type_native(has_floats ? PLAIT_TYPE_FLOAT64 : PLAIT_TYPE_INT64);
    entry->rewrites |= entry->old_spec && !pl_type_equal(entry->old_spec->type, entry->type);
    entry->fill_like = pl_h5_keep_spec(job->open_files.reader, &(pl_spec){.type = entry->type});
    PL_EACH(slab, entry->placements)
        if (slab->source.rows)
            shift_slab(job, entry, slab, origin);
    origin->rule = PL_KEEP_FIRST;
    for (int at = 0; at < PL_COUNT(ECHOES); at++) {
        pl_merged_attribute *echo = pl_entry_attribute(entry, ECHOES[at]);
        if (echo && !echo->is_given)
            echo->rule = PL_KEEP_FIRST;
    }
}

void pl_shift_nexus_times(pl_job *job) {
    pl_names names = {0};
    PL_EACH(group, job->entries)
        for (int at = 0; at < PL_COUNT(TIMES); at++) {
            pl_job_entry *entry =
                pl_is_nexus_group(job, group, TIMES[at].class) ? pl_nexus_field(job, group, TIMES[at].name) : NULL;
            if (!entry || entry->type)
                continue;
            shift_times(job, entry, TIMES[at].origin);
            if (entry->type)
                pl_names_add(&names, entry->path);
        }
    if (names.length)
        pl_job_explain(job, "these times are shifted to count from the first input's start: %s", pl_names_text(&names));
}
