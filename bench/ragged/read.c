/* Usage: bench_ragged_read RUN STEP PATH FILE...
 *
 * Of every STEP rows, the ranks read runs of RUN in turn; with RUN 0 each reads its own block. Prints the seconds, and
 * the number and the sum of the bytes that the values point to. */
#include <plait/table.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static plait_context *context;
static int rank, ranks;

static void need(int succeeded) {
    if (succeeded)
        return;
    (void)fprintf(stderr, "bench_ragged_read: %s\n", plait_context_error(context));
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static plait_selection *select_rows(int64_t rows, int64_t run, int64_t step) {
    int64_t count = 0, *ranges = malloc(2 * (size_t)(run ? rows / step + 1 : 1) * sizeof *ranges);
    need(ranges != NULL);
    for (int64_t start = rank * step; run && start < rows; start += ranks * step) {
        ranges[count++] = start;
        ranges[count++] = start + run < rows ? start + run : rows;
    }
    for (; !run && count < 2; count++)
        ranges[count] = plait_block_start(rows, ranks, rank + (int)count);
    plait_selection *selection = NULL;
    need(!plait_selection_create(context, count / 2, ranges, &selection));
    free(ranges);
    return selection;
}

static void add_bytes(const unsigned char *bytes, int64_t size, int64_t totals[2]) {
    totals[0] += size;
    for (int64_t at = 0; at < size; at++)
        totals[1] += bytes[at];
}

int main(int count, char **words) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    need(!plait_context_create(MPI_COMM_WORLD, NULL, &context) && count > 4);

    double began = MPI_Wtime();
    plait_table *table = NULL;
    plait_dataset_info info = {.size = sizeof info};
    need(!plait_table_open(context, count - 4, (const char *const *)words + 4, &table));
    need(!plait_table_describe(table, words[3], &info));
    plait_selection *selection = select_rows(info.rows, strtoll(words[1], NULL, 10), strtoll(words[2], NULL, 10));
    int64_t rows = plait_selection_row_count(selection), totals[2] = {0};
    void *values = calloc((size_t)rows + 1, sizeof(plait_sequence));
    need(values &&
         !plait_table_read(table, selection, words[3], info.item_size ? PLAIT_TYPE_SEQUENCE : info.type, values));
    double seconds = MPI_Wtime() - began;

    const plait_sequence *sequences = values;
    const char *const *texts = values;
    for (int64_t row = 0; row < rows; row++) {
        if (info.item_size)
            add_bytes(sequences[row].items, sequences[row].count * info.item_size, totals);
        else
            add_bytes((const unsigned char *)texts[row], (int64_t)strlen(texts[row]), totals);
    }
    MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%f %" PRId64 " %" PRId64 "\n", seconds, totals[0], totals[1]);
    free(values);
    plait_selection_destroy(selection);
    plait_table_destroy(table);
    plait_context_destroy(context);
    return MPI_Finalize();
}
