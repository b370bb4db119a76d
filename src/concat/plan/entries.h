/* A job's entry for each path of its inputs: what they hold there, what the output gets, and this rank's part. */
#ifndef PL_CONCAT_PLAN_ENTRIES_H
#define PL_CONCAT_PLAN_ENTRIES_H

#include "concat/plan/rules.h"
#include "dataset/catalog.h"
#include "dataset/encoding.h"
#include "dataset/placement.h"
#include "dataset/store/store.h"

/* An attribute over the inputs seen so far. */
typedef struct pl_merged_attribute {
    pl_attribute value;
    pl_attribute_rule rule;
    bool is_given;       /* the rule, by an option */
    int64_t input;       /* that the value comes from */
    bool provisional;    /* only empty datasets have had it */
    int64_t differs_in;  /* the first input with another value */
    const char *other;   /* that value, as text */
    int64_t absent_from; /* the first input whose object lacks it */
    /* PL_SUM: a total for each element, then floating-point terms. Those are added last and in input order, so that the
     * sum does not depend on how inputs were shared among ranks. */
    PL_LIST(long double) terms;
    const pl_type *sum_type;
} pl_merged_attribute;

/* An object's comment over the inputs seen so far. */
typedef struct pl_comment {
    const char *text;   /* NULL if none has one */
    int64_t input;      /* that the text comes from */
    int64_t differs_in; /* the first input with another text */
} pl_comment;

/* What is decided of a dimension. */
typedef struct pl_dimension {
    bool is_joined;        /* the datasets on it are joined along it */
    bool is_tiled;         /* or each input lies somewhere along it */
    bool is_decomposed;    /* and a format's attributes say where, not its coordinates */
    bool is_string_length; /* only arrays of characters have it, and as their last axis */
    int64_t length;        /* in the output, unless it is joined along */
} pl_dimension;

typedef struct pl_job_entry {
    pl_entry *seen; /* in the inputs. It has the same number in the catalog */

    /* The output's object, alike on all ranks. These start as what the inputs give. */
    const char *path;
    pl_object_kind kind; /* PL_ABSENT if the output does not have it */
    bool included;
    int64_t rows;
    pl_rule rule;
    PL_LIST(pl_merged_attribute) attributes;
    pl_comment comment;
    const pl_spec *old_spec; /* in the output being appended to */
    int64_t old_rows;
    int64_t old_excess;     /* the last so many indexes along its axis give way to new values */
    struct pl_times *times; /* NULL unless it holds times */

    /* A convention may set these, alike on all ranks; the first two before the schema is decided. */
    const pl_type *type; /* in the output, if it is not the inputs' common one; changes must bring their values to it */
    uint32_t free_axes;  /* a bit for each further axis on which the inputs' lengths may differ; it sets the output's */
    const char *format;  /* see pl_claim */
    const pl_spec *fill_like;         /* has the output's fill value, if that is not the largest input's */
    const struct pl_packing *packing; /* the output's, if the inputs' differ; they are then compared unpacked */
    bool stays_contiguous;            /* unless the options ask for chunks or filters */
    bool rewrites; /* an append writes the old values anew, with their placement's changes and in the new type */
    bool is_converted_time;      /* to the first input's epoch; see times/ */
    bool settles_missing;        /* the convention itself does what `missing` and `source_column` ask, here and below */
    bool is_removed;             /* from the output being appended to */
    const char *stale_attribute; /* that an append takes from the object there, or NULL */

    /* Decided after the scan, alike on all ranks. */
    int64_t parent;
    int64_t numbered; /* the entry whose rows its values number: a target of --rebase, or a key's master */
    pl_member_rule *member_rules;
    int member_rule_count;
    int axis; /* that it is joined along; for tiles, the one that an append grows */
    bool has_given_axis;
    uint32_t tiled_axes; /* a bit for each axis along which its tiles lie apart */
    int64_t
        *dimensions; /* for each axis, the entry of its dimension or PL_NONE; NULL if it has none. A scale is its own */
    pl_dimension dimension; /* if it is one */
    pl_spec *spec;          /* in the output */
    pl_encoding encoding;
    pl_method method;
    bool replaces;                      /* a dataset in the output being appended to */
    bool extracted;                     /* it gets only the selected rows, from the table reader */
    bool is_gathered;                   /* or from placements that hold just those */
    const struct pl_row_list *selected; /* if they are not the job's selection */
    bool visited;                       /* in the output: made there, or found there by verify */
    bool may_be_absent; /* from an output that is verified: it holds no input's data, and release 1.0.0 did not make it
                         */
    bool stays_unlimited; /* even if the options ask for contiguous datasets */
    bool fills_holes; /* the output has room for every chunk, so one left unwritten need not read as the fill value */

    /* This rank's own. */
    pl_placements placements; /* in the order of the inputs */
    pl_placements computed;   /* the next ones, while they are being made */
    int64_t stored_size;
    PL_LIST(int64_t) starts; /* where each input starts along the joined axis, as far as region references have asked */
} pl_job_entry;

typedef PL_LIST(pl_job_entry) pl_job_entries;

