/* Which value stands for a missing one. */
#include "concat/conventions/netcdf.h"
#include "concat/conventions/remembered.h"
#include "concat/plan/attributes.h"
#include "concat/plan/missing.h"
#include "concat/plan/shifts.h"
#include "dataset/fill.h"
#include "type/scalars.h"
#include "type/values.h"

#include <math.h>

/* What the value has in it. */
typedef struct choice {
    bool has_integer;
    bool could_be_data;
    const pl_type *full; /* a part whose every value means something */
} choice;

static int64_t farthest_integer(const pl_type *type) {
    return type->is_signed ? (int64_t)(UINT64_MAX << (8 * type->size - 1)) : -1;
}

/* `value` starts as zeros. */
static void choose(const pl_type *type, char *value, choice *made) {
    if (type->kind == PL_COMPOUND) {
        for (int at = 0; at < type->member_count; at++)
            choose(type->members[at].type, value + type->members[at].offset, made);
    } else if (type->kind == PL_ARRAY) {
        for (int64_t at = 0; at < type->size; at += type->base->size)
            choose(type->base, value + at, made);
    } else if (type->kind == PL_FLOAT || pl_type_is_long_double(type)) {
        pl_convert_numbers(1, pl_type_native(PLAIT_TYPE_FLOAT64), &(double){NAN}, 0, type, value, 0);
    } else if (type->kind == PL_INTEGER) {
        pl_store_integer(type, farthest_integer(type), value);
        made->has_integer = made->could_be_data = true;
    } else if (type->kind == PL_ENUM || type->kind == PL_OTHER) {
        made->full = type;
    } else if (type->kind != PL_REFERENCE) {
        if (type->kind == PL_STRING)
            pl_store_text("", value);
        else if (type->kind == PL_FIXED_STRING && type->padding == PL_SPACE_PADDED)
            memset(value, ' ', (size_t)type->size);
        made->could_be_data = true;
    }
}

static bool has_marker(const pl_job_entry *entry) {
    pl_kind kind = entry->spec->type->kind;
    return (kind == PL_INTEGER || kind == PL_FLOAT) &&
           (pl_entry_attribute(entry, "_FillValue") || pl_entry_attribute(entry, "missing_value"));
}

/* NULL if the dataset sets none. netCDF's default is not taken for floats, as xarray reads it as a number. */
static const void *own_fill_value(pl_job *job, const pl_job_entry *entry) {
    const pl_type *type = entry->spec->type;
    if (has_marker(entry) || (job->is_netcdf && type->kind == PL_INTEGER))
        return pl_missing_value(job, entry);
    if (entry->type || (job->is_netcdf && type->kind == PL_FLOAT))
        return NULL;
    pl_spec spec = {.type = type};
    pl_take_fill(job->context, &job->arena, &spec, entry->seen->largest);
    return pl_spec_declared_fill(&spec);
}

/* A dataset that was filled before keeps its marker, also in a wider type. */
static void recall_marker(pl_job *job, const pl_job_entry *entry, void *value) {
    const pl_merged_attribute *earlier = pl_entry_attribute(entry, PL_MISSING_MARKER);
    const pl_type *type = entry->spec->type;
    if (earlier && earlier->value.count == 1 && pl_type_covers(job->context, type, earlier->value.type))
        pl_convert(job->context, &job->arena, 1, earlier->value.type, earlier->value.values, type, value);
}

/* Ids and row numbers say "none" with -1. */
static void make_signed(pl_job *job, pl_shifted column) {
    const pl_type *type = pl_shifted_type(column);
    if (type->is_signed || PL_ACTIONS[column.rule->action].needs != PL_NEEDS_INTEGERS)
        return;
    if (type->size == sizeof(int64_t))
        pl_refuse(job, column.entry->seen->first_filled, column.entry,
                  "cannot be filled, as uint64 has no negative number for \"none\"; --exclude leaves it out");
    else
        pl_retype_shifted(job, column, pl_type_native(PLAIT_TYPE_INT64));
}

/* Running ends stand still. */
static void mark_shifted(pl_shifted column, char *value) {
    int64_t offset = 0;
    const pl_type *part = pl_find_member(column.entry->spec->type, column.member, &offset);
    const pl_type *type = pl_shifted_type(column);
    for (int64_t at = 0; at < part->size; at += type->size)
        pl_store_integer(type, PL_ACTIONS[column.rule->action].needs == PL_NEEDS_INTEGERS ? -1 : 0,
                         value + offset + at);
}

static void report(pl_job *job, pl_job_entry *entry, const void *value, const choice *made, pl_names *doubtful) {
    const pl_type *type = entry->spec->type;
    char text[PL_TYPE_TEXT_SIZE];
    if (made->full) {
        pl_refuse(job, entry->seen->first_filled, entry,
                  "cannot be filled where inputs lack it, as %s has no value to spare and it sets no fill value; "
                  "--exclude leaves it out",
                  pl_type_describe(made->full, text));
        return;
    }
    pl_values_describe(type, 1, value, text);
    if (made->could_be_data)
        pl_names_add(doubtful, pl_job_text(job, "%s in %s", text, entry->path));
    else
        pl_job_explain(job, "%s gets %s where inputs lack it", entry->path, text);
    if (made->has_integer && pl_type_is_flat(type))
        pl_entry_set_attribute(job->context, entry,
                               &(pl_attribute){PL_MISSING_MARKER, type, PL_SPACE_SCALAR, .count = 1, .values = value});
}

const void *pl_find_missing_value(pl_job *job, pl_job_entry *entry, pl_names *doubtful) {
    for (int at = 0; at < pl_shifted_count(entry); at++)
        make_signed(job, pl_shifted_of(entry, at));
    const pl_type *type = entry->spec->type;
    const void *own = pl_action_of(entry)->needs ? NULL : own_fill_value(job, entry);
    char *value = pl_arena_allocate(job->context, &job->arena, 1, (size_t)type->size);
    choice made = {.could_be_data = own && !has_marker(entry)};
    if (!value || !pl_ok(job->context))
        return NULL;
    if (own)
        memcpy(value, own, (size_t)type->size);
    else if (!pl_action_of(entry)->needs)
        choose(type, value, &made);
    if (made.has_integer)
        recall_marker(job, entry, value);
    for (int at = 0; at < pl_shifted_count(entry); at++)
        mark_shifted(pl_shifted_of(entry, at), value);
    report(job, entry, value, &made, doubtful);
    return value;
}

void pl_note_missing_values(pl_job *job, pl_names *doubtful) {
    if (doubtful->length)
        pl_job_note(job, "what some inputs lack is filled with %s", pl_names_text(doubtful));
}

const void *pl_choose_missing_value(pl_job *job, pl_job_entry *entry) {
    pl_names doubtful = {0};
    const void *value = pl_find_missing_value(job, entry, &doubtful);
    pl_note_missing_values(job, &doubtful);
    return value;
}
