/* Reading an object's attributes and comment through HDF5. */
#include "h5/read/state.h"

#include <string.h>

typedef struct ordered_attribute {
    pl_attribute attribute;
    int64_t order; /* 0 for all, unless the file tracks it */
} ordered_attribute;

typedef struct collection {
    pl_h5_container *container;
    plait_context *context;
    bool tracks_order;
    pl_arena *arena;
    PL_LIST(ordered_attribute) found;
    const char *comment;
} collection;

static bool import_shape(collection *all, hid_t id, pl_attribute *attribute) {
    pl_h5_extent extent;
    if (!pl_h5_extent_import(all->context, H5Aget_space(id), attribute->type->size, &extent))
        return false;
    attribute->space = extent.space;
    attribute->rank = extent.rank;
    attribute->shape = pl_arena_copy(all->context, all->arena, extent.shape, extent.rank * (int64_t)sizeof(int64_t));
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
    void *values = pl_arena_allocate(context, all->arena, attribute->count, (size_t)attribute->type->size);
    attribute->values = values;
    if (!values || attribute->count == 0)
        return;
    hid_t type = pl_h5_type_export(context, attribute->type);
    if (type >= 0 && H5Aread(id, type, values) < 0)
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read its values");
    else if (type >= 0)
        pl_h5_values_import(context, all->arena, id, &all->container->paths, attribute->type, attribute->count, values);
    pl_h5_release(type);
}

static herr_t collect(hid_t object, const char *name, const H5A_info_t *info, void *state) {
    collection *all = state;
    pl_attribute attribute = {.name = pl_arena_text(all->context, all->arena, name)};
    hid_t id = H5Aopen(object, name, H5P_DEFAULT);
    if (id < 0)
        pl_h5_fail(all->context, PLAIT_ERROR_FORMAT, "cannot be opened");
    else
        attribute.type = pl_h5_type_in(all->container, all->arena, H5Aget_type(id));
    if (attribute.type && import_shape(all, id, &attribute) && !pl_type_holds(attribute.type, PL_UNSUPPORTED))
        import_values(all, id, &attribute);
    pl_h5_release(id);

    if (pl_ok(all->context) &&
        PL_PUSH(all->context, &all->found, (ordered_attribute){attribute, all->tracks_order ? info->corder : 0}))
        return 0;
    if (!all->container->file->read_failed)
        pl_fail_prefix(all->context, "attribute %s", name);
    return 1;
}

static int compare_order(const void *first, const void *second) {
    const ordered_attribute *a = first, *b = second;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return strcmp(a->attribute.name, b->attribute.name);
}

static const pl_attributes *make_list(collection *all) {
    int64_t count = all->found.count;
    if (count == 0 && !all->comment)
        return &pl_h5_no_attributes;
    pl_attributes *list = pl_arena_allocate(all->context, all->arena, 1, sizeof *list);
    pl_attribute *items = pl_arena_allocate(all->context, all->arena, count, sizeof *items);
    if (!list || !items)
        return NULL;
    if (count > 0)
        qsort(all->found.items, (size_t)count, sizeof *all->found.items, compare_order);
    for (int64_t i = 0; i < count; i++)
        items[i] = all->found.items[i].attribute;
    *list = (pl_attributes){count, items, all->comment};
    return list;
}

static void import_comment(collection *all, hid_t object) {
    ssize_t length = H5Oget_comment(object, NULL, 0);
    char *comment = length > 0 ? pl_arena_allocate(all->context, all->arena, length + 1, 1) : NULL;
    if (length < 0 || (comment && H5Oget_comment(object, comment, (size_t)length + 1) < 0))
        pl_h5_fail(all->context, PLAIT_ERROR_FORMAT, "cannot read its comment");
    all->comment = comment;
}

const pl_attributes *pl_h5_attributes_import(pl_h5_container *container, hid_t object, hid_t settings) {
    unsigned order = 0;
    H5Pget_attr_creation_order(settings, &order);
    collection all = {.container = container,
                      .context = container->context,
                      .arena = &container->file->reader->lent,
                      .tracks_order = order & H5P_CRT_ORDER_TRACKED};
    if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, &all) < 0)
        pl_h5_fail(all.context, PLAIT_ERROR_FORMAT, "cannot list its attributes");
    if (pl_ok(all.context))
        import_comment(&all, object);
    const pl_attributes *list = pl_ok(all.context) ? make_list(&all) : NULL;
    free(all.found.items);
    return list;
}

const pl_attributes *pl_h5_attributes_keep(pl_h5_reader *reader, const pl_attributes *list) {
    plait_context *context = reader->context;
    pl_attributes *kept = pl_arena_allocate(context, &reader->known, 1, sizeof *kept);
    pl_attribute *items = pl_arena_allocate(context, &reader->known, list->count, sizeof *items);
    const char *comment = list->comment ? pl_arena_text(context, &reader->known, list->comment) : NULL;
    for (int64_t i = 0; i < list->count && pl_ok(context); i++)
        pl_attribute_copy(context, &reader->known, &list->items[i], &items[i]);
    if (!pl_ok(context))
        return NULL;
    *kept = (pl_attributes){list->count, items, comment};
    return kept;
}
