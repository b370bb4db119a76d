/* Reading the inputs' trees into the catalog, and noting where this rank's rows lie. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/new_dimension.h"
#include "concat/inputs/inputs.h"
#include "concat/plan/cut.h"
#include "concat/plan/input_attributes.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "h5/read_back/notes.h"

#include <string.h>

enum {
    MOST_PASSES = 64
};

typedef struct scanner {
    pl_job *job;
    const pl_input_share *share;
    pl_h5_file *file;
    PL_LIST(pl_merged_attribute) attributes;

    /* These last from one pass over the inputs to the next. */
    const char *left_behind; /* the first path that the rules leave out of the output being appended to */
    pl_map inherited;        /* from a hard link's target to the link, in `links`, whose rule it takes */
    PL_LIST(const char *) links;
} scanner;

static void add_axis(pl_job *job, const pl_job_entry *entry, pl_placement *placement) {
    const pl_spec *spec = placement->source.spec;
    if (spec->rank == PL_MAX_RANK)
        pl_refuse(job, placement->source.input, entry, "cannot be stacked: it has 32 axes already");
    else if (spec->space == PL_SPACE_NULL)
        pl_refuse(job, placement->source.input, entry, "cannot be stacked: it has no value");
    else
        placement->has_new_axis = true;
}

/* An append rewrites only the last chunks of what is there. */
static void locate(const scanner *scan, pl_job_entry *entry, const pl_object *object, pl_placement *placement) {
    pl_job *job = scan->job;
    bool is_old = pl_is_appended_to(job, scan->share->input);
    pl_range rows = placement->taken;
    if (is_old)
        rows.start = object->rows - 1;
    else if (placement->has_new_axis)
        rows = (pl_range){0, pl_length(rows) ? object->rows : 0};
    int64_t stored_size = pl_source_locate(&placement->source, scan->file, object, rows, job->chunk_lists);
    entry->stored_size += is_old ? 0 : stored_size;
}

static pl_placement take_placement(scanner *scan, pl_job_entry *entry, const pl_object *object, const pl_rule *rule) {
    pl_job *job = scan->job;
    const pl_input_share *share = scan->share;
    pl_placement placement = {.source = pl_source_of(object, entry->path, share->input)};
    if (PL_ACTIONS[rule->action].adds_axis && !pl_is_appended_to(job, share->input))
        add_axis(job, entry, &placement);
    pl_cut_slab(job, &placement, 0);
    if (pl_ok(job->context) && !job->verifying)
        locate(scan, entry, object, &placement);
    /* A dataset without rows may still have a length along a later axis. */
    bool counts_if_empty = rule->may_be_padded || (job->rules.has_axes && object->spec->rank > 1);
    if (pl_slab_length(&placement) || (object->spec->space == PL_SPACE_SIMPLE && counts_if_empty))
        (void)PL_PUSH(job->context, &entry->placements, placement);
    return placement;
}

static void list_attributes(scanner *scan, const pl_object *object, pl_job_entry *later) {
    pl_job *job = scan->job;
    int64_t input = scan->share->input;
    bool was_stacked = pl_action_of(later)->adds_axis && pl_is_appended_to(job, input);
    scan->attributes.count = 0;
    for (int64_t at = 0; at < object->attributes->count; at++) {
        const pl_attribute *attribute = &object->attributes->items[at];
        pl_action_id action = object->kind == PL_DATASET ? later->rule.action : PL_ONCE;
        pl_known_attribute known = pl_conventions_know_attribute(job, attribute, action);
        bool is_given = pl_rules_for_attribute(job->context, &job->rules, object->path, attribute, &known.rule);
        pl_merged_attribute merged = {.value = *attribute,
                                      .rule = known.rule,
                                      .is_given = is_given,
                                      .input = later->seen->first_input,
                                      .provisional = later->seen->first_filled == PL_NONE,
                                      .differs_in = PL_NONE,
                                      .absent_from = PL_NONE};
        if (known.is_noted || known.rule == PL_PLACES_TILE)
            pl_note_input_attribute(job, input, object->path, attribute);
        if (!was_stacked || pl_unstack_attribute(job, &merged.value))
            (void)PL_PUSH(job->context, &scan->attributes, merged);
    }
    later->attributes.items = scan->attributes.items;
    later->attributes.count = scan->attributes.count;
    later->comment = (pl_comment){object->attributes->comment, later->seen->first_input, PL_NONE};
}

static pl_rule rule_for(const scanner *scan, const pl_object *dataset) {
    pl_job *job = scan->job;
    pl_rule rule = pl_rules_given(&job->rules, dataset->path);
    int64_t link = rule.given ? PL_NONE : pl_map_get(&scan->inherited, dataset->path, strlen(dataset->path));
    if (link != PL_NONE)
        rule = pl_rules_given(&job->rules, scan->links.items[link]);
    if (job->options.new_dimension || PL_ACTIONS[rule.action].adds_axis)
        return pl_stacking_rule(job, dataset, scan->share->input, rule);
    return rule.given ? rule : pl_conventions_rule(job, dataset);
}

static void leave_out(scanner *scan, const char *path) {
    pl_job *job = scan->job;
    if (!scan->left_behind && pl_is_appended_to(job, scan->share->input))
        scan->left_behind = pl_arena_text(job->context, &job->arena, path);
}

