/* An open LIME file, and the steps that its calls share.
 *
 * Every rank holds the same list of records. Headers and the metadata of fields are written only at the commit, so a
 * record can be added, and taken back, without touching the file. */
#ifndef PL_LIME_LIME_H
#define PL_LIME_LIME_H

#include "array/file.h"
#include "core/collective.h"
#include "lime/metadata.h"
#include "lime/sites.h"

typedef enum pl_lime_use {
    PL_LIME_ANY,
    PL_LIME_READING,
    PL_LIME_WRITING
} pl_lime_use;

/* A transfer between its start and its end. */
typedef struct pl_lime_transfer {
    bool under_way;
    void (*finish)(plait_lime *lime); /* collective, once the bytes have moved; may be NULL */
    int64_t number;                   /* of the field being read */
    plait_lime_field field;
    pl_site_codec codec;
} pl_lime_transfer;

struct plait_lime {
    plait_context *context;
    plait_file *file;
    pl_lime_use use;
    pl_lime_records records;
    int64_t old_records; /* that were there at opening */
    pl_lime_fields fields;
    char damage[PL_LIME_DAMAGE_SIZE];
    pl_lime_transfer transfer;

    bool spoiled, finished;
    PL_LIST(pl_range) unwritten; /* in the file, by rising offset */
    pl_buffer texts;             /* payloads for the commit: each an offset, a size and the bytes */
    pl_buffer lattice_xml;       /* the last scidac-private-file-xml */
};

static inline plait_status pl_lime_status(const plait_lime *lime) {
    return pl_status(lime ? lime->context : NULL);
}

/* Begins a public collective call, and completes a transfer that is under way. If it returns false, the call returns
 * pl_lime_status. Otherwise the call goes on to an agreement, even if this has recorded a failure. */
bool pl_lime_enter(plait_lime *lime, const char *operation, pl_lime_use use);

/* Collective. Takes over a transfer from the file call that moved or began it, which may have failed. */
plait_status pl_lime_proceed(plait_lime *lime, pl_pace pace, void (*finish)(plait_lime *lime));

/* The file as this rank reads it. */
pl_lime_source pl_lime_source_of(plait_lime *lime);

/* Adds a record on this rank, and returns it; NULL on failure. Valid until the next one is added. */
pl_lime_record *pl_lime_push(plait_lime *lime, const char *type, int64_t size, bool ends_message);

/* Collective; agrees first and last. Reads to every rank. */
plait_status pl_lime_read_everywhere(plait_lime *lime, int64_t offset, int64_t size, void *bytes);

/* Copies a user's block, and returns how many sites its lattice has; 0 after a failure. */
int64_t pl_lime_read_block(plait_context *context, const plait_file_block *given, plait_file_block *block);

/* Collective; agrees first. Makes the transfer's codec hold the sums of all ranks, or reports its overflow. */
plait_status pl_lime_gather_sums(plait_lime *lime);

#endif
