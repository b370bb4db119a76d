/* An index from the master's tuples to its rows.
 *
 * It is fast because rows mostly come in the master's order, so the events at and after the last hit are tried first.
 * And the master's tuples mostly ascend: then they cannot repeat, and a row further ahead is found by doubling steps.
 * The hash table is made only for a master or for rows that are out of order. */
#ifndef PL_KEY_INDEX_H
#define PL_KEY_INDEX_H

#include "key/tuples.h"

typedef struct pl_key_index {
    const pl_key_file *file;
    const pl_key_group *master;
    int width;
    int64_t events;
    int64_t *tuples; /* event by event */
    /* The hash table, or NULL. A slot holds an event plus one, or 0 where it is free. At most half are taken. */
    uint32_t *_Atomic slots;
    uint64_t mask; /* one less than their number */
} pl_key_index;

/* Whether an index of this master would take at most `memory` bytes. */
bool pl_key_index_fits(const pl_key_group *master, int64_t memory);

/* Makes room for all the master's rows. Call pl_key_index_destroy whatever happens. */
void pl_key_index_create(const pl_key_file *file, const pl_key_group *master, pl_key_index *out);
void pl_key_index_destroy(pl_key_index *index);

/* Adds the master's next `rows`, which have been read into `tuples`. With the last of them, fails on a repeat. */
void pl_key_index_add(pl_key_index *index, const pl_tuples *tuples, pl_range rows);

/* Finds the events of some of a group's `rows`, which have been read into `tuples`. Fails on one that has none.
 * Thread-safe. */
plait_status pl_key_index_match(pl_key_index *index, const pl_key_group *group, const pl_tuples *tuples, pl_range rows,
                                int64_t *events);

/* The two failures, for a match without an index. */
void pl_key_refuse_repeat(const pl_key_file *file, const pl_key_group *master, const int64_t *tuple, int64_t row,
                          int64_t other_row);
plait_status pl_key_refuse_absent(const pl_key_file *file, const pl_key_group *master, const pl_key_group *group,
                                  const int64_t *tuple, int64_t row);

#endif
