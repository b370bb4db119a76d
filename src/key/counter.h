/* Counting the rows of each event, to make the pairs of NAME.seq_cnt.
 *
 * There is a total for each event of a window. Inside it events may come in any order, and one past its end moves it
 * on. So a window of the whole master takes any rows, and a window of one event takes sorted rows. */
#ifndef PL_KEY_COUNTER_H
#define PL_KEY_COUNTER_H

#include "key/groups.h"

typedef void pl_pair_writer(void *state, const int64_t *pairs, int64_t count);

typedef struct pl_event_counter {
    pl_range window;
    int64_t *totals;
    int64_t *pairs, most_pairs; /* room for what is written at once */
    pl_pair_writer *write;
    void *state;
} pl_event_counter;

/* Unless this fails, add rows and then flush. Call pl_event_counter_destroy whatever happens. */
pl_event_counter pl_event_counter_create(plait_context *context, int64_t window, pl_pair_writer *write, void *state);
void pl_event_counter_destroy(pl_event_counter *counter);

/* Writes the window's events that have rows, and starts a new one at `next_event`. */
void pl_event_counter_flush(pl_event_counter *counter, int64_t next_event);

static inline void pl_event_counter_add(pl_event_counter *counter, int64_t event, int64_t rows) {
    if (event >= counter->window.end)
        pl_event_counter_flush(counter, event);
    counter->totals[event - counter->window.start] += rows;
}

/* Fails unless the count in a row of a stored NAME.seq_cnt is from 0 to `most`. */
bool pl_key_require_count(const pl_key_file *file, const char *dataset, int64_t row, int64_t count, int64_t most);

#endif
