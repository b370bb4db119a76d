/* Writes an ILDG or SciDAC field: its metadata, its sites and its checksum. */
#include "lime/lime.h"

#include <inttypes.h>
#include <string.h>

enum {
    ILDG_AXES = 4,
    ILDG_NUMBERS = 72
};

static void match_options(plait_context *context, plait_type type, const plait_lime_field_options *options) {
    int64_t numbers[] = {type,          options->format, options->stored_type, options->datacount, options->colors,
                         options->spins};
    const char *texts[] = {options->file_xml, options->field_xml, options->lfn, options->datatype};
    pl_match(context, numbers, sizeof numbers);
    for (int i = 0; i < PL_COUNT(texts); i++)
        pl_match_text(context, texts[i]);
}

static void fill_in_defaults(plait_type type, plait_lime_field_options *options) {
    bool ildg = options->format == PLAIT_LIME_ILDG;
    if (options->stored_type == PLAIT_TYPE_STORED)
        options->stored_type = type;
    const char *matrix = options->stored_type == PLAIT_TYPE_FLOAT32 ? "USQCD_F3_ColorMatrix" : "USQCD_D3_ColorMatrix";
    if (!options->datatype)
        options->datatype = ildg ? matrix : "Lattice";
    if (options->datacount == 0)
        options->datacount = ildg ? 4 : 1;
    if (options->colors == 0 && ildg)
        options->colors = 3;
}

/* Why this cannot be written, or NULL. */
static const char *objection(const plait_file_block *block, int64_t sites, const pl_site_codec *codec,
                             const plait_lime_field_options *options) {
    if (options->format != PLAIT_LIME_ILDG && options->format != PLAIT_LIME_SCIDAC)
        return "the format is unknown";
    if (block->axes < 1 || block->axes > PLAIT_LIME_MOST_AXES || sites == 0)
        return "a field needs 1 to 8 axes, and at least one site";
    if (codec->numbers == 0)
        return "a site must be a whole number of FLOAT32, FLOAT64, INT32 or UINT32";
    if (codec->stored != codec->in_memory && !(pl_is_float(codec->stored) && pl_is_float(codec->in_memory)))
        return "only FLOAT32 and FLOAT64 convert to each other";
    if (options->format == PLAIT_LIME_ILDG &&
        (block->axes != ILDG_AXES || codec->numbers != ILDG_NUMBERS || !pl_is_float(codec->stored)))
        return "an ILDG field has 4 axes and 72 real numbers in a site; write others as PLAIT_LIME_SCIDAC";
    if (options->datacount < 0 || codec->numbers % options->datacount != 0 || options->colors < 0 || options->spins < 0)
        return "`datacount` must divide the numbers in a site, and `colors` and `spins` must not be negative";
    return NULL;
}

static void add_text(plait_lime *lime, pl_role role, const void *text, int64_t size, bool ends_message) {
    const pl_lime_record *record = pl_lime_push(lime, pl_role_types[role], size, ends_message);
    if (!record)
        return;
    pl_put_int(lime->context, &lime->texts, record->start);
    pl_put_int(lime->context, &lime->texts, size);
    pl_put(lime->context, &lime->texts, text, size);
}

/* Adds the user's text, or else the one that plait composes. */
static void add_metadata(plait_lime *lime, pl_role role, const char *given, const plait_lime_field_options *options) {
    bool ends_message = role == PL_ROLE_FILE_XML || role == PL_ROLE_CHECKSUM;
    pl_buffer xml = {0};
    if (given)
        pl_put(lime->context, &xml, given, (int64_t)strlen(given) + 1);
    else
        pl_lime_compose(lime->context, role, &lime->transfer.field, options, &xml);
    add_text(lime, role, xml.items, xml.count, ends_message);
    free(xml.items);
}

/* Lists the records up to the binary one, and returns where its sites go. */
static int64_t add_records(plait_lime *lime, int64_t sites, const plait_lime_field_options *options,
                           const pl_buffer *lattice_xml) {
    const pl_buffer *last = &lime->lattice_xml;
    bool same_lattice = last->items && lattice_xml->items && last->count == lattice_xml->count &&
                        !memcmp(last->items, lattice_xml->items, (size_t)last->count);
    if (options->file_xml || !same_lattice) {
        add_text(lime, PL_ROLE_PRIVATE_FILE, lattice_xml->items, lattice_xml->count, false);
        add_metadata(lime, PL_ROLE_FILE_XML, options->file_xml, options);
    }
    add_metadata(lime, PL_ROLE_PRIVATE_RECORD, NULL, options);
    add_metadata(lime, PL_ROLE_RECORD_XML, options->field_xml, options);
    bool ildg = options->format == PLAIT_LIME_ILDG;
    if (ildg)
        add_metadata(lime, PL_ROLE_ILDG_FORMAT, NULL, options);
    if (options->lfn)
        add_metadata(lime, PL_ROLE_LFN, options->lfn, options);
    const pl_lime_record *data = pl_lime_push(lime, pl_role_types[ildg ? PL_ROLE_ILDG_DATA : PL_ROLE_SCIDAC_DATA],
                                              sites * lime->transfer.field.site_size, false);
    return data ? data->start : 0;
}

