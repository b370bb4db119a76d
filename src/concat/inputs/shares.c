/* Sharing the inputs among ranks by their bytes. Laid end to end, they are cut into equal lengths; an input that a cut
 * passes through is shared by rows. */
#include "concat/inputs/inputs.h"
#include "concat/steps.h"
#include "core/collective.h"

/* Opening a file costs about as much as reading this many bytes. */
static const int64_t OPENING_COST = 16 * PL_KIB;
/* A cut this near an input's edge, as a part of a rank's length, moves there: sharing an input has its own cost. */
static const int64_t SNAP_DIVISOR = 32;

/* Each rank looks at a block of the inputs. */
static void measure_inputs(pl_job *job, int64_t *sizes, int64_t *inodes) {
    plait_context *context = job->context;
    pl_identity output, input;
    bool exists = !job->lacks_output && !pl_identify(context, job->output_path, &output);
    pl_forgive(context);
    pl_range mine = pl_own_block(context, job->input_count);
    for (int64_t at = mine.start; at < mine.end; at++) {
        if (pl_is_appended_to(job, at))
            continue;
        if (pl_identify(context, job->inputs[at], &input))
            return;
        if (exists && input.device == output.device && input.inode == output.inode)
            pl_fail(context, PLAIT_ERROR_DATA, "%s: the output is also an input (%s)", job->output_path,
                    job->inputs[at]);
        sizes[at] = input.size;
        inodes[at] = input.inode;
    }
    if (exists)
        pl_guard_output(job, &output);
}

/* `ends` holds each input's end on the common line. */
static int64_t cut(const int64_t *ends, int64_t count, int ranks, int rank) {
    int64_t at = plait_block_start(ends[count - 1], ranks, rank), slack = ends[count - 1] / ranks / SNAP_DIVISOR;
    int64_t next = 0;
    while (ends[next] < at)
        next++;
    int64_t before = next ? ends[next - 1] : 0, after = ends[next];
    int64_t nearest = at - before < after - at ? before : after;
    return llabs(nearest - at) <= slack ? nearest : at;
}

static void take_shares(pl_job *job, const int64_t *ends) {
    plait_context *context = job->context;
    pl_range mine = {cut(ends, job->input_count, context->size, context->rank),
                     cut(ends, job->input_count, context->size, context->rank + 1)};
    for (int64_t at = 0; at < job->input_count && pl_ok(context); at++) {
        pl_range input = {at ? ends[at - 1] : 0, ends[at]}, part = pl_overlap(input, mine);
        double size = (double)pl_length(input);
        if (pl_is_appended_to(job, at) && context->rank == 0)
            (void)PL_PUSH(context, &job->shares, (pl_input_share){at, 0, 1});
        else if (pl_length(part))
            (void)PL_PUSH(context, &job->shares,
                          (pl_input_share){at, (double)(part.start - input.start) / size,
                                           (double)(part.end - input.start) / size});
    }
}

plait_status pl_share_inputs(pl_job *job) {
    plait_context *context = job->context;
    int64_t *sizes = pl_allocate_zeroed(context, 2 * job->input_count, sizeof *sizes);
    if (pl_ok(context))
        measure_inputs(job, sizes, sizes + job->input_count);
    if (pl_agree(context)) {
        pl_name_unreadable_inputs(job);
    } else if (!pl_allreduce(context, sizes, 2 * job->input_count, MPI_SUM) &&
               !pl_review_input_list(job, sizes + job->input_count)) {
        int64_t end = 0;
        for (int64_t at = 0; at < job->input_count; at++) {
            job->summary.input_bytes += sizes[at];
            end += pl_is_appended_to(job, at) ? 0 : sizes[at] + OPENING_COST;
            sizes[at] = end;
        }
        take_shares(job, sizes);
    }
    free(sizes);
    return pl_agree(context);
}
