/* What the options say of a path. concat, its dry run and verify all ask here. */
#ifndef PL_CONCAT_PLAN_RULES_H
#define PL_CONCAT_PLAN_RULES_H

#include "concat/plan/actions.h"
#include "h5/names.h"
#include "h5/read/reader.h"

#include <plait/concat.h>

typedef struct pl_rule {
    pl_action_id action;
    const char *reason; /* for people; may be NULL */
    const char *target; /* what its values number the rows of, if that is known; for a key, the master group; for ids,
                           the name of their set */
    int64_t highest_id; /* of ids, in the output, once they are shifted */
    bool given;         /* by an option */
    bool may_be_padded; /* to the length of its dimension, so an input counts even where it has no rows */
    const char *advice; /* if what a convention keeps once differs; NULL for --stack */
} pl_rule;

typedef struct pl_member_rule {
    const char *member; /* of a compound, as "a" or "a/b" */
    pl_rule rule;
} pl_member_rule;

typedef enum pl_attribute_rule {
    PL_WARN_IF_DIFFERENT,
    PL_REFUSE_IF_DIFFERENT,
    PL_KEEP_FIRST,
    PL_SUM,
    PL_NOTE_IF_DIFFERENT, /* a timestamp or the like: all such share one note */
    PL_PLACES_TILE        /* each input's is noted. Unless they are tiles, it is a label like any other */
} pl_attribute_rule;

typedef enum pl_pattern_use {
    PL_GIVES_ACTION,
    PL_GIVES_AXIS,
    PL_INCLUDES,
    PL_EXCLUDES,
    PL_RENUMBERS,
    PL_SUMS_ATTRIBUTE,
    PL_SETS_ATTRIBUTE,
    PL_KEEPS_FIRST_ATTRIBUTE
} pl_pattern_use;

typedef struct pl_path_pattern {
    pl_pattern_use use;
    pl_action_id action; /* for PL_GIVES_ACTION */
    const char *option;
    const char *given; /* as typed */
    const char *glob, *target;
    const char *name, *value; /* for PL_SETS_ATTRIBUTE */
    int axis;                 /* for PL_GIVES_AXIS, as typed */
    bool is_bare;             /* likewise: no glob was typed */
    bool is_added;            /* by a convention, and so not checked for use */
} pl_path_pattern;

typedef struct pl_rules {
    PL_LIST(pl_path_pattern) patterns;
    int64_t *matched; /* for each pattern, whether it has on this rank */
    bool has_includes, has_axes;
    bool passes_over_carried; /* some objects are carried whole, and no rule is asked for them */
    const char *tile_offset;
} pl_rules;

/* Also adds the patterns to what the next agreement compares. Free `patterns.items`. */
void pl_rules_read(plait_context *context, pl_arena *arena, const plait_concat_options *options, pl_rules *out);

/* Adds a pattern that includes or excludes, as if it had been typed. Returns whether it is new. */
bool pl_rules_add(plait_context *context, pl_arena *arena, pl_rules *rules, pl_pattern_use use, const char *glob);

/* Collective. A rule that matched nothing is refused; any other pattern gets a warning. Returns the warnings. */
int64_t pl_rules_check_use(plait_context *context, pl_rules *rules);

/* False if neither the path nor anything below it can be wanted. */
bool pl_rules_admit(pl_rules *rules, const char *path);
bool pl_rules_include(pl_rules *rules, const char *path);
bool pl_rules_renumber(pl_rules *rules, const char *path);

/* The rule that the options give, if any. Its target may still start with "./". */
pl_rule pl_rules_given(pl_rules *rules, const char *path);
/* The same for a member of a dataset's compound, whose `path` continues the dataset's. */
pl_rule pl_rules_given_to_member(pl_rules *rules, const char *dataset, const char *path, bool holds_integers);

/* Whether the pattern matches the path itself, as a glob or letter for letter. */
bool pl_glob_names(const char *glob, const char *path);

/* The most particular pattern that gives the path an axis, or NULL. If it is applied, call the second. */
const pl_path_pattern *pl_rules_axis(const pl_rules *rules, const char *path);
void pl_rules_use_axis(pl_rules *rules, const char *path);

/* What the options say of an attribute. False if they say nothing. */
bool pl_rules_for_attribute(plait_context *context, pl_rules *rules, const char *path, const pl_attribute *attribute,
                            pl_attribute_rule *out);

#endif