static void visit(void *state, const pl_object *object) {
    scanner *scan = state;
    pl_job *job = scan->job;
    bool included = pl_rules_include(&job->rules, object->path), is_link = object->kind >= PL_SOFT_LINK;
    pl_job_entry *entry = included || object->kind == PL_GROUP ? pl_job_enter(job, object->path) : NULL;
    if (!entry) {
        leave_out(scan, object->path);
        return;
    }
    pl_entry seen;
    pl_job_entry later = {.seen = &seen, .included = included};
    pl_object placed = *object; /* a stacked dataset counts as one row */
    if (object->kind == PL_DATASET) {
        later.rule = rule_for(scan, object);
        pl_entry_note(&job->catalog, entry->seen, object, scan->share->input);
        pl_placement placement = take_placement(scan, entry, object, &later.rule);
        pl_spec room;
        if (placement.has_new_axis)
            placed.spec = pl_h5_keep_spec(job->open_files.reader, pl_placement_spec(&placement, &room));
        placed.rows = pl_slab_length(&placement);
        if (pl_is_appended_to(job, placement.source.input)) {
            later.old_spec = placed.spec;
            later.old_rows = placed.rows;
        }
    }
    if (!pl_ok(job->context))
        return;
    pl_variant variant;
    seen = pl_entry_of(&placed, scan->share->input, &variant);
    if (!is_link)
        list_attributes(scan, object, &later);
    /* Of the ranks that share an input, the first speaks for it. */
    if (scan->share->start <= 0)
        pl_job_merge(job, entry, &later);
}

static pl_admission admit(void *state, const char *path) {
    pl_job *job = ((scanner *)state)->job;
    if (!pl_rules_admit(&job->rules, path)) {
        leave_out(state, path);
        return PL_SKIP;
    }
    return pl_map_get(&job->followed, path, strlen(path)) == PL_NONE ? PL_TAKE : PL_FOLLOW;
}

static void note_user_block(const scanner *scan, int64_t file) {
    pl_job *job = scan->job;
    int64_t size = pl_h5_user_block_size(scan->file);
    uint32_t checksum = pl_checksum_bytes(job->context, job->open_files.inputs, file, 0, size);
    pl_job_merge_user_block(job, (pl_user_block){scan->share->input, size, checksum, PL_NONE});
}

static void scan_shares(scanner *scan) {
    pl_job *job = scan->job;
    pl_visitor visitor = {.state = scan, .attributes = true, .admit = admit, .visit = visit};
    for (int64_t at = 0; at < job->shares.count && pl_ok(job->context); at++) {
        int64_t total = job->summary.input_bytes;
        pl_progress(job->context, "scan", total / job->shares.count * at, total);
        scan->share = &job->shares.items[at];
        int64_t file = pl_input_file(&job->open_files, scan->share->input);
        if (file < 0 || pl_h5_open(job->open_files.reader, file, &scan->file))
            break;
        if (scan->share->start <= 0)
            note_user_block(scan, file);
        pl_h5_walk(scan->file, "/", &visitor);
        pl_h5_close(scan->file);
    }
}

static const char *kind_name(pl_object_kind kind) {
    return kind == PL_GROUP ? "a group" : kind == PL_DATASET ? "a dataset" : "a named type";
}

/* A link stays one only if it is the same link in every input, and a hard link only if its target is joined too.
 * Returns whether the inputs must be scanned again. */
static bool reconsider(scanner *scan, const pl_job_entry *entry) {
    pl_job *job = scan->job;
    plait_context *context = job->context;
    bool conflicts = entry->seen->conflict_input != PL_NONE, hard = entry->kind == PL_HARD_LINK;
    const pl_job_entry *target = hard ? pl_job_find(job, entry->seen->target) : NULL;
    if (conflicts && entry->kind < PL_SOFT_LINK && entry->seen->conflict_kind < PL_SOFT_LINK) {
        pl_refuse(job, entry->seen->conflict_input, entry, "is %s, but %s in %s; --exclude leaves it out",
                  kind_name(entry->seen->conflict_kind), kind_name(entry->kind), job->inputs[entry->seen->first_input]);
        return false;
    }
    if (conflicts || (hard && (!target || !target->included)))
        return pl_map_set(context, &job->followed, entry->path, strlen(entry->path), 0);
    if (!target || target->kind != PL_DATASET || !pl_rules_given(&job->rules, entry->path).given || target->rule.given)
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
static plait_status warn_of_left_behind(const scanner *scan) {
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

/* Collective. */
static plait_status scan_until_settled(scanner *scan) {
    pl_job *job = scan->job;
    plait_context *context = job->context;
    bool again = true;
    /* An extract reads its rows through a table over the catalog. */
    if (job->selection)
        job->catalog.kept = spoken_inputs(job);
    for (int pass = 0; again && !pl_agree(context); pass++) {
        pl_job_clear_entries(job);
        pl_input_attributes_destroy(job->input_attributes);
        job->input_attributes = NULL;
        scan_shares(scan);
        if (pl_job_unite_entries(job))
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
    link_parents(job);
    return warn_of_left_behind(scan);
}

plait_status pl_scan(pl_job *job) {
    scanner scan = {.job = job};
    scan_until_settled(&scan);
    free(scan.attributes.items);
    free(scan.links.items);
    pl_map_clear(&scan.inherited);
    return pl_status(job->context);
}
