/* Encodes and decodes LIME's record headers. */
#include "lime/header.h"

#include "core/sizes.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAGIC = 0x456789ab,
    VERSION = 1,
    BEGINS_MESSAGE = 0x80,
    ENDS_MESSAGE = 0x40
};

/* As it lies in the file, big-endian. */
typedef struct stored_header {
    uint32_t magic;
    uint16_t version;
    uint8_t flags, reserved;
    uint64_t size;
    char type[PL_LIME_TYPE_SIZE];
} stored_header;

_Static_assert(sizeof(stored_header) == PL_LIME_HEADER_SIZE, "a header has no padding");

int64_t pl_lime_record_end(const pl_lime_record *record) {
    return record->start + pl_round_up(record->size, PL_LIME_ALIGNMENT);
}

bool pl_lime_list(plait_context *context, pl_lime_records *records, pl_lime_record record) {
    if (records->count == PL_LIME_MOST_RECORDS) {
        pl_fail(context, PLAIT_ERROR_LIMIT, "a LIME file may have at most %d records", PL_LIME_MOST_RECORDS);
        return false;
    }
    const pl_lime_record *last = records->count ? &records->items[records->count - 1] : NULL;
    record.message = last ? last->message + (last->ends_message || record.begins_message) : 0;
    return PL_PUSH(context, records, record);
}

void pl_lime_encode_header(const pl_lime_record *record, unsigned char header[PL_LIME_HEADER_SIZE]) {
    stored_header stored = {.magic = htobe32(MAGIC),
                            .version = htobe16(VERSION),
                            .flags = (record->begins_message ? BEGINS_MESSAGE : 0) |
                                     (record->ends_message ? ENDS_MESSAGE : 0),
                            .size = htobe64((uint64_t)record->size)};
    memcpy(stored.type, record->type, strnlen(record->type, sizeof stored.type));
    memcpy(header, &stored, sizeof stored);
}

static bool has_magic(const stored_header *stored, int64_t present) {
    uint32_t magic = htobe32(MAGIC);
    return memcmp(stored, &magic, (size_t)pl_min(present, sizeof magic)) == 0;
}

/* Fills `record`, or says what is wrong with the header that the last `left` bytes of the file start with. */
static bool decode(const stored_header *stored, int64_t offset, int64_t left, int64_t number, pl_lime_record *record,
                   char *damage) {
    uint64_t size = be64toh(stored->size);
    if (!has_magic(stored, left) && offset == 0)
        (void)snprintf(damage, PL_LIME_DAMAGE_SIZE, "not a LIME file");
    else if (!has_magic(stored, left))
        (void)snprintf(damage, PL_LIME_DAMAGE_SIZE,
                       "the %" PRId64 " bytes from offset %" PRId64 " on are not a LIME record", left, offset);
    else if (left < PL_LIME_HEADER_SIZE)
        (void)snprintf(damage, PL_LIME_DAMAGE_SIZE, "the file is cut off in the header of record %" PRId64, number);
    else if (be16toh(stored->version) != VERSION)
        (void)snprintf(damage, PL_LIME_DAMAGE_SIZE, "record %" PRId64 " has the unknown LIME version %d", number,
                       be16toh(stored->version));
    else if (size > (uint64_t)(left - PL_LIME_HEADER_SIZE))
        (void)snprintf(damage, PL_LIME_DAMAGE_SIZE,
                       "the file is cut off: record %" PRId64 " has %" PRId64 " of its %" PRIu64 " bytes", number,
                       left - PL_LIME_HEADER_SIZE, size);
    if (damage[0])
        return false;
    *record = (pl_lime_record){.start = offset + PL_LIME_HEADER_SIZE,
                               .size = (int64_t)size,
                               .begins_message = stored->flags & BEGINS_MESSAGE,
                               .ends_message = stored->flags & ENDS_MESSAGE};
    memcpy(record->type, stored->type, strnlen(stored->type, sizeof stored->type));
    return true;
}

/* The last record may lack its padding, which loses nothing. */
plait_status pl_lime_scan(plait_context *context, const pl_lime_source *source, pl_lime_records *records,
                          char damage[PL_LIME_DAMAGE_SIZE]) {
    (void)snprintf(damage, PL_LIME_DAMAGE_SIZE, "%s", source->size ? "" : "the file is empty");
    for (int64_t offset = 0; offset < source->size;) {
        stored_header stored = {0};
        pl_lime_record record;
        int64_t left = source->size - offset;
        if (source->read(source->state, offset, pl_min(left, sizeof stored), &stored) ||
            !decode(&stored, offset, left, records->count, &record, damage) || !pl_lime_list(context, records, record))
            break;
        offset = pl_lime_record_end(&record);
    }
    return pl_status(context);
}
