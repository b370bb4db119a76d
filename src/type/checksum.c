/* The CRC-32 of values and of what they point to. */
#include "type/checksum.h"

#include "type/scalars.h"

#include <libdeflate.h>

static uint32_t add_number(uint32_t checksum, size_t number) {
    return libdeflate_crc32(checksum, &number, sizeof number);
}

static uint32_t add_value(uint32_t checksum, const pl_type *type, const char *value) {
    switch (type->kind) {
    case PL_COMPOUND:
        for (int at = 0; at < type->member_count; at++)
            checksum = pl_values_checksum(checksum, type->members[at].type, 1, value + type->members[at].offset);
        return checksum;
    case PL_ARRAY:
        return pl_values_checksum(checksum, type->base, type->size / type->base->size, value);
    case PL_STRING: {
        const char *text = pl_load_text(value) ? pl_load_text(value) : "";
        return libdeflate_crc32(checksum, text, strlen(text) + 1);
    }
    case PL_SEQUENCE: {
        pl_sequence sequence = pl_load_sequence(value);
        checksum = add_number(checksum, sequence.count);
        return pl_values_checksum(checksum, type->base, (int64_t)sequence.count, sequence.items);
    }
    case PL_REFERENCE:
        return add_number(checksum, pl_load_text(value) != NULL);
    default:
        return checksum;
    }
}

uint32_t pl_values_checksum(uint32_t checksum, const pl_type *type, int64_t count, const void *values) {
    if (count > 0 && pl_type_is_flat(type) && !pl_type_holds(type, PL_COMPOUND))
        return libdeflate_crc32(checksum, values, (size_t)(count * type->size));
    for (int64_t at = 0; at < count; at++)
        checksum = add_value(checksum, type, (const char *)values + at * type->size);
    return checksum;
}
