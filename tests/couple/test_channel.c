/* Programs that agree: every value arrives, on several rank counts and with two clients. Needs 5 ranks. */
#include "programs.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

static void assert_no_file_is_left(void) {
    char pattern[PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/*", test_folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != GLOB_NOMATCH)
        fail_msg("%s is left", found.gl_pathv[0]);
    rest();
}

static void couple(int server_ranks, int client_ranks, plait_partition_kind kind) {
    program self = program_start(server_ranks, client_ranks, 0);
    bool mpi = self.options.transport == PLAIT_TRANSPORT_MPI;
    if (self.number >= 0) {
        kind = kind == PLAIT_PARTITION_BLOCKS && !mpi ? PLAIT_PARTITION_CLASSES : kind;
        must(&self.side, side_open(&self.side, "pair", MPI_COMM_WORLD, kind, &self.options));
        assert_int_equal(plait_channel_peer_ranks(self.side.channel), self.side.server ? client_ranks : server_ranks);
        for (int round = 0; round < (mpi ? 15 : 5); round++)
            side_round(&self.side, round);
        must(&self.side, program_close(&self));
    }
    program_finish(&self);
    assert_no_file_is_left();
}

static void one_and_one_with_bystanders(void **state) {
    (void)state;
    couple(1, 1, PLAIT_PARTITION_CLASSES);
}

static void two_and_three(void **state) {
    (void)state;
    couple(2, 3, PLAIT_PARTITION_BLOCKS);
}

static void three_and_two(void **state) {
    (void)state;
    couple(3, 2, PLAIT_PARTITION_BISECTION);
}

static void two_clients(void **state) {
    (void)state;
    program self = program_start(2, 1, 2), other = self;
    must(&self.side, program_open(&self, self.number == 1 ? "core" : "edge"));
    if (self.side.server)
        must(&self.side, program_open(&other, "core"));
    for (int round = 0; round < 3; round++) {
        side_round(&self.side, round);
        if (self.side.server)
            side_round(&other.side, round);
    }
    must(&self.side, program_close(&self));
    if (self.side.server)
        must(&self.side, program_close(&other));
    program_finish(&self);
    assert_no_file_is_left();
}

/* Phases may be empty, follow each other in one direction, and carry different fields. */
static void phases_vary(void **state) {
    (void)state;
    program self = program_start(1, 2, 0);
    const char *const names[] = {"a", NULL, "cell_offsets", "a", NULL, "a"};
    plait_layout *layout = NULL;
    if (self.number >= 0)
        must(&self.side, program_open(&self, "varied"));
    plait_channel *channel = self.side.channel;
    if (self.number == 1)
        must(&self.side, plait_layout_create(channel, 1, &(int){0}, &layout));
    for (int step = 0; step < 6 && self.number >= 0; step++) {
        int32_t values[2] = {self.side.server ? -1 : 10 * step + self.side.rank, -1};
        must(&self.side, (self.side.server ? plait_channel_begin_receive : plait_channel_begin_send)(channel));
        if (!layout)
            must(&self.side, plait_layout_open(channel, "a", &layout));
        if (names[step])
            must(&self.side, self.side.server
                                 ? plait_channel_receive(channel, names[step], PLAIT_TYPE_INT32, layout, values)
                                 : plait_channel_send(channel, names[step], PLAIT_TYPE_INT32, layout, values));
        must(&self.side, plait_channel_end_phase(channel));
        if (self.side.server && names[step])
            assert_true(values[0] == 10 * step && values[1] == 10 * step + 1);
    }
    plait_layout_destroy(layout);
    if (self.number >= 0)
        must(&self.side, program_close(&self));
    program_finish(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_and_one_with_bystanders), cmocka_unit_test(two_and_three),
                                       cmocka_unit_test(three_and_two), cmocka_unit_test(two_clients),
                                       cmocka_unit_test(phases_vary)};
    return RUN_MPI_TESTS(tests);
}
