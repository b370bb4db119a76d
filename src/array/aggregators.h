/* How the part of a file that a collective transfer touches is shared out among aggregator ranks. */
#ifndef PL_ARRAY_AGGREGATORS_H
#define PL_ARRAY_AGGREGATORS_H

#include "array/transfer.h"

/* Equal on all ranks, but for `held`. An element belongs where its first byte lies. */
typedef struct pl_shares {
    int count, ranks;
    pl_range positions;          /* all that any rank wants lies in here */
    int64_t origin, stored_size; /* where position 0 is, counted from the start of the first share; an element's size */
    int64_t size, window_size;   /* bytes in a share, and in the part of it that one round moves */
    pl_pattern held;             /* a part of this rank's share that an errand moves, in a buffer of its own */
} pl_shares;

/* Collective, with no agreement. The count is 0 if the ranks do better to move their own elements directly. */
plait_status pl_shares_plan(const pl_passage *passage, const pl_pattern *pattern, pl_shares *out);

/* Allocates `held`: the end of the share for a write, and its start for a read. */
plait_status pl_shares_hold(const pl_passage *passage, int64_t element_size, pl_shares *shares);

/* Ranks rise with their shares. A rank with none has share -1. */
int pl_share_rank(const pl_shares *shares, int share);
int pl_share_of_rank(const pl_shares *shares, int rank);

int pl_share_at(const pl_shares *shares, int64_t position);
int64_t pl_round_at(const pl_shares *shares, int64_t position);
/* The positions of one share in a range of rounds, which may reach past the last. */
pl_range pl_share_positions(const pl_shares *shares, int share, pl_range rounds);

/* Collective; agrees first and last. Fills `held` in place of writing it, or takes it as read. */
plait_status pl_move_by_shares(const pl_passage *passage, const pl_pattern *pattern, const pl_shares *shares);

#endif
