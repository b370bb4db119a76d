/* Bids go to their brokers, which answer only those whose reader is another rank. */
#include "table/read/auction.h"

#include "core/radix.h"

typedef struct offer {
    int64_t part, rank, number, amount;
} offer;

static void award_parts(plait_context *context, pl_mail *mail) {
    offer *offers = (offer *)mail->received.items;
    int64_t count = mail->received.count / (int64_t)sizeof *offers;
    if (!pl_sort_records(context, offers, count, sizeof *offers))
        return;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        const offer *largest = &offers[first];
        double total = 0;
        for (; end < count && offers[end].part == offers[first].part; end++) {
            largest = offers[end].amount > largest->amount ? &offers[end] : largest;
            total += (double)offers[end].amount;
        }
        bool handed_on = (double)largest->amount >= 0.75 * total && largest->rank != context->rank;
        for (int64_t i = first; handed_on && i < end; i++) {
            pl_put_int(context, &mail->outgoing, offers[i].number);
            pl_put_int(context, &mail->outgoing, largest->rank);
            pl_mail_address(context, mail, (int)offers[i].rank);
        }
    }
}

plait_status pl_choose_readers(plait_context *context, pl_mail *mail, int64_t count, pl_bid *bids) {
    for (int64_t i = 0; i < count && pl_ok(context); i++) {
        pl_put(context, &mail->outgoing, &(offer){bids[i].part, context->rank, i, bids[i].amount}, sizeof(offer));
        pl_mail_address(context, mail, bids[i].reader);
    }
    if (pl_mail_send(context, mail))
        return pl_status(context);
    award_parts(context, mail);
    if (pl_mail_send(context, mail))
        return pl_status(context);
    for (pl_cursor awards = pl_mail_cursor(mail); awards.left > 0;) {
        int64_t number = pl_take_int(&awards);
        bids[number].reader = (int)pl_take_int(&awards);
    }
    return PLAIT_OK;
}
