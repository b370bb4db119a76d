/* Seeded layouts that both programs can work out, so that each knows what must arrive. */
#include "rounds.h"

#include "mpi_test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_BATCHES = 40,
    MOST_ITEMS = 2000,
    WIDEST = 16,
    TYPES = PLAIT_TYPE_COMPLEX128,
    UNTOUCHED = -7
};

typedef enum style {
    SHUFFLED_ITEMS,
    SHUFFLED_BATCHES,
    GROUPED_BATCHES,
    RANK_TO_RANK,
    NOTHING,
    STYLES
} style;

typedef struct pattern {
    int64_t batch_count, count;
    int batch_ranks[MOST_BATCHES], item_ranks[MOST_ITEMS];
    int64_t batch_counts[MOST_BATCHES];
} pattern;

/* ADIOS2 2.12's SST draws a process's identity with the seed pid + time, and crashes when two peers get the same. Test
 * ranks have neighbouring pids and start SST seconds apart, so this replaces the C library's call for it. */
__attribute__((visibility("default"))) void srand48(long seedval) {
    seed48((unsigned short[]){(unsigned short)seedval, (unsigned short)getpid(), (unsigned short)(getpid() >> 16)});
}

plait_transport transport_named(const char *name) {
    const char *const names[] = {"mpi", "bp4", "bp5", "sst"};
    for (plait_transport transport = PLAIT_TRANSPORT_BP4; name && transport <= PLAIT_TRANSPORT_SST; transport++)
        if (!strcmp(name, names[transport]))
            return transport;
    return PLAIT_TRANSPORT_MPI;
}

/* Server rank r owns the points near (r, r), the class (r % 4, 10 r), and the ids 5 r to 5 r + 4. */
static plait_partition *make_partition(side *self, plait_partition_kind kind) {
    plait_partition *partition = NULL;
    int rank = self->rank;
    if (kind == PLAIT_PARTITION_BISECTION)
        must(self, plait_partition_create_bisection(self->context, 0, 2, 1, (double[]){rank, rank}, NULL, &partition));
    else if (kind == PLAIT_PARTITION_CLASSES)
        must(self,
             plait_partition_create_classes(self->context, 1, &(int){rank % 4}, &(int){10 * rank}, &rank, &partition));
    else
        must(self, plait_partition_create_blocks(self->context, 0, 5 * (int64_t)self->size, &partition));
    return partition;
}

static void check_partition(side *self, plait_partition_kind kind) {
    const plait_partition *partition = plait_channel_partition(self->channel);
    for (int rank = 0; rank < (self->server ? self->size : plait_channel_peer_ranks(self->channel)); rank++) {
        int owner = -1;
        if (kind == PLAIT_PARTITION_BISECTION)
            must(self, plait_partition_locate_points(partition, 2, 1, (double[]){rank, rank}, &owner));
        else if (kind == PLAIT_PARTITION_CLASSES)
            must(self, plait_partition_locate_classes(partition, 1, &(int){rank % 4}, &(int){10 * rank}, &owner));
        else
            must(self, plait_partition_locate_ids(partition, 1, &(int64_t){5 * rank + 4}, &owner));
        assert_int_equal(owner, rank);
    }
}

plait_status side_open(side *self, const char *name, MPI_Comm launch, plait_partition_kind kind,
                       const plait_channel_options *options) {
    plait_partition *partition = self->server ? make_partition(self, kind) : NULL;
    plait_status status =
        self->server ? plait_channel_open_server(self->context, name, launch, partition, options, &self->channel)
                     : plait_channel_open_client(self->context, name, launch, options, &self->channel);
    plait_partition_destroy(partition);
    self->transport = options->transport;
    if (status == PLAIT_OK)
        check_partition(self, kind);
    return status;
}

static pattern pattern_of(int round, int sender, int receivers) {
    uint64_t seed = 1000 * (uint64_t)round + (uint64_t)sender;
    style kind = (style)(round % STYLES);
    bool empty = kind == NOTHING || (sender + round) % 4 == 1;
    pattern made = {.batch_count = empty ? 0 : kind == RANK_TO_RANK ? 1 : 1 + test_random(&seed, MOST_BATCHES)};
    for (int64_t i = 0; i < made.batch_count; i++) {
        made.batch_ranks[i] = kind == RANK_TO_RANK      ? sender % receivers
                              : kind == GROUPED_BATCHES ? (int)(i * receivers / made.batch_count)
                                                        : (int)test_random(&seed, receivers + 1) - 1;
        made.batch_counts[i] = test_random(&seed, MOST_ITEMS / MOST_BATCHES);
        for (int64_t j = 0; j < made.batch_counts[i]; j++)
            made.item_ranks[made.count++] = made.batch_ranks[i];
    }
    return made;
}

static int64_t tag_of(int step, int sender, int64_t item) {
    return ((int64_t)step << 40) + ((int64_t)sender << 20) + item;
}

/* ADIOS2 may copy a floating-point value by assignment, so those are proper numbers, with zeros for padding. */
static void value_of(plait_type type, int64_t tag, unsigned char *value) {
    memset(value, 0, plait_type_size(type));
    if (type == PLAIT_TYPE_FLOAT32)
        memcpy(value, &(float){(float)(tag % 9973)}, sizeof(float));
    else if (type == PLAIT_TYPE_FLOAT64 || type == PLAIT_TYPE_COMPLEX128)
        memcpy(value, (double[]){(double)tag, -1.5}, plait_type_size(type));
    else if (type == PLAIT_TYPE_LONG_DOUBLE)
        *(long double *)value = (long double)tag / 3;
    else
        memcpy(value, &(uint64_t){(uint64_t)tag * 2654435761U}, plait_type_size(type));
}

