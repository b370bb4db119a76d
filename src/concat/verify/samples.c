/* What goes through H5Dread in any case.
 *
 * Both sides are decoded by the code that the join used, so a fault in it could make them agree. Each source is
 * therefore also compared with HDF5's reading of itself, once for each way in which plait comes by its values: a chunk
 * under each filter mask, a hole, or the end of contiguous data. A small dataset is read by HDF5 alone. */
#include "concat/verify/samples.h"

#include "concat/verify/values.h"
#include "core/budget.h"
#include "type/values.h"

enum {
    SMALL_SIZE = 16 << 10,
    SMALL_CHUNK_COUNT = 4, /* HDF5 reads so many in the time that it takes to open the dataset again */
    MOST_MASKS = 8,
    LISTED_AT_ONCE = 256,
    TYPICAL_SHARE = 4 /* a chunk that is stored in less than this part of the largest may be mostly padding */
};

static bool is_small(const pl_object *dataset) {
    const pl_spec *spec = dataset->spec;
    int64_t size = dataset->rows * pl_spec_row_size(spec);
    if (!size || size > SMALL_SIZE || !pl_type_is_flat(spec->type))
        return false;
    return spec->layout != PL_CHUNKED ||
           pl_divide_up(dataset->rows, spec->chunk[0]) * pl_spec_chunks_across(spec) <= SMALL_CHUNK_COUNT;
}

void pl_read_if_small(pl_job *job, pl_h5_file *file, const pl_object *dataset, pl_source *source) {
    plait_context *context = job->context;
    if (!is_small(dataset) || job->small_values.total > pl_budget(context, PL_FOR_SMALL_VALUES))
        return;
    void *values =
        pl_arena_allocate(context, &job->small_values, dataset->rows, (size_t)pl_spec_row_size(dataset->spec));
    pl_box whole;
    pl_spec_box(dataset->spec, dataset->rows, &whole);
    pl_h5_expect_reads(file, dataset);
    if (values && !pl_h5_read(file, dataset->path, &whole, NULL, values)) {
        source->access = PL_IN_MEMORY;
        source->values = values;
    }
    /* The plan may yet leave it out. */
    if (pl_status(context) == PLAIT_ERROR_FORMAT || pl_status(context) == PLAIT_ERROR_UNSUPPORTED)
        pl_forgive(context);
}

typedef struct sampler {
    pl_job *job;
    pl_box_reader *reader;
    pl_h5_file *file;
    const pl_source *source;
    pl_range rows; /* that are located */
} sampler;

static void compare_block(const sampler *sample, pl_blocks *blocks) {
    plait_context *context = sample->job->context;
    const pl_source *source = sample->source;
    const pl_type *type = source->spec->type;
    int64_t count = pl_box_volume(&blocks->box);
    char *own = pl_buffer_reuse(context, pl_spare_buffer_of(sample->reader, 0), 2 * count * type->size);
    if (!own)
        return;
    char *other = own + count * type->size, place[PL_BOX_TEXT_SIZE], a[PL_TYPE_TEXT_SIZE], b[PL_TYPE_TEXT_SIZE];
    pl_read_box(sample->reader, 0, source, &blocks->box, type, &blocks->arena, own);
    if (pl_h5_read(sample->file, source->path, &blocks->box, &blocks->arena, other))
        return;
    int64_t same = pl_values_compare(type, count, own, other);
    if (same < count)
        pl_fail(context, PLAIT_ERROR_DATA,
                "%s: %s: HDF5 reads %s as %s, but plait as %s; --through-hdf5 verifies by HDF5 alone",
                pl_inputs_path(sample->job->open_files.inputs, source->file), source->path,
                pl_box_index_text(&blocks->box, same, place), pl_values_describe(type, 1, other + same * type->size, a),
                pl_values_describe(type, 1, own + same * type->size, b));
}

