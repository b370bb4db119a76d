/* Usage: fault_sweep JOB posix|mpiio TRIES SHIFT  Runs a job on in0.h5 to in2.h5 again and again, with one allocation,
 * read, write or sync failing on one rank. For each kind and rank it fails about TRIES evenly spaced calls, the last
 * of them SHIFT from the end; or with TRIES 0, every call.
 *
 * Every distinct output that a run leaves is kept as kept-CRC.h5, for an independent reader to judge. */
#include "faults.h"
#include "mpi_test.h"

#include <dirent.h>
#include <hdf5.h>
#include <libdeflate.h>
#include <plait.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct job {
    const char *name;
    plait_status (*run)(void);
    bool writes;
} job;

static const char OUTPUT[] = "out/out.h5", OLD[] = "precious";
static const char *const INPUTS[] = {"in0.h5", "in1.h5", "in2.h5"};
static const job *chosen;
static int64_t tries, shift, failed_runs;
static plait_options context_options = {.size = sizeof context_options, .threads = 1, .memory = 1 << 20};
static plait_context *context;
static plait_selection *picked;
static plait_concat_options options = {.size = sizeof options, .replace = 1};
static const char *const *const KEY = LIST("/spill/run", "/spill/evt"), *const *const SORT_BY = LIST("/spill/run");
static const char *const *const ONCE = LIST("/mask"), *const *const STACK = LIST("/heat");
static const char *const *const OFFSETS = LIST("/ends"), *const *const REBASE = LIST("/parent=/plain");
static const char *const *const SUMMED = LIST("events"), *const *const TABLE = LIST("/hits", "/words");
static const char *const *const AXIS = LIST("/wide=1"), *const *const BLOCK = LIST("/block");

static plait_concat_options with_rules(void) {
    plait_concat_options ruled = options;
    ruled.once = ONCE, ruled.stack = STACK, ruled.offsets = OFFSETS, ruled.rebase = REBASE, ruled.axis = AXIS;
    ruled.sum_attributes = SUMMED, ruled.key = KEY, ruled.key_counts = 1, ruled.sort_by = SORT_BY;
    return ruled;
}

static plait_status concat(void) {
    plait_concat_options ruled = with_rules();
    return plait_concat(context, OUTPUT, 3, INPUTS, &ruled, NULL);
}

static plait_status proven(void) {
    plait_concat_options ruled = with_rules();
    ruled.verify = 1;
    return plait_concat(context, OUTPUT, 3, INPUTS, &ruled, NULL);
}

static plait_status verify(void) {
    plait_concat_options ruled = with_rules();
    return plait_verify(context, "joined.h5", 3, INPUTS, &ruled, NULL);
}

static plait_status extract(void) {
    plait_concat_options some = options;
    some.include = TABLE;
    return plait_extract(context, OUTPUT, 3, INPUTS, picked, &some, NULL);
}

static plait_status tiles(void) {
    plait_concat_options placed = options;
    placed.include = BLOCK, placed.tile_offset = "corner";
    return plait_concat(context, OUTPUT, 3, INPUTS, &placed, NULL);
}

static plait_status order(void) {
    int64_t found[3];
    plait_status status = plait_concat_order(context, 3, INPUTS, SORT_BY, found);
    assert_true(status || (found[0] == 2 && found[1] == 1 && found[2] == 0));
    return status;
}

static plait_status check_and_split(void) {
    plait_table *table = NULL;
    plait_split *split = NULL;
    plait_selection *rows = NULL;
    plait_split_options balanced = {.size = sizeof balanced, .balance = "hits"};
    plait_status status = plait_table_open(context, 1, LIST("joined.h5"), &table);
    status = status ? status : plait_key_check(table, NULL, NULL);
    status = status ? status : plait_split_create(table, &balanced, &split);
    status = status ? status : plait_split_select(split, "hits", &rows);
    assert_int_equal(rows == NULL, status != PLAIT_OK);
    plait_selection_destroy(rows);
    plait_split_destroy(split);
    plait_table_destroy(table);
    return status;
}

static plait_status probe(void) {
    plait_probe *made = NULL;
    plait_status status =
        plait_probe_create(context, "out", &(plait_probe_options){sizeof(plait_probe_options), 1}, &made);
    assert_int_equal(made == NULL, status != PLAIT_OK);
    plait_probe_destroy(made);
    return status;
}

static plait_status renew_context(void) {
    plait_context_destroy(context);
    return plait_context_create(MPI_COMM_WORLD, &context_options, &context);
}

static const job JOBS[] = {
    {"concat", concat, true},          {"extract", extract, true},       {"verify", verify, false},
    {"order", order, false},           {"keys", check_and_split, false}, {"probe", probe, false},
    {"context", renew_context, false}, {"tiles", tiles, true},           {"proven", proven, true}};

