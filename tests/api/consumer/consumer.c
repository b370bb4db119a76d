/* Someone else's program, which joins files through an installed plait: consumer OUT INPUT... */
#include <plait.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: consumer OUT INPUT...\n");
        return 2;
    }
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);

    plait_context *context = NULL;
    plait_status status = plait_context_create(MPI_COMM_WORLD, NULL, &context);
    if (status == PLAIT_OK)
        status = plait_concat(context, argv[1], argc - 2, (const char *const *)argv + 2, NULL, NULL);
    if (status != PLAIT_OK)
        fprintf(stderr, "%s\n", plait_context_error(context));

    plait_context_destroy(context);
    MPI_Finalize();
    return status != PLAIT_OK;
}
