/* Comparing all of this rank's values, on all threads. It is fast because:
 *
 * - It goes in rounds. In each, the calling thread has HDF5 locate and sample the next few sources, which no other
 *   thread may, while the others compare those of the last round.
 * - It takes a few inputs at a time, which stay open, and goes through them dataset by dataset.
 * - Small slabs wait until together they cover whole chunks of the output, which are then decoded once.
 * - Any other placement is cut between its own chunks. Where that cuts the output's, they go through the chunk cache.
 *   No input does, so a fault of the cache cannot make the two sides agree. */
#include "concat/verify/values.h"

#include "concat/plan/growth.h"
#include "core/budget.h"
#include "core/radix.h"
#include "core/tasks.h"

#include <stdio.h>

enum {
    MOST_COMPARISONS = 2048, /* in a round */
    /* A round locates twice as many sources as the last, since the other threads have nothing to do in the first. */
    MOST_SOURCES = 256,
    MOST_LISTED = 512 << 10,   /* bytes of chunk lists, after which a round locates no more */
    LEAST_GATHERED = 128 << 10 /* bytes of small slabs that are worth a comparison */
};

/* What this rank compares of one dataset of the output. */
typedef struct dataset {
    const pl_job_entry *entry;
    pl_range rows;
    pl_source output; /* has no spec until it is found */
    /* Small slabs that wait, and their rows. */
    const pl_placement *first_waiting, *last_waiting;
    pl_range waiting;
} dataset;

typedef struct piece {
    int64_t order;
    dataset *dataset;
    pl_placement *placement;
} piece;

typedef struct schedule {
    pl_verifier *verify;
    pl_job *job;
    dataset *datasets; /* for each entry */
    PL_LIST(piece) pieces;
    int64_t located, wanted;           /* of the pieces: how many are, and how many should be after this round */
    pl_spool *new_lists;               /* of this round's chunks: the job's cannot grow while it is read */
    PL_LIST(pl_source *) newly_listed; /* the sources that use them */
    PL_LIST(pl_comparison) round;
    int64_t done, own_size; /* bytes of this rank's values */
} schedule;

/* What is to be compared of a placement. An append leaves most old values where they are. */
static bool find_area(const pl_job *job, const pl_job_entry *entry, const pl_placement *placement, pl_box *out) {
    pl_entry_box(entry, out);
    bool is_old = pl_is_appended_to(job, placement->source.input) && pl_source_is_in_file(&placement->source);
    const pl_job_entry *written = is_old && out->rank ? pl_job_find(job->checked, entry->path) : NULL;
    if (written && written->kind == PL_DATASET && written->axis < out->rank) {
        pl_range rewritten = {pl_first_written(written), INT64_MAX};
        pl_box_set_range(out, written->axis, pl_overlap(pl_box_range(out, written->axis), rewritten));
    }
    return pl_placement_clip(placement, out, out);
}

static void list_pieces(schedule *all, dataset *of) {
    pl_job *job = all->job;
    pl_box area;
    PL_EACH(placement, of->entry->placements) {
        if (!find_area(job, of->entry, placement, &area))
            continue;
        pl_range rows = pl_box_rows(&area), known = pl_length(of->rows) ? of->rows : rows;
        of->rows = (pl_range){pl_min(known.start, rows.start), pl_max(known.end, rows.end)};
        all->own_size += pl_box_volume(&area) * of->entry->spec->type->size;
        int64_t few_inputs = placement->source.input / job->open_files.capacity;
        (void)PL_PUSH(job->context, &all->pieces, (piece){few_inputs, of, placement});
    }
}

/* Locating */

