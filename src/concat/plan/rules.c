/* Path patterns, and the table of conventions that other software follows. */
#include "concat/plan/rules.h"

#include "core/collective.h"

#include <fnmatch.h>
#include <string.h>

const char PL_RULE_ATTRIBUTE[] = "plait_rule";

/* Datasets that are not plain data, by name. */
static const struct {
    const char *name;
    pl_action action;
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

/* The first lists are in the order of pl_action. */
enum {
    INCLUDE = PL_KEY + 1,
    EXCLUDE,
    SUM_ATTRIBUTE,
    FIRST_ATTRIBUTE,
    LIST_COUNT
};
static const char *const NAMES[LIST_COUNT] = {"join", "once",    "stack",   "offsets",  "indptr",    "rebase",
                                              "key",  "include", "exclude", "sum-attr", "first-attr"};

const char *pl_action_name(pl_action action) {
    return NAMES[action];
}

static void add_pattern(plait_context *context, pl_arena *arena, pl_rules *rules, int list, const char *given) {
    pl_match_int(context, list);
    pl_match_text(context, given);
    char *glob = pl_arena_text(context, arena, given), *equals = glob && list == PL_REBASE ? strrchr(glob, '=') : NULL;
    if (!glob)
        return;
    if (!*glob || (list == PL_REBASE && (!equals || equals == glob || !equals[1]))) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "--%s '%s': expected %s", NAMES[list], given,
                list == PL_REBASE ? "COLUMN=TARGET" : "a pattern");
        return;
    }
    pl_path_pattern pattern = {.list = list, .given = given, .glob = glob};
    if (equals) {
        *equals = '\0';
        pattern.target = pl_absolute_path(context, arena, equals + 1);
    }
    /* A leading star may stand for the root's slash, and an attribute's bare name is not a path. */
    if (list < SUM_ATTRIBUTE || strchr(glob, '/')) {
        pattern.glob = pl_absolute_path(context, arena, glob);
        pattern.glob += pattern.glob && *glob == '*';
    }
    for (int64_t at = 0; at < rules->patterns.count; at++) {
        const pl_path_pattern *earlier = &rules->patterns.items[at];
        if (list < INCLUDE && pl_ok(context) && pattern.glob && !strcmp(earlier->glob, pattern.glob) &&
            (earlier->list != list || (pattern.target && strcmp(earlier->target, pattern.target) != 0)))
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "--%s '%s' contradicts --%s '%s'", NAMES[list], given,
                    NAMES[earlier->list], earlier->given);
    }
    rules->has_includes |= list == INCLUDE;
    (void)PL_PUSH(context, &rules->patterns, pattern);
}

void pl_rules_read(plait_context *context, pl_arena *arena, const plait_concat_options *options, pl_rules *out) {
    const char *const *lists[LIST_COUNT] = {[PL_ONCE] = options->once,
                                            [PL_STACK] = options->stack,
                                            [PL_OFFSETS] = options->offsets,
                                            [PL_INDPTR] = options->indptr,
                                            [PL_REBASE] = options->rebase,
                                            [INCLUDE] = options->include,
                                            [EXCLUDE] = options->exclude,
                                            [SUM_ATTRIBUTE] = options->sum_attributes,
                                            [FIRST_ATTRIBUTE] = options->first_attributes};
    for (int list = 0; list < LIST_COUNT; list++)
        for (const char *const *given = lists[list]; given && *given; given++)
            add_pattern(context, arena, out, list, *given);
    out->uses = pl_arena_allocate(context, arena, out->patterns.count, sizeof *out->uses);
}

int64_t pl_rules_check_use(plait_context *context, pl_rules *rules) {
    int64_t warnings = 0;
    bool includes_any = false;
    if (pl_agree(context) || pl_allreduce(context, rules->uses, rules->patterns.count, MPI_MAX))
        return 0;
    for (int64_t at = 0; at < rules->patterns.count; at++)
        includes_any |= rules->patterns.items[at].list == INCLUDE && rules->uses[at];
    for (int64_t at = 0; at < rules->patterns.count && pl_ok(context); at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        bool is_path = pattern->list < SUM_ATTRIBUTE;
        const char *hint =
            is_path && !strchr(pattern->given, '/') ? " (paths start at the root; */NAME is at any depth)" : "";
        if (rules->uses[at])
            continue;
        if (pattern->list < INCLUDE || (pattern->list == INCLUDE && !includes_any)) {
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "--%s '%s' matches no dataset%s", NAMES[pattern->list],
                    pattern->given, hint);
        } else {
            pl_warn(context, "--%s '%s' matches nothing%s", NAMES[pattern->list], pattern->given, hint);
            warnings++;
        }
    }
    return warnings;
}

static bool list_covers(pl_rules *rules, int list, const char *path) {
    bool any = false;
    for (int64_t at = 0; at < rules->patterns.count; at++)
        if (rules->patterns.items[at].list == list && pl_glob_covers(rules->patterns.items[at].glob, path)) {
            rules->uses[at] = 1;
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
    if (list_covers(rules, EXCLUDE, path))
        return false;
    for (int64_t at = 0; at < rules->patterns.count; at++)
        if (rules->patterns.items[at].list == INCLUDE && may_match_below(rules->patterns.items[at].glob, path))
            return true;
    return pl_rules_include(rules, path);
}

bool pl_rules_include(pl_rules *rules, const char *path) {
    return !rules->has_includes || list_covers(rules, INCLUDE, path);
}

/* Of several rules that match, the longest pattern is taken to be the most particular. */
pl_rule pl_rules_given(pl_rules *rules, const char *path) {
    static const char *const REASONS[] = {NULL, "--once", "--stack", "--offsets", "--indptr", "--rebase"};
    const pl_path_pattern *best = NULL;
    for (int64_t at = 0; at < rules->patterns.count; at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        if (pattern->list >= INCLUDE || !pl_glob_covers(pattern->glob, path))
            continue;
        rules->uses[at] = true;
        if (!best || strlen(pattern->glob) > strlen(best->glob))
            best = pattern;
    }
    return best ? (pl_rule){(pl_action)best->list, REASONS[best->list], best->target, true} : (pl_rule){0};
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
    for (pl_action action = PL_OFFSETS; action <= PL_REBASE; action++) {
        size_t name = strlen(NAMES[action]);
        if (length < name || memcmp(text, NAMES[action], name) != 0 || (action == PL_REBASE) != (length > name))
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

pl_attribute_rule pl_rules_for_attribute(plait_context *context, pl_rules *rules, const char *path, pl_action action,
                                         const pl_attribute *attribute) {
    int list = 0;
    for (int64_t at = 0; at < rules->patterns.count; at++) {
        const pl_path_pattern *pattern = &rules->patterns.items[at];
        if (pattern->list >= SUM_ATTRIBUTE && names_attribute(context, pattern->glob, path, attribute->name)) {
            rules->uses[at] = true;
            list = list ? list : pattern->list;
        }
    }
    if (list)
        return list == SUM_ATTRIBUTE ? PL_SUM : PL_KEEP_FIRST;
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
