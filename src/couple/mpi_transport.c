/* The MPI transport: `exchange` in a context that joins both programs, the server's ranks first.
 *
 * In a phase all ranks learn what each program wants; the sender's manifest of fields is broadcast, unless it repeats
 * the last; new layouts get their plans; all agree once the receiver has said where the fields go; the fields move.
 * A timeout ends only the joint context. */
#include "core/collective.h"
#include "couple/meet.h"
#include "exchange/plan.h"

#include <stdio.h>
#include <string.h>

enum {
    PROTOCOL_VERSION = 1
};

typedef enum intent {
    SEND = 1,
    RECEIVE,
    CLOSE
} intent;

/* What opens a phase, as the largest over both programs. */
enum {
    CLIENT_INTENT,
    SERVER_INTENT,
    NEW_MANIFEST,
    NEW_LAYOUTS,
    OPENING_SIZE
};

typedef struct mpi_link {
    MPI_Comm both;
    bool separate; /* launches, which have to disconnect */
    plait_context *joint;
    int peer_start;                  /* the peer's rank 0 in the joint context */
    int64_t opening[OPENING_SIZE];   /* here because MPI may write to it after a timeout */
    pl_buffer sent, received, draft; /* manifests */
    PL_LIST(plait_layout *) planned; /* the layouts that both programs know, with a reference each */
    bool sender_waits;
} mpi_link;

static plait_context *enter_joint(plait_channel *channel) {
    mpi_link *link = channel->link;
    link->joint->operation = "coupling";
    link->joint->deadline = channel->deadline;
    return link->joint;
}

/* Makes the joint context's failure and counts the program's own. `awaited` is what the peer was to do. */
static void leave_joint(plait_channel *channel, const char *awaited) {
    plait_context *context = channel->context, *joint = ((mpi_link *)channel->link)->joint;
    if (joint->status == PLAIT_ERROR_TIMEOUT)
        pl_channel_time_out(channel, awaited);
    else if (joint->status == PLAIT_ERROR_MPI)
        pl_fail(context, PLAIT_ERROR_MPI, "lost the %s: %s", pl_peer(channel), joint->message);
    else if (!pl_ok(joint))
        pl_fail(context, joint->status, "%s", joint->message);
    context->counters.messages += atomic_exchange(&joint->counters.messages, 0);
    context->counters.bytes_sent += atomic_exchange(&joint->counters.bytes_sent, 0);
    context->counters.collectives += atomic_exchange(&joint->counters.collectives, 0);
}

/* Lets the next joint agreement spread this rank's own failure. */
static void raise_in_joint(plait_channel *channel) {
    if (!pl_ok(channel->context))
        pl_fail(((mpi_link *)channel->link)->joint, pl_status(channel->context), "%s", channel->context->message);
}

static void make_joint(plait_channel *channel, mpi_link *link) {
    plait_context *context = channel->context;
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Comm_remote_size(link->both, &channel->peer_ranks);
    link->peer_start = channel->server ? context->size : 0;
    if (pl_mpi(context, MPI_Intercomm_merge(link->both, !channel->server, &merged)))
        return;
    plait_options options = {.size = sizeof options, .memory = context->options.memory, .threads = 1};
    if (plait_context_create(merged, &options, &link->joint))
        pl_fail(context, pl_status(link->joint), "%s", link->joint->message);
    MPI_Comm_free(&merged);
}

static void open_link(plait_channel *channel, MPI_Comm launch) {
    mpi_link *link = channel->link = pl_allocate_zeroed(channel->context, 1, sizeof *link);
    if (link)
        *link = (mpi_link){.both = MPI_COMM_NULL, .separate = launch == MPI_COMM_NULL};
    if (pl_agree(channel->context) || !link)
        return;
    link->both = pl_join(channel, launch);
    if (link->both != MPI_COMM_NULL)
        make_joint(channel, link);
    if (!pl_ok(channel->context))
        return;
    plait_context *joint = enter_joint(channel);
    plait_partition *partition = channel->partition;
    pl_match_int(joint, PROTOCOL_VERSION);
    pl_partition_share(joint, 0, &partition);
    if ((channel->partition = partition))
        partition->context = channel->context;
    leave_joint(channel, "finish connecting");
}

/* Returns whether the programs' intents fit together. */
static bool open_phase(plait_channel *channel, intent mine, bool new_manifest, bool new_layouts) {
    static const char *const doing[] = {"", "sending", "receiving", "closing"};
    mpi_link *link = channel->link;
    int64_t *opening = link->opening;
    opening[channel->server] = mine;
    opening[!channel->server] = 0;
    opening[NEW_MANIFEST] = new_manifest;
    opening[NEW_LAYOUTS] = new_layouts;
    if (pl_allreduce(link->joint, opening, OPENING_SIZE, MPI_MAX))
        return false;
    int64_t server = opening[SERVER_INTENT], client = opening[CLIENT_INTENT];
    if ((server == CLOSE) != (client == CLOSE))
        pl_fail(link->joint, PLAIT_ERROR_MISMATCH, "the %s closed the channel while the %s was %s",
                pl_role(server == CLOSE), pl_role(server != CLOSE), doing[server == CLOSE ? client : server]);
    else if (server == client && mine != CLOSE)
        pl_fail(link->joint, PLAIT_ERROR_MISMATCH, "the server and the client are both %s", doing[mine]);
    return pl_ok(link->joint);
}

