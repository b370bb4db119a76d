/* Reading a column of whole numbers, such as ids, while a join is planned or verified. Only for the calling thread. */
#ifndef PL_CONCAT_PLAN_INTEGER_COLUMN_H
#define PL_CONCAT_PLAN_INTEGER_COLUMN_H

#include "concat/job.h"

/* It has a window that suits rising row numbers. Free `values`. */
typedef struct pl_integer_column {
    plait_context *context;
    pl_box_reader *reader;
    pl_source source; /* has no rows if there is no such dataset */
    pl_range window;
    int64_t *values;
} pl_integer_column;

/* The dataset at a path of the output, as one input stores it. Refuses one that has not one number in each row. */
pl_integer_column pl_input_integer_column(pl_job *job, int64_t input, const char *path);

/* For the next. False on failure. */
bool pl_move_integer_window(pl_integer_column *column, int64_t row);

/* 0 on failure. */
static inline int64_t pl_integer_at(pl_integer_column *column, int64_t row) {
    bool at_hand = row >= column->window.start && row < column->window.end;
    return at_hand || pl_move_integer_window(column, row) ? column->values[row - column->window.start] : 0;
}

/* Gives a dataset of numbers a type that holds whole ones up to `largest`. An append then writes it anew. */
void pl_make_room_for(pl_job_entry *entry, int64_t largest);

/* Collective; agrees first and last. Refuses an id that two inputs have in a joined dataset, as they store it.
 * Negative ones do not count. `advice` ends the message. */
plait_status pl_refuse_shared_ids(pl_job *job, const pl_job_entry *entry, const char *advice);

#endif
