/* The rule that keeps a table's columns in step: where one has rows, the others must not be missing.
 *
 * A gap is a run of inputs that lack a column. If a sibling has rows there, the column's later rows would be paired
 * with the wrong rows of that sibling. HDF5 does not say which datasets make up a table, so the caller does. */
#ifndef PL_DATASET_GAPS_H
#define PL_DATASET_GAPS_H

#include "dataset/catalog.h"

/* Another column of the same table, and an input in which it has rows. */
typedef struct pl_sibling {
    const char *path; /* NULL if there is none */
    int64_t input;
} pl_sibling;

typedef struct pl_gap_rule {
    pl_range inputs; /* to check, among those that this rank has read */
    pl_sibling (*find_sibling)(void *state, pl_range gap);
    void *state;
    const char *advice; /* ends the refusal */
} pl_gap_rule;

/* Not collective: a refusal waits for the next agreement. A column that has no values at all passes. */
void pl_check_gaps(const pl_catalog *catalog, const pl_entry *column, const pl_gap_rule *rule);

/* The first run of `inputs` that is outside, or inside, a list of ascending ranges. It is empty if there is none. */
pl_range pl_first_outside(const pl_ranges *list, pl_range inputs);
pl_range pl_first_inside(const pl_ranges *list, pl_range inputs);

static inline bool pl_ranges_contain(const pl_ranges *list, int64_t input) {
    return pl_length(pl_first_inside(list, (pl_range){input, input + 1})) > 0;
}

#endif
