/* Composes the XML that describes a field. It holds no date, so equal fields give equal files. */
#include "lime/metadata.h"
#include "lime/xml.h"

#include <inttypes.h>
#include <stdio.h>

static void put_private_file(plait_context *context, const plait_lime_field *field, pl_buffer *xml) {
    pl_xml_put_markup(context, xml, "<scidacFile><version>1.1</version>");
    pl_xml_put_number(context, xml, "spacetime", field->axes);
    pl_xml_put_markup(context, xml, "<dims>");
    for (int64_t axis = field->axes - 1; axis >= 0; axis--) {
        char length[24];
        (void)snprintf(length, sizeof length, "%" PRId64 " ", field->shape[axis]);
        pl_xml_put_markup(context, xml, length);
    }
    pl_xml_put_markup(context, xml, "</dims><volfmt>0</volfmt></scidacFile>");
}

static void put_private_record(plait_context *context, const plait_lime_field *field,
                               const plait_lime_field_options *options, pl_buffer *xml) {
    static const char *const precisions[] = {
        [PLAIT_TYPE_FLOAT32] = "F", [PLAIT_TYPE_FLOAT64] = "D", [PLAIT_TYPE_INT32] = "I", [PLAIT_TYPE_UINT32] = "S"};
    pl_xml_put_markup(context, xml,
                      "<scidacRecord><version>1.1</version><date>unknown</date><recordtype>0</recordtype>");
    pl_xml_put_text(context, xml, "datatype", options->datatype);
    pl_xml_put_text(context, xml, "precision", precisions[field->stored_type]);
    pl_xml_put_number(context, xml, "colors", options->colors);
    pl_xml_put_number(context, xml, "spins", options->spins);
    pl_xml_put_number(context, xml, "typesize", field->site_size / options->datacount);
    pl_xml_put_number(context, xml, "datacount", options->datacount);
    pl_xml_put_markup(context, xml, "</scidacRecord>");
}

static void put_ildg_format(plait_context *context, const plait_lime_field *field, pl_buffer *xml) {
    static const char *const lengths[] = {"lt", "lz", "ly", "lx"};
    pl_xml_put_markup(context, xml,
                      "<ildgFormat xmlns=\"http://www.lqcd.org/ildg\" "
                      "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
                      "xsi:schemaLocation=\"http://www.lqcd.org/ildg/filefmt.xsd\">"
                      "<version>1.0</version><field>su3gauge</field>");
    pl_xml_put_number(context, xml, "precision", 8 * (int64_t)plait_type_size(field->stored_type));
    for (int axis = 3; axis >= 0; axis--)
        pl_xml_put_number(context, xml, lengths[axis], field->shape[axis]);
    pl_xml_put_markup(context, xml, "</ildgFormat>");
}

static void put_checksum(plait_context *context, const plait_lime_field *field, pl_buffer *xml) {
    char sums[64];
    (void)snprintf(sums, sizeof sums, "<suma>%08" PRIx32 "</suma><sumb>%08" PRIx32 "</sumb>", field->suma, field->sumb);
    pl_xml_put_markup(context, xml, "<scidacChecksum><version>1.0</version>");
    pl_xml_put_markup(context, xml, sums);
    pl_xml_put_markup(context, xml, "</scidacChecksum>");
}

void pl_lime_compose(plait_context *context, pl_role role, const plait_lime_field *field,
                     const plait_lime_field_options *options, pl_buffer *xml) {
    xml->count = 0;
    pl_xml_put_markup(context, xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>");
    if (role == PL_ROLE_PRIVATE_FILE)
        put_private_file(context, field, xml);
    else if (role == PL_ROLE_PRIVATE_RECORD)
        put_private_record(context, field, options, xml);
    else if (role == PL_ROLE_ILDG_FORMAT)
        put_ildg_format(context, field, xml);
    else if (role == PL_ROLE_CHECKSUM)
        put_checksum(context, field, xml);
    else
        pl_xml_put_markup(context, xml, "<info></info>");
    pl_put(context, xml, "", 1);
}
