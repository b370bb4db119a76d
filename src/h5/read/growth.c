/* Asking HDF5 about the settings and filters of a dataset that is to grow. */
#include "h5/read/growth.h"

#include "h5/filters.h"
#include "h5/read/state.h"

/* Positions among the scale-offset filter's values. */
enum {
    SCALE_TYPE = 0,
    SCALE_FACTOR = 1,
    SCALED_ELEMENT_SIZE = 4
};

static bool describe_header(hid_t object, H5O_hdr_info_t *out) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_native_info_t info = {0};
    herr_t result = H5Oget_native_info(object, &info, H5O_NATIVE_INFO_HDR);
#else
    H5O_info_t info = {0};
    herr_t result = H5Oget_info2(object, &info, H5O_INFO_HDR);
#endif
    *out = info.hdr;
    return result >= 0;
}

/* Negative if there is none. */
static hid_t open_path(pl_h5_file *file, const char *path) {
    pl_arena arena = {0};
    pl_h5_destination end;
    bool exists = pl_h5_resolve(file->containers.items[0], path, &arena, &end);
    pl_arena_clear(&arena);
    return exists ? pl_h5_place_open(end.place) : H5I_INVALID_HID;
}

static void read_settings(plait_context *context, hid_t dataset, pl_growth *out) {
    unsigned options = 0;
    H5D_alloc_time_t time = H5D_ALLOC_TIME_INCR;
    H5O_hdr_info_t header;
    hid_t settings = describe_header(dataset, &header) ? H5Dget_create_plist(dataset) : H5I_INVALID_HID;
    if (settings < 0 || H5Pget_chunk_opts(settings, &options) < 0 || H5Pget_alloc_time(settings, &time) < 0)
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read its settings");
    else
        *out = (pl_growth){.shared_space = header.mesg.shared & H5O_SHMESG_SDSPACE_FLAG,
                           .plain_edges = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) && H5Pget_nfilters(settings),
                           .has_all_chunks = time != H5D_ALLOC_TIME_INCR};
    pl_h5_release(settings);
}

plait_status pl_h5_learn_growth(pl_h5_file *file, const char *path, pl_growth *out) {
    *out = (pl_growth){0};
    if (!pl_ok(file->context))
        return pl_status(file->context);
    pl_h5_handler handler = pl_h5_silence();
    hid_t dataset = open_path(file, path);
    if (dataset >= 0)
        read_settings(file->context, dataset, out);
    else
        pl_fail(file->context, PLAIT_ERROR_NOT_FOUND, "no such dataset");
    pl_h5_release(dataset);
    pl_h5_restore(handler);
    return pl_h5_blame(file, path);
}

bool pl_h5_has_first_header(pl_h5_file *file, const char *path) {
    pl_h5_handler handler = pl_h5_silence();
    hid_t object = open_path(file, path);
    H5O_hdr_info_t header;
    bool is_first = object >= 0 && describe_header(object, &header) && header.version == 1;
    pl_h5_release(object);
    pl_h5_restore(handler);
    pl_h5_blame(file, path);
    return is_first;
}

bool pl_h5_takes_collections(const pl_h5_file *file) {
    const pl_h5_container *container = file->containers.items[0];
    pl_h5_handler handler = pl_h5_silence();
    H5F_fspace_strategy_t strategy = H5F_FSPACE_STRATEGY_PAGE;
    hbool_t persists = true;
    hid_t creation = H5Fget_create_plist(container->id);
    if (creation >= 0)
        H5Pget_file_space_strategy(creation, &strategy, &persists, NULL);
    pl_h5_release(creation);
    pl_h5_restore(handler);
    return container->is_plain && strategy != H5F_FSPACE_STRATEGY_PAGE && !persists;
}

/* Scale-offset keeps integers whole if it may choose the number of bits, or is given all of them. N-bit drops only
 * bits that the type declares unused, and such a type is joined with its equal alone. */
bool pl_filter_is_lossy(const pl_filter *filter) {
    if (filter->id != H5Z_FILTER_SCALEOFFSET || filter->value_count <= SCALED_ELEMENT_SIZE)
        return false;
    unsigned bits = filter->values[SCALE_FACTOR];
    return filter->values[SCALE_TYPE] != H5Z_SO_INT ||
           (bits != H5Z_SO_INT_MINBITS_DEFAULT && bits / 8 < filter->values[SCALED_ELEMENT_SIZE]);
}

bool pl_h5_load_encoder(const pl_filter *filter) {
    pl_h5_handler handler = pl_h5_silence();
    unsigned abilities = 0;
    bool present = pl_h5_load_filter(filter);
    bool encodes =
        present && H5Zget_filter_info(filter->id, &abilities) >= 0 && (abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED);
    pl_h5_restore(handler);
    return encodes;
}
