/* Describes, reads and verifies ILDG and SciDAC fields. */
#include "lime/lime.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    VERIFY_STEP = 1 << 20,
    ILDG_SINGLE_SITE = 288,
    ILDG_DOUBLE_SITE = 576,
    SHAPE_TEXT_SIZE = 200
};

int64_t plait_lime_field_count(const plait_lime *lime) {
    return lime ? lime->fields.count : 0;
}

/* Collective; agrees first and last. Sets the transfer's `number` and `field`. */
static plait_status describe(plait_lime *lime, int64_t number) {
    plait_context *context = lime->context;
    const char *path = pl_file_path(lime->file);
    pl_match_int(context, number);
    if (number < 0 || number >= lime->fields.count)
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s: no field %" PRId64 ": it has %" PRId64 " ILDG or SciDAC fields",
                path, number, lime->fields.count);
    if (pl_agree(context))
        return pl_status(context);
    lime->transfer.number = number;
    pl_lime_source source = pl_lime_source_of(lime);
    plait_lime_field *field = &lime->transfer.field;
    if (context->rank == 0)
        pl_lime_describe(context, &source, &lime->records, &lime->fields.items[number], field);
    if (pl_status(context) != PLAIT_ERROR_IO)
        pl_fail_prefix(context, "%s: field %" PRId64, path, number);
    return pl_agree(context) ? pl_status(context) : pl_broadcast(context, 0, field, sizeof *field);
}

plait_status plait_lime_get_field(plait_lime *lime, int64_t field, plait_lime_field *out) {
    if (pl_lime_enter(lime, __func__, PL_LIME_ANY) && !describe(lime, field))
        pl_result_write(out, &lime->transfer.field, sizeof *out);
    return pl_lime_status(lime);
}

/* Collective; agrees last. The described field's checksum, in a pass of its own that the ranks share. */
static int64_t compute_checksum(plait_lime *lime, int64_t site_size) {
    plait_context *context = lime->context;
    const pl_lime_record *record = &lime->records.items[lime->transfer.field.record];
    int64_t sites = record->size / site_size, step = pl_max(VERIFY_STEP / site_size, 1), checksum = 0;
    pl_range mine = pl_own_block(context, sites);
    void *buffer = pl_allocate(context, pl_min(step, pl_length(mine)), (size_t)site_size);
    for (int64_t first = mine.start; first < mine.end && pl_ok(context); first += step) {
        int64_t count = pl_min(step, mine.end - first);
        if (!pl_file_read_at(lime->file, record->start + first * site_size, count * site_size, buffer))
            checksum ^= pl_sites_checksum(first, count, site_size, buffer);
        int64_t done = pl_min((first + count - mine.start) * context->size, sites);
        pl_progress(context, "verify", done * site_size, record->size);
    }
    free(buffer);
    if (!pl_agree(context))
        pl_allreduce(context, &checksum, 1, MPI_BXOR);
    return checksum;
}

static bool is_stored_checksum(const plait_lime_field *field, int64_t checksum) {
    return pl_suma(checksum) == field->suma && pl_sumb(checksum) == field->sumb;
}

/* Every rank comes to the same verdict. */
static void compare_checksum(plait_lime *lime, int64_t checksum) {
    const plait_lime_field *field = &lime->transfer.field;
    if (field->checksum_record >= 0 && !is_stored_checksum(field, checksum))
        pl_fail(lime->context, PLAIT_ERROR_DATA,
                "%s: field %" PRId64 " is damaged: its checksum is %08" PRIx32 " %08" PRIx32 ", but %08" PRIx32
                " %08" PRIx32 " is stored",
                pl_file_path(lime->file), lime->transfer.number, pl_suma(checksum), pl_sumb(checksum), field->suma,
                field->sumb);
}

/* Collective. With only a checksum to go by, a gauge field has the precision that gives that checksum. */
static int64_t guess_site_size(plait_lime *lime) {
    const plait_lime_field *field = &lime->transfer.field;
    int64_t size = lime->records.items[field->record].size;
    if (field->format != PLAIT_LIME_ILDG || size % ILDG_SINGLE_SITE != 0)
        return 0;
    if (size % ILDG_DOUBLE_SITE != 0 || field->stored_type == PLAIT_TYPE_FLOAT32)
        return ILDG_SINGLE_SITE;
    if (field->stored_type == PLAIT_TYPE_FLOAT64)
        return ILDG_DOUBLE_SITE;
    if (field->checksum_record < 0)
        return 0;
    return is_stored_checksum(field, compute_checksum(lime, ILDG_SINGLE_SITE)) ? ILDG_SINGLE_SITE : ILDG_DOUBLE_SITE;
}

plait_status plait_lime_verify_field(plait_lime *lime, int64_t field, int64_t site_size, uint32_t *sums) {
    if (!pl_lime_enter(lime, __func__, PL_LIME_READING))
        return pl_lime_status(lime);
    plait_context *context = lime->context;
    pl_match_int(context, site_size);
    if (describe(lime, field))
        return pl_status(context);
    const plait_lime_field *described = &lime->transfer.field;
    if (described->site_size)
        site_size = described->site_size;
    else if (!site_size)
        site_size = guess_site_size(lime);
    if (site_size <= 0 || lime->records.items[described->record].size % site_size != 0)
        return pl_fail(context, PLAIT_ERROR_FORMAT,
                       "%s: field %" PRId64 " does not give the size of a site; give one that divides its %" PRId64
                       " bytes",
                       pl_file_path(lime->file), field, lime->records.items[described->record].size);
    int64_t checksum = compute_checksum(lime, site_size);
    if (pl_ok(context) && sums) {
        sums[0] = pl_suma(checksum);
        sums[1] = pl_sumb(checksum);
    }
    compare_checksum(lime, checksum);
    return pl_status(context);
}

