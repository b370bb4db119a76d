/* The calls of plait/datatype.h: checks a user's description, and makes a type of it. */
#include "type/codes.h"

#include "core/box.h"
#include "core/map.h"
#include "type/scalars.h"

static const int64_t LARGEST_ELEMENT = PL_GIB;
static const int64_t MOST_MEMBERS = UINT16_MAX;            /* HDF5 counts them in 16 bits */
static const plait_type REFUSED = PLAIT_TYPE_SEQUENCE - 1; /* no type has this code */

typedef struct definer {
    plait_context *context;
    pl_arena arena;
    pl_map names, values;
    pl_type made;
} definer;

static bool require(const definer *d, bool holds, const char *rule) {
    if (!holds)
        pl_fail(d->context, PLAIT_ERROR_ARGUMENT, "cannot define the type: %s", rule);
    return holds;
}

static bool require_of(const definer *d, const char *name, bool holds, const char *fault) {
    if (!holds)
        pl_fail(d->context, PLAIT_ERROR_ARGUMENT, "cannot define the type: '%.200s' %s", name, fault);
    return holds;
}

/* False also if the key is there already. */
static bool add_key(const definer *d, pl_map *map, const void *key, size_t size) {
    return pl_map_get(map, key, size) < 0 && pl_map_set(d->context, map, key, size, 0);
}

static bool add_name(definer *d, const char *name) {
    return require(d, name && *name, "each member or label needs a name") &&
           require_of(d, name, add_key(d, &d->names, name, strlen(name)), "is named twice");
}

/* NULL on failure. */
static pl_member *make_members(definer *d, int64_t count, const void *given) {
    if (!require(d, given && count >= 1 && count <= MOST_MEMBERS, "it needs from 1 to 65,535 members or labels"))
        return NULL;
    pl_member *members = pl_arena_allocate(d->context, &d->arena, count, sizeof *members);
    d->made.member_count = (int)count;
    d->made.members = members;
    return members;
}

static bool define_enum(definer *d, const plait_datatype *given, const pl_type *base) {
    if (!require(d, base && base->kind == PL_INTEGER, "the base of an enum is an integer"))
        return false;
    d->made = *base;
    d->made.kind = PL_ENUM;
    d->made.base = base;
    pl_member *labels = make_members(d, given->label_count, given->labels);
    for (int64_t at = 0; labels && at < given->label_count; at++) {
        plait_label label = given->labels[at];
        int64_t stored = 0;
        pl_store_integer(base, label.value, &stored);
        if (!add_name(d, label.name) ||
            !require_of(d, label.name, pl_load_integer(base, &stored) == label.value, "does not fit the base") ||
            !require_of(d, label.name, add_key(d, &d->values, &stored, sizeof stored), "has another label's value"))
            return false;
        labels[at] = (pl_member){label.name, .value = label.value};
    }
    return labels != NULL;
}

static int by_offset(const void *left, const void *right) {
    const pl_member *a = left, *b = right;
    return PL_COMPARE({a->offset, b->offset});
}

static bool are_apart(definer *d) {
    int64_t count = d->made.member_count;
    pl_member *sorted = pl_arena_copy(d->context, &d->arena, d->made.members, count * (int64_t)sizeof *sorted);
    if (!sorted)
        return false;
    qsort(sorted, (size_t)count, sizeof *sorted, by_offset);
    for (const pl_member *member = sorted + 1; member < sorted + count; member++)
        require_of(d, member->name, member->offset >= member[-1].offset + member[-1].type->size,
                   "overlaps another member");
    return pl_ok(d->context);
}

static bool define_compound(definer *d, const plait_datatype *given) {
    d->made = (pl_type){.kind = PL_COMPOUND, .size = given->element_size};
    pl_member *members = make_members(d, given->member_count, given->members);
    for (int64_t at = 0; members && at < given->member_count; at++) {
        plait_member member = given->members[at];
        const pl_type *type = pl_type_of_code(member.type);
        if (!add_name(d, member.name) || !require_of(d, member.name, type, "has an unknown type") ||
            !require_of(d, member.name, member.offset >= 0 && member.offset <= given->element_size - type->size,
                        "does not lie within element_size"))
            return false;
        members[at] = (pl_member){member.name, type, .offset = member.offset};
    }
    return members && are_apart(d);
}

