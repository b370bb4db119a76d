/* Learns from the records around a field's binary data what that data is. */
#include "core/sizes.h"
#include "lime/metadata.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    LONGEST_XML = 1 << 20, /* only this much of a record is searched */
    RECORD_OF_GLOBAL_DATA = 1
};

const char *const pl_role_types[PL_ROLE_COUNT] = {
    [PL_ROLE_PRIVATE_FILE] = "scidac-private-file-xml",
    [PL_ROLE_FILE_XML] = "scidac-file-xml",
    [PL_ROLE_ILDG_FORMAT] = "ildg-format",
    [PL_ROLE_ETMC_FORMAT] = "etmc-propagator-format",
    [PL_ROLE_PRIVATE_RECORD] = "scidac-private-record-xml",
    [PL_ROLE_RECORD_XML] = "scidac-record-xml",
    [PL_ROLE_LFN] = "ildg-data-lfn",
    [PL_ROLE_ILDG_DATA] = "ildg-binary-data",
    [PL_ROLE_SCIDAC_DATA] = "scidac-binary-data",
    [PL_ROLE_CHECKSUM] = "scidac-checksum",
};

static pl_role role_of(const char *type) {
    if (strcmp(type, "etmc-source-format") == 0)
        return PL_ROLE_ETMC_FORMAT;
    pl_role role = 0;
    while (role < PL_ROLE_COUNT && strcmp(type, pl_role_types[role]) != 0)
        role++;
    return role;
}

static void forget_from(pl_field_records *field, pl_role first) {
    for (pl_role role = first; role < PL_ROLE_COUNT; role++)
        field->of[role] = -1;
}

plait_status pl_lime_find_fields(plait_context *context, const pl_lime_records *records, pl_lime_fields *fields) {
    pl_field_records next;
    forget_from(&next, 0);
    for (int64_t i = 0; i < records->count && pl_ok(context); i++) {
        pl_role role = role_of(records->items[i].type);
        pl_field_records *last = fields->count ? &fields->items[fields->count - 1] : NULL;
        if (role == PL_ROLE_CHECKSUM) {
            if (last && last->of[role] < 0)
                last->of[role] = i;
        } else if (role < PL_ROLE_COUNT) {
            next.of[role] = i;
        }
        if ((role == PL_ROLE_ILDG_DATA || role == PL_ROLE_SCIDAC_DATA) && PL_PUSH(context, fields, next))
            forget_from(&next, PL_ROLE_PRIVATE_RECORD);
    }
    /* Some programs put the logical file name after the data. */
    pl_field_records *only = fields->count == 1 ? fields->items : NULL;
    if (only && only->of[PL_ROLE_LFN] < 0)
        only->of[PL_ROLE_LFN] = next.of[PL_ROLE_LFN];
    return pl_status(context);
}

static const char spaces[] = " \t\r\n";

static bool is_named(const char *tag, const char *name) {
    size_t length = strcspn(tag, "<>/ \t\r\n");
    const char *colon = memchr(tag, ':', length), *local = colon ? colon + 1 : tag;
    return (size_t)(tag + length - local) == strlen(name) && memcmp(local, name, strlen(name)) == 0;
}

/* Where the content of the first element with this name starts, past any space; NULL if there is none. Comments, a
 * namespace prefix and attributes are ignored. Real files hold malformed XML, so it is searched, not parsed. */
static const char *find_element(const char *xml, const char *name) {
    for (const char *at = strchr(xml, '<'); at; at = strchr(at + 1, '<')) {
        if (strncmp(at, "<!--", 4) == 0) {
            at = strstr(at, "-->");
            if (!at)
                return NULL;
        } else if (is_named(at + 1, name)) {
            const char *end = strchr(at, '>');
            return !end ? NULL : end[-1] == '/' ? "" : end + 1 + strspn(end + 1, spaces);
        }
    }
    return NULL;
}

