/* Comparing and summing attributes across inputs. */
#include "concat/plan/attributes.h"

#include "type/values.h"

#include <float.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

static bool is_number(const pl_type *type) {
    return type->kind == PL_INTEGER || type->kind == PL_FLOAT;
}

static const pl_type *widest(const pl_type *type) {
    return pl_type_native(type->kind == PL_FLOAT ? PLAIT_TYPE_FLOAT64
                          : type->is_signed      ? PLAIT_TYPE_INT64
                                                 : PLAIT_TYPE_UINT64);
}

typedef union wide_number {
    double real;
    int64_t integer;
    uint64_t natural;
} wide_number;

long double pl_number(plait_context *context, const pl_type *type, const void *value) {
    wide_number wide = {0};
    pl_convert(context, NULL, 1, type, value, widest(type), &wide);
    return type->kind == PL_FLOAT ? wide.real : type->is_signed ? (long double)wide.integer : (long double)wide.natural;
}

static long double element(plait_context *context, const pl_attribute *attribute, int64_t at) {
    return pl_number(context, attribute->type, (const char *)attribute->values + at * attribute->type->size);
}

const pl_integers *pl_attribute_integers(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    bool fits = is_number(attribute->type) && attribute->count <= PL_MAX_RANK;
    int count = fits ? (int)attribute->count : 0;
    pl_integers *integers = pl_arena_allocate(context, arena, 1, sizeof *integers + (size_t)count * sizeof(int64_t));
    if (!integers)
        return NULL;
    for (int at = 0; at < count && fits; at++) {
        long double number = element(context, attribute, at);
        fits = number > -0x1p61L && number < 0x1p61L && number == (long double)(int64_t)number;
        integers->items[at] = fits ? (int64_t)number : 0;
    }
    integers->count = fits ? count : -1;
    return integers;
}

/* A scalar equals an array of one, as programs differ in which they write. */
static bool same_shape(const pl_attribute *a, const pl_attribute *b) {
    return a->count == b->count &&
           (a->count <= 1 || (a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape)));
}

static bool equal_in_common_type(plait_context *context, const pl_attribute *a, const pl_attribute *b) {
    pl_arena arena = {0};
    const pl_type *common = pl_type_unify(context, &arena, (const pl_type *[]){a->type, b->type}, 2);
    char *both = common ? pl_arena_allocate(context, &arena, 2 * a->count, (size_t)common->size) : NULL;
    char *second = both ? both + a->count * common->size : NULL;
    bool equal = both && pl_convert(context, &arena, a->count, a->type, a->values, common, both) == a->count &&
                 pl_convert(context, &arena, a->count, b->type, b->values, common, second) == a->count &&
                 pl_ok(context) && pl_values_compare(common, a->count, both, second) == a->count;
    pl_arena_clear(&arena);
    return equal;
}

bool pl_attributes_equal(plait_context *context, const pl_attribute *a, const pl_attribute *b) {
    if (!same_shape(a, b) || !a->count || !a->values || !b->values)
        return same_shape(a, b);
    bool same_type = pl_type_equal(a->type, b->type);
    if (same_type && pl_values_compare(a->type, a->count, a->values, b->values) == a->count)
        return true;
    if (!is_number(a->type) || !is_number(b->type))
        return !same_type && equal_in_common_type(context, a, b);
    for (int64_t at = 0; at < a->count; at++) {
        long double left = element(context, a, at), right = element(context, b, at);
        if (left != right && (left == left || right == right))
            return false;
    }
    return true;
}

/* Of the sum so far, if there is one, and a term whose type is only lent. */
static const pl_type *type_of_sum(pl_catalog *catalog, const pl_type *sum, const pl_type *term) {
    plait_context *context = catalog->context;
    const pl_type *common = sum ? pl_type_unify(context, &catalog->arena, (const pl_type *[]){sum, term}, 2) : term;
    if (!common)
        return pl_type_native(sum->kind == PL_FLOAT || term->kind == PL_FLOAT ? PLAIT_TYPE_FLOAT64 : PLAIT_TYPE_INT64);
    return common == term ? pl_arena_copy(context, &catalog->arena, term, sizeof *term) : common;
}

