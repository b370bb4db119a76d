/* Spikes are joined as they lie. Readers search by their group's attribute `sorting`, so that becomes "none" unless
 * the output is still in that order. */
#include "concat/conventions/sonata.h"
#include "concat/plan/attributes.h"
#include "concat/plan/input_numbers.h"
#include "core/collective.h"
#include "table/selection.h"
#include "type/values.h"

#include <string.h>

static const char SORTING[] = "sorting";

/* As libsonata numbers them. */
typedef enum sorting {
    UNSORTED,
    BY_ID, /* and then by time */
    BY_TIME
} sorting;

/* Older files say "gid", "by_gid" or "time". */
static sorting sorting_named(const char *name) {
    return strstr(name, "time") ? BY_TIME : strstr(name, "id") ? BY_ID : UNSORTED;
}

static sorting sorting_of(pl_job *job, const pl_job_entry *group, const pl_attribute *attribute) {
    const char *text = pl_entry_text(job->context, &job->arena, group, SORTING);
    const pl_type *type = attribute->type;
    int64_t number = UNSORTED;
    if (text)
        return sorting_named(text);
    if (attribute->count == 1 && (type->kind == PL_ENUM || type->kind == PL_INTEGER))
        pl_convert_numbers(1, type, attribute->values, 0, pl_type_native(PLAIT_TYPE_INT64), &number, 0);
    for (int at = 0; type->kind == PL_ENUM && at < type->member_count; at++)
        if (type->members[at].value == number)
            return sorting_named(type->members[at].name);
    return number == BY_ID || number == BY_TIME ? (sorting)number : UNSORTED;
}

/* In the attribute's own type, if that can say it. */
static void set_unsorted(pl_job *job, pl_job_entry *group, pl_attribute attribute) {
    static const char *const NONE = "none";
    const pl_type *type = attribute.type;
    int64_t number = type->kind == PL_INTEGER ? UNSORTED : PL_NONE;
    for (int at = 0; type->kind == PL_ENUM && at < type->member_count; at++)
        number = sorting_named(type->members[at].name) == UNSORTED ? type->members[at].value : number;
    void *value = pl_arena_allocate(job->context, &job->arena, 1, (size_t)type->size);
    if (value && number != PL_NONE)
        pl_convert_numbers(1, pl_type_native(PLAIT_TYPE_INT64), &number, 0, type, value, 0);
    attribute.values = number == PL_NONE ? (const void *)&NONE : value;
    if (number != PL_NONE || type->kind == PL_STRING)
        pl_entry_set_attribute(job->context, group, &attribute);
    else
        pl_entry_set_text(&job->catalog, group, SORTING, NONE);
}

static bool selection_ascends(const plait_selection *selection) {
    for (int64_t at = 1; selection && at < selection->count; at++)
        if (selection->ranges[at].start < selection->ranges[at - 1].end - 1)
            return false;
    return true;
}

/* Collective. */
static void mend_sorting(pl_job *job, pl_job_entry *group, const pl_job_entry *ids, const pl_job_entry *times) {
    pl_merged_attribute *merged = pl_entry_attribute(group, SORTING);
    if (!merged || merged->rule != PL_WARN_IF_DIFFERENT)
        return;
    merged->rule = PL_KEEP_FIRST;
    sorting claimed = sorting_of(job, group, &merged->value);
    if (pl_agree(job->context) || claimed == UNSORTED || (group->seen->input_count == 1 && !job->selection))
        return;
    const pl_job_entry *key = claimed == BY_ID ? ids : times;
    bool is_claimed_by_all = merged->differs_in == PL_NONE && merged->absent_from == PL_NONE;
    if (is_claimed_by_all && key && selection_ascends(job->selection) &&
        pl_stays_ascending(job, key, claimed == BY_ID ? times : NULL))
        return;
    set_unsorted(job, group, merged->value);
    if (!job->verifying)
        pl_job_note(job, "%s: the output's spikes are not sorted by %s, so its attribute '%s' says \"none\"",
                    group->path, claimed == BY_ID ? "id" : "time", SORTING);
}

static const pl_job_entry *find_column(pl_job *job, const pl_job_entry *group, const char *name) {
    const pl_job_entry *column = pl_sonata_child(job, group - job->entries.items, name);
    return pl_is_joined_column(column) ? column : NULL;
}

/* Older files have no populations. */
static bool may_hold_spikes(const pl_job *job, const pl_job_entry *entry) {
    return entry->kind == PL_GROUP && entry->parent != PL_NONE &&
           (!strcmp(entry->path, "/spikes") || !strcmp(job->entries.items[entry->parent].path, "/spikes"));
}

void pl_mend_spike_sorting(pl_job *job) {
    PL_EACH(entry, job->entries) {
        if (!may_hold_spikes(job, entry))
            continue;
        const pl_job_entry *times = find_column(job, entry, "timestamps"), *ids = find_column(job, entry, "node_ids");
        ids = ids ? ids : find_column(job, entry, "gids");
        if (pl_agree(job->context))
            return;
        if ((ids && times) || ((ids || times) && pl_entry_attribute(entry, SORTING))) {
            pl_name_format(job, PL_SONATA_NAME);
            mend_sorting(job, entry, ids, times);
        }
    }
}
