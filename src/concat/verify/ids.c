/* Comparing each id of the output with the input's. In a set they must differ by one number for each input, which is
 * one more than the highest id that the output has from earlier inputs. */
#include "concat/plan/ids.h"
#include "concat/verify/rules.h"
#include "concat/verify/verify.h"
#include "core/collective.h"

#include <inttypes.h>

/* What this rank has read of a set. */
typedef struct finding {
    int64_t end;                /* one more than the highest id in the output */
    int64_t shift;              /* that the ids of the input being read must have */
    int64_t first_shift;        /* of the first input that has ids, */
    int64_t first_input;        /* which only the lower ranks can judge */
    const pl_job_entry *column; /* in which that was seen; NULL before */
} finding;

static void refuse_shift(pl_job *job, const pl_job_entry *entry, int64_t input, int64_t shift, int64_t expected) {
    pl_refuse(job, PL_NONE, entry, "an id of %s is shifted by %" PRId64 ", but those before it ask for %" PRId64,
              job->inputs[input], shift, expected);
}

/* NULL on failure. */
static const int64_t *read_ids(pl_job *job, pl_box_reader *reader, const pl_source *source, const char *member,
                               const pl_box *box, pl_arena *arena, int64_t *count) {
    const pl_type *type = source->spec->type;
    void *values = pl_arena_allocate(job->context, arena, pl_box_volume(box), (size_t)type->size);
    if (values)
        pl_read_box(reader, 0, source, box, type, arena, values);
    if (!pl_ok(job->context))
        return NULL;
    const int64_t *ids = pl_member_integers(job->context, arena, type, member, pl_box_volume(box), values, count);
    if (!ids)
        pl_refuse(job, PL_NONE, &(pl_job_entry){.path = source->path}, "does not hold ids");
    return ids;
}

static void compare_id(pl_job *job, const pl_job_entry *entry, int64_t input, int64_t own, int64_t joined,
                       finding *found) {
    if (own < 0 || joined < 0) {
        if (own != joined)
            pl_refuse(job, PL_NONE, entry, "holds %" PRId64 " where %s has %" PRId64, joined, job->inputs[input], own);
        return;
    }
    if (!found->column)
        *found = (finding){.shift = joined - own, .first_shift = joined - own, .first_input = input, .column = entry};
    if (joined - own != found->shift)
        refuse_shift(job, entry, input, joined - own, found->shift);
    found->end = pl_max(found->end, joined + (joined < INT64_MAX));
}

static void compare_slab(pl_verifier *verify, pl_shifted column, const pl_placement *slab, finding *found) {
    pl_job *job = verify->job;
    pl_object dataset;
    if (pl_h5_find(verify->output, column.entry->path, &dataset))
        return;
    pl_source output = pl_source_of(&dataset, column.entry->path, 0);
    pl_box placed;
    pl_blocks blocks;
    pl_blocks_start_whole(job->context, &slab->source, output.spec->type, &blocks);
    while (pl_blocks_next(&blocks)) {
        int64_t count = 0;
        pl_placement_to_output(slab, &blocks.box, &placed);
        const int64_t *own =
            read_ids(job, job->box_reader, &slab->source, column.member, &blocks.box, &blocks.arena, &count);
        const int64_t *joined =
            read_ids(job, verify->output_reader, &output, column.member, &placed, &blocks.arena, &count);
        for (int64_t at = 0; own && joined && at < count && pl_ok(job->context); at++)
            compare_id(job, column.entry, slab->source.input, own[at], joined[at], found);
        pl_progress(job->context, "check", 0, 0);
    }
}

static void compare_input(pl_verifier *verify, const pl_id_sets *sets, int64_t input, finding *findings) {
    for (int64_t set = 0; set < sets->count; set++)
        findings[set].shift = findings[set].end;
    PL_EACH(column, sets->columns) {
        const pl_placement *slab = pl_entry_placement(column->ids.entry, input);
        if (slab && slab->source.rows && pl_slab_length(slab) && pl_ok(verify->job->context))
            compare_slab(verify, column->ids, slab, &findings[column->set]);
    }
}

/* Collective. */
static void compare_with_lower_ranks(pl_job *job, const finding *findings, int64_t count) {
    plait_context *context = job->context;
    int64_t *ends = pl_allocate_zeroed(context, count * context->size, sizeof *ends);
    for (int64_t set = 0; ends && findings && set < count; set++)
        ends[context->rank * count + set] = findings[set].end;
    if (!pl_agree(context) && !pl_allgather(context, ends, (int)(count * (int64_t)sizeof *ends)))
        for (int64_t set = 0; ends && findings && set < count; set++) {
            const finding *found = &findings[set];
            int64_t expected = 0;
            for (int rank = 0; rank < context->rank; rank++)
                expected = pl_max(expected, ends[rank * count + set]);
            if (found->column && found->first_shift != expected)
                refuse_shift(job, found->column, found->first_input, found->first_shift, expected);
        }
    free(ends);
}

void pl_verify_ids(pl_verifier *verify) {
    pl_job *job = verify->job;
    pl_id_sets sets = pl_list_id_sets(job);
    finding *findings = pl_allocate_zeroed(job->context, sets.count, sizeof *findings);
    if (!pl_agree(job->context) && sets.count && findings) {
        PL_EACH(share, job->shares)
            if (pl_has_start_of(job, share->input))
                compare_input(verify, &sets, share->input, findings);
        compare_with_lower_ranks(job, findings, sets.count);
    }
    free(findings);
    free(sets.columns.items);
}
