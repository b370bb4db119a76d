/* What an output holds, for this folder and for array/, which builds a plait_file on one, even for reading. */
#ifndef PL_FILE_OUTPUT_STATE_H
#define PL_FILE_OUTPUT_STATE_H

#include "file/draft.h"
#include "file/journal.h"
#include "file/update.h"

typedef enum pl_output_access {
    PL_ACCESS_CREATE,
    PL_ACCESS_UPDATE,
    PL_ACCESS_IN_PLACE,
    PL_ACCESS_READ
} pl_output_access;

struct pl_output {
    plait_context *context;
    pl_output_access access;
    pl_output_options options;
    pl_handle handle;
    int64_t size; /* on rank 0 */
    bool size_set, finished;
    bool apart; /* the ranks reach the file from several hosts, or through several mounts, each with its own cache */

    pl_draft *draft; /* of a new file, on rank 0 */
    pl_proof proof;

    char resolved[PATH_MAX]; /* by which every rank can open it */
    int64_t old_size;        /* of an update: the bytes that only the journal may change */
    pl_patches *patches;
    pl_journal journal;
    pl_update_check check;

    char path[];
};

/* Collective; agrees first and last. Any access to an existing file. */
plait_status pl_output_open(plait_context *context, const char *path, pl_output_access access,
                            const pl_output_options *options, pl_output **out);

/* Not collective. Tells the progress callback that the change is about to stand, while it can still be cancelled. */
void pl_output_announce_commit(const pl_output *output);

/* Collective; agrees last. Commits an update. */
plait_status pl_update_commit(pl_output *output);

#endif
