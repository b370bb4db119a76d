/* File domains: the part of a file that a collective transfer touches, divided among aggregator ranks. */
#ifndef PL_ARRAY_DOMAINS_H
#define PL_ARRAY_DOMAINS_H

#include "array/independent.h"

/* Equal on all ranks, but for `deferred`. An element belongs where its first byte lies. */
typedef struct pl_domains {
    int count, ranks;
    pl_range positions; /* all that any rank wants lies in here */
    int64_t origin,
        stored_size;           /* where position 0 is, counted from the start of the first domain; an element's size */
    int64_t size, window_size; /* bytes in a domain, and in the part of it that one round moves */
    pl_view deferred;          /* a part of this rank's domain that the I/O thread moves, in a buffer of its own */
} pl_domains;

/* Collective, with no agreement. The count is 0 if the ranks do better to move their own elements independently. */
plait_status pl_domains_plan(const pl_array_io *io, const pl_view *view, pl_domains *out);

/* Allocates `deferred`: the end of the domain for a write, and its start for a read. */
plait_status pl_domains_defer(const pl_array_io *io, int64_t element_size, pl_domains *domains);

/* Ranks rise with their domains. A rank with none has domain -1. */
int pl_domain_rank(const pl_domains *domains, int domain);
int pl_domain_of_rank(const pl_domains *domains, int rank);

int pl_domain_at(const pl_domains *domains, int64_t position);
int64_t pl_round_at(const pl_domains *domains, int64_t position);
/* The positions of one domain in a range of rounds, which may reach past the last. */
pl_range pl_domain_positions(const pl_domains *domains, int domain, pl_range rounds);

/* Collective; agrees first and last. Fills `deferred` in place of writing it, or takes it as read. */
plait_status pl_move_collectively(const pl_array_io *io, const pl_view *view, const pl_domains *domains);

#endif
