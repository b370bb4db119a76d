/* A job's warnings and refusals. */
#ifndef PL_CONCAT_MESSAGES_H
#define PL_CONCAT_MESSAGES_H

#include "concat/plan/entries.h"

/* Counts a warning, and passes on the first few, or all when verifying. */
void pl_job_warn(struct pl_job *job, const char *format, ...) PL_PRINTF(2);
/* Records a failure as "FILE: PATH: cause". PL_NONE names the output. */
void pl_refuse(struct pl_job *job, int64_t input, const pl_job_entry *entry, const char *format, ...) PL_PRINTF(4);

/* Paths for one message: as many as fit, and a count of the rest. */
typedef struct pl_names {
    char text[PL_MESSAGE_SIZE / 4];
    size_t length;
    int64_t unnamed;
} pl_names;

void pl_names_add(pl_names *names, const char *path);
const char *pl_names_text(pl_names *names);

#endif
