/* Usage: h5_failures FILE  Reads all of a file again and again, while each read or allocation of plait's fails in turn.
 */
#include "h5/read/reader.h"
#include "mpi_test.h"

#include <hdf5.h>
#include <string.h>

typedef struct countdown {
    int64_t left; /* the call that finds 0 here fails */
    bool fired;
} countdown;

static countdown reads = {.left = -1}, allocations = {.left = -1};
static const char *path;
static int errors_printed;

static bool is_due(countdown *calls) {
    calls->fired |= calls->left == 0;
    return calls->left-- == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
plait_status __real_pl_inputs_read(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size, void *bytes);
plait_status __wrap_pl_inputs_read(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size, void *bytes) {
    return is_due(&reads) ? pl_fail(test_context, PLAIT_ERROR_IO, "the disk failed")
                          : __real_pl_inputs_read(inputs, file, offset, size, bytes);
}

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return is_due(&allocations) ? NULL : __real_malloc(size);
}

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size) {
    return is_due(&allocations) ? NULL : __real_calloc(count, size);
}

void *__real_realloc(void *old, size_t size);
void *__wrap_realloc(void *old, size_t size) {
    return is_due(&allocations) ? NULL : __real_realloc(old, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static herr_t count_error(hid_t stack, void *count) {
    (void)stack;
    ++*(int *)count;
    return 0;
}

static void check_chunk(void *state, const pl_chunk *chunk) {
    (void)state;
    assert_true(chunk->size > 0);
}

static void read_object(void *state, const pl_object *object) {
    pl_h5_file *file = *(pl_h5_file **)state;
    if (object->kind != PL_DATASET)
        return;
    if (object->spec->layout == PL_CHUNKED)
        pl_h5_list_chunks(file, object, (pl_range){0, object->rows}, check_chunk, NULL);
    pl_box box;
    pl_spec_box(object->spec, object->rows, &box);
    pl_arena arena = {0};
    void *values = pl_arena_allocate(test_context, &arena, object->rows, (size_t)pl_spec_row_size(object->spec));
    pl_h5_read(file, object->path, &box, &arena, values);
    pl_arena_clear(&arena);
}

static plait_status read_everything(bool distrust) {
    pl_enter(test_context, "read");
    pl_inputs *inputs = NULL;
    pl_h5_reader *reader = NULL;
    pl_h5_file *file = NULL;
    if (!pl_inputs_create(test_context, &inputs) && !pl_h5_reader_create(test_context, inputs, &reader)) {
        if (distrust)
            pl_h5_reader_distrust(reader);
        if (!pl_h5_open(reader, pl_inputs_add(inputs, path), &file))
            pl_h5_walk(file, "/", &(pl_visitor){.state = (void *)&file, .attributes = true, .visit = read_object});
    }
    pl_h5_close(file);
    pl_h5_reader_destroy(reader);
    pl_inputs_destroy(inputs);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_GROUP | H5F_OBJ_DATASET | H5F_OBJ_ATTR), 0);
    return pl_status(test_context);
}

static void fail_each(countdown *calls, plait_status expected, const char *message) {
    for (int distrust = 0; distrust < 2; distrust++) {
        int64_t number = 0;
        do {
            *calls = (countdown){.left = number++};
            plait_status status = read_everything(distrust);
            assert_int_equal(status, calls->fired ? expected : PLAIT_OK);
            if (calls->fired)
                assert_non_null(strstr(plait_context_error(test_context), message));
        } while (calls->fired);
        assert_true(number > 5);
    }
    calls->left = -1;
}

static void a_failed_read_is_what_the_user_sees(void **state) {
    (void)state;
    fail_each(&reads, PLAIT_ERROR_IO, "the disk failed");
}

static void a_failed_allocation_is_what_the_user_sees(void **state) {
    (void)state;
    fail_each(&allocations, PLAIT_ERROR_MEMORY, "memory");
}

static void the_users_error_handler_is_spared_and_restored(void **state) {
    (void)state;
    H5Eset_auto2(H5E_DEFAULT, count_error, &errors_printed);
    fail_each(&reads, PLAIT_ERROR_IO, "the disk failed");
    assert_int_equal(errors_printed, 0);
    assert_true(H5Dclose(H5I_INVALID_HID) < 0);
    assert_int_equal(errors_printed, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failed_read_is_what_the_user_sees),
                                       cmocka_unit_test(a_failed_allocation_is_what_the_user_sees),
                                       cmocka_unit_test(the_users_error_handler_is_spared_and_restored)};
    path = argv[1];
    return argc == 2 ? RUN_MPI_TESTS(tests) : 2;
}
