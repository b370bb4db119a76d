/* Programs that disagree, leave or stay silent: every rank gets the same clear error. Needs 4 ranks. */
#include "couple/channel.h"
#include "programs.h"

#include <string.h>

/* What MPI may still write to after a timeout is kept on purpose. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define KEEPING_MEMORY(call) (__lsan_disable(), (call), __lsan_enable())
#else
#define KEEPING_MEMORY(call) (call)
#endif

static const double short_timeout = 0.2;

static program self;
static plait_layout *layout;
static double values[8];

static int start(void **state) {
    (void)state;
    self = program_start(2, 2, 0);
    return 0;
}

static int finish(void **state) {
    (void)state;
    program_finish(&self);
    return 0;
}

static bool over_mpi(void) {
    return self.options.transport == PLAIT_TRANSPORT_MPI;
}

static void connect(void) {
    must(&self.side, program_open(&self, "faulty"));
    layout = NULL;
    if (!self.side.server)
        must(&self.side, plait_layout_create(self.side.channel, 2, (int[]){1, 0}, &layout));
}

static plait_status disconnect(void) {
    plait_layout_destroy(layout);
    return program_close(&self);
}

static plait_status send_field(const char *name, plait_layout *along) {
    plait_status status = plait_channel_begin_send(self.side.channel);
    status = status ? status : plait_channel_send(self.side.channel, name, PLAIT_TYPE_FLOAT64, along, values);
    return status ? status : plait_channel_end_phase(self.side.channel);
}

static plait_status receive_field(const char *name, plait_type type) {
    plait_status status = plait_channel_begin_receive(self.side.channel);
    status = status || layout ? status : plait_layout_open(self.side.channel, name, &layout);
    status = status ? status : plait_channel_receive(self.side.channel, name, type, layout, values);
    return status ? status : plait_channel_end_phase(self.side.channel);
}

/* On MPI a sender fails at once; on the other transports, when it next listens. */
static plait_status send_and_listen(const char *name, plait_layout *along) {
    plait_status status = send_field(name, along);
    assert_true(over_mpi() == (status != PLAIT_OK));
    return plait_channel_begin_receive(self.side.channel);
}

static void assert_ends(plait_status status, const char *words) {
    assert_fails(&self, status, PLAIT_ERROR_MISMATCH, words);
    assert_fails(&self, plait_channel_begin_send(self.side.channel), PLAIT_ERROR_MISMATCH, "channel 'faulty': ");
    assert_fails(&self, disconnect(), PLAIT_ERROR_MISMATCH, words);
}

static void names_differ(void **state) {
    (void)state;
    connect();
    assert_ends(self.side.server ? receive_field("heat", PLAIT_TYPE_FLOAT64) : send_and_listen("flux", layout),
                "the server expects field 'heat', but the client sent 'flux'");
}

static void types_differ(void **state) {
    (void)state;
    connect();
    assert_ends(self.side.server ? receive_field("heat", PLAIT_TYPE_INT64) : send_and_listen("heat", layout),
                "the client sent field 'heat' as float64, but the server expects int64");
}

static void field_is_not_received(void **state) {
    (void)state;
    connect();
    if (self.side.server)
        must(&self.side, plait_channel_begin_receive(self.side.channel));
    assert_ends(self.side.server ? plait_channel_end_phase(self.side.channel) : send_and_listen("heat", layout),
                "the client sent field 'heat', which the server did not receive");
}

/* Only one of the server's ranks would get more than it has room for. */
static void layouts_differ(void **state) {
    (void)state;
    connect();
    must(&self.side, self.side.server ? receive_field("heat", PLAIT_TYPE_FLOAT64) : send_field("heat", layout));
    plait_layout *larger = NULL;
    must(&self.side, plait_layout_create(self.side.channel, 3, (int[]){1, 1, 0}, &larger));
    plait_status status =
        self.side.server ? receive_field("flux", PLAIT_TYPE_FLOAT64) : send_and_listen("flux", larger);
    plait_layout_destroy(larger);
    assert_ends(status, "field 'flux' along another layout");
}

