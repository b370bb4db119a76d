/* Decoded chunks that outlive the call that decoded them. All the tables of a context share one budget for them. */
#ifndef PL_DATASET_KEPT_CHUNKS_H
#define PL_DATASET_KEPT_CHUNKS_H

#include "file/inputs.h"

typedef struct pl_kept_chunks pl_kept_chunks;

/* It holds no address, so a kept chunk is found without the file's index. */
typedef struct pl_chunk_key {
    const pl_inputs *inputs;
    int64_t file, header; /* as in pl_object */
    int64_t index;
} pl_chunk_key;

/* The context's, for one more user. NULL if there is no memory for it, which is no failure. */
pl_kept_chunks *pl_kept_chunks_join(plait_context *context);
/* Both drop the chunks of a user's files, and accept NULL. Not while worker threads run. */
void pl_kept_chunks_forget(pl_kept_chunks *kept, const pl_inputs *inputs);
void pl_kept_chunks_leave(pl_kept_chunks *kept, const pl_inputs *inputs);

/* These are thread-safe, and record no failure. Bytes that they lend stay until they are returned. */

/* Lends a chunk's bytes, or gives NULL. */
const void *pl_kept_chunks_borrow(pl_kept_chunks *kept, pl_chunk_key key);
/* Lends room to decode a chunk in, or gives NULL. The bytes are kept if they are added before they are returned. */
void *pl_kept_chunks_make_room(pl_kept_chunks *kept, int64_t size);
void pl_kept_chunks_add(pl_kept_chunks *kept, pl_chunk_key key, void *bytes);
void pl_kept_chunks_return(pl_kept_chunks *kept, const void *bytes);

/* Once there is no room to spare, a chunk that is seldom wanted is not worth keeping, nor decoding to its end. Only
 * that checks it, though. So a `mark` stands for its stored bytes, and notes that they have once been decoded in full.
 */
bool pl_kept_chunks_are_full(pl_kept_chunks *kept, int64_t size);
void pl_kept_chunks_note_sound(pl_kept_chunks *kept, uint64_t mark);
/* Whether it is known to be sound, and was not asked about lately. */
bool pl_kept_chunks_can_pass(pl_kept_chunks *kept, uint64_t mark);

#endif