static bool define_array(definer *d, const plait_datatype *given, const pl_type *base) {
    if (!require(d, base && given->shape && given->rank >= 1 && given->rank <= PL_MAX_RANK,
                 "an array needs a base, and a shape of 1 to 32 lengths"))
        return false;
    d->made = (pl_type){PL_ARRAY, base->size, .base = base, .rank = given->rank, .shape = given->shape};
    bool fits = true;
    for (int axis = 0; fits && axis < given->rank; axis++)
        fits = given->shape[axis] >= 1 && pl_multiply(d->made.size, given->shape[axis], &d->made.size);
    return require(d, fits && d->made.size <= LARGEST_ELEMENT, "its shape has a length below 1, or is above 1 GiB");
}

static bool define_swapped(definer *d, const pl_type *base) {
    if (!require(d, base && (base->kind == PL_INTEGER || base->kind == PL_FLOAT),
                 "only an integer or a float of up to 8 bytes can be swapped"))
        return false;
    d->made = *base;
    d->made.big_endian = !base->big_endian;
    return true;
}

static bool define(definer *d, const plait_datatype *given) {
    const pl_type *base = pl_type_of_code(given->base);
    if ((given->kind == PLAIT_KIND_TEXT || given->kind == PLAIT_KIND_COMPOUND) &&
        !require(d, given->element_size >= 1 && given->element_size <= LARGEST_ELEMENT,
                 "element_size is from 1 byte to 1 GiB"))
        return false;
    switch (given->kind) {
    case PLAIT_KIND_BASIC:
        d->made = base ? *base : d->made;
        return require(d, base, "its base is unknown");
    case PLAIT_KIND_SWAPPED:
        return define_swapped(d, base);
    case PLAIT_KIND_TEXT:
        d->made = (pl_type){PL_FIXED_STRING, given->element_size, .utf8 = given->utf8 != 0, .padding = PL_NUL_PADDED};
        return true;
    case PLAIT_KIND_ENUM:
        return define_enum(d, given, base);
    case PLAIT_KIND_COMPOUND:
        return define_compound(d, given);
    case PLAIT_KIND_ARRAY:
        return define_array(d, given, base);
    case PLAIT_KIND_SEQUENCE:
        d->made = (pl_type){PL_SEQUENCE, sizeof(pl_sequence), .base = base};
        return require(d, base && pl_type_is_flat(base), "a sequence needs a base that holds no pointers");
    default:
        return require(d, false, "its kind is unknown, or one that only files define");
    }
}

static int depth_of(const pl_type *type) {
    int64_t deepest = type->base ? depth_of(type->base) : -1;
    for (int at = 0; type->kind == PL_COMPOUND && at < type->member_count; at++)
        deepest = pl_max(deepest, depth_of(type->members[at].type));
    return (int)deepest + 1;
}

plait_status plait_type_define(plait_context *context, const plait_datatype *description, plait_type *out) {
    if (out)
        *out = REFUSED;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    definer d = {.context = context};
    plait_datatype given;
    if (require(&d, description && out, "an argument is NULL") &&
        !pl_options_read(context, description, &given, sizeof given) && define(&d, &given) &&
        require(&d, depth_of(&d.made) <= PL_MAX_NESTING, "it is nested more than 64 deep")) {
        plait_type code = pl_type_code(context, &d.made);
        *out = code ? code : REFUSED;
    }
    pl_arena_clear(&d.arena);
    pl_map_clear(&d.names);
    pl_map_clear(&d.values);
    return pl_status(context);
}

plait_status plait_type_describe(plait_context *context, plait_type type, plait_datatype *out) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    if (!out || out->size <= sizeof out->size)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: set the result's `size` to its sizeof", __func__);
    if (!pl_type_of_code(type))
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: %d stands for no one type", __func__, (int)type);
    plait_datatype found = {.kind = PLAIT_KIND_BASIC, .base = type, .element_size = pl_type_of_code(type)->size};
    if (pl_coded_type_find(type)) {
        found = pl_coded_type_find(type)->description;
    } else if (pl_type_sequence(type)) {
        found.kind = PLAIT_KIND_SEQUENCE;
        found.base = (plait_type)(type - PLAIT_TYPE_SEQUENCE);
    }
    pl_result_write(out, &found, sizeof found);
    return PLAIT_OK;
}
