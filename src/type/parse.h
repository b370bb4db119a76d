/* Values that a user has typed. The locale plays no part. */
#ifndef PL_TYPE_PARSE_H
#define PL_TYPE_PARSE_H

#include "type/type.h"

/* int64, uint64 or float64 for a decimal number, whichever comes first and holds it; else NULL. */
const pl_type *pl_type_of_typed_number(plait_context *context, const char *text);

/* Reads an integer, a float or an enum's label or number. False if the text is none, or if the type does not hold it;
 * a float may be rounded. */
bool pl_parse_number(plait_context *context, const pl_type *type, const char *text, void *value);

#endif