static void peer_closes_early(void **state) {
    (void)state;
    connect();
    const char *words = "the client closed the channel while the server was receiving";
    if (self.side.server)
        assert_ends(receive_field("heat", PLAIT_TYPE_FLOAT64), words);
    else
        assert_fails(&self, disconnect(), PLAIT_ERROR_MISMATCH, words);

    connect();
    words = "the server closed the channel while the client was sending";
    if (self.side.server)
        assert_fails(&self, disconnect(), PLAIT_ERROR_MISMATCH, words);
    else if (over_mpi())
        assert_ends(send_field("heat", layout), words);
    else if (!send_field("heat", layout))
        assert_fails(&self, disconnect(), PLAIT_ERROR_MISMATCH, "the server closed the channel");
}

static void both_send(void **state) {
    (void)state;
    if (!over_mpi())
        return;
    connect();
    must(&self.side, plait_channel_begin_send(self.side.channel));
    assert_ends(plait_channel_end_phase(self.side.channel), "the server and the client are both sending");
}

/* Each side waits alone, and what it leaves behind does not mislead the next attempt. */
static void peer_never_comes(void **state) {
    (void)state;
    self.options.timeout = short_timeout;
    for (int waiting = 0; waiting < 2; waiting++) {
        if (self.number == waiting) {
            assert_fails(&self, program_open(&self, "faulty"), PLAIT_ERROR_TIMEOUT, "did not come within 0.2 s");
            assert_null(self.side.channel);
        }
        rest();
    }
    self.options.timeout = 60;
    connect();
    side_round(&self.side, 0);
    must(&self.side, disconnect());
}

static void wrong_calls_change_nothing(void **state) {
    (void)state;
    plait_channel *channel = NULL;
    assert_fails(&self, plait_channel_open_client(self.side.context, "a/b", MPI_COMM_WORLD, &self.options, &channel),
                 PLAIT_ERROR_ARGUMENT, "folder");
    plait_partition *wide = NULL;
    must(&self.side, plait_partition_create_blocks(self.side.context, 3, 9, &wide));
    assert_fails(&self,
                 plait_channel_open_server(self.side.context, "a", MPI_COMM_WORLD, wide, &self.options, &channel),
                 PLAIT_ERROR_ARGUMENT, "names rank 2");
    plait_partition_destroy(wide);

    connect();
    channel = self.side.channel;
    plait_layout *own = NULL;
    assert_fails(&self, plait_layout_create(channel, 1, &(int){1 + self.side.rank}, &own), PLAIT_ERROR_ARGUMENT,
                 "destination 0 of rank 1 is rank 2");
    assert_fails(&self, plait_layout_create_batches(channel, 2, (int[]){0, 0}, (int64_t[]){INT64_MAX, 1}, &own),
                 PLAIT_ERROR_LIMIT, "batch 0");
    assert_fails(&self, plait_channel_end_phase(channel), PLAIT_ERROR_ARGUMENT, "not in a phase");
    if (self.side.server) {
        must(&self.side, receive_field("heat", PLAIT_TYPE_FLOAT64));
    } else {
        assert_fails(&self, plait_channel_send(channel, "heat", PLAIT_TYPE_FLOAT64, layout, values),
                     PLAIT_ERROR_ARGUMENT, "plait_channel_begin_send");
        must(&self.side, plait_channel_begin_send(channel));
        assert_fails(&self, plait_channel_send(channel, "heat", PLAIT_TYPE_STRING, layout, values),
                     PLAIT_ERROR_ARGUMENT, "numeric");
        assert_fails(&self,
                     plait_channel_send(channel, "heat", PLAIT_TYPE_INT8, layout, self.side.rank ? NULL : values),
                     PLAIT_ERROR_ARGUMENT, "NULL on rank 1");
        assert_fails(&self, plait_channel_send(channel, self.side.rank ? "a" : "b", PLAIT_TYPE_INT8, layout, values),
                     PLAIT_ERROR_MISMATCH, "rank 1");
        must(&self.side, plait_channel_send(channel, "heat", PLAIT_TYPE_FLOAT64, layout, values));
        assert_fails(&self, plait_channel_send(channel, "heat", PLAIT_TYPE_FLOAT64, layout, values),
                     PLAIT_ERROR_ARGUMENT, "twice");
        must(&self.side, plait_channel_end_phase(channel));
    }
    must(&self.side, disconnect());
}

