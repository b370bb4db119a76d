/* Deciding which rank reads which rows, and telling it who wants them.
 *
 * A dataset's rows are divided into cells, the least that is read: one chunk's rows, or a few pages where there are no
 * chunks. Up to 64 cells make a section, and each section has one reader. A rank's claim on a section lists the runs of
 * it that the rank wants. Datasets that are divided alike have the same grid, and share a routing. */
#ifndef PL_TABLE_READ_ROUTING_H
#define PL_TABLE_READ_ROUTING_H

#include "exchange/mail.h"
#include "table/reader.h"

enum {
    PL_SECTIONS_IN_STRIPE = 4 /* adjoining sections that are dealt to one rank */
};

/* Rows of one section, and where they start among the rows that their claimant gets. */
typedef struct pl_claimed_run {
    int64_t row, count, position;
} pl_claimed_run;

typedef struct pl_claim {
    int64_t section;
    int64_t rank, number; /* the claimant, and this claim's place among its own */
    int64_t rows;
    uint64_t cells; /* bit i: cell i is wanted */
    int64_t run_count;
    const pl_claimed_run *runs;
    int64_t next_run, next_row; /* how far its delivery has come; both 0 before and after */
    int64_t slice_rows;         /* those that the current slice sends */
    char *parcel;               /* while its rows are read straight into one */
} pl_claim;

/* Steps through the next rows of a claim. */
typedef struct pl_walk {
    const pl_claimed_run *run;
    int64_t skipped, left;
} pl_walk;

static inline pl_walk pl_start_walk(const pl_claim *claim, int64_t rows) {
    return (pl_walk){claim->runs + claim->next_run, claim->next_row, rows};
}

static inline pl_claimed_run pl_step(pl_walk *w) {
    pl_claimed_run part = {w->run->row + w->skipped, pl_min(w->run->count - w->skipped, w->left),
                           w->run->position + w->skipped};
    w->left -= part.count;
    w->skipped += part.count;
    if (w->skipped == w->run->count) {
        w->run++;
        w->skipped = 0;
    }
    return part;
}

/* A run of one of the claims in `served`, and its first row's place: on this rank, or else in the claim's parcel. */
typedef struct pl_target {
    int64_t row, count, claim, place;
} pl_target;

/* A section that this rank reads, less the unwanted cells at its ends. */
typedef struct pl_section {
    int64_t file, file_start; /* the file, and the table's row at which it starts */
    pl_range rows;            /* of the table */
    int64_t cell_rows;
    uint64_t cells;
    pl_range claims;  /* in `served` */
    pl_range targets; /* by row; empty unless long runs cover it exactly once */
    int64_t position; /* if only this rank wants it, and as one whole run: that run's; else -1 */
    bool is_own;      /* only this rank wants it, and most of its rows */
    int64_t buffered; /* its first row's place in the round's buffer; 0 starts a round */
} pl_section;

typedef struct pl_routing {
    int64_t *grid;
    int64_t largest_section; /* in rows, on any rank */
    PL_LIST(pl_claimed_run) runs;
    PL_LIST(pl_claim) asked, served; /* by this rank; both by section */
    PL_LIST(pl_section) sections;
    PL_LIST(pl_target) targets;
    pl_mail mail; /* holds the other claimants' runs */
} pl_routing;

/* A grid is a list of numbers: the rows that a section should have, and then a pair for each file. */
enum {
    PL_GRID_ROWS = 1,
    PL_GRID_CHUNK_ROWS = 2 /* 0 if not chunked */
};

static inline int64_t pl_grid_length(const plait_table *table) {
    return 1 + 2 * table->file_count;
}

/* Fills in what this rank knows of a zeroed grid. The largest of each number over all ranks completes it. */
void pl_grid_start(const plait_table *table, const pl_dataset *dataset, int64_t *grid);

/* About how many bytes of memory one value takes, with what it points to. */
int64_t pl_table_value_weight(const pl_type *type);

/* Collective, among ranks that have agreed. The table owns the result, and gives it again for the same grid until
 * pl_routing_forget. NULL on failure. The selection lies within the grid. Of its ranges only those that are `lacking`
 * are claimed, or all if that is NULL. */
pl_routing *pl_routing_get(plait_table *table, const plait_selection *selection, const bool *lacking,
                           const int64_t *grid);

/* Gives a new section its targets, if it can have any. */
void pl_list_targets(plait_context *context, pl_routing *routing, pl_section *section);

/* Every rank does this at the same point, for each must keep the same routings. */
void pl_routing_forget(plait_table *table);

#endif
