/* The constant types, and inspecting, comparing and packing types. */
#include "type/type.h"

#include "type/codes.h"

#include <string.h>

#define NUMBER(of_kind, bytes, has_sign)                                                                               \
    { .kind = (of_kind), .size = (bytes), .big_endian = PL_BIG_ENDIAN, .is_signed = (has_sign) }

#define BOOLEAN                                                                                                        \
    { .kind = PL_ENUM, .size = 1, .is_signed = true, .base = &BYTE, .member_count = 2, .members = TRUTHS }

enum {
    NATIVES = PLAIT_TYPE_COMPLEX64 + 1
};

static const pl_type natives[NATIVES];
static const pl_member TWO_DOUBLES[] = {{.name = "r", .type = &natives[PLAIT_TYPE_FLOAT64]},
                                        {.name = "i", .type = &natives[PLAIT_TYPE_FLOAT64], .offset = 8}};
static const pl_member TWO_FLOATS[] = {{.name = "r", .type = &natives[PLAIT_TYPE_FLOAT32]},
                                       {.name = "i", .type = &natives[PLAIT_TYPE_FLOAT32], .offset = 4}};
static const pl_type BYTE = {.kind = PL_INTEGER, .size = 1, .is_signed = true};
static const pl_member TRUTHS[] = {{"FALSE", .value = 0}, {"TRUE", .value = 1}};
static const pl_type natives[NATIVES] = {
    [PLAIT_TYPE_INT8] = NUMBER(PL_INTEGER, 1, true),
    [PLAIT_TYPE_INT16] = NUMBER(PL_INTEGER, 2, true),
    [PLAIT_TYPE_INT32] = NUMBER(PL_INTEGER, 4, true),
    [PLAIT_TYPE_INT64] = NUMBER(PL_INTEGER, 8, true),
    [PLAIT_TYPE_UINT8] = NUMBER(PL_INTEGER, 1, false),
    [PLAIT_TYPE_UINT16] = NUMBER(PL_INTEGER, 2, false),
    [PLAIT_TYPE_UINT32] = NUMBER(PL_INTEGER, 4, false),
    [PLAIT_TYPE_UINT64] = NUMBER(PL_INTEGER, 8, false),
    [PLAIT_TYPE_FLOAT32] = NUMBER(PL_FLOAT, 4, false),
    [PLAIT_TYPE_FLOAT64] = NUMBER(PL_FLOAT, 8, false),
    [PLAIT_TYPE_LONG_DOUBLE] = {.kind = PL_OTHER, .size = sizeof(long double), .description = "long double"},
    [PLAIT_TYPE_COMPLEX128] = {.kind = PL_COMPOUND, .size = 16, .member_count = 2, .members = TWO_DOUBLES},
    [PLAIT_TYPE_STRING] = {.kind = PL_STRING, .size = sizeof(char *), .utf8 = true},
    [PLAIT_TYPE_BOOL] = BOOLEAN,
    [PLAIT_TYPE_FLOAT16] = NUMBER(PL_FLOAT, 2, false),
    [PLAIT_TYPE_COMPLEX64] = {.kind = PL_COMPOUND, .size = 8, .member_count = 2, .members = TWO_FLOATS},
};

const pl_type PL_H5PY_BOOLEAN = BOOLEAN;

const pl_type *pl_type_native(plait_type type) {
    if (type > PLAIT_TYPE_STORED && (unsigned)type < NATIVES)
        return &natives[type];
    const pl_coded_type *coded = pl_coded_type_find(type);
    return coded ? coded->type : NULL;
}

_Static_assert(sizeof(plait_sequence) == sizeof(pl_sequence) &&
                   offsetof(plait_sequence, items) == offsetof(pl_sequence, items),
               "a user's sequences are used as they are");

#define SEQUENCE(item) [item] = {.kind = PL_SEQUENCE, .size = sizeof(pl_sequence), .base = &natives[item]}

const pl_type *pl_type_sequence(plait_type type) {
    static const pl_type sequences[] = {
        SEQUENCE(PLAIT_TYPE_INT8),    SEQUENCE(PLAIT_TYPE_INT16),       SEQUENCE(PLAIT_TYPE_INT32),
        SEQUENCE(PLAIT_TYPE_INT64),   SEQUENCE(PLAIT_TYPE_UINT8),       SEQUENCE(PLAIT_TYPE_UINT16),
        SEQUENCE(PLAIT_TYPE_UINT32),  SEQUENCE(PLAIT_TYPE_UINT64),      SEQUENCE(PLAIT_TYPE_FLOAT32),
        SEQUENCE(PLAIT_TYPE_FLOAT64), SEQUENCE(PLAIT_TYPE_LONG_DOUBLE), SEQUENCE(PLAIT_TYPE_COMPLEX128),
        SEQUENCE(PLAIT_TYPE_BOOL),    SEQUENCE(PLAIT_TYPE_FLOAT16),     SEQUENCE(PLAIT_TYPE_COMPLEX64)};
    int64_t item = (int64_t)type - PLAIT_TYPE_SEQUENCE;
    const pl_coded_type *coded = pl_coded_type_find(item);
    if (coded)
        return pl_type_is_flat(coded->type) ? &coded->sequence : NULL;
    return item > PLAIT_TYPE_STORED && item < PL_COUNT(sequences) && sequences[item].base ? &sequences[item] : NULL;
}

