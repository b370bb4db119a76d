/* plait against redev's protocol written out by hand on ADIOS2's BP4, by one rank that poses as a program of two ranks.
 * plait has the other two. */
#include "programs.h"

#include <adios2_c.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

static program self;
static adios2_adios *adios;
static adios2_io *writing, *reading;
static adios2_engine *writer, *reader;

static void start(int test, bool plait_serves) {
    static char folder[PATH_MAX];
    self = plait_serves ? program_start(2, 1, 0) : program_start(1, 2, 0);
    (void)snprintf(folder, sizeof folder, "%s/%d", test_folder, test);
    (void)mkdir(folder, 0700);
    self.options.folder = folder;
    self.options.redev = 1;
}

static adios2_engine *open_stream(const char *direction, adios2_mode mode, adios2_io **io) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/old_%s.bp", self.options.folder, direction);
    *io = adios2_declare_io(adios, direction);
    adios2_set_engine(*io, "BP4");
    adios2_set_parameters(*io, "OpenTimeoutSecs=60,BeginStepPollingFrequencySecs=0.002");
    adios2_engine *engine = adios2_open(*io, path, mode);
    assert_non_null(engine);
    return engine;
}

static void pose(void) {
    adios = adios2_init_serial();
    writer = open_stream(self.side.server ? "s2c" : "c2s", adios2_mode_write, &writing);
    reader = open_stream(self.side.server ? "c2s" : "s2c", adios2_mode_read, &reading);
}

static void stop_posing(void) {
    adios2_close(writer);
    adios2_close(reader);
    adios2_finalize(adios);
}

static void begin(adios2_engine *engine) {
    adios2_step_status status = adios2_step_status_other_error;
    adios2_begin_step(engine, engine == reader ? adios2_step_mode_read : adios2_step_mode_append, 60, &status);
    assert_int_equal(status, adios2_step_status_ok);
}

static void next(adios2_engine *engine) {
    adios2_end_step(engine);
    begin(engine);
}

typedef enum form {
    VALUE,
    LOCAL,
    GLOBAL
} form;

static void put(const char *name, adios2_type type, form kind, size_t count, const void *values) {
    adios2_variable *variable =
        adios2_define_variable(writing, name, type, kind != VALUE, kind == GLOBAL ? &count : NULL,
                               kind == GLOBAL ? &(size_t){0} : NULL, &count, adios2_constant_dims_true);
    assert_int_equal(adios2_put(writer, variable, values, adios2_mode_sync), adios2_error_none);
}

static void assert_holds(const char *name, adios2_type type, form kind, size_t count, const void *expected) {
    adios2_variable *variable = adios2_inquire_variable(reading, name);
    assert_non_null(variable);
    adios2_type found = adios2_type_unknown;
    size_t size = 0;
    if (kind == LOCAL)
        adios2_set_block_selection(variable, 0);
    adios2_variable_type(&found, variable);
    adios2_selection_size(&size, variable);
    assert_true(found == type && size == count);
    int64_t values[16];
    assert_int_equal(adios2_get(reader, variable, values, adios2_mode_sync), adios2_error_none);
    assert_memory_equal(values, expected, count * (type == adios2_type_int32_t ? 4 : 8));
}

/* An older server states no dimensions. A field without items has only its layout. */
static void pose_as_server(void) {
    pose();
    begin(writer);
    put("redev partition type", adios2_type_uint64_t, VALUE, 1, &(uint64_t){1});
    next(writer);
    put("redev git hash", adios2_type_string, VALUE, 1, "0123abc");
    next(writer);
    put("rcb partition ranks", adios2_type_int32_t, LOCAL, 4, (int32_t[]){0, 1, 1, 0});
    put("rcb partition cuts", adios2_type_double, LOCAL, 4, (double[]){0, .5, .75, .25});
    next(writer);
    put("redev server communicator size", adios2_type_int32_t, VALUE, 1, &(int32_t){2});
    next(writer);
    put("x", adios2_type_double, GLOBAL, 5, (double[]){1, 2, 3, 4, 5});
    put("x_offsets", adios2_type_int64_t, GLOBAL, 3, (int64_t[]){0, 3, 5});
    put("x_srcRanks", adios2_type_int64_t, GLOBAL, 4, (int64_t[]){0, 0, 1, 0});
    put("none_offsets", adios2_type_int64_t, GLOBAL, 3, (int64_t[]){0, 0, 0});
    put("none_srcRanks", adios2_type_int64_t, GLOBAL, 4, (int64_t[]){0, 0, 0, 0});
    next(writer);
    put("bad", adios2_type_double, GLOBAL, 2, (double[]){1, 2});
    put("bad_offsets", adios2_type_int64_t, GLOBAL, 3, (int64_t[]){0, 1, 2});
    put("bad_srcRanks", adios2_type_int64_t, GLOBAL, 4, (int64_t[]){0, 0, 0, 7});
    adios2_end_step(writer);
    begin(reader);
    assert_holds("redev client communicator size", adios2_type_int32_t, VALUE, 1, &(int32_t){2});
    adios2_end_step(reader);
    stop_posing();
}

