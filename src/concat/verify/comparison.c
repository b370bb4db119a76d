/* The one comparison of values, whoever decodes them. The output's are always read, so damage inside a chunk is found
 * even if its input has the same. */
#include "concat/move/values.h"
#include "concat/verify/values.h"
#include "core/tasks.h"
#include "type/values.h"

#include <inttypes.h>

enum {
    BYTES_AT_ONCE = 256 << 10
};

/* One comparison under way. */
typedef struct comparing {
    const pl_verifier *verify;
    pl_job *job;
    int worker;
    const pl_comparison *of;
} comparing;

static bool have_same_bytes(const comparing *work, const pl_source *input, const pl_chunk *own, const pl_chunk *other) {
    pl_job *job = work->job;
    int64_t step = pl_min(own->size, BYTES_AT_ONCE);
    char *a = pl_buffer_reuse(job->context, pl_spare_buffer_of(job->box_reader, work->worker), 2 * step);
    if (!a || own->size != other->size || own->mask != other->mask)
        return false;
    for (int64_t at = 0; at < own->size; at += step) {
        int64_t size = pl_min(step, own->size - at);
        if (pl_inputs_read(job->open_files.inputs, input->file, own->address + at, size, a) ||
            pl_inputs_read(job->open_files.inputs, work->of->output.file, other->address + at, size, a + step) ||
            memcmp(a, a + step, (size_t)size) != 0)
            return false;
    }
    return true;
}

/* Whether equal bytes in a chunk of each side would be equal values, and would save decoding. */
static bool may_be_copied(const pl_placement *placement, const pl_source *output) {
    const pl_spec *spec = output->spec;
    return placement->source.access == PL_BY_CHUNKS && output->access == PL_BY_CHUNKS && spec->pipeline.count &&
           pl_type_is_flat(spec->type) && !placement->changes && placement->transform.kind == PL_UNCHANGED &&
           pl_placement_shares_chunks(placement, spec);
}

/* Whether every chunk that holds a part of the output is stored as the input's is. If not, their values may still be
 * equal. */
static bool is_copied(const comparing *work, const pl_placement *placement, const pl_box *placed) {
    const pl_source *output = &work->of->output;
    if (!may_be_copied(placement, output))
        return false;
    pl_box cells, part;
    int64_t cell[PL_MAX_RANK];
    pl_box_cells(placed, output->spec->chunk, &cells);
    memcpy(cell, cells.start, sizeof cell);
    do {
        part.rank = placed->rank;
        for (int axis = 0; axis < part.rank; axis++) {
            part.start[axis] = cell[axis] * output->spec->chunk[axis];
            part.count[axis] = output->spec->chunk[axis];
        }
        int64_t index = pl_spec_chunk_at(output->spec, part.start);
        pl_chunk own, other;
        pl_box_overlap(&part, placed, &part);
        if (!pl_placement_find_chunk(placement, &part, &own) ||
            pl_seek_chunk(output, index, &other) == output->chunk_count || other.index != index ||
            !have_same_bytes(work, &placement->source, &own, &other))
            return false;
    } while (pl_box_next(&cells, cells.rank, cell));
    return true;
}

/* `expected` and `found` are the values at `index` in a block of the source. */
static void refuse_value(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, const pl_box *block,
                         int64_t index, const char *expected, const char *found) {
    const char *input = job->inputs[placement->source.input];
    char here[PL_BOX_TEXT_SIZE], there[PL_BOX_TEXT_SIZE];
    pl_box placed;
    pl_placement_to_output(placement, block, &placed);
    if (pl_is_joined_by_rows(entry))
        pl_refuse(job, PL_NONE, entry, "row %" PRId64 " holds %s, but row %" PRId64 " of %s gives %s",
                  pl_box_row(&placed, index), found, pl_box_row(block, index), input, expected);
    else if (placement->tile && !pl_source_is_in_file(&placement->source))
        pl_refuse(job, PL_NONE, entry, "%s holds %s, but lies in no tile, and so should hold %s",
                  pl_box_index_text(&placed, index, here), found, expected);
    else
        pl_refuse(job, PL_NONE, entry, "%s holds %s, but %s of %s gives %s", pl_box_index_text(&placed, index, here),
                  found, pl_box_index_text(block, index, there), input, expected);
}

