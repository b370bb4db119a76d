/* PyTables pickles in protocol 0, where an instruction is a letter, and for some letters one or two lines after it. */
#include "concat/conventions/pickles.h"

#include "core/map.h"
#include "h5/names.h"

#include <inttypes.h>
#include <string.h>

static const char *past_line(const char *at) {
    at += strcspn(at, "\n");
    return *at ? at + 1 : at;
}

static const char *past_instruction(const char *at) {
    if (strchr("ci", *at))
        return past_line(past_line(at));
    return strchr("VSILFPpg", *at) ? past_line(at) : at + 1;
}

/* Python 2 quotes its strings. */
static const char *plain_instruction(plait_context *context, pl_arena *arena, const char *at, int64_t size) {
    if (*at == 'S' && size >= 4)
        return pl_arena_format(context, arena, "V%.*s\n", (int)size - 4, at + 2);
    return pl_arena_copy(context, arena, at, size);
}

/* A word is spelled out wherever the memo repeats it. Anything else is known by where it ends. */
static const char *memo_text(plait_context *context, pl_arena *arena, const char *last, int64_t end) {
    return *last == 'V' || *last == 'c' ? last : pl_arena_format(context, arena, "g%" PRId64 "\n", end);
}

const char *pl_plain_pickle(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    const char *at = NULL, *last = "";
    size_t length = 0;
    if (!attribute || !pl_attribute_text(attribute, &at, &length))
        return "";
    bool is_pickle = length && at[length - 1] == '.';
    at = pl_arena_copy(context, arena, at, (int64_t)length);
    if (!at || !is_pickle)
        return at ? at : "";
    pl_buffer plain = {0};
    pl_map memo = {0};
    for (; pl_ok(context) && *at; at = past_instruction(at)) {
        int64_t size = past_instruction(at) - at;
        if (*at == 'p') {
            pl_map_put(context, &memo, at + 1, size - 1, memo_text(context, arena, last, plain.count));
            continue;
        }
        last = *at == 'g' ? pl_map_find(&memo, at + 1, size - 1) : NULL;
        last = last ? last : plain_instruction(context, arena, at, size);
        if (!last)
            break;
        pl_put(context, &plain, last, (int64_t)strlen(last));
    }
    const char *text = plain.count ? pl_arena_copy(context, arena, plain.items, plain.count) : NULL;
    free(plain.items);
    pl_map_clear(&memo);
    return text ? text : "";
}

/* Counts the values that lie on the reader's stack, up to the instruction that would store the first of them. */
static const char *past_value(const char *at) {
    for (int64_t marks = 0, values = 0; *at; at = past_instruction(at)) {
        marks += (*at == '(') - (strchr("tdl", *at) != NULL);
        if (marks)
            continue;
        if (*at == 's' && values <= 1)
            return at + 1;
        values += *at == 's' ? -2 : strchr("Rab", *at) ? -1 : 1;
    }
    return at;
}

const char *pl_pickle_without(plait_context *context, pl_arena *arena, const char *plain, const char *key) {
    size_t length = strlen(key);
    for (const char *at = plain; *at; at = past_instruction(at)) {
        if (*at != 'V' || strncmp(at + 1, key, length) != 0 || at[length + 1] != '\n')
            continue;
        const char *value = past_instruction(at);
        if (*value != 'N' && *value != 'c')
            continue;
        const char *rest = pl_arena_format(context, arena, "%.*s%s", (int)(at - plain), plain, past_value(value));
        return rest ? rest : "";
    }
    return plain;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *pl_sorted_pickle(plait_context *context, pl_arena *arena, const char *plain) {
    if (strncmp(plain, "(d", 2) != 0)
        return plain;
    PL_LIST(const char *) entries = {0};
    for (const char *key = plain + 2, *end = NULL; *key && pl_ok(context); key = end) {
        end = past_value(past_instruction(key));
        (void)PL_PUSH(context, &entries, pl_arena_copy(context, arena, key, end - key));
    }
    pl_buffer sorted = {0};
    if (entries.count && pl_ok(context)) {
        qsort((void *)entries.items, (size_t)entries.count, sizeof *entries.items, by_text);
        PL_EACH(entry, entries)
            pl_put(context, &sorted, *entry, (int64_t)strlen(*entry));
    }
    const char *text = sorted.count ? pl_arena_copy(context, arena, sorted.items, sorted.count) : NULL;
    free((void *)entries.items);
    free(sorted.items);
    return text ? text : "";
}
