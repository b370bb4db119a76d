/* Choosing between independent and two-phase transfers, and the arithmetic of domains and rounds. */
#include "array/domains.h"

#include "core/budget.h"
#include "core/collective.h"

#include <sys/stat.h>

enum {
    /* Runs of these sizes are worth a call of their own. Between nodes, writers also contend for stripes. */
    LOCAL_READ = 4 << 10,
    LOCAL_WRITE = 256 << 10,
    REMOTE_RUN = 4 << 20,
    LARGEST_WINDOW = 4 << 20,
    LARGEST_STRIPE = 1 << 30,
    WINDOWS_IN_BUDGET = 16 /* a round's buffers and lists of runs take several windows' worth */
};

static bool prefers_aggregators(const pl_array_io *io, const pl_view *view) {
    const plait_context *context = io->handle->context;
    int64_t runs = pl_view_contiguous_runs(view);
    if (runs <= context->one_node)
        return false;
    int64_t worthwhile = REMOTE_RUN;
    if (context->one_node)
        worthwhile = io->writing || io->handle->mpiio ? LOCAL_WRITE : LOCAL_READ;
    return view->count / runs * view->element_size < worthwhile;
}

/* A power of two, so that windows keep to stripes, and smaller where many ranks read the same elements. */
static int64_t window_size(const plait_context *context, double cost_of_a_byte) {
    int64_t size = LARGEST_WINDOW, budget = pl_budget(context, PL_FOR_AGGREGATOR_ROUND);
    while (size > 1 && (double)size * cost_of_a_byte * WINDOWS_IN_BUDGET > (double)budget)
        size /= 2;
    return size;
}

plait_status pl_domains_plan(const pl_array_io *io, const pl_view *view, pl_domains *out) {
    plait_context *context = io->handle->context;
    *out = (pl_domains){0};
    /* Lustre and GPFS give their stripe as the block size. */
    struct stat status = {0};
    (void)fstat(io->handle->descriptor, &status);
    int64_t most[] = {prefers_aggregators(io, view), pl_clamp(status.st_blksize, 1, LARGEST_STRIPE),
                      view->count ? -pl_view_position(view, 0) : -INT64_MAX,
                      view->count ? pl_view_position(view, view->count - 1) + 1 : 0};
    int64_t wanted = pl_min(view->count, INT64_MAX / context->size);
    if (pl_allreduce(context, most, PL_COUNT(most), MPI_MAX) || !most[0] || pl_allreduce(context, &wanted, 1, MPI_SUM))
        return pl_status(context);

    int64_t stripe = most[1], stored_size = io->conversion.stored_size;
    pl_range positions = {-most[2], most[3]};
    int64_t base = (io->offset + positions.start * stored_size) / stripe * stripe;
    int64_t length = io->offset + positions.end * stored_size - base;
    double readers = (double)pl_divide_up(wanted, pl_max(pl_length(positions), 1));
    int64_t window = window_size(context, readers * (double)pl_divide_up(view->element_size, stored_size));
    int64_t size = pl_round_up(pl_max(pl_divide_up(length, context->size), window), stripe);
    *out = (pl_domains){.count = (int)pl_divide_up(length, size),
                        .ranks = context->size,
                        .positions = positions,
                        .origin = io->offset - base,
                        .stored_size = stored_size,
                        .size = size,
                        .window_size = window};
    return PLAIT_OK;
}

plait_status pl_domains_defer(const pl_array_io *io, int64_t element_size, pl_domains *domains) {
    plait_context *context = io->handle->context;
    int domain = pl_domain_of_rank(domains, context->rank);
    if (domain < 0)
        return PLAIT_OK;
    int64_t all = pl_divide_up(domains->size, domains->window_size);
    int64_t affordable = pl_budget(context, PL_FOR_AGGREGATOR_BUFFER) / domains->window_size;
    int64_t rounds = pl_min(all, affordable / pl_divide_up(element_size, domains->stored_size));
    pl_range deferred =
        pl_domain_positions(domains, domain, io->writing ? (pl_range){all - rounds, all} : (pl_range){0, rounds});
    char *values = pl_allocate(context, pl_length(deferred), (size_t)element_size);
    if (!values)
        return pl_status(context);
    domains->deferred = pl_view_of_range(deferred, domains->positions.end, element_size, values);
    return PLAIT_OK;
}

/* Spread over the ranks, and so over the nodes. */
int pl_domain_rank(const pl_domains *domains, int domain) {
    return domain * (domains->ranks / domains->count);
}

int pl_domain_of_rank(const pl_domains *domains, int rank) {
    int spacing = domains->ranks / domains->count;
    return rank % spacing == 0 && rank / spacing < domains->count ? rank / spacing : -1;
}

int pl_domain_at(const pl_domains *domains, int64_t position) {
    return (int)((domains->origin + position * domains->stored_size) / domains->size);
}

int64_t pl_round_at(const pl_domains *domains, int64_t position) {
    return (domains->origin + position * domains->stored_size) % domains->size / domains->window_size;
}

static int64_t first_position(const pl_domains *domains, int domain, int64_t round) {
    int64_t within = round > domains->size / domains->window_size ? domains->size : round * domains->window_size;
    int64_t byte = pl_max(domain * domains->size + within - domains->origin, 0);
    return pl_clamp(pl_divide_up(byte, domains->stored_size), domains->positions.start, domains->positions.end);
}

pl_range pl_domain_positions(const pl_domains *domains, int domain, pl_range rounds) {
    return (pl_range){first_position(domains, domain, rounds.start), first_position(domains, domain, rounds.end)};
}
