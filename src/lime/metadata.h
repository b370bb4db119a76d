/* The records around a field's binary data: which they are, what they say, and what plait puts in them. */
#ifndef PL_LIME_METADATA_H
#define PL_LIME_METADATA_H

#include "lime/header.h"

#include <plait/lime.h>

/* The records that concern one field. */
typedef enum pl_role {
    PL_ROLE_PRIVATE_FILE, /* these four hold for all later fields, until replaced */
    PL_ROLE_FILE_XML,
    PL_ROLE_ILDG_FORMAT,
    PL_ROLE_ETMC_FORMAT,
    PL_ROLE_PRIVATE_RECORD,
    PL_ROLE_RECORD_XML,
    PL_ROLE_LFN,
    PL_ROLE_ILDG_DATA,
    PL_ROLE_SCIDAC_DATA,
    PL_ROLE_CHECKSUM,
    PL_ROLE_COUNT
} pl_role;

extern const char *const pl_role_types[PL_ROLE_COUNT];

typedef struct pl_field_records {
    int64_t of[PL_ROLE_COUNT]; /* -1 for none */
} pl_field_records;

typedef PL_LIST(pl_field_records) pl_lime_fields;

plait_status pl_lime_find_fields(plait_context *context, const pl_lime_records *records, pl_lime_fields *fields);

/* Reads a field's metadata. The caller adds the names of the file and the field to a failure. */
plait_status pl_lime_describe(plait_context *context, const pl_lime_source *source, const pl_lime_records *records,
                              const pl_field_records *field, plait_lime_field *out);

/* Replaces `xml` by the payload of a record that plait composes itself: the private ones, the ILDG format or the
 * checksum. */
void pl_lime_compose(plait_context *context, pl_role role, const plait_lime_field *field,
                     const plait_lime_field_options *options, pl_buffer *xml);

#endif
