/* Any one of plait's allocations fails on one rank: no program hangs, and each program's ranks agree. Needs 4 ranks. */
#include "programs.h"

#include <stdlib.h>

static int64_t countdown; /* the allocation that brings this to 0 fails */

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap fixes these names.
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size) {
    return --countdown ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return --countdown ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size) {
    return --countdown ? __real_realloc(memory, size) : NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

static plait_status phase(plait_channel *channel, bool sending, plait_layout **layout, int64_t *values) {
    plait_status status = (sending ? plait_channel_begin_send : plait_channel_begin_receive)(channel);
    if (!status && !*layout)
        status = plait_layout_open(channel, "x", layout);
    if (!status)
        status = sending ? plait_channel_send(channel, "x", PLAIT_TYPE_INT64, *layout, values)
                         : plait_channel_receive(channel, "x", PLAIT_TYPE_INT64, *layout, values);
    return status ? status : plait_channel_end_phase(channel);
}

static plait_status there_and_back(program *self) {
    side *me = &self->side;
    plait_partition *partition = NULL;
    plait_layout *layout = NULL;
    int64_t sent[2] = {10 + me->rank, 20 + me->rank}, received[2] = {0};
    plait_status status = PLAIT_OK;
    if (me->server)
        status = plait_partition_create_bisection(me->context, 0, 1, 1, &(double){me->rank}, NULL, &partition);
    if (!status)
        status = me->server ? plait_channel_open_server(me->context, "m", MPI_COMM_WORLD, partition, &self->options,
                                                        &me->channel)
                            : plait_channel_open_client(me->context, "m", MPI_COMM_WORLD, &self->options, &me->channel);
    if (!status && !me->server)
        status = plait_layout_create(me->channel, 2, (int[]){1, 0}, &layout);
    if (!status)
        status = phase(me->channel, !me->server, &layout, me->server ? received : sent);
    if (!status)
        status = phase(me->channel, me->server, &layout, received);
    if (!status && !me->server)
        assert_memory_equal(received, sent, sizeof sent);
    plait_layout_destroy(layout);
    plait_partition_destroy(partition);
    plait_status closing = me->channel ? program_close(self) : PLAIT_OK;
    return status ? status : closing;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    program self = program_start(2, 2, 0);
    self.options.timeout = 0.3;
    for (int victim = 0; victim < test_size; victim++)
        for (int64_t nth = 1, reached = 1; reached; nth++) {
            countdown = test_rank == victim ? nth : 0;
            int statuses[4] = {0}, status = there_and_back(&self);
            reached = test_rank == victim && countdown <= 0;
            countdown = 0;
            rest();
            MPI_Allgather(&status, 1, MPI_INT, statuses, 1, MPI_INT, MPI_COMM_WORLD);
            MPI_Bcast(&reached, 1, MPI_INT64_T, victim, MPI_COMM_WORLD);
            assert_true(statuses[0] == statuses[1] && statuses[2] == statuses[3]);
            if (reached && statuses[victim] != PLAIT_ERROR_MEMORY && statuses[victim] != PLAIT_ERROR_TIMEOUT)
                fail_msg("allocation %d of rank %d gave status %d", (int)nth, victim, statuses[victim]);
        }
    program_finish(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail)};
    return RUN_MPI_TESTS(tests);
}
