/* Reading the options' patterns, and matching paths against them. */
#include "concat/plan/rules.h"

#include "core/collective.h"

#include <fnmatch.h>
#include <string.h>

static bool is_for_attributes(const pl_path_pattern *pattern) {
    return pattern->use == PL_SUMS_ATTRIBUTE || pattern->use == PL_KEEPS_FIRST_ATTRIBUTE;
}

static void refuse_pattern(plait_context *context, const pl_path_pattern *pattern, const char *expected) {
    pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s '%s': expected %s", PL_SPELL(context, pattern->option), pattern->given,
            expected);
}

/* Cuts "=TARGET" off the typed text. */
static void parse_target(plait_context *context, pl_arena *arena, pl_path_pattern *pattern, char *typed) {
    char *equals = strrchr(typed, '=');
    if (!equals || equals == typed || !equals[1]) {
        refuse_pattern(context, pattern, "COLUMN=TARGET");
        return;
    }
    *equals = '\0';
    pattern->target = pl_absolute_path(context, arena, equals + 1);
    if (pattern->target && !strncmp(equals + 1, "./", strlen("./")))
        pattern->target = pl_arena_format(context, arena, ".%s", pattern->target);
}

/* Cuts "/NAME=VALUE" off the typed text. The value may hold anything. Returns the path. */
static const char *parse_setting(plait_context *context, pl_path_pattern *pattern, char *typed) {
    char *value = typed;
    (void)strsep(&value, "=");
    char *slash = strrchr(typed, '/');
    pattern->name = pl_last_name(typed);
    pattern->value = value;
    if (!value || !*pattern->name)
        refuse_pattern(context, pattern, "PATH/NAME=VALUE");
    if (slash)
        *slash = '\0';
    return slash && slash != typed ? typed : "/";
}

/* Cuts "=N" off the typed text, or makes a bare N the root. */
static void parse_axis(plait_context *context, pl_path_pattern *pattern, char *typed) {
    char *equals = strrchr(typed, '='), *number = equals ? equals + 1 : typed, *end = NULL;
    long axis = strtol(number, &end, 10);
    if (end == number || *end || axis < -PL_MAX_RANK || axis >= PL_MAX_RANK) {
        refuse_pattern(context, pattern, "N or PATTERN=N, with N from -32 to 31");
        return;
    }
    pattern->axis = (int)axis;
    pattern->is_bare = !equals;
    if (equals)
        *equals = '\0';
    else
        memcpy(typed, "/", sizeof "/");
}

/* Sets `glob` and what follows it from what was typed. */
static void parse_pattern(plait_context *context, pl_arena *arena, pl_path_pattern *pattern) {
    char *typed = pl_arena_text(context, arena, pattern->given);
    const char *glob = typed;
    if (typed && PL_ACTIONS[pattern->action].has_target)
        parse_target(context, arena, pattern, typed);
    else if (typed && pattern->use == PL_GIVES_AXIS)
        parse_axis(context, pattern, typed);
    else if (typed && pattern->use == PL_SETS_ATTRIBUTE)
        glob = parse_setting(context, pattern, typed);
    if (glob && !*glob)
        refuse_pattern(context, pattern, "a pattern");
    if (!glob || !pl_ok(context))
        return;
    bool is_bare_name = is_for_attributes(pattern) && !strchr(glob, '/');
    pattern->glob = is_bare_name ? glob : pl_absolute_path(context, arena, glob);
    /* A leading star may stand for the root's slash. */
    if (pattern->glob && !is_bare_name && *glob == '*')
        pattern->glob++;
    if (PL_ACTIONS[pattern->action].has_sets)
        pattern->target = pattern->glob;
}

static bool contradict(const pl_path_pattern *a, const pl_path_pattern *b) {
    if (a->use != b->use || a->is_bare != b->is_bare || strcmp(a->glob, b->glob) != 0)
        return false;
    if (a->use == PL_SETS_ATTRIBUTE)
        return !strcmp(a->name, b->name) && strcmp(a->value, b->value) != 0;
    return a->action != b->action || a->axis != b->axis ||
           (a->target && b->target && strcmp(a->target, b->target) != 0);
}

static void add_patterns(plait_context *context, pl_arena *arena, pl_rules *rules, const char *option,
                         const char *const *list, pl_pattern_use use, pl_action_id action) {
    for (; list && *list; list++) {
        pl_path_pattern pattern = {use, action, option, .given = *list};
        pl_match_text(context, option);
        pl_match_text(context, *list);
        parse_pattern(context, arena, &pattern);
        if (!pl_ok(context) || !pattern.glob)
            continue;
        PL_EACH(earlier, rules->patterns)
            if (contradict(earlier, &pattern))
                pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s '%s' contradicts %s '%s'", PL_SPELL(context, option), *list,
                        PL_SPELL(context, earlier->option), earlier->given);
        (void)PL_PUSH(context, &rules->patterns, pattern);
    }
}

