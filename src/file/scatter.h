/* Reading one run of an input's bytes into many places with one call. */
#ifndef PL_FILE_SCATTER_H
#define PL_FILE_SCATTER_H

#include "file/inputs.h"

#include <sys/uio.h>

enum {
    PL_MOST_PLACES = 1024 /* Linux's IOV_MAX */
};

/* Thread-safe. As pl_inputs_read, for up to PL_MOST_PLACES places that are filled in turn. */
plait_status pl_inputs_scatter(plait_context *context, pl_inputs *inputs, int64_t file, int64_t offset,
                               const struct iovec *places, int count);

#endif
