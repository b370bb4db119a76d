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

/* The text as the content of an element; free it. NULL on failure. */
char *pl_xml_escape(plait_context *context, const char *text);

#endif
