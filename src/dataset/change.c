/* The table of changes, and applying one to a member of a compound. */
#include "dataset/change.h"

#include "dataset/clock.h"
#include "dataset/repacking.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

enum {
    BATCH = 1024 /* integers that are widened at once */
};

static void transform(const pl_change *change, const pl_transform_values *of) {
    pl_transform_apply(&change->transform, of);
}

static void look_up(const pl_change *change, const pl_transform_values *of) {
    const pl_type *wide = pl_type_native(PLAIT_TYPE_INT64);
    const int64_t *table = change->table;
    int64_t total = pl_box_volume(of->box), known = change->table_size / (int64_t)sizeof *table, codes[BATCH];
    for (int64_t first = 0; first < total && pl_ok(of->context); first += BATCH) {
        char *values = (char *)of->values + first * of->type->size;
        int64_t count = pl_min(total - first, BATCH);
        bool fit = pl_convert(of->context, NULL, count, of->type, values, wide, codes) == count;
        for (int64_t at = 0; at < count && fit; at++) {
            if (codes[at] >= known) {
                pl_fail(of->context, PLAIT_ERROR_DATA, "%s: %s: holds %" PRId64 ", but has only %" PRId64 " labels",
                        of->file, of->path, codes[at], known);
                return;
            }
            codes[at] = codes[at] < 0 ? codes[at] : table[codes[at]];
        }
        if (!fit || pl_convert(of->context, NULL, count, wide, codes, of->type, values) < count)
            pl_fail(of->context, PLAIT_ERROR_DATA, "%s: %s: a code does not fit its type", of->file, of->path);
    }
}

/* A kind has one of the two. */
static const struct {
    void (*apply)(const pl_change *change, const pl_transform_values *values);
    void (*read)(pl_box_reader *reader, int worker, const pl_source *source, const pl_change *change,
                 const pl_transform_values *values);
} KINDS[] = {
    [PL_TRANSFORM] = {.apply = transform},
    [PL_RETIME] = {.read = pl_read_retimed},
    [PL_REPACK] = {.read = pl_read_repacked},
    [PL_LOOK_UP] = {.apply = look_up},
};

/* A member's own name may hold a slash, so the longest name that fits is taken. */
static const pl_member *leading_member(const pl_type *type, const char *path) {
    const pl_member *best = NULL;
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++) {
        const pl_member *member = &type->members[at];
        size_t length = strlen(member->name);
        bool fits = !strncmp(path, member->name, length) && (!path[length] || path[length] == '/');
        if (fits && (!best || length > strlen(best->name)))
            best = member;
    }
    return best;
}

const pl_type *pl_find_member(const pl_type *type, const char *member, int64_t *offset) {
    *offset = 0;
    while (member) {
        const pl_member *found = leading_member(type, member);
        if (!found)
            return NULL;
        type = found->type;
        *offset += found->offset;
        member += strlen(found->name);
        member = *member ? member + 1 : NULL;
    }
    return type;
}

/* The member's values are taken out, changed as a list of their own, and put back. */
static void apply_to_member(const pl_change *change, const pl_transform_values *whole) {
    int64_t offset = 0, count = pl_box_volume(whole->box);
    const pl_type *type = pl_find_member(whole->type, change->member, &offset);
    if (!type) {
        pl_fail(whole->context, PLAIT_ERROR_DATA, "%s: %s: has no member '%s'", whole->file, whole->path,
                change->member);
        return;
    }
    pl_transform_values own = *whole;
    for (own.type = type; own.type->kind == PL_ARRAY;)
        own.type = own.type->base;
    pl_box list = {.rank = 1, .count = {count * (type->size / own.type->size)}};
    own.box = own.type == type ? whole->box : &list;
    own.values = pl_allocate(whole->context, count, (size_t)type->size);
    if (!own.values)
        return;
    char *first = (char *)whole->values + offset;
    pl_copy_spaced(count, type->size, first, whole->type->size, own.values, type->size);
    KINDS[change->kind].apply(change, &own);
    pl_copy_spaced(count, type->size, own.values, type->size, first, whole->type->size);
    free(own.values);
}

void pl_read_changed(pl_box_reader *reader, int worker, const pl_source *source, const pl_change *changes,
                     const pl_transform_values *values) {
    if (changes && KINDS[changes->kind].read) {
        KINDS[changes->kind].read(reader, worker, source, changes, values);
        changes = changes->next;
    } else {
        pl_read_box(reader, worker, source, values->box, values->type, values->arena, values->values);
    }
    for (; changes && pl_ok(values->context); changes = changes->next)
        if (changes->member || values->type->kind == PL_ARRAY)
            apply_to_member(changes, values);
        else
            KINDS[changes->kind].apply(changes, values);
}

void pl_changes_pack(plait_context *context, const pl_change *changes, pl_buffer *bytes) {
    for (; changes; changes = changes->next) {
        pl_put_int(context, bytes, true);
        pl_put(context, bytes, changes, sizeof *changes);
        pl_put_text(context, bytes, changes->member);
        pl_put(context, bytes, changes->table, changes->table_size);
    }
    pl_put_int(context, bytes, false);
}

pl_change *pl_changes_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes) {
    pl_change *first = NULL;
    for (pl_change **link = &first; pl_take_int(bytes); link = &(*link)->next) {
        pl_change *change = pl_arena_copy(context, arena, pl_take(bytes, sizeof *change), sizeof *change);
        if (!change)
            return NULL;
        change->next = NULL;
        change->member = pl_arena_text(context, arena, pl_take_text(bytes));
        change->table = pl_arena_copy(context, arena, pl_take(bytes, change->table_size), change->table_size);
        *link = change;
    }
    return first;
}
