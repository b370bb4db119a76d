/* What a plait_file holds, shared by the files of this layer only. */
#ifndef PL_ARRAY_STATE_H
#define PL_ARRAY_STATE_H

#include "array/domains.h"
#include "file/output_state.h"

/* A read or write from its start to its end. */
typedef struct pl_file_request {
    bool begun, collective, has_thread;
    pl_array_io io;
    pl_view view;
    pl_domains domains;
    pl_io_thread thread;
} pl_file_request;

struct plait_file {
    plait_context *context;
    pl_output *output;
    pl_file_request request;
    plait_status damage; /* the first failure of a write or sync, which rules out a commit */
    char damage_message[PL_MESSAGE_SIZE];
};

/* Begins a public call on a file, which may be NULL. If false, the call returns pl_file_status. */
static inline bool pl_file_enter(plait_file *file, const char *operation) {
    return file && pl_enter(file->context, operation);
}

static inline plait_status pl_file_status(const plait_file *file) {
    return pl_status(file ? file->context : NULL);
}

/* Not collective. Fails unless the file is idle and open. */
plait_status pl_file_check(plait_file *file);
/* The same, and the bytes from `offset` on must be writable. */
plait_status pl_file_check_writable(plait_file *file, int64_t offset);

/* Remembers the context's failure, if there is one, as damage. Returns the status. */
plait_status pl_file_note_damage(plait_file *file);

/* Waits for the I/O thread, without its result, and frees what the request holds. */
void pl_file_request_clear(pl_file_request *request);

#endif
