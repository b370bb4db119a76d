/* Reading and decoding stored bytes on any thread, in few large reads. */
#include "concat/move/gather.h"

#include <inttypes.h>
#include <string.h>

/* Reading across a gap this small is cheaper than another call. */
static const int64_t LARGEST_GAP = 4 * PL_KIB, LARGEST_MERGED_READ = 512 * PL_KIB;
static const int64_t CHUNKS_AT_ONCE = 2048;

typedef struct reading {
    pl_job *job;
    pl_gather_worker *own;
    const pl_job_entry *entry;
    const pl_placement *placement;
    const pl_box *box;
    char *values;
    int64_t chunk_size;
    pl_box dataset;
} reading;

static void *room(const reading *read, pl_buffer *buffer, int64_t size) {
    buffer->count = 0;
    return pl_buffer_extend(read->job->context, buffer, size);
}

static plait_status read_bytes(const reading *read, int64_t offset, int64_t size, void *bytes) {
    return read->placement->access == PL_BY_SPOOL
               ? pl_spool_read(read->job->computed, offset, size, bytes)
               : pl_inputs_read(read->job->files, read->placement->file, offset, size, bytes);
}

/* Reads what is wanted of an unfiltered array. Short runs come out of a window on the file. */
static void read_plain(const reading *read, int64_t address, const pl_box *array) {
    pl_box part;
    if (!pl_box_overlap(array, read->box, &part))
        return;
    int outer = (int)pl_max(pl_box_outer_axes(&part, array), pl_box_outer_axes(&part, read->box));
    int64_t size = read->placement->spec->type->size, run = size, point[PL_MAX_RANK], last[PL_MAX_RANK];
    for (int axis = 0; axis < part.rank; axis++) {
        point[axis] = part.start[axis];
        last[axis] = part.start[axis] + part.count[axis] - 1;
        run *= axis < outer ? 1 : part.count[axis];
    }
    int64_t end = address + (pl_box_offset(array, last) + 1) * size;
    pl_range window = {0};
    do {
        int64_t from = address + pl_box_offset(array, point) * size;
        char *to = read->values + pl_box_offset(read->box, point) * size;
        if (run >= LARGEST_GAP || outer == 0) {
            read_bytes(read, from, run, to);
            continue;
        }
        if (from + run > window.end) {
            window = (pl_range){from, pl_min(from + 16 * LARGEST_GAP, end)};
            if (!room(read, &read->own->stored, pl_length(window)) ||
                read_bytes(read, from, pl_length(window), read->own->stored.items))
                return;
        }
        memcpy(to, read->own->stored.items + (from - window.start), (size_t)run);
    } while (pl_ok(read->job->context) && pl_box_next(&part, outer, point));
}

static void report_damage(const reading *read, const pl_chunk *chunk, const char *cause) {
    const pl_spec *spec = read->placement->spec;
    pl_fail(read->job->context, PLAIT_ERROR_FORMAT, "%s: %s: the chunk at row %" PRId64 " is damaged: %s",
            pl_inputs_path(read->job->files, read->placement->file), read->entry->path,
            chunk->index / pl_spec_chunks_across(spec) * spec->chunk[0], cause);
}

static bool is_one_run(const pl_box *chunk, const pl_box *box) {
    for (int axis = 1; axis < box->rank; axis++)
        if (chunk->start[axis] != box->start[axis] || chunk->count[axis] != box->count[axis])
            return false;
    return chunk->start[0] >= box->start[0] && chunk->start[0] + chunk->count[0] <= box->start[0] + box->count[0];
}

static bool is_decoded(const reading *read, const pl_chunk *chunk) {
    const pl_gather_worker *own = read->own;
    return own->decoded.count == read->chunk_size && own->decoded_file == read->placement->file &&
           own->decoded_address == chunk->address;
}

