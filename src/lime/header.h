/* LIME's record header, and the walk from one header to the next. No MPI and no file: bytes come from a callback. */
#ifndef PL_LIME_HEADER_H
#define PL_LIME_HEADER_H

#include "core/memory.h"

enum {
    PL_LIME_HEADER_SIZE = 144,
    PL_LIME_TYPE_SIZE = 128,
    PL_LIME_ALIGNMENT = 8,
    PL_LIME_MOST_RECORDS = 1 << 20
};

typedef struct pl_lime_record {
    int64_t start, size; /* of the payload */
    int64_t message;
    bool begins_message, ends_message;
    bool takes_writes; /* it was added by the user */
    char type[PL_LIME_TYPE_SIZE + 1];
} pl_lime_record;

typedef PL_LIST(pl_lime_record) pl_lime_records;

/* Where the next header goes. */
int64_t pl_lime_record_end(const pl_lime_record *record);

/* Numbers the record's message, and adds it to the list. False on failure. */
bool pl_lime_list(plait_context *context, pl_lime_records *records, pl_lime_record record);

void pl_lime_encode_header(const pl_lime_record *record, unsigned char header[PL_LIME_HEADER_SIZE]);

typedef struct pl_lime_source {
    int64_t size;
    void *state;
    plait_status (*read)(void *state, int64_t offset, int64_t size, void *bytes); /* records its failure */
} pl_lime_source;

enum {
    PL_LIME_DAMAGE_SIZE = 400
};

/* Lists the whole records, and says in `damage` what stopped it before the end of the file, or "". Only a failed read
 * or allocation, and too many records, are failures. */
plait_status pl_lime_scan(plait_context *context, const pl_lime_source *source, pl_lime_records *records,
                          char damage[PL_LIME_DAMAGE_SIZE]);

#endif
