/* The bytes of a journal, as docs/journal.md describes them, and what they say about a file. */
#ifndef PL_FILE_JOURNAL_FORMAT_H
#define PL_FILE_JOURNAL_FORMAT_H

#include "file/handle.h"
#include "file/patches.h"

enum {
    PL_JOURNAL_RECORDS = 1024 /* where the first record starts */
};

/* Stored as one byte, whose write cannot be torn. */
typedef enum pl_journal_stage {
    PL_JOURNAL_GROWING = 0,    /* no old byte has changed */
    PL_JOURNAL_PATCHING = 'P', /* the records are whole, and any of them may have been applied */
    PL_JOURNAL_DONE = 'D'      /* the new contents are on storage */
} pl_journal_stage;

typedef struct pl_seal {
    int64_t records_size, new_size;
} pl_seal;

/* What it takes to be rid of a journal. */
typedef enum pl_remedy {
    PL_REMEDY_NONE,
    PL_REMEDY_FOREIGN, /* none either: the file is another one, or another program has changed it */
    PL_REMEDY_FINISH,
    PL_REMEDY_ROLL_BACK
} pl_remedy;

typedef struct pl_finding {
    pl_remedy remedy;
    int64_t size;         /* that the file should have */
    int64_t records_size; /* to be undone */
} pl_finding;

plait_status pl_journal_write_header(pl_handle *journal, pl_handle *file, int64_t old_size);
plait_status pl_journal_write_seal(pl_handle *journal, pl_seal seal);
plait_status pl_journal_write_stage(pl_handle *journal, pl_journal_stage stage);

/* The mark of a writer whose locks others may not see. */
plait_status pl_journal_write_unseen(pl_handle *journal);
plait_status pl_journal_read_unseen(pl_handle *journal, bool *unseen);

/* The room that these patches' records take, and writing them from `position` on. */
int64_t pl_journal_records_size(const pl_patches *patches);
plait_status pl_journal_write_records(pl_handle *journal, int64_t position, pl_handle *file, const pl_patches *patches);

/* Adds the old bytes of all records to `out`. */
plait_status pl_journal_read_old_bytes(pl_handle *journal, int64_t records_size, pl_patches *out);

/* Reads both, and changes neither. */
plait_status pl_journal_examine(pl_handle *journal, pl_handle *file, pl_finding *out);
/* Carries out a finding and syncs the file. May be repeated. */
plait_status pl_journal_mend(pl_handle *journal, pl_handle *file, const pl_finding *finding);

#endif
