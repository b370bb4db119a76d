/* Finding the datasets and members that rules shift, and reading, widening and shifting their integers. */
#include "concat/plan/shifts.h"

#include "concat/conventions/remembered.h"
#include "concat/plan/computed.h"
#include "type/values.h"

#include <string.h>

static const pl_type *element_of(const pl_type *type) {
    while (type->kind == PL_ARRAY)
        type = type->base;
    return type;
}

int pl_shifted_count(const pl_job_entry *entry) {
    if (entry->kind != PL_DATASET)
        return 0;
    return pl_action_of(entry)->needs || pl_action_of(entry)->make_transforms ? 1 : entry->member_rule_count;
}

pl_shifted pl_shifted_of(pl_job_entry *entry, int at) {
    if (pl_action_of(entry)->needs || pl_action_of(entry)->make_transforms)
        return (pl_shifted){entry, NULL, &entry->rule};
    return (pl_shifted){entry, entry->member_rules[at].member, &entry->member_rules[at].rule};
}

pl_shifted_list pl_list_shifted(pl_job *job) {
    pl_shifted_list list = {0};
    PL_EACH(entry, job->entries)
        for (int at = 0; at < pl_shifted_count(entry); at++)
            (void)PL_PUSH(job->context, &list, pl_shifted_of(entry, at));
    return list;
}

const char *pl_shifted_path(pl_job *job, pl_shifted column) {
    return column.member ? pl_job_text(job, "%s/%s", column.entry->path, column.member) : column.entry->path;
}

const pl_type *pl_shifted_type(pl_shifted column) {
    return element_of(pl_find_member(column.entry->spec->type, column.member, &(int64_t){0}));
}

/* Choosing the rules. */

typedef PL_LIST(pl_member_rule) member_rules;

/* `path` is the dataset's, followed by the names of the members that lead to `type`. */
static void choose_for_members(pl_job *job, const pl_job_entry *entry, const char *path, const pl_type *type,
                               member_rules *out) {
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++) {
        char *inner = pl_format(job->context, "%s/%s", path, type->members[at].name);
        if (inner)
            choose_for_members(job, entry, inner, type->members[at].type, out);
        free(inner);
    }
    if (type->kind == PL_COMPOUND)
        return;
    const char *member = path + strlen(entry->path) + 1;
    pl_rule rule = pl_rules_given_to_member(&job->rules, entry->path, path, element_of(type)->kind == PL_INTEGER);
    if (!rule.given && !entry->rule.given)
        rule = pl_recall_member_rule(job, entry, member);
    if (rule.action != PL_JOIN)
        (void)PL_PUSH(job->context, out, (pl_member_rule){pl_arena_text(job->context, &job->arena, member), rule});
}

static void choose_member_rules(pl_job *job, pl_job_entry *entry) {
    member_rules rules = {0};
    choose_for_members(job, entry, entry->path, entry->seen->largest->type, &rules);
    if (rules.count)
        entry->member_rules =
            pl_arena_copy(job->context, &job->arena, rules.items, rules.count * (int64_t)sizeof *rules.items);
    entry->member_rule_count = entry->member_rules ? (int)rules.count : 0;
    free(rules.items);
}

/* Release 1.0.0 took "./NAME" to start at the root, which still holds if only the root has that name. */
static void resolve_target(pl_job *job, pl_shifted column, pl_names *ambiguous) {
    const char *typed = column.rule->target;
    if (!PL_ACTIONS[column.rule->action].has_target || !typed || *typed != '.')
        return;
    const char *group = pl_parent_path(job->context, &job->arena, column.entry->path);
    const char *beside = group ? pl_child_path(job->context, &job->arena, group, typed + strlen("./"), "") : NULL;
    const char *from_root = typed + strlen(".");
    const pl_job_entry *near = pl_job_dataset(job, beside), *far = pl_job_dataset(job, from_root);
    column.rule->target = far && !near ? from_root : beside;
    if (near && far && near != far)
        pl_names_add(ambiguous, beside);
}

