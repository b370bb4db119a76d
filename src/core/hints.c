/* Turns KEY=VALUE texts into an MPI_Info. */
#include "core/hints.h"

#include "core/collective.h"

#include <stdio.h>
#include <string.h>

void pl_hints_check(plait_context *context) {
    for (const char *const *hint = context->options.hints; hint && *hint; hint++) {
        const char *equals = strchr(*hint, '=');
        if (!equals || equals == *hint || !equals[1])
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "the hint '%.80s' is not of the form KEY=VALUE", *hint);
        else if (equals - *hint >= MPI_MAX_INFO_KEY || strlen(equals + 1) >= MPI_MAX_INFO_VAL)
            pl_fail(context, PLAIT_ERROR_ARGUMENT,
                    "the hint '%.80s' is too long: this MPI takes %d bytes in a key and %d in a value", *hint,
                    MPI_MAX_INFO_KEY - 1, MPI_MAX_INFO_VAL - 1);
        pl_match_text(context, *hint);
    }
}

static void make_info(plait_context *context) {
    pl_mpi(context, MPI_Info_create(&context->hints));
    for (const char *const *hint = context->options.hints; *hint && pl_ok(context); hint++) {
        char key[MPI_MAX_INFO_KEY];
        int length = (int)strcspn(*hint, "=");
        (void)snprintf(key, sizeof key, "%.*s", length, *hint);
        pl_mpi(context, MPI_Info_set(context->hints, key, *hint + length + 1));
    }
}

void pl_hints_adopt(plait_context *context) {
    if (!pl_hints_given(context))
        return;
    if (context->options.io == PLAIT_IO_MPIIO)
        make_info(context);
    else if (pl_is_local(context))
        pl_warn(context, "the hints are ignored: they are for MPI-IO, and a lone process runs without MPI");
    else
        pl_warn(context, "the hints are ignored: they are for MPI-IO, and the POSIX back end was chosen");
}
