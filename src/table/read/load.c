/* Reading and decoding the wanted cells of a round's units, on all threads. */
#include "table/read/stage.h"
#include "type/values.h"

#include <inttypes.h>
#include <omp.h>

enum {
    NEAR_BYTES = 16 << 10, /* unwanted contiguous bytes that cost less to read than another call does */
    GAP_SHARE = 16         /* of a read of chunks, at most one part in this many lies between them */
};

/* One load under way. Rows count from the start of its file. */
typedef struct loading {
    pl_stage *stage;
    plait_context *context;
    pl_loader *scratch;
    pl_load *load;
    const pl_strip *strip;
    pl_box box;
    char *values; /* hold `box`, in the file's type */
    int64_t row_size;
} loading;

static char *row_at(const loading *l, int64_t row) {
    return l->values + (row - l->box.start[0]) * l->row_size;
}

static char *room(const loading *l, pl_buffer *buffer, int64_t size) {
    return PL_RESERVE(l->context, buffer, size) ? (char *)buffer->items : NULL;
}

static plait_status read_bytes(const loading *l, int64_t offset, int64_t size, void *bytes) {
    return pl_inputs_read(l->stage->table->inputs, l->load->input, offset, size, bytes);
}

static void find_runs(const loading *l) {
    const pl_spec *spec = l->load->spec;
    int64_t near_rows = spec->layout == PL_CHUNKED ? 0 : NEAR_BYTES / pl_spec_row_size(spec);
    pl_ranges *runs = &l->scratch->runs;
    runs->count = 0;
    for (int64_t i = l->load->units.start; i < l->load->units.end; i++) {
        const pl_unit *unit = &l->stage->routing->units.items[i];
        for (uint64_t cells = unit->cells; cells; cells &= cells - 1) {
            int64_t start = unit->rows.start + __builtin_ctzll(cells) * unit->cell_rows;
            pl_range run = {start - unit->file_start,
                            pl_min(start + unit->cell_rows, unit->rows.end) - unit->file_start};
            if (runs->count && run.start - runs->items[runs->count - 1].end <= near_rows)
                runs->items[runs->count - 1].end = run.end;
            else if (!PL_PUSH(l->context, runs, run))
                return;
        }
    }
}

static pl_box box_of_rows(const pl_box *box, pl_range rows) {
    pl_box part = *box;
    part.start[0] = rows.start;
    part.count[0] = pl_length(rows);
    return part;
}

static void fill_run(const loading *l, pl_range run) {
    const pl_spec *spec = l->load->spec;
    pl_fill(row_at(l, run.start), pl_length(run) * l->strip->elements, spec->fill, (size_t)spec->type->size);
}

static void read_through_hdf5(const loading *l, pl_range run) {
    pl_h5_file *file = pl_table_h5(l->stage->table, l->load->file);
    pl_box box = box_of_rows(&l->box, run);
    box.rank = l->load->spec->rank;
    if (file)
        pl_h5_read(file, l->strip->dataset->path, &box, &l->stage->texts, row_at(l, run.start));
}

/* For a strip that leaves little of each row out. */
static void sieve_rows(const loading *l, const pl_box *dataset, pl_range run) {
    const pl_spec *spec = l->load->spec;
    int64_t row_size = pl_spec_row_size(spec),
            step = pl_max(pl_min(PL_MIB, l->context->options.memory / 16) / row_size, 1);
    for (int64_t row = run.start; row < run.end; row += step) {
        pl_box rows = box_of_rows(dataset, (pl_range){row, pl_min(row + step, run.end)});
        char *bytes = room(l, &l->scratch->stored, rows.count[0] * row_size);
        if (!bytes || read_bytes(l, l->load->address + row * row_size, rows.count[0] * row_size, bytes))
            return;
        pl_box_copy(&rows, bytes, &l->box, l->values, (size_t)spec->type->size);
    }
}