/* `found` are the output's values in `placed`. */
static bool compare_part(const comparing *work, const pl_placement *placement, const pl_box *placed, pl_arena *arena,
                         const char *found) {
    pl_job *job = work->job;
    const pl_type *type = work->of->output.spec->type;
    int64_t count = pl_box_volume(placed);
    char *expected =
        pl_buffer_reuse(job->context, pl_spare_buffer_of(job->box_reader, work->worker), count * type->size);
    pl_box block;
    pl_placement_to_source(placement, placed, &block);
    if (expected)
        pl_read_placed(job, work->worker, work->of->entry, placement, &block, type, arena, expected);
    if (!expected || !pl_ok(job->context))
        return false;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    int64_t same = pl_values_compare(type, count, expected, found);
    if (same < count && pl_type_holds(type, PL_REFERENCE)) {
        pl_name_as_in_output(work->verify, arena, type, count, expected);
        same = pl_values_compare(type, count, expected, found);
    }
    if (same < count)
        refuse_value(job, work->of->entry, placement, &block, same,
                     pl_values_describe(type, 1, expected + same * type->size, there),
                     pl_values_describe(type, 1, found + same * type->size, here));
    return same == count;
}

static bool compare_box(const comparing *work, const pl_box *box, pl_arena *arena);

static bool compare_halves(const comparing *work, const pl_box *box) {
    pl_range rows = pl_box_rows(box);
    int64_t middle = rows.start + pl_length(rows) / 2;
    const pl_range halves[] = {{rows.start, middle}, {middle, rows.end}};
    bool agree = true;
    for (int at = 0; at < PL_COUNT(halves) && agree; at++) {
        pl_arena arena = {0};
        pl_box half = pl_box_with_rows(box, halves[at]);
        agree = compare_box(work, &half, &arena);
        pl_arena_clear(&arena);
    }
    return agree;
}

/* False, and then the values are of no use, if several rows point to more than a worker has room for. */
static bool read_output(const comparing *work, const pl_box *box, pl_arena *arena, void *values) {
    pl_box_reader *reader = work->verify->output_reader;
    int64_t most = pl_length(pl_box_rows(box)) > 1 ? pl_worker_memory(work->job->context) : 0;
    pl_limit_heap_bytes(reader, work->worker, most);
    pl_read_box(reader, work->worker, &work->of->output, box, work->of->output.spec->type, arena, values);
    bool fits = !most || pl_heap_bytes_asked(reader, work->worker) <= most;
    pl_limit_heap_bytes(reader, work->worker, 0);
    return fits;
}

/* Several placements supply a box only as slabs of rows, so each one's part is a run of it. */
static bool compare_box(const comparing *work, const pl_box *box, pl_arena *arena) {
    plait_context *context = work->job->context;
    pl_box_reader *reader = work->verify->output_reader;
    const pl_type *type = work->of->output.spec->type;
    char *found = pl_buffer_reuse(context, pl_spare_buffer_of(reader, work->worker), pl_box_volume(box) * type->size);
    if (found && !read_output(work, box, arena, found))
        return compare_halves(work, box);
    bool agree = found && pl_ok(context);
    pl_box placed;
    for (const pl_placement *placement = work->of->first; agree && placement <= work->of->last; placement++)
        if (pl_placement_clip(placement, box, &placed) && !is_copied(work, placement, &placed))
            agree =
                compare_part(work, placement, &placed, arena, found + pl_box_offset(box, placed.start) * type->size);
    return agree;
}

bool pl_compare(const pl_verifier *verify, int worker, const pl_comparison *comparison) {
    const comparing work = {verify, verify->job, worker, comparison};
    const pl_spec *spec = comparison->output.spec;
    if (pl_type_is_flat(spec->type))
        return compare_box(&work, &comparison->box, NULL);
    /* How much these values take shows only when they are read. */
    pl_blocks blocks;
    bool agree = true;
    pl_blocks_start(work.job->context, spec, spec->type, &comparison->box, &blocks);
    while (agree && pl_blocks_next(&blocks))
        agree = compare_box(&work, &blocks.box, &blocks.arena);
    if (!agree)
        pl_blocks_stop(&blocks);
    return agree && pl_ok(work.job->context);
}