/* `later` is either one input's attribute, with no terms yet, or another rank's merged. */
static void add_terms(pl_catalog *catalog, const pl_job_entry *entry, pl_merged_attribute *merged,
                      const pl_merged_attribute *later) {
    plait_context *context = catalog->context;
    int64_t count = merged->value.count;
    if (!is_number(later->value.type) || !same_shape(&merged->value, &later->value)) {
        pl_fail(context, PLAIT_ERROR_DATA, "%s: %s: attribute '%s' cannot be summed: %s",
                catalog->files->paths[later->input], entry->path, merged->value.name,
                is_number(later->value.type) ? "its shape differs from the earlier inputs'" : "it is not a number");
        return;
    }
    while (merged->terms.count < count)
        if (!PL_PUSH(context, &merged->terms, 0))
            return;
    for (int64_t at = 0; at < (later->sum_type ? later->terms.count : count); at++) {
        long double term = later->sum_type ? later->terms.items[at] : element(context, &later->value, at);
        if (later->sum_type ? at < count : later->value.type->kind == PL_INTEGER)
            merged->terms.items[at] += term;
        else if (!PL_PUSH(context, &merged->terms, term))
            return;
    }
    merged->sum_type = type_of_sum(catalog, merged->sum_type, later->sum_type ? later->sum_type : later->value.type);
}

void pl_merged_attribute_finish_sum(pl_catalog *catalog, const pl_job_entry *entry, pl_merged_attribute *merged) {
    plait_context *context = catalog->context;
    int64_t count = merged->value.count;
    const pl_type *type = merged->sum_type;
    wide_number *sums = pl_arena_allocate(context, &catalog->arena, count, sizeof *sums);
    void *narrow = pl_arena_allocate(context, &catalog->arena, count, (size_t)type->size);
    for (int64_t at = 0; at < count && pl_ok(context); at++) {
        long double sum = 0;
        for (int64_t term = at; term < merged->terms.count; term += count)
            sum += merged->terms.items[term];
        if (type->kind == PL_FLOAT)
            sums[at].real = (double)sum;
        else if (type->is_signed && sum >= -0x1p63L && sum < 0x1p63L)
            sums[at].integer = (int64_t)sum;
        else if (!type->is_signed && sum < 0x1p64L)
            sums[at].natural = (uint64_t)sum;
        else
            pl_fail(context, PLAIT_ERROR_LIMIT, "%s: %s: the sum of attribute '%s' overflows 64 bits",
                    catalog->files->paths[merged->input], entry->path, merged->value.name);
    }
    if (!pl_ok(context))
        return;
    bool fits = pl_convert(context, NULL, count, widest(type), sums, type, narrow) == count;
    merged->value.type = fits ? type : widest(type);
    merged->value.values = fits ? narrow : sums;
}

static void keep_other(pl_catalog *catalog, pl_merged_attribute *merged, int64_t differs_in, const char *other) {
    merged->differs_in = differs_in;
    merged->other = pl_arena_text(catalog->context, &catalog->arena, other);
}

static void keep_value(pl_catalog *catalog, pl_merged_attribute *merged, const pl_merged_attribute *later) {
    pl_attribute_copy(catalog->context, &catalog->arena, &later->value, &merged->value);
    merged->input = later->input;
    keep_other(catalog, merged, later->differs_in, later->other);
}

static void note_difference(pl_catalog *catalog, pl_merged_attribute *merged, const pl_merged_attribute *later) {
    char text[PL_TYPE_TEXT_SIZE];
    const pl_attribute *value = &later->value;
    if (merged->differs_in != PL_NONE || merged->rule == PL_KEEP_FIRST)
        return;
    if (pl_attributes_equal(catalog->context, &merged->value, value))
        keep_other(catalog, merged, later->differs_in, later->other);
    else
        keep_other(catalog, merged, later->input, pl_values_describe(value->type, value->count, value->values, text));
}

