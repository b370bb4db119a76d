/* Each rank reads every dataset's rows for its own share of a keyed file's events, as ph5concat's pandana_read does.
 * Run: mpiexec -n 3 example_pandana FILE [GROUP], where GROUP is the one whose rows are to be shared evenly. */
#include <plait/key.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void *allocate(int64_t count, size_t size) {
    void *block = calloc((size_t)count + 1, size);
    if (!block)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return block;
}

/* Reads the group's columns of numbers together, and adds up their bytes. An analysis would use them here. */
static plait_status read_columns(plait_table *table, const char *group, const plait_selection *rows, int64_t group_rows,
                                 int64_t *bytes) {
    int64_t count = 0, wanted = 0;
    const plait_table_entry *entries = NULL;
    plait_status status = plait_table_list(table, group, 0, &count, &entries);
    plait_table_request *requests = allocate(count, sizeof *requests);
    for (int64_t at = 0; at < count && !status; at++) {
        plait_dataset_info info = {.size = sizeof info};
        if (entries[at].kind == PLAIT_ENTRY_DATASET)
            status = plait_table_describe(table, entries[at].path, &info);
        if (info.type == PLAIT_TYPE_STORED || info.type == PLAIT_TYPE_STRING || info.rows != group_rows)
            continue;
        int64_t size = plait_selection_row_count(rows) * info.row_elements * (int64_t)plait_type_size(info.type);
        requests[wanted++] =
            (plait_table_request){sizeof *requests, entries[at].path, info.type, .values = allocate(size, 1)};
        *bytes += size;
    }
    if (!status)
        status = plait_table_read_many(table, rows, wanted, requests);
    while (wanted > 0)
        free(requests[--wanted].values);
    free(requests);
    return status;
}

static plait_status read_events(plait_table *table, plait_split *split, int rank) {
    plait_split_info info = {.size = sizeof info};
    plait_split_describe(split, &info);
    plait_status status = PLAIT_OK;
    int64_t all_rows = 0, bytes = 0;
    for (int64_t at = 0; at < info.group_count && !status; at++) {
        plait_selection *rows = NULL;
        status = plait_split_select(split, info.groups[at], &rows);
        if (status)
            break;
        int64_t group_rows = plait_selection_row_count(rows);
        all_rows += group_rows;
        MPI_Allreduce(MPI_IN_PLACE, &group_rows, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        status = read_columns(table, info.groups[at], rows, group_rows, &bytes);
        plait_selection_destroy(rows);
    }
    if (!status)
        printf("rank %d: events %" PRId64 ":%" PRId64 ", %" PRId64 " rows, %" PRId64 " bytes\n", rank, info.first_event,
               info.first_event + info.event_count, all_rows, bytes);
    return status;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        (void)fputs("usage: example_pandana FILE [GROUP]\n", stderr);
        return 2;
    }
    int provided = 0, rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    plait_context *context = NULL;
    plait_table *table = NULL;
    plait_split *split = NULL;
    plait_split_options options = {.size = sizeof options, .balance = argv[2]};
    int failed = plait_context_create(MPI_COMM_WORLD, NULL, &context) ||
                 plait_table_open(context, 1, (const char *[]){argv[1]}, &table) ||
                 plait_split_create(table, &options, &split) || read_events(table, split, rank);
    if (failed && rank == 0)
        (void)fprintf(stderr, "%s\n", plait_context_error(context));

    plait_split_destroy(split);
    plait_table_destroy(table);
    plait_context_destroy(context);
    MPI_Finalize();
    return failed;
}
