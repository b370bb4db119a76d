/* Reading stored bytes is fast because neighbouring chunks come in one call, a chunk that is one run of the box is
 * decoded straight into it, and a chunk that two boxes in a row share, or that was kept, is decoded once. */
#include "dataset/native.h"

#include "core/budget.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>

enum {
    GAP_SHARE = 16, /* a merged read of chunks may waste one part in this many */
    CHUNKS_AT_ONCE = 2048
};

/* One read under way. */
typedef struct reading {
    plait_context *context;
    pl_native_reader *reader;
    const pl_source *source;
    const pl_box *box;
    const pl_range *ranges;
    int64_t range_count;
    char *values;
    int64_t chunk_size;
    pl_box dataset;
} reading;

/* Bytes that are read `exactly` bring no others into the cache of blocks. */
static plait_status read_bytes(const reading *read, bool exactly, int64_t offset, int64_t size, void *bytes) {
    if (read->source->access == PL_BY_SPOOL)
        return pl_spool_read(read->source->spool, offset, size, bytes);
    if (exactly || read->reader->merging.is_planned)
        return pl_inputs_read_exactly(read->reader->inputs, read->source->file, offset, size, bytes);
    return pl_inputs_read(read->reader->inputs, read->source->file, offset, size, bytes);
}

/* Returns the bytes in the reader's buffer, with the margin that decoding needs; or NULL. */
static const char *buffer_bytes(const reading *read, bool exactly, int64_t offset, int64_t size) {
    char *bytes = pl_buffer_reuse(read->context, &read->reader->stored, size + PL_DECODE_MARGIN);
    if (!bytes || read_bytes(read, exactly, offset, size, bytes))
        return NULL;
    memset(bytes + size, 0, PL_DECODE_MARGIN);
    return bytes;
}

/* The bytes of an array from the start of one of the part's runs to the end of the last that follows it closely. */
static int64_t span_of_near_runs(const pl_box *array, const pl_box *part, const pl_box_run *run, int64_t size) {
    int64_t span = run->length * size, stride = size;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        if (axis < run->outer_axes) {
            if (part->count[axis] > 1 && stride - span > PL_NEAR_BYTES)
                break;
            span += (part->count[axis] - 1) * stride;
        }
        stride *= array->count[axis];
    }
    return span;
}

/* Reads a part of an unfiltered array. Short runs that lie close together come out of a window on the file. */
static void read_array(const reading *read, int64_t address, const pl_box *array, const pl_box *part) {
    pl_box_run run = {0};
    if (!pl_box_next_run(part, array, read->box, &run))
        return;
    int64_t size = read->source->spec->type->size, length = run.length * size;
    int64_t span = length < PL_NEAR_BYTES ? span_of_near_runs(array, part, &run, size) : length;
    int64_t largest_window = pl_max(pl_budget(read->context, PL_FOR_READ_SPAN), length), span_end = 0;
    int64_t array_size = pl_box_volume(array) * size;
    bool exactly = array_size >= read->reader->merging.least_alone && pl_box_volume(part) * size < array_size;
    pl_range window = {0};
    do {
        int64_t from = address + run.from * size;
        char *to = read->values + run.to * size;
        if (span == length) {
            read_bytes(read, exactly, from, length, to);
            continue;
        }
        if (from >= span_end)
            span_end = from + span;
        if (from + length > window.end) {
            window = (pl_range){from, pl_min(from + largest_window, span_end)};
            if (!buffer_bytes(read, exactly, from, pl_length(window)))
                return;
        }
        memcpy(to, read->reader->stored.items + (from - window.start), (size_t)length);
    } while (pl_ok(read->context) && pl_box_next_run(part, array, read->box, &run));
}

static bool is_one_run_of(const pl_box *chunk, const pl_box *box) {
    for (int axis = 1; axis < box->rank; axis++)
        if (chunk->start[axis] != box->start[axis] || chunk->count[axis] != box->count[axis])
            return false;
    return chunk->start[0] >= box->start[0] && chunk->start[0] + chunk->count[0] <= box->start[0] + box->count[0];
}

