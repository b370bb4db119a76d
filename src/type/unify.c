/* Finds the narrowest type that holds the values of several. All are weighed at once: taken in pairs, uint32 and int8
 * would give int64, which no longer joins float64. */
#include "type/type.h"

#include "core/map.h"

#include <float.h>
#include <string.h>

typedef struct group {
    plait_context *context;
    pl_arena *arena;
    const pl_type *const *types;
    int64_t count;
} group;

static const pl_type *keep(const group *all, pl_type type) {
    return pl_arena_copy(all->context, all->arena, &type, sizeof type);
}

/* Unifies each type's base, or with a `name` that member of each. */
static const pl_type *unify_parts(const group *all, const char *name, int hint) {
    const pl_type **parts = pl_allocate(all->context, all->count, sizeof(const pl_type *));
    int64_t found = 0;
    for (; parts && found < all->count; found++) {
        const pl_member *member = name ? pl_type_member(all->types[found], name, hint) : NULL;
        if (name && !member)
            break;
        parts[found] = member ? member->type : all->types[found]->base;
    }
    const pl_type *unified = found == all->count ? pl_type_unify(all->context, all->arena, parts, found) : NULL;
    free(parts);
    return unified;
}

static bool is_number(const pl_type *type) {
    return pl_type_is_numeric(type) && type->kind != PL_ENUM;
}

/* The binary digits that it holds exactly, the sign aside. */
static int64_t digits(const pl_type *type) {
    if (type->kind == PL_INTEGER)
        return 8 * type->size - type->is_signed;
    if (type->kind == PL_OTHER)
        return LDBL_MANT_DIG;
    return type->size == 2 ? 11 : type->size == 4 ? FLT_MANT_DIG : DBL_MANT_DIG;
}

static const pl_type *unify_numbers(const group *all) {
    int64_t needed = 0;
    bool any_float = false, any_signed = false, any_long_double = false;
    for (int64_t at = 0; at < all->count; at++) {
        const pl_type *type = all->types[at];
        needed = pl_max(needed, digits(type));
        any_float |= type->kind != PL_INTEGER;
        any_signed |= type->kind == PL_INTEGER && type->is_signed;
        any_long_double |= type->kind == PL_OTHER;
    }
    const pl_type *first = all->types[0];
    if (digits(first) >= needed && (first->kind != PL_INTEGER || (!any_float && first->is_signed == any_signed)))
        return first;
    for (int64_t size = any_float ? 2 : 1; size <= 8 && !any_long_double; size *= 2) {
        const pl_type *candidate = pl_type_number(any_float ? PL_FLOAT : PL_INTEGER, size, any_signed);
        if (digits(candidate) >= needed)
            return candidate;
    }
    /* Its format differs between machines, so it is never brought in. */
    return any_long_double && needed <= LDBL_MANT_DIG ? pl_type_native(PLAIT_TYPE_LONG_DOUBLE) : NULL;
}

static const pl_type *unify_texts(const group *all) {
    const pl_type *first = all->types[0];
    pl_type unified = *first;
    for (int64_t at = 1; at < all->count; at++) {
        const pl_type *type = all->types[at];
        unified.utf8 |= type->utf8;
        if (unified.kind == PL_STRING)
            continue;
        if (type->kind == PL_STRING) {
            unified = (pl_type){.kind = PL_STRING, .size = type->size, .utf8 = unified.utf8};
            continue;
        }
        unified.size = pl_max(unified.size, type->size);
        if (type->padding != unified.padding)
            unified.padding = PL_NUL_PADDED; /* it alone keeps both inner NULs and trailing spaces */
    }
    return pl_type_equal(&unified, first) ? first : keep(all, unified);
}

typedef struct label_set {
    PL_LIST(pl_member) members;
    pl_map names, values;
} label_set;

/* A known label keeps the value that it has. A new one brings its own, which must be free. */
static bool add_labels(plait_context *context, label_set *set, const pl_type *type) {
    for (int at = 0; at < type->member_count; at++) {
        const pl_member *label = &type->members[at];
        if (pl_map_get(&set->names, label->name, strlen(label->name)) >= 0)
            continue;
        if (pl_map_get(&set->values, &label->value, sizeof label->value) >= 0 ||
            !pl_map_set(context, &set->names, label->name, strlen(label->name), 0) ||
            !pl_map_set(context, &set->values, &label->value, sizeof label->value, 0) ||
            !PL_PUSH(context, &set->members, *label))
            return false;
    }
    return true;
}

