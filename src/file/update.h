/* What an output from pl_output_update offers beyond other outputs. Nothing here is collective. */
#ifndef PL_FILE_UPDATE_H
#define PL_FILE_UPDATE_H

#include "core/sizes.h"
#include "file/output.h"

/* The commit calls `run` on each rank that has set one, once the file holds the whole change and while that can still
 * be undone, as it is if `run` records a failure. The output calls `release` when it is destroyed. */
typedef struct pl_update_check {
    void *state;
    void (*run)(void *state);
    void (*release)(void *state);
} pl_update_check;

/* For the caller to fill in; NULL unless the output is an update. */
pl_update_check *pl_update_check_of(pl_output *output);

/* Before another rank writes bytes that this one has written, call both of these. The first drops what this rank holds
 * back for them below the old end. After the second, nothing that it wrote past there can still arrive. */
plait_status pl_update_cede(pl_output *output, pl_range bytes);
plait_status pl_update_push(pl_output *output);

#endif
