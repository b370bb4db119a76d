/* What the user should hear before the join: attributes that differ, and structures that a join does not mend.
 * Warnings of one kind are folded into one, however many objects and inputs they concern. */
#include "concat/attributes.h"
#include "concat/gather.h"
#include "type/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_NAMED = 24,
    MORE_SIZE = 64
};

static const char *describe_difference(pl_job *job, const pl_tally *tally) {
    char text[PL_TYPE_TEXT_SIZE];
    const pl_attribute *value = &tally->value;
    bool absent = tally->differs_in == PL_NONE;
    char *made =
        pl_format(job->context, "attribute '%s' is %s, but %s in %s", value->name, absent ? "absent" : tally->other,
                  pl_values_describe(value->type, value->count, value->values, text), job->inputs[tally->input]);
    const char *kept = made ? pl_arena_text(job->context, &job->arena, made) : NULL;
    free(made);
    return kept ? kept : "";
}

static int64_t odd_input(const pl_tally *tally) {
    if (tally->rule == PL_SUM || tally->rule == PL_KEEP_FIRST ||
        (tally->provisional && tally->differs_in == PL_NONE && tally->rule != PL_REFUSE_IF_DIFFERENT))
        return PL_NONE;
    return tally->differs_in != PL_NONE ? tally->differs_in : tally->absent_from;
}

/* netCDF wants a variable's _FillValue in the variable's own type. */
static void widen_fill_value(pl_job *job, const pl_entry *entry, pl_attribute *value) {
    plait_context *context = job->context;
    const pl_type *type = entry->form->type;
    if (entry->variants.count < 2 ||
        pl_type_unify(context, &job->arena, (const pl_type *[]){type, value->type}, 2) != type)
        return;
    void *wide = pl_arena_allocate(context, &job->arena, value->count, (size_t)type->size);
    if (wide &&
        pl_convert(context, &job->arena, value->count, value->type, value->values, type, wide) == value->count) {
        value->type = type;
        value->values = wide;
    }
}

static void settle(pl_job *job, const pl_entry *entry, pl_tally *tally) {
    char text[PL_TYPE_TEXT_SIZE];
    if (pl_type_holds(tally->value.type, PL_UNSUPPORTED))
        pl_refuse(job, tally->input, entry, "attribute '%s' is of a type that cannot be carried over: %s",
                  tally->value.name, pl_type_describe(tally->value.type, text));
    else if (tally->rule == PL_SUM)
        pl_tally_finish_sum(&job->catalog, entry, tally);
    else if (tally->rule == PL_REFUSE_IF_DIFFERENT && !tally->provisional && odd_input(tally) != PL_NONE)
        pl_refuse(job, odd_input(tally), entry,
                  "%s, which changes what the values mean; --first-attr %s joins them anyway",
                  describe_difference(job, tally), tally->value.name);
    else if (entry->kind == PL_DATASET && !strcmp(tally->value.name, "_FillValue"))
        widen_fill_value(job, entry, &tally->value);
    else
        pl_shift_attribute_regions(job, entry, tally);
}

static bool deserves_warning(const pl_entry *entry, const pl_tally *tally) {
    return entry->kind != PL_ABSENT && odd_input(tally) != PL_NONE;
}

static void warn_of_attributes(pl_job *job) {
    pl_map counts = {0};
    PL_EACH(entry, job->catalog.entries)
        PL_EACH(tally, entry->attributes) {
            const char *name = tally->value.name;
            if (deserves_warning(entry, tally))
                pl_map_set(job->context, &counts, name, strlen(name), pl_map_get(&counts, name, strlen(name)) + 1);
        }
    PL_EACH(entry, job->catalog.entries)
        PL_EACH(tally, entry->attributes) {
            const char *name = tally->value.name;
            int64_t others = deserves_warning(entry, tally) ? pl_map_get(&counts, name, strlen(name)) : PL_NONE;
            if (others == PL_NONE)
                continue;
            char more[MORE_SIZE] = "";
            if (others)
                (void)snprintf(more, sizeof more, " (likewise on %" PRId64 " more objects)", others);
            pl_job_warn(job, "%s: %s: %s, which is kept%s; see --sum-attr and --first-attr",
                        job->inputs[odd_input(tally)], entry->path, describe_difference(job, tally), more);
            pl_map_set(job->context, &counts, name, strlen(name), PL_NONE);
        }
    pl_map_clear(&counts);
}

static const char *caution_for(const pl_entry *entry) {
    const char *caution = entry->kind == PL_ABSENT || entry->rule.given ? NULL : pl_rules_caution(entry->path, NULL);
    PL_EACH(tally, entry->attributes)
        if (!caution && entry->kind != PL_ABSENT)
            caution = pl_rules_caution(entry->path, &tally->value);
    return caution;
}

/* A group's caution names the datasets in it. `cautions` holds each entry's own. */
static void warn_of_structure(pl_job *job, const char **cautions, const char *caution) {
    pl_buffer names = {0};
    int64_t count = 0;
    for (int64_t at = 0; at < job->catalog.entries.count; at++) {
        const pl_entry *entry = &job->catalog.entries.items[at];
        if (entry->kind != PL_DATASET || (cautions[at] != caution && cautions[entry->parent] != caution))
            continue;
        if (count++ < MOST_NAMED) {
            pl_put(job->context, &names, ", ", count > 1 ? 2 : 0);
            pl_put(job->context, &names, entry->path, (int64_t)strlen(entry->path));
        }
    }
    if (count)
        pl_job_warn(job, "%s: %.*s%s", caution, (int)names.count, (const char *)names.items,
                    count > MOST_NAMED ? " and more" : "");
    for (int64_t at = 0; at < job->catalog.entries.count; at++)
        cautions[at] = cautions[at] == caution ? NULL : cautions[at];
    free(names.items);
}

static void warn_of_structures(pl_job *job) {
    int64_t count = job->catalog.entries.count;
    const char **cautions = pl_allocate(job->context, count, sizeof *cautions);
    for (int64_t at = 0; cautions && at < count; at++)
        cautions[at] = caution_for(&job->catalog.entries.items[at]);
    for (int64_t at = 0; cautions && at < count; at++)
        if (cautions[at])
            warn_of_structure(job, cautions, cautions[at]);
    free(cautions);
}

static void warn_of_links(pl_job *job) {
    PL_EACH(entry, job->catalog.entries) {
        if (entry->kind != PL_SOFT_LINK || *entry->target != '/' || pl_catalog_find(&job->catalog, entry->target))
            continue;
        if (!pl_rules_admit(&job->rules, entry->target) || !pl_rules_include(&job->rules, entry->target))
            pl_job_warn(job, "%s is a link to %s, which is left out", entry->path, entry->target);
    }
}

void pl_review(pl_job *job) {
    PL_EACH(entry, job->catalog.entries)
        PL_EACH(tally, entry->attributes)
            if (entry->kind != PL_ABSENT && pl_ok(job->context))
                settle(job, entry, tally);
    if (!pl_ok(job->context))
        return;
    if (job->input_count > 1)
        warn_of_structures(job);
    warn_of_links(job);
    const pl_user_block *block = &job->catalog.user_block;
    if (block->size && block->differs_in != PL_NONE)
        pl_job_warn(job, "%s: its user block differs from that of %s, which is kept", job->inputs[block->differs_in],
                    job->inputs[block->input]);
    warn_of_attributes(job);
}
