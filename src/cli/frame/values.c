/* Sizes, numbers and lists, as people write and read them. */
#include "frame.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char prefixes[] = "KMGTPE";

/* Bytes in a unit, or 0. K and KiB are 1024, and KB is 1000, as for dd. */
static long double unit_bytes(const char *unit) {
    if (*unit == '\0' || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit)), *rest = unit + 1;
    bool decimal = strcasecmp(rest, "B") == 0;
    if (!prefix || !(decimal || *rest == '\0' || strcasecmp(rest, "iB") == 0))
        return 0;
    long double bytes = 1;
    for (const char *step = prefixes; step <= prefix; step++)
        bytes *= decimal ? 1000 : 1024;
    return bytes;
}

bool cli_parse_size(const char *text, int64_t *out) {
    char *end = NULL;
    long double number = strtold(text, &end);
    if (end != text + strspn(text, "0123456789."))
        return false;
    long double bytes = number * unit_bytes(end + (*end == ' '));
    if (bytes < 1 || bytes >= 0x1p63L - 1)
        return false;
    *out = (int64_t)(bytes + 0.5L);
    return true;
}

bool cli_parse_integer(const char *text, int64_t least, int64_t most, int64_t *out) {
    char *end = NULL;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end != '\0' || number < least || number > most)
        return false;
    *out = number;
    return true;
}

cli_size_text cli_size(int64_t bytes) {
    cli_size_text size;
    double number = (double)bytes;
    int steps = 0;
    for (; number >= 1024; steps++)
        number /= 1024;
    if (steps == 0)
        snprintf(size.text, sizeof size.text, "%d B", (int)bytes);
    else
        snprintf(size.text, sizeof size.text, "%.1f %ciB", number, prefixes[steps - 1]);
    return size;
}

cli_shape_text cli_shape(int rank, const int64_t *lengths) {
    cli_shape_text shape = {"scalar"};
    size_t length = 0;
    for (int axis = 0; axis < rank && length < sizeof shape.text; axis++)
        length += (size_t)snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64, axis ? "x" : "",
                                   lengths[axis]);
    return shape;
}

void *cli_resize(void *block, size_t count, size_t item_size) {
    block = reallocarray(block, count ? count : 1, item_size);
    if (block)
        return block;
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    if (cli_ranks() > 1)
        MPI_Abort(MPI_COMM_WORLD, CLI_FAILURE);
    exit(CLI_FAILURE);
}

void cli_list_add(cli_list *list, const char *text, size_t length) {
    size_t count = (size_t)list->count;
    /* The array doubles whenever the count is a power of two. */
    if ((count & (count - 1)) == 0)
        list->items = cli_resize((void *)list->items, 2 * count + 2, sizeof *list->items);
    char *copy = cli_resize(NULL, length + 1, 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    list->items[list->count++] = copy;
    list->items[list->count] = NULL;
}

void cli_list_free(cli_list *list) {
    for (int64_t i = 0; i < list->count; i++)
        free((void *)list->items[i]);
    free((void *)list->items);
    *list = (cli_list){0};
}
