/* Where the strings and sequences of a type lie, in memory and in the file. */
#include "type/heap.h"

static bool is_slot(const pl_type *type) {
    return type->kind == PL_STRING || type->kind == PL_SEQUENCE;
}

static bool is_flat_or_slots(const pl_type *type) {
    if (type->kind == PL_SEQUENCE)
        return pl_type_is_flat(type->base);
    if (type->kind == PL_ARRAY)
        return is_flat_or_slots(type->base);
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        if (!is_flat_or_slots(type->members[at].type))
            return false;
    return type->kind != PL_REFERENCE && type->kind != PL_UNSUPPORTED;
}

bool pl_type_uses_heap(const pl_type *type) {
    return !pl_type_is_flat(type) && is_flat_or_slots(type);
}

int64_t pl_type_stored_size(const pl_type *type) {
    if (is_slot(type))
        return PL_DESCRIPTOR_SIZE;
    if (type->kind == PL_ARRAY)
        return type->size / type->base->size * pl_type_stored_size(type->base);
    int64_t size = type->size;
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        size += pl_type_stored_size(type->members[at].type) - type->members[at].type->size;
    return size;
}

static void add_slots(plait_context *context, const pl_type *type, int64_t offset, pl_slots *slots) {
    if (is_slot(type))
        PL_PUSH(context, slots, (pl_slot){type, offset, 0, type->kind == PL_SEQUENCE ? type->base->size : 1});
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        add_slots(context, type->members[at].type, offset + type->members[at].offset, slots);
    if (type->kind == PL_ARRAY && !pl_type_is_flat(type))
        for (int64_t at = 0; at < type->size && pl_ok(context); at += type->base->size)
            add_slots(context, type->base, offset + at, slots);
}

static int by_offset(const void *left, const void *right) {
    const pl_slot *a = left, *b = right;
    return PL_COMPARE({a->offset, b->offset});
}

bool pl_list_slots(plait_context *context, const pl_type *type, pl_slots *out) {
    out->count = 0;
    add_slots(context, type, 0, out);
    if (out->count > 1)
        qsort(out->items, (size_t)out->count, sizeof *out->items, by_offset);
    int64_t growth = 0;
    PL_EACH(slot, *out) {
        slot->stored_offset = slot->offset + growth;
        growth += PL_DESCRIPTOR_SIZE - slot->type->size;
    }
    return pl_ok(context);
}