/* `stored` is NULL for the chunk that the worker still holds decoded. */
static void place_chunk(const reading *read, const pl_chunk *chunk, const void *stored) {
    const pl_spec *spec = read->placement->spec;
    pl_gather_worker *own = read->own;
    pl_box whole;
    pl_spec_chunk_box(spec, chunk->index, &whole);
    bool in_place = stored && is_one_run(&whole, read->box);
    if (stored) {
        void *raw = in_place ? read->values + pl_box_offset(read->box, whole.start) * spec->type->size
                             : room(read, &own->decoded, read->chunk_size);
        if (!raw)
            return;
        int64_t needed = pl_spec_chunk_size_within(spec, &whole, &read->dataset);
        const char *damage =
            pl_decode(own->codec, &spec->pipeline, chunk->mask, stored, chunk->size, raw, read->chunk_size, needed);
        if (damage)
            report_damage(read, chunk, damage);
    }
    if (in_place || !pl_ok(read->job->context))
        return;
    own->decoded_file = read->placement->file;
    own->decoded_address = chunk->address;
    pl_box_copy(&whole, own->decoded.items, read->box, read->values, (size_t)spec->type->size);
}

/* Takes the first chunk and those that lie close after it in the file, and returns how many. */
static int64_t read_neighbours(const reading *read, const pl_chunk *chunks, int64_t count) {
    if (is_decoded(read, chunks)) {
        place_chunk(read, chunks, NULL);
        return 1;
    }
    if (!read->placement->spec->pipeline.count && read->chunk_size >= 8 * LARGEST_GAP &&
        chunks->size == read->chunk_size) {
        pl_box whole;
        pl_spec_chunk_box(read->placement->spec, chunks->index, &whole);
        read_plain(read, chunks->address, &whole);
        return 1;
    }
    int64_t start = chunks->address, end = start + chunks->size, taken = 1;
    for (; taken < count; taken++) {
        const pl_chunk *next = &chunks[taken];
        if (next->address < end || next->address - end > LARGEST_GAP ||
            next->address + next->size - start > LARGEST_MERGED_READ)
            break;
        end = next->address + next->size;
    }
    char *stored = room(read, &read->own->stored, end - start);
    if (stored && !read_bytes(read, start, end - start, stored))
        for (int64_t at = 0; at < taken && pl_ok(read->job->context); at++)
            place_chunk(read, &chunks[at], stored + (chunks[at].address - start));
    return taken;
}

static void load_chunks(const pl_job *job, const pl_placement *placement, int64_t position, int64_t count,
                        pl_chunk *out) {
    if (pl_spool_read(job->chunk_lists, placement->address + position * (int64_t)sizeof *out,
                      count * (int64_t)sizeof *out, out))
        memset(out, 0, (size_t)count * sizeof *out);
}

int64_t pl_seek_chunk(const pl_job *job, const pl_placement *placement, int64_t index, pl_chunk *out) {
    *out = (pl_chunk){0};
    if (!placement->chunk_count)
        return 0;
    load_chunks(job, placement, 0, 1, out);
    int64_t high = pl_clamp(index - out->index, 0, placement->chunk_count), low = placement->has_holes ? 0 : high;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        load_chunks(job, placement, middle, 1, out);
        if (out->index < index)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < placement->chunk_count)
        load_chunks(job, placement, low, 1, out);
    return low;
}

/* The chunks that a box touches, as runs of consecutive indices. */
typedef struct chunk_runs {
    pl_box grid, touched;
    int outer;
    int64_t point[PL_MAX_RANK], length;
} chunk_runs;

