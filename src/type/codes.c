/* Gives types their codes. A code is a hash of its type, or the next free one, so it may differ among ranks.
 * The table only grows and takes no lock, which makes it safe for any thread and across a fork. */
#include "type/codes.h"

#include "core/collective.h"

#include <libdeflate.h>
#include <string.h>

enum {
    CODE_STEP = 2 * PLAIT_TYPE_SEQUENCE, /* leaves room for each type's sequence */
    CODE_COUNT = INT32_MAX / CODE_STEP - 1,
    BUCKETS = 1024
};

static const pl_coded_type *_Atomic buckets[BUCKETS];

static const pl_coded_type *_Atomic *bucket_of(int64_t code) {
    return &buckets[(uint64_t)code / CODE_STEP % BUCKETS];
}

static const pl_coded_type *find_from(const pl_coded_type *entry, int64_t code) {
    while (entry && entry->code != code)
        entry = entry->next;
    return entry;
}

const pl_coded_type *pl_coded_type_find(int64_t code) {
    return find_from(*bucket_of(code), code);
}

/* Only for a copy that nobody else has seen yet. */
static void pad_with_nuls(const pl_type *type) {
    if (type->kind == PL_FIXED_STRING)
        ((pl_type *)type)->padding = PL_NUL_PADDED;
    if (type->base)
        pad_with_nuls(type->base);
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        pad_with_nuls(type->members[at].type);
}

/* NULL on failure. */
static const pl_type *copy_and_hash(plait_context *context, pl_arena *arena, const pl_type *type, uint32_t *hash) {
    pl_buffer bytes = {0};
    pl_type_pack(context, type, &bytes);
    const pl_type *copy =
        pl_ok(context) ? pl_type_unpack(context, arena, &(pl_cursor){.at = bytes.items, .left = bytes.count}) : NULL;
    if (copy) {
        pad_with_nuls(copy);
        bytes.count = 0;
        pl_type_pack(context, copy, &bytes);
        *hash = libdeflate_crc32(0, bytes.items, (size_t)bytes.count);
    }
    free(bytes.items);
    return pl_ok(context) ? copy : NULL;
}

static void describe_members(plait_context *context, pl_arena *arena, const pl_type *type, plait_datatype *out) {
    plait_member *members = pl_arena_allocate(context, arena, type->member_count, sizeof *members);
    for (int at = 0; members && at < type->member_count; at++) {
        const pl_member *member = &type->members[at];
        members[at] = (plait_member){member->name, pl_type_code(context, member->type), member->offset};
    }
    out->member_count = type->member_count;
    out->members = members;
}

static void describe_labels(plait_context *context, pl_arena *arena, const pl_type *type, plait_datatype *out) {
    plait_label *labels = pl_arena_allocate(context, arena, type->member_count, sizeof *labels);
    for (int at = 0; labels && at < type->member_count; at++)
        labels[at] = (plait_label){type->members[at].name, type->members[at].value};
    out->label_count = type->member_count;
    out->labels = labels;
}

/* As PyTables stores booleans. */
static bool is_plain_bitfield(const pl_type *type) {
    static const char *const names[] = {"bitfield8", "bitfield16", "bitfield32", "bitfield64"};
    for (int at = 0; type->kind == PL_OTHER && at < PL_COUNT(names); at++)
        if (!strcmp(type->description, names[at]))
            return type->size == 1 || !PL_BIG_ENDIAN;
    return false;
}

static plait_datatype describe(plait_context *context, pl_arena *arena, const pl_type *type) {
    static const plait_type_kind kinds[] = {
        [PL_INTEGER] = PLAIT_KIND_SWAPPED,  [PL_FLOAT] = PLAIT_KIND_SWAPPED,     [PL_FIXED_STRING] = PLAIT_KIND_TEXT,
        [PL_ENUM] = PLAIT_KIND_ENUM,        [PL_COMPOUND] = PLAIT_KIND_COMPOUND, [PL_ARRAY] = PLAIT_KIND_ARRAY,
        [PL_OTHER] = PLAIT_KIND_OPAQUE,     [PL_SEQUENCE] = PLAIT_KIND_OTHER,    [PL_REFERENCE] = PLAIT_KIND_OTHER,
        [PL_UNSUPPORTED] = PLAIT_KIND_OTHER};
    plait_datatype out = {.kind = kinds[type->kind],
                          .element_size = type->size,
                          .shape = type->shape,
                          .rank = type->rank,
                          .utf8 = type->utf8};
    if (is_plain_bitfield(type))
        out.base = pl_type_public(pl_type_number(PL_INTEGER, type->size, false));
    if (out.kind == PLAIT_KIND_SWAPPED)
        out.base = pl_type_code(context, pl_type_number(type->kind, type->size, type->is_signed));
    if (type->kind == PL_ENUM || type->kind == PL_ARRAY)
        out.base = pl_type_code(context, type->base);
    if (type->kind == PL_ENUM)
        describe_labels(context, arena, type, &out);
    if (type->kind == PL_COMPOUND)
        describe_members(context, arena, type, &out);
    return out;
}

/* Returns the entry for its type: this one, or an earlier one. */
static const pl_coded_type *enter(pl_coded_type *entry, uint32_t hash) {
    for (int64_t step = hash;;) {
        entry->code = (plait_type)((1 + step % CODE_COUNT) * CODE_STEP);
        entry->next = *bucket_of(entry->code);
        const pl_coded_type *holder = find_from(entry->next, entry->code);
        if (holder && pl_type_equal(holder->type, entry->type))
            return holder;
        if (holder)
            step++;
        else if (atomic_compare_exchange_strong(bucket_of(entry->code), &entry->next, entry))
            return entry;
    }
}

static plait_type keep(plait_context *context, const pl_type *type) {
    pl_arena arena = {0};
    uint32_t hash = 0;
    pl_coded_type *entry = pl_arena_allocate(context, &arena, 1, sizeof *entry);
    const pl_type *copy = entry ? copy_and_hash(context, &arena, type, &hash) : NULL;
    const pl_coded_type *kept = NULL;
    if (copy) {
        entry->type = copy;
        entry->sequence = (pl_type){.kind = PL_SEQUENCE, .size = sizeof(pl_sequence), .base = copy};
        entry->description = describe(context, &arena, copy);
        entry->arena = arena;
        kept = pl_ok(context) ? enter(entry, hash) : NULL;
    }
    if (kept != entry)
        pl_arena_clear(&arena);
    return kept ? kept->code : PLAIT_TYPE_STORED;
}

plait_type pl_type_code(plait_context *context, const pl_type *type) {
    if (type->kind == PL_STRING || (type->kind == PL_INTEGER && type->size == 1))
        return pl_type_public(type);
    for (plait_type code = PLAIT_TYPE_INT8; pl_type_native(code); code++)
        if (pl_type_equal(type, pl_type_native(code)))
            return code;
    if (type->kind != PL_SEQUENCE || !pl_type_is_flat(type->base))
        return keep(context, type);
    plait_type item = pl_type_code(context, type->base);
    return item ? PLAIT_TYPE_SEQUENCE_OF(item) : PLAIT_TYPE_STORED;
}

void pl_match_type(plait_context *context, plait_type code) {
    const pl_type *type = pl_type_of_code(code);
    pl_buffer bytes = {0};
    if (type)
        pl_type_pack(context, type, &bytes);
    else
        pl_put_int(context, &bytes, code);
    pl_match(context, bytes.items, (size_t)bytes.count);
    free(bytes.items);
}
