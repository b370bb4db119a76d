/* Fails each allocation and read of a SONATA job in turn, on one rank. All ranks must end alike, and rightly if well.
 */
#include "../table/h5_samples.h"
#include "faults.h"

#include <limits.h>
#include <plait/sonata.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    NODES = 6,
    PER_NODE = 512,
    EDGES = NODES * PER_NODE
};

static char path[PATH_MAX];
static const char *const labels[] = {"even", "odd"};

static void write_edges(void) {
    static int64_t rows[EDGES], targets[EDGES], parities[EDGES];
    int64_t nodes[NODES][2], ranges[NODES][2];
    for (int64_t row = 0; row < EDGES; row++) {
        int64_t node = targets[row] = row / PER_NODE;
        rows[row] = row;
        parities[row] = row % 2;
        nodes[node][0] = node, nodes[node][1] = node + 1;
        ranges[node][0] = node * PER_NODE, ranges[node][1] = row + 1;
    }
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), number = H5T_NATIVE_INT64;
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, H5T_VARIABLE);
    H5Dclose(put_dataset(file, "edges/e/source_node_id", number, EDGES, 1, 1000, targets));
    H5Dclose(put_dataset(file, "edges/e/target_node_id", number, EDGES, 1, 0, targets));
    H5Dclose(put_dataset(file, "edges/e/0/row", number, EDGES, 1, 0, rows));
    H5Dclose(put_dataset(file, "edges/e/0/parity", number, EDGES, 1, 0, parities));
    H5Dclose(put_dataset(file, "edges/e/0/@library/parity", text, 2, 1, 0, labels));
    H5Dclose(put_dataset(file, "edges/e/indices/target_to_source/node_id_to_ranges", number, NODES, 2, 0, nodes));
    H5Dclose(put_dataset(file, "edges/e/indices/target_to_source/range_to_edge_id", number, NODES, 2, 0, ranges));
    H5Tclose(text);
    H5Fclose(file);
}

static plait_status read_and_check(plait_population *population, const plait_selection *edges) {
    static int64_t rows[EDGES];
    static const char *parities[EDGES];
    plait_population_request requests[] = {{sizeof *requests, "row", PLAIT_TYPE_INT64, rows, NULL},
                                           {sizeof *requests, "parity", PLAIT_TYPE_STRING, parities, NULL}};
    memset(rows, 0, sizeof rows);
    plait_status status = plait_population_read(population, edges, 2, requests);
    assert_int_equal(plait_selection_row_count(edges), EDGES / test_size);
    for (int64_t i = 0; !status && i < EDGES / test_size; i++) {
        assert_int_equal(rows[i], (i / PER_NODE * test_size + test_rank) * PER_NODE + i % PER_NODE);
        assert_string_equal(parities[i], labels[i % 2]);
    }
    return status;
}

static plait_status run_job(const plait_selection *nodes) {
    plait_table *table = NULL;
    plait_population *population = NULL;
    plait_selection *edges = NULL;
    plait_status status = plait_table_open(test_context, 1, (const char *[]){path}, &table);
    status = status ? status : plait_population_open(table, PLAIT_POPULATION_EDGES, NULL, &population);
    status = status ? status : plait_population_connecting(population, nodes, nodes, &edges);
    if (!status && (status = read_and_check(population, edges))) {
        /* The fault has struck, and the table must still work. */
        assert_ok(read_and_check(population, edges));
    }
    plait_selection_destroy(edges);
    plait_population_destroy(population);
    plait_table_destroy(table);
    return status;
}

static void strike_each(fault_kind kind, fault_action action, int victim) {
    int64_t ids[NODES], failures = 0;
    for (int i = 0; i < NODES / test_size; i++)
        ids[i] = i * test_size + test_rank;
    plait_selection *nodes = NULL;
    assert_ok(plait_selection_create_rows(test_context, NODES / test_size, ids, &nodes));
    for (int64_t at = 1, struck = true; struck; at++) {
        fault_set(kind, test_rank == victim ? at : 0, action);
        int status = (int)run_job(nodes);
        int64_t outcome[] = {fault_clear() >= at && test_rank == victim, status, -status};
        MPI_Allreduce(MPI_IN_PLACE, outcome, 3, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
        assert_int_equal(outcome[1], -outcome[2]);
        struck = outcome[0];
        assert_true(struck || status == PLAIT_OK);
        failures += status != PLAIT_OK;
    }
    assert_int_equal(failures > 0, action == FAULT_FAIL);
    plait_selection_destroy(nodes);
}

static void every_fault_is_agreed(void **state) {
    (void)state;
    (void)snprintf(path, sizeof path, "%s/edges.h5", test_folder);
    if (test_rank == 0)
        write_edges();
    MPI_Barrier(MPI_COMM_WORLD);
    for (int victim = 0; victim < 2; victim++) {
        strike_each(FAULT_ALLOCATION, FAULT_FAIL, victim);
        strike_each(FAULT_READ, FAULT_FAIL, victim);
        strike_each(FAULT_READ, FAULT_SHORT, victim);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_fault_is_agreed)};
    return RUN_MPI_TESTS(tests);
}
