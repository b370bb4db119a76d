/* Sending records to ranks and sorting them there, in bounded memory: what does not fit waits in a scratch file.
 *
 * A record is a few int64_t, of which the first is its key and is not negative. Records with equal keys stay in order
 * of the send that carried them, then of their source rank, then of being put. A sorter takes about a quarter of the
 * memory budget while it is filled, and a sixteenth while it is read. */
#ifndef PL_SORT_SORTER_H
#define PL_SORT_SORTER_H

#include "core/memory.h"
#include "file/spool.h"

typedef struct pl_sorter pl_sorter;

/* NULL on failure. */
pl_sorter *pl_sorter_create(plait_context *context, int words);

void pl_sorter_put(pl_sorter *sorter, int rank, const int64_t *record);
/* Puts a record for this rank that needs no send, in a sorter that is given no others. */
void pl_sorter_keep(pl_sorter *sorter, const int64_t *record);
/* How many records may be put between two sends. */
int64_t pl_sorter_batch(const plait_context *context, int words);

/* Collective; agrees first and last. Delivers what was put, in slices if much of it is for one rank. */
plait_status pl_sorter_send(pl_sorter *sorter);

/* After the last send: this rank's next record, valid until the next call. NULL at the end, or on a failure. */
const int64_t *pl_sorter_next(pl_sorter *sorter);

void pl_sorter_destroy(pl_sorter *sorter);

/* Reads the records in a stretch of a spool one by one. Set the first four fields; free `buffer.items`. */
typedef struct pl_records {
    plait_context *context;
    const pl_spool *spool;
    pl_range unread; /* bytes */
    int words;
    pl_buffer buffer;
    int64_t used;
} pl_records;

/* Valid until the next call. NULL at the end, or on a failure. */
const int64_t *pl_records_next(pl_records *records);

#endif
