/* Short texts about types and values, for people. */
#include "type/region.h"
#include "type/values.h"

#include "type/scalars.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_VALUES = 6
};

typedef struct line {
    char *text;
    int length;
} line;

static bool is_full(const line *out) {
    return out->length >= PL_TYPE_TEXT_SIZE;
}

PL_PRINTF(2) static void say(line *out, const char *format, ...) {
    if (is_full(out))
        return;
    va_list arguments;
    va_start(arguments, format);
    out->length += vsnprintf(out->text + out->length, (size_t)(PL_TYPE_TEXT_SIZE - out->length), format, arguments);
    va_end(arguments);
    if (!is_full(out))
        return;
    int cut = PL_TYPE_TEXT_SIZE - (int)sizeof "...";
    while (cut > 0 && (out->text[cut] & 0xc0) == 0x80) /* never inside a UTF-8 character */
        cut--;
    memcpy(out->text + cut, "...", sizeof "...");
}

static void say_integer(line *out, const pl_type *type, int64_t value) {
    if (type->is_signed)
        say(out, "%" PRId64, value);
    else
        say(out, "%" PRIu64, (uint64_t)value);
}

static void say_type(line *out, const pl_type *type);

static void say_members(line *out, const pl_type *type) {
    say(out, "{");
    for (int at = 0; at < type->member_count && !is_full(out); at++) {
        const pl_member *member = &type->members[at];
        say(out, "%s%s%s", at ? ", " : "", member->name, type->kind == PL_ENUM ? "=" : ": ");
        if (type->kind == PL_ENUM)
            say_integer(out, type->base, member->value);
        else
            say_type(out, member->type);
    }
    say(out, "}");
}

static void say_type(line *out, const pl_type *type) {
    switch (type->kind) {
    case PL_INTEGER:
    case PL_FLOAT:
        say(out, "%s%s%" PRId64 "%s", type->kind == PL_INTEGER && !type->is_signed ? "u" : "",
            type->kind == PL_INTEGER ? "int" : "float", 8 * type->size,
            type->big_endian && type->size > 1 ? " big-endian" : "");
        break;
    case PL_FIXED_STRING:
        say(out, "string[%" PRId64 "]%s%s", type->size, type->utf8 ? " UTF-8" : "",
            type->padding == PL_SPACE_PADDED ? " space-padded" : "");
        break;
    case PL_STRING:
        say(out, "string");
        break;
    case PL_ENUM:
        say(out, "enum ");
        say_type(out, type->base);
        say(out, " ");
        say_members(out, type);
        break;
    case PL_COMPOUND:
        say_members(out, type);
        break;
    case PL_ARRAY:
        say_type(out, type->base);
        for (int axis = 0; axis < type->rank; axis++)
            say(out, "[%" PRId64 "]", type->shape[axis]);
        break;
    case PL_SEQUENCE:
        say(out, "sequence of ");
        say_type(out, type->base);
        break;
    case PL_REFERENCE:
        say(out, "%s reference", pl_type_is_region(type) ? "region" : "object");
        break;
    default:
        say(out, "%s", type->description);
    }
}

const char *pl_type_describe(const pl_type *type, char text[PL_TYPE_TEXT_SIZE]) {
    say_type(&(line){.text = text}, type);
    return text;
}

/* Ends the path that `out` holds with the first member of `to` that cannot be taken from `from`. */
static const char *find_obstacle(line *out, const pl_type *from, const pl_type *to) {
    if (from->kind == to->kind && from->base && !pl_type_converts(from->base, to->base))
        return find_obstacle(out, from->base, to->base);
    for (int at = 0; from->kind == PL_COMPOUND && to->kind == PL_COMPOUND && at < to->member_count; at++) {
        const pl_member *wanted = &to->members[at], *source = pl_type_member(from, wanted->name, at);
        if (source && pl_type_converts(source->type, wanted->type))
            continue;
        say(out, "%s%s", out->length ? "." : "", wanted->name);
        return source ? find_obstacle(out, source->type, wanted->type) : "one has no member";
    }
    return "they differ in the member";
}

