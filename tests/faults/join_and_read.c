/* Usage: join_and_read HOSTS FILE...  Joins the files into out.h5, and reads rows from all over both. Their dataset /x
 * counts from 0. The ranks must be on HOSTS hosts, and write through MPI-IO exactly if that is more than one. */
#include "mpi_test.h"

#include <plait.h>
#include <stdlib.h>

enum {
    WANTED = 500
};

static int64_t hosts, input_count, mpiio_writes;
static const char *const *inputs;

int MPI_File_write_at(MPI_File fh, MPI_Offset offset, const void *buf, int count, MPI_Datatype datatype,
                      MPI_Status *status) {
    mpiio_writes++;
    return PMPI_File_write_at(fh, offset, buf, count, datatype, status);
}

static int64_t count_hosts(void) {
    MPI_Comm host = MPI_COMM_NULL;
    int place = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &place);
    MPI_Comm_free(&host);
    int64_t count = place == 0;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return count;
}

static void read_scattered_rows(int64_t count, const char *const *paths) {
    plait_table *table = NULL;
    plait_selection *selection = NULL;
    plait_dataset_info info = {.size = sizeof info};
    assert_ok(plait_table_open(test_context, count, paths, &table));
    assert_ok(plait_table_describe(table, "x", &info));
    int64_t rows[WANTED], values[WANTED], wanted = test_rank % 7 == 1 ? 0 : WANTED;
    uint64_t seed = (uint64_t)test_rank;
    for (int64_t at = 0; at < wanted; at++)
        rows[at] = test_random(&seed, info.rows);
    assert_ok(plait_selection_create_rows(test_context, wanted, rows, &selection));
    assert_ok(plait_table_read(table, selection, "x", PLAIT_TYPE_INT64, values));
    assert_memory_equal(values, rows, (size_t)wanted * sizeof *rows);
    plait_selection_destroy(selection);
    plait_table_destroy(table);
}

static void joins_and_reads_back(void **state) {
    (void)state;
    assert_int_equal(count_hosts(), hosts);
    plait_concat_options options = {.size = sizeof options, .key = (const char *[]){"/spill/evt", NULL}};
    assert_ok(plait_concat(test_context, "out.h5", input_count, inputs, &options, NULL));
    MPI_Allreduce(MPI_IN_PLACE, &mpiio_writes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_int_equal(mpiio_writes > 0, hosts > 1);
    read_scattered_rows(1, (const char *[]){"out.h5"});
    read_scattered_rows(input_count, inputs);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(joins_and_reads_back)};
    if (argc < 3)
        return 2;
    hosts = strtoll(argv[1], NULL, 10);
    input_count = argc - 2;
    inputs = (const char *const *)argv + 2;
    return RUN_MPI_TESTS(tests);
}
