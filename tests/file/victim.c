/* file_victim posix|mpiio update|replace FILE SOURCE: gives FILE the bytes of SOURCE, for tests to kill on the way. */
#include "core/sizes.h"
#include "file/output.h"

#include <stdio.h>
#include <string.h>

static void copy(plait_context *context, bool update, const char *path, const char *source) {
    pl_inputs *inputs = NULL;
    pl_output *output = NULL;
    int64_t file = pl_inputs_create(context, &inputs) ? -1 : pl_inputs_add(inputs, source);
    if (!(update ? pl_output_update : pl_output_create)(context, path, &(pl_output_options){.replace = true},
                                                        &output)) {
        int64_t size = pl_inputs_size(inputs, file), start = plait_block_start(size, context->size, context->rank);
        int64_t end = plait_block_start(size, context->size, context->rank + 1);
        pl_output_copy(output, start, end - start, inputs, file, start);
        pl_output_set_size(output, size);
        pl_output_commit(output);
    }
    pl_output_destroy(output);
    pl_inputs_destroy(inputs);
}

int main(int argc, char **argv) {
    if (argc != 5)
        return 2;
    MPI_Init(NULL, NULL);
    plait_options options = {.size = sizeof options, .io = strcmp(argv[1], "posix") ? PLAIT_IO_MPIIO : PLAIT_IO_POSIX};
    plait_context *context = NULL;
    if (!plait_context_create(MPI_COMM_WORLD, &options, &context))
        copy(context, !strcmp(argv[2], "update"), argv[3], argv[4]);
    plait_status status = pl_status(context);
    if (status)
        fprintf(stderr, "%s\n", plait_context_error(context));
    plait_context_destroy(context);
    MPI_Finalize();
    return status != PLAIT_OK;
}
