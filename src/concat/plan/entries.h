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

    /* Decided after the scan, alike on all ranks. */
    int64_t parent;
    int64_t numbered; /* the entry whose rows its values number: a target of --rebase, or a key's master */
    int64_t scale;    /* from a convention: the entry of the dimension that it is joined along and padded to */
    pl_spec *spec;    /* in the output */
    pl_encoding encoding;
    pl_method method;
    bool replaces;    /* an empty dataset in the output being appended to */
    bool extracted;   /* it gets only the selected rows */
    bool visited;     /* in the output: made there, or found there by verify */
    bool fills_holes; /* the output has room for every chunk, so one left unwritten need not read as the fill value */

    /* This rank's own. */
    pl_range mine; /* the output's rows that it writes */
    pl_placements placements;
    pl_placements computed; /* a key's next placements, while they are being made */
    int64_t stored_size;
    PL_LIST(int64_t) starts; /* each input's first row in the output, as far as region references have asked */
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

/* NULL if it is not there, or PL_ABSENT. */
pl_job_entry *pl_job_find(const struct pl_job *job, const char *path);
/* The dataset that a path names, through any links, or NULL. `path` may be NULL. */
pl_job_entry *pl_job_dataset(struct pl_job *job, const char *path);
/* Finds an entry or adds it as PL_ABSENT, which moves the others. NULL on failure. */
pl_job_entry *pl_job_enter(struct pl_job *job, const char *path);

/* Folds in what later inputs hold at the entry's path. */
void pl_job_merge(struct pl_job *job, pl_job_entry *entry, const pl_job_entry *later);
void pl_job_merge_user_block(struct pl_job *job, pl_user_block later);

/* Collective; agrees first and last. Replaces each rank's entries by the union, keeping its own placements. */
plait_status pl_job_unite_entries(struct pl_job *job);

/* Frees the entries and the catalog, which can be filled again. */
void pl_job_clear_entries(struct pl_job *job);

/* Collective. A zeroed vector with `width` numbers for each entry; NULL on all ranks if any has failed. */
int64_t *pl_entry_vector(struct pl_job *job, int width);

/* The entry's first placement of this input, or NULL. */
pl_placement *pl_entry_placement(const pl_job_entry *entry, int64_t input);
/* The rows that the entry has in one of this rank's inputs. */
int64_t pl_rows_in_input(const pl_job_entry *entry, int64_t input);
pl_merged_attribute *pl_entry_attribute(const pl_job_entry *entry, const char *name);

#endif