const pl_type *pl_type_of_code(plait_type type) {
    return pl_type_native(type) ? pl_type_native(type) : pl_type_sequence(type);
}

size_t plait_type_size(plait_type type) {
    if (type == PLAIT_TYPE_SEQUENCE)
        return sizeof(plait_sequence);
    return pl_type_of_code(type) ? (size_t)pl_type_of_code(type)->size : 0;
}

const pl_type *pl_type_number(pl_kind kind, int64_t size, bool is_signed) {
    if (kind == PL_FLOAT)
        return &natives[size == 2 ? PLAIT_TYPE_FLOAT16 : size == 4 ? PLAIT_TYPE_FLOAT32 : PLAIT_TYPE_FLOAT64];
    return &natives[(is_signed ? PLAIT_TYPE_INT8 : PLAIT_TYPE_UINT8) + __builtin_ctzll((uint64_t)size)];
}

bool pl_type_is_long_double(const pl_type *type) {
    return type->kind == PL_OTHER && type->encoded_size == 0;
}

bool pl_type_is_numeric(const pl_type *type) {
    return type->kind == PL_INTEGER || type->kind == PL_FLOAT || type->kind == PL_ENUM || pl_type_is_long_double(type);
}

bool pl_type_is_text(const pl_type *type) {
    return type->kind == PL_FIXED_STRING || type->kind == PL_STRING;
}

const pl_member *pl_type_member(const pl_type *type, const char *name, int hint) {
    for (int step = 0; step < type->member_count; step++) {
        const pl_member *member = &type->members[(hint + step) % type->member_count];
        if (!strcmp(member->name, name))
            return member;
    }
    return NULL;
}

static bool has_float64(const pl_type *compound, const char *name) {
    const pl_member *member = pl_type_member(compound, name, 0);
    return member && member->type->kind == PL_FLOAT && member->type->size == 8;
}

plait_type pl_type_public(const pl_type *type) {
    if (type->kind == PL_INTEGER || (type->kind == PL_FLOAT && type->size > 2))
        return (plait_type)(pl_type_number(type->kind, type->size, type->is_signed) - natives);
    if (pl_type_is_long_double(type))
        return PLAIT_TYPE_LONG_DOUBLE;
    if (type->kind == PL_COMPOUND && type->member_count == 2 && has_float64(type, "r") && has_float64(type, "i"))
        return PLAIT_TYPE_COMPLEX128;
    return type->kind == PL_STRING ? PLAIT_TYPE_STRING : PLAIT_TYPE_STORED;
}

/* What tells a type from others, its parts aside, and what a packed one starts with. Fields that its kind does not use
 * are zero, so that equal types have equal headers. */
typedef struct header {
    int64_t size, encoded_size;
    int32_t member_count;
    uint8_t kind, padding, rank, big_endian, is_signed, utf8, has_base, unused[5];
} header;

static header header_of(const pl_type *type) {
    bool is_text = pl_type_is_text(type);
    const pl_type *number = type->kind == PL_ENUM ? type->base : type;
    return (header){.size = type->size,
                    .encoded_size = type->encoded_size,
                    .member_count = type->member_count,
                    .kind = (uint8_t)type->kind,
                    .padding = is_text ? (uint8_t)type->padding : 0,
                    .rank = (uint8_t)type->rank,
                    .big_endian = (number->kind == PL_INTEGER || number->kind == PL_FLOAT) && number->big_endian,
                    .is_signed = number->kind == PL_INTEGER && number->is_signed,
                    .utf8 = is_text && type->utf8,
                    .has_base = type->base != NULL};
}

static bool members_equal(const pl_type *a, const pl_type *b) {
    for (int at = 0; at < a->member_count; at++) {
        const pl_member *x = &a->members[at], *y = &b->members[at];
        if (strcmp(x->name, y->name) != 0)
            return false;
        if (a->kind == PL_ENUM ? x->value != y->value : x->offset != y->offset || !pl_type_equal(x->type, y->type))
            return false;
    }
    return true;
}