static void check_field(plait_lime *lime) {
    const pl_lime_transfer *transfer = &lime->transfer;
    if (pl_lime_gather_sums(lime) || transfer->field.checksum_record < 0)
        return;
    int64_t sites = lime->records.items[transfer->field.record].size / transfer->field.site_size;
    bool read_once = transfer->codec.coverage == pl_sites_coverage(0, sites);
    compare_checksum(lime, read_once ? transfer->codec.checksum : compute_checksum(lime, transfer->field.site_size));
}

static const char *shape_text(int64_t axes, const int64_t *shape, char text[SHAPE_TEXT_SIZE]) {
    text[0] = '\0';
    for (int64_t axis = 0; axis < axes; axis++)
        (void)snprintf(text + strlen(text), SHAPE_TEXT_SIZE - strlen(text), axis ? " x %" PRId64 : "%" PRId64,
                       shape[axis]);
    return text;
}

static void check_lattice(plait_lime *lime, const plait_file_block *block) {
    const plait_lime_field *field = &lime->transfer.field;
    char stored[SHAPE_TEXT_SIZE], wanted[SHAPE_TEXT_SIZE];
    if (field->axes > 0 && (block->axes != field->axes ||
                            memcmp(block->shape, field->shape, (size_t)field->axes * sizeof *field->shape) != 0))
        pl_fail(lime->context, PLAIT_ERROR_DATA, "%s: field %" PRId64 " is %s, slowest axis first, and not %s",
                pl_file_path(lime->file), lime->transfer.number, shape_text(field->axes, field->shape, stored),
                shape_text(block->axes, block->shape, wanted));
}

/* What the file leaves out follows from the record's size and the caller's lattice. */
static void choose_codec(plait_lime *lime, int64_t sites, int64_t numbers, plait_type type) {
    plait_lime_field *field = &lime->transfer.field;
    int64_t size = lime->records.items[field->record].size;
    plait_type stored = field->stored_type;
    if (stored == PLAIT_TYPE_STORED && pl_is_float(type))
        stored = size / sites / numbers == sizeof(float) ? PLAIT_TYPE_FLOAT32 : PLAIT_TYPE_FLOAT64;
    else if (!pl_is_float(stored) && !pl_is_float(type))
        stored = type;
    int64_t site_size = numbers * (int64_t)plait_type_size(stored);
    if (pl_is_float(stored) != pl_is_float(type))
        pl_fail(lime->context, PLAIT_ERROR_DATA, "%s: field %" PRId64 " holds %s", pl_file_path(lime->file),
                lime->transfer.number,
                pl_is_float(stored) ? "real numbers, not integers" : "integers, not real numbers");
    else if (size != sites * site_size || (field->site_size && field->site_size != site_size))
        pl_fail(lime->context, PLAIT_ERROR_DATA,
                "%s: the %" PRId64 " bytes of field %" PRId64 " are not %" PRId64 " sites of %" PRId64 " numbers",
                pl_file_path(lime->file), size, lime->transfer.number, sites, numbers);
    field->site_size = site_size;
    lime->transfer.codec = (pl_site_codec){.numbers = numbers, .in_memory = type, .stored = stored};
}

static plait_status read_field(plait_lime *lime, const char *operation, pl_pace pace, int64_t number,
                               const plait_file_block *given, plait_type type, bool skip_checksum, void *values) {
    if (!pl_lime_enter(lime, operation, PL_LIME_READING))
        return pl_lime_status(lime);
    plait_context *context = lime->context;
    plait_lime_field *field = &lime->transfer.field;
    plait_file_block block;
    int64_t sites = pl_lime_read_block(context, given, &block), numbers = pl_site_numbers(block.element_size, type);
    if (sites == 0 || numbers == 0)
        pl_fail(context, PLAIT_ERROR_ARGUMENT,
                "%s: a field needs sites, each a whole number of FLOAT32, FLOAT64, INT32 or UINT32", operation);
    pl_match(context, (int64_t[]){type, skip_checksum}, 2 * sizeof(int64_t));
    if (describe(lime, number) || sites == 0 || numbers == 0)
        return pl_status(context);
    check_lattice(lime, &block);
    choose_codec(lime, sites, numbers, type);
    if (skip_checksum)
        field->checksum_record = -1;
    else if (field->record == lime->records.count - 1 && !lime->records.items[field->record].ends_message)
        pl_warn(context, "%s: the file may be cut off: it ends inside a message, with no checksum for field %" PRId64,
                pl_file_path(lime->file), number);

    pl_conversion conversion = {field->site_size, pl_sites_decode, &lime->transfer.codec};
    pl_file_read_block(lime->file, lime->records.items[field->record].start, &block, &conversion, pace, values);
    return pl_lime_proceed(lime, pace, check_field);
}

plait_status plait_lime_read_field(plait_lime *lime, int64_t field, const plait_file_block *block, plait_type type,
                                   int skip_checksum, void *sites) {
    return read_field(lime, __func__, PL_WAIT, field, block, type, skip_checksum, sites);
}

plait_status plait_lime_read_field_begin(plait_lime *lime, int64_t field, const plait_file_block *block,
                                         plait_type type, int skip_checksum, void *sites) {
    return read_field(lime, __func__, PL_BEGIN, field, block, type, skip_checksum, sites);
}
