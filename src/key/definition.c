/* Reading and writing a key's definition. */
#include "key/definition.h"

#include <string.h>

static void add_column(pl_key_definition *key, const char *name) {
    key->columns[key->column_count++] = name;
    key->name = name;
}

pl_key_definition pl_key_from_path(plait_context *context, pl_arena *arena, const char *path) {
    pl_key_definition key = {.master = pl_parent_path(context, arena, path)};
    const char *name = pl_last_name(path);
    const char *end = pl_has_key_suffix(path) ? strrchr(name, '.') : name + strlen(name);
    add_column(&key, pl_arena_copy(context, arena, name, end - name));
    return key;
}

pl_key_definition pl_key_from_columns(plait_context *context, pl_arena *arena, const char *const *columns) {
    pl_key_definition key = {0};
    for (const char *const *typed = columns; *typed && pl_ok(context); typed++) {
        const char *path = pl_absolute_path(context, arena, *typed);
        const char *group = path ? pl_parent_path(context, arena, path) : NULL;
        if (!group)
            break;
        if (key.column_count == PL_MOST_KEY_VALUES)
            pl_fail(context, PLAIT_ERROR_LIMIT, "a key has at most %d columns", PL_MOST_KEY_VALUES);
        else if (key.master && strcmp(group, key.master) != 0)
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a key's columns must be in one group", *typed);
        else
            add_column(&key, pl_last_name(path));
        key.master = group;
    }
    return key;
}

pl_key_definition pl_key_from_attribute(plait_context *context, pl_arena *arena, const char *path,
                                        const pl_attribute *attribute) {
    pl_key_definition unrecorded = pl_key_from_path(context, arena, path);
    const char *text = NULL;
    size_t length = 0;
    if (!pl_attribute_text(attribute, &text, &length))
        return unrecorded;
    pl_key_definition key = {.master = unrecorded.master};
    char *list = pl_arena_copy(context, arena, text, (int64_t)length);
    while (list && key.column_count < PL_MOST_KEY_VALUES)
        add_column(&key, pl_last_name(strsep(&list, ",")));
    if (!pl_ok(context) || list || !key.name || strcmp(key.name, unrecorded.name) != 0)
        return unrecorded;
    const char *expected = pl_key_attribute_text(context, arena, &key);
    bool is_exact = expected && strlen(expected) == length && !memcmp(expected, text, length);
    key.record = is_exact ? PL_KEY_RECORDED : PL_KEY_RECORDED_ELSEWHERE;
    return key;
}

const char *pl_key_attribute_text(plait_context *context, pl_arena *arena, const pl_key_definition *key) {
    pl_buffer list = {0};
    for (int at = 0; at < key->column_count; at++) {
        const char *comma = at + 1 < key->column_count ? "," : "";
        const char *path = pl_child_path(context, arena, key->master, key->columns[at], comma);
        if (path)
            pl_put(context, &list, path, (int64_t)strlen(path));
    }
    const char *text = pl_ok(context) ? pl_arena_copy(context, arena, list.items, list.count) : NULL;
    free(list.items);
    return text;
}
