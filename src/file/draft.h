/* A new file on its way to its name. One rank owns it; nothing here is collective. */
#ifndef PL_FILE_DRAFT_H
#define PL_FILE_DRAFT_H

#include "file/output.h"
#include "file/path.h"

typedef struct pl_draft {
    plait_context *context;
    const char *name; /* as the user gave it; not owned */
    pl_output_options options;
    char target[PATH_MAX];
    char hidden[PATH_MAX]; /* the temporary name, or "" */
    int descriptor;
} pl_draft;

/* Checks that `path` may be written, and creates nothing yet. Free the draft with pl_draft_destroy. */
plait_status pl_draft_create(plait_context *context, const char *path, const pl_output_options *options,
                             pl_draft **out);

/* Makes the empty file, in place of any made before: with no name, if `nameless` and the file system can. */
plait_status pl_draft_start(pl_draft *draft, bool nameless);

/* Gives the file its name. A failure leaves what was there. */
plait_status pl_draft_publish(pl_draft *draft);

void pl_draft_destroy(pl_draft *draft);

#endif
