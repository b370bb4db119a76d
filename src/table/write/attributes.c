/* Keeps a writer's attributes on rank 0 until the commit, when all their datasets exist. */
#include "table/write/old_file.h"

#include "core/collective.h"
#include "h5/read/growth.h"
#include "h5/write/limits.h"
#include "type/heap.h"

#include <string.h>

/* HDF5 gives an attribute's name and size 16 and 32 bits. */
static const int64_t LONGEST_NAME = 60000, MOST_VALUES = (int64_t)1 << 26;
/* Of a name and values in a header message, which also holds their type and shape. */
static const int64_t LARGEST_IN_HEADER = 64000;

/* Counts its values. Returns what is wrong with it, or NULL. */
static const char *measure(pl_attribute *attribute) {
    if (!attribute->type)
        return "its type is not one of plait's element types, or is a sequence or a reference";
    if (pl_h5_type_fault(attribute->type))
        return pl_h5_type_fault(attribute->type);
    if ((int64_t)strlen(attribute->name) > LONGEST_NAME)
        return "its name is longer than 60,000 bytes";
    if (attribute->rank < 0 || attribute->rank > PL_MAX_RANK || (attribute->rank && !attribute->shape))
        return "its rank is not from 0 to 32, or it has no shape";
    attribute->count = 1;
    for (int axis = 0; axis < attribute->rank; axis++)
        if (attribute->shape[axis] < 0 || !pl_multiply(attribute->count, attribute->shape[axis], &attribute->count) ||
            attribute->count > MOST_VALUES)
            return "its shape has a negative length, or more than 2^26 values";
    return attribute->count && !attribute->values ? "it has no values"
                                                  : pl_h5_values_fault(attribute->type, attribute->count);
}

/* HDF5 would find out only at the commit, and all that was added would be lost. */
static void check_old_room(plait_writer *writer, const pl_writer_object *object, const pl_attribute *attribute) {
    int64_t size = (int64_t)strlen(attribute->name) + attribute->count * pl_type_stored_size(attribute->type);
    pl_h5_file *file = object->is_old && size > LARGEST_IN_HEADER ? pl_open_input(&writer->old->files, 0) : NULL;
    if (file && pl_h5_has_first_header(file, object->path))
        pl_fail(writer->context, PLAIT_ERROR_LIMIT,
                "%s: %s is in HDF5's earliest format, so its attribute %.100s cannot pass 64,000 bytes; add a dataset",
                writer->old->path, object->path, attribute->name);
}

static void keep(plait_writer *writer, int64_t object, const char *name, pl_buffer *packed) {
    plait_context *context = writer->context;
    pl_buffer key = {0};
    pl_put_int(context, &key, object);
    pl_put_text(context, &key, name);
    int64_t at = pl_ok(context) ? pl_map_get(&writer->attribute_names, key.items, (size_t)key.count) : -1;
    if (at < 0 && pl_ok(context) && PL_PUSH(context, &writer->attributes, (pl_writer_attribute){.object = object})) {
        at = writer->attributes.count - 1;
        pl_map_set(context, &writer->attribute_names, key.items, (size_t)key.count, at);
    }
    if (at >= 0) {
        pl_buffer replaced = writer->attributes.items[at].packed;
        writer->attributes.items[at].packed = *packed;
        *packed = replaced;
    }
    free(key.items);
}

plait_status plait_writer_set_attribute(plait_writer *writer, const char *path, const char *name, plait_type type,
                                        int rank, const int64_t *shape, const void *values) {
    if (!pl_writer_enter(writer, __func__) || pl_writer_learn(writer, 1, &path))
        return pl_writer_status(writer);
    plait_context *context = writer->context;
    const pl_writer_object *object = pl_writer_find(writer, path);
    pl_match_text(context, name);
    pl_buffer packed = {0};
    if (!name || !*name) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "an attribute needs a name");
    } else if (object && object->is_foreign) {
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "%s: %s is linked from another file, which would have to change too",
                pl_output_path(writer->output), object->path);
    } else if (object && writer->h5) {
        const pl_type *stored = pl_type_sequence(type) ? NULL : pl_writer_type(type);
        pl_attribute attribute = {name, stored, rank ? PL_SPACE_SIMPLE : PL_SPACE_SCALAR,
                                  rank, shape,  .values = values};
        const char *fault = measure(&attribute);
        if (fault)
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: cannot set the attribute %.100s: %s", object->path, name,
                    fault);
        else
            check_old_room(writer, object, &attribute);
        if (pl_ok(context))
            pl_attribute_pack(context, &attribute, &packed);
    }
    if (!pl_agree(context)) {
        if (writer->h5)
            keep(writer, object - writer->objects.items, name, &packed);
        pl_agree(context);
        pl_writer_settle(writer);
    }
    free(packed.items);
    return pl_status(context);
}

void pl_writer_store_attributes(plait_writer *writer) {
    plait_context *context = writer->context;
    pl_arena arena = {0};
    for (int64_t at = 0; at < writer->attributes.count && pl_ok(context); at++) {
        const pl_writer_attribute *kept = &writer->attributes.items[at];
        pl_attribute attribute;
        if (pl_attribute_unpack(context, &arena, &(pl_cursor){kept->packed.items, kept->packed.count, false},
                                &attribute))
            pl_h5_put_attribute(writer->h5, writer->objects.items[kept->object].path, &attribute);
        pl_arena_clear(&arena);
    }
}
