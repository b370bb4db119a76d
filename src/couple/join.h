/* Joining two programs in one communicator, within a launch or by connect and accept. */
#ifndef PL_COUPLE_JOIN_H
#define PL_COUPLE_JOIN_H

#include "couple/channel.h"

/* Collective over both programs. Returns an intercommunicator, or MPI_COMM_NULL on failure. */
MPI_Comm pl_join(plait_channel *channel, MPI_Comm launch);

#endif
