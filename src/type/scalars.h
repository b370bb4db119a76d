/* Reading and writing single values at any alignment and in either byte order. */
#ifndef PL_TYPE_SCALARS_H
#define PL_TYPE_SCALARS_H

#include "type/type.h"

#include <float.h>
#include <string.h>

enum {
    /* The x87 format leaves the rest of its storage unset. */
    PL_LONG_DOUBLE_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double)
};

/* An integer's value; an unsigned one by its bits. */
static inline int64_t pl_load_integer(const pl_type *type, const void *value) {
    const unsigned char *bytes = value;
    uint64_t bits = type->is_signed && bytes[type->big_endian ? 0 : type->size - 1] >> 7 ? UINT64_MAX : 0;
    for (int64_t at = 0; at < type->size; at++)
        bits = bits << 8 | bytes[type->big_endian ? at : type->size - 1 - at];
    return (int64_t)bits;
}

static inline void pl_store_integer(const pl_type *type, int64_t number, void *value) {
    unsigned char *bytes = value;
    for (int64_t at = 0; at < type->size; at++)
        bytes[type->big_endian ? type->size - 1 - at : at] = (unsigned char)((uint64_t)number >> 8 * at);
}

static inline char *pl_load_text(const void *value) {
    char *text = NULL;
    memcpy(&text, value, sizeof text);
    return text;
}

static inline void pl_store_text(const char *text, void *value) {
    memcpy(value, &text, sizeof text);
}

static inline pl_sequence pl_load_sequence(const void *value) {
    pl_sequence sequence;
    memcpy(&sequence, value, sizeof sequence);
    return sequence;
}

/* The bytes of a fixed string before its padding. A NUL-terminated one may fill its whole width. */
static inline int64_t pl_fixed_length(const pl_type *type, const void *value) {
    const char *text = value;
    if (type->padding == PL_NUL_TERMINATED)
        return (int64_t)strnlen(text, (size_t)type->size);
    int64_t length = type->size;
    while (type->padding == PL_SPACE_PADDED && length > 0 && text[length - 1] == ' ')
        length--;
    while (length > 0 && !text[length - 1])
        length--;
    return length;
}

#endif
