/* Adds LIME records, and moves plain bytes and lattices into and out of them. */
#include "lime/lime.h"

#include "core/box.h"

#include <inttypes.h>
#include <string.h>

static const int64_t LARGEST_FILE = (int64_t)1 << 62;

pl_lime_record *pl_lime_push(plait_lime *lime, const char *type, int64_t size, bool ends_message) {
    pl_lime_records *records = &lime->records;
    const pl_lime_record *last = records->count ? &records->items[records->count - 1] : NULL;
    pl_lime_record record = {.start = (last ? pl_lime_record_end(last) : 0) + PL_LIME_HEADER_SIZE,
                             .size = size,
                             .begins_message = !last || last->ends_message,
                             .ends_message = ends_message};
    memcpy(record.type, type, strnlen(type, PL_LIME_TYPE_SIZE));
    if (size > LARGEST_FILE - record.start)
        pl_fail(lime->context, PLAIT_ERROR_LIMIT, "%s: no file has room for a record of %" PRId64 " bytes",
                pl_file_path(lime->file), size);
    return pl_ok(lime->context) && pl_lime_list(lime->context, records, record) ? &records->items[records->count - 1]
                                                                                : NULL;
}

plait_status plait_lime_add_record(plait_lime *lime, const char *type, int64_t size, int ends_message,
                                   int64_t *record) {
    if (!pl_lime_enter(lime, __func__, PL_LIME_WRITING))
        return pl_lime_status(lime);
    plait_context *context = lime->context;
    int64_t number = lime->records.count;
    pl_match_text(context, type);
    pl_match(context, (int64_t[]){size, ends_message != 0}, 2 * sizeof(int64_t));
    pl_lime_record *added = NULL;
    if (!type || !type[0] || strlen(type) > PL_LIME_TYPE_SIZE || size < 0)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a record needs a type of 1 to %d bytes, and a size of at least 0",
                pl_file_path(lime->file), PL_LIME_TYPE_SIZE);
    else if (PL_RESERVE(context, &lime->unwritten, lime->unwritten.count + 1))
        added = pl_lime_push(lime, type, size, ends_message);
    if (pl_agree(context) || !added) {
        lime->records.count = number;
        return pl_status(context);
    }
    added->takes_writes = true;
    if (size > 0)
        lime->unwritten.items[lime->unwritten.count++] = (pl_range){added->start, added->start + size};
    if (record)
        *record = number;
    return PLAIT_OK;
}

/* The bytes of the file that a call is about, if it has not failed. */
static pl_range locate(plait_lime *lime, int64_t number, int64_t offset, int64_t size) {
    plait_context *context = lime->context;
    const char *path = pl_file_path(lime->file);
    const pl_lime_record *record = number >= 0 && number < lime->records.count ? &lime->records.items[number] : NULL;
    pl_match(context, (int64_t[]){number, offset, size}, 3 * sizeof(int64_t));
    if (!record)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: no record %" PRId64, path, number);
    else if (lime->use == PL_LIME_WRITING && !record->takes_writes)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: record %" PRId64 " is not from plait_lime_add_record", path,
                number);
    else if (offset < 0 || size < 0 || offset > record->size - size)
        pl_fail(context, PLAIT_ERROR_ARGUMENT,
                "%s: %" PRId64 " bytes at offset %" PRId64 " do not lie in record %" PRId64 " (%s), which has %" PRId64,
                path, size, offset, number, record->type, record->size);
    return record && pl_ok(context) ? (pl_range){record->start + offset, record->start + offset + size} : (pl_range){0};
}

/* The first unwritten range that ends after `offset`. */
static int64_t find_unwritten(const plait_lime *lime, int64_t offset) {
    return PL_SEARCH(at, 0, lime->unwritten.count, lime->unwritten.items[at].end > offset);
}

/* Collective; agrees. Bytes that are written a second time must not be overtaken by the first. */
static plait_status prepare_write(plait_lime *lime, pl_range range) {
    PL_RESERVE(lime->context, &lime->unwritten, lime->unwritten.count + 1);
    if (pl_agree(lime->context))
        return pl_status(lime->context);
    int64_t first = find_unwritten(lime, range.start);
    pl_range fresh = first < lime->unwritten.count ? pl_overlap(lime->unwritten.items[first], range) : (pl_range){0};
    return pl_length(fresh) < pl_length(range) ? pl_file_flush(lime->file) : PLAIT_OK;
}

/* Replaces the unwritten ranges that `range` meets by what is left of them, at most one more. */
static void note_written(plait_lime *lime, pl_range range) {
    pl_range *items = lime->unwritten.items;
    int64_t first = find_unwritten(lime, range.start), end = first;
    while (end < lime->unwritten.count && items[end].start < range.end)
        end++;
    if (end == first || pl_length(range) == 0)
        return;
    pl_range before = {items[first].start, range.start}, after = {range.end, items[end - 1].end};
    int64_t kept = (pl_length(before) > 0) + (pl_length(after) > 0);
    memmove(items + first + kept, items + end, (size_t)(lime->unwritten.count - end) * sizeof *items);
    lime->unwritten.count += first + kept - end;
    if (pl_length(before) > 0)
        items[first++] = before;
    if (pl_length(after) > 0)
        items[first] = after;
}

