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
    pl_attribute_rule rule; /* the first convention that has another than the default decides */
    /* Optional: whether this is the attribute that is meant. `action` is PL_ONCE unless it is a dataset's. */
    bool (*applies)(const pl_attribute *attribute, pl_action_id action);
    bool is_noted; /* for pl_input_attribute */
} pl_known_attribute;

/* A structure that needs more than a join. It is known by an object's name, or by an attribute and that one's text;
 * each may be NULL for any. */
typedef struct pl_caution {
    const char *warning;
    const char *name, *attribute, *text;
} pl_caution;

/* All is optional, and each list ends with a row of zeros. The members are in the order of the steps that use them. */
typedef struct pl_convention {
    bool is_plain;     /* release 1.0.0 had it, so it holds under PLAIT_FORMAT_PLAIN too */
    bool sees_carried; /* else what is carried whole is hidden from it; see plan/carrying.h */

    /* In each pass of the scan, and with the input's own paths. The first says whether an object whose name ends in a
     * number is numbered on, as by --renumber. The second gives the path that an included object should have in the
     * output, or NULL to leave it as it is. Groups on the way are made, and a new answer brings another pass. */
    bool (*numbers_on)(pl_job *job, const char *path, pl_object_kind kind);
    const char *(*rename)(pl_job *job, int64_t input, const pl_object *object);

    /* In the scan, for each input's dataset that has no rule yet. */
    void (*recognise_dataset)(pl_job *job, const pl_object *dataset, pl_rule *rule);
    const pl_known_attribute *attributes;

    /* These see the entries of all inputs, and must decide alike on all ranks. They may refuse the job. All ranks enter
     * each after an agreement, so it may be collective. */
    bool (*revise_scan)(pl_job *job);     /* after each pass, before entries have parents; true asks for another */
    void (*find_dimensions)(pl_job *job); /* sets the entries' `dimensions` */
    void (*find_tiles)(pl_job *job);      /* calls pl_start_tiling if it recognises them */
    void (*choose_rules)(pl_job *job);    /* before types and shapes are decided */
    void (*settle_values)(pl_job *job);   /* once they are, before what is kept once is compared and slabs are placed */
    void (*mend_attributes)(pl_job *job); /* once they are placed, before attributes that differ are refused */
    void (*select_rows)(pl_job *job);     /* in an extract, once the whole join is planned: see move/selected.h */
    const pl_caution *cautions;           /* for what is not claimed */

    /* For verify, and collective in the same way. The first comes before the output is compared, and checks what was
     * derived from its own values. The second comes last, and checks that they mean what the inputs' do. */
    void (*verify_derived)(struct pl_verifier *verify);
    void (*verify_meaning)(struct pl_verifier *verify);
    /* Whether an attribute of the output means the same as the one expected, which differs from it or is NULL. */
    bool (*means_the_same)(pl_job *job, const pl_attribute *found, const pl_attribute *expected);
    /* What else an object of the output that is in no input could have been, or NULL. */
    const char *(*explain_stray)(const char *path);
} pl_convention;

extern const pl_convention PL_REMEMBERED_RULES, PL_LEGEND, PL_DIMENSION_SCALES, PL_NETCDF, PL_PYTABLES,
    PL_OTHER_FORMATS;
extern const pl_convention PL_UNJOINABLE, PL_MATLAB, PL_FMS, PL_NEMO, PL_CF_TIME, PL_CF, PL_PANDAS, PL_CTAPIPE,
    PL_ANNDATA_FRAMES, PL_ANNDATA, PL_TENX, PL_LOOM, PL_SONATA, PL_GADGET, PL_EPISODES, PL_EIGER, PL_NEXUS, PL_VAEX,
    PL_STAMPS;

/* Whether conventions that came after release 1.0.0 hold. A plain one asks before it does what that release did not. */
static inline bool pl_recognises_formats(const pl_job *job) {
    return job->options.format != PLAIT_FORMAT_PLAIN;
}

/* Adds a format to those that the summary names. */
void pl_name_format(pl_job *job, const char *format);
/* Does that, and says that a convention answers for the object and all below it. Alike on all ranks, after the scan. */
void pl_claim(pl_job *job, pl_job_entry *entry, const char *format);
/* The format that has claimed the object or a group above it, or NULL. */
const char *pl_claimed_by(const pl_job *job, const pl_job_entry *entry);

/* Refuses an object that is a `format`, with the ways round. `why` may name options. */
void pl_refuse_structure(pl_job *job, const pl_job_entry *entry, const char *format, const char *why);

/* Fills `job->known_attributes`. */
void pl_conventions_list_attributes(pl_job *job);

/* Each of these asks the conventions in turn. */
bool pl_conventions_number_on(pl_job *job, const char *path, pl_object_kind kind);
const char *pl_conventions_rename(pl_job *job, int64_t input, const pl_object *object);
pl_rule pl_conventions_rule(pl_job *job, const pl_object *dataset);
pl_known_attribute pl_conventions_know_attribute(const pl_job *job, const pl_attribute *attribute, pl_action_id action);
/* NULL if there is none. `attribute` may be NULL, to ask by the name alone. */
const char *pl_conventions_caution(const char *path, const pl_attribute *attribute);
bool pl_conventions_mean_the_same(pl_job *job, const pl_attribute *found, const pl_attribute *expected);
const char *pl_conventions_explain_stray(const char *path);

/* These are collective, and agree last. The first returns true after a failure too. */
bool pl_conventions_revise_scan(pl_job *job);
plait_status pl_conventions_find_dimensions(pl_job *job);
plait_status pl_conventions_find_tiles(pl_job *job);
plait_status pl_conventions_choose_rules(pl_job *job);
plait_status pl_conventions_settle_values(pl_job *job);
plait_status pl_conventions_mend_attributes(pl_job *job);
plait_status pl_conventions_select_rows(pl_job *job);
plait_status pl_conventions_verify_derived(struct pl_verifier *verify);
plait_status pl_conventions_verify_meaning(struct pl_verifier *verify);

#endif
