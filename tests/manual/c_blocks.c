/* Runs the manual's C blocks as they are printed. Each case declares what its page takes for granted, and checks the
 * result. test_manual_code.py writes the inputs, and judges the files that are left. */
#include "mpi_test.h"

#include <plait.h>
#include <stdio.h>
#include <stdlib.h>

/* Most blocks leave out their error checks. */
#define assert_no_error() assert_string_equal(plait_context_error(context), "")

static void tables(void **state) {
    (void)state;
    plait_context *context = test_context;
#include "tables.1.inc"
    for (int i = 0; i < 110; i++) {
        int row = i < 100 ? 100 + i : i - 100;
        assert_true(energy[i] == row && xy[i][0] == row + 0.25 && xy[i][1] == row + 0.5);
    }
    plait_selection *selection = NULL;
    assert_ok(plait_selection_parse(context, "1:101", &selection));
#include "tables.2.inc"
    assert_no_error();
    assert_true(pulses[0].count == 3 && samples[2] == 2);
    plait_selection_destroy(selection);
    plait_selection_destroy(rows);
    plait_table_destroy(table);
}

static void reading_blocks(void **state) {
    (void)state;
    plait_context *context = test_context;
#include "blocks.1.inc"
    assert_no_error();
    assert_true(columns == 2 && field[1][1] == 2 * test_rank && field[8][2] == 43 + 2 * test_rank);
}

static void writing_blocks(void **state) {
    (void)state;
    plait_context *context = test_context;
    int64_t first = 2 * (int64_t)test_rank, columns = 2;
    double field[8 + 2][6 + 2] = {[8] = {-1, test_rank, test_rank}};
#include "blocks.2.inc"
    assert_no_error();
}

static void writing(void **state) {
    (void)state;
    plait_context *context = test_context;
    int steps = 2;
    int64_t count[] = {test_rank, 1};
    double positions[2][6] = {{1, 2, 3, 4, 5, 6}, {test_rank, 0, 0}};
#include "writing.1.inc"
    assert_no_error();
}

static void types(void **state) {
    (void)state;
    plait_context *context = test_context;
    plait_table *table = NULL;
    plait_selection *selection = NULL;
    plait_writer *writer = NULL;
    assert_ok(plait_table_open(context, 1, (const char *[]){"records.h5"}, &table));
    assert_ok(plait_selection_parse(context, "5:15", &selection));
    assert_ok(plait_writer_create(context, "chosen.h5", NULL, &writer));
#include "types.1.inc"
    assert_ok(plait_writer_commit(writer));
#include "types.2.inc"
#include "types.3.inc"
    assert_no_error();
    plait_writer_destroy(writer);
    plait_selection_destroy(selection);
    plait_table_destroy(table);
}

static void spikes(void **state) {
    (void)state;
    plait_context *context = test_context;
    int64_t count = test_rank;
    double times[] = {0.5, 0.25};
    uint64_t ids[] = {(uint64_t)test_rank, 7};
#include "sonata.2.inc"
}

#include "files.1.inc"

static void files(void **state) {
    (void)state;
    plait_context *context = test_context;
    double field[3][4] = {[1] = {-1, 2 * test_rank, 2 * test_rank + 1, -1}};
    assert_ok(save(context, (int64_t[]){test_size, 2}, (int64_t[]){test_rank, 0}, (int64_t[]){1, 2}, &field[0][0]));
}

static void exchange_and_reply(void **state) {
    (void)state;
    plait_context *context = test_context;
    int64_t count = 2;
    int owners[] = {test_size - 1, 0};
    long keys[] = {10 + test_rank, 20 + test_rank}, answers[2] = {0};
#include "exchange.1.inc"
    assert_memory_equal(answers, keys, sizeof keys);
    free(asked);
}

static void forests(void **state) {
    (void)state;
    plait_context *context = test_context;
    int rank = test_rank, ranks = test_size;
#include "forests.1.inc"
    assert_memory_equal(cells, ((double[]){2, 2, 1, 1, 2, 2}), sizeof cells);
    cells[4] = 7;
    assert_ok(plait_forest_create(context, 6, 2, owners, indices, positions, &ghosts));
#include "forests.2.inc"
    assert_true(inner == 2 && cells[0] == 7);
    plait_forest_destroy(ghosts);
}

static void compute(int block) {
    assert_in_range(block, 0, 2);
}