bool pl_type_equal(const pl_type *a, const pl_type *b) {
    if (a == b)
        return true;
    header x = header_of(a), y = header_of(b);
    if (memcmp(&x, &y, sizeof x) != 0)
        return false;
    if (a->kind == PL_UNSUPPORTED)
        return !strcmp(a->description, b->description);
    if (a->encoded_size)
        return !memcmp(a->encoded, b->encoded, (size_t)a->encoded_size);
    if (a->rank && memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) != 0)
        return false;
    return (!a->base || pl_type_equal(a->base, b->base)) && members_equal(a, b);
}

static bool holds_any(const pl_type *type, unsigned kinds) {
    if (kinds >> type->kind & 1)
        return true;
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        if (holds_any(type->members[at].type, kinds))
            return true;
    return type->base && holds_any(type->base, kinds);
}

bool pl_type_holds(const pl_type *type, pl_kind kind) {
    return holds_any(type, 1U << kind);
}

bool pl_type_is_flat(const pl_type *type) {
    return !holds_any(type, 1U << PL_STRING | 1U << PL_SEQUENCE | 1U << PL_REFERENCE | 1U << PL_UNSUPPORTED);
}

void pl_type_pack(plait_context *context, const pl_type *type, pl_buffer *bytes) {
    header head = header_of(type);
    pl_put(context, bytes, &head, sizeof head);
    pl_put(context, bytes, type->shape, type->rank * (int64_t)sizeof *type->shape);
    pl_put(context, bytes, type->encoded, type->encoded_size);
    if (type->kind == PL_OTHER || type->kind == PL_UNSUPPORTED)
        pl_put_text(context, bytes, type->description);
    if (type->base)
        pl_type_pack(context, type->base, bytes);
    for (int at = 0; at < type->member_count; at++) {
        const pl_member *member = &type->members[at];
        pl_put_text(context, bytes, member->name);
        pl_put_int(context, bytes, type->kind == PL_ENUM ? member->value : member->offset);
        if (type->kind == PL_COMPOUND)
            pl_type_pack(context, member->type, bytes);
    }
}

static bool complete(plait_context *context, const pl_cursor *bytes) {
    if (bytes->overrun)
        pl_fail(context, PLAIT_ERROR_FORMAT, "a packed description is cut short");
    return !bytes->overrun;
}

const void *pl_unpack_bytes(plait_context *context, pl_arena *arena, pl_cursor *bytes, int64_t size) {
    const void *packed = pl_take(bytes, size);
    return complete(context, bytes) ? pl_arena_copy(context, arena, packed, size) : NULL;
}

bool pl_unpack_text(plait_context *context, pl_arena *arena, pl_cursor *bytes, const char **out) {
    const char *packed = pl_take_text(bytes);
    *out = packed ? pl_arena_text(context, arena, packed) : NULL;
    return complete(context, bytes) && (*out || !packed);
}

static bool unpack_members(plait_context *context, pl_arena *arena, pl_cursor *bytes, pl_type *type) {
    pl_member *members = pl_arena_allocate(context, arena, type->member_count, sizeof *members);
    type->members = members;
    for (int at = 0; members && at < type->member_count; at++) {
        pl_member *member = &members[at];
        if (!pl_unpack_text(context, arena, bytes, &member->name))
            return false;
        if (type->kind == PL_ENUM) {
            member->value = pl_take_int(bytes);
            continue;
        }
        member->offset = pl_take_int(bytes);
        member->type = pl_type_unpack(context, arena, bytes);
        if (!member->type)
            return false;
    }
    return members && complete(context, bytes);
}

const pl_type *pl_type_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes) {
    const void *packed = pl_take(bytes, sizeof(header));
    pl_type *type = complete(context, bytes) ? pl_arena_allocate(context, arena, 1, sizeof *type) : NULL;
    if (!type)
        return NULL;
    header head;
    memcpy(&head, packed, sizeof head);
    *type = (pl_type){.kind = (pl_kind)head.kind,
                      .size = head.size,
                      .big_endian = head.big_endian,
                      .is_signed = head.is_signed,
                      .utf8 = head.utf8,
                      .padding = (pl_padding)head.padding,
                      .member_count = head.member_count,
                      .rank = head.rank,
                      .encoded_size = head.encoded_size};
    if (type->rank)
        type->shape = pl_unpack_bytes(context, arena, bytes, type->rank * (int64_t)sizeof *type->shape);
    if (type->encoded_size)
        type->encoded = pl_unpack_bytes(context, arena, bytes, type->encoded_size);
    if ((type->rank && !type->shape) || (type->encoded_size && !type->encoded))
        return NULL;
    if ((type->kind == PL_OTHER || type->kind == PL_UNSUPPORTED) &&
        !pl_unpack_text(context, arena, bytes, &type->description))
        return NULL;
    if (head.has_base)
        type->base = pl_type_unpack(context, arena, bytes);
    if (head.has_base && !type->base)
        return NULL;
    return !type->member_count || unpack_members(context, arena, bytes, type) ? type : NULL;
}
