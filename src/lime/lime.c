/* Opens, commits and closes LIME files, and answers questions about their records. */
#include "lime/lime.h"

#include <inttypes.h>
#include <string.h>

static void complete(plait_lime *lime) {
    if (pl_ok(lime->context) && lime->transfer.finish)
        lime->transfer.finish(lime);
    lime->transfer.under_way = false;
    plait_status status = pl_status(lime->context);
    if (status != PLAIT_OK && status != PLAIT_ERROR_ARGUMENT && status != PLAIT_ERROR_MISMATCH)
        lime->spoiled = lime->use == PL_LIME_WRITING;
}

plait_status pl_lime_proceed(plait_lime *lime, pl_pace pace, void (*finish)(plait_lime *lime)) {
    lime->transfer.finish = finish;
    if (pace == PL_BEGIN && pl_ok(lime->context))
        lime->transfer.under_way = true;
    else
        complete(lime);
    return pl_status(lime->context);
}

bool pl_lime_enter(plait_lime *lime, const char *operation, pl_lime_use use) {
    if (!lime || !pl_enter(lime->context, operation))
        return false;
    plait_context *context = lime->context;
    /* Ranks that are in different calls must still complete it together. */
    if (lime->transfer.under_way) {
        context->operation = "plait_lime_end";
        pl_file_end(lime->file);
        complete(lime);
        context->operation = operation;
        if (!pl_ok(context))
            return false;
    }
    const char *path = pl_file_path(lime->file);
    if (lime->finished)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: %s after plait_lime_commit", path, operation);
    else if (use != PL_LIME_ANY && use != lime->use)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: %s on a file that is open for %s", path, operation,
                use == PL_LIME_READING ? "writing" : "reading");
    return true;
}

plait_status plait_lime_end(plait_lime *lime) {
    return pl_lime_enter(lime, __func__, PL_LIME_ANY) ? pl_agree(lime->context) : pl_lime_status(lime);
}

plait_status pl_lime_gather_sums(plait_lime *lime) {
    pl_site_codec *codec = &lime->transfer.codec;
    if (codec->overflowed)
        pl_fail(lime->context, PLAIT_ERROR_DATA, "%s: the field holds a number that is too large for single precision",
                pl_file_path(lime->file));
    int64_t sums[] = {codec->checksum, codec->coverage};
    if (pl_agree(lime->context) || pl_allreduce(lime->context, sums, PL_COUNT(sums), MPI_BXOR))
        return pl_status(lime->context);
    codec->checksum = sums[0];
    codec->coverage = sums[1];
    return PLAIT_OK;
}

static plait_status read_file(void *file, int64_t offset, int64_t size, void *bytes) {
    return pl_file_read_at(file, offset, size, bytes);
}

pl_lime_source pl_lime_source_of(plait_lime *lime) {
    return (pl_lime_source){.state = lime->file, .read = read_file};
}

plait_status pl_lime_read_everywhere(plait_lime *lime, int64_t offset, int64_t size, void *bytes) {
    plait_context *context = lime->context;
    if (pl_agree(context))
        return pl_status(context);
    if (context->rank == 0)
        pl_file_read_at(lime->file, offset, size, bytes);
    return pl_agree(context) ? pl_status(context) : pl_broadcast(context, 0, bytes, size);
}

/* Collective. Rank 0 walks the headers and tells the others. */
static plait_status list_records(plait_lime *lime, bool salvaging) {
    plait_context *context = lime->context;
    pl_lime_source source = pl_lime_source_of(lime);
    if (pl_file_size(lime->file, &source.size))
        return pl_status(context);
    if (context->rank == 0 && pl_lime_scan(context, &source, &lime->records, lime->damage) == PLAIT_ERROR_LIMIT)
        pl_fail_prefix(context, "%s", pl_file_path(lime->file));
    if (lime->damage[0] && !salvaging)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s: %s", pl_file_path(lime->file), lime->damage);
    int64_t count = lime->records.count;
    if (pl_agree_max(context, &count))
        return pl_status(context);
    PL_RESERVE(context, &lime->records, count);
    if (pl_agree(context) || pl_broadcast(context, 0, lime->damage, sizeof lime->damage) ||
        pl_broadcast(context, 0, lime->records.items, count * (int64_t)sizeof *lime->records.items))
        return pl_status(context);
    lime->records.count = lime->old_records = count;
    pl_lime_find_fields(context, &lime->records, &lime->fields);
    return pl_agree(context);
}

/* Collective. Lets an appended field share the old ones' description of the lattice. */
static void recall_lattice(plait_lime *lime) {
    int64_t last = lime->fields.count ? lime->fields.items[lime->fields.count - 1].of[PL_ROLE_PRIVATE_FILE] : -1;
    if (last < 0 || lime->records.items[last].size > PL_MIB)
        return;
    const pl_lime_record *record = &lime->records.items[last];
    pl_lime_read_everywhere(lime, record->start, record->size,
                            pl_buffer_extend(lime->context, &lime->lattice_xml, record->size));
}

typedef enum opening {
    CREATE,
    OPEN,
    SALVAGE,
    APPEND
} opening;

