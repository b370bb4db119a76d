/* Layouts: which of a rank's items it shares with which rank of the other program. */
#include "core/collective.h"
#include "couple/channel.h"

#include <inttypes.h>
#include <string.h>

/* So that no field's size in bytes overflows. */
static const int64_t most_items = (int64_t)1 << 56;

plait_layout *pl_layout_new(plait_channel *channel, bool created, int64_t id) {
    plait_layout *layout = pl_allocate(channel->context, 1, sizeof *layout);
    if (layout)
        *layout = (plait_layout){.channel = channel, .references = 1, .created = created, .id = id, .grouped = true};
    return layout;
}

plait_layout *pl_layout_keep(plait_layout *layout) {
    if (layout)
        layout->references++;
    return layout;
}

void plait_layout_destroy(plait_layout *layout) {
    if (!layout || --layout->references)
        return;
    plait_plan_destroy(layout->plan);
    free(layout->peers.items);
    free(layout->destinations);
    free(layout->counts);
    free(layout);
}

void pl_layout_add_peer(plait_layout *layout, int64_t rank, int64_t count) {
    if (count && PL_PUSH(layout->channel->context, &layout->peers, (pl_peer_items){rank, count}))
        layout->count += count;
}

bool pl_layout_same_peers(const plait_layout *a, const plait_layout *b) {
    return a->peers.count == b->peers.count &&
           (!a->peers.count || !memcmp(a->peers.items, b->peers.items, (size_t)a->peers.count * sizeof(pl_peer_items)));
}

/* Checks the batches, and adds up in `totals` what goes to each of the peer's ranks. */
static void sum_batches(plait_layout *layout, int64_t *totals) {
    const plait_channel *channel = layout->channel;
    plait_context *context = channel->context;
    int previous = 0;
    for (int64_t i = 0; i < layout->batch_count; i++) {
        int64_t count = layout->counts ? layout->counts[i] : 1;
        int rank = layout->destinations[i];
        if (rank >= channel->peer_ranks) {
            pl_fail(context, PLAIT_ERROR_ARGUMENT,
                    "destination %" PRId64 " of rank %d is rank %d, but the %s's last is rank %d", i, context->rank,
                    rank, pl_peer(channel), channel->peer_ranks - 1);
            return;
        }
        if (count < 0 || count > most_items - layout->count) {
            pl_fail(context, count < 0 ? PLAIT_ERROR_ARGUMENT : PLAIT_ERROR_LIMIT,
                    "batch %" PRId64 " of rank %d cannot have %" PRId64 " items", i, context->rank, count);
            return;
        }
        if (!count)
            continue;
        layout->count += count;
        layout->grouped = layout->grouped && rank >= previous;
        previous = rank;
        if (rank >= 0)
            totals[rank] += count;
    }
}

static void *copy_of(plait_context *context, const void *items, int64_t count, size_t size) {
    void *copy = pl_allocate(context, count, size);
    if (copy && count)
        memcpy(copy, items, (size_t)count * size);
    return copy;
}

static plait_layout *build_layout(plait_channel *channel, int64_t batch_count, const int *destinations,
                                  const int64_t *counts) {
    plait_context *context = channel->context;
    plait_layout *layout = pl_layout_new(channel, true, channel->layouts_created);
    if (!layout)
        return NULL;
    layout->batch_count = batch_count;
    layout->destinations = copy_of(context, destinations, batch_count, sizeof *destinations);
    layout->counts = counts ? copy_of(context, counts, batch_count, sizeof *counts) : NULL;
    int64_t *totals = pl_allocate_zeroed(context, channel->peer_ranks, sizeof *totals);
    if (pl_ok(context))
        sum_batches(layout, totals);
    for (int rank = 0; rank < channel->peer_ranks && pl_ok(context); rank++)
        if (totals[rank])
            PL_PUSH(context, &layout->peers, (pl_peer_items){rank, totals[rank]});
    free(totals);
    return layout;
}

static void create_layout(plait_channel *channel, int64_t batch_count, const int *destinations, const int64_t *counts,
                          bool arrays_given, plait_layout **out) {
    plait_context *context = channel->context;
    plait_layout *layout = NULL;
    if (!out || batch_count < 0 || (batch_count && !arrays_given))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the count is negative or a pointer is NULL", context->operation);
    else
        layout = build_layout(channel, batch_count, destinations, counts);
    if (!pl_agree(context) && out) {
        channel->layouts_created++;
        *out = layout;
    } else {
        plait_layout_destroy(layout);
    }
}

plait_status plait_layout_create(plait_channel *channel, int64_t count, const int *destinations, plait_layout **out) {
    if (out)
        *out = NULL;
    if (pl_channel_enter(channel, __func__))
        create_layout(channel, count, destinations, NULL, destinations, out);
    return pl_channel_leave(channel);
}

plait_status plait_layout_create_batches(plait_channel *channel, int64_t batch_count, const int *destinations,
                                         const int64_t *counts, plait_layout **out) {
    if (out)
        *out = NULL;
    if (pl_channel_enter(channel, __func__))
        create_layout(channel, batch_count, destinations, counts, destinations && counts, out);
    return pl_channel_leave(channel);
}

int64_t plait_layout_count(const plait_layout *layout) {
    return layout ? layout->count : 0;
}

int plait_layout_peer_count(const plait_layout *layout) {
    return layout ? (int)layout->peers.count : 0;
}

void plait_layout_peers(const plait_layout *layout, int *ranks, int64_t *counts) {
    for (int i = 0; i < plait_layout_peer_count(layout); i++) {
        if (ranks)
            ranks[i] = (int)layout->peers.items[i].rank;
        if (counts)
            counts[i] = layout->peers.items[i].count;
    }
}
