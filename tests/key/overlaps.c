/* Two writers never race for a byte of an update: one cedes it, or the update fails and changes nothing. */
#include "file/update.h"
#include "h5/write/batch.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum {
    OLD_SIZE = 100000,
    NEW_SIZE = 150000
};

static pl_output *start_update(const unsigned char *old) {
    pl_output *output = NULL;
    put_file("file", old, OLD_SIZE);
    pl_enter(test_context, "test");
    assert_ok(pl_output_update(test_context, "file", &(pl_output_options){.no_sync = true}, &output));
    pl_output_set_size(output, NEW_SIZE);
    return output;
}

static void assert_undone(pl_output *output, const unsigned char *old, const char *words) {
    assert_fails(pl_output_commit(output), PLAIT_ERROR_DATA, words);
    pl_output_destroy(output);
    assert_file("file", old, OLD_SIZE);
    assert_entries(1);
}

static void patches_of_two_ranks_overlap(void) {
    unsigned char *old = noise(0, OLD_SIZE), *changed = noise(1, OLD_SIZE);
    pl_output *output = start_update(old);
    if (test_rank == 0)
        assert_ok(pl_output_write(output, 10, 70001, changed));
    if (test_rank == test_size - 1)
        assert_ok(pl_output_write(output, 70010, 5, changed));
    assert_undone(output, old, "two ranks would both change byte 70010");
    free(old);
    free(changed);
}

/* Rank 0 fills the whole file, and then hands seeded parts of it to the ranks in turn. */
static void ceded_bytes_are_the_next_writers(void) {
    unsigned char *old = noise(0, OLD_SIZE), *model = noise(1, NEW_SIZE), *data = noise(2, NEW_SIZE);
    pl_output *output = start_update(old);
    pl_batch batch = {.context = test_context, .output = output};
    if (test_rank == 0)
        pl_batch_write(&batch, 0, NEW_SIZE, model);
    uint64_t seed = 3;
    for (int64_t turn = 0, at = 0; at < NEW_SIZE; turn++) {
        int64_t size = pl_min(1 + test_random(&seed, turn % 8 ? 900 : 40000), NEW_SIZE - at);
        if (test_rank == 0)
            pl_batch_cede(&batch, (pl_range){at, at + size});
        barrier();
        if (turn % test_size == test_rank)
            assert_ok(pl_output_write(output, at, size, data + at));
        memcpy(model + at, data + at, (size_t)size);
        at += size + test_random(&seed, 3) * 100;
    }
    pl_batch_flush(&batch);
    assert_ok(pl_output_commit(output));
    pl_batch_clear(&batch);
    pl_output_destroy(output);
    assert_file("file", model, NEW_SIZE);
    free(old);
    free(model);
    free(data);
}

static void ceded_bytes_are_used_again(void) {
    unsigned char *old = noise(0, OLD_SIZE);
    for (int turn = 0; turn < 4; turn++) {
        int64_t start = turn % 2 ? OLD_SIZE + 500 : 500;
        pl_output *output = start_update(old);
        pl_batch batch = {.context = test_context, .output = output};
        if (test_rank == 0) {
            pl_batch_cede(&batch, (pl_range){start + 200, start + 300});
            pl_batch_cede(&batch, (pl_range){start, start + 100});
            pl_batch_write(&batch, start + 100, 100, old);
            assert_ok(pl_status(test_context));
            if (turn < 2)
                pl_batch_write(&batch, start + 299, 2, old);
            else
                pl_batch_cede(&batch, (pl_range){start - 1, start + 1});
        }
        pl_batch_clear(&batch);
        assert_undone(output, old, "twice");
    }
    free(old);
}

static void test_overlaps(void **state) {
    (void)state;
    on_both_back_ends(patches_of_two_ranks_overlap);
    on_both_back_ends(ceded_bytes_are_the_next_writers);
    on_both_back_ends(ceded_bytes_are_used_again);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_overlaps)};
    return RUN_MPI_TESTS(tests);
}
