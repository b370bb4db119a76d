/* The file beside one that is being changed in place, from which the change can be undone. Nothing here is collective.
 *
 * Each call takes the changed file's `name`, for messages, and its `resolved` path. */
#ifndef PL_FILE_JOURNAL_H
#define PL_FILE_JOURNAL_H

#include "file/journal_format.h"
#include "file/path.h"

typedef struct pl_journal {
    pl_handle handle;
    const char *name, *resolved; /* not owned */
    char path[PATH_MAX];
    bool tidies; /* whether this rank may be the one that undoes an abandoned change */
    bool unseen; /* locks fail here, or may not reach between this host and the writer's other ones */
} pl_journal;

/* Names the journal, and opens nothing. */
void pl_journal_init(pl_journal *journal, plait_context *context, const char *name, const char *resolved);

/* On the rank that has locked `file`: creates the journal, with its header, and gives the size that it records. */
plait_status pl_journal_create(pl_journal *journal, pl_handle *file, bool sync, int64_t *old_size);
/* On the other ranks, after that. */
plait_status pl_journal_join(pl_journal *journal);
/* On every rank, before the file is written. `apart` says that they do not share one cache. */
plait_status pl_journal_share(pl_journal *journal, bool apart);

/* Fails if another program has taken the journal away, as `plait recover` can where no lock shows the writer. */
plait_status pl_journal_advance(pl_journal *journal, pl_journal_stage stage, bool sync);

/* After a change that is done. */
void pl_journal_remove(pl_journal *journal);

/* Lets go of the journal, after the file's handle. The last rank to do so undoes the change; if it cannot, the journal
 * stays for pl_recover. Records no failure. */
void pl_journal_abandon(pl_journal *journal);

/* Undoes a change whose writer has died, if there is one; PLAIT_ERROR_LOCKED if the writer lives, or if no lock can
 * show whether it does. Any number of ranks may call it at once. */
plait_status pl_recover(plait_context *context, const char *name, const char *resolved);

/* The same for a user who vouches that the writer is dead: only a lock that it is seen to hold stands in the way. */
plait_status pl_recover_on_request(plait_context *context, const char *name, const char *resolved, bool *rolled_back);

/* For a file that is about to be replaced or removed: as pl_recover, but only PLAIT_ERROR_LOCKED is a failure. */
plait_status pl_recover_outgoing(plait_context *context, const char *name, const char *resolved);
/* Once it has been. */
void pl_journal_discard(plait_context *context, const char *resolved);

#endif
