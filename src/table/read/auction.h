/* Choosing one reader for each part of a dataset that any rank wants. */
#ifndef PL_TABLE_READ_AUCTION_H
#define PL_TABLE_READ_AUCTION_H

#include "exchange/mail.h"

typedef struct pl_bid {
    int64_t part, amount; /* how much of it this rank wants */
    int reader;           /* first the part's broker, which all ranks must work out alike */
} pl_bid;

/* Collective; agrees first. A broker hands a part to a rank that wants most of what is wanted of it, so a rank that
 * reads its own block is sent nothing. Otherwise it reads the part itself, which spreads the decoding evenly. */
plait_status pl_choose_readers(plait_context *context, pl_mail *mail, int64_t count, pl_bid *bids);

#endif
