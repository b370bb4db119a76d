/* Reading an object's attributes and comment through HDF5, and keeping one copy of equal lists. */
#include "h5/read/state.h"

#include <string.h>

typedef struct entry {
    pl_attribute attribute;
    int64_t order; /* 0 for all, unless the file tracks it */
} entry;

typedef struct collection {
    pl_h5_container *container;
    plait_context *context;
    bool tracks_order;
    pl_arena arena;
    PL_LIST(entry) entries;
    const char *comment;
} collection;

static bool import_shape(collection *all, hid_t id, pl_attribute *attribute) {
    pl_h5_extent extent;
    if (!pl_h5_extent_import(all->context, H5Aget_space(id), attribute->type->size, &extent))
        return false;
    attribute->space = extent.space;
    attribute->rank = extent.rank;
    attribute->shape = pl_arena_copy(all->context, &all->arena, extent.shape, extent.rank * (int64_t)sizeof(int64_t));
    attribute->count = extent.space != PL_SPACE_NULL;
    for (int axis = 0; axis < extent.rank; axis++)
        attribute->count *= extent.shape[axis];
    return attribute->shape != NULL;
}

static void import_values(collection *all, hid_t id, pl_attribute *attribute) {
    plait_context *context = all->context;
    if (attribute->count > all->container->size) {
        pl_fail(context, PLAIT_ERROR_FORMAT, "it is damaged: it has more values than the file has bytes");
        return;
    }
    void *values = pl_arena_allocate(context, &all->arena, attribute->count, (size_t)attribute->type->size);
    attribute->values = values;
    if (!values || attribute->count == 0)
        return;
    hid_t type = pl_h5_type_export(context, attribute->type);
    if (type >= 0 && H5Aread(id, type, values) < 0)
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read its values");
    else if (type >= 0)
        pl_h5_values_import_with(context, &all->arena, id, &all->container->paths, attribute->type, attribute->count,
                                 values);
    pl_h5_release(type);
}

static herr_t collect(hid_t object, const char *name, const H5A_info_t *info, void *state) {
    collection *all = state;
    pl_attribute attribute = {.name = pl_arena_text(all->context, &all->arena, name)};
    hid_t id = H5Aopen(object, name, H5P_DEFAULT);
    if (id < 0)
        pl_h5_fail(all->context, PLAIT_ERROR_FORMAT, "cannot be opened");
    else
        attribute.type = pl_h5_type_in(all->container, &all->arena, H5Aget_type(id));
    if (attribute.type && import_shape(all, id, &attribute) && !pl_type_holds(attribute.type, PL_UNSUPPORTED))
        import_values(all, id, &attribute);
    pl_h5_release(id);

    if (pl_ok(all->context) &&
        PL_PUSH(all->context, &all->entries, (entry){attribute, all->tracks_order ? info->corder : 0}))
        return 0;
    if (!all->container->file->read_failed)
        pl_fail_prefix(all->context, "attribute %s", name);
    return 1;
}

static int compare_entries(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return strcmp(a->attribute.name, b->attribute.name);
}

static const pl_attributes *unpack(pl_h5_reader *reader, const pl_buffer *bytes, int64_t count) {
    pl_attributes *list = pl_arena_allocate(reader->context, &reader->arena, 1, sizeof *list);
    pl_attribute *items = pl_arena_allocate(reader->context, &reader->arena, count, sizeof *items);
    if (!list || !items)
        return NULL;
    pl_cursor cursor = {.at = bytes->items, .left = bytes->count};
    for (int64_t i = 0; i < count; i++)
        if (!pl_attribute_unpack(reader->context, &reader->arena, &cursor, &items[i]))
            return NULL;
    *list = (pl_attributes){.count = count, .items = items};
    return pl_unpack_text(reader->context, &reader->arena, &cursor, &list->comment) ? list : NULL;
}

static const pl_attributes *intern(collection *all) {
    pl_h5_reader *reader = all->container->file->reader;
    if (all->entries.count == 0 && !all->comment)
        return &pl_h5_no_attributes;
    if (all->entries.count > 0)
        qsort(all->entries.items, (size_t)all->entries.count, sizeof(entry), compare_entries);
    pl_buffer bytes = {0};
    for (int64_t i = 0; i < all->entries.count; i++)
        pl_attribute_pack(all->context, &all->entries.items[i].attribute, &bytes);
    pl_put_text(all->context, &bytes, all->comment);
    const pl_attributes *kept =
        pl_ok(all->context) ? pl_h5_map_get(&reader->attributes, bytes.items, bytes.count) : NULL;
    if (!kept && pl_ok(all->context))
        kept = pl_h5_map_set(all->context, &reader->attributes, bytes.items, bytes.count,
                             unpack(reader, &bytes, all->entries.count));
    free(bytes.items);
    return kept;
}

static void import_comment(collection *all, hid_t object) {
    ssize_t length = H5Oget_comment(object, NULL, 0);
    char *comment = length > 0 ? pl_arena_allocate(all->context, &all->arena, length + 1, 1) : NULL;
    if (length < 0 || (comment && H5Oget_comment(object, comment, (size_t)length + 1) < 0))
        pl_h5_fail(all->context, PLAIT_ERROR_FORMAT, "cannot read its comment");
    all->comment = comment;
}

const pl_attributes *pl_h5_attributes_import(pl_h5_container *container, hid_t object, hid_t settings) {
    unsigned order = 0;
    H5Pget_attr_creation_order(settings, &order);
    collection all = {
        .container = container, .context = container->context, .tracks_order = order & H5P_CRT_ORDER_TRACKED};
    if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, &all) < 0)
        pl_h5_fail(all.context, PLAIT_ERROR_FORMAT, "cannot list its attributes");
    if (pl_ok(all.context))
        import_comment(&all, object);
    const pl_attributes *list = pl_ok(all.context) ? intern(&all) : NULL;
    free(all.entries.items);
    pl_arena_clear(&all.arena);
    return list;
}
