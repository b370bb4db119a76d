/* Choosing between direct and aggregated transfers, and the arithmetic of shares and rounds. */
#include "array/aggregators.h"

#include "core/collective.h"

#include <sys/stat.h>

enum {
    /* Pieces of these sizes are worth a call of their own. Between nodes, writers also contend for stripes. */
    LOCAL_READ = 4 << 10,
    LOCAL_WRITE = 256 << 10,
    REMOTE_PIECE = 4 << 20,
    LARGEST_WINDOW = 4 << 20,
    LARGEST_STRIPE = 1 << 30,
    WINDOWS_IN_BUDGET = 16 /* a round's buffers and lists of runs take several windows' worth */
};

static bool prefers_shares(const pl_passage *passage, const pl_pattern *pattern) {
    const plait_context *context = passage->handle->context;
    int64_t pieces = pl_pattern_pieces(pattern);
    if (pieces <= context->one_node)
        return false;
    int64_t worthwhile = !context->one_node                           ? REMOTE_PIECE
                         : passage->writing || passage->handle->mpiio ? LOCAL_WRITE
                                                                      : LOCAL_READ;
    return pattern->count / pieces * pattern->element_size < worthwhile;
}

/* A power of two, so that windows keep to stripes, and smaller where many ranks read the same elements. */
static int64_t window_size(const plait_context *context, double cost_of_a_byte) {
    int64_t size = LARGEST_WINDOW;
    while (size > 1 && (double)size * cost_of_a_byte * WINDOWS_IN_BUDGET > (double)context->options.memory)
        size /= 2;
    return size;
}

plait_status pl_shares_plan(const pl_passage *passage, const pl_pattern *pattern, pl_shares *out) {
    plait_context *context = passage->handle->context;
    *out = (pl_shares){0};
    /* Lustre and GPFS give their stripe as the block size. */
    struct stat status = {0};
    (void)fstat(passage->handle->descriptor, &status);
    int64_t most[] = {prefers_shares(passage, pattern), pl_clamp(status.st_blksize, 1, LARGEST_STRIPE),
                      pattern->count ? -pl_pattern_position(pattern, 0) : -INT64_MAX,
                      pattern->count ? pl_pattern_position(pattern, pattern->count - 1) + 1 : 0};
    int64_t wanted = pl_min(pattern->count, INT64_MAX / context->size);
    if (pl_allreduce(context, most, PL_COUNT(most), MPI_MAX) || !most[0] || pl_allreduce(context, &wanted, 1, MPI_SUM))
        return pl_status(context);

    int64_t stripe = most[1], stored_size = passage->conversion.stored_size;
    pl_range positions = {-most[2], most[3]};
    int64_t base = (passage->offset + positions.start * stored_size) / stripe * stripe;
    int64_t length = passage->offset + positions.end * stored_size - base;
    double readers = (double)pl_divide_up(wanted, pl_max(pl_length(positions), 1));
    int64_t window = window_size(context, readers * (double)pl_divide_up(pattern->element_size, stored_size));
    int64_t size = pl_round_up(pl_max(pl_divide_up(length, context->size), window), stripe);
    *out = (pl_shares){.count = (int)pl_divide_up(length, size),
                       .ranks = context->size,
                       .positions = positions,
                       .origin = passage->offset - base,
                       .stored_size = stored_size,
                       .size = size,
                       .window_size = window};
    return PLAIT_OK;
}

plait_status pl_shares_hold(const pl_passage *passage, int64_t element_size, pl_shares *shares) {
    plait_context *context = passage->handle->context;
    int share = pl_share_of_rank(shares, context->rank);
    if (share < 0)
        return PLAIT_OK;
    int64_t all = pl_divide_up(shares->size, shares->window_size);
    int64_t affordable = context->options.memory / 2 / shares->window_size;
    int64_t rounds = pl_min(all, affordable / pl_divide_up(element_size, shares->stored_size));
    pl_range held =
        pl_share_positions(shares, share, passage->writing ? (pl_range){all - rounds, all} : (pl_range){0, rounds});
    char *values = pl_allocate(context, pl_length(held), (size_t)element_size);
    if (!values)
        return pl_status(context);
    shares->held = pl_pattern_of_range(held, shares->positions.end, element_size, values);
    return PLAIT_OK;
}

/* Spread over the ranks, and so over the nodes. */
int pl_share_rank(const pl_shares *shares, int share) {
    return share * (shares->ranks / shares->count);
}

int pl_share_of_rank(const pl_shares *shares, int rank) {
    int spacing = shares->ranks / shares->count;
    return rank % spacing == 0 && rank / spacing < shares->count ? rank / spacing : -1;
}

int pl_share_at(const pl_shares *shares, int64_t position) {
    return (int)((shares->origin + position * shares->stored_size) / shares->size);
}

int64_t pl_round_at(const pl_shares *shares, int64_t position) {
    return (shares->origin + position * shares->stored_size) % shares->size / shares->window_size;
}

static int64_t first_position(const pl_shares *shares, int share, int64_t round) {
    int64_t within = round > shares->size / shares->window_size ? shares->size : round * shares->window_size;
    int64_t byte = pl_max(share * shares->size + within - shares->origin, 0);
    return pl_clamp(pl_divide_up(byte, shares->stored_size), shares->positions.start, shares->positions.end);
}

pl_range pl_share_positions(const pl_shares *shares, int share, pl_range rounds) {
    return (pl_range){first_position(shares, share, rounds.start), first_position(shares, share, rounds.end)};
}
