/* Writes a gauge field and a SciDAC field, split along x, for other readers to judge. Number i of each is i / 3. */
#include <plait/lime.h>
#include <stdio.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    static double links[5 * 2 * 3 * 4 * 72];
    for (size_t i = 0; i < sizeof links / sizeof *links; i++)
        links[i] = (double)i / 3;
    int64_t shape[] = {5, 2, 3, 4}, start[] = {0, 0, 0, plait_block_start(4, ranks, rank)};
    int64_t count[] = {5, 2, 3, plait_block_start(4, ranks, rank + 1) - start[3]};
    plait_file_block block = {sizeof block, 4, 576, shape, start, count, shape, .memory_start = start};
    plait_lime_field_options ildg = {.size = sizeof ildg, .stored_type = PLAIT_TYPE_FLOAT32, .lfn = "lfn://a/b"};
    plait_lime_field_options scidac = {
        .size = sizeof scidac, .format = PLAIT_LIME_SCIDAC, .datatype = "<a&b>", .datacount = 3};

    plait_context *context = NULL;
    plait_lime *lime = NULL;
    int failed = plait_context_create(MPI_COMM_WORLD, NULL, &context) ||
                 plait_lime_create(context, argv[1], NULL, &lime) ||
                 plait_lime_write_field(lime, &block, PLAIT_TYPE_FLOAT64, links, &ildg) ||
                 plait_lime_write_field(lime, &block, PLAIT_TYPE_FLOAT64, links, &scidac) || plait_lime_commit(lime);
    if (failed)
        fprintf(stderr, "lime_sample: %s\n", plait_context_error(context));
    plait_lime_destroy(lime);
    plait_context_destroy(context);
    MPI_Finalize();
    return failed;
}