static void run_client(void) {
    must(&self.side,
         plait_channel_open_client(self.side.context, "old", MPI_COMM_NULL, &self.options, &self.side.channel));
    plait_channel *channel = self.side.channel;
    int owners[3];
    must(&self.side, plait_partition_locate_points(plait_channel_partition(channel), 2, 3,
                                                   (double[]){.1, .9, .5, .25, .6, .1}, owners));
    assert_memory_equal(owners, ((int[]){1, 0, 1}), sizeof owners);
    plait_layout *layout = NULL, *empty = NULL;
    double values[3] = {0}, expected[2][3] = {{1, 2, 3}, {4, 5, 0}};
    int64_t counts[2] = {0}, expected_counts[2][2] = {{1, 2}, {2, 0}};
    must(&self.side, plait_channel_begin_receive(channel));
    must(&self.side, plait_layout_open(channel, "x", &layout));
    must(&self.side, plait_layout_open(channel, "none", &empty));
    must(&self.side, plait_channel_receive(channel, "x", PLAIT_TYPE_FLOAT64, layout, values));
    must(&self.side, plait_channel_receive(channel, "none", PLAIT_TYPE_INT8, empty, NULL));
    must(&self.side, plait_channel_end_phase(channel));
    plait_layout_peers(layout, NULL, counts);
    assert_memory_equal(values, expected[self.side.rank], sizeof values);
    assert_memory_equal(counts, expected_counts[self.side.rank], sizeof counts);
    assert_fails(&self, plait_channel_begin_receive(channel), PLAIT_ERROR_FORMAT, "layout of 'bad' is out of order");
    plait_layout_destroy(layout);
    plait_layout_destroy(empty);
    assert_int_equal(program_close(&self), PLAIT_ERROR_FORMAT);
}

static void plait_is_the_client(void **state) {
    (void)state;
    start(0, false);
    if (self.side.server)
        pose_as_server();
    else
        run_client();
    rest();
    assert_fails(&self, program_open(&self, "old"), PLAIT_ERROR_EXISTS, ".bp is left from an earlier run");
    program_finish(&self);
}

static void pose_as_client(void) {
    pose();
    begin(writer);
    put("redev client communicator size", adios2_type_int32_t, VALUE, 1, &(int32_t){2});
    adios2_end_step(writer);
    begin(reader);
    assert_holds("redev partition type", adios2_type_uint64_t, VALUE, 1, &(uint64_t){0});
    next(reader);
    assert_null(adios2_inquire_variable(reading, "redev git hash"));
    next(reader);
    assert_holds("class partition ents and ranks", adios2_type_int32_t, LOCAL, 6, (int32_t[]){0, 0, 0, 1, 10, 1});
    next(reader);
    assert_holds("redev server communicator size", adios2_type_int32_t, VALUE, 1, &(int32_t){2});
    next(reader);
    assert_holds("x", adios2_type_int64_t, GLOBAL, 6, (int64_t[]){1, 11, 0, 2, 10, 12});
    assert_holds("x_offsets", adios2_type_int64_t, GLOBAL, 3, (int64_t[]){0, 2, 6});
    assert_holds("x_srcRanks", adios2_type_int64_t, GLOBAL, 4, (int64_t[]){0, 0, 1, 2});
    adios2_end_step(reader);
    stop_posing();
}

static void plait_is_the_server(void **state) {
    (void)state;
    start(1, true);
    if (self.side.server) {
        int64_t first = 10 * (int64_t)self.side.rank, values[] = {first, first + 1, first + 2};
        plait_layout *layout = NULL;
        must(&self.side, side_open(&self.side, "old", MPI_COMM_NULL, PLAIT_PARTITION_CLASSES, &self.options));
        must(&self.side, plait_layout_create(self.side.channel, 3, (int[]){1, 0, 1}, &layout));
        must(&self.side, plait_channel_begin_send(self.side.channel));
        must(&self.side, plait_channel_send(self.side.channel, "x", PLAIT_TYPE_INT64, layout, values));
        must(&self.side, plait_channel_end_phase(self.side.channel));
        plait_layout_destroy(layout);
        must(&self.side, program_close(&self));
    } else {
        pose_as_client();
    }
    program_finish(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(plait_is_the_client), cmocka_unit_test(plait_is_the_server)};
    return RUN_MPI_TESTS(tests);
}