static void merge_attribute(pl_catalog *catalog, const pl_job_entry *entry, pl_merged_attribute *merged,
                            const pl_merged_attribute *later) {
    /* A rule may hold for only some values of an attribute. */
    if (merged->rule == PL_KEEP_FIRST && later->rule == PL_WARN_IF_DIFFERENT)
        merged->rule = later->rule;
    /* What an empty placeholder says of its values' meaning does not bind the inputs that have values. */
    bool binds = merged->rule != PL_REFUSE_IF_DIFFERENT || (!merged->provisional && !later->provisional);
    if (merged->rule == PL_SUM) {
        add_terms(catalog, entry, merged, later);
    } else if (binds) {
        note_difference(catalog, merged, later);
    } else if (!later->provisional) {
        keep_value(catalog, merged, later);
    }
    merged->provisional &= later->provisional;
    if (merged->absent_from == PL_NONE)
        merged->absent_from = later->absent_from;
}

static void add_attribute(pl_catalog *catalog, pl_job_entry *entry, int64_t earlier_filled,
                          const pl_merged_attribute *later) {
    pl_merged_attribute added = {.rule = later->rule,
                                 .is_given = later->is_given,
                                 .provisional = later->provisional,
                                 .absent_from = later->absent_from};
    keep_value(catalog, &added, later);
    if (earlier_filled != PL_NONE)
        added.absent_from = earlier_filled;
    if (pl_ok(catalog->context) && PL_PUSH(catalog->context, &entry->attributes, added) && added.rule == PL_SUM)
        add_terms(catalog, entry, &entry->attributes.items[entry->attributes.count - 1], later);
}

void pl_attributes_merge(pl_catalog *catalog, pl_job_entry *entry, int64_t earlier_filled, const pl_job_entry *later) {
    plait_context *context = catalog->context;
    int64_t known = entry->attributes.count;
    pl_map names = {0};
    for (int64_t at = 0; known && at < later->attributes.count; at++) {
        const char *name = later->attributes.items[at].value.name;
        pl_map_set(context, &names, name, strlen(name), at);
    }
    for (int64_t at = 0; at < known && pl_ok(context); at++) {
        pl_merged_attribute *merged = &entry->attributes.items[at];
        const char *name = merged->value.name;
        int64_t match = pl_map_get(&names, name, strlen(name));
        if (match >= 0) {
            merge_attribute(catalog, entry, merged, &later->attributes.items[match]);
            pl_map_set(context, &names, name, strlen(name), PL_NONE);
        } else if (merged->absent_from == PL_NONE) {
            merged->absent_from = later->seen->first_filled;
        }
    }
    PL_EACH(merged, later->attributes)
        if (pl_ok(context) && (!known || pl_map_get(&names, merged->value.name, strlen(merged->value.name)) >= 0))
            add_attribute(catalog, entry, earlier_filled, merged);
    pl_map_clear(&names);
}

void pl_entry_set_attribute(plait_context *context, pl_job_entry *entry, const pl_attribute *value) {
    pl_merged_attribute merged = {
        .value = *value, .rule = PL_KEEP_FIRST, .input = PL_NONE, .differs_in = PL_NONE, .absent_from = PL_NONE};
    pl_merged_attribute *old = pl_entry_attribute(entry, value->name);
    if (old) {
        free(old->terms.items);
        *old = merged;
    } else {
        (void)PL_PUSH(context, &entry->attributes, merged);
    }
}

void pl_entry_set_given_attribute(plait_context *context, pl_job_entry *entry, const pl_attribute *value) {
    pl_entry_set_attribute(context, entry, value);
    pl_merged_attribute *merged = pl_entry_attribute(entry, value->name);
    if (merged)
        merged->is_given = true;
}

void pl_entry_set_text(pl_catalog *catalog, pl_job_entry *entry, const char *name, const char *text) {
    plait_context *context = catalog->context;
    pl_type *type = pl_arena_allocate(context, &catalog->arena, 1, sizeof *type);
    const char *kept = pl_arena_text(context, &catalog->arena, text);
    if (!type || !kept)
        return;
    pl_attribute value = pl_text_attribute(name, kept, type);
    pl_entry_set_attribute(context, entry, &value);
}

