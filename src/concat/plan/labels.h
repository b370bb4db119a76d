/* Uniting the lists of labels that the inputs have, such as categories or the names of genes.
 *
 * A label's code is its place in its list. The union is in order of first appearance, so the first input's codes stay
 * as they are, and so do those of an output that is appended to. Labels are strings or numbers, and are compared
 * whatever their types. A rank keeps the union, and one table for each different list among its inputs. */
#ifndef PL_CONCAT_PLAN_LABELS_H
#define PL_CONCAT_PLAN_LABELS_H

#include "concat/job.h"

/* Where each input has its list: in a dataset of one axis. An input that has no dataset there has no list. */
typedef struct pl_label_place {
    const char *path;   /* in the output */
    const char *member; /* of the dataset's compound; NULL for its whole elements */
    /* Optional, if the inputs have it in different places: where one of this rank's inputs does, or NULL for nowhere.
     */
    const char *(*find_path)(pl_job *job, int64_t input, const char *path);
    const char *mask; /* optional: where an input may have a dataset that is true for each row that has no label */
} pl_label_place;

/* One input's list. Inputs with equal lists share one. */
typedef struct pl_label_table {
    int64_t count;
    const int64_t *codes; /* for each of its codes, the union's; NULL if each stays as it is */
} pl_label_table;

/* Set the first two fields, and zero the rest. What it points to lasts as long as the job. */
typedef struct pl_labels {
    pl_label_place place;
    /* With this a list may be a column of values: repeats are one label, and NaN is none and gets the code -1. Else a
     * label's second appearance is another label than its first, so that the union of equal lists is that list. */
    bool merges_repeats;

    /* Alike on all ranks. */
    int64_t count;
    const pl_type *type; /* holds them all. If all lists are empty it is the first one's; NULL if there is none */
    const void *values;  /* `count` of `type` */
    const int64_t *input_counts; /* for each label, the inputs that have it */
    int64_t list_count;          /* the inputs that have a list, even an empty one */
    int64_t first_input;         /* the first of them. This and the next two are PL_NONE if there is no such input */
    int64_t differs_in;          /* the first whose list is not that one's; unless repeats are merged */
    int64_t repeats_in;          /* the first whose list has a label twice */
    int64_t first_count;         /* of the labels that the first list brings */
    bool renumbers_first;        /* only once the union has been put in another order */

    const pl_label_table **tables; /* this rank's own; see pl_labels_in */
} pl_labels;

/* Collective; agrees first and last. Unites several lists in one pass over the inputs. Refuses a dataset that is no
 * list of strings or numbers, and lists that no one type holds. */
plait_status pl_unite_labels(pl_job *job, pl_labels *lists, int64_t count);

/* Finds an input's list, and returns its open file. NULL if it has none, and on failure. */
pl_h5_file *pl_find_labels(pl_job *job, const pl_label_place *place, int64_t input, pl_object *out);

/* Visits the keys of a list as pl_each_label_key does, but for the codes of an AnnData categorical, those of their
 * categories. Returns the labels' type. */
const pl_type *pl_each_label(pl_job *job, pl_h5_file *file, const pl_object *list, const char *member,
                             void (*visit)(void *state, pl_buffer *key), void *state);

/* The last two together; NULL as for the first. A row under the mask has NaN's key. */
const pl_type *pl_read_labels(pl_job *job, const pl_label_place *place, int64_t input,
                              void (*visit)(void *state, pl_buffer *key), void *state);

/* The list of one of this rank's inputs; NULL if it has none. */
static inline const pl_label_table *pl_labels_in(const pl_job *job, const pl_labels *labels, int64_t input) {
    return labels->tables[input - pl_own_inputs(job).start];
}

static inline int64_t pl_united_code(const pl_label_table *table, int64_t code) {
    return table->codes ? table->codes[code] : code;
}

/* Writes a label of the union for a message, and returns the text. */
const char *pl_label_text(const pl_labels *labels, int64_t code, char text[PL_TYPE_TEXT_SIZE]);

#endif
