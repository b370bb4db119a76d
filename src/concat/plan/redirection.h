/* Making the object and region references among values name other paths. */
#ifndef PL_CONCAT_PLAN_REDIRECTION_H
#define PL_CONCAT_PLAN_REDIRECTION_H

#include "type/type.h"

typedef struct pl_redirection {
    plait_context *context;
    pl_arena *arena;
    const char *(*new_path)(const struct pl_redirection *way, const char *path);
    void *state;
} pl_redirection;

void pl_redirect_references(pl_redirection way, const pl_type *type, int64_t count, void *values);

#endif
