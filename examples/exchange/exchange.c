/* Each rank asks the owners of some keys a question, and finds the answers in the order in which it asked. */
#include <plait/exchange.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KEYS = 3
};

static void check(plait_context *context, plait_status status) {
    if (status == PLAIT_OK)
        return;
    (void)fprintf(stderr, "%s\n", plait_context_error(context));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0, ranks = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    plait_context *context = NULL;
    plait_status status = plait_context_create(MPI_COMM_WORLD, NULL, &context);
    check(context, status);

    long keys[KEYS], answers[KEYS];
    int owners[KEYS];
    for (int at = 0; at < KEYS; at++) {
        keys[at] = 3L * rank + 5L * at;
        owners[at] = (int)(keys[at] % ranks);
    }
    plait_plan *plan = NULL;
    check(context, plait_plan_create(context, KEYS, owners, &plan));

    int64_t count = plait_plan_received_count(plan);
    long *asked = calloc((size_t)count, sizeof *asked);
    check(context, plait_exchange(plan, sizeof *keys, keys, asked)); /* also refuses a NULL `asked` */
    for (int64_t at = 0; at < count; at++)
        asked[at] *= asked[at];
    check(context, plait_exchange_reverse(plan, sizeof *asked, asked, answers));
    printf("rank %d: %ld squared is %ld, %ld squared is %ld, %ld squared is %ld\n", rank, keys[0], answers[0], keys[1],
           answers[1], keys[2], answers[2]);

    free(asked);
    plait_plan_destroy(plan);
    plait_context_destroy(context);
    MPI_Finalize();
    return 0;
}
