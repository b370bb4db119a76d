/* Finds the simple elements of LIME's metadata. */
#include "lime/xml.h"

#include <errno.h>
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

char *pl_xml_escape(plait_context *context, const char *text) {
    char *escaped = pl_allocate_zeroed(context, (int64_t)strlen(text) + 1, sizeof "&amp;");
    for (char *end = escaped; escaped && *text; text++) {
        const char *entity = *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : *text == '&' ? "&amp;" : NULL;
        end = entity ? stpcpy(end, entity) : mempcpy(end, text, 1);
    }
    return escaped;
}
