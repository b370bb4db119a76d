/* How two programs make sure that the other is there, before they enter a call that has no timeout. */
#ifndef PL_COUPLE_MEET_H
#define PL_COUPLE_MEET_H

#include "couple/channel.h"

enum {
    PL_TAG_ASK = 32700,
    PL_TAG_ANSWER,
    PL_TAG_CONFIRM,
    PL_TAG_JOIN
};

/* Collective over both programs. Meets the peer, and returns an intercommunicator, or MPI_COMM_NULL on failure. */
MPI_Comm pl_join(plait_channel *channel, MPI_Comm launch);

/* Rank 0 of each program calls one of the next two. Either both succeed or neither does, even if one is just giving up.
 */

/* By messages within one launch. Returns the rank in `launch` of the peer's rank 0. */
int pl_meet_in_launch(plait_channel *channel, MPI_Comm launch);

/* By a contact file, which passes one line of text from the server's `port` to the client's. */
void pl_meet_by_file(plait_channel *channel, char port[MPI_MAX_PORT_NAME]);

#endif
