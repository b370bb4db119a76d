/* Filling and searching the index of a master's tuples. */
#include "key/index.h"

#include <inttypes.h>

static const int64_t MOST_EVENTS = UINT32_MAX;

enum {
    NEAR_EVENTS = 4, /* that are tried before any search */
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
    while (out->mask + 1 < 2 * (uint64_t)out->events)
        out->mask = 2 * out->mask + 1;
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

static inline int compare_with(const pl_key_index *index, int64_t event, const int64_t *tuple) {
    return pl_tuple_compare(tuple_of(index, event), tuple, index->width);
}

/* The slot that holds the tuple, or else the free one where it belongs. */
static uint32_t *find_slot(const pl_key_index *index, uint32_t *slots, const int64_t *tuple) {
    uint64_t at = first_slot(index, tuple);
    while (slots[at] && compare_with(index, slots[at] - 1, tuple))
        at = (at + 1) & index->mask;
    return &slots[at];
}

/* Other threads see the table only once it is complete. */
static void make_hash_table(pl_key_index *index) {
    if (index->events > MOST_EVENTS) {
        pl_key_refuse(index->file, PLAIT_ERROR_LIMIT, index->master->path,
                      "has too many events to match out of order; `plait key add` can give the output its key");
        return;
    }
    uint32_t *slots = pl_allocate_zeroed(index->file->context, (int64_t)index->mask + 1, sizeof *slots);
    for (int64_t event = 0; slots && event < index->events; event++) {
        if (event + PREFETCHED_EVENTS < index->events)
            __builtin_prefetch(&slots[first_slot(index, tuple_of(index, event + PREFETCHED_EVENTS))]);
        uint32_t *slot = find_slot(index, slots, tuple_of(index, event));
        if (*slot) {
            pl_key_refuse_repeat(index->file, index->master, tuple_of(index, event), *slot - 1, event);
            break;
        }
        *slot = (uint32_t)event + 1;
    }
    index->slots = slots;
}

static bool ascends(const pl_key_index *index) {
    for (int64_t event = 1; event < index->events; event++)
        if (compare_with(index, event - 1, tuple_of(index, event)) >= 0)
            return false;
    return true;
}

void pl_key_index_add(pl_key_index *index, const pl_tuples *tuples, pl_range rows) {
    for (int64_t event = rows.start; event < rows.end; event++)
        pl_tuples_get(tuples, event - rows.start, tuple_of(index, event));
    if (rows.end == index->events && !ascends(index))
        make_hash_table(index);
}

/* In a master that ascends, for a tuple above that of the event `below`. */
static int64_t search_ahead(const pl_key_index *index, const int64_t *tuple, int64_t below) {
    int64_t step = NEAR_EVENTS;
    for (; below + step < index->events && compare_with(index, below + step, tuple) < 0; step *= 2)
        below += step;
    int64_t event = PL_SEARCH(at, below + 1, pl_min(below + step, index->events), compare_with(index, at, tuple) >= 0);
    return event < index->events && !compare_with(index, event, tuple) ? event : -1;
}

/* -1 if the tuple is absent, or on failure. */
static int64_t find_event(pl_key_index *index, const int64_t *tuple, int64_t last) {
    for (int64_t near = last; near < pl_min(last + NEAR_EVENTS, index->events); near++)
        if (!compare_with(index, near, tuple))
            return near;
    if (!index->slots && index->events && compare_with(index, last, tuple) < 0)
        return search_ahead(index, tuple, last);
    if (!index->slots) {
#pragma omp critical
        if (!index->slots)
            make_hash_table(index);
    }
    return index->slots ? (int64_t)*find_slot(index, index->slots, tuple) - 1 : -1;
}

plait_status pl_key_index_match(pl_key_index *index, const pl_key_group *group, const pl_tuples *tuples, pl_range rows,
                                int64_t *events) {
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
