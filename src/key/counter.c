/* Writing out the totals of a window of events. */
#include "key/counter.h"

#include <inttypes.h>

enum {
    MOST_PAIRS = 1 << 16
};

pl_event_counter pl_event_counter_create(plait_context *context, int64_t window, pl_pair_writer *write, void *state) {
    pl_event_counter counter = {{0, window}, .most_pairs = pl_min(window, MOST_PAIRS), .write = write, .state = state};
    counter.totals = pl_allocate_zeroed(context, window, sizeof *counter.totals);
    counter.pairs = pl_allocate(context, 2 * counter.most_pairs, sizeof *counter.pairs);
    return counter;
}

void pl_event_counter_destroy(pl_event_counter *counter) {
    free(counter->totals);
    free(counter->pairs);
}

void pl_event_counter_flush(pl_event_counter *counter, int64_t next_event) {
    int64_t length = pl_length(counter->window);
    for (int64_t at = 0; at < length;) {
        int64_t count = 0;
        for (; at < length && count < counter->most_pairs; at++) {
            if (!counter->totals[at])
                continue;
            counter->pairs[2 * count] = counter->window.start + at;
            counter->pairs[2 * count + 1] = counter->totals[at];
            counter->totals[at] = 0;
            count++;
        }
        if (count)
            counter->write(counter->state, counter->pairs, count);
    }
    counter->window = (pl_range){next_event, next_event + length};
}

bool pl_key_require_count(const pl_key_file *file, const char *dataset, int64_t row, int64_t count, int64_t most) {
    if (count >= 0 && count <= most)
        return true;
    pl_key_refuse(file, PLAIT_ERROR_DATA, dataset, "row %" PRId64 " has the impossible count %" PRId64, row, count);
    return false;
}
