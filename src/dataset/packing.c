/* Reading a packing from attributes as netCDF's readers do, and taking numbers from one packing to another. */
#include "dataset/packing.h"

#include "h5/names.h"
#include "type/values.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    BATCH = 512
};

const char *const PL_PACKING_ATTRIBUTES[] = {"scale_factor",  "add_offset",  "_FillValue",
                                             "missing_value", "valid_range", "valid_min",
                                             "valid_max",     "_Unsigned",   NULL};

static bool convert(int64_t count, const pl_type *from_type, const void *from, const pl_type *to_type, void *to) {
    return pl_convert_numbers(count, from_type, from, from_type->size, to_type, to, to_type->size) == count;
}

void pl_load_numbers(const pl_packing *packing, int64_t count, const void *stored, long double *out) {
    convert(count, &packing->meant, stored, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), out);
}

bool pl_store_numbers(const pl_packing *packing, int64_t count, const long double *numbers, void *out) {
    return convert(count, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), numbers, &packing->meant, out);
}

static bool same_number(long double a, long double b) {
    return a == b || (isnan(a) && isnan(b));
}

/* A float takes the nearest number that it has. False if the type has none. */
static bool round_to(const pl_type *type, long double *number) {
    const pl_type *widest = pl_type_native(PLAIT_TYPE_LONG_DOUBLE);
    int64_t room = 0;
    return convert(1, widest, number, type, &room) && convert(1, type, &room, widest, number);
}

bool pl_holds_number(const pl_type *type, long double number) {
    long double rounded = number;
    return round_to(type, &rounded) && same_number(rounded, number);
}

long double pl_default_fill(const pl_type *type) {
    int unused_bits = 64 - 8 * (int)type->size;
    if (type->kind == PL_FLOAT)
        return 9.9692099683868690e+36;
    if (type->is_signed)
        return -(INT64_MAX >> unused_bits) + (type->size == 8);
    return (UINT64_MAX >> unused_bits) - (type->size == 8);
}

/* NULL unless it has numbers. */
static const pl_attribute *find_numbers(const pl_attributes *attributes, const char *name) {
    const pl_attribute *found = pl_find_attribute(attributes, name);
    return found && found->count && found->values && pl_type_is_numeric(found->type) ? found : NULL;
}

static long double number_in(const pl_attribute *attribute, int64_t at) {
    long double number = 0;
    convert(1, attribute->type, (const char *)attribute->values + at * attribute->type->size,
            pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &number);
    return number;
}

/* An attribute gives a number as it is stored, or as it is meant. False if the variable cannot hold it. */
static bool make_meant(const pl_packing *packing, long double *number) {
    int64_t room = 0;
    if (!convert(1, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), number, &packing->stored, &room))
        return round_to(&packing->meant, number);
    pl_load_numbers(packing, 1, &room, number);
    return true;
}

static void read_sign(const pl_attributes *attributes, pl_packing *packing) {
    const pl_attribute *flag = pl_find_attribute(attributes, "_Unsigned");
    const char *text = NULL;
    size_t length = 0;
    if (packing->stored.kind != PL_INTEGER || !flag || !pl_attribute_text(flag, &text, &length))
        return;
    if (length == strlen("true") && !strncasecmp(text, "true", length))
        packing->meant.is_signed = false;
    else if (length == strlen("false") && !strncasecmp(text, "false", length))
        packing->meant.is_signed = true;
}

static bool is_absent_or_single(const pl_attribute *attribute) {
    return !attribute || (attribute->type->kind == PL_FLOAT && attribute->type->size <= 4);
}

static void read_scaling(const pl_attributes *attributes, pl_packing *packing) {
    const pl_attribute *scale = find_numbers(attributes, "scale_factor");
    const pl_attribute *offset = find_numbers(attributes, "add_offset");
    packing->scale = scale ? (double)number_in(scale, 0) : 1;
    packing->offset = offset ? (double)number_in(offset, 0) : 0;
    bool is_narrow = packing->stored.size <= (packing->stored.kind == PL_FLOAT ? 4 : 2);
    bool is_single = is_narrow && is_absent_or_single(scale) && is_absent_or_single(offset);
    if (packing->scale != 1 || packing->offset != 0)
        packing->unpacked_size = is_single ? sizeof(float) : sizeof(double);
}

/* Some writers give the limits of packed integers after scaling, as floats. Those say nothing of stored numbers. */
static void read_limit(const pl_packing *packing, const pl_attribute *attribute, int64_t at, long double *limit) {
    if (!attribute ||
        (packing->unpacked_size && packing->stored.kind == PL_INTEGER && attribute->type->kind == PL_FLOAT))
        return;
    long double number = number_in(attribute, at);
    if (make_meant(packing, &number) && !isnan(number))
        *limit = number;
}

static void read_valid_range(const pl_attributes *attributes, pl_packing *packing) {
    const pl_attribute *range = find_numbers(attributes, "valid_range");
    bool has_range = range && range->count == 2;
    read_limit(packing, has_range ? range : find_numbers(attributes, "valid_min"), 0, &packing->least);
    read_limit(packing, has_range ? range : find_numbers(attributes, "valid_max"), has_range, &packing->most);
}

