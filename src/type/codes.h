/* The plait_type of any datatype. Those that core.h does not name are kept until the process ends. */
#ifndef PL_TYPE_CODES_H
#define PL_TYPE_CODES_H

#include "type/type.h"

#include <plait/datatype.h>

typedef struct pl_coded_type {
    plait_type code;
    const pl_type *type;
    pl_type sequence; /* of it */
    plait_datatype description;
    pl_arena arena; /* holds all of this */
    const struct pl_coded_type *next;
} pl_coded_type;

/* NULL if pl_type_code has not made this code. On any thread. */
const pl_coded_type *pl_coded_type_find(int64_t code);

/* The code of a type that is laid out like this one, and whose fixed strings are padded with NULs.
 * PLAIT_TYPE_STORED on failure. */
plait_type pl_type_code(plait_context *context, const pl_type *type);

/* pl_match for what a code stands for, since the code itself may differ among ranks. */
void pl_match_type(plait_context *context, plait_type code);

#endif
