/* Comparing, searching, packing and summing values. Compounds are taken a member at a time, which leaves their padding
 * out. */
#include "type/values.h"

#include "core/box.h"
#include "type/scalars.h"

#include <libdeflate.h>

static bool texts_equal(const char *a, const char *b) {
    return !strcmp(a ? a : "", b ? b : "");
}

static bool values_equal(const pl_type *type, const char *a, const char *b) {
    switch (type->kind) {
    case PL_FIXED_STRING: {
        int64_t length = pl_fixed_length(type, a);
        return length == pl_fixed_length(type, b) && !memcmp(a, b, (size_t)length);
    }
    case PL_STRING:
    case PL_REFERENCE:
        return texts_equal(pl_load_text(a), pl_load_text(b));
    case PL_SEQUENCE: {
        pl_sequence x = pl_load_sequence(a), y = pl_load_sequence(b);
        return x.count == y.count &&
               pl_values_compare(type->base, (int64_t)x.count, x.items, y.items) == (int64_t)x.count;
    }
    case PL_ARRAY: {
        int64_t count = type->size / type->base->size;
        return pl_values_compare(type->base, count, a, b) == count;
    }
    case PL_COMPOUND:
        for (int at = 0; at < type->member_count; at++) {
            const pl_member *member = &type->members[at];
            if (!values_equal(member->type, a + member->offset, b + member->offset))
                return false;
        }
        return true;
    default:
        return !memcmp(a, b, pl_type_is_long_double(type) ? PL_LONG_DOUBLE_BYTES : (size_t)type->size);
    }
}

int64_t pl_values_compare(const pl_type *type, int64_t count, const void *a, const void *b) {
    const char *x = a, *y = b;
    int64_t block = pl_divide_up(16 * PL_KIB, type->size);
    for (int64_t start = 0; start < count; start += block) {
        int64_t end = pl_min(start + block, count);
        if (!memcmp(x + start * type->size, y + start * type->size, (size_t)((end - start) * type->size)))
            continue;
        for (int64_t at = start; at < end; at++)
            if (!values_equal(type, x + at * type->size, y + at * type->size))
                return at;
    }
    return count;
}

void pl_values_each_reference(const pl_type *type, int64_t count, void *values,
                              void (*visit)(void *state, const pl_type *type, void *reference), void *state) {
    if (!pl_type_holds(type, PL_REFERENCE))
        return;
    for (int64_t at = 0; at < count; at++) {
        char *value = (char *)values + at * type->size;
        if (type->kind == PL_REFERENCE) {
            visit(state, type, value);
        } else if (type->kind == PL_ARRAY) {
            pl_values_each_reference(type->base, type->size / type->base->size, value, visit, state);
        } else if (type->kind == PL_SEQUENCE) {
            pl_sequence sequence = pl_load_sequence(value);
            pl_values_each_reference(type->base, (int64_t)sequence.count, sequence.items, visit, state);
        } else {
            for (const pl_member *member = type->members; member < type->members + type->member_count; member++)
                pl_values_each_reference(member->type, 1, value + member->offset, visit, state);
        }
    }
}

static void replace_spaced(const pl_type *type, int64_t count, char *values, int64_t step) {
    if (!pl_type_holds(type, PL_STRING))
        return;
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        replace_spaced(type->members[at].type, count, values + type->members[at].offset, step);
    for (int64_t offset = 0; type->kind == PL_ARRAY && offset < type->size; offset += type->base->size)
        replace_spaced(type->base, count, values + offset, step);
    for (int64_t at = 0; type->kind == PL_STRING && at < count; at++)
        if (!pl_load_text(values + at * step))
            pl_store_text("", values + at * step);
}

void pl_values_replace_null_texts(const pl_type *type, int64_t count, void *values) {
    if (count > 0)
        replace_spaced(type, count, values, type->size);
}

static bool is_plain(const pl_type *type) {
    return type->kind != PL_COMPOUND && !pl_type_holds(type, PL_COMPOUND) && pl_type_is_flat(type);
}

static void pack_one(plait_context *context, const pl_type *type, const char *value, pl_buffer *bytes) {
    if (type->kind == PL_ARRAY) {
        pl_values_pack(context, type->base, type->size / type->base->size, value, bytes);
    } else if (type->kind == PL_SEQUENCE) {
        pl_sequence sequence = pl_load_sequence(value);
        pl_put_int(context, bytes, (int64_t)sequence.count);
        pl_values_pack(context, type->base, (int64_t)sequence.count, sequence.items, bytes);
    } else if (type->kind != PL_UNSUPPORTED) {
        pl_put_text(context, bytes, pl_load_text(value));
    }
}

