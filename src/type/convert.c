/* Converts values from one type to another. Compounds are taken a member at a time, over a run of values that fits the
 * cache, so that their numbers are converted in tight loops too. */
#include "type/values.h"

#include "core/sizes.h"
#include "type/scalars.h"

typedef struct converter {
    plait_context *context;
    pl_arena *arena;
} converter;

/* Values of one type that lie `step` bytes apart. */
typedef struct strided {
    const pl_type *type;
    char *values;
    int64_t step;
} strided;

static strided dense(const pl_type *type, const void *values) {
    return (strided){type, (char *)values, type->size};
}

static char *value_at(strided of, int64_t at) {
    return of.values + at * of.step;
}

static int64_t convert(const converter *job, int64_t count, strided from, strided to);

/* What an enum's value becomes. */
typedef struct relabel {
    int64_t from, to;
    enum {
        MAPPED,  /* the source has a label for it */
        LOST,    /* the target lacks the source's label */
        LABELLED /* only the target has a label for it, which would give it a meaning */
    } fate;
} relabel;

static int by_value(const void *a, const void *b) {
    const relabel *x = a, *y = b;
    return PL_COMPARE({x->from, y->from});
}

/* Lists the source's labels and then the target's, each by value. */
static relabel *list_labels(plait_context *context, const pl_type *from, const pl_type *to) {
    relabel *labels = pl_allocate(context, (int64_t)from->member_count + to->member_count, sizeof *labels);
    if (!labels)
        return NULL;
    for (int at = 0; at < from->member_count; at++) {
        const pl_member *match = pl_type_member(to, from->members[at].name, at);
        labels[at] = (relabel){from->members[at].value, match ? match->value : 0, match ? MAPPED : LOST};
    }
    for (int at = 0; at < to->member_count; at++)
        labels[from->member_count + at] = (relabel){to->members[at].value, 0, LABELLED};
    qsort(labels, (size_t)from->member_count, sizeof *labels, by_value);
    qsort(labels + from->member_count, (size_t)to->member_count, sizeof *labels, by_value);
    return labels;
}

/* A value without a label stays as it is. */
static int64_t convert_labels(const converter *job, int64_t count, strided from, strided to) {
    relabel *labels = list_labels(job->context, from.type, to.type);
    if (!labels)
        return 0;
    size_t sources = (size_t)from.type->member_count, targets = (size_t)to.type->member_count;
    int64_t at = 0;
    for (; at < count; at++) {
        relabel key = {.from = pl_load_integer(from.type->base, value_at(from, at))};
        const relabel *label = bsearch(&key, labels, sources, sizeof key, by_value);
        if (!label)
            label = bsearch(&key, labels + sources, targets, sizeof key, by_value);
        if (label && label->fate == MAPPED)
            pl_store_integer(to.type->base, label->to, value_at(to, at));
        else if (label || !pl_convert_numbers(1, from.type, value_at(from, at), 0, to.type, value_at(to, at), 0))
            break;
    }
    free(labels);
    return at;
}

static int64_t convert_to_booleans(int64_t count, strided from, strided to) {
    int64_t bytes = pl_convert_numbers(count, from.type, from.values, from.step, to.type, to.values, to.step), at = 0;
    while (at < bytes && (unsigned char)*value_at(to, at) <= 1)
        at++;
    return at;
}

static int64_t convert_members(const converter *job, int64_t count, strided from, strided to) {
    int64_t run = pl_max(32 * PL_KIB / to.type->size, 16);
    for (int64_t start = 0; start < count; start += run) {
        int64_t wanted = pl_min(run, count - start), done = wanted;
        for (int64_t at = 0; at < wanted; at++)
            memset(value_at(to, start + at), 0, (size_t)to.type->size);
        for (int at = 0; at < to.type->member_count; at++) {
            const pl_member *target = &to.type->members[at], *source = pl_type_member(from.type, target->name, at);
            if (!source)
                return 0;
            done = convert(job, done, (strided){source->type, value_at(from, start) + source->offset, from.step},
                           (strided){target->type, value_at(to, start) + target->offset, to.step});
        }
        if (done < wanted)
            return start + done;
    }
    return count;
}

static int64_t convert_arrays(const converter *job, int64_t count, strided from, strided to) {
    const pl_type *from_base = from.type->base, *to_base = to.type->base;
    int64_t length = from.type->size / from_base->size;
    if (length != to.type->size / to_base->size)
        return 0;
    if (from.step == from.type->size && to.step == to.type->size)
        return convert(job, count * length, dense(from_base, from.values), dense(to_base, to.values)) / length;
    for (int64_t at = 0; at < count; at++)
        if (convert(job, length, dense(from_base, value_at(from, at)), dense(to_base, value_at(to, at))) < length)
            return at;
    return count;
}

static bool convert_sequence(const converter *job, const pl_type *from_base, const char *from, const pl_type *to_base,
                             char *to) {
    pl_sequence source = pl_load_sequence(from), target = {source.count, NULL};
    int64_t count = (int64_t)source.count;
    if (count) {
        target.items = pl_arena_allocate(job->context, job->arena, count, (size_t)to_base->size);
        if (!target.items || convert(job, count, dense(from_base, source.items), dense(to_base, target.items)) < count)
            return false;
    }
    memcpy(to, &target, sizeof target);
    return true;
}

