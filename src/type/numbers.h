/* Conversion between numeric types. */
#ifndef PL_TYPE_NUMBERS_H
#define PL_TYPE_NUMBERS_H

#include "type/type.h"

/* pl_convert for numeric types, on values that lie `step` bytes apart. An enum counts as its integer. */
int64_t pl_convert_numbers(int64_t count, const pl_type *from_type, const void *from, int64_t from_step,
                           const pl_type *to_type, void *to, int64_t to_step);

#endif
