/* A checksum of values, for comparing them with ones that are no longer in memory. On any thread. */
#ifndef PL_TYPE_CHECKSUM_H
#define PL_TYPE_CHECKSUM_H

#include "type/type.h"

/* Continues `checksum`, which starts at 0, so values may come in parts. Padding between members is left out. Of a
 * reference it tells only whether it leads anywhere, since an object may have several paths. */
uint32_t pl_values_checksum(uint32_t checksum, const pl_type *type, int64_t count, const void *values);

#endif