void pl_choose_shifts(pl_job *job) {
    pl_names ambiguous = {0};
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_DATASET && !pl_is_carried(entry) && entry->seen->largest->type->kind == PL_COMPOUND)
            choose_member_rules(job, entry);
        for (int at = 0; at < pl_shifted_count(entry); at++)
            resolve_target(job, pl_shifted_of(entry, at), &ambiguous);
    }
    if (ambiguous.length)
        pl_job_note(job, "a target that starts with ./ is the one beside its column, not the root's: %s",
                    pl_names_text(&ambiguous));
}

/* What the column lacks for its rule, or NULL. */
static const char *find_unmet_need(pl_shifted column) {
    const pl_job_entry *entry = column.entry;
    const pl_spec *spec = entry->spec;
    const pl_type *type = pl_find_member(spec->type, column.member, &(int64_t){0});
    bool is_column = spec->space == PL_SPACE_SIMPLE;
    for (int axis = 0; axis < spec->rank; axis++)
        is_column &= axis == entry->axis || pl_entry_length(entry, axis) == 1;
    if (PL_ACTIONS[column.rule->action].needs == PL_NEEDS_INTEGER_COLUMN)
        return type && type->kind == PL_INTEGER && is_column ? NULL : "one column of integers";
    if (type && column.member)
        type = element_of(type);
    return type && type->kind == PL_INTEGER && spec->rank ? NULL : "an array of integers";
}

static void check_member(pl_job *job, pl_shifted column) {
    const pl_job_entry *entry = column.entry;
    const pl_action *action = &PL_ACTIONS[column.rule->action];
    const char *option = pl_job_text(job, "%s", PL_SPELL(job->context, action->option));
    const char *need = find_unmet_need(column);
    int64_t input = entry->seen->first_input;
    if (!action->needs || action->leading_rows)
        pl_refuse(job, input, entry, "%s is for whole datasets, not for the member '%s'", option, column.member);
    else if (entry->rule.action != PL_JOIN)
        pl_refuse(job, input, entry, "is not joined row by row, so %s cannot hold for its member '%s'", option,
                  column.member);
    else if (need)
        pl_refuse(job, input, entry, "%s needs %s, which its member '%s' is not", option, need, column.member);
    else if (job->selection && job->input_count > 1)
        pl_refuse(job, input, entry,
                  "its member '%s' changes when files are joined; join them with `plait concat` first", column.member);
    else if (job->selection && !action->is_label)
        pl_job_warn(job, "%s still numbers the rows of %s, not those extracted", pl_shifted_path(job, column),
                    job->inputs[0]);
}

void pl_check_shifts(pl_job *job, pl_job_entry *entry) {
    for (int at = 0; at < entry->member_rule_count; at++)
        check_member(job, (pl_shifted){entry, entry->member_rules[at].member, &entry->member_rules[at].rule});
    bool has_needs = pl_action_of(entry)->needs && entry->seen->largest_size;
    const char *need = has_needs ? find_unmet_need(pl_shifted_of(entry, 0)) : NULL;
    if (need)
        pl_refuse(job, entry->seen->first_filled, entry, "%s needs %s",
                  PL_SPELL(job->context, pl_action_of(entry)->option), need);
}

/* Widening. */

/* `type` with `integer` for the integers of the part that starts at `offset`. A compound loses its padding. */
static const pl_type *with_integer(pl_job *job, const pl_type *type, int64_t offset, const pl_type *integer) {
    if (type->kind != PL_ARRAY && type->kind != PL_COMPOUND)
        return integer;
    pl_type made = *type;
    if (type->kind == PL_ARRAY) {
        made.base = with_integer(job, type->base, 0, integer);
        made.size = made.base ? type->size / type->base->size * made.base->size : 0;
        return pl_ok(job->context) ? pl_arena_copy(job->context, &job->arena, &made, sizeof made) : NULL;
    }
    pl_member *members = pl_arena_allocate(job->context, &job->arena, made.member_count, sizeof *members);
    made.members = members;
    made.size = 0;
    for (int at = 0; members && at < made.member_count; at++) {
        pl_member member = type->members[at];
        if (offset >= member.offset && offset < member.offset + member.type->size)
            member.type = with_integer(job, member.type, offset - member.offset, integer);
        member.offset = made.size;
        made.size += member.type ? member.type->size : 0;
        members[at] = member;
    }
    return pl_ok(job->context) ? pl_arena_copy(job->context, &job->arena, &made, sizeof made) : NULL;
}

