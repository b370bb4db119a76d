/* Bytes that one rank sets aside: in memory up to a limit, and past it in a nameless file under TMPDIR. */
#ifndef PL_FILE_SPOOL_H
#define PL_FILE_SPOOL_H

#include "core/context.h"

typedef struct pl_spool pl_spool;

plait_status pl_spool_create(plait_context *context, int64_t memory, pl_spool **out);
int64_t pl_spool_size(const pl_spool *spool);
/* Small appends are cheap. Not while another thread uses the spool. */
plait_status pl_spool_append(pl_spool *spool, const void *bytes, int64_t size);
/* Thread-safe. */
plait_status pl_spool_read(const pl_spool *spool, int64_t offset, int64_t size, void *bytes);
/* Thread-safe. Gives back the disk space of bytes that will not be read again, where the file system can. */
void pl_spool_discard(const pl_spool *spool, int64_t offset, int64_t size);
void pl_spool_destroy(pl_spool *spool);

#endif