static void locate(schedule *all, pl_open_files *files, pl_box_reader *reader, pl_source *source, pl_range rows) {
    pl_job *job = all->job;
    if (job->options.through_hdf5 || source->access != PL_BY_HDF5 || !pl_source_is_in_file(source))
        return;
    pl_h5_file *file = pl_open_input(files, source->input);
    if (file)
        pl_locate_and_sample(job, reader, file, source, rows, all->new_lists);
    if (source->access == PL_BY_CHUNKS)
        (void)PL_PUSH(job->context, &all->newly_listed, source);
}

static void locate_piece(schedule *all, const piece *next) {
    pl_job *job = all->job;
    dataset *of = next->dataset;
    pl_object found;
    if (!of->output.spec) {
        if (pl_h5_find(all->verify->output, of->entry->path, &found) || found.kind != PL_DATASET)
            return;
        of->output = pl_source_of(&found, of->entry->path, 0);
        locate(all, &all->verify->output_alone, all->verify->output_reader, &of->output, of->rows);
        if (!pl_ok(job->context) && of->output.access == PL_BY_HDF5)
            of->output.spec = NULL;
    }
    pl_box area, part;
    find_area(job, of->entry, next->placement, &area);
    pl_placement_to_source(next->placement, &area, &part);
    locate(all, &job->open_files, job->box_reader, &next->placement->source, pl_box_rows(&part));
}

/* After a failure it can be called again. */
static void locate_pieces(schedule *all) {
    plait_context *context = all->job->context;
    while (all->located < all->wanted && pl_spool_size(all->new_lists) < MOST_LISTED && pl_ok(context)) {
        locate_piece(all, &all->pieces.items[all->located]);
        all->located += pl_ok(context);
        pl_progress_again(context);
    }
}

static void keep_new_lists(schedule *all) {
    pl_spool *kept = all->job->chunk_lists;
    PL_EACH(source, all->newly_listed) {
        (*source)->spool = kept;
        (*source)->address += pl_spool_size(kept);
    }
    all->newly_listed.count = 0;
    char bytes[16 << 10];
    for (int64_t at = 0; at < pl_spool_size(all->new_lists) && pl_ok(all->job->context); at += (int64_t)sizeof bytes) {
        int64_t size = pl_min(sizeof bytes, pl_spool_size(all->new_lists) - at);
        if (!pl_spool_read(all->new_lists, at, size, bytes))
            pl_spool_append(kept, bytes, size);
    }
}

/* Rounds. The task after the last comparison locates. */

static void run_task(void *state, int worker, int64_t task) {
    schedule *all = state;
    if (task == all->round.count)
        locate_pieces(all);
    else
        all->round.items[task].has_passed = pl_compare(all->verify, worker, &all->round.items[task]);
}

static bool is_pinned(void *state, int64_t task) {
    const schedule *all = state;
    return task == all->round.count || all->round.items[task].is_pinned;
}

/* Which thread meets a fault first is chance. So what has not passed is done again, in order, and without the cache,
 * which may hold what a failed read left. */
