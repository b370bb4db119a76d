/* The MPI-IO hints of a context's options. */
#ifndef PL_CORE_HINTS_H
#define PL_CORE_HINTS_H

#include "core/context.h"

static inline bool pl_hints_given(const plait_context *context) {
    return context->options.hints && context->options.hints[0];
}

/* Fails on a hint that MPI would abort on, and has the next agreement compare them. */
void pl_hints_check(plait_context *context);

/* Once the back end is chosen: makes the context's MPI_Info, or warns that the hints cannot act. */
void pl_hints_adopt(plait_context *context);

#endif
