/* Path patterns, and the table of conventions that other software follows. */
#include "concat/plan/rules.h"

#include "core/collective.h"

#include <fnmatch.h>
#include <string.h>

const char PL_RULE_ATTRIBUTE[] = "plait_rule";

/* Datasets that are not plain data, by name. */
static const struct {
    const char *name;
    pl_action_id action;
    const char *sibling, *reason;
} DATASET_CONVENTIONS[] = {{"cumulative_length", PL_OFFSETS, "flattened_data", "LEGEND convention"}};

/* Attributes that are not plain labels, by name. */
static const struct {
    const char *name;
    pl_attribute_rule rule;
} ATTRIBUTE_CONVENTIONS[] = {
    {"NROWS", PL_SUM},
    {"units", PL_REFUSE_IF_DIFFERENT},
    {"scale_factor", PL_REFUSE_IF_DIFFERENT},
    {"add_offset", PL_REFUSE_IF_DIFFERENT},
    {"_FillValue", PL_REFUSE_IF_DIFFERENT},
    {"DIMENSION_LIST", PL_REFUSE_IF_DIFFERENT},
    {"REFERENCE_LIST", PL_KEEP_FIRST}, /* rebuilt from the DIMENSION_LISTs */
    {"_NCProperties", PL_KEEP_FIRST},
    {"_Netcdf4Dimid", PL_KEEP_FIRST},
    {PL_RULE_ATTRIBUTE, PL_KEEP_FIRST},
};

/* Structures that need more than a join, by the object's name, an attribute and its text (each NULL for any). */
static const char SPARSE[] = "an AnnData sparse matrix needs --indptr for its indptr, and its shape attribute mended";
static const char CATEGORIES[] = "AnnData category codes are right only if all inputs share their categories (--once)";
static const char EDGE_INDEX[] =
    "a SONATA edge index does not cover the joined edges until `plait sonata index --force`";
static const struct {
    const char *name, *attribute, *text, *caution;
} CAUTIONS[] = {
    {NULL, "encoding-type", "csr_matrix", SPARSE},
    {NULL, "encoding-type", "csc_matrix", SPARSE},
    {NULL, "h5sparse_format", NULL, SPARSE},
    {NULL, "encoding-type", "categorical", CATEGORIES},
    {"__categories", NULL, NULL, CATEGORIES},
    {"var", "encoding-type", "dataframe", "AnnData's var, varm and varp describe columns, and need --once"},
    {"indptr", NULL, NULL, "the starts of a sparse matrix's rows count from each input's start unless given --indptr"},
    {"event_index", NULL, NULL, "NeXus event indices count from each input's start unless given --rebase"},
    {NULL, "NumPart_ThisFile", NULL, "NumPart_ThisFile counts one input's particles unless given --sum-attr"},
    {NULL, "datatype", "struct{binning,weights,isdensity}", "LEGEND histograms are laid end to end, not added"},
    {"#refs#", NULL, NULL, "MATLAB's cells and structs refer to parts that are joined by name, and so are mixed up"},
    {"_indices", NULL, NULL, "km3pipe's _indices still count rows from the start of each input"},
    {"source_to_target", NULL, NULL, EDGE_INDEX},
    {"target_to_source", NULL, NULL, EDGE_INDEX},
    {NULL, "CLASS", "TINDEX", "a PyTables index is not rebuilt; --exclude it and index the output again"},
    {NULL, "pandas_type", "frame", "a pandas frame in fixed format needs --once for its column labels"},
};

static bool is_for_attributes(const pl_path_pattern *pattern) {
    return pattern->use == PL_SUMS_ATTRIBUTE || pattern->use == PL_KEEPS_FIRST_ATTRIBUTE;
}

/* Sets `glob` and `target` from what was typed. */
static void parse_pattern(plait_context *context, pl_arena *arena, pl_path_pattern *pattern) {
    bool has_target = PL_ACTIONS[pattern->action].has_target;
    char *glob = pl_arena_text(context, arena, pattern->given);
    if (!glob)
        return;
    char *equals = has_target ? strrchr(glob, '=') : NULL;
    bool is_pair = equals && equals != glob && equals[1];
    if (!*glob || has_target != is_pair) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s '%s': expected %s", pattern->option, pattern->given,
                has_target ? "COLUMN=TARGET" : "a pattern");
        return;
    }
    if (is_pair) {
        *equals = '\0';
        pattern->target = pl_absolute_path(context, arena, equals + 1);
    }
    bool is_bare_name = is_for_attributes(pattern) && !strchr(glob, '/');
    pattern->glob = is_bare_name ? glob : pl_absolute_path(context, arena, glob);
    /* A leading star may stand for the root's slash. */
    if (pattern->glob && !is_bare_name && *glob == '*')
        pattern->glob++;
}