static plait_status start(plait_context *context, const char *operation, opening how, const char *path,
                          const plait_file_options *options, plait_lime **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, operation))
        return pl_status(context);
    if (!out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL", operation);
    plait_lime *lime = pl_allocate_zeroed(context, 1, sizeof *lime);
    plait_file *file = NULL;
    if (how == CREATE)
        pl_file_create(context, path, options, &file);
    else
        pl_file_open(context, path, how == APPEND ? PLAIT_FILE_APPEND : PLAIT_FILE_READ, options, &file);
    if (lime && file) {
        lime->context = context;
        lime->file = file;
        lime->use = how == CREATE || how == APPEND ? PL_LIME_WRITING : PL_LIME_READING;
        if (how != CREATE)
            list_records(lime, how == SALVAGE);
        if (how == APPEND && pl_ok(context))
            recall_lattice(lime);
    }
    if (pl_ok(context) && out)
        *out = lime;
    else
        plait_lime_destroy(lime);
    return pl_status(context);
}

plait_status plait_lime_create(plait_context *context, const char *path, const plait_file_options *options,
                               plait_lime **out) {
    return start(context, __func__, CREATE, path, options, out);
}

plait_status plait_lime_open(plait_context *context, const char *path, const plait_file_options *options,
                             plait_lime **out) {
    return start(context, __func__, OPEN, path, options, out);
}

plait_status plait_lime_salvage(plait_context *context, const char *path, const plait_file_options *options,
                                plait_lime **out) {
    return start(context, __func__, SALVAGE, path, options, out);
}

plait_status plait_lime_append(plait_context *context, const char *path, const plait_file_options *options,
                               plait_lime **out) {
    return start(context, __func__, APPEND, path, options, out);
}

static void check_complete(plait_lime *lime) {
    const char *path = pl_file_path(lime->file);
    if (lime->spoiled) {
        pl_fail(lime->context, PLAIT_ERROR_IO, "%s: cannot commit it after a failed write", path);
    } else if (lime->records.count == 0) {
        pl_fail(lime->context, PLAIT_ERROR_ARGUMENT, "%s: a LIME file needs a record", path);
    } else if (lime->unwritten.count > 0) {
        pl_range gap = lime->unwritten.items[0];
        const pl_lime_record *record = lime->records.items;
        while (record->start + record->size < gap.end)
            record++;
        pl_fail(lime->context, PLAIT_ERROR_ARGUMENT,
                "%s: %" PRId64 " bytes at offset %" PRId64 " of record %td (%s) were never written", path,
                pl_length(gap), gap.start - record->start, record - lime->records.items, record->type);
    }
}

/* Padding is never written: the file is new there, and reads as zeros. */
static void write_headers_and_texts(plait_lime *lime) {
    for (int64_t i = lime->old_records; i < lime->records.count && pl_ok(lime->context); i++) {
        unsigned char header[PL_LIME_HEADER_SIZE];
        pl_lime_encode_header(&lime->records.items[i], header);
        pl_file_write_at(lime->file, lime->records.items[i].start - PL_LIME_HEADER_SIZE, sizeof header, header);
    }
    for (pl_cursor texts = {.at = lime->texts.items, .left = lime->texts.count}; texts.left && pl_ok(lime->context);) {
        int64_t offset = pl_take_int(&texts), size = pl_take_int(&texts);
        pl_file_write_at(lime->file, offset, size, pl_take(&texts, size));
    }
}

plait_status plait_lime_commit(plait_lime *lime) {
    if (!pl_lime_enter(lime, __func__, PL_LIME_WRITING))
        return pl_lime_status(lime);
    plait_context *context = lime->context;
    check_complete(lime);
    if (pl_agree(context))
        return pl_status(context);
    lime->finished = true;
    pl_lime_record *last = &lime->records.items[lime->records.count - 1];
    last->ends_message = true;
    if (pl_file_resize(lime->file, pl_lime_record_end(last)))
        return pl_status(context);
    if (context->rank == 0)
        write_headers_and_texts(lime);
    return pl_file_commit(lime->file);
}

void plait_lime_destroy(plait_lime *lime) {
    if (!lime)
        return;
    plait_file_destroy(lime->file);
    free(lime->records.items);
    free(lime->fields.items);
    free(lime->unwritten.items);
    free(lime->texts.items);
    free(lime->lattice_xml.items);
    free(lime);
}

const char *plait_lime_damage(const plait_lime *lime) {
    return lime && lime->damage[0] ? lime->damage : NULL;
}

int64_t plait_lime_record_count(const plait_lime *lime) {
    return lime ? lime->records.count : 0;
}

plait_status plait_lime_get_record(const plait_lime *lime, int64_t record, plait_lime_record *out) {
    if (!lime || !pl_enter(lime->context, __func__))
        return pl_lime_status(lime);
    if (record < 0 || record >= lime->records.count) {
        return pl_fail(lime->context, PLAIT_ERROR_NOT_FOUND, "%s: no record %" PRId64, pl_file_path(lime->file),
                       record);
    }
    const pl_lime_record *found = &lime->records.items[record];
    plait_lime_record result = {.type = found->type,
                                .offset = found->start,
                                .bytes = found->size,
                                .message = found->message,
                                .begins_message = found->begins_message,
                                .ends_message = found->ends_message};
    pl_result_write(out, &result, sizeof result);
    return PLAIT_OK;
}

int64_t plait_lime_find(const plait_lime *lime, const char *type, int64_t from) {
    for (int64_t i = pl_max(from, 0); type && i < plait_lime_record_count(lime); i++)
        if (strcmp(lime->records.items[i].type, type) == 0)
            return i;
    return -1;
}
