/* What can happen to a dataset in a join. The steps ask an action's row of the table, and do not list actions. */
#ifndef PL_CONCAT_PLAN_ACTIONS_H
#define PL_CONCAT_PLAN_ACTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Numbers travel between ranks; their order means nothing, except that zero is the default. */
typedef enum pl_action_id {
    PL_JOIN,
    PL_ONCE,
    PL_STACK,
    PL_OFFSETS,
    PL_INDPTR,
    PL_REBASE,
    PL_IDS,
    PL_TOTAL,
    PL_SOURCE,
    PL_KEY,
    PL_TILE,
    PL_CARRY,
    PL_COMPUTE,
    PL_ACTION_COUNT
} pl_action_id;

typedef enum pl_need {
    PL_NEEDS_NOTHING,
    PL_NEEDS_INTEGERS,
    PL_NEEDS_INTEGER_COLUMN
} pl_need;

struct pl_job;
struct pl_job_entry;
struct pl_placement;
struct pl_shifted;

typedef struct pl_action {
    const char *name;
    const char *option;   /* that asks for it, or NULL */
    size_t patterns;      /* where plait_concat_options has that option's list */
    bool has_target;      /* which the option names, as COLUMN=TARGET */
    bool has_sets;        /* all that one pattern matches go together, so the pattern is their target */
    pl_need needs;        /* of a dataset that has values */
    bool grows;           /* every input adds values; else the first one's are kept */
    bool is_tiled;        /* each input says where its part lies, and there is no joined axis */
    bool adds_axis;       /* each input is one row, on a new first axis */
    bool is_column;       /* an input must have it if its siblings have rows there */
    int64_t leading_rows; /* that start every input, and are kept only once */
    bool changes_values;  /* so its stored chunks are never copied */
    bool is_label;        /* its values number no rows, so they stay true when rows are extracted */
    bool is_derived;      /* plait can compute it, and stores it in its own way whatever the inputs do */
    bool is_computed;     /* pl_set_values has given it its spec and all its values */
    bool is_remembered;   /* by the output, for later joins */

    /* Optional. Narrows the rows that are taken of one input. */
    void (*trim)(struct pl_job *job, const struct pl_job_entry *entry, struct pl_placement *placement);
    /* If it shifts by a sum over the inputs. Gives this rank's placements their transforms as if the rank came first,
     * and returns what it adds to the shifts of later ranks. Of the ranks that share an input the last adds it, so that
     * all of them shift that input alike. */
    int64_t (*make_transforms)(struct pl_job *job, struct pl_shifted column);
} pl_action;

extern const pl_action PL_ACTIONS[PL_ACTION_COUNT];

#endif
