/* Composes the XML that describes a field. It holds no date, so equal fields give equal files. */
#include "lime/metadata.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PROLOG "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"

/* The text as the content of an element; free it. NULL on failure. */
static char *escape(plait_context *context, const char *text) {
    char *escaped = pl_allocate_zeroed(context, (int64_t)strlen(text) + 1, sizeof "&amp;");
    for (char *end = escaped; escaped && *text; text++) {
        const char *entity = *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : *text == '&' ? "&amp;" : NULL;
        end = entity ? stpcpy(end, entity) : mempcpy(end, text, 1);
    }
    return escaped;
}

static char *private_file(plait_context *context, const plait_lime_field *field) {
    char lengths[PLAIT_LIME_MOST_AXES * sizeof "9223372036854775807 "] = "";
    for (int64_t axis = field->axes - 1; axis >= 0; axis--)
        (void)snprintf(lengths + strlen(lengths), sizeof lengths - strlen(lengths), "%" PRId64 " ", field->shape[axis]);
    return pl_format(context,
                     PROLOG "<scidacFile><version>1.1</version><spacetime>%" PRId64 "</spacetime>"
                            "<dims>%s</dims><volfmt>0</volfmt></scidacFile>",
                     field->axes, lengths);
}

static char *private_record(plait_context *context, const plait_lime_field *field,
                            const plait_lime_field_options *options) {
    static const char precisions[] = {
        [PLAIT_TYPE_FLOAT32] = 'F', [PLAIT_TYPE_FLOAT64] = 'D', [PLAIT_TYPE_INT32] = 'I', [PLAIT_TYPE_UINT32] = 'S'};
    char *datatype = escape(context, options->datatype);
    if (!datatype)
        return NULL;
    char *xml = pl_format(context,
                          PROLOG "<scidacRecord><version>1.1</version><date>unknown</date><recordtype>0</recordtype>"
                                 "<datatype>%s</datatype><precision>%c</precision><colors>%" PRId64
                                 "</colors><spins>%" PRId64 "</spins>"
                                 "<typesize>%" PRId64 "</typesize><datacount>%" PRId64 "</datacount></scidacRecord>",
                          datatype, precisions[field->stored_type], options->colors, options->spins,
                          field->site_size / options->datacount, options->datacount);
    free(datatype);
    return xml;
}

static char *ildg_format(plait_context *context, const plait_lime_field *field) {
    return pl_format(
        context,
        PROLOG "<ildgFormat xmlns=\"http://www.lqcd.org/ildg\" "
               "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
               "xsi:schemaLocation=\"http://www.lqcd.org/ildg/filefmt.xsd\">"
               "<version>1.0</version><field>su3gauge</field><precision>%zu</precision>"
               "<lx>%" PRId64 "</lx><ly>%" PRId64 "</ly><lz>%" PRId64 "</lz><lt>%" PRId64 "</lt></ildgFormat>",
        8 * plait_type_size(field->stored_type), field->shape[3], field->shape[2], field->shape[1], field->shape[0]);
}

static char *checksum(plait_context *context, const plait_lime_field *field) {
    return pl_format(context,
                     PROLOG "<scidacChecksum><version>1.0</version>"
                            "<suma>%08" PRIx32 "</suma><sumb>%08" PRIx32 "</sumb></scidacChecksum>",
                     field->suma, field->sumb);
}

void pl_lime_compose(plait_context *context, pl_role role, const plait_lime_field *field,
                     const plait_lime_field_options *options, pl_buffer *xml) {
    char *text = role == PL_ROLE_PRIVATE_FILE     ? private_file(context, field)
                 : role == PL_ROLE_PRIVATE_RECORD ? private_record(context, field, options)
                 : role == PL_ROLE_ILDG_FORMAT    ? ildg_format(context, field)
                 : role == PL_ROLE_CHECKSUM       ? checksum(context, field)
                                                  : pl_format(context, PROLOG "<info></info>");
    xml->count = 0;
    if (text)
        pl_put(context, xml, text, (int64_t)strlen(text) + 1);
    free(text);
}