void pl_rules_read(plait_context *context, pl_arena *arena, const plait_concat_options *options, pl_rules *out) {
    for (pl_action_id id = 0; id < PL_ACTION_COUNT; id++) {
        const pl_action *action = &PL_ACTIONS[id];
        const char *const *const *list = (const void *)((const char *)options + action->patterns);
        if (action->option)
            add_patterns(context, arena, out, action->option, *list, PL_GIVES_ACTION, id);
    }
    add_patterns(context, arena, out, "--axis", options->axis, PL_GIVES_AXIS, 0);
    add_patterns(context, arena, out, "--include", options->include, PL_INCLUDES, 0);
    add_patterns(context, arena, out, "--exclude", options->exclude, PL_EXCLUDES, 0);
    add_patterns(context, arena, out, "--renumber", options->renumber, PL_RENUMBERS, 0);
    add_patterns(context, arena, out, "--sum-attr", options->sum_attributes, PL_SUMS_ATTRIBUTE, 0);
    add_patterns(context, arena, out, "--first-attr", options->first_attributes, PL_KEEPS_FIRST_ATTRIBUTE, 0);
    add_patterns(context, arena, out, "--set-attr", options->set_attributes, PL_SETS_ATTRIBUTE, 0);
    out->has_includes = options->include && *options->include;
    out->has_axes = options->axis && *options->axis;
    out->tile_offset = options->tile_offset;
    out->matched = pl_arena_allocate(context, arena, out->patterns.count, sizeof *out->matched);
}

bool pl_rules_add(plait_context *context, pl_arena *arena, pl_rules *rules, pl_pattern_use use, const char *glob) {
    int64_t count = rules->patterns.count;
    PL_EACH(pattern, rules->patterns)
        if (pattern->use == use && !strcmp(pattern->glob, glob))
            return false;
    const char *kept = pl_arena_text(context, arena, glob);
    int64_t *matched = pl_arena_allocate(context, arena, count + 1, sizeof *matched);
    if (!kept || !matched ||
        !PL_PUSH(context, &rules->patterns,
                 (pl_path_pattern){.use = use, .given = kept, .glob = kept, .is_added = true}))
        return false;
    rules->matched = memcpy(matched, rules->matched, (size_t)count * sizeof *matched);
    return true;
}

int64_t pl_rules_check_use(plait_context *context, pl_rules *rules) {
    int64_t warnings = 0;
    bool includes_any = false;
    if (pl_agree(context) || pl_allreduce(context, rules->matched, rules->patterns.count, MPI_MAX))
        return 0;
    for (int64_t at = 0; at < rules->patterns.count; at++)
        includes_any |= rules->patterns.items[at].use == PL_INCLUDES && rules->matched[at];
    for (int64_t at = 0; at < rules->patterns.count && pl_ok(context); at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        if (rules->matched[at] || pattern->is_added || pattern->use == PL_SETS_ATTRIBUTE)
            continue;
        const char *option = PL_SPELL(context, pattern->option);
        bool lacks_slash = !is_for_attributes(pattern) && !strchr(pattern->given, '/');
        const char *hint = lacks_slash ? " (paths start at the root; */NAME is at any depth)" : "";
        if (pattern->is_bare) {
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s %s: no joined dataset has that axis; the first is 0", option,
                    pattern->given);
        } else if (pattern->use == PL_GIVES_AXIS) {
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s '%s' matches no joined dataset%s", option, pattern->given,
                    hint);
        } else if (pattern->use == PL_RENUMBERS) {
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s '%s' matches no object whose name ends in a number%s", option,
                    pattern->given, hint);
        } else if (pattern->use == PL_GIVES_ACTION && rules->passes_over_carried) {
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s '%s' matches no dataset outside what is carried whole%s",
                    option, pattern->given, hint);
        } else if (pattern->use == PL_GIVES_ACTION || (pattern->use == PL_INCLUDES && !includes_any)) {
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s '%s' matches no dataset%s", option, pattern->given, hint);
        } else {
            pl_warn(context, "%s '%s' matches nothing%s", option, pattern->given, hint);
            warnings++;
        }
    }
    return warnings;
}

static bool any_covers(pl_rules *rules, pl_pattern_use use, const char *path) {
    bool any = false;
    for (int64_t at = 0; at < rules->patterns.count; at++)
        if (rules->patterns.items[at].use == use && pl_glob_covers(rules->patterns.items[at].glob, path)) {
            rules->matched[at] = true;
            any = true;
        }
    return any;
}

static bool may_match_below(const char *glob, const char *path) {
    size_t literal = strcspn(glob, "*?[\\"), length = strlen(path);
    return literal <= length ? glob[literal] && !strncmp(glob, path, literal)
                             : glob[length] == '/' && !strncmp(glob, path, length);
}

