/* Tells CI which cmocka tests ran. cmocka's own JUnit output would replace the one that shows where a test stopped. */
#ifndef CASE_RESULTS_H
#define CASE_RESULTS_H

#include <stddef.h>

struct CMUnitTest;

/* Runs the tests, and leaves a JUnit file in `folder` unless that is NULL. Returns nonzero if anything failed. */
int run_and_record_cases(const struct CMUnitTest *tests, size_t count, const char *folder);

#endif
