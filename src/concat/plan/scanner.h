/* What the passes of the scan share. */
#ifndef PL_CONCAT_PLAN_SCANNER_H
#define PL_CONCAT_PLAN_SCANNER_H

#include "concat/job.h"

typedef struct pl_scanner {
    pl_job *job;
    const pl_input_share *share;
    pl_h5_file *file;
    PL_LIST(pl_merged_attribute) attributes;
    pl_arena lent;               /* for the object that is being visited */
    PL_LIST(int64_t) last_input; /* for each entry, the last that gave it an object */
    pl_rename clash;             /* the first of this pass that lands on another object of its input */

    /* These last from one pass over the inputs to the next. */
    const char *left_behind; /* the first path that the rules leave out of the output being appended to */
    pl_map inherited;        /* from a hard link's target to the link, in `links`, whose rule it takes */
    PL_LIST(const char *) links;
} pl_scanner;

/* One pass over this rank's inputs. Not collective. */
void pl_scan_shares(pl_scanner *scan);

#endif
