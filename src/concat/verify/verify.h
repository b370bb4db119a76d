/* What the parts of `verify` share. Every rank walks the output, so all that is listed here is the same on all. */
#ifndef PL_CONCAT_VERIFY_VERIFY_H
#define PL_CONCAT_VERIFY_VERIFY_H

#include "concat/job.h"
#include "key/definition.h"

#include <string.h>

/* A dataset of the output that plait may have added after the join, or whose key it may have built anew. */
typedef struct pl_addition {
    pl_object dataset;
    bool is_new;             /* no input has it, or it has replaced a key of another shape */
    bool has_new_definition; /* its plait_key is not the one that the inputs and options give */
} pl_addition;

typedef struct pl_verifier {
    pl_job *job;
    pl_open_files output_alone;
    pl_box_reader *output_reader;
    pl_h5_file *output; /* confined to its own file */
    pl_map derived;     /* paths that are checked against the output's own rows, and not against the inputs */
    PL_LIST(pl_addition) additions;    /* the new datasets, and all keys */
    PL_LIST(pl_object) unlike_largest; /* datasets whose type or fill value is not their largest input's */
} pl_verifier;

/* The steps, in order. The collective ones agree last. */

/* Compares the objects, links and attributes, and lists what the later ones must check. */
void pl_verify_tree(pl_verifier *verify);
/* Collective. What is unlike its largest input must be like some other, as it is after an append. */
plait_status pl_verify_against_all_inputs(pl_verifier *verify);
/* Compares this rank's placements with the output. */
void pl_verify_values(pl_verifier *verify);
/* Collective. A new dataset or plait_key must be one that `plait key add` or add_spill_index would make. */
plait_status pl_verify_additions(pl_verifier *verify);

/* For pl_verify_tree. `entry` is NULL for an object that no input has. A key's plait_key is passed over; returns
 * whether it is new. */
bool pl_verify_attributes(const pl_verifier *verify, const pl_job_entry *entry, const pl_object *found, bool is_key);
void pl_verify_spec(pl_verifier *verify, const pl_job_entry *entry, const pl_object *found);

/* Gives the references among expected values the paths that the output's would have. Call it after reading those. */
void pl_name_as_in_output(const pl_verifier *verify, pl_arena *arena, const pl_type *type, int64_t count, void *values);

/* In rising order of merit. */
typedef enum pl_key_verdict {
    PL_KEY_LACKS_COLUMNS,
    PL_KEY_UNTRUE,
    PL_KEY_TRUE
} pl_key_verdict;

/* Whether a key is true to its columns; its rows may be in any order. `dataset` is a NAME.seq or NAME.seq_cnt, and
 * holds integers in rows of one or two. */
pl_key_verdict pl_check_key(pl_verifier *verify, const pl_key_definition *key, const pl_object *dataset);

static inline bool pl_is_derived(const pl_verifier *verify, const char *path) {
    return pl_map_get(&verify->derived, path, strlen(path)) != PL_NONE;
}

/* A copy that lives as long as the job, and so is without the attributes, which the reader only lends. */
static inline pl_object pl_keep_object(pl_job *job, const pl_object *object) {
    pl_object kept = *object;
    kept.path = pl_arena_text(job->context, &job->arena, object->path);
    kept.attributes = NULL;
    return kept;
}

/* The rows of a dataset of the output, through a window that suits rising row numbers. Set the first three fields, and
 * free `values`. */
typedef struct pl_row_reader {
    const pl_verifier *verify;
    pl_object dataset;
    const pl_type *type; /* to read as: the dataset's own, or a number's */
    pl_range window;
    char *values;
} pl_row_reader;

/* Valid until the next call. NULL on failure, and with none if there is no such row or its values do not fit. */
const void *pl_row_at(pl_row_reader *reader, int64_t row);

#endif
