/* Filling and searching the index of a master's tuples. */
#include "key/index.h"

#include <inttypes.h>

static const int64_t MOST_EVENTS = UINT32_MAX;

enum {
    NEAR_EVENTS = 4, /* that are tried before the hash */
    MOST_SLOTS_PER_EVENT = 4,
    PREFETCHED_EVENTS = 16
};

void pl_key_refuse_repeat(const pl_key_file *file, const pl_key_group *master, const int64_t *tuple, int64_t row,
                          int64_t other_row) {
    char text[PL_TUPLE_TEXT_SIZE];
    pl_key_refuse(file, PLAIT_ERROR_DATA, pl_key_last_column(master)->path,
                  "the key %s is repeated, in rows %" PRId64 " and %" PRId64
                  "; --key must name columns that tell the whole file's rows apart",
                  pl_tuple_text(&master->tuple, tuple, text), pl_min(row, other_row), pl_max(row, other_row));
}

plait_status pl_key_refuse_absent(const pl_key_file *file, const pl_key_group *master, const pl_key_group *group,
                                  const int64_t *tuple, int64_t row) {
    char text[PL_TUPLE_TEXT_SIZE];
    return pl_key_refuse(file, PLAIT_ERROR_DATA, pl_key_last_column(group)->path,
                         "the key %s in row %" PRId64 " is not in the master group %s",
                         pl_tuple_text(&group->tuple, tuple, text), row, master->path);
}

bool pl_key_index_fits(const pl_key_group *master, int64_t memory) {
    size_t event_size = (size_t)master->tuple.width * sizeof(int64_t) + MOST_SLOTS_PER_EVENT * sizeof(uint32_t);
    return pl_key_group_rows(master) <= pl_min(memory / (int64_t)event_size, MOST_EVENTS);
}

void pl_key_index_create(const pl_key_file *file, const pl_key_group *master, pl_key_index *out) {
    *out = (pl_key_index){file, master, .width = master->tuple.width, .events = pl_key_group_rows(master)};
    if (out->events > MOST_EVENTS) {
        pl_key_refuse(file, PLAIT_ERROR_LIMIT, master->path,
                      "has more than %" PRId64 " events; `plait key add` can give the output its key", MOST_EVENTS);
        return;
    }
    int64_t slot_count = 1;
    while (slot_count < 2 * out->events)
        slot_count *= 2;
    out->mask = (uint64_t)slot_count - 1;
    out->slots = pl_allocate_zeroed(file->context, slot_count, sizeof *out->slots);
    out->tuples = pl_allocate(file->context, out->events * out->width, sizeof *out->tuples);
}

void pl_key_index_destroy(pl_key_index *index) {
    free(index->tuples);
    free(index->slots);
}

static int64_t *tuple_of(const pl_key_index *index, int64_t event) {
    return index->tuples + event * index->width;
}

static uint64_t first_slot(const pl_key_index *index, const int64_t *tuple) {
    return pl_tuple_hash(tuple, index->width) & index->mask;
}

/* The slot that holds the tuple, or else the free one where it belongs. */
static uint32_t *find_slot(const pl_key_index *index, const int64_t *tuple) {
    uint64_t at = first_slot(index, tuple);
    while (index->slots[at] && pl_tuple_compare(tuple_of(index, index->slots[at] - 1), tuple, index->width))
        at = (at + 1) & index->mask;
    return &index->slots[at];
}

void pl_key_index_add(pl_key_index *index, const pl_tuples *tuples, pl_range rows) {
    for (int64_t event = rows.start; event < rows.end; event++)
        pl_tuples_get(tuples, event - rows.start, tuple_of(index, event));
    for (int64_t event = rows.start; event < rows.end; event++) {
        if (event + PREFETCHED_EVENTS < rows.end)
            __builtin_prefetch(&index->slots[first_slot(index, tuple_of(index, event + PREFETCHED_EVENTS))]);
        uint32_t *slot = find_slot(index, tuple_of(index, event));
        if (*slot) {
            pl_key_refuse_repeat(index->file, index->master, tuple_of(index, event), *slot - 1, event);
            return;
        }
        *slot = (uint32_t)event + 1;
    }
}

/* -1 if the tuple is absent. */
static int64_t find_event(const pl_key_index *index, const int64_t *tuple, int64_t last) {
    for (int64_t near = last; near < pl_min(last + NEAR_EVENTS, index->events); near++)
        if (!pl_tuple_compare(tuple_of(index, near), tuple, index->width))
            return near;
    return (int64_t)*find_slot(index, tuple) - 1;
}

plait_status pl_key_index_match(const pl_key_index *index, const pl_key_group *group, const pl_tuples *tuples,
                                pl_range rows, int64_t *events) {
    int64_t tuple[PL_MOST_KEY_VALUES] = {0}, event = 0;
    for (int64_t at = 0; at < pl_length(rows); at++) {
        pl_tuples_get(tuples, at, tuple);
        event = find_event(index, tuple, event);
        if (event < 0 || pl_tuple_differs_in_sign(&group->tuple, &index->master->tuple, tuple))
            return pl_key_refuse_absent(index->file, index->master, group, tuple, rows.start + at);
        events[at] = event;
    }
    return PLAIT_OK;
}
