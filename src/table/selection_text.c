/* Reading a selection from the text that a person typed. */
#include "table/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

enum {
    LONGEST_QUOTE = 40
};

typedef struct parser {
    plait_context *context;
    const char *text, *item, *at;
} parser;

static bool refuse(const parser *p, const char *cause) {
    int length = (int)pl_min(p->at - p->item + (int64_t)strcspn(p->at, "," BLANKS), LONGEST_QUOTE);
    pl_fail(p->context, PLAIT_ERROR_ARGUMENT, "\"%.*s\" at character %" PRId64 ": %s", (int)pl_max(length, 1), p->item,
            (int64_t)(p->item - p->text + 1), cause);
    return false;
}

static const char *after_blanks(const char *at) {
    return at + strspn(at, BLANKS);
}

/* Such as "1,000" or "12 050", which would silently be two rows. "1,500" cannot be told from a list. */
static bool groups_thousands(const char *start, const char *end) {
    return end - start <= 3 && *start != '0' && (*end == ',' || *end == ' ') && end[1] == '0' &&
           strspn(end + 1, DIGITS) == 3;
}

static bool take_number(parser *p, int64_t *number) {
    if (*p->at == '-')
        return refuse(p, "a number cannot be negative");
    if (!strspn(p->at, DIGITS))
        return refuse(p, *p->at == ':' || p->at > p->item ? "a range needs two numbers, as START:END"
                                                          : "expected a number, or a range START:END");
    char *end = NULL;
    errno = 0;
    *number = strtoll(p->at, &end, 10);
    if (errno || *number == INT64_MAX)
        return refuse(p, "the number is too large");
    bool grouped = groups_thousands(p->at, end);
    p->at = end + grouped;
    return !grouped || refuse(p, "this may be one number or two; write it without a separator, or without the zeros");
}

static bool take_range(parser *p, pl_range *range) {
    p->item = p->at;
    if (!take_number(p, &range->start))
        return false;
    range->end = range->start + 1;
    if (*after_blanks(p->at) == ':') {
        p->at = after_blanks(after_blanks(p->at) + 1);
        if (!take_number(p, &range->end))
            return false;
    }
    if (*after_blanks(p->at) == '-' || !strncmp(p->at, "..", 2))
        return refuse(p, "write a range as START:END, which leaves END out");
    if (*p->at && !strchr("," BLANKS, *p->at))
        return refuse(p, "expected a whole number, or a range START:END");
    return range->start <= range->end || refuse(p, "the range ends before it starts");
}

plait_status plait_selection_parse(plait_context *context, const char *text, plait_selection **out) {
    if (!pl_selection_enter(context, __func__, text, out))
        return pl_status(context);
    parser p = {.context = context, .text = text, .at = after_blanks(text)};
    pl_ranges list = {0};
    pl_range range = {0};
    while (*p.at && take_range(&p, &range) && PL_PUSH(context, &list, range)) {
        p.at = after_blanks(p.at);
        if (*p.at == ',')
            p.at = after_blanks(p.at + 1);
    }
    *out = pl_selection_adopt(context, &list);
    return pl_status(context);
}