/* Returns whether the attribute gives any. It leaves the last place free. */
static bool add_markers(pl_packing *packing, const pl_attribute *attribute) {
    bool any = false;
    for (int64_t at = 0; attribute && at < attribute->count && packing->marker_count < PL_MOST_MARKERS - 1; at++) {
        long double number = number_in(attribute, at);
        if (!make_meant(packing, &number))
            continue;
        any = true;
        if (!pl_is_marker(packing, number))
            packing->markers[packing->marker_count++] = number;
    }
    return any;
}

/* Bytes that are never filled may need every value, and under another sign it lies among the ordinary ones. */
static void add_default_fill(const pl_spec *spec, pl_packing *packing) {
    long double fill = pl_default_fill(&packing->stored);
    bool means_missing = (spec->type->size > 1 || spec->fill) && packing->stored.is_signed == packing->meant.is_signed;
    make_meant(packing, &fill);
    packing->markers[packing->marker_count] = fill;
    packing->marker_count += means_missing && !pl_is_marker(packing, fill);
}

bool pl_read_packing(const pl_spec *spec, const pl_attributes *attributes, pl_packing *out) {
    const pl_attribute *missing = find_numbers(attributes, "missing_value");
    *out = (pl_packing){.stored = *spec->type, .meant = *spec->type, .least = -INFINITY, .most = INFINITY};
    read_sign(attributes, out);
    read_scaling(attributes, out);
    read_valid_range(attributes, out);
    out->has_fill_value = add_markers(out, find_numbers(attributes, "_FillValue"));
    out->has_missing_value = add_markers(out, missing);
    if (!out->has_fill_value)
        add_default_fill(spec, out);
    return !missing || missing->count <= PL_MOST_MARKERS - 2;
}

bool pl_is_marker(const pl_packing *packing, long double number) {
    for (int at = 0; at < packing->marker_count; at++)
        if (same_number(packing->markers[at], number))
            return true;
    return false;
}

bool pl_is_missing(const pl_packing *packing, long double number) {
    return number < packing->least || number > packing->most || pl_is_marker(packing, number);
}

/* Readers round the product before they add, so the compiler must not fuse the two. */
long double pl_scale_number(const pl_packing *packing, long double number) {
    if (!packing->unpacked_size)
        return number;
    if (packing->unpacked_size == sizeof(float)) {
        volatile float product = (float)number * (float)packing->scale;
        return product + (float)packing->offset;
    }
    volatile double product = (double)number * packing->scale;
    return product + packing->offset;
}

bool pl_same_scaling(const pl_packing *a, const pl_packing *b) {
    return same_number(a->scale, b->scale) && same_number(a->offset, b->offset);
}

bool pl_same_valid_range(const pl_packing *a, const pl_packing *b) {
    return a->least == b->least && a->most == b->most;
}

static bool same_numbers(const pl_type *a, const pl_type *b) {
    return a->kind == b->kind && a->size == b->size && a->is_signed == b->is_signed;
}

static bool has_markers_of(const pl_packing *packing, const pl_packing *other) {
    for (int at = 0; at < other->marker_count; at++)
        if (!pl_is_marker(packing, other->markers[at]))
            return false;
    return true;
}

static bool is_stored_alike(const pl_packing *a, const pl_packing *b) {
    return same_numbers(&a->stored, &b->stored) && same_numbers(&a->meant, &b->meant);
}

bool pl_same_packing(const pl_packing *a, const pl_packing *b) {
    return is_stored_alike(a, b) && pl_same_scaling(a, b) && pl_same_valid_range(a, b) && has_markers_of(a, b) &&
           has_markers_of(b, a) && a->has_fill_value == b->has_fill_value &&
           a->has_missing_value == b->has_missing_value;
}

bool pl_needs_repacking(const pl_packing *from, const pl_packing *to) {
    bool are_plain = same_numbers(&from->stored, &from->meant) && same_numbers(&to->stored, &to->meant);
    return !(are_plain || is_stored_alike(from, to)) || !pl_same_scaling(from, to) || !pl_same_valid_range(from, to) ||
           !has_markers_of(to, from);
}

/* Some readers ignore a valid range, so what lies outside one that is kept stays as it is. */
bool pl_repack(int64_t count, const pl_packing *from, const void *stored, const pl_packing *to, void *out) {
    bool unpacks = !pl_same_scaling(from, to), keeps_range = !unpacks && pl_same_valid_range(from, to), fits = true;
    long double numbers[BATCH];
    for (int64_t first = 0; first < count; first += BATCH) {
        int64_t some = pl_min(count - first, BATCH);
        pl_load_numbers(from, some, (const char *)stored + first * from->stored.size, numbers);
        for (int64_t at = 0; at < some; at++) {
            long double number = numbers[at];
            if (keeps_range ? pl_is_marker(from, number) : pl_is_missing(from, number))
                numbers[at] = pl_is_marker(to, number) ? number : to->markers[0];
            else if (unpacks)
                numbers[at] = pl_scale_number(from, number);
        }
        fits &= pl_store_numbers(to, some, numbers, (char *)out + first * to->stored.size);
    }
    return fits;
}