static void add_checksum(plait_lime *lime) {
    pl_lime_transfer *transfer = &lime->transfer;
    if (pl_lime_gather_sums(lime))
        return;
    transfer->field.suma = pl_suma(transfer->codec.checksum);
    transfer->field.sumb = pl_sumb(transfer->codec.checksum);
    add_metadata(lime, PL_ROLE_CHECKSUM, NULL, NULL);
    pl_agree(lime->context);
}

/* Sets up the transfer's field and codec, and returns the number of sites. */
static int64_t plan_field(plait_lime *lime, const plait_file_block *given, plait_type type, plait_file_block *block,
                          plait_lime_field_options *options) {
    plait_context *context = lime->context;
    pl_lime_transfer *transfer = &lime->transfer;
    int64_t sites = pl_lime_read_block(context, given, block);
    match_options(context, type, options);
    fill_in_defaults(type, options);
    transfer->codec = (pl_site_codec){
        .numbers = pl_site_numbers(block->element_size, type), .in_memory = type, .stored = options->stored_type};
    const char *reason = pl_ok(context) ? objection(block, sites, &transfer->codec, options) : NULL;
    if (reason)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: %s", pl_file_path(lime->file), reason);
    if (!pl_ok(context))
        return 0;
    transfer->field =
        (plait_lime_field){.stored_type = options->stored_type,
                           .axes = block->axes,
                           .site_size = transfer->codec.numbers * (int64_t)plait_type_size(options->stored_type)};
    memcpy(transfer->field.shape, block->shape, (size_t)block->axes * sizeof *block->shape);
    return sites;
}

static plait_status write_field(plait_lime *lime, const char *operation, pl_pace pace, const plait_file_block *given,
                                plait_type type, const void *values, const plait_lime_field_options *given_options) {
    if (!pl_lime_enter(lime, operation, PL_LIME_WRITING))
        return pl_lime_status(lime);
    plait_context *context = lime->context;
    plait_lime_field_options options;
    plait_file_block block;
    pl_options_read(context, given_options, &options, sizeof options);
    int64_t sites = plan_field(lime, given, type, &block, &options);

    /* The field starts a message, so a record that this handle added ends the one before. */
    int64_t records = lime->records.count, texts = lime->texts.count, offset = 0;
    bool ends_earlier = records > lime->old_records && !lime->records.items[records - 1].ends_message;
    if (ends_earlier)
        lime->records.items[records - 1].ends_message = true;
    pl_buffer lattice_xml = {0};
    if (pl_ok(context))
        pl_lime_compose(context, PL_ROLE_PRIVATE_FILE, &lime->transfer.field, &options, &lattice_xml);
    if (pl_ok(context))
        offset = add_records(lime, sites, &options, &lattice_xml);

    pl_conversion conversion = {lime->transfer.field.site_size, pl_sites_encode, &lime->transfer.codec};
    if (pl_file_write_block(lime->file, offset, &block, &conversion, pace, values)) {
        lime->records.count = records;
        lime->texts.count = texts;
        if (ends_earlier)
            lime->records.items[records - 1].ends_message = false;
        free(lattice_xml.items);
    } else {
        free(lime->lattice_xml.items);
        lime->lattice_xml = lattice_xml;
    }
    return pl_lime_proceed(lime, pace, add_checksum);
}

plait_status plait_lime_write_field(plait_lime *lime, const plait_file_block *block, plait_type type, const void *sites,
                                    const plait_lime_field_options *options) {
    return write_field(lime, __func__, PL_WAIT, block, type, sites, options);
}

plait_status plait_lime_write_field_begin(plait_lime *lime, const plait_file_block *block, plait_type type,
                                          const void *sites, const plait_lime_field_options *options) {
    return write_field(lime, __func__, PL_BEGIN, block, type, sites, options);
}
