/* What the parts of the convention for AnnData's dataframes share. A dataframe is a group. Its attributes name its
 * index and list its columns, and each of those has one of several forms, which may differ among the inputs. */
#ifndef PL_CONCAT_CONVENTIONS_DATAFRAMES_H
#define PL_CONCAT_CONVENTIONS_DATAFRAMES_H

#include "concat/plan/labels.h"

#include <string.h>

typedef enum pl_column_form {
    PL_NO_COLUMN,

    /* A dataset. */
    PL_EMPTY_ARRAY,
    PL_FLOAT_ARRAY,
    PL_INTEGER_ARRAY, /* or of booleans */
    PL_TEXT_ARRAY,
    PL_OTHER_ARRAY,
    PL_OLD_CATEGORICAL, /* the codes; the categories are in the frame's group `__categories` */

    /* A group. */
    PL_NULLABLE_NUMBERS, /* `values` and `mask` */
    PL_NULLABLE_TEXTS,
    PL_CATEGORICAL, /* `codes` and `categories` */

    PL_FORM_COUNT
} pl_column_form;

typedef enum pl_column_encoding {
    PL_AS_ARRAY,
    PL_AS_OLD_CATEGORICAL,
    PL_AS_NULLABLE,
    PL_AS_CATEGORICAL
} pl_column_encoding;

enum {
    PL_POSITION_BITS = 24
};

/* Inputs are PL_NONE where there is no such input. */
typedef struct pl_frame_column {
    const char *path; /* in the output */
    /* The first input whose `column-order` has it, and in the low bits its place there. PL_NONE for a mere index. */
    int64_t position;
    int64_t first_with[PL_FORM_COUNT]; /* for PL_NO_COLUMN, only an input that has rows counts */
    int64_t ordered_in, unordered_in;  /* the first input with such categories */
    unsigned char *forms;              /* in each of this rank's inputs */

    pl_column_encoding encoding; /* in the output */
    pl_labels *labels;           /* its united categories, if it has any */
    bool is_dropped;
    bool names_source; /* it is the option `source_column`'s */
} pl_frame_column;

/* All of it is in the job's arena, and alike on all ranks but for what is said of this rank's inputs. */
typedef struct pl_dataframe {
    struct pl_dataframe *next;
    const char *path;
    const struct pl_dataframe *cells; /* the frame `obs` beside it, or NULL */
    bool stays_old;                   /* in the encoding of anndata 0.7 */
    int64_t absent_from;              /* the first input that has cells, and lacks it */

    pl_frame_column *index;           /* one of the columns */
    PL_LIST(pl_frame_column) columns; /* there is room for those of the option `source_column` */

    /* In each of this rank's inputs. */
    int64_t *rows;            /* where it is absent and is filled, the cells */
    const char **index_paths; /* NULL where it is absent */
} pl_dataframe;

static inline bool pl_has_form(const pl_frame_column *column, pl_column_form form) {
    return column->first_with[form] != PL_NONE;
}

static inline bool pl_holds_plain_names(const pl_frame_column *index) {
    return index->encoding == PL_AS_ARRAY || index->encoding == PL_AS_NULLABLE;
}

static inline const char *pl_column_name(const pl_dataframe *frame, const pl_frame_column *column) {
    return column->path + strlen(frame->path) + 1;
}

/* dataframe_survey.c. Collective; agrees last. Reads the columns of a frame, of which only `path` and `cells` are set,
 * in all inputs. Columns that are left out are passed over. */
plait_status pl_survey_dataframe(pl_job *job, pl_dataframe *frame);

/* dataframe_columns.c: one column's part of each step. */

/* The path of a column's dataset of values or codes, and that of its categories. */
const char *pl_values_path(pl_job *job, const pl_frame_column *column);
const char *pl_categories_path(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column);

pl_column_encoding pl_choose_column_encoding(const pl_job *job, const pl_frame_column *column);
/* Moves what an input has to where the output's encoding needs it. `from` is the column's path there. */
void pl_move_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column, int64_t input,
                    const char *from);
/* May add entries. */
void pl_prepare_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column);
/* False unless the column is categorical, and no option has a rule for it. */
bool pl_find_categories(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column, pl_job_entry **codes,
                        pl_label_place *labels);
/* Collective. Keeps ordered categories so if the inputs agree on an order; else they lose it, as in anndata. */
void pl_order_categories(pl_job *job, pl_frame_column *column);
void pl_settle_column(pl_job *job, const pl_dataframe *frame, const pl_frame_column *column);

/* dataframe_attributes.c. Makes them say how the frame and its columns are encoded in the output. */
void pl_describe_dataframe(pl_job *job, const pl_dataframe *frame);

/* dataframe_sources.c. */

/* Adds the columns that the option `source_column` asks of the frame. */
void pl_add_source_columns_to(pl_job *job, pl_dataframe *frame);
/* Adds the inputs' names to a source column's labels, which are those of an output that is appended to, or none.
 * Returns each input's code; NULL on failure. */
const int64_t *pl_name_sources(pl_job *job, const pl_frame_column *column, pl_labels *labels);
/* Takes them off the option, so that no plain column is made too. */
void pl_take_source_columns(pl_job *job, const pl_dataframe *frame);

#endif