static void read_contiguous(const loading *l, pl_range run) {
    const pl_spec *spec = l->load->spec;
    pl_box dataset, part = box_of_rows(&l->box, run), point = part;
    pl_spec_box(spec, run.end, &dataset);
    int64_t left_out = pl_spec_row_size(spec) - l->row_size, size = spec->type->size;
    if (left_out > 0 && left_out <= NEAR_BYTES) {
        sieve_rows(l, &dataset, run);
        return;
    }
    int outer = pl_box_outer_axes(&part, &dataset);
    for (int axis = outer; axis < part.rank; axis++)
        size *= part.count[axis];
    char *to = row_at(l, run.start);
    while (!read_bytes(l, l->load->address + pl_box_offset(&dataset, point.start) * spec->type->size, size, to) &&
           pl_box_next(&part, outer, point.start))
        to += size;
}

/* Drops the chunks that nobody wants from the load's list, and returns whether the rest leave a hole. */
static bool keep_wanted_chunks(const loading *l) {
    pl_load *load = l->load;
    const pl_ranges *runs = &l->scratch->runs;
    int64_t kept = 0, uncovered = 0;
    for (int64_t run = 0; run < runs->count; run++)
        uncovered += pl_length(runs->items[run]) * l->strip->elements;
    for (int64_t i = 0, run = 0; i < load->chunk_count; i++) {
        pl_box box;
        pl_spec_chunk_box(load->spec, load->chunks[i].index, &box);
        while (run + 1 < runs->count && runs->items[run + 1].start <= box.start[0])
            run++;
        if (box.start[0] < runs->items[run].end && pl_box_overlap(&box, &l->box, &box)) {
            uncovered -= pl_box_volume(&box);
            load->chunks[kept++] = load->chunks[i];
        }
    }
    load->chunk_count = kept;
    return uncovered > 0;
}

static void decode_chunk(const loading *l, const pl_chunk *chunk, const char *stored) {
    const pl_spec *spec = l->load->spec;
    pl_box box;
    pl_spec_chunk_box(spec, chunk->index, &box);
    bool in_place = box.start[0] + box.count[0] <= l->box.start[0] + l->box.count[0];
    for (int axis = 1; axis < box.rank; axis++)
        in_place &= box.start[axis] == l->box.start[axis] && box.count[axis] == l->box.count[axis];
    int64_t size = pl_spec_chunk_size(spec);
    char *raw = in_place ? row_at(l, box.start[0]) : room(l, &l->scratch->chunk, size);
    if (!raw)
        return;
    int64_t needed = pl_spec_chunk_size_within(spec, &box, &l->box);
    const char *fault =
        pl_decode(l->scratch->codec, &spec->pipeline, chunk->mask, stored, chunk->size, raw, size, needed);
    if (fault)
        pl_fail(l->context, PLAIT_ERROR_FORMAT, "%s: %s: the chunk at row %" PRId64 " is damaged: %s",
                l->stage->table->files[l->load->file], l->strip->dataset->path, box.start[0], fault);
    else if (!in_place)
        pl_box_copy(&box, raw, &l->box, l->values, (size_t)spec->type->size);
}