static void exchange_with_the_next_rank(void **state) {
    (void)state;
    plait_context *context = test_context;
    int next = (test_rank + 1) % test_size, last = (test_rank + test_size - 1) % test_size, blocks = 3;
    plait_plan *plan = NULL;
    assert_ok(plait_plan_create(context, 1, &next, &plan));
#include "exchange.4.inc"
    assert_no_error();

    plait_plan *words = plan;
    const char *text = "abcdefgh";
    int64_t lengths[] = {test_rank + 1}, received_lengths[1];
#include "exchange.2.inc"
    assert_int_equal(received_lengths[0], last + 1);
    assert_memory_equal(received, text, last + 1);
    free(received);
    plait_plan_destroy(letters);

    int send[] = {test_rank}, receive[] = {-1};
#include "exchange.3.inc"
    assert_int_equal(receive[0], last);
    plait_plan_destroy(plan);
}

static void keys(void **state) {
    (void)state;
    plait_context *context = test_context;
    plait_table *table = NULL;
    float energies[240];
    assert_ok(plait_table_open(context, 1, (const char *[]){"keyed.h5"}, &table));
#include "keys.1.inc"
    assert_no_error();
    int64_t share = 240 / test_size;
    assert_int_equal(plait_selection_row_count(rows), share);
    assert_int_equal((int64_t)energies[0], test_rank * share);
    plait_selection_destroy(rows);
    plait_split_destroy(split);
    plait_table_destroy(table);
}

static void lime_field(void **state) {
    (void)state;
    plait_context *context = test_context;
    int64_t lt = test_size, lz = 1, ly = 1, lx = 1;
    MPI_Comm cartesian;
    MPI_Cart_create(MPI_COMM_WORLD, 4, (int[]){test_size, 1, 1, 1}, (int[4]){0}, 0, &cartesian);
    double links[72] = {0.1, test_rank};
#include "lime.1.inc"
    assert_no_error();
    assert_true(links[0] == (double)0.1F && links[1] == test_rank);
    MPI_Comm_free(&cartesian);
}

static void probing(void **state) {
    (void)state;
    plait_context *context = test_context;
#include "probe.1.inc"
    assert_no_error();
}

static void sonata(void **state) {
    (void)state;
    plait_context *context = test_context;
    const char *path = "edges.h5";
    plait_table *table = NULL;
    plait_population *population = NULL;
    plait_selection *cells = NULL, *edges = NULL;
    int64_t cell_count = 1, my_cells[] = {test_rank}, sources[4];
    float delays[4];
#include "sonata.1.inc"
    assert_no_error();
    for (int i = 0; i < 4; i++)
        assert_true(sources[i] == (4 * test_rank + i) % 7 && delays[i] == (4 * test_rank + i) / 2.0);
    plait_selection_destroy(cells);
    plait_selection_destroy(edges);
    plait_population_destroy(population);
    plait_table_destroy(table);
}

static void part(plait_channel *channel, plait_layout *layout) {
    plait_layout_destroy(layout);
    assert_int_equal(plait_channel_close(channel), PLAIT_OK);
    plait_channel_destroy(channel);
}

static void client(plait_context *context) {
    plait_channel *channel = NULL;
    plait_layout *layout = NULL;
    int64_t count = 2;
    int owners[2];
    double points[] = {0.9, 0.5, 0.1, 0.5}, temperature[] = {300, 400}, released[2] = {0};
#include "coupling.1.inc"
    assert_memory_equal(released, temperature, sizeof released);
    part(channel, layout);
}

static void server(plait_context *context) {
    plait_channel *channel = NULL;
    plait_layout *layout = NULL;
    plait_partition *partition = NULL;
    assert_ok(plait_partition_create_cuts(context, 2, 2, (double[]){0, 0.5}, (int[]){0, 1}, &partition));
#include "coupling.2.inc"
    assert_true(values[0] == (test_rank ? 300 : 400));
    free(values);
    part(channel, layout);
    plait_partition_destroy(partition);
}

static void coupling(void **state) {
    (void)state;
    MPI_Comm own;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank < 2, 0, &own);
    plait_context *context = NULL;
    assert_ok(plait_context_create(own, NULL, &context));
    (test_rank < 2 ? server : client)(context);
    plait_context_destroy(context);
    MPI_Comm_free(&own);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables),
        cmocka_unit_test(reading_blocks),
        cmocka_unit_test(writing_blocks),
        cmocka_unit_test(writing),
        cmocka_unit_test(types),
        cmocka_unit_test(spikes),
        cmocka_unit_test(files),
        cmocka_unit_test(exchange_and_reply),
        cmocka_unit_test(exchange_with_the_next_rank),
        cmocka_unit_test(forests),
        cmocka_unit_test(keys),
        cmocka_unit_test(lime_field),
        cmocka_unit_test(probing),
        cmocka_unit_test(sonata),
        cmocka_unit_test(coupling),
    };
    return RUN_MPI_TESTS(tests);
}
