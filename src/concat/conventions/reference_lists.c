/* A scale's REFERENCE_LIST: the datasets and axes that it is attached to. */
#include "concat/conventions/scales.h"
#include "concat/plan/attributes.h"
#include "key/tuples.h"
#include "type/scalars.h"
#include "type/values.h"

#include <string.h>

static bool is_reference_list(const pl_attribute *attribute) {
    const pl_type *type = attribute->type;
    return !strcmp(attribute->name, PL_REFERENCE_LIST) && type->kind == PL_COMPOUND && type->member_count == 2 &&
           type->members[0].type->kind == PL_REFERENCE && type->members[1].type->kind == PL_INTEGER;
}

pl_attribute pl_new_reference_list(void) {
    static const pl_type REFERENCE = {.kind = PL_REFERENCE, .size = sizeof(char *)};
    static const pl_type AXIS = {.kind = PL_INTEGER, .size = sizeof(int32_t), .is_signed = true};
    static const pl_member MEMBERS[] = {{"dataset", &REFERENCE, .offset = 0},
                                        {"dimension", &AXIS, .offset = sizeof(char *)}};
    static const pl_type USER = {
        .kind = PL_COMPOUND, .size = 2 * sizeof(char *), .member_count = 2, .members = MEMBERS};
    return (pl_attribute){.name = PL_REFERENCE_LIST, .type = &USER};
}

/* One item of a list. */
typedef struct user {
    const char *path;
    const pl_job_entry *entry; /* NULL if the job has none */
    int64_t axis;              /* PL_NONE if it cannot be one */
} user;

static user user_at(pl_job *job, const pl_attribute *list, int64_t at) {
    const pl_member *members = list->type->members;
    const char *item = (const char *)list->values + at * list->type->size;
    const char *path = pl_load_text(item + members[0].offset);
    long double axis = pl_number(job->context, members[1].type, item + members[1].offset);
    return (user){path, pl_job_dataset(job, path), axis >= 0 && axis < PL_MAX_RANK ? (int64_t)axis : PL_NONE};
}

bool pl_lists_stacked_dataset(pl_job *job, const pl_job_entry *scale) {
    const pl_merged_attribute *list = pl_entry_attribute(scale, PL_REFERENCE_LIST);
    for (int64_t at = 0; list && is_reference_list(&list->value) && at < list->value.count; at++) {
        user listed = user_at(job, &list->value, at);
        if (listed.entry && listed.axis == 0 && pl_action_of(listed.entry)->adds_axis)
            return true;
    }
    return false;
}

static void refer_back(pl_job *job, pl_buffer *lists, const pl_job_entry *entry, int64_t axis,
                       const pl_job_entry *scale) {
    const pl_merged_attribute *back = pl_entry_attribute(scale, PL_REFERENCE_LIST);
    if (!back || !is_reference_list(&back->value))
        return;
    const pl_type *type = back->value.type;
    char *item = pl_buffer_extend(job->context, &lists[scale - job->entries.items], type->size);
    if (!item)
        return;
    memset(item, 0, (size_t)type->size);
    memcpy(item + type->members[0].offset, &entry->path, sizeof entry->path);
    pl_convert(job->context, NULL, 1, pl_type_native(PLAIT_TYPE_INT64), &axis, type->members[1].type,
               item + type->members[1].offset);
}

static void replace_reference_list(pl_job *job, pl_job_entry *scale, const pl_buffer *items) {
    pl_merged_attribute *back = pl_is_scale(scale) ? pl_entry_attribute(scale, PL_REFERENCE_LIST) : NULL;
    if (!back || !is_reference_list(&back->value))
        return;
    int64_t count = items->count / back->value.type->size;
    back->value = (pl_attribute){back->value.name,
                                 back->value.type,
                                 PL_SPACE_SIMPLE,
                                 1,
                                 pl_arena_copy(job->context, &job->arena, &count, sizeof count),
                                 count,
                                 pl_arena_copy(job->context, &job->arena, items->items, items->count)};
    if (!count)
        pl_entry_drop_attribute(scale, back);
}

/* Refuses a dataset whose scale is left out. `lists` may be NULL. */
static void list_users(pl_job *job, pl_buffer *lists) {
    PL_EACH(entry, job->entries) {
        const pl_attribute *list = pl_dimension_list(entry);
        for (int64_t axis = 0; list && axis < list->count; axis++) {
            pl_sequence scales = pl_scales_of_axis(list, axis);
            for (size_t at = 0; at < scales.count; at++) {
                const pl_job_entry *scale = pl_job_dataset(job, pl_scale_path(scales, at));
                if (scale && lists)
                    refer_back(job, lists, entry, axis, scale);
                if (!scale)
                    pl_refuse(job, entry->seen->first_input, entry,
                              "its dimension scale %s is left out; include that too",
                              pl_scale_path(scales, at) ? pl_scale_path(scales, at) : "(null)");
            }
        }
    }
}

void pl_require_scales(pl_job *job) {
    list_users(job, NULL);
}

void pl_rebuild_reference_lists(pl_job *job) {
    pl_buffer *lists = pl_allocate_zeroed(job->context, job->entries.count, sizeof *lists);
    if (!lists)
        return;
    list_users(job, lists);
    PL_EACH(entry, job->entries) {
        pl_buffer *items = &lists[entry - job->entries.items];
        replace_reference_list(job, entry, items);
        free(items->items);
    }
    free(lists);
}

/* A sum of hashes of the datasets and axes that use a scale, as their order means nothing. 0 if all are left out. */
static uint64_t hash_users(pl_job *job, const pl_attribute *list) {
    uint64_t sum = 0;
    for (int64_t at = 0; list->values && at < list->count; at++) {
        user listed = user_at(job, list, at);
        int64_t pair[] = {listed.entry ? 1 + (listed.entry - job->entries.items) : PL_NONE, listed.axis};
        if (listed.entry || !listed.path || !pl_is_left_out(job, listed.path))
            sum += pl_tuple_hash(pair, 2);
    }
    return sum;
}

bool pl_lists_same_users(pl_job *job, const pl_attribute *found, const pl_attribute *expected) {
    if (!is_reference_list(found) || (expected && !is_reference_list(expected)))
        return false;
    return hash_users(job, found) == (expected ? hash_users(job, expected) : 0);
}
