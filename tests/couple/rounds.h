/* One side of a coupled run whose every value is checked against a serial model. */
#ifndef ROUNDS_H
#define ROUNDS_H

#include <plait/couple.h>
#include <stdbool.h>

typedef struct side {
    plait_context *context;
    plait_channel *channel;
    int rank, size;
    bool server;
    plait_transport transport;
} side;

#define must(self, call)                                                                                               \
    do {                                                                                                               \
        if ((call) != PLAIT_OK)                                                                                        \
            fail_msg("%s: %s", #call, plait_context_error((self)->context));                                           \
    } while (0)

plait_transport transport_named(const char *name);

/* Opens the channel. The server's partition is of the given kind, and the client checks what it gets. */
plait_status side_open(side *self, const char *name, MPI_Comm launch, plait_partition_kind kind,
                       const plait_channel_options *options);

/* Round `number`: one side sends fields of every type along a seeded layout, twice, and the other replies. */
void side_round(side *self, int number);

#endif
