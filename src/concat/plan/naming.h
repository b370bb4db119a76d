/* What the scan calls each object of an input: here renames are first asked for, and then applied. */
#ifndef PL_CONCAT_PLAN_NAMING_H
#define PL_CONCAT_PLAN_NAMING_H

#include "concat/job.h"

/* An object as the output has it. */
typedef struct pl_named_object {
    pl_object object; /* with the output's path, target and spec */
    pl_rename rename; /* its own or that of a group above it; zeroed if there is none */
} pl_named_object;

static inline bool pl_is_named_for_carrying(const pl_named_object *named) {
    return named->rename.kind != PL_MOVED;
}

/* Whether the scan must see the object whatever --include and --exclude say: they are for the new inputs, and its name
 * is taken in the output being appended to. */
bool pl_holds_old_name(pl_job *job, int64_t input, const char *path, pl_object_kind kind);
/* Whether the path lies in an object that has yet to get its number, so that this pass has no use for it. */
bool pl_awaits_number(pl_job *job, int64_t input, const char *path);

/* False if it has no name in this pass, or on failure. What `out` points to may be in the arena. */
bool pl_name_object(pl_job *job, pl_arena *arena, int64_t input, const pl_object *object, bool included,
                    pl_named_object *out);

/* Collective, and agrees first. Comes after each pass; sets whether names have changed, so that it must be repeated. */
plait_status pl_settle_names(pl_job *job, bool *changed);

/* After the scan. A dataset of the output being appended to may move to the end of another: it is removed, and that one
 * is written anew. Refuses any other move. */
void pl_move_old_objects(pl_job *job);

#endif
