/* From an input's stored values to the output's: the way of reading, the conversion and the shift. */
#include "concat/move/gather.h"

#include "core/tasks.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

enum {
    SHIFTED_AT_ONCE = 1024
};

plait_status pl_gatherer_create(pl_job *job) {
    plait_context *context = job->context;
    job->gatherer = pl_arena_allocate(context, &job->arena, 1, sizeof *job->gatherer);
    if (job->gatherer)
        job->gatherer->workers =
            pl_arena_allocate(context, &job->arena, pl_worker_count(context), sizeof(pl_gather_worker));
    return pl_status(context);
}

void pl_gatherer_destroy(pl_job *job) {
    pl_gatherer *gatherer = job->gatherer;
    for (int at = 0; gatherer && at < PL_OPEN_FILES && gatherer->open[at].file; at++)
        pl_h5_close(gatherer->open[at].file);
    for (int at = 0; gatherer && gatherer->workers && at < pl_worker_count(job->context); at++) {
        pl_gather_worker *worker = &gatherer->workers[at];
        pl_codec_destroy(worker->codec);
        free(worker->chunks.items);
        free(worker->stored.items);
        free(worker->unconverted.items);
        free(worker->decoded.items);
    }
    job->gatherer = NULL;
}

pl_h5_file *pl_open_input(pl_job *job, int64_t input) {
    __typeof__(*job->gatherer->open) *open = job->gatherer->open;
    int at = 0;
    while (at < PL_OPEN_FILES - 1 && open[at].file && open[at].input != input)
        at++;
    pl_h5_file *file = open[at].file;
    if (!file || open[at].input != input) {
        int64_t number = pl_ok(job->context) ? pl_job_file(job, input) : -1;
        if (number < 0 || pl_h5_open(job->reader, number, &file))
            return NULL;
        if (open[at].file)
            pl_h5_close(open[at].file);
    }
    memmove(open + 1, open, (size_t)at * sizeof *open);
    open[0].input = input;
    open[0].file = file;
    return file;
}

plait_status pl_find_placement(pl_job *job, const pl_job_entry *entry, int64_t input, pl_placement *out) {
    pl_h5_file *file = pl_open_input(job, input);
    pl_object object;
    if (!file || pl_h5_find(file, entry->path, &object))
        return pl_status(job->context);
    *out = (pl_placement){
        .spec = object.spec, .input = input, .file = object.file, .rows = object.rows, .access = PL_BY_HDF5};
    if (object.kind != PL_DATASET)
        pl_refuse(job, input, entry, "there is no such dataset");
    else if (entry->rule.action == PL_STACK && !pl_is_appended_to(job, input))
        pl_stack_placement(job, entry, out);
    return pl_status(job->context);
}

static bool needs_hdf5(const pl_placement *placement) {
    return placement->access == PL_BY_HDF5 ||
           (placement->access == PL_BY_CHUNKS && !pl_pipeline_is_native(&placement->spec->pipeline));
}

bool pl_placement_is_pinned(const pl_job *job, const pl_placement *placement) {
    /* The budget has room for one thread's copy of a huge chunk, which it then keeps for its next boxes. */
    return needs_hdf5(placement) || (placement->access == PL_BY_CHUNKS && placement->spec->pipeline.count &&
                                     pl_spec_chunk_size(placement->spec) > 2 * pl_worker_memory(job->context));
}

static void read_by_hdf5(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, const pl_box *box,
                         pl_arena *arena, void *values) {
    pl_box stored = {.rank = box->rank - placement->stacked};
    memcpy(stored.start, box->start + placement->stacked, (size_t)stored.rank * sizeof *stored.start);
    memcpy(stored.count, box->count + placement->stacked, (size_t)stored.rank * sizeof *stored.count);
    pl_h5_file *file = pl_open_input(job, placement->input);
    if (file)
        pl_h5_read(file, entry->path, &stored, arena, values);
}

static void read_unconverted(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                             const pl_box *box, pl_arena *arena, char *values) {
    const pl_type *type = placement->spec->type;
    pl_box held = *box;
    if (box->rank)
        held.count[0] = pl_clamp(placement->rows - box->start[0], 0, box->count[0]);
    int64_t count = pl_box_volume(&held);
    pl_fill(values + count * type->size, pl_box_volume(box) - count, placement->spec->fill, (size_t)type->size);
    if (count && needs_hdf5(placement))
        read_by_hdf5(job, entry, placement, &held, arena, values);
    else if (count)
        pl_read_stored(job, worker, entry, placement, &held, values);
}

void pl_read_placement(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                       const pl_box *box, const pl_type *type, pl_arena *arena, void *values) {
    const pl_type *stored = placement->spec->type;
    if (stored == type || pl_type_equal(stored, type)) {
        read_unconverted(job, worker, entry, placement, box, arena, values);
        return;
    }
    int64_t count = pl_box_volume(box);
    pl_buffer *unconverted = &job->gatherer->workers[worker].unconverted;
    if (PL_RESERVE(job->context, unconverted, count * stored->size))
        read_unconverted(job, worker, entry, placement, box, arena, (char *)unconverted->items);
    int64_t fitting =
        pl_ok(job->context) ? pl_convert(job->context, arena, count, stored, unconverted->items, type, values) : count;
    char value[PL_TYPE_TEXT_SIZE], name[PL_TYPE_TEXT_SIZE];
    if (fitting < count && pl_ok(job->context))
        pl_refuse(job, placement->input, entry, "the value %s does not fit in %s",
                  pl_values_describe(stored, 1, unconverted->items + fitting * stored->size, value),
                  pl_type_describe(type, name));
}