static const pl_type *unify_enums(const group *all) {
    const pl_type *first = all->types[0], *fullest = first, *base = unify_parts(all, NULL, 0), *unified = NULL;
    for (int64_t at = 1; at < all->count; at++)
        if (all->types[at]->member_count > fullest->member_count)
            fullest = all->types[at];
    label_set set = {0};
    bool ok = base && add_labels(all->context, &set, fullest);
    for (int64_t at = 0; ok && at < all->count; at++)
        ok = add_labels(all->context, &set, all->types[at]);
    if (ok && base == first->base && set.members.count == first->member_count) {
        unified = first;
    } else if (ok) {
        pl_type type = *base;
        type.kind = PL_ENUM;
        type.base = base;
        type.member_count = (int)set.members.count;
        type.members =
            pl_arena_copy(all->context, all->arena, set.members.items, set.members.count * (int64_t)sizeof(pl_member));
        unified = type.members ? keep(all, type) : NULL;
    }
    free(set.members.items);
    pl_map_clear(&set.names);
    pl_map_clear(&set.values);
    return unified;
}

/* A new compound has the first one's order, and no padding. */
static const pl_type *unify_compounds(const group *all) {
    const pl_type *first = all->types[0];
    for (int64_t at = 1; at < all->count; at++)
        if (all->types[at]->member_count != first->member_count)
            return NULL;
    pl_member *members = pl_arena_allocate(all->context, all->arena, first->member_count, sizeof *members);
    if (!members)
        return NULL;
    pl_type unified = {.kind = PL_COMPOUND, .member_count = first->member_count, .members = members};
    bool changed = false;
    for (int at = 0; at < first->member_count; at++) {
        const char *name = first->members[at].name;
        members[at] = (pl_member){.name = name, .type = unify_parts(all, name, at), .offset = unified.size};
        if (!members[at].type)
            return NULL;
        unified.size += members[at].type->size;
        changed |= members[at].type != first->members[at].type;
    }
    return changed ? keep(all, unified) : first;
}

/* Arrays and sequences. */
static const pl_type *unify_containers(const group *all) {
    const pl_type *first = all->types[0];
    for (int64_t at = 1; first->kind == PL_ARRAY && at < all->count; at++)
        if (all->types[at]->rank != first->rank ||
            memcmp(all->types[at]->shape, first->shape, (size_t)first->rank * sizeof *first->shape) != 0)
            return NULL;
    pl_type unified = *first;
    unified.base = unify_parts(all, NULL, 0);
    if (!unified.base || unified.base == first->base)
        return unified.base ? first : NULL;
    if (first->kind == PL_ARRAY && !pl_multiply(first->size / first->base->size, unified.base->size, &unified.size))
        return NULL;
    return keep(all, unified);
}

static bool are_akin(const pl_type *a, const pl_type *b) {
    if (is_number(a) || is_number(b))
        return is_number(a) && is_number(b);
    return a->kind == b->kind || (pl_type_is_text(a) && pl_type_is_text(b));
}

const pl_type *pl_type_unify(plait_context *context, pl_arena *arena, const pl_type *const *types, int64_t count) {
    if (count < 1)
        return NULL;
    const pl_type *first = types[0];
    bool all_equal = true;
    for (int64_t at = 1; at < count; at++) {
        if (!are_akin(first, types[at]))
            return NULL;
        all_equal = all_equal && pl_type_equal(first, types[at]);
    }
    if (all_equal)
        return first;
    group all = {context, arena, types, count};
    if (is_number(first))
        return unify_numbers(&all);
    if (pl_type_is_text(first))
        return unify_texts(&all);
    if (first->kind == PL_ENUM)
        return unify_enums(&all);
    if (first->kind == PL_COMPOUND)
        return unify_compounds(&all);
    return first->kind == PL_ARRAY || first->kind == PL_SEQUENCE ? unify_containers(&all) : NULL;
}

bool pl_type_covers(plait_context *context, const pl_type *type, const pl_type *other) {
    pl_arena arena = {0};
    bool covers =
        pl_type_equal(type, other) || pl_type_unify(context, &arena, (const pl_type *[]){type, other}, 2) == type;
    pl_arena_clear(&arena);
    return covers;
}