static void require_buffer(plait_context *context, int64_t size, const void *bytes) {
    if (size > 0 && !bytes)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `bytes` is NULL", context->operation);
}

plait_status plait_lime_write(plait_lime *lime, int64_t record, int64_t offset, int64_t size, const void *bytes) {
    if (!pl_lime_enter(lime, __func__, PL_LIME_WRITING))
        return pl_lime_status(lime);
    plait_context *context = lime->context;
    require_buffer(context, context->rank == 0 ? size : 0, bytes);
    pl_range range = locate(lime, record, offset, size);
    if (prepare_write(lime, range))
        return pl_status(context);
    if (context->rank == 0)
        pl_file_write_at(lime->file, range.start, size, bytes);
    if (!pl_agree(context))
        note_written(lime, range);
    return pl_lime_proceed(lime, PL_WAIT, NULL);
}

plait_status plait_lime_read(plait_lime *lime, int64_t record, int64_t offset, int64_t size, void *bytes) {
    if (!pl_lime_enter(lime, __func__, PL_LIME_READING))
        return pl_lime_status(lime);
    require_buffer(lime->context, size, bytes);
    return pl_lime_read_everywhere(lime, locate(lime, record, offset, size).start, size, bytes);
}

int64_t pl_lime_read_block(plait_context *context, const plait_file_block *given, plait_file_block *block) {
    if (pl_options_read(context, given, block, sizeof *block))
        return 0;
    int64_t sites = 1, bytes = 0;
    bool sound =
        block->element_size > 0 && block->axes >= 0 && block->axes <= PL_MAX_RANK && (block->shape || !block->axes);
    for (int64_t axis = 0; sound && axis < block->axes; axis++)
        sound = block->shape[axis] >= 0 && pl_multiply(sites, block->shape[axis], &sites);
    if (sound && pl_multiply(sites, block->element_size, &bytes) && bytes < LARGEST_FILE)
        return sites;
    pl_fail(context, PLAIT_ERROR_ARGUMENT,
            "%s: the block needs at most %d axes, a shape and an element size, which give "
            "under 2^62 bytes",
            context->operation, PL_MAX_RANK);
    return 0;
}

static plait_status move_lattice(plait_lime *lime, const char *operation, pl_lime_use use, pl_pace pace, int64_t record,
                                 int64_t offset, const plait_file_block *given, const void *sites) {
    if (!pl_lime_enter(lime, operation, use))
        return pl_lime_status(lime);
    plait_file_block block;
    int64_t count = pl_lime_read_block(lime->context, given, &block);
    pl_range range = locate(lime, record, offset, count * block.element_size);
    if (use == PL_LIME_READING)
        pl_file_read_block(lime->file, range.start, &block, NULL, pace, (void *)sites);
    else if (prepare_write(lime, range))
        return pl_status(lime->context);
    else if (!pl_file_write_block(lime->file, range.start, &block, NULL, pace, sites))
        note_written(lime, range);
    return pl_lime_proceed(lime, pace, NULL);
}

plait_status plait_lime_write_lattice(plait_lime *lime, int64_t record, int64_t offset, const plait_file_block *block,
                                      const void *sites) {
    return move_lattice(lime, __func__, PL_LIME_WRITING, PL_WAIT, record, offset, block, sites);
}

plait_status plait_lime_write_lattice_begin(plait_lime *lime, int64_t record, int64_t offset,
                                            const plait_file_block *block, const void *sites) {
    return move_lattice(lime, __func__, PL_LIME_WRITING, PL_BEGIN, record, offset, block, sites);
}

plait_status plait_lime_read_lattice(plait_lime *lime, int64_t record, int64_t offset, const plait_file_block *block,
                                     void *sites) {
    return move_lattice(lime, __func__, PL_LIME_READING, PL_WAIT, record, offset, block, sites);
}

plait_status plait_lime_read_lattice_begin(plait_lime *lime, int64_t record, int64_t offset,
                                           const plait_file_block *block, void *sites) {
    return move_lattice(lime, __func__, PL_LIME_READING, PL_BEGIN, record, offset, block, sites);
}

/* Plain bytes as a lattice of one axis, of which this rank holds the first `count`. */
static plait_file_block block_of_bytes(const int64_t *size, const int64_t *count) {
    static const int64_t zero = 0;
    return (plait_file_block){
        .size = sizeof(plait_file_block), .axes = 1, .element_size = 1, .shape = size, .start = &zero, .count = count};
}

plait_status plait_lime_write_begin(plait_lime *lime, int64_t record, int64_t offset, int64_t size, const void *bytes) {
    if (!lime)
        return PLAIT_ERROR_ARGUMENT;
    int64_t count = lime->context->rank == 0 ? size : 0;
    plait_file_block block = block_of_bytes(&size, &count);
    return move_lattice(lime, __func__, PL_LIME_WRITING, PL_BEGIN, record, offset, &block, bytes);
}

plait_status plait_lime_read_begin(plait_lime *lime, int64_t record, int64_t offset, int64_t size, void *bytes) {
    plait_file_block block = block_of_bytes(&size, &size);
    return move_lattice(lime, __func__, PL_LIME_READING, PL_BEGIN, record, offset, &block, bytes);
}
