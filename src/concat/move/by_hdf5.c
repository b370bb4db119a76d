/* What only HDF5 can write, such as variable-length values and references. Rank 0 reads and writes all of it. */
#include "concat/move/values.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "exchange/plan.h"
#include "h5/read_back/notes.h"
#include "type/checksum.h"

#include <string.h>

typedef struct errand {
    int64_t entry, input;
    pl_range taken;
    int64_t at;
    pl_transform transform;
    int new_axes;
} errand;

static int by_place(const void *left, const void *right) {
    const errand *a = left, *b = right;
    if (a->entry != b->entry)
        return a->entry < b->entry ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

static bool is_zeros(const char *bytes, int64_t size) {
    return !bytes[0] && !memcmp(bytes, bytes + 1, (size_t)size - 1);
}

/* Old rows that stay are read back too, since HDF5 rewrites their chunk. */
static void put_block(pl_job *job, const pl_job_entry *entry, bool old, const pl_box *box, const void *values) {
    const pl_spec *spec = entry->spec;
    int64_t count = pl_box_volume(box);
    /* Unwritten values read as zeros, and stay unwritten. */
    bool may_stay_unwritten = !spec->fill && spec->rank && !pl_type_is_flat(spec->type) && !entry->fills_holes;
    if (old && !pl_drops_edge_rows(entry))
        pl_expect_values(pl_read_back_of(job->context, job->output), entry->path, box,
                         pl_values_checksum(0, spec->type, count, values));
    else if (!may_stay_unwritten || !is_zeros(values, count * spec->type->size))
        pl_h5_write(job->writer, entry->path, box, values);
}

static void run_errand(pl_job *job, const errand *task) {
    const pl_job_entry *entry = &job->entries.items[task->entry];
    const pl_spec *spec = entry->spec;
    pl_placement placement = {
        .transform = task->transform, .taken = task->taken, .at = task->at, .new_axes = task->new_axes};
    if (pl_find_source(job, entry, task->input, &placement.source))
        return;
    bool old = pl_is_appended_to(job, task->input);
    pl_counterpart unwritten = {.spec = spec};
    pl_blocks blocks;
    pl_placement_start_blocks(&placement, &job->open_files, spec->type, entry->fills_holes || old ? NULL : &unwritten,
                              &blocks);
    while (pl_blocks_next(&blocks)) {
        int64_t size = pl_box_volume(&blocks.box) * spec->type->size;
        char *values = pl_arena_allocate(job->context, &blocks.arena, size, 1);
        if (!values)
            continue;
        pl_read_placed(job, 0, entry, &placement, &blocks.box, spec->type, &blocks.arena, values);
        pl_box placed;
        pl_placement_to_output(&placement, &blocks.box, &placed);
        if (pl_ok(job->context))
            put_block(job, entry, old, &placed, values);
    }
}

/* Of the output being appended to, only the rows in chunks that are not yet full. */
static pl_range rows_to_write(const pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    if (!pl_is_appended_to(job, placement->source.input))
        return placement->taken;
    return pl_grows_in_place(entry) ? pl_edge_rows(entry) : (pl_range){0};
}

plait_status pl_write_by_hdf5(pl_job *job) {
    plait_context *context = job->context;
    PL_LIST(errand) errands = {0};
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements) {
            pl_range rows = entry->method == PL_THROUGH_HDF5 ? rows_to_write(job, entry, placement) : (pl_range){0};
            if (pl_length(rows))
                (void)PL_PUSH(context, &errands,
                              (errand){entry - job->entries.items, placement->source.input, rows,
                                       placement->at + rows.start - placement->taken.start, placement->transform,
                                       placement->new_axes});
        }
    int root = 0;
    pl_buffer received = {0};
    if (!pl_route(context, 1, &root, &errands.count, sizeof(errand), errands.items, &received, NULL) &&
        received.count) {
        errand *all = (errand *)received.items;
        int64_t count = received.count / (int64_t)sizeof *all;
        qsort(all, (size_t)count, sizeof *all, by_place);
        for (int64_t at = 0; at < count && pl_ok(context); at++) {
            pl_progress(context, "write", 0, job->summary.value_bytes);
            run_errand(job, &all[at]);
        }
    }
    free(errands.items);
    free(received.items);
    return pl_agree(context);
}
