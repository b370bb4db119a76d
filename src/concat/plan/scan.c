/* Scanning the inputs again and again, until names, conventions and links are settled. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/new_dimension.h"
#include "concat/inputs/inputs.h"
#include "concat/plan/carrying.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/naming.h"
#include "concat/plan/scanner.h"
#include "concat/steps.h"
#include "core/collective.h"

#include <string.h>

enum {
    MOST_PASSES = 64
};

static const char *kind_name(pl_object_kind kind) {
    return kind == PL_GROUP ? "a group" : kind == PL_DATASET ? "a dataset" : "a named type";
}

/* Whether the target would have other inputs' contents too. */
static bool is_joined(const pl_job_entry *target) {
    bool is_kept = target->kind == PL_NAMED_TYPE || (target->kind == PL_DATASET && target->rule.action == PL_ONCE);
    return target->seen->input_count > 1 && !is_kept;
}

/* A link stays one only if it is the same link in every input, and a hard link only if its target is joined too,
 * or, for a link that is carried whole, is not. Returns whether the inputs must be scanned again. */
static bool reconsider(pl_scanner *scan, const pl_job_entry *entry) {
    pl_job *job = scan->job;
    plait_context *context = job->context;
    bool conflicts = entry->seen->conflict_input != PL_NONE, hard = entry->kind == PL_HARD_LINK;
    const pl_job_entry *target = hard ? pl_job_find(job, entry->seen->target) : NULL;
    if (conflicts && entry->kind < PL_SOFT_LINK && entry->seen->conflict_kind < PL_SOFT_LINK) {
        pl_refuse(job, entry->seen->conflict_input, entry, "is %s, but %s in %s; --exclude leaves it out",
                  kind_name(entry->seen->conflict_kind), kind_name(entry->kind), job->inputs[entry->seen->first_input]);
        return false;
    }
    if (conflicts || (hard && (!target || !target->included || (pl_is_carried(entry) && is_joined(target)))))
        return pl_map_set(context, &job->followed, entry->path, strlen(entry->path), 0);
    if (!target || target->kind != PL_DATASET || pl_is_carried(entry) ||
        !pl_rules_given(&job->rules, entry->path).given || target->rule.given)
        return false;
    return PL_PUSH(context, &scan->links, pl_arena_text(context, &job->arena, entry->path)) &&
           pl_map_set(context, &scan->inherited, target->path, strlen(target->path), scan->links.count - 1);
}

/* Sets each entry's parent, and drops the groups that were only searched for something to include. */
static void link_parents(pl_job *job) {
    pl_job_entry *entries = job->entries.items;
    PL_EACH(entry, job->entries)
        if (entry->path[1])
            entry->parent = pl_map_get(&job->catalog.by_path, entry->path,
                                       (size_t)pl_max(pl_last_name(entry->path) - entry->path - 1, 1));
    PL_EACH(entry, job->entries)
        for (int64_t at = entry->parent; entry->included && at != PL_NONE && !entries[at].included;
             at = entries[at].parent)
            entries[at].included = true;
    PL_EACH(entry, job->entries)
        if (!entry->included && entry->path[1])
            entry->kind = PL_ABSENT;
}

/* Collective. Rank 0, which passes warnings on, is the one that scans the output being appended to. */
static plait_status warn_of_left_behind(const pl_scanner *scan) {
    pl_job *job = scan->job;
    int64_t any = scan->left_behind != NULL;
    if (!pl_agree_max(job->context, &any) && any)
        pl_job_warn(job, "%s: %s is left out, so it will not grow with the rest", job->output_path,
                    scan->left_behind ? scan->left_behind : "");
    return pl_status(job->context);
}

/* The inputs that this rank speaks for. */
static pl_range spoken_inputs(const pl_job *job) {
    if (!job->shares.count)
        return (pl_range){0};
    const pl_input_share *first = job->shares.items;
    return (pl_range){first->input + (first->start > 0), first->input + job->shares.count};
}

/* Collective, and agrees last. Scans until no object gets a new name, and then unites the ranks' entries. */
static plait_status scan_under_final_names(pl_scanner *scan) {
    pl_job *job = scan->job;
    for (bool renamed = true; renamed;) {
        pl_job_clear_entries(job);
        pl_input_attributes_destroy(job->input_attributes);
        job->input_attributes = NULL;
        scan->last_input.count = 0;
        scan->clash = (pl_rename){0};
        pl_scan_shares(scan);
        if (pl_settle_names(job, &renamed))
            return pl_status(job->context);
    }
    if (scan->clash.to)
        pl_refuse(job, scan->clash.input, &(pl_job_entry){.path = scan->clash.to},
                  "would be the new name of another object too; --exclude leaves one out");
    return pl_job_unite_entries(job);
}

/* Collective. */
static plait_status scan_until_settled(pl_scanner *scan) {
    pl_job *job = scan->job;
    plait_context *context = job->context;
    bool again = true;
    /* An extract reads its rows through a table over the catalog. */
    if (job->selection)
        job->catalog.kept = spoken_inputs(job);
    pl_nest_inputs(job);
    for (int pass = 0; again && !pl_agree(context); pass++) {
        if (scan_under_final_names(scan))
            return pl_name_unreadable_inputs(job);
        again = pl_find_auxiliary_variables(job);
        /* A convention may mend what would else be refused below. */
        if (pass < MOST_PASSES && pl_conventions_revise_scan(job)) {
            again = true;
            continue;
        }
        PL_EACH(entry, job->entries) {
            if (!pl_ok(context) || !reconsider(scan, entry))
                continue;
            again = true;
            if (pass == MOST_PASSES)
                pl_refuse(job, entry->seen->first_input, entry, "the inputs' links differ too deeply to be joined");
        }
        again |= !pl_ok(context);
    }
    if (again)
        return pl_status(context);
    pl_move_old_objects(job);
    link_parents(job);
    pl_review_carried(job);
    return warn_of_left_behind(scan);
}

plait_status pl_scan(pl_job *job) {
    pl_scanner scan = {.job = job};
    scan_until_settled(&scan);
    pl_arena_clear(&scan.lent);
    free(scan.last_input.items);
    free(scan.attributes.items);
    free(scan.links.items);
    pl_map_clear(&scan.inherited);
    return pl_status(job->context);
}
