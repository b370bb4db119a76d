/* Times round trips between a client and a server that sends each value back, and checks every value at both ends.
 *
 * In one launch on the MPI transport, plain MPI sends and receives take turns with plait over the same buffers. */
#include <plait/couple.h>

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ITEMS_PER_MIB = (1 << 20) / sizeof(int64_t),
    MOST_MIB = 8192,
    MOST_STEPS = 1000,
    WARM_UP_STEPS = 1
};

static const char usage[] =
    "usage: bench_couple server|client [--mib N] [--timeout SECONDS] [--transport mpi|bp4|bp5|sst]\n"
    "                    [--steps N] [--folder PATH] [--redev]\n"
    "Start both in one launch (mpiexec -n 1 bench_couple server : -n 1 bench_couple client) or separately, with the\n"
    "same options. Each client rank sends N MiB (64) and gets it back. The timeout is 10 seconds.\n";

typedef struct bench {
    bool server, one_launch;
    int mib, steps;
    plait_channel_options options;
    MPI_Comm comm;
    int rank, size;
    int *peer_world_ranks; /* in one launch */
    plait_context *context;
    plait_channel *channel;
    plait_layout *signal; /* one item, between the first ranks */
} bench;

/* One pattern's layout and buffers. The server sends back from the buffer that it receives into. */
typedef struct traffic {
    const char *name;
    bool mapped;
    plait_layout *layout;
    int peer_count, *peers;
    int64_t items, *counts, *sent, *received;
    MPI_Request *requests;
} traffic;

static void check(const bench *self, plait_status status) {
    if (status == PLAIT_OK)
        return;
    if (self->rank == 0)
        (void)fprintf(stderr, "bench_couple: %s\n", plait_context_error(self->context));
    MPI_Barrier(self->comm);
    /* Finalizing could wait for a peer that was connected. */
    if (self->channel)
        MPI_Abort(self->comm, 1);
    MPI_Finalize();
    exit(1);
}

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (memory)
        return memory;
    (void)fputs("bench_couple: out of memory\n", stderr);
    exit(1);
}

static bool parse_count(const char *text, int most, int *count) {
    char *end = NULL;
    long value = strtol(text, &end, 10);
    *count = (int)value;
    return !*end && value >= 1 && value <= most;
}

static bool parse_option(bench *self, int option) {
    static const char *const transports[] = {"mpi", "bp4", "bp5", "sst"};
    char *end = NULL;
    switch (option) {
    case 'm':
        return parse_count(optarg, MOST_MIB, &self->mib);
    case 's':
        return parse_count(optarg, MOST_STEPS, &self->steps);
    case 't':
        self->options.timeout = strtod(optarg, &end);
        return !*end && self->options.timeout > 0;
    case 'T':
        for (self->options.transport = 0; self->options.transport <= PLAIT_TRANSPORT_SST; self->options.transport++)
            if (!strcasecmp(optarg, transports[self->options.transport]))
                return true;
        return false;
    case 'f':
        self->options.folder = optarg;
        return true;
    case 'r':
        self->options.redev = 1;
        return true;
    case 'h':
        (void)fputs(usage, stdout);
        exit(0);
    default:
        return false;
    }
}