static bool contradict(const pl_path_pattern *a, const pl_path_pattern *b) {
    if (a->use != PL_GIVES_ACTION || b->use != PL_GIVES_ACTION || strcmp(a->glob, b->glob) != 0)
        return false;
    return a->action != b->action || (a->target && strcmp(a->target, b->target) != 0);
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
        for (int64_t at = 0; at < rules->patterns.count; at++) {
            const pl_path_pattern *earlier = &rules->patterns.items[at];
            if (contradict(earlier, &pattern))
                pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s '%s' contradicts %s '%s'", option, *list, earlier->option,
                        earlier->given);
        }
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
    add_patterns(context, arena, out, "--include", options->include, PL_INCLUDES, 0);
    add_patterns(context, arena, out, "--exclude", options->exclude, PL_EXCLUDES, 0);
    add_patterns(context, arena, out, "--sum-attr", options->sum_attributes, PL_SUMS_ATTRIBUTE, 0);
    add_patterns(context, arena, out, "--first-attr", options->first_attributes, PL_KEEPS_FIRST_ATTRIBUTE, 0);
    out->has_includes = options->include && *options->include;
    out->matched = pl_arena_allocate(context, arena, out->patterns.count, sizeof *out->matched);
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
        if (rules->matched[at])
            continue;
        bool lacks_slash = !is_for_attributes(pattern) && !strchr(pattern->given, '/');
        const char *hint = lacks_slash ? " (paths start at the root; */NAME is at any depth)" : "";
        if (pattern->use == PL_GIVES_ACTION || (pattern->use == PL_INCLUDES && !includes_any)) {
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s '%s' matches no dataset%s", pattern->option, pattern->given,
                    hint);
        } else {
            pl_warn(context, "%s '%s' matches nothing%s", pattern->option, pattern->given, hint);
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
    return best ? (pl_rule){best->action, best->option, best->target, true} : (pl_rule){0};
}

bool pl_attribute_is(const pl_attribute *attribute, const char *name, const char *text) {
    const char *held = NULL;
    size_t length = 0;
    return !strcmp(attribute->name, name) && (!text || (pl_attribute_text(attribute, &held, &length) &&
                                                        length == strlen(text) && !memcmp(held, text, length)));
}

/* The attribute holds "offsets", "indptr" or "rebase=TARGET". */
static pl_rule remembered_rule(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    const char *text = NULL;
    size_t length = 0;
    if (strcmp(attribute->name, PL_RULE_ATTRIBUTE) != 0 || !pl_attribute_text(attribute, &text, &length))
        return (pl_rule){0};
    for (pl_action_id action = 0; action < PL_ACTION_COUNT; action++) {
        const pl_action *row = &PL_ACTIONS[action];
        size_t name = strlen(row->name);
        if (!row->is_remembered || length < name || memcmp(text, row->name, name) != 0 ||
            row->has_target != (length > name))
            continue;
        const char *target =
            length > name ? pl_arena_copy(context, arena, text + name + 1, (int64_t)(length - name - 1)) : NULL;
        return (pl_rule){action, "remembered from an earlier join", target, false};
    }
    return (pl_rule){0};
}

static const char *sibling_path(plait_context *context, pl_arena *arena, const char *path, const char *name) {
    char *made = pl_format(context, "%.*s%s", (int)(pl_last_name(path) - path), path, name);
    const char *kept = made ? pl_arena_text(context, arena, made) : NULL;
    free(made);
    return kept;
}

pl_rule pl_rules_implied(plait_context *context, pl_arena *arena, const pl_object *dataset) {
    for (int64_t at = 0; at < dataset->attributes->count; at++) {
        pl_rule rule = remembered_rule(context, arena, &dataset->attributes->items[at]);
        if (rule.action != PL_JOIN)
            return rule;
    }
    bool is_column = dataset->spec->rank == 1 && dataset->spec->type->kind == PL_INTEGER;
    for (int64_t at = 0; is_column && at < PL_COUNT(DATASET_CONVENTIONS); at++)
        if (!strcmp(pl_last_name(dataset->path), DATASET_CONVENTIONS[at].name))
            return (pl_rule){DATASET_CONVENTIONS[at].action, DATASET_CONVENTIONS[at].reason,
                             sibling_path(context, arena, dataset->path, DATASET_CONVENTIONS[at].sibling), false};
    return (pl_rule){0};
}

static bool names_attribute(plait_context *context, const char *glob, const char *path, const char *name) {
    if (!strchr(glob, '/'))
        return !strcmp(glob, name) || !fnmatch(glob, name, 0);
    char *whole = pl_format(context, "%s/%s", path[1] ? path : "", name);
    bool matches = whole && pl_glob_covers(glob, whole);
    free(whole);
    return matches;
}

pl_attribute_rule pl_rules_for_attribute(plait_context *context, pl_rules *rules, const char *path, pl_action_id action,
                                         const pl_attribute *attribute) {
    const pl_path_pattern *first = NULL;
    for (int64_t at = 0; at < rules->patterns.count; at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        if (is_for_attributes(pattern) && names_attribute(context, pattern->glob, path, attribute->name)) {
            rules->matched[at] = true;
            first = first ? first : pattern;
        }
    }
    if (first)
        return first->use == PL_SUMS_ATTRIBUTE ? PL_SUM : PL_KEEP_FIRST;
    bool counts_rows = action == PL_JOIN && attribute->type->kind == PL_INTEGER;
    for (int64_t at = 0; at < PL_COUNT(ATTRIBUTE_CONVENTIONS); at++)
        if (!strcmp(attribute->name, ATTRIBUTE_CONVENTIONS[at].name) &&
            (ATTRIBUTE_CONVENTIONS[at].rule != PL_SUM || counts_rows))
            return ATTRIBUTE_CONVENTIONS[at].rule;
    return PL_WARN_IF_DIFFERENT;
}

const char *pl_rules_caution(const char *path, const pl_attribute *attribute) {
    for (int64_t at = 0; at < PL_COUNT(CAUTIONS); at++)
        if ((!CAUTIONS[at].name || !strcmp(pl_last_name(path), CAUTIONS[at].name)) &&
            (!CAUTIONS[at].attribute ||
             (attribute && pl_attribute_is(attribute, CAUTIONS[at].attribute, CAUTIONS[at].text))))
            return CAUTIONS[at].caution;
    return NULL;
}