static bool decode(const reading *read, const pl_chunk *chunk, const pl_box *whole, const void *stored, void *raw) {
    const pl_spec *spec = read->source->spec;
    int64_t needed = pl_spec_chunk_size_within(spec, whole, &read->dataset);
    const char *damage = pl_decode(read->reader->coder, &spec->pipeline, chunk->mask, stored, chunk->size, raw,
                                   read->chunk_size, needed);
    if (damage)
        pl_fail(read->context, PLAIT_ERROR_FORMAT, "%s: %s: the chunk at row %" PRId64 " is damaged: %s",
                pl_inputs_path(read->reader->inputs, read->source->file), read->source->path, whole->start[0], damage);
    return !damage;
}

/* Copies the wanted rows of a decoded chunk. */
static void copy_rows(const reading *read, const pl_box *whole, const void *raw) {
    pl_range band = pl_box_rows(whole);
    int64_t size = read->source->spec->type->size, row_size = read->chunk_size / read->source->spec->chunk[0];
    int64_t at = PL_SEARCH(range, 0, read->range_count, read->ranges[range].end > band.start);
    for (pl_box part = *whole; at < read->range_count && read->ranges[at].start < band.end; at++) {
        pl_box_set_range(&part, 0, pl_overlap(read->ranges[at], band));
        pl_box_copy(&part, (const char *)raw + (part.start[0] - band.start) * row_size, read->box, read->values,
                    (size_t)size);
    }
}

static pl_chunk_key key_of(const reading *read, const pl_chunk *chunk) {
    return (pl_chunk_key){read->reader->inputs, read->source->file, read->source->header, chunk->index};
}

/* Decodes a sound chunk only as far as its last wanted row. */
static bool place_start(const reading *read, const pl_chunk *chunk, const pl_box *whole, const void *stored) {
    pl_range band = pl_box_rows(whole);
    int64_t after = PL_SEARCH(range, 0, read->range_count, read->ranges[range].start >= band.end);
    int64_t rows = pl_min(read->ranges[after - 1].end, band.end) - band.start;
    void *raw = pl_buffer_reuse(read->context, &read->reader->decoded, read->chunk_size);
    read->reader->decoded.count = 0;
    if (!raw || !pl_decode_start(stored, chunk->size, raw, read->chunk_size,
                                 read->chunk_size / read->source->spec->chunk[0] * rows))
        return false;
    copy_rows(read, whole, raw);
    return true;
}

/* False if it leaves the chunk to the usual way. */
static bool place_for_batch(const reading *read, const pl_chunk *chunk, const pl_box *whole, const void *stored) {
    pl_kept_chunks *kept = read->reader->kept;
    bool may_pass = whole->count[0] > 1 && pl_can_decode_start(&read->source->spec->pipeline, chunk->mask) &&
                    pl_kept_chunks_are_full(kept, read->chunk_size);
    uint64_t mark = may_pass ? (uint64_t)chunk->size << 32 | libdeflate_crc32(0, stored, (size_t)chunk->size) : 0;
    if (may_pass && pl_kept_chunks_can_pass(kept, mark) && place_start(read, chunk, whole, stored))
        return true;
    void *raw = pl_kept_chunks_make_room(kept, read->chunk_size);
    if (!raw)
        return false;
    if (decode(read, chunk, whole, stored, raw)) {
        copy_rows(read, whole, raw);
        pl_kept_chunks_add(kept, key_of(read, chunk), raw);
        if (may_pass)
            pl_kept_chunks_note_sound(kept, mark);
    }
    pl_kept_chunks_return(kept, raw);
    return true;
}