/* redev's protocol fixes a name's layout, so there each round has names of its own. */
static const char *name_of(const side *self, int round, int type) {
    static char name[64];
    (void)snprintf(name, sizeof name, "field %d/%d", type, self->transport == PLAIT_TRANSPORT_MPI ? 0 : round);
    return name;
}

static void send_step(side *self, int round, int step, plait_layout *layout, const pattern *mine) {
    static _Alignas(WIDEST) unsigned char values[TYPES + 1][MOST_ITEMS * WIDEST];
    must(self, plait_channel_begin_send(self->channel));
    for (plait_type type = PLAIT_TYPE_INT8; type <= PLAIT_TYPE_COMPLEX128; type++) {
        for (int64_t i = 0; i < mine->count; i++)
            value_of(type, tag_of(step, self->rank, i), values[type] + (size_t)i * plait_type_size(type));
        must(self, plait_channel_send(self->channel, name_of(self, round, type), type, layout,
                                      mine->count ? values[type] : NULL));
    }
    must(self, plait_channel_end_phase(self->channel));

    int64_t replies[MOST_ITEMS];
    for (int64_t i = 0; i < mine->count; i++)
        replies[i] = UNTOUCHED;
    must(self, plait_channel_begin_receive(self->channel));
    must(self, plait_channel_receive(self->channel, name_of(self, round, 0), PLAIT_TYPE_INT64, layout, replies));
    must(self, plait_channel_end_phase(self->channel));
    for (int64_t i = 0; i < mine->count; i++)
        assert_int_equal(replies[i],
                         mine->item_ranks[i] < 0 ? UNTOUCHED : tag_of(step, self->rank, i) * 8 + mine->item_ranks[i]);
}

static void send_round(side *self, int round) {
    pattern mine = pattern_of(round, self->rank, plait_channel_peer_ranks(self->channel));
    plait_layout *layout = NULL;
    if (round % STYLES == SHUFFLED_ITEMS)
        must(self, plait_layout_create(self->channel, mine.count, mine.item_ranks, &layout));
    else
        must(self, plait_layout_create_batches(self->channel, mine.batch_count, mine.batch_ranks, mine.batch_counts,
                                               &layout));
    assert_int_equal(plait_layout_count(layout), mine.count);
    for (int step = 0; step < 2; step++)
        send_step(self, round, step, layout, &mine);
    plait_layout_destroy(layout);
}

/* What the model says arrives, which must be just what the layout says. */
static int64_t *expected_tags(const side *self, int round, int step, const plait_layout *layout) {
    int senders = plait_channel_peer_ranks(self->channel), ranks[8], shared = 0;
    int64_t *tags = calloc((size_t)senders * MOST_ITEMS, sizeof *tags), count = 0, counts[8];
    assert_in_range(plait_layout_peer_count(layout), 0, 8);
    plait_layout_peers(layout, ranks, counts);
    for (int sender = 0; sender < senders; sender++) {
        pattern theirs = pattern_of(round, sender, self->size);
        int64_t start = count;
        for (int64_t i = 0; i < theirs.count; i++)
            if (theirs.item_ranks[i] == self->rank)
                tags[count++] = tag_of(step, sender, i);
        if (count > start) {
            assert_true(ranks[shared] == sender && counts[shared] == count - start);
            shared++;
        }
    }
    assert_int_equal(plait_layout_peer_count(layout), shared);
    assert_int_equal(plait_layout_count(layout), count);
    return tags;
}

static void receive_step(side *self, int round, int step, plait_layout **layout) {
    must(self, plait_channel_begin_receive(self->channel));
    if (!*layout)
        must(self, plait_layout_open(self->channel, name_of(self, round, PLAIT_TYPE_INT8), layout));
    int64_t *tags = expected_tags(self, round, step, *layout), count = plait_layout_count(*layout);
    unsigned char *values[TYPES + 1];
    for (plait_type type = PLAIT_TYPE_COMPLEX128; type >= PLAIT_TYPE_INT8; type--) {
        values[type] = calloc((size_t)count + 1, WIDEST);
        must(self, plait_channel_receive(self->channel, name_of(self, round, type), type, *layout, values[type]));
    }
    must(self, plait_channel_end_phase(self->channel));
    for (plait_type type = PLAIT_TYPE_INT8; type <= PLAIT_TYPE_COMPLEX128; type++) {
        for (int64_t i = 0; i < count; i++) {
            _Alignas(WIDEST) unsigned char expected[WIDEST];
            value_of(type, tags[i], expected);
            assert_memory_equal(values[type] + (size_t)i * plait_type_size(type), expected, plait_type_size(type));
        }
        free(values[type]);
    }
    for (int64_t i = 0; i < count; i++)
        tags[i] = tags[i] * 8 + self->rank;
    must(self, plait_channel_begin_send(self->channel));
    must(self, plait_channel_send(self->channel, name_of(self, round, 0), PLAIT_TYPE_INT64, *layout, tags));
    must(self, plait_channel_end_phase(self->channel));
    free(tags);
}

void side_round(side *self, int number) {
    if (self->server == (number % 3 == 2)) {
        send_round(self, number);
        return;
    }
    plait_layout *layout = NULL;
    for (int step = 0; step < 2; step++)
        receive_step(self, number, step, &layout);
    plait_layout_destroy(layout);
}
