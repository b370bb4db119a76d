/* Batches: reads of a small part of a dataset, after which more of its chunks' rows are likely to be wanted. Only these
 * keep the chunks that they decode, so a large read takes no more time or memory for it. */
#ifndef PL_TABLE_READ_BATCH_H
#define PL_TABLE_READ_BATCH_H

#include "table/read/round.h"

/* Whether it is a batch if each rank reads so many elements of a dataset, in so many pieces. */
bool pl_is_batch(const plait_table *table, const pl_dataset *dataset, int64_t elements, int64_t pieces);

/* Fresh memory costs as much as decoding, and most programs read a dataset once. So its first batch keeps its chunks
 * only if they are few. Notes a batch of about so many, and adds a first one's bytes to `risked`; false past a limit.
 */
bool pl_note_batch(const pl_dataset *dataset, double chunks, double *risked);

/* For a lone rank, and a strip that is a whole request. Copies the selection's ranges from kept chunks, which spares
 * them their routing and the files' indexes, and sets `lacking` for each that it cannot. Notes the use of their files.
 * False if it cannot tell which files those are. */
bool pl_copy_kept_rows(plait_table *table, const plait_selection *selection, const pl_strip *strip, bool *lacking);

#endif