const char *pl_type_describe_obstacle(const pl_type *from, const pl_type *to, char text[PL_TYPE_TEXT_SIZE]) {
    char names[PL_TYPE_TEXT_SIZE];
    line path = {.text = names};
    const char *fault = find_obstacle(&path, from, to);
    if (!path.length)
        return "";
    say(&(line){.text = text}, ": %s '%s'", fault, names);
    return text;
}

/* Uses the fewest digits that read back as the same value, so that values that differ look different. */
static void say_float(line *out, const pl_type *type, const char *value) {
    const pl_type *widest = pl_type_native(PLAIT_TYPE_LONG_DOUBLE);
    long double number = 0;
    pl_convert_numbers(1, type, value, type->size, widest, &number, widest->size);
    char text[48];
    for (int digits = type->size == 2 ? 3 : FLT_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof text, "%.*Lg", digits, number);
        long double parsed = strtold(text, NULL), narrowed = 0;
        if (pl_convert_numbers(1, widest, &parsed, widest->size, type, &narrowed, type->size) &&
            pl_values_compare(type, 1, value, &narrowed))
            break;
    }
    say(out, "%s", text);
}

static void say_text(line *out, const char *text, int64_t length) {
    say(out, "\"");
    for (int64_t at = 0; at < length && !is_full(out); at++) {
        unsigned char byte = (unsigned char)text[at];
        if (byte < ' ' || byte == 0x7f)
            say(out, "\\x%02x", byte);
        else
            say(out, "%s%c", byte == '"' || byte == '\\' ? "\\" : "", byte);
    }
    say(out, "\"");
}

static void say_label(line *out, const pl_type *type, int64_t value) {
    for (int at = 0; at < type->member_count; at++)
        if (type->members[at].value == value) {
            say(out, "%s", type->members[at].name);
            return;
        }
    say_integer(out, type->base, value);
}

static void say_value(line *out, const pl_type *type, const char *value);

static void say_list(line *out, const pl_type *type, int64_t count, const char *values) {
    say(out, "[");
    for (int64_t at = 0; at < count && at < MOST_VALUES && !is_full(out); at++) {
        say(out, "%s", at ? ", " : "");
        say_value(out, type, values + at * type->size);
    }
    say(out, "%s]", count > MOST_VALUES ? ", ..." : "");
}

static void say_record(line *out, const pl_type *type, const char *value) {
    say(out, "{");
    for (int at = 0; at < type->member_count && !is_full(out); at++) {
        say(out, "%s%s: ", at ? ", " : "", type->members[at].name);
        say_value(out, type->members[at].type, value + type->members[at].offset);
    }
    say(out, "}");
}

static void say_value(line *out, const pl_type *type, const char *value) {
    if (type->kind == PL_INTEGER) {
        say_integer(out, type, pl_load_integer(type, value));
    } else if (type->kind == PL_ENUM) {
        say_label(out, type, pl_load_integer(type->base, value));
    } else if (pl_type_is_numeric(type)) {
        say_float(out, type, value);
    } else if (type->kind == PL_FIXED_STRING) {
        say_text(out, value, pl_fixed_length(type, value));
    } else if (type->kind == PL_STRING || type->kind == PL_REFERENCE) {
        const char *text = pl_load_text(value);
        say_text(out, text, text ? (int64_t)strlen(text) : 0);
    } else if (type->kind == PL_ARRAY) {
        say_list(out, type->base, type->size / type->base->size, value);
    } else if (type->kind == PL_SEQUENCE) {
        pl_sequence sequence = pl_load_sequence(value);
        say_list(out, type->base, (int64_t)sequence.count, sequence.items);
    } else if (type->kind == PL_COMPOUND) {
        say_record(out, type, value);
    } else {
        say(out, "0x");
        for (int64_t at = 0; at < type->size && !is_full(out); at++)
            say(out, "%02x", (unsigned char)value[at]);
    }
}

const char *pl_values_describe(const pl_type *type, int64_t count, const void *values, char text[PL_TYPE_TEXT_SIZE]) {
    line out = {.text = text};
    if (count > 0 && !values)
        say_type(&out, type);
    else if (count == 1)
        say_value(&out, type, values);
    else
        say_list(&out, type, count, values);
    return text;
}
