/* What the user should hear before the join: attributes that differ, and structures that a join does not mend.
 * Warnings of one kind are folded into one, however many objects and inputs they concern. */
#include "concat/conventions/conventions.h"
#include "concat/inputs/inputs.h"
#include "concat/move/values.h"
#include "concat/plan/attributes.h"
#include "concat/plan/axes.h"
#include "concat/plan/carrying.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "type/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MORE_SIZE = 64
};

static const char *describe_difference(pl_job *job, const pl_merged_attribute *merged) {
    char text[PL_TYPE_TEXT_SIZE];
    const pl_attribute *value = &merged->value;
    bool absent = merged->differs_in == PL_NONE;
    pl_values_describe(value->type, value->count, value->values, text);
    const char *made =
        !absent && !strcmp(merged->other, text)
            ? pl_arena_format(job->context, &job->arena,
                              "attribute '%s' differs, beyond what is shown here, from the %s in %s", value->name, text,
                              job->inputs[merged->input])
            : pl_arena_format(job->context, &job->arena, "attribute '%s' is %s, but %s in %s", value->name,
                              absent ? "absent" : merged->other, text, job->inputs[merged->input]);
    return made ? made : "";
}

/* The first input whose attribute differs or is absent, if that matters; else PL_NONE. */
static int64_t odd_input(const pl_merged_attribute *merged) {
    if (merged->rule == PL_SUM || merged->rule == PL_KEEP_FIRST || merged->rule == PL_NOTE_IF_DIFFERENT)
        return PL_NONE;
    /* A label that only empty datasets have is not missed elsewhere. */
    if (merged->provisional && merged->rule == PL_WARN_IF_DIFFERENT)
        return merged->differs_in;
    return merged->differs_in != PL_NONE ? merged->differs_in : merged->absent_from;
}

static void finish_attribute(pl_job *job, const pl_job_entry *entry, pl_merged_attribute *merged) {
    char text[PL_TYPE_TEXT_SIZE];
    if (pl_type_holds(merged->value.type, PL_UNSUPPORTED))
        pl_refuse(job, merged->input, entry, "attribute '%s' is of a type that cannot be carried over: %s",
                  merged->value.name, pl_type_describe(merged->value.type, text));
    else if (merged->rule == PL_REFUSE_IF_DIFFERENT && !merged->provisional && odd_input(merged) != PL_NONE)
        pl_refuse(job, odd_input(merged), entry, "%s, which changes what the values mean; make the inputs agree first",
                  describe_difference(job, merged));
    else
        pl_shift_attribute_regions(job, entry, merged);
}

static bool deserves_warning(const pl_job_entry *entry, const pl_merged_attribute *merged) {
    return entry->kind != PL_ABSENT && odd_input(merged) != PL_NONE;
}

static void warn_of_attributes(pl_job *job) {
    pl_map counts = {0};
    PL_EACH(entry, job->entries)
        PL_EACH(merged, entry->attributes) {
            const char *name = merged->value.name;
            if (deserves_warning(entry, merged))
                pl_map_set(job->context, &counts, name, strlen(name), pl_map_get(&counts, name, strlen(name)) + 1);
        }
    PL_EACH(entry, job->entries)
        PL_EACH(merged, entry->attributes) {
            const char *name = merged->value.name;
            int64_t others = deserves_warning(entry, merged) ? pl_map_get(&counts, name, strlen(name)) : PL_NONE;
            if (others == PL_NONE)
                continue;
            char more[MORE_SIZE] = "";
            if (others)
                (void)snprintf(more, sizeof more, " (likewise on %" PRId64 " more objects)", others);
            pl_job_warn(job, "%s: %s: %s, which is kept%s; see --sum-attr and --first-attr",
                        job->inputs[odd_input(merged)], entry->path, describe_difference(job, merged), more);
            pl_map_set(job->context, &counts, name, strlen(name), PL_NONE);
        }
    pl_map_clear(&counts);
}

/* An option that names the attribute shows that the user has thought of it. */
static const char *caution_for(const pl_job_entry *entry) {
    const char *caution = pl_conventions_caution(entry->path, NULL);
    PL_EACH(merged, entry->attributes)
        if (!caution && merged->rule == PL_WARN_IF_DIFFERENT)
            caution = pl_conventions_caution(entry->path, &merged->value);
    return caution;
}

static void warn_of_structure(pl_job *job, const char **cautions, const char *caution) {
    pl_names names = {0};
    for (int64_t at = 0; at < job->entries.count; at++)
        if (cautions[at] == caution) {
            pl_names_add(&names, job->entries.items[at].path);
            cautions[at] = NULL;
        }
    pl_job_warn(job, "%s: %s", PL_SPELL(job->context, caution), pl_names_text(&names));
}