static bool convert_text(const converter *job, const pl_type *from_type, const char *from, const pl_type *to_type,
                         char *to) {
    bool from_fixed = from_type->kind == PL_FIXED_STRING;
    const char *text = from_fixed ? from : pl_load_text(from);
    int64_t length = from_fixed ? pl_fixed_length(from_type, from) : text ? (int64_t)strlen(text) : 0;
    if (to_type->kind != PL_FIXED_STRING) {
        if (from_fixed && memchr(text, 0, (size_t)length))
            return false;
        const char *copy = text ? pl_arena_copy(job->context, job->arena, text, length) : NULL;
        pl_store_text(copy, to);
        return copy || !text;
    }
    /* Some writers keep data after a terminator, so under the same padding every byte comes along. */
    if (from_fixed && from_type->padding == to_type->padding && from_type->size <= to_type->size)
        length = from_type->size;
    if (length > to_type->size)
        return false;
    if (length)
        memcpy(to, text, (size_t)length);
    memset(to + length, to_type->padding == PL_SPACE_PADDED ? ' ' : 0, (size_t)(to_type->size - length));
    return true;
}

static bool convert_one(const converter *job, const pl_type *from_type, const char *from, const pl_type *to_type,
                        char *to) {
    if (to_type->kind == PL_SEQUENCE)
        return convert_sequence(job, from_type->base, from, to_type->base, to);
    if (to_type->kind != PL_OTHER)
        return convert_text(job, from_type, from, to_type, to);
    memcpy(to, from, (size_t)to_type->size);
    return true;
}

static int64_t convert(const converter *job, int64_t count, strided from, strided to) {
    pl_kind kind = to.type->kind;
    if (kind == PL_ENUM && from.type->kind == PL_ENUM && !pl_type_equal(from.type, to.type))
        return convert_labels(job, count, from, to);
    if (kind == PL_ENUM && from.type->kind != PL_ENUM && pl_type_is_numeric(from.type) &&
        pl_type_equal(to.type, &PL_H5PY_BOOLEAN))
        return convert_to_booleans(count, from, to);
    if (pl_type_is_numeric(from.type) && pl_type_is_numeric(to.type))
        return pl_convert_numbers(count, from.type, from.values, from.step, to.type, to.values, to.step);
    bool both_text = pl_type_is_text(from.type) && pl_type_is_text(to.type);
    if (from.type->kind != kind && !both_text)
        return 0;
    if (kind == PL_UNSUPPORTED || (kind == PL_OTHER && !pl_type_equal(from.type, to.type)))
        return 0;
    if (kind == PL_COMPOUND)
        return convert_members(job, count, from, to);
    if (kind == PL_ARRAY)
        return convert_arrays(job, count, from, to);
    for (int64_t at = 0; at < count; at++)
        if (!convert_one(job, from.type, value_at(from, at), to.type, value_at(to, at)))
            return at;
    return count;
}

static bool members_convert(const pl_type *from, const pl_type *to) {
    for (int at = 0; at < to->member_count; at++) {
        const pl_member *source = pl_type_member(from, to->members[at].name, at);
        if (!source || !pl_type_converts(source->type, to->members[at].type))
            return false;
    }
    return true;
}

bool pl_type_converts(const pl_type *from, const pl_type *to) {
    if ((pl_type_is_numeric(from) && pl_type_is_numeric(to)) || (pl_type_is_text(from) && pl_type_is_text(to)))
        return true;
    if (from->kind != to->kind || from->kind == PL_UNSUPPORTED || from->rank != to->rank)
        return false;
    if (from->rank && memcmp(from->shape, to->shape, (size_t)from->rank * sizeof *from->shape) != 0)
        return false;
    if (from->kind == PL_COMPOUND)
        return members_convert(from, to);
    return from->base ? pl_type_converts(from->base, to->base) : pl_type_equal(from, to);
}

/* Whether it is flat and has no padding. */
static bool uses_every_byte(const pl_type *type) {
    if (type->kind == PL_ARRAY)
        return uses_every_byte(type->base);
    if (type->kind != PL_COMPOUND)
        return pl_type_is_flat(type) && !pl_type_is_long_double(type);
    int64_t used = 0;
    for (int at = 0; at < type->member_count; at++)
        used += uses_every_byte(type->members[at].type) ? type->members[at].type->size : 0;
    return used == type->size;
}

int64_t pl_convert(plait_context *context, pl_arena *arena, int64_t count, const pl_type *from_type, const void *from,
                   const pl_type *to_type, void *to) {
    if (count <= 0)
        return count;
    if (from_type != to_type || to_type->kind != PL_COMPOUND || !uses_every_byte(to_type))
        return convert(&(converter){context, arena}, count, dense(from_type, from), dense(to_type, to));
    memcpy(to, from, (size_t)(count * to_type->size));
    return count;
}
