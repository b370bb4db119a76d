/* The genes of single-cell files: matching them by name, and keeping what the inputs agree on about them. */
#ifndef PL_CONCAT_CELLS_GENES_H
#define PL_CONCAT_CELLS_GENES_H

#include "concat/plan/labels.h"

typedef struct pl_genes {
    pl_labels names;
    int64_t count;         /* in the output */
    const int64_t *places; /* for each of the united names, its gene in the output or PL_NONE; NULL if all are kept */
    bool are_alike;        /* every input has the same list */
    bool are_the_firsts;   /* the output has the first input's list */
    const char *path_in_output; /* of that list; NULL if it is left out */
} pl_genes;

/* Collective; agrees first and last. Refuses lists that differ in more than their order, unless the option `missing`
 * says what to do. An input without a list has no say. They last as long as the job; NULL on failure. */
const pl_genes *pl_match_genes(pl_job *job, pl_label_place place, const char *path_in_output);

/* Where an input's gene goes in the output, or PL_NONE. `own` is from pl_labels_in. */
static inline int64_t pl_gene_place(const pl_genes *genes, const pl_label_table *own, int64_t gene) {
    int64_t code = pl_united_code(own, gene);
    return genes->places ? genes->places[code] : code;
}

/* The dataset that holds a list: the one at the path, or the `values` or `codes` of the group there. NULL if there is
 * none, and on failure. */
const char *pl_find_list(pl_job *job, pl_h5_file *file, const char *path, pl_object *out);

/* What an object of the inputs that does not describe cells is, together with all below it. */
typedef enum pl_sharing {
    PL_GENE_NAMES,      /* the list that they are matched by */
    PL_GENE_COLUMN,     /* a value for each gene: kept if every input has it, and each gene has one value */
    PL_GENE_LABELS,     /* the same, but the file needs it, so each gene keeps its first value */
    PL_BY_GENE,         /* kept if all inputs have the same genes in the same order, and have it alike */
    PL_SHARED,          /* kept if all inputs have it alike */
    PL_SHARED_IF_THERE, /* kept if those that have it have it alike */
    PL_FIRST_INPUTS     /* a format's own bookkeeping */
} pl_sharing;

typedef struct pl_shared_part {
    const char *path;
    pl_sharing sharing;
} pl_shared_part;

typedef PL_LIST(pl_shared_part) pl_shared_parts;

/* A column that is no list of labels becomes PL_BY_GENE. */
void pl_add_shared_part(pl_job *job, pl_shared_parts *parts, const pl_job_entry *entry, pl_sharing sharing);
void pl_add_shared_children(pl_job *job, pl_shared_parts *parts, const char *group, pl_sharing sharing);

/* Collective; agrees first and last. Keeps each part once or leaves it out, and says which were left out. Passes over
 * one that an option gives a rule to. Frees the list. */
plait_status pl_keep_shared_parts(pl_job *job, const pl_genes *genes, pl_shared_parts *parts);

/* For the last function: its part for the first three kinds. Adds to `left_out`. */
plait_status pl_keep_gene_columns(pl_job *job, const pl_genes *genes, const pl_shared_parts *parts, pl_names *left_out);
/* Also for these. Adds to `left_out`, but refuses to take from an output what no new input has, unless asked to. */
void pl_leave_out_part(pl_job *job, pl_job_entry *entry, pl_names *left_out);
/* The entry, and all below it, become what this input has. */
void pl_keep_as_in(pl_job *job, pl_job_entry *entry, int64_t input);

/* For a convention's revise_scan: the scan is not to refuse an object that is a group in some inputs and a dataset in
 * others, as the convention will settle that. The second function still tells of it. */
void pl_allow_both_kinds(pl_job *job, pl_job_entry *entry);

static inline bool pl_differs_in_kind(const pl_job_entry *entry) {
    return entry->seen->conflict_kind != PL_ABSENT;
}

/* Whether the output has the entry, directly in that group. The group is not the root. */
bool pl_is_child(const pl_job_entry *entry, const char *group);

#endif
