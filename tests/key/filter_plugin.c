/* A filter plugin for HDF5 that inverts every byte. If its one value is set, it also loses each byte's lowest bit. */
#include <H5PLextern.h>

enum {
    FILTER = 400
};

static size_t invert(unsigned flags, size_t value_count, const unsigned values[], size_t size,
                     size_t *room, /* NOLINT(readability-non-const-parameter) */
                     void **bytes) {
    (void)room;
    unsigned lost = !(flags & H5Z_FLAG_REVERSE) && value_count && values[0];
    unsigned char *all = *bytes;
    for (size_t at = 0; at < size; at++)
        all[at] = (unsigned char)(~all[at] | lost);
    return size;
}

H5PL_type_t H5PLget_plugin_type(void) {
    return H5PL_TYPE_FILTER;
}

const void *H5PLget_plugin_info(void) {
    static const H5Z_class2_t CLASS = {H5Z_CLASS_T_VERS, FILTER, 1, 1, "invert", .filter = invert};
    return &CLASS;
}
