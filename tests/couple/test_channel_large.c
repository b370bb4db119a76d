/* One field of more than 2^31 items, there and back. Needs 2 ranks. */
#include "programs.h"

#include <stdlib.h>
#include <string.h>

static const int64_t count = ((int64_t)1 << 31) + 5;

static void field_passes_32_bits(void **state) {
    (void)state;
    program self = program_start(1, 1, 0);
    side *me = &self.side;
    self.options.timeout = 200;
    must(me, program_open(&self, "large"));
    plait_layout *layout = NULL;
    uint8_t *values = malloc((size_t)count);
    assert_non_null(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = me->server ? 0 : (uint8_t)(i ^ (i >> 24));
    if (!me->server)
        must(me, plait_layout_create_batches(me->channel, 1, &(int){0}, &count, &layout));
    for (int leg = 0; leg < 2; leg++) {
        bool sending = me->server == leg;
        must(me, (sending ? plait_channel_begin_send : plait_channel_begin_receive)(me->channel));
        if (!layout)
            must(me, plait_layout_open(me->channel, "bytes", &layout));
        must(me, sending ? plait_channel_send(me->channel, "bytes", PLAIT_TYPE_UINT8, layout, values)
                         : plait_channel_receive(me->channel, "bytes", PLAIT_TYPE_UINT8, layout, values));
        must(me, plait_channel_end_phase(me->channel));
        if (sending && !me->server)
            memset(values, 0, (size_t)count);
    }
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        wrong += values[i] != (uint8_t)(i ^ (i >> 24));
    assert_int_equal(wrong, 0);
    assert_int_equal(plait_layout_count(layout), count);
    free(values);
    plait_layout_destroy(layout);
    must(me, program_close(&self));
    program_finish(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(field_passes_32_bits)};
    return RUN_MPI_TESTS(tests);
}
