/* What the parts of pandas' convention share. pandas keeps each frame or series in a group, its storer, in one of two
 * formats: a table, or the fixed format's arrays. */
#ifndef PL_CONCAT_CONVENTIONS_PANDAS_H
#define PL_CONCAT_CONVENTIONS_PANDAS_H

#include "concat/plan/labels.h"

#define PL_PANDAS_COLUMNS "its columns, their order or their types"

/* A categorical column, or a level of a MultiIndex. */
typedef struct pl_pandas_codes {
    pl_job_entry *codes, *labels;
    const char *member; /* that holds the codes; NULL in the fixed format. A table's labels are in a member too */
    bool is_ordered;
} pl_pandas_codes;

typedef PL_LIST(pl_pandas_codes) pl_pandas_code_list;

/* One format. Each call is for a storer that is joined, and `array` is a dataset there for which no option has a rule.
 */
typedef struct pl_pandas_format {
    void (*check_storer)(pl_job *job, const pl_job_entry *storer);
    void (*choose_rule)(pl_job *job, const pl_job_entry *storer, pl_job_entry *array);
    void (*list_codes)(pl_job *job, const pl_job_entry *storer, pl_pandas_code_list *list);
    void (*mend)(pl_job *job, pl_job_entry *array); /* once its type is final */
} pl_pandas_format;

extern const pl_pandas_format PL_PANDAS_TABLE, PL_PANDAS_FIXED;

/* Makes the union the table of a column's categories. */
void pl_store_pandas_categories(pl_job *job, pl_job_entry *table, const pl_labels *labels);

/* Collective. Refuses frames of the fixed format whose columns have other labels than in the first input. */
void pl_compare_pandas_columns(pl_job *job);

/* Renames this rank's empty frames of the fixed format, whose arrays hold a placeholder, out of the others' way.
 * Returns whether any rank may have one. */
bool pl_set_empty_frames_aside(pl_job *job, const pl_job_entry *storer);
bool pl_is_set_aside(const pl_job_entry *storer);

/* What an attribute means, as a text in the arena, to compare it by. `attribute` is NULL where an input lacks it. */
typedef const char *pl_meaning_of(plait_context *context, pl_arena *arena, const pl_attribute *attribute);

/* Refuses this rank's inputs in which the attribute has another meaning than in the first, as differing in `what`.
 * With no `meaning`, values must be equal. Other differences get no warning. */
void pl_require_alike(pl_job *job, const pl_job_entry *entry, const char *name, pl_meaning_of *meaning,
                      const char *what);
/* A meaning: the text itself, but with the unit of time that early releases left out. */
const char *pl_pandas_kind(plait_context *context, pl_arena *arena, const pl_attribute *attribute);
/* Another: the name of an encoding, however it is spelled. */
const char *pl_pandas_encoding(plait_context *context, pl_arena *arena, const pl_attribute *attribute);

#endif