bool pl_rules_admit(pl_rules *rules, const char *path) {
    if (!path[1])
        return true;
    if (any_covers(rules, PL_EXCLUDES, path))
        return false;
    for (int64_t at = 0; at < rules->patterns.count; at++)
        if (rules->patterns.items[at].use == PL_INCLUDES && may_match_below(rules->patterns.items[at].glob, path))
            return true;
    return pl_rules_include(rules, path);
}

bool pl_rules_include(pl_rules *rules, const char *path) {
    return !rules->has_includes || any_covers(rules, PL_INCLUDES, path);
}

bool pl_rules_renumber(pl_rules *rules, const char *path) {
    return any_covers(rules, PL_RENUMBERS, path);
}

bool pl_glob_names(const char *glob, const char *path) {
    return !strcmp(glob, path) || !fnmatch(glob, path, 0);
}

static pl_rule rule_of(const pl_path_pattern *pattern) {
    return pattern ? (pl_rule){pattern->action, pattern->option, pattern->target, .given = true} : (pl_rule){0};
}

/* Of several rules that match, the longest pattern is taken to be the most particular. */
pl_rule pl_rules_given(pl_rules *rules, const char *path) {
    const pl_path_pattern *best = NULL;
    for (int64_t at = 0; at < rules->patterns.count; at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        if (pattern->use != PL_GIVES_ACTION || !pl_glob_covers(pattern->glob, path))
            continue;
        rules->matched[at] = true;
        if (!best || strlen(pattern->glob) > strlen(best->glob))
            best = pattern;
    }
    return rule_of(best);
}

/* A wildcard passes over the members that its rule cannot be for. One that may stand for datasets too does not reach
 * into compounds under the options of release 1.0.0, whose commands must give the same values. */
static bool names_member(const pl_path_pattern *pattern, const char *dataset, const char *path, bool holds_integers) {
    const pl_action *action = &PL_ACTIONS[pattern->action];
    const char *glob = pattern->glob;
    if (pattern->use != PL_GIVES_ACTION || pl_glob_covers(glob, dataset) || !pl_glob_names(glob, path))
        return false;
    if (!strcmp(glob, path))
        return true;
    bool spells_dataset = !strncmp(glob, path, strlen(dataset) + 1);
    bool spells_member = !strcmp(pl_last_name(glob), pl_last_name(path));
    return holds_integers && action->needs && !action->leading_rows &&
           (action->has_sets || spells_dataset || spells_member);
}

pl_rule pl_rules_given_to_member(pl_rules *rules, const char *dataset, const char *path, bool holds_integers) {
    const pl_path_pattern *best = NULL;
    for (int64_t at = 0; at < rules->patterns.count; at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        if (!names_member(pattern, dataset, path, holds_integers))
            continue;
        rules->matched[at] = true;
        if (!best || strlen(pattern->glob) > strlen(best->glob))
            best = pattern;
    }
    return rule_of(best);
}

static size_t particularity(const pl_path_pattern *pattern) {
    return pattern->is_bare ? 0 : strlen(pattern->glob);
}

const pl_path_pattern *pl_rules_axis(const pl_rules *rules, const char *path) {
    const pl_path_pattern *best = NULL;
    PL_EACH(pattern, rules->patterns)
        if (pattern->use == PL_GIVES_AXIS && pl_glob_covers(pattern->glob, path) &&
            (!best || particularity(pattern) > particularity(best)))
            best = pattern;
    return best;
}

void pl_rules_use_axis(pl_rules *rules, const char *path) {
    any_covers(rules, PL_GIVES_AXIS, path);
}

static bool names_attribute(plait_context *context, const char *glob, const char *path, const char *name) {
    if (!strchr(glob, '/'))
        return !strcmp(glob, name) || !fnmatch(glob, name, 0);
    char *whole = pl_format(context, "%s/%s", path[1] ? path : "", name);
    bool matches = whole && pl_glob_covers(glob, whole);
    free(whole);
    return matches;
}

bool pl_rules_for_attribute(plait_context *context, pl_rules *rules, const char *path, const pl_attribute *attribute,
                            pl_attribute_rule *out) {
    if (rules->tile_offset && !strcmp(attribute->name, rules->tile_offset)) {
        *out = PL_PLACES_TILE;
        return true;
    }
    const pl_path_pattern *first = NULL;
    for (int64_t at = 0; at < rules->patterns.count; at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        if (is_for_attributes(pattern) && names_attribute(context, pattern->glob, path, attribute->name)) {
            rules->matched[at] = true;
            first = first ? first : pattern;
        }
        if (pattern->use == PL_SETS_ATTRIBUTE && !strcmp(pattern->name, attribute->name) &&
            pl_glob_names(pattern->glob, path))
            first = pattern;
    }
    if (first)
        *out = first->use == PL_SUMS_ATTRIBUTE ? PL_SUM : PL_KEEP_FIRST;
    return first != NULL;
}