static int64_t find_planned(const mpi_link *link, bool created, int64_t id) {
    for (int64_t i = 0; i < link->planned.count; i++)
        if (link->planned.items[i]->created == created && link->planned.items[i]->id == id)
            return i;
    return -1;
}

/* A manifest lists the layouts that the sender's user has destroyed, then -1, then the fields. */
static void write_manifest(plait_channel *channel, pl_buffer *manifest) {
    plait_context *context = channel->context;
    const mpi_link *link = channel->link;
    manifest->count = 0;
    for (int64_t i = 0; i < link->planned.count; i++)
        if (link->planned.items[i]->created && link->planned.items[i]->references == 1)
            pl_put_int(context, manifest, link->planned.items[i]->id);
    pl_put_int(context, manifest, -1);
    PL_EACH(field, channel->fields) {
        pl_put_text(context, manifest, field->name);
        pl_put_int(context, manifest, field->type);
        pl_put_int(context, manifest, field->layout->id);
        pl_put_int(context, manifest, !field->layout->created);
    }
}

static void retire_layouts(mpi_link *link, bool created, pl_cursor *manifest) {
    for (int64_t id = pl_take_int(manifest); id >= 0 && !manifest->overrun; id = pl_take_int(manifest)) {
        int64_t at = find_planned(link, created, id);
        if (at < 0)
            continue;
        plait_layout_destroy(link->planned.items[at]);
        link->planned.items[at] = link->planned.items[--link->planned.count];
    }
}

static void read_field(plait_channel *channel, pl_cursor *manifest) {
    mpi_link *link = channel->link;
    pl_field field = {0};
    (void)snprintf(field.name, sizeof field.name, "%s", pl_take_text(manifest));
    field.type = (plait_type)pl_take_int(manifest);
    int64_t id = pl_take_int(manifest);
    bool reply = pl_take_int(manifest);
    int64_t at = find_planned(link, reply, id);
    if (at >= 0)
        field.arrival = link->planned.items[at];
    else if (!reply && PL_RESERVE(channel->context, &link->planned, link->planned.count + 1))
        field.arrival = pl_layout_new(channel, false, id);
    if (at < 0 && field.arrival)
        link->planned.items[link->planned.count++] = field.arrival;
    pl_phase_add(channel, &field);
}

/* The plan takes over from the copied destinations. */
static void plan_created(mpi_link *link, plait_layout *layout) {
    for (int64_t i = 0; i < layout->batch_count; i++)
        layout->destinations[i] += layout->destinations[i] >= 0 ? link->peer_start : 0;
    if (layout->counts)
        pl_plan_create_batches(link->joint, layout->batch_count, layout->destinations, layout->counts, &layout->plan);
    else
        pl_plan_create(link->joint, layout->batch_count, layout->destinations, &layout->plan);
    free(layout->destinations);
    free(layout->counts);
    layout->destinations = NULL;
    layout->counts = NULL;
    link->planned.items[link->planned.count++] = pl_layout_keep(layout);
}

static void plan_far_end(mpi_link *link, plait_layout *layout) {
    if (pl_plan_create(link->joint, 0, NULL, &layout->plan))
        return;
    const int *sources = plait_plan_sources(layout->plan);
    const int64_t *offsets = plait_plan_source_offsets(layout->plan);
    for (int i = 0; i < plait_plan_source_count(layout->plan); i++)
        pl_layout_add_peer(layout, sources[i] - link->peer_start, offsets[i + 1] - offsets[i]);
}

/* Both programs meet the new layouts in the same order, that of the fields. */
static void make_plans(plait_channel *channel) {
    mpi_link *link = channel->link;
    raise_in_joint(channel);
    pl_agree(link->joint);
    for (int64_t i = 0; i < channel->fields.count && pl_ok(link->joint); i++) {
        const pl_field *field = &channel->fields.items[i];
        if (field->layout && !field->layout->plan)
            plan_created(link, field->layout);
        else if (field->arrival && !field->arrival->plan)
            plan_far_end(link, field->arrival);
    }
}

static void move_fields(plait_channel *channel) {
    mpi_link *link = channel->link;
    bool sending = channel->phase == PL_SENDING;
    if (pl_agree(link->joint))
        return;
    for (int64_t i = 0; i < channel->fields.count && !link->joint->ended; i++) {
        const pl_field *field = &channel->fields.items[i];
        const void *from = sending ? field->values : NULL;
        void *to = sending ? NULL : field->values;
        if (field->layout->created == sending)
            pl_exchange(field->layout->plan, plait_type_size(field->type), from, to);
        else
            pl_exchange_reverse(field->layout->plan, plait_type_size(field->type), from, to);
    }
}

