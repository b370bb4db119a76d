/* Selections as the library's own code uses them. */
#ifndef PL_TABLE_SELECTION_H
#define PL_TABLE_SELECTION_H

#include "core/memory.h"
#include "core/sizes.h"

#include <plait/selection.h>

struct plait_selection {
    plait_context *context;
    pl_range *ranges;
    int64_t count;
    int64_t rows;    /* repeats included */
    int64_t end;     /* one past the highest row; 0 if there is none */
    uint64_t serial; /* no other selection of this process has it, and it is not 0 */
    bool canonical;
};

/* Puts the list in canonical form. False on failure. */
bool pl_ranges_normalise(plait_context *context, pl_ranges *list);

/* These return NULL on failure, and also if the context holds one already. */
plait_selection *pl_selection_create(plait_context *context, int64_t count, const pl_range *ranges);
plait_selection *pl_selection_create_rows(plait_context *context, int64_t count, const int64_t *rows);
/* Takes over the list's memory and leaves the list empty, whatever happens. */
plait_selection *pl_selection_adopt(plait_context *context, pl_ranges *list);

typedef enum pl_set_operation {
    PL_UNION,
    PL_INTERSECTION,
    PL_DIFFERENCE
} pl_set_operation;

plait_selection *pl_selection_combine(const plait_selection *a, pl_set_operation operation, const plait_selection *b);

/* pl_enter for a public call that makes a selection, with its checks. `complete` is whether its other arguments are. */
bool pl_selection_enter(plait_context *context, const char *operation, bool complete, plait_selection **out);

#endif
