/* Coupling: two MPI programs, with their own rank counts and decompositions, exchange fields step after step.
 *
 * A server opens one named channel for each client. The two then take turns in phases: one sends named, typed fields
 * and the other receives all of them. A field travels along a layout, which has an end in each program:
 *
 *     client                                               server
 *     plait_layout_create(channel, n, owners, &layout);
 *     plait_channel_begin_send(channel);                   plait_channel_begin_receive(channel);
 *                                                          plait_layout_open(channel, "heat", &layout);
 *     plait_channel_send(channel, "heat", type,            plait_channel_receive(channel, "heat", type,
 *                        layout, values);                                        layout, values);
 *     plait_channel_end_phase(channel);                    plait_channel_end_phase(channel);
 *
 * Either end may send: what the server now sends along its `layout` lands where the client's items came from.
 *
 * "Collective" here means over the program's own context; ranks outside it make no call. Messages are read from that
 * context. A wrong call (PLAIT_ERROR_ARGUMENT, or PLAIT_ERROR_UNSUPPORTED from plait_channel_send) changes nothing.
 * A peer that disagrees or closes early (PLAIT_ERROR_MISMATCH), stays silent (PLAIT_ERROR_TIMEOUT) or is lost
 * (PLAIT_ERROR_IO or PLAIT_ERROR_MPI) ends the channel: later calls repeat the failure. The context and its other
 * channels go on working, unless it was the program's own ranks that timed out. */
#ifndef PLAIT_COUPLE_H
#define PLAIT_COUPLE_H

#include <plait/partition.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_channel plait_channel;
typedef struct plait_layout plait_layout;

/* All but MPI need a build with ADIOS2 and speak redev's protocol, which has no partition of blocks, and in which a
 * field keeps the type and the counts between ranks that it was first sent with. */
typedef enum plait_transport {
    PLAIT_TRANSPORT_MPI = 0,
    PLAIT_TRANSPORT_BP4 = 1,
    PLAIT_TRANSPORT_BP5 = 2,
    PLAIT_TRANSPORT_SST = 3
} plait_transport;

/* All must match among a program's ranks. */
typedef struct plait_channel_options {
    size_t size;
    double timeout;            /* seconds that one call waits for the peer; default 600; may be INFINITY */
    const char *folder;        /* for contact files and streams, shared by both programs; default "." */
    const char *parameters;    /* for the ADIOS2 engine, as "Key=Value,Key=Value" */
    int64_t server_rank;       /* for a client in one launch: the rank in `launch` of the server's rank 0 */
    plait_transport transport; /* the same in both programs */
    int redev;                 /* nonzero if the peer is a redev program; needs BP4 or SST */
} plait_channel_options;

/* Not collective. Whether this build has the transport. */
PLAIT_API int plait_transport_available(plait_transport transport);

/* Collective; `name` must match. Wait for the other program to open the channel of that name, which has 1 to 200 bytes
 * and no '/'. The server's partition is copied. `options` may be NULL. After a failure `*out` is NULL.
 *
 * On the MPI transport, `launch` is a communicator that holds both programs, usually MPI_COMM_WORLD. Only their first
 * ranks use it, only in this call, and with tags 32700 to 32703. With MPI_COMM_NULL, the programs are separate launches
 * that meet through a contact file. Other transports ignore `launch`. */
PLAIT_API plait_status plait_channel_open_server(plait_context *context, const char *name, MPI_Comm launch,
                                                 const plait_partition *partition, const plait_channel_options *options,
                                                 plait_channel **out);
PLAIT_API plait_status plait_channel_open_client(plait_context *context, const char *name, MPI_Comm launch,
                                                 const plait_channel_options *options, plait_channel **out);

/* Not collective. The server's partition. It belongs to the channel. */
PLAIT_API const plait_partition *plait_channel_partition(const plait_channel *channel);

/* Not collective. How many ranks the other program has. */
PLAIT_API int plait_channel_peer_ranks(const plait_channel *channel);

/* Collective. Begins a phase in which this program sends. */
PLAIT_API plait_status plait_channel_begin_send(plait_channel *channel);

/* Collective; `field`, `type` and `layout` must match. Adds a field to the phase. Its name has 1 to 200 bytes, and its
 * type is numeric. `values` holds plait_layout_count(layout) items, and must stay unchanged until the phase ends. */
PLAIT_API plait_status plait_channel_send(plait_channel *channel, const char *field, plait_type type,
                                          plait_layout *layout, const void *values);

/* Collective. Waits for the peer's next sending phase. */
PLAIT_API plait_status plait_channel_begin_receive(plait_channel *channel);

/* Collective; `field`, `type` and `layout` must match. Says where a field of this phase goes: `values` has room for
 * plait_layout_count(layout) items, and is filled when the phase ends. A field that is absent, has another type or
 * travels along another layout is PLAIT_ERROR_MISMATCH. */
PLAIT_API plait_status plait_channel_receive(plait_channel *channel, const char *field, plait_type type,
                                             plait_layout *layout, void *values);

/* Collective. Moves the phase's fields. One that was sent and not received is PLAIT_ERROR_MISMATCH.
 * On the MPI transport a sender waits here for the receiver, and shares its failure. On the others it does not wait,
 * and learns of a failure when it next receives or closes. After a timeout here MPI may still use the fields' values,
 * so keep them allocated. */
PLAIT_API plait_status plait_channel_end_phase(plait_channel *channel);

/* Collective. Waits for the peer to close too, and disconnects. Call it after a failure as well, which it returns. */
PLAIT_API plait_status plait_channel_close(plait_channel *channel);

/* Not collective. Destroy the channel's layouts first. A channel that was not closed is abandoned: the peer times out,
 * and what only a collective call could release is kept until the program ends. */
PLAIT_API void plait_channel_destroy(plait_channel *channel);

/* Collective, at any time, and without the peer. Item i goes to rank destinations[i] of the other program, or nowhere
 * if that is negative; a reply leaves such an item untouched. The array is copied. After a failure `*out` is NULL. */
PLAIT_API plait_status plait_layout_create(plait_channel *channel, int64_t count, const int *destinations,
                                           plait_layout **out);

/* The same for items in batches: the next counts[i] items go to destinations[i]. Any order and repeats are fine. */
PLAIT_API plait_status plait_layout_create_batches(plait_channel *channel, int64_t batch_count, const int *destinations,
                                                   const int64_t *counts, plait_layout **out);

/* Collective, in a receiving phase; `field` must match. This program's end of the layout that the field arrives along.
 * Its items are ordered by the peer's rank, and within one rank as they were sent. It serves for as long as the peer
 * uses that layout; if the peer changes layouts, open it anew in each phase, which is cheap. Destroy each one opened.
 * It is not for replies: receive those with the layout that this program created. */
PLAIT_API plait_status plait_layout_open(plait_channel *channel, const char *field, plait_layout **out);

/* Not collective. Items at this rank's end. */
PLAIT_API int64_t plait_layout_count(const plait_layout *layout);

/* Not collective. With how many of the peer's ranks this rank shares items. */
PLAIT_API int plait_layout_peer_count(const plait_layout *layout);

/* Not collective. Writes those ranks, ascending, and how many items each shares. Either array may be NULL. */
PLAIT_API void plait_layout_peers(const plait_layout *layout, int *ranks, int64_t *counts);

/* Not collective. A phase that uses the layout keeps it until it ends. */
PLAIT_API void plait_layout_destroy(plait_layout *layout);

#ifdef __cplusplus
}
#endif
#endif
