/* What the tests of the file layer share: a context for each back end, and plain ways to make and judge files. */
#ifndef FILE_TEST_SUPPORT_H
#define FILE_TEST_SUPPORT_H

#include "mpi_test.h"

#include <limits.h>
#include <stdbool.h>

/* Runs `test` in an empty working folder for each back end, with test_context set to it and a 1 MiB budget.
 * On MPI-IO, more than two ranks act as if they were on several nodes. */
void on_both_back_ends(void (*test)(void));

/* Seeded bytes, to be freed. */
unsigned char *noise(uint64_t seed, int64_t size);

/* Collective. */
void barrier(void);
void broadcast(int root, void *bytes, int size);
void put_file(const char *path, const void *bytes, int64_t size);
void empty_folder(void);
void assert_file(const char *path, const void *bytes, int64_t size);
/* Counts hidden files too. */
void assert_entries(int count);

bool file_holds(const char *path, const void *bytes, int64_t size);
/* Checks the status, and that test_context's message contains `words`. */
void assert_fails(plait_status got, plait_status wanted, const char *words);

#endif