void pl_settle_attribute(plait_context *context, pl_job_entry *entry, const pl_attribute *value) {
    pl_merged_attribute *merged = pl_entry_attribute(entry, value->name);
    if (merged && pl_attributes_equal(context, &merged->value, value))
        merged->rule = PL_KEEP_FIRST;
    else
        pl_entry_set_attribute(context, entry, value);
}

void pl_settle_text(pl_catalog *catalog, pl_job_entry *entry, const char *name, const char *text) {
    plait_context *context = catalog->context;
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    bool is_fixed = merged && merged->value.type->kind == PL_FIXED_STRING;
    const pl_type *variable = pl_type_native(PLAIT_TYPE_STRING);
    pl_type *type = pl_arena_copy(context, &catalog->arena, is_fixed ? merged->value.type : variable, sizeof *type);
    if (type && is_fixed)
        type->size = pl_max((int64_t)strlen(text), 1);
    void *value = type ? pl_arena_allocate(context, &catalog->arena, 1, (size_t)type->size) : NULL;
    if (value && pl_convert(context, &catalog->arena, 1, variable, (const void *)&text, type, value))
        pl_settle_attribute(context, entry, &(pl_attribute){name, type, PL_SPACE_SCALAR, .count = 1, .values = value});
}

void pl_keep_first_attribute(const pl_job_entry *entry, const char *name) {
    pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    if (merged && !merged->is_given)
        merged->rule = PL_KEEP_FIRST;
}

void pl_entry_drop_attribute(pl_job_entry *entry, pl_merged_attribute *merged) {
    if (!merged)
        return;
    free(merged->terms.items);
    entry->attributes.count--;
    memmove(merged, merged + 1, (size_t)(entry->attributes.items + entry->attributes.count - merged) * sizeof *merged);
}

bool pl_is_attribute_given(const pl_job_entry *entry, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    return merged && merged->is_given;
}

bool pl_has_text(const pl_job_entry *entry, const char *name, const char *text) {
    const pl_merged_attribute *merged = entry ? pl_entry_attribute(entry, name) : NULL;
    return merged && pl_attribute_is(&merged->value, name, text);
}

const char *pl_entry_text(plait_context *context, pl_arena *arena, const pl_job_entry *entry, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    return merged ? pl_copy_attribute_text(context, arena, &merged->value) : NULL;
}

void pl_merged_attribute_pack(plait_context *context, const pl_merged_attribute *merged, pl_buffer *bytes) {
    pl_put_int(context, bytes, merged->rule);
    pl_put_int(context, bytes, merged->is_given);
    pl_put_int(context, bytes, merged->input);
    pl_put_int(context, bytes, merged->provisional);
    pl_put_int(context, bytes, merged->differs_in);
    pl_put_text(context, bytes, merged->other);
    pl_put_int(context, bytes, merged->absent_from);
    pl_put_int(context, bytes, merged->terms.count);
    pl_put(context, bytes, merged->terms.items, merged->terms.count * (int64_t)sizeof(long double));
    pl_attribute_pack(context, &merged->value, bytes);
    if (merged->rule == PL_SUM)
        pl_type_pack(context, merged->sum_type, bytes);
}

pl_merged_attribute pl_merged_attribute_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes) {
    pl_merged_attribute merged = {.rule = (pl_attribute_rule)pl_take_int(bytes)};
    merged.is_given = pl_take_int(bytes);
    merged.input = pl_take_int(bytes);
    merged.provisional = pl_take_int(bytes);
    merged.differs_in = pl_take_int(bytes);
    merged.other = pl_take_text(bytes);
    merged.absent_from = pl_take_int(bytes);
    merged.terms.count = pl_take_int(bytes);
    int64_t size = merged.terms.count * (int64_t)sizeof(long double);
    merged.terms.items = pl_arena_copy(context, arena, pl_take(bytes, size), size);
    if (pl_attribute_unpack(context, arena, bytes, &merged.value) && merged.rule == PL_SUM)
        merged.sum_type = pl_type_unpack(context, arena, bytes);
    return merged;
}
