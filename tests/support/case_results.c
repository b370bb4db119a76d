/* Notes which cmocka tests reach their end: one that skips jumps out instead. */
#include "case_results.h"

#include "mpi_test.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TESTS = 256
};

static const struct CMUnitTest *given;
static bool ended[MOST_TESTS];
static size_t started;

static void run_next(void **state) {
    size_t test = started++;
    given[test].test_func(state);
    ended[test] = true;
}

static bool write_results(const char *folder, size_t count) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/cmocka-XXXXXX.xml", folder);
    int descriptor = mkstemps(path, strlen(".xml"));
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file) {
        perror(path);
        return false;
    }
    fputs("<testsuite>\n", file);
    for (size_t test = 0; test < count; test++)
        fprintf(file, "<testcase classname=\"%s\" name=\"%s\">%s</testcase>\n", program_invocation_short_name,
                given[test].name, ended[test] ? "" : "<skipped/>");
    fputs("</testsuite>\n", file);
    return fclose(file) == 0;
}

int run_and_record_cases(const struct CMUnitTest *tests, size_t count, const char *folder) {
    static struct CMUnitTest noting[MOST_TESTS];
    assert_in_range(count, 1, MOST_TESTS);
    given = tests;
    for (size_t test = 0; test < count; test++) {
        noting[test] = tests[test];
        noting[test].test_func = run_next;
    }
    int failures = _cmocka_run_group_tests("plait", noting, count, NULL, NULL);
    return failures || (folder && !write_results(folder, count));
}
