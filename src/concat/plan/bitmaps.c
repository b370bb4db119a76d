/* An input's bits start anywhere in a byte of the output. Each rank sets those of its own inputs, and the ranks'
 * bitmaps are laid over one another. */
#include "concat/plan/bitmaps.h"

#include "concat/plan/computed.h"
#include "concat/plan/integer_column.h"
#include "core/collective.h"

#include <inttypes.h>

static const int64_t MOST_BITS = INT64_C(1) << 28;

/* 0 unless this rank speaks for the input. */
static int64_t own_rows(const pl_job *job, const pl_job_entry *column, const pl_placement *slab) {
    int64_t rows = pl_max(pl_slab_length(slab) - pl_action_of(column)->leading_rows, 0);
    return pl_has_start_of(job, slab->source.input) ? rows : 0;
}

static void copy_bits(pl_job *job, const pl_job_entry *bitmap, int64_t input, pl_range rows, unsigned char *out) {
    pl_integer_column bytes = pl_input_integer_column(job, input, bitmap->path);
    bool has_bitmap = bytes.source.rows > 0;
    if (has_bitmap && bytes.source.rows < pl_divide_up(pl_length(rows), 8))
        pl_refuse(job, input, bitmap, "has too few bits for %" PRId64 " rows", pl_length(rows));
    for (int64_t own = 0, row = rows.start; row < rows.end && pl_ok(job->context); own++, row++)
        if (!has_bitmap || (uint64_t)pl_integer_at(&bytes, own / 8) >> own % 8 & 1U)
            out[row / 8] |= (unsigned char)(1U << row % 8);
    free(bytes.values);
}

void pl_join_bitmap(pl_job *job, pl_job_entry *bitmap, const pl_job_entry *column, const char *reason) {
    plait_context *context = job->context;
    int64_t start = 0, total = 0;
    PL_EACH(slab, column->placements)
        start += own_rows(job, column, slab);
    if (pl_agree(context) || pl_prefix_sum_total(context, &start, &total, 1))
        return;
    if (total > MOST_BITS)
        pl_refuse(job, bitmap->seen->first_input, bitmap,
                  "would have %" PRId64 " bits, and at most %" PRId64 " can be joined; --exclude leaves its column out",
                  total, MOST_BITS);
    int64_t size = pl_divide_up(total, 8), word_count = pl_divide_up(size, sizeof(int64_t));
    int64_t *words = pl_ok(context) ? pl_arena_allocate(context, &job->arena, word_count, sizeof *words) : NULL;
    PL_EACH(slab, column->placements) {
        pl_range rows = {start, start + own_rows(job, column, slab)};
        if (words && pl_length(rows))
            copy_bits(job, bitmap, slab->source.input, rows, (unsigned char *)words);
        start = rows.end;
    }
    if (!pl_agree(context) && !pl_allreduce(context, words, word_count, MPI_BOR))
        pl_set_values(job, bitmap, reason, pl_type_native(PLAIT_TYPE_UINT8), 1, &size, words);
}
