/* Making what names an object follow it when it is renamed: links, references and named types. */
#include "concat/job.h"
#include "concat/plan/redirection.h"
#include "type/region.h"
#include "type/scalars.h"
#include "type/values.h"

#include <string.h>

/* NULL unless the path lies below the group. */
static const char *path_from(const char *group, const char *path) {
    size_t length = group[1] ? strlen(group) : 0;
    return !strncmp(group, path, length) && path[length] == '/' && path[length + 1] ? path + length + 1 : NULL;
}

const char *pl_target_in_output(pl_job *job, pl_arena *arena, int64_t input, const char *link, const char *target) {
    plait_context *context = job->context;
    bool is_relative = *target != '/';
    const char *group = pl_parent_path(context, arena, link);
    const char *new_group = pl_parent_path(context, arena, pl_path_in_output(job, arena, input, link));
    const char *typed = is_relative && group ? pl_child_path(context, arena, group, target, "") : target;
    const char *whole = typed ? pl_absolute_path(context, arena, typed) : NULL;
    if (!group || !new_group || !whole)
        return target;
    const char *moved = pl_path_in_output(job, arena, input, whole);
    if (!strcmp(moved, whole) && (!is_relative || !strcmp(group, new_group)))
        return target;
    return is_relative && path_from(new_group, moved) ? path_from(new_group, moved) : moved;
}

static void redirect_reference(void *state, const pl_type *type, void *reference) {
    const pl_redirection *way = state;
    pl_region region = {.path = pl_load_text(reference)};
    if (!region.path || (pl_type_is_region(type) && !pl_region_parse(way->context, region.path, &region)))
        return;
    region.path = way->new_path(way, region.path);
    pl_store_text(pl_type_is_region(type) ? pl_region_print(way->context, way->arena, &region) : region.path,
                  reference);
    free(region.coordinates);
}

void pl_redirect_references(pl_redirection way, const pl_type *type, int64_t count, void *values) {
    pl_values_each_reference(type, count, values, redirect_reference, &way);
}

typedef struct origin {
    pl_job *job;
    int64_t input;
} origin;

static const char *renamed_path(const pl_redirection *way, const char *path) {
    const origin *from = way->state;
    return pl_path_in_output(from->job, way->arena, from->input, path);
}

void pl_rename_references(pl_job *job, pl_arena *arena, int64_t input, const pl_type *type, int64_t count,
                          void *values) {
    if (job->renaming.list.count && values)
        pl_redirect_references((pl_redirection){job->context, arena, renamed_path, &(origin){job, input}}, type, count,
                               values);
}

static const void *rename_fill(pl_job *job, pl_arena *arena, int64_t input, const pl_type *type, const void *fill) {
    void *copy = fill ? pl_arena_allocate(job->context, arena, 1, (size_t)type->size) : NULL;
    if (!copy)
        return fill;
    pl_convert(job->context, arena, 1, type, fill, type, copy);
    pl_rename_references(job, arena, input, type, 1, copy);
    return copy;
}

const pl_spec *pl_spec_in_output(pl_job *job, pl_arena *arena, int64_t input, const pl_spec *spec) {
    bool fill_refers = pl_spec_declared_fill(spec) && pl_type_holds(spec->type, PL_REFERENCE);
    if (!spec->type_path && !fill_refers)
        return spec;
    pl_spec moved = *spec;
    if (spec->type_path)
        moved.type_path = pl_path_in_output(job, arena, input, spec->type_path);
    if (fill_refers) {
        moved.fill = rename_fill(job, arena, input, spec->type, spec->fill);
        moved.unused_fill = rename_fill(job, arena, input, spec->type, spec->unused_fill);
    }
    const pl_spec *kept = pl_ok(job->context) ? pl_h5_keep_spec(job->open_files.reader, &moved) : NULL;
    return kept ? kept : spec;
}
