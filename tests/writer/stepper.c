/* Adds one step to a file. Arguments: FILE STEP. */
#include "step.h"

#include <stdlib.h>

int main(int count, char **words) {
    if (count != 3)
        return 2;
    plait_context *context = NULL;
    bool is_alone = !getenv("STEP_WITH_MPI");
    int provided = 0;
    if (!is_alone)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    plait_options options = {.size = sizeof options, .threads = 1};
    bool failed = is_alone ? plait_context_create_local(&options, &context)
                           : plait_context_create(MPI_COMM_WORLD, &options, &context);
    failed = failed || add_step(context, words[1], (int)strtol(words[2], NULL, 10), true);
    if (failed)
        fprintf(stderr, "%s\n", plait_context_error(context));
    plait_context_destroy(context);
    if (!is_alone)
        MPI_Finalize();
    return failed;
}
