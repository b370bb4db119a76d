/* The little XML that LIME's metadata needs. Real files hold malformed XML, so elements are searched for, not parsed.
 */
#ifndef PL_LIME_XML_H
#define PL_LIME_XML_H

#include "core/memory.h"

/* Where the content of the first element with this name starts, past any space; NULL if there is none. Comments, a
 * namespace prefix and attributes are ignored. */
const char *pl_xml_find(const char *xml, const char *name);

/* Reads an element that holds only numbers that are not negative. Returns how many, 0 if it is absent, and -1 if it
 * holds none, too many or anything else. */
int pl_xml_numbers(const char *xml, const char *name, int base, int most, int64_t *numbers);

/* These append to `xml`, with no NUL. Text is escaped, and markup is not. */
void pl_xml_put_markup(plait_context *context, pl_buffer *xml, const char *markup);
void pl_xml_put_text(plait_context *context, pl_buffer *xml, const char *name, const char *text);
void pl_xml_put_number(plait_context *context, pl_buffer *xml, const char *name, int64_t number);

#endif