static void compare_area(const sampler *sample, const pl_box *area) {
    const pl_spec *spec = sample->source->spec;
    pl_blocks blocks;
    pl_blocks_start(sample->job->context, spec, spec->type, area, &blocks);
    while (pl_blocks_next(&blocks))
        compare_block(sample, &blocks);
}

/* Of a hole, one value is enough. */
static void compare_chunk(const sampler *sample, int64_t index, bool is_hole) {
    pl_box chunk, whole;
    pl_spec_chunk_box(sample->source->spec, index, &chunk);
    pl_spec_box(sample->source->spec, sample->source->rows, &whole);
    pl_box_overlap(&chunk, &whole, &chunk);
    for (int axis = 0; is_hole && axis < chunk.rank; axis++)
        chunk.count[axis] = 1;
    compare_area(sample, &chunk);
}

static void compare_end(const sampler *sample) {
    const pl_spec *spec = sample->source->spec;
    pl_box end;
    pl_spec_rows_box(spec, sample->rows, &end);
    int64_t left = SMALL_SIZE / spec->type->size;
    for (int axis = end.rank - 1; axis >= 0; axis--) {
        pl_range range = pl_box_range(&end, axis);
        pl_box_set_range(&end, axis, (pl_range){range.end - pl_clamp(left, 1, pl_length(range)), range.end});
        left /= pl_max(end.count[axis], 1);
    }
    compare_area(sample, &end);
}

/* The chunks that are chosen so far, one for each filter mask. */
typedef struct choice {
    int count;
    pl_chunk chunks[MOST_MASKS];
    int64_t largest[MOST_MASKS];
    int64_t first_hole; /* or the index after the last chunk */
} choice;

/* The last typical one: faults lie at edges, and a chunk at an edge is often the cheapest. */
static void consider(choice *chosen, const pl_chunk *chunk) {
    int at = 0;
    while (at < chosen->count && chosen->chunks[at].mask != chunk->mask)
        at++;
    chosen->first_hole += chunk->index == chosen->first_hole;
    if (at == MOST_MASKS)
        return;
    chosen->count += at == chosen->count;
    chosen->largest[at] = pl_max(chosen->largest[at], chunk->size);
    if (chunk->size >= chosen->largest[at] / TYPICAL_SHARE)
        chosen->chunks[at] = *chunk;
}

static void compare_chunks(const sampler *sample) {
    const pl_source *source = sample->source;
    choice chosen = {.first_hole = sample->rows.start / source->spec->chunk[0] * pl_spec_chunks_across(source->spec)};
    pl_chunk listed[LISTED_AT_ONCE];
    for (int64_t first = 0; first < source->chunk_count; first += LISTED_AT_ONCE) {
        pl_range some = {first, pl_min(first + LISTED_AT_ONCE, source->chunk_count)};
        pl_source_get_chunks(source, some, listed);
        for (int64_t at = 0; at < pl_length(some); at++)
            consider(&chosen, &listed[at]);
    }
    for (int at = 0; at < chosen.count; at++)
        compare_chunk(sample, chosen.chunks[at].index, false);
    if (source->has_holes)
        compare_chunk(sample, chosen.first_hole, true);
}

void pl_locate_and_sample(pl_job *job, pl_box_reader *reader, pl_h5_file *file, pl_source *source, pl_range rows,
                          pl_spool *chunk_lists) {
    const pl_object dataset = {.path = source->path,
                               .kind = PL_DATASET,
                               .spec = source->spec,
                               .rows = source->rows,
                               .file = source->file,
                               .address = source->address,
                               .header = source->header};
    pl_source located = *source;
    sampler sample = {job, reader, file, &located, pl_overlap(rows, (pl_range){0, source->rows})};
    pl_source_locate(&located, file, &dataset, rows, chunk_lists);
    if (pl_ok(job->context) && pl_source_is_native(&located)) {
        pl_h5_expect_reads(file, &dataset);
        if (located.access == PL_BY_CHUNKS)
            compare_chunks(&sample);
        else
            compare_end(&sample);
    }
    if (pl_ok(job->context))
        *source = located;
}
