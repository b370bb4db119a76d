/* Finds and writes the simple elements of LIME's metadata. */
#include "lime/xml.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char spaces[] = " \t\r\n";

static bool is_named(const char *tag, const char *name) {
    size_t length = strcspn(tag, "<>/ \t\r\n");
    const char *colon = memchr(tag, ':', length), *local = colon ? colon + 1 : tag;
    return (size_t)(tag + length - local) == strlen(name) && memcmp(local, name, strlen(name)) == 0;
}

const char *pl_xml_find(const char *xml, const char *name) {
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

int pl_xml_numbers(const char *xml, const char *name, int base, int most, int64_t *numbers) {
    const char *at = pl_xml_find(xml, name);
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

void pl_xml_put_markup(plait_context *context, pl_buffer *xml, const char *markup) {
    pl_put(context, xml, markup, (int64_t)strlen(markup));
}

static void put_tag(plait_context *context, pl_buffer *xml, const char *opening, const char *name) {
    pl_xml_put_markup(context, xml, opening);
    pl_xml_put_markup(context, xml, name);
    pl_xml_put_markup(context, xml, ">");
}

void pl_xml_put_text(plait_context *context, pl_buffer *xml, const char *name, const char *text) {
    put_tag(context, xml, "<", name);
    for (; *text; text++) {
        const char *entity = *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : *text == '&' ? "&amp;" : NULL;
        pl_put(context, xml, entity ? entity : text, entity ? (int64_t)strlen(entity) : 1);
    }
    put_tag(context, xml, "</", name);
}

void pl_xml_put_number(plait_context *context, pl_buffer *xml, const char *name, int64_t number) {
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, number);
    pl_xml_put_text(context, xml, name, text);
}
