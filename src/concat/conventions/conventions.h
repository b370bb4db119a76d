/* What other software means by its files. A convention recognises a format, and chooses among the rules that a user
 * could have given. It moves no data, and a rule from an option always wins over it.
 *
 * To add one, define its pl_convention in a file of this folder, and name it here and in conventions.c's table. */
#ifndef PL_CONCAT_CONVENTIONS_CONVENTIONS_H
#define PL_CONCAT_CONVENTIONS_CONVENTIONS_H

#include "concat/job.h"

struct pl_verifier;

/* An attribute that is not a plain label. */
typedef struct pl_known_attribute {
    const char *name;
    pl_attribute_rule rule;
    /* Optional: whether this is the attribute that is meant. `action` is PL_ONCE unless it is a dataset's. */
    bool (*applies)(const pl_attribute *attribute, pl_action_id action);
} pl_known_attribute;

/* A structure that needs more than a join. It is known by an object's name, or by an attribute and that one's text;
 * each may be NULL for any. */
typedef struct pl_caution {
    const char *warning;
    const char *name, *attribute, *text;
} pl_caution;

/* All is optional, and each list ends with a row of zeros. The members are in the order of the steps that use them. */
typedef struct pl_convention {
    /* In the scan, for each input's dataset that has no rule yet. */
    void (*recognise_dataset)(pl_job *job, const pl_object *dataset, pl_rule *rule);
    const pl_known_attribute *attributes;

    /* These see the entries of all inputs, and must decide alike on all ranks. They may refuse the job. */
    void (*find_dimensions)(pl_job *job); /* sets the entries' `dimensions` */
    void (*find_tiles)(pl_job *job);      /* calls pl_start_tiling if it recognises them, and may be collective */
    void (*choose_rules)(pl_job *job);    /* before types and shapes are decided */
    void (*mend_attributes)(pl_job *job); /* once they are, and rows are placed */
    const pl_caution *cautions;

    /* For verify. Collective, and agrees last: checks what was derived from the output's own values. */
    plait_status (*verify_derived)(struct pl_verifier *verify);
    /* Whether an attribute of the output means the same as the one expected, which differs from it or is NULL. */
    bool (*means_the_same)(pl_job *job, const pl_attribute *found, const pl_attribute *expected);
    /* What else an object of the output that is in no input could have been, or NULL. */
    const char *(*explain_stray)(const char *path);
} pl_convention;

extern const pl_convention PL_REMEMBERED_RULES, PL_LEGEND, PL_DIMENSION_SCALES, PL_NETCDF, PL_FMS, PL_NEMO, PL_PYTABLES,
    PL_ANNDATA, PL_SONATA, PL_OTHER_FORMATS;

/* Each of these asks the conventions in turn. */
pl_rule pl_conventions_rule(pl_job *job, const pl_object *dataset);
pl_attribute_rule pl_conventions_attribute_rule(const pl_attribute *attribute, pl_action_id action);
void pl_conventions_find_dimensions(pl_job *job);
/* Collective; agrees first. */
void pl_conventions_find_tiles(pl_job *job);
void pl_conventions_choose_rules(pl_job *job);
void pl_conventions_mend_attributes(pl_job *job);
/* NULL if there is none. `attribute` may be NULL, to ask by the name alone. */
const char *pl_conventions_caution(const char *path, const pl_attribute *attribute);
plait_status pl_conventions_verify_derived(struct pl_verifier *verify);
bool pl_conventions_mean_the_same(pl_job *job, const pl_attribute *found, const pl_attribute *expected);
const char *pl_conventions_explain_stray(const char *path);

/* Whether the attribute has this name and, unless that is NULL, this text. */
bool pl_attribute_is(const pl_attribute *attribute, const char *name, const char *text);

#endif
