/* Sorting records by a number, in linear time. */
#ifndef PL_CORE_RADIX_H
#define PL_CORE_RADIX_H

#include "core/memory.h"

/* A stable sort of records that start with an int64_t key, which is not negative, and whose size is a multiple of 8.
 * Takes as much memory again, unless they are in order already. False on failure. */
bool pl_sort_records(plait_context *context, void *records, int64_t count, size_t size);

#endif
