/* The default thread count, under made-up cgroups: each rank writes the two files of /proc that describe its own. */
#include "core/node.h"
#include "mpi_test.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const version_2 = "1 0 0:1 / / rw - ext4 /dev/a rw\n2 1 0:2 / v2 rw shared:4 - cgroup2 cgroup2 rw\n";

/* Works in the test's folder, and makes the folders on the way. */
static void put(const char *folder, const char *name, const char *text) {
    assert_int_equal(chdir(test_folder), 0);
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static pl_node survey(const char *cgroup, const char *mountinfo) {
    char process[32];
    (void)snprintf(process, sizeof process, "proc/%d", test_rank);
    put(process, "cgroup", cgroup);
    put(process, "mountinfo", mountinfo);
    MPI_Barrier(MPI_COMM_WORLD);
    pl_node node = pl_survey_node(test_context, process);
    MPI_Barrier(MPI_COMM_WORLD);
    return node;
}

static void the_tightest_of_nested_quotas_is_shared(void **state) {
    (void)state;
    put("v2/a", "cpu.max", "1150000 100000\n");
    put("v2/a/b", "cpu.max", "max 100000\n");
    put("v2/a/b/c", "cpu.max", "2400000 100000\n");
    assert_int_equal(survey("0::/a/b/c\n", version_2).quota, 12 / test_size);
    put("v2/a/b", "cpu.max", "20000 100000\n");
    pl_node node = survey("0::/a/b/c\n", version_2);
    assert_int_equal(node.quota, 1);
    assert_int_equal(node.threads, 1);
}

static void a_task_keeps_its_own_quota(void **state) {
    (void)state;
    char folder[32], cgroup[32];
    (void)snprintf(folder, sizeof folder, "v2/job/%d", test_rank);
    (void)snprintf(cgroup, sizeof cgroup, "0::/job/%d\n", test_rank);
    put("v2/job", "cpu.max", "3000000 100000\n");
    put(folder, "cpu.max", test_rank == 1 ? "max 100000\n" : "200000 50000\n");
    assert_int_equal(survey(cgroup, version_2).quota, test_rank == 1 ? 30 / test_size : 4);
}

static void version_1_in_a_container(void **state) {
    (void)state;
    put("v 1", "cpu.cfs_quota_us", "600000\n");
    put("v 1", "cpu.cfs_period_us", "100000\n");
    put("v 1/inner", "cpu.cfs_quota_us", "-1\n");
    put("v 1/inner", "cpu.cfs_period_us", "100000\n");
    const char *mounts = "1 0 0:1 / v2 rw - cgroup2 cgroup2 rw\n"
                         "2 0 0:2 / other rw - cgroup cgroup rw,cpuset\n"
                         "3 0 0:3 /bo other rw - cgroup cgroup rw,cpuacct,cpu\n"
                         "4 0 0:3 /box v\\0401 rw - cgroup cgroup rw,cpuacct,cpu\n";
    assert_int_equal(survey("0::/\n3:cpuset:/\n2:cpuacct,cpu:/box/inner\n", mounts).quota, 6 / test_size);
    assert_int_equal(survey("2:cpu,cpuacct:/box\n0::/\n", mounts).quota, 6 / test_size);
}

static void what_cannot_be_read_sets_no_quota(void **state) {
    (void)state;
    put("v2/broken", "cpu.max", "100000 0\n");
    put("v2/broken/more", "cpu.max", "100000");
    assert_int_equal(survey("0::/broken/more/gone\n", version_2).quota, INT_MAX);
    assert_int_equal(survey("nonsense\n", version_2).quota, INT_MAX);
    assert_int_equal(survey("0::/a\n", "1 - cgroup2\n\n - \n").quota, INT_MAX);
    pl_node node = pl_survey_node(test_context, "nowhere");
    assert_int_equal(node.ranks, test_size);
    assert_int_equal(node.threads, node.cores);
}

static void omp_num_threads_decides_if_it_is_a_count(void **state) {
    (void)state;
    const struct {
        const char *text;
        int threads;
    } cases[] = {{"1", 1}, {"37,2", 37}, {"99999999999", PL_MOST_THREADS}, {"", 0}, {"0", 0}, {"-3", 0}, {"37x", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        setenv("OMP_NUM_THREADS", cases[i].text, 1);
        pl_node node = pl_survey_node(test_context, "nowhere");
        assert_int_equal(node.threads, cases[i].threads ? cases[i].threads : node.cores);
    }
    unsetenv("OMP_NUM_THREADS");
}

int main(void) {
    unsetenv("OMP_NUM_THREADS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_of_nested_quotas_is_shared), cmocka_unit_test(a_task_keeps_its_own_quota),
        cmocka_unit_test(version_1_in_a_container), cmocka_unit_test(what_cannot_be_read_sets_no_quota),
        cmocka_unit_test(omp_num_threads_decides_if_it_is_a_count)};
    return RUN_MPI_TESTS(tests);
}
