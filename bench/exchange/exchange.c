/* bench_exchange BYTES REPEATS: times each method on each pattern, with BYTES of items on every rank, checks what
 * arrives, and prints one line of JSON for each case. */
#include "methods.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEIGHBOUR,
    DENSE,
    MOSTLY_SELF,
    PATTERNS
};

static const char *const pattern_names[] = {"neighbour", "dense", "mostly-self"};
static int rank, repeats;

static int draw_destination(int pattern, int ranks, unsigned short *seed) {
    int any = (int)(nrand48(seed) % ranks), percent = (int)(nrand48(seed) % 100);
    if (pattern == NEIGHBOUR)
        return (rank + (percent < 50 ? 1 : ranks - 1)) % ranks;
    return pattern == DENSE || percent < 10 ? any : rank;
}

static int by_int(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static int by_double(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *seconds) {
    qsort(seconds, (size_t)repeats, sizeof *seconds, by_double);
    return seconds[repeats / 2];
}

/* The slowest rank's time for one exchange: over `plan`, or if that is NULL over a plan made for it. */
static double time_once(const method *way, void *plan, const workload *work) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    void *fresh = plan ? NULL : way->plan(work);
    way->exchange(plan ? plan : fresh, work);
    if (fresh)
        way->destroy(fresh);
    double seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* The methods take turns, so that noise falls on all alike, and each runs twice so that it follows itself. */
static void print_medians(const char *name, void **plans, const workload *work) {
    double *seconds = allocate((size_t)method_count * (size_t)repeats, sizeof *seconds);
    for (int repeat = 0; repeat < repeats; repeat++)
        for (int way = 0; way < method_count; way++)
            for (int run = 0; run < 2; run++)
                seconds[way * repeats + repeat] = time_once(&methods[way], plans ? plans[way] : NULL, work);
    printf(", \"%s\": {", name);
    for (int way = 0; way < method_count; way++)
        printf("%s\"%s\": %g", way ? ", " : "", methods[way].name, median(seconds + (ptrdiff_t)way * repeats));
    printf("}");
    free(seconds);
}

static void check_results(void **plans, const workload *work, size_t size) {
    char *first = allocate(size, 1);
    for (int way = 0; way < method_count; way++) {
        memset(work->receive, way, size);
        methods[way].exchange(plans[way], work);
        if (way == 0)
            memcpy(first, work->receive, size);
        require(!memcmp(first, work->receive, size), "the methods' results differ");
    }
    free(first);
}

/* The least that any method could take: every rank copies as many bytes as it sends. */
static void print_copy_time(const workload *work) {
    size_t size = (size_t)work->count * (size_t)work->item_size;
    workload local = *work;
    local.receive = allocate(size, 1);
    double *seconds = allocate((size_t)repeats, sizeof *seconds);
    for (int repeat = 0; repeat < repeats; repeat++)
        seconds[repeat] = time_once(&plain_copy, &local, &local);
    printf(", \"memcpy\": %g", median(seconds));
    free(seconds);
    free(local.receive);
}

static int64_t messages_so_far(const workload *work) {
    plait_statistics statistics = {.size = sizeof statistics};
    plait_context_statistics(work->context, &statistics);
    return statistics.messages;
}

static void measure(workload *work) {
    void **plans = (void **)allocate((size_t)method_count, sizeof *plans);
    int64_t before = messages_so_far(work);
    for (int way = 0; way < method_count; way++)
        plans[way] = methods[way].plan(work);
    int64_t planned = messages_so_far(work);
    size_t size = (size_t)plait_plan_received_count(plans[0]) * (size_t)work->item_size;
    work->receive = allocate(size, 1);
    check_results(plans, work, size);
    printf(", \"plan_messages\": %" PRId64 ", \"exchange_messages\": %" PRId64, planned - before,
           messages_so_far(work) - planned);
    print_medians("reused", plans, work);
    print_medians("once", NULL, work);
    print_copy_time(work);
    for (int way = 0; way < method_count; way++)
        methods[way].destroy(plans[way]);
    free((void *)plans);
    free(work->receive);
}

static void run_case(workload work, int pattern, bool grouped) {
    unsigned short seed[] = {1, 2, (unsigned short)rank};
    size_t size = (size_t)work.count * (size_t)work.item_size;
    work.destinations = allocate((size_t)work.count, sizeof(int));
    work.send = allocate(size, 1);
    for (int at = 0; at < work.count; at++)
        work.destinations[at] = draw_destination(pattern, work.ranks, seed);
    if (grouped)
        qsort(work.destinations, (size_t)work.count, sizeof(int), by_int);
    for (size_t at = 0; at < size; at += sizeof(int64_t))
        memcpy(work.send + at, &(int64_t){(int64_t)at * work.ranks + rank}, sizeof(int64_t));
    printf("{\"pattern\": \"%s\", \"order\": \"%s\", \"item_size\": %d", pattern_names[pattern],
           grouped ? "grouped" : "shuffled", work.item_size);
    measure(&work);
    printf("}\n");
    free(work.destinations);
    free(work.send);
}

int main(int argc, char **argv) {
    int provided = 0;
    workload work = {0};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &work.ranks);
    require(argc == 3, "usage: bench_exchange BYTES REPEATS");
    long bytes = strtol(argv[1], NULL, 10);
    repeats = (int)strtol(argv[2], NULL, 10);
    require(bytes > 0 && bytes <= 1 << 28 && repeats > 0, "BYTES must be from 1 to 2^28, and REPEATS positive");
    require(rank == 0 || freopen("/dev/null", "w", stdout), "cannot open /dev/null");
    require(!plait_context_create(MPI_COMM_WORLD, NULL, &work.context), "no context");
    static const int item_sizes[] = {8, 64, 1024};
    for (int pattern = 0; pattern < PATTERNS; pattern++)
        for (int grouped = 1; grouped >= 0; grouped--)
            for (size_t at = 0; at < sizeof item_sizes / sizeof *item_sizes; at++) {
                work.item_size = item_sizes[at];
                work.count = (int)(bytes / work.item_size);
                run_case(work, pattern, grouped);
            }
    plait_context_destroy(work.context);
    MPI_Finalize();
    return 0;
}