/* A spec's fill value in a type that holds it; NULL for zeros. */
static const void *fill_as(pl_job *job, pl_arena *arena, const pl_spec *spec, const void *fill, const pl_type *type) {
    if (!fill || pl_type_equal(spec->type, type))
        return fill;
    void *converted = pl_arena_allocate(job->context, arena, 1, (size_t)type->size);
    return converted && pl_convert(job->context, arena, 1, spec->type, fill, type, converted) == 1 ? converted : NULL;
}

void pl_take_fill(pl_job *job, pl_spec *output, const pl_spec *input) {
    output->fill = input ? fill_as(job, &job->arena, input, input->fill, output->type) : NULL;
    /* HDF5 insists on filling variable-length values. */
    bool may_skip = input && !pl_type_holds(output->type, PL_STRING) && !pl_type_holds(output->type, PL_SEQUENCE);
    output->unused_fill = may_skip ? fill_as(job, &job->arena, input, input->unused_fill, output->type) : NULL;
}

bool pl_same_fill(pl_job *job, const pl_spec *input, const pl_spec *output, const pl_type *type) {
    /* Under the fill time "never", a hole leaves a reader's buffer as it is. */
    if (output->unused_fill && !input->unused_fill)
        return false;
    /* Zeros stay zeros in a wider type, but for an enum whose values were mapped and a string padded otherwise. */
    if (!(pl_type_equal(input->type, type) && pl_type_equal(output->type, type)) &&
        (pl_type_holds(type, PL_ENUM) || pl_type_holds(type, PL_FIXED_STRING)))
        return false;
    pl_arena arena = {0};
    const void *left = fill_as(job, &arena, input, input->fill, type);
    const void *right = fill_as(job, &arena, output, output->fill, type);
    const void *zeros = pl_arena_allocate(job->context, &arena, 1, (size_t)type->size);
    bool same = zeros && pl_values_compare(type, 1, left ? left : zeros, right ? right : zeros) == 1;
    pl_arena_clear(&arena);
    return same;
}

/* The inputs' own keys must be rows of the master, and the master's must be its own row numbers. */
static void check_keys(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int64_t row,
                       const int64_t *keys, int64_t count) {
    const pl_job_entry *entries = job->entries.items, *master = &entries[entries[entry->numbered].parent];
    int64_t step = pl_max(entry->spec->shape[1], 1);
    for (int64_t at = 0; at < count && pl_ok(job->context); at += step, row++)
        if (keys[at] < 0 || keys[at] >= placement->limit || (master == &entries[entry->parent] && keys[at] != row))
            pl_refuse(job, placement->input, entry,
                      "row %" PRId64 " holds %" PRId64 ", which does not fit the %" PRId64
                      " rows of the master group %s; --key rebuilds the keys",
                      row, keys[at], placement->limit, master->path);
}

/* A negative row number means "none" and stays. One past the target's last row is allowed, as the end of a range. */
static bool shift_numbers(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, int64_t row,
                          int64_t *numbers, int64_t count) {
    bool rebases = entry->rule.action == PL_REBASE;
    bool is_count_table = entry->rule.action == PL_KEY && entry->spec->shape[1] == 2;
    if (entry->rule.action == PL_KEY && placement->access != PL_BY_SPOOL)
        check_keys(job, entry, placement, row, numbers, count);
    for (int64_t at = 0; at < count; at++) {
        if (rebases && numbers[at] > placement->limit) {
            pl_refuse(job, placement->input, entry, "holds row number %" PRId64 ", but %s has %" PRId64 " rows there",
                      numbers[at], entry->rule.target, placement->limit);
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
    pl_read_placement(job, worker, entry, placement, box, type, arena, values);
    if (arena)
        pl_shift_regions(job, entry, placement->input, arena, type, pl_box_volume(box), values);
    if (!pl_placement_is_shifted(entry, placement))
        return;
    int64_t numbers[SHIFTED_AT_ONCE], total = pl_box_volume(box);
    for (int64_t done = 0; done < total && pl_ok(context); done += SHIFTED_AT_ONCE) {
        int64_t count = pl_min(total - done, SHIFTED_AT_ONCE);
        char *part = (char *)values + done * type->size;
        if (pl_convert(context, NULL, count, type, part, wide, numbers) < count ||
            !shift_numbers(job, entry, placement, pl_row_of_value(box, done), numbers, count) ||
            pl_convert(context, NULL, count, wide, numbers, type, part) < count)
            pl_refuse(job, placement->input, entry, "a value overflows when it is shifted by %" PRId64,
                      placement->shift);
    }
}

typedef struct owned_placement {
    const pl_job_entry *entry;
    const pl_placement *placement;
} owned_placement;

static int by_input(const void *left, const void *right) {
    const owned_placement *a = left, *b = right;
    if (a->placement->input != b->placement->input)
        return a->placement->input < b->placement->input ? -1 : 1;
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
