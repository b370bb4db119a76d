/* Extracting rows: a join whose datasets get only the selected rows, which the table reader fetches. */
#ifndef PL_CONCAT_MOVE_EXTRACT_H
#define PL_CONCAT_MOVE_EXTRACT_H

#include "concat/job.h"
#include "table/reader.h"

/* Collective. Turns the plan of the whole join into that of the selected rows. */
plait_status pl_select_rows(pl_job *job);

/* Collective. */
plait_status pl_move_selected_rows(pl_job *job);

#endif
