/* The rows that an extract takes of each dataset, and taking those that the table reader cannot give: values that
 * change on the way, or that no input stores. Rows are those of the whole join, and are alike on all ranks. */
#ifndef PL_CONCAT_MOVE_SELECTED_H
#define PL_CONCAT_MOVE_SELECTED_H

#include "concat/job.h"

/* Row numbers that need not fit in memory, for datasets that get other rows than the job's selection. */
typedef struct pl_row_list pl_row_list;

/* It can be added to `additions` times, and lasts as long as the job. NULL on failure. */
pl_row_list *pl_row_list_create(pl_job *job, int64_t additions);
void pl_row_list_add(pl_job *job, pl_row_list *list, int64_t count, const int64_t *rows);

/* How many rows the dataset gets, and the selection that gives some of them; NULL on failure. */
int64_t pl_selected_count(const pl_job *job, const pl_job_entry *entry);
plait_selection *pl_selected_rows(pl_job *job, const pl_job_entry *entry, pl_range wanted);
/* Refuses a dataset that lacks a selected row. */
void pl_check_selected_rows(pl_job *job, const pl_job_entry *entry);

/* The rest is for datasets of flat types. */

/* How many rows of this size to gather at once. */
int64_t pl_gather_height(const pl_job *job, int64_t row_size);
/* Collective; agrees first. Gives every rank some of the dataset's selected rows, as `type`. */
plait_status pl_gather_selected(pl_job *job, const pl_job_entry *entry, pl_range wanted, const pl_type *type,
                                pl_buffer *values);
/* Sets aside this rank's share of some rows of the output, whose values have the dataset's type. */
void pl_keep_own_rows(pl_job *job, pl_job_entry *entry, pl_range rows, const void *values);
/* Once all are set aside: makes them the dataset's only placements, which the store then writes as in a join. */
void pl_take_kept_rows(pl_job *job, pl_job_entry *entry);
/* Collective; agrees first and last. Does all three. */
plait_status pl_gather_dataset(pl_job *job, pl_job_entry *entry);

/* Gives the dataset the size that it has once it is extracted, and no placements. */
void pl_shrink_to_selection(pl_job *job, pl_job_entry *entry);

#endif