void pl_retype_shifted(pl_job *job, pl_shifted column, const pl_type *type) {
    pl_spec *spec = column.entry->spec;
    int64_t offset = 0;
    pl_find_member(spec->type, column.member, &offset);
    const pl_type *made = with_integer(job, spec->type, offset, type);
    if (!made)
        return;
    spec->type = made;
    spec->type_path = NULL;
    column.entry->rewrites = true;
}

void pl_widen_shifted(pl_job *job, pl_shifted column, int64_t largest) {
    const pl_type *type = pl_shifted_type(column);
    int64_t bits = 8 * type->size - type->is_signed;
    if (column.entry->seen->largest_size && bits < 63 && largest > 0 && largest >> bits)
        pl_retype_shifted(job, column, pl_type_native(type->is_signed ? PLAIT_TYPE_INT64 : PLAIT_TYPE_UINT64));
}

/* Shifting. */

void pl_set_shift(pl_job *job, pl_shifted column, pl_placement *placement, pl_transform transform) {
    if (column.member)
        pl_add_change(job, placement,
                      (pl_change){.kind = PL_TRANSFORM, .member = column.member, .transform = transform});
    else
        placement->transform = transform;
}

void pl_add_shift(pl_shifted column, int64_t shift) {
    PL_EACH(placement, column.entry->placements) {
        if (!column.member)
            placement->transform.shift += shift;
        for (pl_change *change = placement->changes; column.member && change; change = change->next)
            if (change->kind == PL_TRANSFORM && change->member == column.member)
                change->transform.shift += shift;
    }
}

/* Reading. */

int64_t *pl_member_integers(plait_context *context, pl_arena *arena, const pl_type *type, const char *member,
                            int64_t count, const void *elements, int64_t *total) {
    int64_t offset = 0;
    const pl_type *part = pl_find_member(type, member, &offset), *wide = pl_type_native(PLAIT_TYPE_INT64);
    if (!part || element_of(part)->kind != PL_INTEGER)
        return NULL;
    const pl_type *integer = element_of(part);
    int64_t width = part->size / integer->size;
    int64_t *numbers = pl_arena_allocate(context, arena, count * width, sizeof *numbers);
    for (int64_t at = 0; numbers && at < width; at++)
        if (pl_convert_numbers(count, integer, (const char *)elements + offset + at * integer->size, type->size, wide,
                               numbers + at, width * wide->size) < count)
            return NULL;
    *total = count * width;
    return numbers;
}

int64_t pl_stored_integer(pl_job *job, const pl_placement *slab, const char *member, int64_t index) {
    pl_source source = pl_source_is_in_file(&slab->source) ? pl_whole_source(job, slab) : slab->source;
    const pl_type *type = member ? source.spec->type : pl_type_native(PLAIT_TYPE_INT64);
    pl_box box;
    pl_spec_box(source.spec, source.rows, &box);
    pl_box_set_range(&box, slab->axis, (pl_range){index, index + 1});
    pl_arena arena = {0};
    void *element = pl_arena_allocate(job->context, &arena, 1, (size_t)type->size);
    if (element)
        pl_read_box(job->box_reader, 0, &source, &box, type, &arena, element);
    const int64_t *number = element ? pl_member_integers(job->context, &arena, type, member, 1, element, &index) : NULL;
    int64_t value = number ? *number : -1;
    pl_arena_clear(&arena);
    return value;
}