/* How the store writes the entry, but for which rows. */
static inline pl_store_column pl_entry_column(const pl_job_entry *entry) {
    return (pl_store_column){entry->path, entry->spec, entry->method, pl_choose_effort(&entry->encoding),
                             .fills_holes = entry->fills_holes};
}

typedef struct pl_user_block {
    int64_t input, size, checksum, differs_in;
} pl_user_block;

struct pl_job;

static inline const pl_action *pl_action_of(const pl_job_entry *entry) {
    return &PL_ACTIONS[entry->rule.action];
}

/* Whether it comes whole from one input; see carrying.h. Groups and links have this action too. */
static inline bool pl_is_carried(const pl_job_entry *entry) {
    return entry->rule.action == PL_CARRY;
}

static inline bool pl_is_tiled(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && pl_action_of(entry)->is_tiled;
}

static inline bool pl_has_joined_axis(const pl_job_entry *entry) {
    return pl_action_of(entry)->grows && !pl_action_of(entry)->is_tiled;
}

/* The usual case, in which each rank has a run of whole rows. */
static inline bool pl_is_joined_by_rows(const pl_job_entry *entry) {
    return entry->axis == 0 && !pl_action_of(entry)->is_tiled;
}

/* A bit for each axis along which the inputs lie side by side. */
static inline uint32_t pl_joined_axes(const pl_job_entry *entry) {
    return pl_action_of(entry)->is_tiled ? entry->tiled_axes : 1U << entry->axis;
}

static inline const pl_spec *pl_fill_giver(const pl_job_entry *entry) {
    return entry->fill_like ? entry->fill_like : entry->seen->largest;
}

/* The number of its axes in the output, also before it has a spec. */
static inline int pl_entry_rank(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET ? entry->seen->largest->rank : 0;
}

static inline int64_t pl_dimension_on(const pl_job_entry *entry, int axis) {
    return entry->dimensions ? entry->dimensions[axis] : PL_NONE;
}

/* These three are for a dataset that has its spec. */
static inline void pl_entry_box(const pl_job_entry *entry, pl_box *out) {
    pl_spec_box(entry->spec, entry->rows, out);
}

static inline int64_t pl_entry_length(const pl_job_entry *entry, int axis) {
    return pl_spec_length(entry->spec, entry->rows, axis);
}

static inline void pl_entry_set_length(pl_job_entry *entry, int axis, int64_t length) {
    *(axis ? &entry->spec->shape[axis] : &entry->rows) = length;
}

/* NULL if it is not there, or PL_ABSENT. */
pl_job_entry *pl_job_find(const struct pl_job *job, const char *path);
/* The dataset that a path names, through any links, or NULL. `path` may be NULL. */
pl_job_entry *pl_job_dataset(struct pl_job *job, const char *path);
/* Finds an entry or adds it as PL_ABSENT, which moves the others. NULL on failure. */
pl_job_entry *pl_job_enter(struct pl_job *job, const char *path);

/* The same for an empty dataset that no input has, in a group that exists. It replaces what was at the path. */
pl_job_entry *pl_job_add_dataset(struct pl_job *job, const char *path, const pl_spec *spec, pl_rule rule);

pl_job_entry *pl_job_add_group(struct pl_job *job, const char *path);
/* After the scan: the output does not get the object, nor what lies below it or is a hard link to it. With `removes` it
 * also goes from the output being appended to; else it stays there as it is. */
void pl_leave_out(struct pl_job *job, pl_job_entry *entry, bool removes);

/* Whether it or a group above it has `settles_missing`. */
bool pl_is_settled_by_convention(const struct pl_job *job, const pl_job_entry *entry);

/* Folds in what later inputs hold at the entry's path. */
void pl_job_merge(struct pl_job *job, pl_job_entry *entry, const pl_job_entry *later);
void pl_job_merge_user_block(struct pl_job *job, pl_user_block later);

/* Collective; agrees first and last. Replaces each rank's entries by the union, keeping its own placements. */
plait_status pl_job_unite_entries(struct pl_job *job);

/* Frees the entries and the catalog, which can be filled again. */
void pl_job_clear_entries(struct pl_job *job);

/* Collective. A zeroed vector with `width` numbers for each entry; NULL on all ranks if any has failed. */
int64_t *pl_entry_vector(struct pl_job *job, int width);

/* Adds the dataset's size to the summary, and refuses one that is too large to count. */
void pl_count_bytes(struct pl_job *job, const pl_job_entry *entry);
/* The smallest box that holds this rank's part of the dataset; false if it has none. */
bool pl_own_bounds(const pl_job_entry *entry, pl_box *out);

/* Replaces the placements by the computed ones. */
void pl_take_computed_placements(pl_job_entry *entry);
/* The entry's first placement of this input, or NULL. */
pl_placement *pl_entry_placement(const pl_job_entry *entry, int64_t input);
/* How long the entry is along its joined axis in one of this rank's inputs. */
int64_t pl_rows_in_input(const pl_job_entry *entry, int64_t input);
pl_merged_attribute *pl_entry_attribute(const pl_job_entry *entry, const char *name);

#endif