/* Rank 0 writes the manifest. Returns whether it differs from the last one. */
static bool prepare_manifest(plait_channel *channel) {
    mpi_link *link = channel->link;
    if (channel->context->rank != 0)
        return false;
    write_manifest(channel, &link->draft);
    pl_buffer last = link->sent;
    link->sent = link->draft;
    link->draft = last;
    return pl_ok(channel->context) &&
           (last.count != link->sent.count || memcmp(last.items, link->sent.items, (size_t)last.count) != 0);
}

static void send_phase(plait_channel *channel) {
    mpi_link *link = channel->link;
    bool new_manifest = prepare_manifest(channel), new_layouts = false;
    PL_EACH(field, channel->fields)
        new_layouts |= !field->layout->plan;
    PL_RESERVE(channel->context, &link->planned, link->planned.count + channel->fields.count);
    /* A rank that has failed asks for a broadcast, since that agrees first. */
    plait_context *joint = enter_joint(channel);
    if (open_phase(channel, SEND, new_manifest || !pl_ok(channel->context), new_layouts) &&
        link->opening[NEW_MANIFEST]) {
        raise_in_joint(channel);
        if (!pl_broadcast_buffer(joint, channel->server ? 0 : channel->peer_ranks, &link->sent))
            retire_layouts(link, true, &(pl_cursor){.at = link->sent.items, .left = link->sent.count});
    }
    if (pl_ok(joint) && new_layouts)
        make_plans(channel);
    if (pl_ok(joint))
        move_fields(channel);
    leave_joint(channel, "receive the phase");
}

static void await_phase(plait_channel *channel) {
    mpi_link *link = channel->link;
    plait_context *joint = enter_joint(channel);
    if (open_phase(channel, RECEIVE, false, false) && link->opening[NEW_MANIFEST])
        pl_broadcast_buffer(joint, link->peer_start, &link->received);
    if (pl_ok(joint)) {
        pl_cursor manifest = {.at = link->received.items, .left = link->received.count};
        retire_layouts(link, false, &manifest);
        while (manifest.left > 0 && pl_ok(channel->context))
            read_field(channel, &manifest);
        if (link->opening[NEW_LAYOUTS])
            make_plans(channel);
    }
    link->sender_waits = pl_ok(joint);
    leave_joint(channel, "send a phase");
}

static void receive_phase(plait_channel *channel) {
    ((mpi_link *)channel->link)->sender_waits = false;
    enter_joint(channel);
    move_fields(channel);
    leave_joint(channel, "finish sending the phase");
}

/* Only a sender in mid-phase can be told. Otherwise the failure was agreed jointly, or the peer is silent. */
static void abandon_link(plait_channel *channel) {
    mpi_link *link = channel->link;
    if (!link->sender_waits)
        return;
    link->sender_waits = false;
    pl_fail(enter_joint(channel), channel->failure, "%s", channel->cause);
    pl_agree(link->joint);
}

static void release_joint(mpi_link *link) {
    for (int64_t i = 0; i < link->planned.count; i++)
        plait_layout_destroy(link->planned.items[i]);
    link->planned.count = 0;
    plait_context_destroy(link->joint);
    link->joint = NULL;
}

/* Disconnecting has no timeout, so it needs a peer that is known to be closing. The joint context stays, because the
 * user's layouts may still have plans in it. */
static void close_link(plait_channel *channel) {
    mpi_link *link = channel->link;
    if (channel->failure)
        return;
    plait_context *joint = enter_joint(channel);
    if (open_phase(channel, CLOSE, false, false) && !pl_agree(joint) && link->separate) {
        MPI_Comm_free(&joint->comm);
        pl_mpi(joint, MPI_Comm_disconnect(&link->both));
    }
    leave_joint(channel, "close the channel");
}

static void destroy_link(plait_channel *channel) {
    mpi_link *link = channel->link;
    int finished = 0;
    MPI_Finalized(&finished);
    bool abandoned = link->joint && link->joint->ended && !finished;
    release_joint(link);
    if (link->both != MPI_COMM_NULL && !finished)
        MPI_Comm_free(&link->both);
    free(link->planned.items);
    free(link->draft.items);
    /* MPI may yet complete an interrupted reduction or broadcast into the rest. */
    if (abandoned)
        return;
    free(link->sent.items);
    free(link->received.items);
    free(link);
}

const pl_transport pl_mpi_transport = {.knows_layouts = true,
                                       .open = open_link,
                                       .send = send_phase,
                                       .await = await_phase,
                                       .receive = receive_phase,
                                       .abandon = abandon_link,
                                       .close = close_link,
                                       .destroy = destroy_link};
