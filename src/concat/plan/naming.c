/* Asking the options and conventions for renames in the scan, and applying them. */
#include "concat/plan/naming.h"

#include "concat/conventions/conventions.h"
#include "concat/plan/carrying.h"
#include "core/collective.h"

#include <string.h>

bool pl_holds_old_name(pl_job *job, int64_t input, const char *path, pl_object_kind kind) {
    return pl_is_appended_to(job, input) && (job->options.nest || pl_numbered_length(job, path, kind));
}

bool pl_awaits_number(pl_job *job, int64_t input, const char *path) {
    const pl_rename *rename = pl_find_rename(job, input, path);
    return rename && !rename->to;
}

/* A group that is only searched for something to include takes no number until that is found. */
static bool ask_for_number(pl_job *job, pl_arena *arena, int64_t input, const pl_object *object, bool included) {
    size_t length = pl_numbered_length(job, object->path, object->kind);
    const char *path = length && included ? pl_arena_copy(job->context, arena, object->path, (int64_t)length) : NULL;
    if (path)
        pl_set_rename(job, (pl_rename){input, path, .kind = PL_NUMBERED});
    return length > 0;
}

/* Returns whether the answer is news. */
static bool ask_conventions(pl_job *job, int64_t input, const pl_object *object) {
    const char *path = pl_conventions_rename(job, input, object);
    return path && pl_set_rename(job, (pl_rename){input, object->path, path, .kind = PL_MOVED});
}

static bool must_wait(pl_job *job, pl_arena *arena, int64_t input, const pl_object *object, bool included) {
    const pl_rename *known = pl_find_rename(job, input, object->path);
    if (known && known->kind != PL_MOVED)
        return !known->to;
    return ask_for_number(job, arena, input, object, included) || (included && ask_conventions(job, input, object));
}

bool pl_name_object(pl_job *job, pl_arena *arena, int64_t input, const pl_object *object, bool included,
                    pl_named_object *out) {
    *out = (pl_named_object){.object = *object};
    if (must_wait(job, arena, input, object, included))
        return false;
    if (!job->renaming.list.count)
        return pl_ok(job->context);
    const pl_rename *rename = pl_find_rename(job, input, object->path);
    if (rename) {
        out->rename = *rename;
        out->object.path = pl_path_in_output(job, arena, input, object->path);
    }
    if (object->kind >= PL_SOFT_LINK)
        out->object.target = pl_target_in_output(job, arena, input, object->path, object->target);
    if (object->spec)
        out->object.spec = pl_spec_in_output(job, arena, input, object->spec);
    return pl_ok(job->context);
}

plait_status pl_settle_names(pl_job *job, bool *changed) {
    if (pl_share_renames(job, changed) || !*changed)
        return pl_status(job->context);
    pl_number_on(job);
    if (pl_ok(job->context))
        pl_index_renames(job);
    return pl_agree(job->context);
}

void pl_move_old_objects(pl_job *job) {
    PL_EACH(rename, job->renaming.list) {
        if (rename->kind != PL_MOVED || !pl_is_appended_to(job, rename->input) || !strcmp(rename->from, rename->to))
            continue;
        pl_job_entry *old = pl_job_enter(job, rename->from), *joined = pl_job_find(job, rename->to);
        const pl_rename *kept = pl_find_rename(job, rename->input, rename->to);
        if (!old || !joined)
            return;
        if (!kept || joined->kind != PL_DATASET)
            pl_refuse(job, rename->input, old,
                      "would have to move to %s, which an append cannot do; join the files anew", rename->to);
        old->is_removed = true;
        joined->rewrites = true;
    }
}