/* Reads an element that holds only numbers that are not negative. Returns how many, 0 if it is absent, and -1 if it
 * holds none, too many or anything else. */
static int read_numbers(const char *xml, const char *name, int base, int most, int64_t *numbers) {
    const char *at = find_element(xml, name);
    if (!at)
        return 0;
    int count = 0;
    do {
        char *end = NULL;
        errno = 0;
        long long number = strtoll(at, &end, base);
        if (end == at || errno || number < 0 || count == most)
            return -1;
        numbers[count++] = number;
        at = end + strspn(end, spaces);
    } while (*at != '<');
    return count;
}

typedef struct survey {
    plait_context *context;
    const pl_lime_source *source;
    const pl_lime_records *records;
    const pl_field_records *field;
    pl_role role; /* of the record in `xml` */
    pl_buffer xml;
    plait_lime_field *out;
} survey;

/* The record's text, or NULL if the field has no such record or anything has failed. */
static const char *load(survey *state, pl_role role) {
    if (state->field->of[role] < 0 || !pl_ok(state->context))
        return NULL;
    const pl_lime_record *record = &state->records->items[state->field->of[role]];
    int64_t size = pl_min(record->size, LONGEST_XML);
    if (!PL_RESERVE(state->context, &state->xml, size + 1) ||
        state->source->read(state->source->state, record->start, size, state->xml.items))
        return NULL;
    state->role = role;
    state->xml.items[size] = '\0';
    return (const char *)state->xml.items;
}

static void fail_element(survey *state, const char *name) {
    pl_fail(state->context, PLAIT_ERROR_FORMAT, "record %" PRId64 " (%s) has no valid <%s>",
            state->field->of[state->role], pl_role_types[state->role], name);
}

/* An element of the loaded record, or 0 if it is absent. */
static int64_t number(survey *state, const char *name) {
    int64_t value = 0;
    if (read_numbers((const char *)state->xml.items, name, 10, 1, &value) < 0)
        fail_element(state, name);
    return value;
}

static void read_private_file(survey *state) {
    const char *xml = load(state, PL_ROLE_PRIVATE_FILE);
    if (!xml)
        return;
    int64_t x_first[PLAIT_LIME_MOST_AXES];
    int count = read_numbers(xml, "dims", 10, PLAIT_LIME_MOST_AXES, x_first);
    if (count < 0)
        fail_element(state, "dims");
    for (int axis = 0; axis < count; axis++)
        state->out->shape[state->out->axes++] = x_first[count - 1 - axis];
    if (number(state, "volfmt") != 0)
        pl_fail(state->context, PLAIT_ERROR_UNSUPPORTED,
                "the file is one part of a SciDAC volume; join the parts with QIO's converter first");
}

static void read_private_record(survey *state) {
    const char *xml = load(state, PL_ROLE_PRIVATE_RECORD);
    if (!xml)
        return;
    plait_lime_field *out = state->out;
    const char *precision = find_element(xml, "precision");
    static const char letters[] = "FDIS";
    static const plait_type types[] = {PLAIT_TYPE_FLOAT32, PLAIT_TYPE_FLOAT64, PLAIT_TYPE_INT32, PLAIT_TYPE_UINT32};
    const char *letter = precision && precision[0] ? strchr(letters, precision[0]) : NULL;
    out->stored_type = letter ? types[letter - letters] : PLAIT_TYPE_STORED;
    if (!pl_multiply(number(state, "typesize"), number(state, "datacount"), &out->site_size))
        fail_element(state, "typesize");

    int64_t kind = pl_max(number(state, "globaldata"), number(state, "recordtype"));
    if (kind == RECORD_OF_GLOBAL_DATA)
        out->shape[0] = out->axes = 1;
    else if (kind != 0)
        pl_fail(state->context, PLAIT_ERROR_UNSUPPORTED, "it covers only a part of the lattice");
}

