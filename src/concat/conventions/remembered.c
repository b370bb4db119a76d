/* plait's own convention: an output remembers a rule that changes values, so that a later join cannot forget it.
 *
 * `plait_rule` holds the action's name, as in "offsets", "rebase=TARGET" or "ids=PATTERN". Beside ids,
 * `plait_highest_id` spares an append from reading them all. A member's attributes are these with a dot and its name,
 * as in `plait_rule.frame`. */
#include "concat/conventions/remembered.h"

#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "concat/verify/rules.h"
#include "type/scalars.h"

#include <inttypes.h>
#include <string.h>

static const char RULE[] = "plait_rule", HIGHEST_ID[] = "plait_highest_id";

/* netCDF allows no slash in a name. Free it; NULL on failure. */
static char *attribute_name(pl_job *job, const char *stem, const char *member) {
    char *name = pl_format(job->context, "%s%s%s", stem, member ? "." : "", member ? member : "");
    for (char *slash = name; slash && (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

static pl_merged_attribute *find_attribute(pl_job *job, const pl_job_entry *entry, const char *stem,
                                           const char *member) {
    char *name = attribute_name(job, stem, member);
    pl_merged_attribute *found = name ? pl_entry_attribute(entry, name) : NULL;
    free(name);
    return found;
}

static void set_text(pl_job *job, pl_shifted column, const char *stem, const char *text) {
    char *name = attribute_name(job, stem, column.member);
    const char *kept = pl_arena_text(job->context, &job->arena, name);
    if (kept)
        pl_entry_set_text(&job->catalog, column.entry, kept, text);
    free(name);
}

static bool has_stem(const char *name, const char *stem) {
    return !strncmp(name, stem, strlen(stem)) && (!name[strlen(stem)] || name[strlen(stem)] == '.');
}

/* PL_JOIN if the text is no rule. */
static pl_rule parse_rule(pl_job *job, const pl_attribute *attribute) {
    const char *text = NULL;
    size_t length = 0;
    if (!attribute || !attribute->values || !pl_attribute_text(attribute, &text, &length))
        return (pl_rule){0};
    for (pl_action_id id = 0; id < PL_ACTION_COUNT; id++) {
        const pl_action *action = &PL_ACTIONS[id];
        size_t name = strlen(action->name);
        bool has_more = action->has_target || action->has_sets;
        bool fits = has_more ? length > name + 1 && text[name] == '=' : length == name;
        if (!action->is_remembered || !fits || memcmp(text, action->name, name) != 0)
            continue;
        const char *target =
            has_more ? pl_arena_copy(job->context, &job->arena, text + name + 1, (int64_t)(length - name - 1)) : NULL;
        return (pl_rule){id, "remembered from an earlier join", .target = target};
    }
    return (pl_rule){0};
}

static void recall_rule(pl_job *job, const pl_object *dataset, pl_rule *rule) {
    pl_rule recalled = parse_rule(job, pl_find_attribute(dataset->attributes, RULE));
    if (recalled.action != PL_JOIN)
        *rule = recalled;
}

pl_rule pl_recall_member_rule(pl_job *job, const pl_job_entry *entry, const char *member) {
    const pl_merged_attribute *merged = find_attribute(job, entry, RULE, member);
    pl_rule rule = parse_rule(job, merged ? &merged->value : NULL);
    return PL_ACTIONS[rule.action].needs && entry->rule.action == PL_JOIN ? rule : (pl_rule){0};
}

static bool is_overruled(pl_job *job, const pl_job_entry *entry, const pl_merged_attribute *merged) {
    for (int at = 0; at < entry->member_rule_count; at++)
        if (entry->member_rules[at].rule.given &&
            find_attribute(job, entry, RULE, entry->member_rules[at].member) == merged)
            return true;
    return entry->rule.given || merged->is_given;
}

static void check_memory(pl_job *job, const pl_job_entry *entry, const pl_merged_attribute *merged) {
    const char *name = merged->value.name, *text = pl_entry_text(job->context, &job->arena, entry, name);
    if (merged->differs_in != PL_NONE)
        pl_refuse(job, merged->differs_in, entry,
                  "its attribute '%s' remembers the rule %s, but \"%s\" in %s; give the rule that holds", name,
                  merged->other, text ? text : "", job->inputs[merged->input]);
    else if (parse_rule(job, &merged->value).action == PL_JOIN)
        pl_refuse(job, merged->input, entry,
                  "its attribute '%s' remembers the rule \"%s\", which this release does not know; --first-attr %s "
                  "joins its values as they are",
                  name, text ? text : "", name);
}

/* Their differences are judged here, and need no warning. */
static void check_memories(pl_job *job) {
    PL_EACH(entry, job->entries)
        PL_EACH(merged, entry->attributes) {
            bool is_rule = has_stem(merged->value.name, RULE);
            if (is_rule && entry->kind == PL_DATASET && !is_overruled(job, entry, merged))
                check_memory(job, entry, merged);
            bool is_sole_marker = !strcmp(merged->value.name, PL_MISSING_MARKER) && merged->differs_in == PL_NONE;
            if (is_rule || is_sole_marker || has_stem(merged->value.name, HIGHEST_ID))
                merged->rule = PL_KEEP_FIRST;
        }
}

/* Text, as netCDF's classic model has no 64-bit integers. */
static const char *describe_highest(pl_job *job, int64_t highest, const pl_spec *spec, int64_t rows) {
    return pl_job_text(job, "%" PRId64 " in %" PRId64 " values", highest, rows * pl_spec_row_elements(spec));
}

bool pl_recall_highest_id(pl_job *job, pl_shifted column, int64_t *highest) {
    const pl_job_entry *entry = column.entry;
    const pl_merged_attribute *merged = find_attribute(job, entry, HIGHEST_ID, column.member);
    if (!merged || !entry->old_spec || !pl_is_appended_to(job, merged->input))
        return false;
    const char *text = pl_entry_text(job->context, &job->arena, entry, merged->value.name);
    int64_t number = text ? strtoll(text, NULL, 10) : 0;
    if (!text || number < -1 || strcmp(text, describe_highest(job, number, entry->old_spec, entry->old_rows)) != 0)
        return false;
    *highest = number;
    return true;
}

/* A stack of sums is no sum. */
static void forget_sum(pl_job *job, pl_job_entry *entry) {
    pl_merged_attribute *merged = pl_entry_attribute(entry, RULE);
    if (merged && parse_rule(job, &merged->value).action == PL_TOTAL)
        pl_entry_drop_attribute(entry, merged);
}

static void remember_rule(pl_job *job, pl_shifted column) {
    pl_job_entry *entry = column.entry;
    const pl_rule *rule = column.rule;
    const pl_action *action = &PL_ACTIONS[rule->action];
    const char *target = action->has_target || action->has_sets ? rule->target : NULL;
    if (rule->given && action->is_remembered)
        set_text(job, column, RULE, pl_job_text(job, "%s%s%s", action->name, target ? "=" : "", target ? target : ""));
    else if (action->adds_axis)
        forget_sum(job, entry);
    if (rule->action == PL_IDS && entry->seen->largest_size && !job->selection)
        set_text(job, column, HIGHEST_ID, describe_highest(job, rule->highest_id, entry->spec, entry->rows));
    else if (job->selection && entry->attributes.count)
        pl_entry_drop_attribute(entry, find_attribute(job, entry, HIGHEST_ID, column.member));
}

static void remember_rules(pl_job *job) {
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_DATASET)
            remember_rule(job, (pl_shifted){entry, NULL, &entry->rule});
        for (int at = 0; entry->kind == PL_DATASET && at < entry->member_rule_count; at++)
            remember_rule(job, pl_shifted_of(entry, at));
    }
}

/* The inputs may be given to verify from another folder. */
static bool names_same_files(pl_job *job, const pl_attribute *found, const pl_attribute *expected) {
    bool are_lists = expected && job->options.source_column && !strcmp(found->name, PL_SOURCE_NAMES) &&
                     found->type->kind == PL_STRING && expected->type->kind == PL_STRING;
    if (!are_lists || found->count != expected->count)
        return false;
    for (int64_t at = 0; at < found->count; at++) {
        const char *a = pl_load_text((const char *)found->values + at * found->type->size);
        const char *b = pl_load_text((const char *)expected->values + at * expected->type->size);
        if (!a || !b || strcmp(pl_last_name(a), pl_last_name(b)) != 0)
            return false;
    }
    return true;
}

static bool is_of_source_column(const pl_attribute *attribute, pl_action_id action) {
    (void)attribute;
    return action == PL_SOURCE;
}

static const pl_known_attribute ATTRIBUTES[] = {{PL_SOURCE_NAMES, PL_KEEP_FIRST, is_of_source_column, .is_noted = true},
                                                {0}};

const pl_convention PL_REMEMBERED_RULES = {.is_plain = true,
                                           .recognise_dataset = recall_rule,
                                           .attributes = ATTRIBUTES,
                                           .choose_rules = check_memories,
                                           .mend_attributes = remember_rules,
                                           .verify_derived = pl_verify_sums,
                                           .verify_meaning = pl_verify_ids,
                                           .means_the_same = names_same_files};
