/* Paths inside an HDF5 file, patterns on them, and attributes that hold text. */
#include "h5/names.h"

#include "type/scalars.h"

#include <fnmatch.h>
#include <string.h>

const char *pl_last_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool pl_is_within(const char *path, const char *group) {
    size_t length = strlen(group);
    return !strncmp(path, group, length) && (!path[length] || path[length] == '/');
}

const char *pl_absolute_path(plait_context *context, pl_arena *arena, const char *typed) {
    char *path = pl_arena_allocate(context, arena, (int64_t)strlen(typed) + 2, 1), *end = path;
    if (!path)
        return NULL;
    for (size_t length = 0; *typed; typed += length + (typed[length] == '/')) {
        length = strcspn(typed, "/");
        if (length > 1 || (length == 1 && *typed != '.')) {
            *end++ = '/';
            end = mempcpy(end, typed, length);
        }
    }
    path[0] = '/';
    return path;
}

const char *pl_child_path(plait_context *context, pl_arena *arena, const char *group, const char *name,
                          const char *suffix) {
    return pl_arena_format(context, arena, "%s/%s%s", group[1] ? group : "", name, suffix);
}

const char *pl_parent_path(plait_context *context, pl_arena *arena, const char *path) {
    return pl_arena_copy(context, arena, path, pl_max(pl_last_name(path) - path - 1, 1));
}

/* A name may itself hold brackets or stars, so the pattern is also tried as plain text. */
bool pl_glob_covers(const char *glob, const char *path) {
    size_t length = strlen(glob);
    return !strcmp(glob, "/") || (!strncmp(glob, path, length) && (!path[length] || path[length] == '/')) ||
           !fnmatch(glob, path, FNM_LEADING_DIR);
}

const pl_attribute *pl_find_attribute(const pl_attributes *attributes, const char *name) {
    for (int64_t at = 0; at < attributes->count; at++)
        if (!strcmp(attributes->items[at].name, name))
            return &attributes->items[at];
    return NULL;
}

pl_attribute pl_text_attribute(const char *name, const char *text, pl_type *type) {
    *type = (pl_type){.kind = PL_FIXED_STRING, .size = (int64_t)strlen(text) + 1, .utf8 = true};
    return (pl_attribute){name, type, PL_SPACE_SCALAR, .count = 1, .values = text};
}

bool pl_attribute_text(const pl_attribute *attribute, const char **text, size_t *length) {
    pl_kind kind = attribute->type->kind;
    if (attribute->count != 1 || (kind != PL_STRING && kind != PL_FIXED_STRING))
        return false;
    *text = attribute->values;
    if (kind == PL_STRING)
        memcpy(text, attribute->values, sizeof *text);
    *text = *text ? *text : "";
    *length = kind == PL_STRING ? strlen(*text) : strnlen(*text, (size_t)pl_fixed_length(attribute->type, *text));
    return true;
}

char *pl_copy_attribute_text(plait_context *context, pl_arena *arena, const pl_attribute *attribute) {
    const char *text = NULL;
    size_t length = 0;
    if (!attribute || !attribute->values || !pl_attribute_text(attribute, &text, &length))
        return NULL;
    return pl_arena_copy(context, arena, text, (int64_t)length);
}

char *pl_find_text(plait_context *context, pl_arena *arena, const pl_attributes *attributes, const char *name) {
    return pl_copy_attribute_text(context, arena, pl_find_attribute(attributes, name));
}

bool pl_attribute_is(const pl_attribute *attribute, const char *name, const char *text) {
    const char *own = NULL;
    size_t length = 0;
    if (strcmp(attribute->name, name) != 0)
        return false;
    return !text ||
           (pl_attribute_text(attribute, &own, &length) && length == strlen(text) && !memcmp(own, text, length));
}