static int compare_addresses(const void *left, const void *right) {
    const pl_chunk *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* Reads the first chunk together with those that lie close behind it, and returns how many that is. */
static int64_t read_adjoining_chunks(const loading *l, const pl_chunk *chunks, int64_t most) {
    int64_t longest = pl_min(2 * PL_MIB, l->context->options.memory / 16);
    int64_t start = chunks->address, size = chunks->size, useful = size, count = 1;
    for (; count < most; count++) {
        int64_t longer = pl_max(size, chunks[count].address + chunks[count].size - start);
        useful += chunks[count].size;
        if (longer > longest || longer - useful > useful / GAP_SHARE)
            break;
        size = longer;
    }
    char *stored = room(l, &l->scratch->stored, size);
    if (stored)
        read_bytes(l, start, size, stored);
    for (int64_t i = 0; i < count && pl_ok(l->context); i++)
        decode_chunk(l, &chunks[i], stored + (chunks[i].address - start));
    return count;
}

static void read_chunks(const loading *l) {
    pl_load *load = l->load;
    if (keep_wanted_chunks(l))
        for (int64_t run = 0; run < l->scratch->runs.count; run++)
            fill_run(l, l->scratch->runs.items[run]);
    if (!l->scratch->codec && pl_codec_create(l->context, &l->scratch->codec))
        return;
    qsort(load->chunks, (size_t)load->chunk_count, sizeof *load->chunks, compare_addresses);
    for (int64_t i = 0; i < load->chunk_count && pl_ok(l->context);)
        i += read_adjoining_chunks(l, &load->chunks[i], load->chunk_count - i);
}

static void read_runs(const loading *l) {
    bool native = pl_stage_decodes(l->load->spec);
    if (native && l->load->spec->layout == PL_CHUNKED) {
        read_chunks(l);
        return;
    }
    for (int64_t i = 0; i < l->scratch->runs.count && pl_ok(l->context); i++) {
        pl_range run = l->scratch->runs.items[i];
        if (!native)
            read_through_hdf5(l, run);
        else if (l->load->address < 0)
            fill_run(l, run);
        else
            read_contiguous(l, run);
    }
}

/* Converts to the type that holds every file's values. */
static void widen_runs(const loading *l, char *to) {
    const pl_type *type = l->strip->dataset->type;
    for (int64_t i = 0; i < l->scratch->runs.count && pl_ok(l->context); i++) {
        pl_range run = l->scratch->runs.items[i];
        int64_t count = pl_length(run) * l->strip->elements;
        if (pl_convert(l->context, &l->stage->texts, count, l->load->spec->type, row_at(l, run.start), type,
                       to + (run.start - l->box.start[0]) * l->strip->elements * type->size) < count)
            pl_fail(l->context, PLAIT_ERROR_DATA, "%s: %s: a value does not fit the type of the other files",
                    l->stage->table->files[l->load->file], l->strip->dataset->path);
    }
}

static void run_load(pl_stage *stage, pl_loader *scratch, pl_load *load) {
    const pl_strip *strip = &stage->strips[load->strip];
    const pl_unit *first = &stage->routing->units.items[load->units.start], *last = first + pl_length(load->units) - 1;
    int64_t staged_row_size = strip->elements * strip->dataset->type->size;
    char *to = pl_loads_in_place(strip, first) ? strip->values + first->position * staged_row_size
                                               : strip->staged + first->staged * staged_row_size;
    pl_range rows = {first->rows.start - first->file_start, last->rows.end - first->file_start};
    loading l = {stage, stage->table->context,          scratch, load,
                 strip, box_of_rows(&strip->box, rows), to,      strip->elements * load->spec->type->size};
    bool widened = !pl_type_equal(load->spec->type, strip->dataset->type);
    if (widened)
        l.values = room(&l, &scratch->unconverted, pl_length(rows) * l.row_size);
    find_runs(&l);
    if (pl_ok(l.context))
        read_runs(&l);
    if (widened)
        widen_runs(&l, to);
}

static bool needs_calling_thread(const pl_stage *stage, const pl_load *load) {
    return !pl_stage_decodes(load->spec) || !pl_type_is_flat(stage->strips[load->strip].dataset->type);
}

/* A thread holds a read, a chunk, and the codec's copy of it. */
static int affordable_threads(const plait_options *options, const pl_load *loads, int64_t count) {
    int64_t largest = pl_min(PL_MIB, options->memory / 64);
    for (int64_t i = 0; i < count; i++)
        if (loads[i].spec->layout == PL_CHUNKED)
            largest = pl_max(largest, pl_spec_chunk_size(loads[i].spec));
    return (int)pl_clamp(pl_min(options->memory / 2 / (3 * largest), count), 1, options->threads);
}

void pl_stage_load(pl_stage *stage) {
    plait_context *context = stage->table->context;
    int64_t count = pl_length(stage->round);
    if (!pl_ok(context) || !count)
        return;
    pl_load *loads = &stage->loads.items[stage->round.start];
#pragma omp parallel for schedule(dynamic) num_threads(affordable_threads(&context->options, loads, count))
    for (int64_t i = 0; i < count; i++)
        if (pl_ok(context) && !needs_calling_thread(stage, &loads[i]))
            run_load(stage, &stage->loaders[omp_get_thread_num()], &loads[i]);
    for (int64_t i = 0; i < count && pl_ok(context); i++)
        if (needs_calling_thread(stage, &loads[i]))
            run_load(stage, stage->loaders, &loads[i]);
}