/* ILDG's format record, or tmLQCD's for propagators. It outranks SciDAC's records, but must not contradict them. */
static void read_format(survey *state, pl_role role) {
    plait_lime_field *out = state->out;
    if (!load(state, role))
        return;
    int64_t shape[] = {number(state, "lt"), number(state, "lz"), number(state, "ly"), number(state, "lx")};
    int64_t bits = number(state, "precision");
    if (bits != 0 && bits != 32 && bits != 64)
        fail_element(state, "precision");
    if (bits != 0)
        out->stored_type = bits == 32 ? PLAIT_TYPE_FLOAT32 : PLAIT_TYPE_FLOAT64;
    if (!shape[0] || !shape[1] || !shape[2] || !shape[3])
        return;
    if (state->field->of[PL_ROLE_PRIVATE_RECORD] >= 0 && out->axes == 4 && memcmp(shape, out->shape, sizeof shape) != 0)
        pl_fail(state->context, PLAIT_ERROR_FORMAT, "%s and %s give different lattices", pl_role_types[role],
                pl_role_types[PL_ROLE_PRIVATE_FILE]);
    memcpy(out->shape, shape, sizeof shape);
    out->axes = 4;
    out->site_size = 0;
}

static void settle_site_size(survey *state) {
    plait_lime_field *out = state->out;
    int64_t size = state->records->items[out->record].size, sites = 1;
    bool fits = true;
    for (int axis = 0; axis < out->axes; axis++)
        fits = fits && out->shape[axis] > 0 && pl_multiply(sites, out->shape[axis], &sites);
    memset(out->shape + out->axes, 0, sizeof out->shape - (size_t)out->axes * sizeof *out->shape);
    if (fits && out->axes > 0) {
        fits = size >= sites && size % sites == 0 && (out->site_size == 0 || out->site_size == size / sites);
        out->site_size = size / sites;
    }
    int64_t number_size = pl_max((int64_t)plait_type_size(out->stored_type), 1);
    if (!fits || (out->site_size > 0 && (size % out->site_size != 0 || out->site_size % number_size != 0)))
        pl_fail(state->context, PLAIT_ERROR_FORMAT,
                "its %" PRId64 " bytes do not fit the lattice that the file describes", size);
}

static uint32_t read_sum(survey *state, const char *xml, const char *name) {
    int64_t sum = 0;
    if (read_numbers(xml, name, 16, 1, &sum) != 1 || sum > UINT32_MAX)
        fail_element(state, name);
    return (uint32_t)sum;
}

plait_status pl_lime_describe(plait_context *context, const pl_lime_source *source, const pl_lime_records *records,
                              const pl_field_records *field, plait_lime_field *out) {
    bool ildg = field->of[PL_ROLE_ILDG_DATA] >= 0;
    *out = (plait_lime_field){.size = sizeof *out,
                              .format = ildg ? PLAIT_LIME_ILDG : PLAIT_LIME_SCIDAC,
                              .record = field->of[ildg ? PL_ROLE_ILDG_DATA : PL_ROLE_SCIDAC_DATA],
                              .file_xml_record = field->of[PL_ROLE_FILE_XML],
                              .field_xml_record = field->of[PL_ROLE_RECORD_XML],
                              .lfn_record = field->of[PL_ROLE_LFN],
                              .checksum_record = field->of[PL_ROLE_CHECKSUM]};
    survey state = {.context = context, .source = source, .records = records, .field = field, .out = out};
    read_private_file(&state);
    read_private_record(&state);
    if (ildg || field->of[PL_ROLE_PRIVATE_RECORD] < 0)
        read_format(&state, ildg ? PL_ROLE_ILDG_FORMAT : PL_ROLE_ETMC_FORMAT);
    if (pl_ok(context))
        settle_site_size(&state);
    const char *checksum = load(&state, PL_ROLE_CHECKSUM);
    if (checksum) {
        out->suma = read_sum(&state, checksum, "suma");
        out->sumb = read_sum(&state, checksum, "sumb");
    }
    free(state.xml.items);
    return pl_status(context);
}
