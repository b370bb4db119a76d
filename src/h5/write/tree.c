/* Adds groups, named types, links, attributes and comments to the HDF5 file that is being written. */
#include "h5/types.h"
#include "h5/write/limits.h"
#include "h5/write/state.h"

plait_status pl_h5_make_group(pl_h5_writer *writer, const char *path, bool tracks_order) {
    const char *name = NULL;
    hid_t parent = pl_h5_begin(writer) ? pl_h5_parent(writer, path, &name) : H5I_INVALID_HID;
    if (parent < 0)
        return pl_h5_end(writer, path);
    hid_t group = H5Gcreate2(parent, name, writer->link_creation, writer->group_creation[tracks_order], H5P_DEFAULT);
    pl_h5_check(writer, group, "create the group");
    pl_h5_adopt(writer, path, group);
    return pl_h5_end_naming(writer, path, PL_GROUP, 0);
}

plait_status pl_h5_make_named_type(pl_h5_writer *writer, const char *path, const pl_type *type) {
    if (!pl_h5_begin(writer))
        return pl_h5_end(writer, path);
    hid_t creation = H5Pcreate(H5P_DATATYPE_CREATE), exported = pl_h5_type_export(writer->context, type);
    bool ok = exported >= 0 && pl_h5_set_creation(creation, false) &&
              H5Tcommit2(writer->file, path, exported, writer->link_creation, creation, H5P_DEFAULT) >= 0;
    pl_h5_check(writer, ok ? 0 : -1, "create the named type");
    pl_h5_release(exported);
    pl_h5_release(creation);
    return pl_h5_end_naming(writer, path, PL_NAMED_TYPE, 0);
}

plait_status pl_h5_make_link(pl_h5_writer *writer, const char *path, const char *target, bool hard) {
    if (pl_h5_begin(writer)) {
        herr_t result =
            hard ? H5Lcreate_hard(writer->file, target, writer->file, path, writer->link_creation, H5P_DEFAULT)
                 : H5Lcreate_soft(target, writer->file, path, writer->link_creation, H5P_DEFAULT);
        if (result < 0)
            pl_h5_fail(writer->context, PLAIT_ERROR_FORMAT, "cannot link it to %s", target);
        if (hard)
            pl_expect_sound(writer->notes, path);
        pl_expect_listing_around(writer->notes, path);
    }
    return pl_h5_end(writer, path);
}

static void put_attribute(pl_h5_writer *writer, hid_t object, const pl_attribute *attribute) {
    plait_context *context = writer->context;
    pl_arena arena = {0};
    hid_t type = pl_h5_type_export(context, attribute->type), made = H5I_INVALID_HID;
    hid_t space = pl_h5_make_space(attribute->space, attribute->rank, attribute->shape, NULL);
    const void *values = NULL;
    const char *fault = pl_h5_values_fault(attribute->type, attribute->count);
    if (fault)
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "%s", fault);
    else if (pl_h5_check(writer, space, "store its shape") && attribute->count > 0)
        values =
            pl_h5_values_export(context, &arena, writer->file, attribute->type, attribute->count, attribute->values);
    if (pl_ok(context) && H5Aexists(object, attribute->name) > 0)
        pl_h5_check(writer, H5Adelete(object, attribute->name), "replace it");
    if (pl_ok(context))
        made = H5Acreate2(object, attribute->name, type, space, writer->attribute_creation, H5P_DEFAULT);
    if (pl_h5_check(writer, made, "create it") && attribute->count > 0)
        pl_h5_check(writer, H5Awrite(made, type, values), "write it");

    if (!pl_ok(context) && !writer->batch.output_failed)
        pl_fail_prefix(context, "attribute %s", attribute->name);
    pl_h5_release(made);
    pl_h5_release(space);
    pl_h5_release(type);
    pl_arena_clear(&arena);
}

plait_status pl_h5_put_attribute(pl_h5_writer *writer, const char *path, const pl_attribute *attribute) {
    hid_t object = pl_h5_begin_on(writer, path);
    if (object >= 0)
        put_attribute(writer, object, attribute);
    pl_expect_attribute(writer->notes, path, attribute);
    return pl_h5_end(writer, path);
}

plait_status pl_h5_remove_attribute(pl_h5_writer *writer, const char *path, const char *name) {
    hid_t object = pl_h5_begin_on(writer, path);
    if (object >= 0)
        pl_h5_check(writer, H5Adelete(object, name), "remove an attribute");
    pl_expect_sound(writer->notes, path);
    return pl_h5_end(writer, path);
}

plait_status pl_h5_put_comment(pl_h5_writer *writer, const char *path, const char *comment) {
    hid_t object = pl_h5_begin_on(writer, path);
    if (object >= 0)
        pl_h5_check(writer, H5Oset_comment(object, comment), "write its comment");
    pl_expect_sound(writer->notes, path);
    return pl_h5_end(writer, path);
}
