/* What only HDF5 can write, such as variable-length values and references. Rank 0 reads and writes all of it. */
#include "concat/source.h"

#include "concat/blocks.h"
#include "core/collective.h"
#include "exchange/plan.h"

#include <string.h>

typedef struct errand {
    int64_t entry, input;
    pl_range taken;
    int64_t at, shift, limit;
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

static void run_errand(pl_job *job, const errand *task) {
    const pl_entry *entry = &job->catalog.entries.items[task->entry];
    const pl_form *form = entry->form;
    pl_piece piece;
    if (pl_find_piece(job, entry, task->input, &piece))
        return;
    piece.shift = task->shift;
    piece.limit = task->limit;
    pl_blocks blocks;
    pl_blocks_start(job, &piece, form->type, task->taken, &blocks);
    pl_blocks_skip_holes(job, entry, &piece, NULL, 0, &blocks);
    while (pl_blocks_next(job, &blocks)) {
        int64_t size = pl_box_volume(&blocks.box) * form->type->size;
        char *values = pl_arena_allocate(job->context, &blocks.arena, size, 1);
        if (!values)
            continue;
        pl_fetch_piece(job, 0, entry, &piece, &blocks.box, &blocks.arena, values);
        pl_box placed = blocks.box;
        placed.start[0] += task->at - task->taken.start;
        /* Unwritten values read as zeros, and stay unwritten. */
        if (pl_ok(job->context) &&
            (form->fill || !form->rank || pl_type_is_flat(form->type) || !is_zeros(values, size)))
            pl_h5_write(job->writer, entry->path, &placed, values);
    }
}

plait_status pl_write_by_hdf5(pl_job *job) {
    plait_context *context = job->context;
    PL_LIST(errand) errands = {0};
    PL_EACH(entry, job->catalog.entries)
        PL_EACH(piece, entry->pieces)
            if (entry->by_hdf5 && pl_length(piece->taken) && !pl_is_held(job, piece->input))
                (void)PL_PUSH(context, &errands,
                              (errand){entry - job->catalog.entries.items, piece->input, piece->taken, piece->at,
                                       piece->shift, piece->limit});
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