static void find_first_fault(schedule *all) {
    plait_context *context = all->job->context;
    plait_status status = pl_status(context);
    if (status == PLAIT_ERROR_IO || status == PLAIT_ERROR_MEMORY || status == PLAIT_ERROR_CANCELLED)
        return;
    char message[PL_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s", context->message);
    pl_forgive(context);
    PL_EACH(comparison, all->round) {
        comparison->output.bundles = NULL;
        if (!comparison->has_passed && pl_ok(context))
            pl_compare(all->verify, 0, comparison);
        pl_progress_again(context);
    }
    locate_pieces(all);
    if (status)
        pl_fail(context, status, "%s", message);
}

/* Shares are even, so this rank's progress stands for all. */
static void report_progress(const schedule *all) {
    int64_t total = all->job->summary.value_bytes;
    double fraction = (double)pl_min(all->done, all->own_size) / (double)all->own_size;
    pl_progress(all->job->context, "verify", (int64_t)(fraction * (double)total), total);
}

/* Also locates up to so many further pieces. */
static void run_round(schedule *all, int64_t pieces) {
    plait_context *context = all->job->context;
    all->wanted = pl_min(all->located + pieces, all->pieces.count);
    if (pl_ok(context) && !pl_spool_create(context, 2 * MOST_LISTED, &all->new_lists)) {
        pl_run_tasks(context, &(pl_tasks){all, all->round.count + 1, run_task, is_pinned});
        find_first_fault(all);
        keep_new_lists(all);
        pl_spool_destroy(all->new_lists);
        report_progress(all);
    }
    all->round.count = 0;
}

/* Cutting pieces into comparisons */

static void add_comparison(schedule *all, pl_comparison *next) {
    plait_context *context = all->job->context;
    int64_t count = pl_box_volume(&next->box);
    pl_box part;
    next->is_pinned = pl_source_is_pinned(context, &next->output) ||
                      pl_is_too_large_for_workers(context, count * next->output.spec->type->size);
    for (const pl_placement *placement = next->first; placement <= next->last; placement++)
        next->is_pinned |=
            pl_placement_clip(placement, &next->box, &part) && pl_source_is_pinned(context, &placement->source);
    all->done += count * next->entry->spec->type->size;
    if (PL_PUSH(context, &all->round, *next) && all->round.count == MOST_COMPARISONS)
        run_round(all, 0);
}

/* The rows in which small slabs are compared together: whole bands of the output's chunks. */
static int64_t gathered_height(const dataset *of) {
    const pl_spec *spec = of->output.spec;
    return pl_round_up(pl_divide_up(LEAST_GATHERED, pl_spec_row_size(spec)), pl_max(spec->chunk[0], 1));
}

static bool is_small_slab(const schedule *all, const piece *next, const pl_box *area) {
    const plait_context *context = all->job->context;
    const dataset *of = next->dataset;
    const pl_spec *spec = of->output.spec;
    if (!area->rank || next->placement->tile || next->placement->axis ||
        pl_source_is_pinned(context, &next->placement->source))
        return false;
    int64_t height = gathered_height(of);
    bool is_one_chunk = spec->layout == PL_CHUNKED && spec->pipeline.count && pl_spec_chunks_across(spec) == 1;
    bool fits = is_one_chunk || height <= pl_worker_memory(context) / pl_spec_row_size(spec);
    return fits && area->count[0] < 2 * height;
}

/* Compares the rows that wait, up to `end`. */
static void release_waiting(schedule *all, dataset *of, int64_t end) {
    while (of->waiting.start < end && pl_ok(all->job->context)) {
        int64_t start = of->waiting.start, height = gathered_height(of);
        pl_comparison next = {of->entry, of->first_waiting, of->last_waiting, of->output, .is_pinned = false};
        of->waiting.start = pl_min(start - start % height + height, end);
        pl_spec_rows_box(of->output.spec, (pl_range){start, of->waiting.start}, &next.box);
        add_comparison(all, &next);
        of->first_waiting = of->last_waiting;
    }
}

static void gather_slab(schedule *all, dataset *of, const pl_placement *slab, pl_range rows) {
    if (!pl_length(of->waiting) || of->waiting.end != rows.start || slab < of->last_waiting) {
        release_waiting(all, of, of->waiting.end);
        of->first_waiting = slab;
        of->waiting.start = rows.start;
    }
    of->last_waiting = slab;
    of->waiting.end = rows.end;
    release_waiting(all, of, rows.end == of->rows.end ? rows.end : rows.end - rows.end % gathered_height(of));
}

/* Placements side by side need the same chunks in turn, so the first announces all of this rank's. */
static void announce_blocks(schedule *all, const piece *next, const pl_blocks *blocks, pl_source *output) {
    dataset *of = next->dataset;
    if (blocks->skips_holes || !blocks->grid.rank || output->bundles)
        return;
    pl_box_grid grid = {.is_interleaved = !pl_is_joined_by_rows(of->entry)};
    pl_box block, placed;
    pl_spec_chunk_box(&blocks->grid, 0, &block);
    pl_placement_to_output(next->placement, &block, &placed);
    for (int axis = 0; axis < placed.rank; axis++) {
        grid.step[axis] = placed.count[axis];
        grid.phase[axis] = (placed.count[axis] - placed.start[axis] % placed.count[axis]) % placed.count[axis];
    }
    if (grid.is_interleaved) {
        pl_own_bounds(of->entry, &grid.area);
        pl_box_set_range(&grid.area, 0, of->rows);
    } else {
        pl_placement_to_output(next->placement, &blocks->area, &grid.area);
    }
    pl_announce_boxes(all->verify->output_reader, output, &grid);
    of->output.bundles = grid.is_interleaved ? output->bundles : NULL;
}

static void cut_into_blocks(schedule *all, const piece *next, const pl_box *area) {
    const dataset *of = next->dataset;
    pl_comparison comparison = {of->entry, next->placement, next->placement, of->output, .is_pinned = false};
    pl_blocks blocks;
    pl_placement_start_blocks(next->placement, area, &all->job->open_files, of->output.spec->type,
                              &(pl_counterpart){.file = all->verify->output, .path = of->entry->path}, &blocks);
    pl_blocks_keep_chunks_whole(&blocks, next->placement->source.spec);
    announce_blocks(all, next, &blocks, &comparison.output);
    while (pl_blocks_next(&blocks)) {
        pl_placement_to_output(next->placement, &blocks.box, &comparison.box);
        add_comparison(all, &comparison);
    }
}

static void cut_piece(schedule *all, const piece *next) {
    dataset *of = next->dataset;
    pl_box area;
    if (!of->output.spec || !find_area(all->job, of->entry, next->placement, &area))
        return;
    if (is_small_slab(all, next, &area)) {
        gather_slab(all, of, next->placement, pl_box_rows(&area));
        return;
    }
    release_waiting(all, of, of->waiting.end);
    cut_into_blocks(all, next, &area);
}

static void compare_pieces(schedule *all) {
    pl_job *job = all->job;
    report_progress(all);
    for (int64_t cut = 0, step = 1; cut < all->pieces.count && pl_ok(job->context);
         step = pl_min(2 * step, MOST_SOURCES)) {
        run_round(all, step);
        while (cut < all->located && pl_ok(job->context))
            cut_piece(all, &all->pieces.items[cut++]);
    }
    for (dataset *of = all->datasets; of < all->datasets + job->entries.count; of++)
        release_waiting(all, of, of->waiting.end);
    run_round(all, 0);
}

/* The checks of meaning read any rows, and not just those that were located. */
static void forget_locations(const schedule *all) {
    PL_EACH(done, all->pieces) {
        pl_source *source = &done->placement->source;
        if (pl_source_is_in_file(source) && source->access != PL_IN_MEMORY) {
            source->access = PL_BY_HDF5;
            source->has_holes = false;
            source->chunk_count = 0;
        }
    }
}

void pl_verify_values(pl_verifier *verify) {
    pl_job *job = verify->job;
    schedule all = {.verify = verify, .job = job};
    all.datasets = pl_allocate_zeroed(job->context, job->entries.count, sizeof *all.datasets);
    for (int64_t at = 0; all.datasets && at < job->entries.count; at++) {
        const pl_job_entry *entry = all.datasets[at].entry = &job->entries.items[at];
        if (entry->kind == PL_DATASET && !pl_is_derived(verify, entry->path))
            list_pieces(&all, &all.datasets[at]);
    }
    if (all.pieces.count && pl_sort_records(job->context, all.pieces.items, all.pieces.count, sizeof(piece)))
        compare_pieces(&all);
    forget_locations(&all);
    free(all.datasets);
    free(all.pieces.items);
    free((void *)all.newly_listed.items);
    free(all.round.items);
}