static bool parse(bench *self, int argc, char **argv) {
    static const struct option options[] = {
        {"mib", required_argument, NULL, 'm'},     {"steps", required_argument, NULL, 's'},
        {"timeout", required_argument, NULL, 't'}, {"transport", required_argument, NULL, 'T'},
        {"folder", required_argument, NULL, 'f'},  {"redev", no_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},          {0}};
    for (int option = 0; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (!parse_option(self, option))
            return false;
    self->server = optind < argc && !strcmp(argv[optind], "server");
    return optind == argc - 1 && (self->server || !strcmp(argv[optind], "client"));
}

static void find_ranks(bench *self) {
    int all = 0, peers = 0, mine = self->server;
    MPI_Comm_split(MPI_COMM_WORLD, self->server, 0, &self->comm);
    MPI_Comm_rank(self->comm, &self->rank);
    MPI_Comm_size(self->comm, &self->size);
    MPI_Comm_size(MPI_COMM_WORLD, &all);
    int *roles = self->peer_world_ranks = allocate(all, sizeof *roles);
    MPI_Allgather(&mine, 1, MPI_INT, roles, 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < all; rank++)
        if (roles[rank] != mine)
            self->peer_world_ranks[peers++] = rank;
    self->one_launch = peers > 0;
    self->options.server_rank = self->peer_world_ranks[0];
}

static void open_channel(bench *self) {
    MPI_Comm launch = self->one_launch ? MPI_COMM_WORLD : MPI_COMM_NULL;
    check(self, plait_context_create(self->comm, NULL, &self->context));
    if (self->server) {
        plait_partition *partition = NULL;
        check(self, plait_partition_create_bisection(self->context, 0, 1, 1, &(double){self->rank}, NULL, &partition));
        check(self,
              plait_channel_open_server(self->context, "bench", launch, partition, &self->options, &self->channel));
        plait_partition_destroy(partition);
    } else {
        check(self, plait_channel_open_client(self->context, "bench", launch, &self->options, &self->channel));
    }
}

/* A phase of one field, with `room` items at `values`. The server learns the layout from the first. */
static void phase(const bench *self, bool sending, const char *field, plait_layout **layout, int64_t *values,
                  int64_t room) {
    check(self, (sending ? plait_channel_begin_send : plait_channel_begin_receive)(self->channel));
    if (!*layout)
        check(self, plait_layout_open(self->channel, field, layout));
    if (plait_layout_count(*layout) != room) {
        (void)fputs("bench_couple: the server and the client need the same --mib\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    check(self, sending ? plait_channel_send(self->channel, field, PLAIT_TYPE_INT64, *layout, values)
                        : plait_channel_receive(self->channel, field, PLAIT_TYPE_INT64, *layout, values));
    check(self, plait_channel_end_phase(self->channel));
}

/* Keeps either side's checking out of the other's time. */
static void line_up(bench *self) {
    int64_t token = 0;
    if (!self->server && !self->signal)
        check(self, plait_layout_create(self->channel, self->rank == 0, &(int){0}, &self->signal));
    phase(self, !self->server, "ready", &self->signal, &token, self->rank == 0);
    phase(self, self->server, "ready", &self->signal, &token, self->rank == 0);
    MPI_Barrier(self->comm);
}

/* Where the share of a client rank's items that goes to a server rank starts. */
static int64_t share_start(const bench *self, const traffic *flow, int client, int server) {
    int servers = self->server ? self->size : plait_channel_peer_ranks(self->channel);
    int64_t items = (int64_t)self->mib * ITEMS_PER_MIB;
    if (flow->mapped)
        return server > client % servers ? items : 0;
    return plait_block_start(items, servers, server);
}

static void prepare(const bench *self, traffic *flow) {
    int peers = plait_channel_peer_ranks(self->channel);
    flow->peers = allocate(peers, sizeof *flow->peers);
    flow->counts = allocate(peers, sizeof *flow->counts);
    flow->requests = allocate(peers, sizeof(MPI_Request));
    for (int peer = 0; peer < peers; peer++) {
        int client = self->server ? peer : self->rank, server = self->server ? self->rank : peer;
        int64_t count = share_start(self, flow, client, server + 1) - share_start(self, flow, client, server);
        flow->peers[flow->peer_count] = peer;
        flow->counts[flow->peer_count] = count;
        flow->peer_count += count > 0;
        flow->items += count;
    }
    flow->received = allocate(flow->items, sizeof *flow->received);
    flow->sent = self->server ? flow->received : allocate(flow->items, sizeof *flow->sent);
    plait_layout *layout = NULL;
    if (!self->server)
        check(self, plait_layout_create_batches(self->channel, flow->peer_count, flow->peers, flow->counts, &layout));
    flow->layout = layout;
}

/* Fills `values` with what they should be, or counts those that are not. */
static int64_t visit_values(const bench *self, const traffic *flow, int64_t trip, int64_t *values, bool fill) {
    int64_t wrong = 0;
    for (int i = 0; i < flow->peer_count; i++) {
        int client = self->server ? flow->peers[i] : self->rank, server = self->server ? self->rank : flow->peers[i];
        int64_t first = (trip << 50) + ((int64_t)client << 30) + share_start(self, flow, client, server);
        for (int64_t j = 0; j < flow->counts[i]; j++, values++) {
            if (fill)
                *values = first + j;
            wrong += *values != first + j;
        }
    }
    return wrong;
}

static void plain_phase(const bench *self, const traffic *flow, bool sending) {
    int64_t *values = sending ? flow->sent : flow->received;
    for (int i = 0; i < flow->peer_count; values += flow->counts[i++]) {
        int peer = self->peer_world_ranks[flow->peers[i]], count = (int)flow->counts[i];
        flow->requests[i] = MPI_REQUEST_NULL;
        if (flow->peer_count == 1 && sending)
            MPI_Send(values, count, MPI_INT64_T, peer, 0, MPI_COMM_WORLD);
        else if (flow->peer_count == 1)
            MPI_Recv(values, count, MPI_INT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else if (sending)
            MPI_Isend(values, count, MPI_INT64_T, peer, 0, MPI_COMM_WORLD, &flow->requests[i]);
        else
            MPI_Irecv(values, count, MPI_INT64_T, peer, 0, MPI_COMM_WORLD, &flow->requests[i]);
    }
    for (int i = 0; i < flow->peer_count; i++)
        MPI_Wait(&flow->requests[i], MPI_STATUS_IGNORE);
}

static double round_trip(bench *self, traffic *flow, int step, bool plain) {
    int64_t trip = 2 * step + plain + 1;
    if (!self->server)
        visit_values(self, flow, trip, flow->sent, true);
    line_up(self);
    double start = MPI_Wtime();
    for (int leg = 0; leg < 2; leg++) {
        bool sending = self->server == leg;
        if (plain)
            plain_phase(self, flow, sending);
        else
            phase(self, sending, flow->name, &flow->layout, sending ? flow->sent : flow->received, flow->items);
    }
    double seconds = MPI_Wtime() - start;
    if (visit_values(self, flow, trip, flow->received, false)) {
        (void)fprintf(stderr, "bench_couple: rank %d received wrong values\n", self->rank);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return seconds;
}

static int compare_seconds(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void report(const bench *self, const traffic *flow, const char *method, double *seconds) {
    qsort(seconds, (size_t)self->steps, sizeof *seconds, compare_seconds);
    double median = seconds[self->steps / 2], least = 0, sum = 0, most = 0;
    MPI_Reduce(&median, &least, 1, MPI_DOUBLE, MPI_MIN, 0, self->comm);
    MPI_Reduce(&median, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, self->comm);
    MPI_Reduce(&median, &most, 1, MPI_DOUBLE, MPI_MAX, 0, self->comm);
    if (self->rank == 0)
        printf("%s %-10s %-5s round trip in seconds: min %.6f mean %.6f max %.6f\n", self->server ? "server" : "client",
               flow->name, method, least, sum / self->size, most);
    (void)fflush(stdout);
}

static void time_pattern(bench *self, traffic flow) {
    bool with_plain = self->one_launch && self->options.transport == PLAIT_TRANSPORT_MPI;
    double seconds[2][WARM_UP_STEPS + MOST_STEPS] = {0};
    prepare(self, &flow);
    for (int step = 0; step < WARM_UP_STEPS + self->steps; step++)
        for (int plain = 0; plain <= with_plain; plain++)
            seconds[plain][step] = round_trip(self, &flow, step, plain);
    for (int plain = 0; plain <= with_plain; plain++)
        report(self, &flow, plain ? "plain" : "plait", seconds[plain] + WARM_UP_STEPS);
    plait_layout_destroy(flow.layout);
    if (flow.sent != flow.received)
        free(flow.sent);
    free(flow.received);
    free(flow.requests);
    free(flow.counts);
    free(flow.peers);
}

int main(int argc, char **argv) {
    bench self = {.mib = 64, .steps = 5, .options = {.size = sizeof self.options, .timeout = 10}};
    if (!parse(&self, argc, argv)) {
        (void)fputs(usage, stderr);
        return 2;
    }
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    find_ranks(&self);
    open_channel(&self);
    time_pattern(&self, (traffic){.name = "rendezvous"});
    time_pattern(&self, (traffic){.name = "mapped", .mapped = true});
    plait_layout_destroy(self.signal);
    check(&self, plait_channel_close(self.channel));
    plait_channel_destroy(self.channel);
    plait_context_destroy(self.context);
    free(self.peer_world_ranks);
    MPI_Comm_free(&self.comm);
    MPI_Finalize();
    return 0;
}