static int count_entries(const char *folder) {
    DIR *listing = opendir(folder);
    int count = 0;
    while (listing && readdir(listing))
        count++;
    return listing && !closedir(listing) ? count - 2 : -1;
}

static void put_old_output(void) {
    FILE *file = fopen(OUTPUT, "w");
    assert_true(file && fputs(OLD, file) >= 0 && !fclose(file));
}

/* Only a failure to sync the folder, which is the last step, may leave the new output. */
static void judge_output(plait_status status, fault_kind kind) {
    static char bytes[1 << 22];
    assert_int_equal(count_entries("out"), 1);
    FILE *file = fopen(OUTPUT, "rb");
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    assert_true(file && !fclose(file) && size < sizeof bytes);
    bool replaced = size != strlen(OLD) || memcmp(bytes, OLD, size) != 0;
    if (!status || kind != FAULT_SYNC)
        assert_int_equal(replaced, chosen->writes && !status);
    if (!replaced)
        return;
    char name[32];
    (void)snprintf(name, sizeof name, "kept-%08x.h5", libdeflate_crc32(0, bytes, size));
    assert_int_equal(rename(OUTPUT, name), 0);
    put_old_output();
}

/* Returns how many calls of that kind the victim made. */
static int64_t try_fault(fault_kind kind, int victim, int64_t at, fault_action action) {
    if (test_rank == victim)
        fault_set(kind, at, action);
    plait_status status = chosen->run();
    int64_t calls = test_rank == victim ? fault_clear() : 0;
    const char *message = plait_context_error(context);
    int64_t ending = (int64_t)libdeflate_crc32(status, message, strlen(message)), seen[] = {calls, ending, -ending};
    MPI_Allreduce(MPI_IN_PLACE, seen, 3, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    plait_status cause = kind == FAULT_ALLOCATION ? PLAIT_ERROR_MEMORY : PLAIT_ERROR_IO;
    if (seen[1] != -seen[2] || (status && (status != cause || !*message || !at || seen[0] < at))) {
        print_error("call %d of kind %d on rank %d: rank %d got %d: %s\n", (int)at, kind, victim, test_rank, status,
                    message);
        fail();
    }
    failed_runs += status != PLAIT_OK;
    if (test_rank == 0)
        judge_output(status, kind);
    return seen[0];
}

static void sweep(fault_kind kind, int victim) {
    options.no_sync = kind != FAULT_SYNC;
    int64_t calls = try_fault(kind, victim, 0, FAULT_FAIL), stride = tries ? 1 + calls / tries : 1;
    int descriptors = count_entries("/proc/self/fd");
    for (int64_t at = calls - shift; at > 0 && shift < stride; at -= stride) {
        try_fault(kind, victim, at, FAULT_FAIL);
        /* A single failed write may be got round, and cleaning up must need no memory. */
        if (kind == FAULT_WRITE || (kind == FAULT_ALLOCATION && at % 8 == 1))
            try_fault(kind, victim, at, FAULT_PERSIST);
    }
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL & ~H5F_OBJ_DATATYPE), 0);
    printf("calls %d %d %d\n", kind, victim, (int)calls);
}

static void every_rank_fails_alike_and_nothing_is_left(void **state) {
    (void)state;
    assert_int_equal(renew_context(), PLAIT_OK);
    assert_int_equal(plait_selection_parse(context, "40:70,0:3,7", &picked), PLAIT_OK);
    if (test_rank == 0) {
        assert_int_equal(mkdir("out", 0700), 0);
        put_old_output();
    }
    plait_concat_options ruled = with_rules();
    if (plait_concat(context, "joined.h5", 3, INPUTS, &ruled, NULL))
        fail_msg("%s", plait_context_error(context));
    for (int kind = FAULT_ALLOCATION; kind <= FAULT_SYNC; kind *= 2)
        for (int victim = 0; victim < test_size && (kind <= FAULT_READ || chosen->writes || chosen->run == probe);
             victim++)
            sweep((fault_kind)kind, victim);
    assert_true(failed_runs > 0);
    try_fault(FAULT_READ, 0, 0, FAULT_FAIL); /* the context still works */
    plait_selection_destroy(picked);
    plait_context_destroy(context);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_rank_fails_alike_and_nothing_is_left)};
    for (size_t at = 0; argc == 5 && at < sizeof JOBS / sizeof *JOBS; at++)
        if (!strcmp(argv[1], JOBS[at].name))
            chosen = &JOBS[at];
    if (!chosen)
        return 2;
    context_options.io = strcmp(argv[2], "mpiio") ? PLAIT_IO_POSIX : PLAIT_IO_MPIIO;
    tries = strtoll(argv[3], NULL, 10);
    shift = strtoll(argv[4], NULL, 10);
    return RUN_MPI_TESTS(tests);
}