static void place_chunk(const reading *read, const pl_chunk *chunk, const void *stored) {
    pl_native_reader *reader = read->reader;
    int64_t size = read->source->spec->type->size;
    pl_box whole;
    pl_spec_chunk_box(read->source->spec, chunk->index, &whole);
    if (reader->keeps && read->source->header && place_for_batch(read, chunk, &whole, stored))
        return;
    if (is_one_run_of(&whole, read->box)) {
        decode(read, chunk, &whole, stored, read->values + pl_box_offset(read->box, whole.start) * size);
        return;
    }
    void *raw = pl_buffer_reuse(read->context, &reader->decoded, read->chunk_size);
    if (!raw || !decode(read, chunk, &whole, stored, raw)) {
        reader->decoded.count = 0;
        return;
    }
    reader->decoded_file = read->source->file;
    reader->decoded_address = chunk->address;
    copy_rows(read, &whole, raw);
}

/* Places a chunk that need not be decoded, or returns false. */
static bool place_without_decoding(const reading *read, const pl_chunk *chunk) {
    const pl_native_reader *reader = read->reader;
    const pl_spec *spec = read->source->spec;
    const void *kept = reader->kept ? pl_kept_chunks_borrow(reader->kept, key_of(read, chunk)) : NULL;
    bool is_last = reader->decoded.count == read->chunk_size && reader->decoded_file == read->source->file &&
                   reader->decoded_address == chunk->address;
    bool is_large_array = !spec->pipeline.count && chunk->size == read->chunk_size &&
                          chunk->size >= reader->merging.least_alone && !reader->keeps;
    if (!kept && !is_last && !is_large_array)
        return false;
    pl_box whole, part;
    pl_spec_chunk_box(spec, chunk->index, &whole);
    if (kept || is_last)
        copy_rows(read, &whole, kept ? kept : reader->decoded.items);
    else if (pl_box_overlap(&whole, read->box, &part))
        read_array(read, chunk->address, &whole, &part);
    if (kept)
        pl_kept_chunks_return(reader->kept, kept);
    return true;
}

/* Places the first chunk and those that lie close behind it in the file, and returns how many that is. */
static int64_t place_neighbours(const reading *read, const pl_chunk *chunks, int64_t most) {
    int64_t longest = 2 * pl_budget(read->context, PL_FOR_READ_SPAN);
    int64_t start = chunks->address, size = chunks->size, useful = size, count = 1;
    for (; count < most; count++) {
        const pl_chunk *next = &chunks[count];
        int64_t longer = pl_max(size, next->address + next->size - start);
        useful += next->size;
        bool is_near = next->address - (start + size) <= read->reader->merging.free_gap;
        if (longer > longest || (!is_near && longer - useful > useful / GAP_SHARE))
            break;
        size = longer;
    }
    const char *stored = buffer_bytes(read, false, start, size);
    for (int64_t at = 0; at < count && pl_ok(read->context); at++)
        place_chunk(read, &chunks[at], stored + (chunks[at].address - start));
    return count;
}

static int by_address(const void *left, const void *right) {
    const pl_chunk *a = left, *b = right;
    return PL_COMPARE({a->address, b->address});
}

/* Places the reader's wanted chunks, and empties that list. */
static void place_wanted(const reading *read) {
    pl_chunk *chunks = read->reader->wanted.items;
    int64_t count = 0;
    bool in_order = true;
    for (int64_t at = 0; at < read->reader->wanted.count && pl_ok(read->context); at++) {
        if (place_without_decoding(read, &chunks[at]))
            continue;
        in_order &= !count || chunks[count - 1].address <= chunks[at].address;
        chunks[count++] = chunks[at];
    }
    if (!in_order)
        qsort(chunks, (size_t)count, sizeof *chunks, by_address);
    for (int64_t at = 0; at < count && pl_ok(read->context);)
        at += place_neighbours(read, chunks + at, count - at);
    read->reader->wanted.count = 0;
}

