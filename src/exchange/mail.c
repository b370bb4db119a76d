/* Messages as batches of bytes in a plan that is used once. */
#include "exchange/mail.h"

#include "exchange/plan.h"

void pl_mail_address(plait_context *context, pl_mail *mail, int rank) {
    int64_t size = mail->outgoing.count - mail->addressed, count = mail->sizes.count;
    mail->addressed = mail->outgoing.count;
    if (count && mail->destinations.items[count - 1] == rank)
        mail->sizes.items[count - 1] += size;
    else if (PL_PUSH(context, &mail->destinations, rank))
        PL_PUSH(context, &mail->sizes, size);
}

plait_status pl_mail_send(plait_context *context, pl_mail *mail) {
    plait_status status = pl_route(context, pl_ok(context) ? mail->sizes.count : 0, mail->destinations.items,
                                   mail->sizes.items, 1, mail->outgoing.items, &mail->received, NULL);
    mail->outgoing.count = mail->addressed = mail->destinations.count = mail->sizes.count = 0;
    return status;
}

void pl_mail_clear(pl_mail *mail) {
    free(mail->outgoing.items);
    free(mail->received.items);
    free(mail->destinations.items);
    free(mail->sizes.items);
    *mail = (pl_mail){0};
}
