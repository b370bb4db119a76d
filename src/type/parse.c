/* Reading typed numbers and labels. */
#include "type/parse.h"

#include "type/scalars.h"
#include "type/values.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <strings.h>

typedef union wide_number {
    int64_t integer;
    uint64_t natural;
    double real;
} wide_number;

static bool parse_real(plait_context *context, const char *text, double *out) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        pl_fail(context, PLAIT_ERROR_MEMORY, "out of memory");
        return false;
    }
    char *end = NULL;
    errno = 0;
    *out = strtod_l(text, &end, plain);
    bool overflows = errno && isinf(*out);
    freelocale(plain);
    return end != text && !*end && !overflows;
}

/* Returns the type of what it has put in `out`, or NULL. */
static const pl_type *parse_widely(plait_context *context, const char *text, wide_number *out) {
    char *end = NULL;
    errno = 0;
    out->integer = strtoll(text, &end, 10);
    if (end != text && !*end && !errno)
        return pl_type_native(PLAIT_TYPE_INT64);
    errno = 0;
    out->natural = strtoull(text, &end, 10);
    if (end != text && !*end && !errno && !strchr(text, '-'))
        return pl_type_native(PLAIT_TYPE_UINT64);
    return parse_real(context, text, &out->real) ? pl_type_native(PLAIT_TYPE_FLOAT64) : NULL;
}

static bool has_only(const char *text, const char *characters) {
    return !text[strspn(text, characters)];
}

const pl_type *pl_type_of_typed_number(plait_context *context, const char *text) {
    wide_number number;
    const pl_type *type = has_only(text, "0123456789+-.eE") ? parse_widely(context, text, &number) : NULL;
    bool loses_digits = type && type->kind == PL_FLOAT && has_only(text, "0123456789+-") && !strpbrk(text, ".eE");
    return loses_digits ? NULL : type;
}

static const pl_member *find_label(const pl_type *type, const char *text) {
    const pl_member *label = pl_type_member(type, text, 0);
    for (int at = 0; !label && at < type->member_count; at++)
        if (!strcasecmp(type->members[at].name, text))
            label = &type->members[at];
    return label;
}

static bool parse_enum(plait_context *context, const pl_type *type, const char *text, void *value) {
    const pl_member *label = find_label(type, text);
    if (label) {
        pl_store_integer(type->base, label->value, value);
        return true;
    }
    if (!pl_parse_number(context, type->base, text, value))
        return false;
    for (int at = 0; at < type->member_count; at++)
        if (type->members[at].value == pl_load_integer(type->base, value))
            return true;
    return false;
}

bool pl_parse_number(plait_context *context, const pl_type *type, const char *text, void *value) {
    if (type->kind == PL_ENUM)
        return parse_enum(context, type, text, value);
    wide_number number;
    const pl_type *wide = parse_widely(context, text, &number);
    /* From here on a double has dropped digits of what was typed. */
    if (!wide || (type->kind == PL_INTEGER && wide->kind == PL_FLOAT && fabs(number.real) >= 0x1p53))
        return false;
    return pl_convert(context, NULL, 1, wide, &number, type, value) == 1;
}
