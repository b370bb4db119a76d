/* Messages of any length to any ranks, written one after another and then sent together. */
#ifndef PL_EXCHANGE_MAIL_H
#define PL_EXCHANGE_MAIL_H

#include "core/memory.h"

/* Starts zeroed. A message is put in `outgoing`, and then addressed. */
typedef struct pl_mail {
    pl_buffer outgoing, received;
    int64_t addressed;
    PL_LIST(int) destinations;
    PL_LIST(int64_t) sizes;
} pl_mail;

/* Addresses what has been put since the last call. */
void pl_mail_address(plait_context *context, pl_mail *mail, int rank);

/* Collective; agrees first and last. Empties `outgoing`, and replaces `received` by the messages for this rank. */
plait_status pl_mail_send(plait_context *context, pl_mail *mail);

static inline pl_cursor pl_mail_cursor(const pl_mail *mail) {
    return (pl_cursor){.at = mail->received.items, .left = mail->received.count};
}

/* Frees everything; the mail can be used again. */
void pl_mail_clear(pl_mail *mail);

#endif
