/* Every allocation, read, write and sync of a LIME file's round trip fails in turn, on the first and the last rank. */
#include "faults.h"
#include "grid.h"
#include "mpi_test.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char path[4096];
static part mine;

static plait_status write_file(void) {
    plait_lime *lime = NULL;
    plait_status status = plait_lime_create(test_context, path, NULL, &lime);
    status = status ? status : plait_lime_add_record(lime, "note", 2, 1, NULL);
    status = status ? status : plait_lime_write(lime, 0, 0, 2, "hi");
    status = status ? status : plait_lime_write_field_begin(lime, &mine.block, mine.whole.type, mine.expected, NULL);
    status = status ? status : plait_lime_commit(lime);
    plait_lime_destroy(lime);
    assert_int_equal(access(path, F_OK) == 0, status == PLAIT_OK);
    return status;
}

static plait_status read_file(void) {
    plait_lime *lime = NULL;
    char note[2] = "";
    plait_status status = plait_lime_open(test_context, path, NULL, &lime);
    status = status ? status : plait_lime_read(lime, 0, 0, 2, note);
    status = status ? status : plait_lime_verify_field(lime, 0, 0, NULL);
    status = status ? status : plait_lime_read_field(lime, 0, &mine.block, mine.whole.type, 0, mine.blank);
    plait_lime_destroy(lime);
    assert_true(status || (memcmp(note, "hi", 2) == 0 && memcmp(mine.blank, mine.expected, mine.size) == 0));
    return status;
}

/* Returns whether the fault struck. */
static int try_fault(int rank, fault_kind kind, int64_t at) {
    if (test_rank == rank)
        fault_set(kind, at, FAULT_FAIL);
    plait_status status = write_file();
    status = status ? status : read_file();
    int64_t counted = fault_clear(), statuses[] = {status, -(int64_t)status};
    MPI_Bcast(&counted, 1, MPI_INT64_T, rank, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, statuses, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    assert_int_equal(statuses[0], -statuses[1]);
    if (counted < at)
        assert_ok(status);
    else if (kind != FAULT_SYNC) /* a link or a rename may have a way round */
        assert_int_equal(status, kind == FAULT_ALLOCATION ? PLAIT_ERROR_MEMORY : PLAIT_ERROR_IO);
    if (test_rank == 0)
        unlink(path);
    MPI_Barrier(MPI_COMM_WORLD);
    return counted >= at;
}

static void a_fault_on_one_rank_fails_all_and_leaves_no_partial_file(void **state) {
    (void)state;
    uint64_t seed = 3;
    (void)snprintf(path, sizeof path, "%s/a.lime", test_folder);
    part_create(&(lattice){4, {3, 3, 3, 3}, 72, PLAIT_TYPE_FLOAT32}, &seed, &mine);
    int64_t struck = 0;
    for (int rank = 0; rank < test_size; rank += 2)
        for (int kind = FAULT_ALLOCATION; kind <= FAULT_SYNC; kind *= 2)
            for (int64_t at = 1; try_fault(rank, kind, at); at++)
                struck++;
    assert_true(struck > 50);
    part_destroy(&mine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fault_on_one_rank_fails_all_and_leaves_no_partial_file)};
    return RUN_MPI_TESTS(tests);
}
