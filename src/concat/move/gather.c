/* From an input's stored values to the output's: the way of reading, the conversion and the shift. */
#include "concat/move/gather.h"

#include "type/values.h"

#include <inttypes.h>
#include <string.h>

enum {
    SHIFTED_AT_ONCE = 1024
};

plait_status pl_find_placement(pl_job *job, const pl_job_entry *entry, int64_t input, pl_placement *out) {
    pl_h5_file *file = pl_open_input(&job->open_files, input);
    pl_object object;
    if (!file || pl_h5_find(file, entry->path, &object))
        return pl_status(job->context);
    *out = (pl_placement){.source = pl_source_of(&object, entry->path, input)};
    if (object.kind != PL_DATASET)
        pl_refuse(job, input, entry, "there is no such dataset");
    else if (entry->rule.action == PL_STACK && !pl_is_appended_to(job, input))
        pl_stack_placement(job, entry, out);
    return pl_status(job->context);
}

void pl_read_placement(pl_job *job, int worker, const pl_placement *placement, const pl_box *box, const pl_type *type,
                       pl_arena *arena, void *values) {
    if (!placement->stacked || pl_source_is_native(&placement->source)) {
        pl_read_box(job->box_reader, worker, &placement->source, box, type, arena, values);
        return;
    }
    /* HDF5 knows nothing of the new axis. */
    pl_source source = placement->source;
    source.rows = source.spec->shape[1];
    pl_box stored = {.rank = box->rank - 1};
    memcpy(stored.start, box->start + 1, (size_t)stored.rank * sizeof *stored.start);
    memcpy(stored.count, box->count + 1, (size_t)stored.rank * sizeof *stored.count);
    pl_read_box(job->box_reader, worker, &source, &stored, type, arena, values);
}

/* The inputs' own keys must be rows of the master, and the master's must be its own row numbers. */
static void check_keys(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int64_t row,
                       const int64_t *keys, int64_t count) {
    const pl_job_entry *entries = job->entries.items, *master = &entries[entries[entry->numbered].parent];
    int64_t step = pl_max(entry->spec->shape[1], 1);
    for (int64_t at = 0; at < count && pl_ok(job->context); at += step, row++)
        if (keys[at] < 0 || keys[at] >= placement->limit || (master == &entries[entry->parent] && keys[at] != row))
            pl_refuse(job, placement->source.input, entry,
                      "row %" PRId64 " holds %" PRId64 ", which does not fit the %" PRId64
                      " rows of the master group %s; --key rebuilds the keys",
                      row, keys[at], placement->limit, master->path);
}

/* A negative row number means "none" and stays. One past the target's last row is allowed, as the end of a range. */
static bool shift_numbers(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int64_t row,
                          int64_t *numbers, int64_t count) {
    bool rebases = entry->rule.action == PL_REBASE;
    bool is_count_table = entry->rule.action == PL_KEY && entry->spec->shape[1] == 2;
    if (entry->rule.action == PL_KEY && placement->source.access != PL_BY_SPOOL)
        check_keys(job, entry, placement, row, numbers, count);
    for (int64_t at = 0; at < count; at++) {
        if (rebases && numbers[at] > placement->limit) {
            pl_refuse(job, placement->source.input, entry,
                      "holds row number %" PRId64 ", but %s has %" PRId64 " rows there", numbers[at],
                      entry->rule.target, placement->limit);
            return false;
        }
        bool stays = (rebases && numbers[at] < 0) || (is_count_table && at % 2);
        if (!stays && !pl_add(numbers[at], placement->shift, &numbers[at]))
            return false;
    }
    return true;
}

void pl_fetch_placement(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                        const pl_box *box, pl_arena *arena, void *values) {
    plait_context *context = job->context;
    const pl_type *type = entry->spec->type, *wide = pl_type_native(PLAIT_TYPE_INT64);
    pl_read_placement(job, worker, placement, box, type, arena, values);
    if (arena)
        pl_shift_regions(job, entry, placement->source.input, arena, type, pl_box_volume(box), values);
    if (!pl_placement_is_shifted(entry, placement))
        return;
    int64_t numbers[SHIFTED_AT_ONCE], total = pl_box_volume(box);
    for (int64_t done = 0; done < total && pl_ok(context); done += SHIFTED_AT_ONCE) {
        int64_t count = pl_min(total - done, SHIFTED_AT_ONCE);
        char *part = (char *)values + done * type->size;
        if (pl_convert(context, NULL, count, type, part, wide, numbers) < count ||
            !shift_numbers(job, entry, placement, pl_row_of_value(box, done), numbers, count) ||
            pl_convert(context, NULL, count, wide, numbers, type, part) < count)
            pl_refuse(job, placement->source.input, entry, "a value overflows when it is shifted by %" PRId64,
                      placement->shift);
    }
}

typedef struct owned_placement {
    const pl_job_entry *entry;
    const pl_placement *placement;
} owned_placement;

static int by_input(const void *left, const void *right) {
    const owned_placement *a = left, *b = right;
    if (a->placement->source.input != b->placement->source.input)
        return a->placement->source.input < b->placement->source.input ? -1 : 1;
    if (a->entry != b->entry)
        return a->entry < b->entry ? -1 : 1;
    return (a->placement > b->placement) - (a->placement < b->placement);
}

void pl_each_placement_by_input(pl_job *job, bool (*wanted)(const pl_job_entry *entry),
                                void (*visit)(pl_job *job, void *state, const pl_job_entry *entry,
                                              const pl_placement *placement),
                                void *state) {
    PL_LIST(owned_placement) all = {0};
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && wanted(entry))
            PL_EACH(placement, entry->placements)
                (void)PL_PUSH(job->context, &all, (owned_placement){entry, placement});
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, by_input);
    for (int64_t at = 0; at < all.count && pl_ok(job->context); at++)
        visit(job, state, all.items[at].entry, all.items[at].placement);
    free(all.items);
}

int64_t pl_row_of_value(const pl_box *box, int64_t index) {
    return box->rank ? box->start[0] + index / (pl_box_volume(box) / box->count[0]) : 0;
}
