/* Reading this rank's inputs' trees into the catalog, and noting where its rows lie. */
#include "concat/plan/scanner.h"

#include "concat/conventions/conventions.h"
#include "concat/conventions/new_dimension.h"
#include "concat/plan/cut.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/naming.h"
#include "concat/verify/samples.h"
#include "core/tasks.h"
#include "h5/read_back/notes.h"

#include <string.h>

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
static void locate(const pl_scanner *scan, pl_job_entry *entry, const pl_object *object, pl_placement *placement) {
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

static pl_placement take_placement(pl_scanner *scan, pl_job_entry *entry, const pl_object *object, const pl_rule *rule,
                                   const pl_rename *rename) {
    pl_job *job = scan->job;
    const pl_input_share *share = scan->share;
    const char *path = rename->from ? pl_arena_text(job->context, &job->catalog.arena, object->path) : NULL;
    pl_placement placement = {.source = pl_source_of(object, path ? path : entry->path, share->input)};
    if (PL_ACTIONS[rule->action].adds_axis && !pl_is_appended_to(job, share->input))
        add_axis(job, entry, &placement);
    pl_cut_part(job, &placement, rename->part, pl_max(rename->parts, 1));
    if (pl_ok(job->context) && !job->verifying)
        locate(scan, entry, object, &placement);
    else if (pl_ok(job->context) && !pl_is_appended_to(job, share->input))
        pl_read_if_small(job, scan->file, object, &placement.source);
    /* A dataset without rows may still have a length along a later axis. */
    bool counts_if_empty = rule->may_be_padded || (job->rules.has_axes && object->spec->rank > 1);
    if (pl_slab_length(&placement) || (object->spec->space == PL_SPACE_SIMPLE && counts_if_empty))
        (void)PL_PUSH(job->context, &entry->placements, placement);
    return placement;
}

/* One that holds references is copied, so that they can follow their objects. */
static pl_attribute renamed_attribute(pl_scanner *scan, const pl_attribute *attribute) {
    pl_job *job = scan->job;
    pl_attribute copy;
    if (!job->renaming.list.count || !attribute->values || !pl_type_holds(attribute->type, PL_REFERENCE) ||
        !pl_attribute_copy(job->context, &scan->lent, attribute, &copy))
        return *attribute;
    pl_rename_references(job, &scan->lent, scan->share->input, copy.type, copy.count, (void *)copy.values);
    return copy;
}

static void list_attributes(pl_scanner *scan, const pl_object *object, pl_job_entry *later) {
    pl_job *job = scan->job;
    int64_t input = scan->share->input;
    bool was_stacked = pl_action_of(later)->adds_axis && pl_is_appended_to(job, input);
    scan->attributes.count = 0;
    for (int64_t at = 0; at < object->attributes->count; at++) {
        const pl_attribute *attribute = &object->attributes->items[at];
        pl_action_id action = object->kind == PL_DATASET ? later->rule.action : PL_ONCE;
        pl_known_attribute known = {.rule = PL_KEEP_FIRST};
        if (!pl_is_carried(later))
            known = pl_conventions_know_attribute(job, attribute, action);
        bool is_given = pl_rules_for_attribute(job->context, &job->rules, object->path, attribute, &known.rule);
        pl_merged_attribute merged = {.value = renamed_attribute(scan, attribute),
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

static pl_rule rule_for(const pl_scanner *scan, const pl_object *dataset) {
    pl_job *job = scan->job;
    pl_rule rule = pl_rules_given(&job->rules, dataset->path);
    int64_t link = rule.given ? PL_NONE : pl_map_get(&scan->inherited, dataset->path, strlen(dataset->path));
    if (link != PL_NONE)
        rule = pl_rules_given(&job->rules, scan->links.items[link]);
    if (job->options.new_dimension || PL_ACTIONS[rule.action].adds_axis)
        return pl_stacking_rule(job, dataset, scan->share->input, rule);
    return rule.given ? rule : pl_conventions_rule(job, dataset);
}

static void leave_out(pl_scanner *scan, const char *path) {
    pl_job *job = scan->job;
    if (!scan->left_behind && pl_is_appended_to(job, scan->share->input))
        scan->left_behind = pl_arena_text(job->context, &job->arena, path);
}

/* Returns whether the current input has given the entry nothing before. */
static bool is_first_arrival(pl_scanner *scan, const pl_job_entry *entry) {
    int64_t number = entry - scan->job->entries.items;
    while (scan->last_input.count <= number)
        if (!PL_PUSH(scan->job->context, &scan->last_input, PL_NONE))
            return false;
    bool is_first = scan->last_input.items[number] != scan->share->input;
    scan->last_input.items[number] = scan->share->input;
    return is_first;
}

/* Of the ranks that share an input, the first speaks for it. */
static void merge(const pl_scanner *scan, pl_job_entry *entry, const pl_job_entry *later) {
    if (scan->share->start <= 0)
        pl_job_merge(scan->job, entry, later);
}

/* Such a group has no attributes, and is not counted as lacking any. */
static void make_groups_above(pl_scanner *scan, const pl_object *object, bool included) {
    pl_job *job = scan->job;
    for (const char *end = object->path; end && object->path[1]; end = strchr(end + 1, '/')) {
        const char *path = pl_arena_copy(job->context, &scan->lent, object->path, pl_max(end - object->path, 1));
        pl_job_entry *entry = path ? pl_job_enter(job, path) : NULL;
        if (!entry || !is_first_arrival(scan, entry))
            continue;
        pl_object group = {.path = path,
                           .kind = PL_GROUP,
                           .creation_order = object->creation_order,
                           .tracks_order = object->tracks_order};
        pl_entry seen = pl_entry_of(&group, scan->share->input, NULL);
        seen.first_filled = PL_NONE;
        merge(scan, entry, &(pl_job_entry){.seen = &seen, .included = included || entry->included});
    }
}

/* NULL on failure, and if the input has another object there. */
static pl_job_entry *enter(pl_scanner *scan, const pl_named_object *named, bool included) {
    pl_job *job = scan->job;
    if (named->rename.from && !strcmp(named->rename.to, named->object.path))
        make_groups_above(scan, &named->object, included);
    pl_job_entry *entry = pl_job_enter(job, named->object.path);
    if (!entry || !job->renaming.list.count || is_first_arrival(scan, entry))
        return entry;
    if (named->rename.part > 0 && named->object.kind == PL_DATASET)
        return entry;
    if (!scan->clash.to)
        scan->clash = (pl_rename){scan->share->input, .to = pl_arena_text(job->context, &job->arena, entry->path)};
    return NULL;
}

/* Makes `named` what the output gets of it: a stacked dataset counts as one row. */
static void take_dataset(pl_scanner *scan, pl_job_entry *entry, const pl_object *dataset, pl_named_object *named,
                         pl_job_entry *later) {
    pl_job *job = scan->job;
    pl_object *placed = &named->object;
    if (!pl_is_carried(later))
        later->rule = rule_for(scan, placed);
    if (named->rename.part == 0)
        pl_entry_note(&job->catalog, entry->seen, dataset, scan->share->input);
    pl_placement placement = take_placement(scan, entry, dataset, &later->rule, &named->rename);
    pl_spec room;
    if (placement.has_new_axis) {
        placement.source.spec = placed->spec;
        placed->spec = pl_h5_keep_spec(job->open_files.reader, pl_placement_spec(&placement, &room));
    }
    placed->rows = pl_slab_length(&placement);
    if (pl_is_appended_to(job, placement.source.input)) {
        later->old_spec = placed->spec;
        later->old_rows = placed->rows;
    }
}

static void take_object(pl_scanner *scan, const pl_object *object, pl_named_object *named, bool included) {
    pl_job_entry *entry = enter(scan, named, included);
    if (!entry)
        return;
    pl_entry seen;
    pl_job_entry later = {.seen = &seen, .included = included};
    if (pl_is_named_for_carrying(named))
        later.rule = (pl_rule){PL_CARRY, named->rename.kind == PL_NESTED ? "--nest" : "numbered on", .given = true};
    if (object->kind == PL_DATASET)
        take_dataset(scan, entry, object, named, &later);
    if (!pl_ok(scan->job->context))
        return;
    pl_variant variant;
    seen = pl_entry_of(&named->object, scan->share->input, &variant);
    if (object->kind == PL_DATASET && named->rename.part > 0)
        seen.input_count = 0;
    if (object->kind < PL_SOFT_LINK)
        list_attributes(scan, &named->object, &later);
    merge(scan, entry, &later);
}

static void visit(void *state, const pl_object *object) {
    pl_scanner *scan = state;
    pl_job *job = scan->job;
    int64_t input = scan->share->input;
    bool included =
        pl_holds_old_name(job, input, object->path, object->kind) || pl_rules_include(&job->rules, object->path);
    pl_named_object named;
    if (!included && object->kind != PL_GROUP)
        leave_out(scan, object->path);
    else if (pl_name_object(job, &scan->lent, input, object, included, &named))
        take_object(scan, object, &named, included);
    pl_arena_clear(&scan->lent);
}

static pl_admission admit(void *state, const char *path) {
    pl_scanner *scan = state;
    pl_job *job = scan->job;
    int64_t input = scan->share->input;
    if (!pl_rules_admit(&job->rules, path) && !pl_holds_old_name(job, input, path, PL_GROUP)) {
        leave_out(scan, path);
        return PL_SKIP;
    }
    if (pl_awaits_number(job, input, path))
        return PL_SKIP;
    const char *named = job->followed.count ? pl_path_in_output(job, &scan->lent, input, path) : path;
    return pl_map_get(&job->followed, named, strlen(named)) == PL_NONE ? PL_TAKE : PL_FOLLOW;
}

static void note_user_block(const pl_scanner *scan, int64_t file) {
    pl_job *job = scan->job;
    int64_t size = pl_h5_user_block_size(scan->file);
    uint32_t checksum = pl_checksum_bytes(job->context, job->open_files.inputs, file, 0, size);
    pl_job_merge_user_block(job, (pl_user_block){scan->share->input, size, checksum, PL_NONE});
}

/* The calling thread walks one input while another reads the next. */
typedef struct walk {
    pl_scanner *scan;
    int64_t next_file; /* or -1 */
} walk;

static void walk_or_prefetch(void *state, int worker, int64_t task) {
    (void)worker;
    const walk *both = state;
    pl_scanner *scan = both->scan;
    if (task == 0)
        pl_h5_walk(scan->file, "/", &(pl_visitor){.state = scan, .attributes = true, .admit = admit, .visit = visit});
    else
        pl_inputs_prefetch(scan->job->open_files.inputs, both->next_file);
}

static bool is_walk(void *state, int64_t task) {
    (void)state;
    return task == 0;
}

/* The next share's, if it is worth that; or -1. Inputs tend to be alike, and no other is opened early. */
static int64_t file_to_prefetch(const pl_scanner *scan, int64_t file) {
    pl_job *job = scan->job;
    pl_inputs *inputs = job->open_files.inputs;
    const pl_input_share *next = scan->share + 1;
    if (next == job->shares.items + job->shares.count || pl_worker_count(job->context) == 1 ||
        !pl_inputs_worth_prefetching(inputs, pl_inputs_size(inputs, file)))
        return -1;
    file = pl_input_file(&job->open_files, next->input);
    return file >= 0 && pl_inputs_worth_prefetching(inputs, pl_inputs_size(inputs, file)) ? file : -1;
}

void pl_scan_shares(pl_scanner *scan) {
    pl_job *job = scan->job;
    for (int64_t at = 0; at < job->shares.count && pl_ok(job->context); at++) {
        int64_t total = job->summary.input_bytes;
        pl_progress(job->context, "scan", total / job->shares.count * at, total);
        scan->share = &job->shares.items[at];
        int64_t file = pl_input_file(&job->open_files, scan->share->input);
        if (file < 0 || pl_h5_open(job->open_files.reader, file, &scan->file))
            break;
        if (scan->share->start <= 0)
            note_user_block(scan, file);
        walk both = {scan, file_to_prefetch(scan, file)};
        pl_run_tasks_on(job->context, 2, &(pl_tasks){&both, both.next_file < 0 ? 1 : 2, walk_or_prefetch, is_walk});
        pl_h5_close(scan->file);
    }
}