/* Adds the chunks that a part of the box touches to the wanted ones, which are placed whenever there are many. */
static void want_chunks(const reading *read, const pl_box *part) {
    pl_native_reader *reader = read->reader;
    int64_t found = 0;
    pl_chunk_walk walk;
    pl_chunk_walk_start(&walk, read->source, part);
    while (pl_ok(read->context) && pl_chunk_walk_next(&walk)) {
        found += pl_length(walk.listed);
        for (int64_t first = walk.listed.start; first < walk.listed.end; first += CHUNKS_AT_ONCE) {
            pl_range some = {first, pl_min(first + CHUNKS_AT_ONCE, walk.listed.end)};
            if (!PL_RESERVE(read->context, &reader->wanted, reader->wanted.count + pl_length(some)))
                return;
            pl_source_get_chunks(read->source, some, reader->wanted.items + reader->wanted.count);
            reader->wanted.count += pl_length(some);
            if (reader->wanted.count >= CHUNKS_AT_ONCE)
                place_wanted(read);
        }
    }
    if (!read->source->has_holes && found != pl_box_volume(&walk.touched))
        pl_fail(read->context, PLAIT_ERROR_DATA, "%s: %s: internal error: chunks were not listed",
                pl_inputs_path(reader->inputs, read->source->file), read->source->path);
}

/* Ranges that share a band want its chunks once. */
static void read_chunks(const reading *read) {
    int64_t height = read->source->spec->chunk[0], reached = 0;
    for (int64_t at = 0; at < read->range_count && pl_ok(read->context); at++) {
        pl_range rows = {pl_max(read->ranges[at].start, reached), read->ranges[at].end};
        if (rows.start >= rows.end)
            continue;
        pl_box part = pl_box_with_rows(read->box, rows);
        want_chunks(read, &part);
        reached = pl_round_up(rows.end, height);
    }
    place_wanted(read);
}

void pl_native_read(pl_native_reader *reader, const pl_source *source, const pl_box *box, const pl_range *ranges,
                    int64_t range_count, void *values) {
    const pl_spec *spec = source->spec;
    reading read = {reader->context, reader, source, box, ranges, range_count, values, pl_spec_chunk_size(spec), {0}};
    pl_spec_box(spec, source->rows, &read.dataset);
    if (source->access == PL_IN_MEMORY) {
        pl_box_copy(&read.dataset, source->values, box, values, (size_t)spec->type->size);
        return;
    }
    bool is_chunked = source->access == PL_BY_CHUNKS;
    for (int64_t at = 0; at < range_count && (source->has_holes || !is_chunked) && pl_ok(reader->context); at++) {
        pl_box part = pl_box_with_rows(box, ranges[at]);
        char *first = read.values + pl_box_offset(box, part.start) * spec->type->size;
        if (source->has_holes)
            pl_fill(first, pl_box_volume(&part), spec->fill, (size_t)spec->type->size);
        else
            read_array(&read, source->address, &read.dataset, &part);
    }
    if (is_chunked && pl_native_coder(reader))
        read_chunks(&read);
}

bool pl_chunk_is_whole(pl_native_reader *reader, const pl_source *source, const pl_chunk *chunk) {
    const reading read = {.context = reader->context, .reader = reader, .source = source};
    int64_t size = pl_spec_chunk_size(source->spec);
    void *raw = pl_buffer_reuse(reader->context, &reader->decoded, size);
    reader->decoded.count = 0;
    const char *stored = buffer_bytes(&read, false, chunk->address, chunk->size);
    if (!raw || !stored || !pl_native_coder(reader))
        return false;
    return !pl_decode(reader->coder, &source->spec->pipeline, chunk->mask, stored, chunk->size, raw, size, size);
}

pl_coder *pl_native_coder(pl_native_reader *reader) {
    if (!reader->coder)
        pl_coder_create(reader->context, &reader->coder);
    return reader->coder;
}

void pl_native_reader_clear(pl_native_reader *reader) {
    pl_coder_destroy(reader->coder);
    free(reader->wanted.items);
    free(reader->stored.items);
    free(reader->decoded.items);
}
