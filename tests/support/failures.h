/* For a test of failures that is one file, linked with --wrap for malloc, calloc and realloc. */
#ifndef TEST_FAILURES_H
#define TEST_FAILURES_H

#include "mpi_test.h"

#include <string.h>

#define assert_fails(call, status, text)                                                                               \
    do {                                                                                                               \
        assert_int_equal(call, status);                                                                                \
        assert_non_null(strstr(plait_context_error(test_context), text));                                              \
    } while (0)

/* The linker sends plait's allocations here; the one at which the count reaches zero fails. */
static int64_t allocations_left = -1;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size) {
    return allocations_left-- ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return allocations_left-- ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size) {
    return allocations_left-- ? __real_realloc(memory, size) : NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

#endif