static void start_runs(const pl_placement *placement, const pl_box *box, chunk_runs *runs) {
    const pl_spec *spec = placement->spec;
    runs->grid.rank = runs->touched.rank = spec->rank;
    for (int axis = 0; axis < spec->rank; axis++) {
        runs->grid.start[axis] = 0;
        runs->grid.count[axis] = pl_divide_up(axis ? spec->shape[axis] : placement->rows, spec->chunk[axis]);
        runs->point[axis] = runs->touched.start[axis] = box->start[axis] / spec->chunk[axis];
        runs->touched.count[axis] =
            pl_divide_up(box->start[axis] + box->count[axis], spec->chunk[axis]) - runs->point[axis];
    }
    runs->outer = pl_box_outer_axes(&runs->touched, &runs->grid);
    runs->length = 1;
    for (int axis = runs->outer; axis < spec->rank; axis++)
        runs->length *= runs->touched.count[axis];
}

/* Where the current run's stored chunks are in the placement's list. */
static pl_range listed_run(const pl_job *job, const pl_placement *placement, const chunk_runs *runs) {
    pl_chunk chunk;
    int64_t first = pl_box_offset(&runs->grid, runs->point);
    return (pl_range){pl_seek_chunk(job, placement, first, &chunk),
                      pl_seek_chunk(job, placement, first + runs->length, &chunk)};
}

bool pl_has_chunks_in(const pl_job *job, const pl_placement *placement, const pl_box *box) {
    chunk_runs runs;
    start_runs(placement, box, &runs);
    do
        if (pl_length(listed_run(job, placement, &runs)))
            return true;
    while (pl_box_next(&runs.touched, runs.outer, runs.point));
    return false;
}

static void read_chunks(const reading *read) {
    plait_context *context = read->job->context;
    chunk_runs runs;
    start_runs(read->placement, read->box, &runs);
    do {
        pl_range listed = listed_run(read->job, read->placement, &runs);
        if (!read->placement->has_holes && pl_length(listed) != runs.length)
            pl_refuse(read->job, read->placement->input, read->entry, "internal error: chunks were not listed");
        for (; listed.start < listed.end && pl_ok(context); listed.start += CHUNKS_AT_ONCE) {
            int64_t count = pl_min(pl_length(listed), CHUNKS_AT_ONCE);
            pl_chunk *chunks = room(read, &read->own->chunks, count * (int64_t)sizeof *chunks);
            if (chunks)
                load_chunks(read->job, read->placement, listed.start, count, chunks);
            for (int64_t at = 0; at < count && pl_ok(context);)
                at += read_neighbours(read, chunks + at, count - at);
        }
    } while (pl_ok(context) && pl_box_next(&runs.touched, runs.outer, runs.point));
}

bool pl_chunk_is_whole(pl_job *job, const pl_placement *placement, const pl_chunk *chunk) {
    pl_gather_worker *own = job->gatherer->workers;
    const reading read = {
        .job = job, .own = own, .placement = placement, .chunk_size = pl_spec_chunk_size(placement->spec)};
    void *stored = room(&read, &own->stored, chunk->size);
    void *raw = room(&read, &own->decoded, read.chunk_size);
    own->decoded.count = 0; /* so that no later read takes it for the chunk that it held */
    if (!stored || !raw || read_bytes(&read, chunk->address, chunk->size, stored))
        return false;
    if (!own->codec && pl_codec_create(job->context, &own->codec))
        return false;
    return !pl_decode(own->codec, &placement->spec->pipeline, chunk->mask, stored, chunk->size, raw, read.chunk_size,
                      read.chunk_size);
}

void pl_read_stored(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                    const pl_box *box, void *values) {
    const pl_spec *spec = placement->spec;
    reading read = {job, &job->gatherer->workers[worker], entry, placement, box, values, 0, {0}};
    pl_spec_box(spec, placement->rows, &read.dataset);
    if (placement->has_holes)
        pl_fill(values, pl_box_volume(box), spec->fill, (size_t)spec->type->size);
    if (placement->access == PL_BY_CHUNKS) {
        read.chunk_size = pl_spec_chunk_size(spec);
        if (read.own->codec || !pl_codec_create(job->context, &read.own->codec))
            read_chunks(&read);
    } else if (!placement->has_holes) {
        read_plain(&read, placement->address, &read.dataset);
    }
}