/* A group's caution passes to all that lies below it, and names the datasets there that are joined as plain data. */
static void warn_of_structures(pl_job *job) {
    const pl_job_entry *entries = job->entries.items;
    int64_t count = job->entries.count;
    const char **cautions = pl_allocate_zeroed(job->context, count, sizeof *cautions);
    if (!cautions)
        return;
    for (int64_t at = 0; at < count; at++) {
        const char *inherited = entries[at].parent == PL_NONE ? NULL : cautions[entries[at].parent];
        if ((entries[at].kind == PL_GROUP || entries[at].kind == PL_DATASET) && !pl_claimed_by(job, &entries[at]))
            cautions[at] = inherited ? inherited : caution_for(&entries[at]);
    }
    for (int64_t at = 0; at < count; at++) {
        if (entries[at].parent != PL_NONE && cautions[entries[at].parent] == cautions[at])
            cautions[entries[at].parent] = NULL;
        if (entries[at].rule.action != PL_JOIN)
            cautions[at] = NULL;
    }
    for (int64_t at = 0; at < count; at++)
        if (cautions[at])
            warn_of_structure(job, cautions, cautions[at]);
    free(cautions);
}

static void warn_of_links(pl_job *job) {
    PL_EACH(entry, job->entries) {
        if (entry->kind != PL_SOFT_LINK || *entry->seen->target != '/' || pl_job_find(job, entry->seen->target))
            continue;
        if (pl_is_left_out(job, pl_path_for_patterns(job, entry->seen->target)))
            pl_job_warn(job, "%s is a link to %s, which is left out", entry->path, entry->seen->target);
    }
}

static void warn_of_comments(pl_job *job) {
    const pl_comment *first = NULL;
    pl_names paths = {0};
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_ABSENT || !entry->comment.text || entry->comment.differs_in == PL_NONE)
            continue;
        first = first ? first : &entry->comment;
        pl_names_add(&paths, entry->path);
    }
    if (first)
        pl_job_warn(job, "%s: comments differ among the inputs, and the first is kept: %s",
                    job->inputs[first->differs_in], pl_names_text(&paths));
}

static void warn_of_user_blocks(pl_job *job) {
    const pl_user_block *block = &job->user_block;
    if (!block->size)
        return;
    if (job->options.append && !pl_is_appended_to(job, block->input))
        pl_job_warn(job, "%s: its user block is not kept, as %s has no room for one; join the files anew to keep it",
                    job->inputs[block->input], job->output_path);
    else if (block->differs_in != PL_NONE)
        pl_job_warn(job, "%s: its user block differs from that of %s, which is kept", job->inputs[block->differs_in],
                    job->inputs[block->input]);
}

static void warn(pl_job *job) {
    pl_warn_of_input_order(job);
    if (job->input_count > 1) {
        warn_of_structures(job);
        pl_warn_of_unlimited_axes(job);
    }
    warn_of_links(job);
    warn_of_user_blocks(job);
    warn_of_attributes(job);
    warn_of_comments(job);
}

static void note_stamps(pl_job *job) {
    pl_map named = {0};
    pl_names names = {0};
    PL_EACH(entry, job->entries)
        PL_EACH(merged, entry->attributes) {
            const char *name = merged->value.name;
            bool differs =
                entry->kind != PL_ABSENT && merged->rule == PL_NOTE_IF_DIFFERENT && merged->differs_in != PL_NONE;
            if (differs && pl_map_get(&named, name, strlen(name)) == PL_NONE &&
                pl_map_set(job->context, &named, name, strlen(name), 0))
                pl_names_add(&names, name);
        }
    if (names.length)
        pl_job_note(job, "these attributes differ among the inputs, and the first is kept: %s", pl_names_text(&names));
    pl_map_clear(&named);
}

static void finish_sums(pl_job *job) {
    PL_EACH(entry, job->entries)
        PL_EACH(merged, entry->attributes)
            if (entry->kind != PL_ABSENT && merged->rule == PL_SUM && pl_ok(job->context))
                pl_merged_attribute_finish_sum(&job->catalog, entry, merged);
}

plait_status pl_review(pl_job *job) {
    finish_sums(job);
    if (pl_conventions_mend_attributes(job))
        return pl_status(job->context);
    pl_set_given_attributes(job);
    PL_EACH(entry, job->entries) {
        job->summary.groups += entry->kind == PL_GROUP && entry->path[1];
        job->summary.datasets += entry->kind == PL_DATASET;
        PL_EACH(merged, entry->attributes)
            if (entry->kind != PL_ABSENT && pl_ok(job->context))
                finish_attribute(job, entry, merged);
    }
    if (pl_ok(job->context)) {
        warn(job);
        note_stamps(job);
    }
    return pl_agree(job->context);
}