static void assert_refused(const char *name, plait_type type, plait_layout *along, const char *words) {
    assert_fails(&self, plait_channel_send(self.side.channel, name, type, along, values), PLAIT_ERROR_UNSUPPORTED,
                 words);
}

static void protocol_limits_are_refused(void **state) {
    (void)state;
    if (over_mpi())
        return;
    if (self.side.server)
        assert_fails(&self, side_open(&self.side, "faulty", MPI_COMM_NULL, PLAIT_PARTITION_BLOCKS, &self.options),
                     PLAIT_ERROR_UNSUPPORTED, "no partition of blocks");
    connect();
    must(&self.side, self.side.server ? receive_field("heat", PLAIT_TYPE_FLOAT64) : send_field("heat", layout));
    if (self.side.server) {
        must(&self.side, receive_field("heat", PLAIT_TYPE_FLOAT64));
    } else {
        plait_layout *other = NULL;
        must(&self.side, plait_layout_create(self.side.channel, 2, (int[]){self.side.rank, 1}, &other));
        must(&self.side, plait_channel_begin_send(self.side.channel));
        assert_refused("heat", PLAIT_TYPE_FLOAT64, other, "cannot change its layout");
        assert_refused("heat", PLAIT_TYPE_INT64, layout, "cannot change its type");
        assert_refused("heat_offsets", PLAIT_TYPE_INT64, layout, "clash");
        assert_refused("plait farewell", PLAIT_TYPE_INT64, layout, "reserves");
        must(&self.side, plait_channel_send(self.side.channel, "heat", PLAIT_TYPE_FLOAT64, layout, values));
        must(&self.side, plait_channel_end_phase(self.side.channel));
        plait_layout_destroy(other);
    }
    must(&self.side, disconnect());
}

static void transports_differ(void **state) {
    (void)state;
    if (over_mpi())
        return;
    if (self.side.server)
        self.options.transport =
            self.options.transport == PLAIT_TRANSPORT_BP4 ? PLAIT_TRANSPORT_BP5 : PLAIT_TRANSPORT_BP4;
    assert_fails(&self, program_open(&self, "faulty"), PLAIT_ERROR_MISMATCH, "transport, but the");
}

/* The client turns up only after the server has given up. */
static void time_out_in_a_phase(void) {
    connect();
    self.side.channel->options.timeout = short_timeout; /* only now, so that a slow machine can still connect */
    if (self.side.server)
        assert_fails(&self, receive_field("heat", PLAIT_TYPE_FLOAT64), PLAIT_ERROR_TIMEOUT,
                     "channel 'faulty': the client did not send a phase within 0.2 s");
    rest();
    if (self.side.server)
        assert_fails(&self, disconnect(), PLAIT_ERROR_TIMEOUT, "did not send");
    else
        assert_int_not_equal(disconnect(), PLAIT_OK);
}

static void context_outlives_a_silent_peer(void **state) {
    (void)state;
    KEEPING_MEMORY(time_out_in_a_phase());
    connect();
    side_round(&self.side, 1);
    must(&self.side, disconnect());
}

#define FAULT(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void) {
    const struct CMUnitTest tests[] = {FAULT(names_differ),
                                       FAULT(types_differ),
                                       FAULT(field_is_not_received),
                                       FAULT(layouts_differ),
                                       FAULT(peer_closes_early),
                                       FAULT(both_send),
                                       FAULT(peer_never_comes),
                                       FAULT(wrong_calls_change_nothing),
                                       FAULT(protocol_limits_are_refused),
                                       FAULT(transports_differ),
                                       FAULT(context_outlives_a_silent_peer)};
    return RUN_MPI_TESTS(tests);
}
