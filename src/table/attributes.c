/* Reading attributes: the first keeper that finds them gives them to every rank, which converts them. */
#include "table/reader.h"
#include "type/codes.h"
#include "type/values.h"

/* Packs the attribute of that name, or without a name all, from the first kept file that has it or the object. */
static bool pack_first(plait_table *table, const char *path, const char *name, pl_buffer *bytes) {
    plait_context *context = table->context;
    for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(context); file++) {
        pl_h5_file *handle = pl_open_input(&table->open_files, file);
        pl_object object;
        if (!handle || pl_h5_find(handle, path, &object) || object.kind == PL_ABSENT)
            continue;
        const pl_attribute *first = name ? pl_find_attribute(object.attributes, name) : object.attributes->items;
        if (name && !first)
            continue;
        int64_t count = name ? 1 : object.attributes->count;
        pl_put_int(context, bytes, count);
        for (int64_t at = 0; at < count; at++)
            pl_attribute_pack(context, &first[at], bytes);
        return true;
    }
    return false;
}

static pl_attributes unpack_all(plait_context *context, pl_arena *arena, pl_cursor *bytes) {
    int64_t count = pl_take_int(bytes);
    pl_attribute *items = pl_arena_allocate(context, arena, count, sizeof *items);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        pl_attribute_unpack(context, arena, bytes, &items[at]);
    return (pl_attributes){.count = count, .items = items};
}

/* Collective. `items` is NULL after a failure, or if no file has what is asked for. */
static pl_attributes share_first(plait_table *table, const char *path, const char *name, pl_arena *arena) {
    plait_context *context = table->context;
    const char *clean = pl_ok(context) ? pl_absolute_path(context, arena, path) : NULL;
    pl_buffer bytes = {0};
    pl_attributes found = {0};
    pl_match_text(context, clean);
    pl_match_text(context, name);
    int64_t finder_from_end = clean && pack_first(table, clean, name, &bytes) ? context->size - context->rank : 0;
    if (!pl_agree_max(context, &finder_from_end) && finder_from_end &&
        !pl_broadcast_buffer(context, context->size - (int)finder_from_end, &bytes)) {
        found = unpack_all(context, arena, &(pl_cursor){.at = bytes.items, .left = bytes.count});
        pl_agree(context);
    }
    free(bytes.items);
    return pl_ok(context) ? found : (pl_attributes){0};
}

plait_status pl_table_attribute(plait_table *table, const char *path, const char *name, pl_arena *arena,
                                pl_attribute *out) {
    pl_attributes found = share_first(table, path, name, arena);
    *out = found.items ? *found.items : (pl_attribute){0};
    return pl_status(table->context);
}

/* NULL if they do not fit, or on failure. */
static void *convert_values(plait_context *context, const pl_attribute *attribute, const pl_type *type,
                            pl_arena *arena) {
    void *values = pl_arena_allocate(context, arena, attribute->count, (size_t)type->size);
    if (!values || !pl_table_converts(attribute->type, type) ||
        pl_convert(context, arena, attribute->count, attribute->type, attribute->values, type, values) <
            attribute->count)
        return NULL;
    pl_values_replace_null_texts(type, attribute->count, values);
    return values;
}

static const void *read_as(plait_table *table, const char *path, const pl_attribute *attribute, const pl_type *type,
                           pl_arena *arena) {
    char stored[PL_TYPE_TEXT_SIZE], wanted[PL_TYPE_TEXT_SIZE];
    type = pl_table_settle_type(table, attribute->name, attribute->type, type);
    const void *values = pl_ok(table->context) ? convert_values(table->context, attribute, type, arena) : NULL;
    if (!values)
        pl_fail(table->context, PLAIT_ERROR_DATA, "%s: the attribute %s of %s, of type %s, does not fit %s",
                table->name, attribute->name, path, pl_type_describe(attribute->type, stored),
                pl_type_describe(type, wanted));
    return values;
}

plait_status plait_table_read_attribute(plait_table *table, const char *path, const char *name, plait_type type,
                                        int64_t *count, const void **values) {
    if (!pl_table_enter(table, __func__, path && name && count && values))
        return pl_status(pl_table_context(table));
    plait_context *context = table->context;
    pl_arena arena = {0};
    pl_attribute attribute;
    const pl_type *wanted = pl_table_translate_type(context, type);
    pl_match_type(context, type);
    if (!pl_table_attribute(table, path, name, &arena, &attribute) && count && values) {
        if (attribute.name)
            *values = read_as(table, path, &attribute, wanted, &arena);
        else
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s: %s has no attribute %s", table->name, path, name);
        *count = pl_agree(context) ? 0 : attribute.count;
    }
    pl_arena_clear(&table->attribute);
    table->attribute = arena;
    return pl_status(context);
}

static plait_attribute make_public(plait_context *context, const pl_attribute *attribute, pl_arena *arena) {
    char text[PL_TYPE_TEXT_SIZE];
    plait_attribute made = {.name = attribute->name,
                            .type = pl_type_code(context, attribute->type),
                            .rank = attribute->rank,
                            .shape = attribute->shape,
                            .count = attribute->count,
                            .type_name = pl_arena_text(context, arena, pl_type_describe(attribute->type, text))};
    if (made.type && pl_table_can_hand_out(attribute->type))
        made.values = convert_values(context, attribute, pl_type_of_code(made.type), arena);
    return made;
}

plait_status plait_table_list_attributes(plait_table *table, const char *path, int64_t *count,
                                         const plait_attribute **attributes) {
    if (!pl_table_enter(table, __func__, path && count && attributes))
        return pl_status(pl_table_context(table));
    plait_context *context = table->context;
    pl_arena arena = {0}; /* `path` may lie in the last list */
    pl_attributes found = share_first(table, path, NULL, &arena);
    plait_attribute *list = NULL;
    if (found.items) {
        list = pl_arena_allocate(context, &arena, found.count, sizeof *list);
        for (int64_t at = 0; at < found.count && pl_ok(context); at++)
            list[at] = make_public(context, &found.items[at], &arena);
        pl_agree(context);
    } else if (pl_ok(context)) {
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s: there is no group or dataset %s", table->name, path);
    }
    pl_arena_clear(&table->attribute_list);
    table->attribute_list = arena;
    if (count && attributes) {
        *count = pl_ok(context) ? found.count : 0;
        *attributes = pl_ok(context) ? list : NULL;
    }
    return pl_status(context);
}
