/* Splits FILE's events once for each BALANCE ("-" for none), with the least memory, and writes each rank's events and
 * selections, or its failure, to FILE.RANK. */
#include <plait/key.h>

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static void print_split(plait_context *context, plait_split *split, FILE *out) {
    plait_split_info info = {.size = sizeof info};
    plait_split_describe(split, &info);
    (void)fprintf(out, "%s %" PRId64 " %" PRId64, info.master, info.first_event, info.first_event + info.event_count);
    for (int64_t at = 0; at < info.group_count; at++) {
        plait_selection *rows = NULL;
        (void)fprintf(out, "|%s ", info.groups[at]);
        if (plait_split_select(split, info.groups[at], &rows))
            (void)fputs(plait_context_error(context), out);
        for (int64_t end = 0; rows && end < 2 * plait_selection_range_count(rows); end++)
            (void)fprintf(out, "%" PRId64 " ", plait_selection_ranges(rows)[end]);
        plait_selection_destroy(rows);
    }
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s.%d", argv[1], rank);
    FILE *out = fopen(path, "w");
    plait_context *context = NULL;
    plait_table *table = NULL;
    plait_options least = {.size = sizeof least, .memory = 1 << 20};
    int failed = !out || plait_context_create(MPI_COMM_WORLD, &least, &context) ||
                 plait_table_open(context, 1, (const char *[]){argv[1]}, &table);
    for (int at = 2; at < argc && !failed; at++) {
        plait_split_options options = {.size = sizeof options, .balance = strcmp(argv[at], "-") ? argv[at] : NULL};
        plait_split *split = NULL;
        if (plait_split_create(table, &options, &split))
            (void)fputs(plait_context_error(context), out);
        else
            print_split(context, split, out);
        (void)fputc('\n', out);
        plait_split_destroy(split);
    }
    plait_table_destroy(table);
    plait_context_destroy(context);
    MPI_Finalize();
    return (out && fclose(out)) || failed;
}