static void pack_spaced(plait_context *context, const pl_type *type, int64_t count, const char *values, int64_t step,
                        pl_buffer *bytes) {
    if (type->kind == PL_COMPOUND) {
        for (int at = 0; at < type->member_count; at++)
            pack_spaced(context, type->members[at].type, count, values + type->members[at].offset, step, bytes);
    } else if (is_plain(type)) {
        char *room = pl_buffer_extend(context, bytes, count * type->size);
        if (room)
            pl_copy_spaced(count, type->size, values, step, room, type->size);
    } else {
        for (int64_t at = 0; at < count; at++)
            pack_one(context, type, values + at * step, bytes);
    }
}

void pl_values_pack(plait_context *context, const pl_type *type, int64_t count, const void *values, pl_buffer *bytes) {
    if (count > 0)
        pack_spaced(context, type, count, values, type->size, bytes);
}

typedef struct unpacker {
    plait_context *context;
    pl_arena *arena;
    pl_cursor *bytes;
} unpacker;

static bool unpack_spaced(const unpacker *from, const pl_type *type, int64_t count, char *values, int64_t step);

static bool unpack_one(const unpacker *from, const pl_type *type, char *value) {
    const pl_type *base = type->base;
    if (type->kind == PL_ARRAY)
        return unpack_spaced(from, base, type->size / base->size, value, base->size);
    if (type->kind == PL_SEQUENCE) {
        int64_t count = pl_take_int(from->bytes);
        if (!count)
            return !from->bytes->overrun;
        pl_sequence sequence = {(size_t)count,
                                pl_arena_allocate(from->context, from->arena, count, (size_t)base->size)};
        if (!sequence.items)
            return false;
        memcpy(value, &sequence, sizeof sequence);
        return unpack_spaced(from, base, count, sequence.items, base->size);
    }
    if (type->kind == PL_UNSUPPORTED)
        return true;
    const char *text = NULL;
    bool ok = pl_unpack_text(from->context, from->arena, from->bytes, &text);
    pl_store_text(text, value);
    return ok;
}

static bool unpack_spaced(const unpacker *from, const pl_type *type, int64_t count, char *values, int64_t step) {
    bool ok = true;
    if (type->kind == PL_COMPOUND) {
        for (int at = 0; ok && at < type->member_count; at++)
            ok = unpack_spaced(from, type->members[at].type, count, values + type->members[at].offset, step);
    } else if (is_plain(type)) {
        const char *packed = pl_take(from->bytes, count * type->size);
        ok = packed != NULL;
        if (ok)
            pl_copy_spaced(count, type->size, packed, type->size, values, step);
    } else {
        for (int64_t at = 0; ok && at < count; at++)
            ok = unpack_one(from, type, values + at * step);
    }
    return ok;
}

void pl_values_unpack(plait_context *context, pl_arena *arena, const pl_type *type, int64_t count, pl_cursor *bytes,
                      void *values) {
    if (count <= 0)
        return;
    if (!is_plain(type))
        memset(values, 0, (size_t)(count * type->size));
    if (!unpack_spaced(&(unpacker){context, arena, bytes}, type, count, values, type->size))
        pl_fail(context, PLAIT_ERROR_FORMAT, "packed values are cut short");
}

static uint32_t add_number(uint32_t checksum, size_t number) {
    return libdeflate_crc32(checksum, &number, sizeof number);
}

static uint32_t add_value(uint32_t checksum, const pl_type *type, const char *value) {
    switch (type->kind) {
    case PL_COMPOUND:
        for (int at = 0; at < type->member_count; at++)
            checksum = pl_values_checksum(checksum, type->members[at].type, 1, value + type->members[at].offset);
        return checksum;
    case PL_ARRAY:
        return pl_values_checksum(checksum, type->base, type->size / type->base->size, value);
    case PL_STRING: {
        const char *text = pl_load_text(value) ? pl_load_text(value) : "";
        return libdeflate_crc32(checksum, text, strlen(text) + 1);
    }
    case PL_SEQUENCE: {
        pl_sequence sequence = pl_load_sequence(value);
        checksum = add_number(checksum, sequence.count);
        return pl_values_checksum(checksum, type->base, (int64_t)sequence.count, sequence.items);
    }
    case PL_REFERENCE:
        return add_number(checksum, pl_load_text(value) != NULL);
    default:
        return checksum;
    }
}

uint32_t pl_values_checksum(uint32_t checksum, const pl_type *type, int64_t count, const void *values) {
    if (count > 0 && pl_type_is_flat(type) && !pl_type_holds(type, PL_COMPOUND))
        return libdeflate_crc32(checksum, values, (size_t)(count * type->size));
    for (int64_t at = 0; at < count; at++)
        checksum = add_value(checksum, type, (const char *)values + at * type->size);
    return checksum;
}
