/* Offers plait's codecs to HDF5 as filters. Each behaves as its plugin does, since a host program may use it too. */
#include "h5/filters.h"

#include <string.h>

enum {
    /* Earlier filters may have made a chunk larger, by this part of it and this many bytes. */
    SPARE_PART = 16,
    SPARE = 256,
    USUAL_RATIO = 4,
    TRIAL_SIZE = 1024
};

static _Thread_local pl_h5_chunk_bounds expected;

void pl_h5_expect_chunks(pl_h5_chunk_bounds bounds) {
    expected = bounds;
}

/* A chunk's own header is not trusted with its size. The room is that of the chunks that are expected, or else doubles
 * until the chunk fits. Returns NULL, or the fault. */
static const char *decode(pl_coder *coder, const pl_filter *filter, const void *stored, int64_t stored_size, void **raw,
                          int64_t *room, int64_t *size) {
    const char *fault = NULL;
    *room = expected.most ? expected.most + expected.most / SPARE_PART + SPARE : USUAL_RATIO * stored_size + SPARE;
    for (;; *room *= 2) {
        *raw = H5allocate_memory((size_t)*room, false);
        *size = *room;
        fault = *raw ? pl_undo_filter(coder, filter, stored, stored_size, *raw, size) : PL_DECODE_NO_MEMORY;
        if (fault != PL_DECODE_TOO_LARGE || expected.most || *room > UINT32_MAX)
            break;
        H5free_memory(*raw);
    }
    /* HDF5 before 2 reads a whole chunk out of the buffer, however little was decoded. */
    if (!fault && *size < expected.most)
        memset((char *)*raw + *size, 0, (size_t)(expected.most - *size));
    return !fault && *size < expected.least ? PL_DECODE_WRONG_SIZE : fault;
}

/* A size of 0 makes HDF5 skip the filter, if it is optional. */
static const char *encode(pl_coder *coder, const pl_filter *filter, const void *raw, int64_t raw_size, void **stored,
                          int64_t *room, int64_t *size) {
    pl_pipeline alone = {1, filter};
    uint32_t skipped = 0;
    *room = pl_encode_bound(&alone, raw_size);
    *stored = H5allocate_memory((size_t)*room, false);
    *size = *stored ? pl_encode(coder, &alone, PL_EFFORT_FASTEST, raw, raw_size, *stored, &skipped) : -1;
    if (skipped)
        *size = 0;
    return *size < 0 ? "a chunk cannot be encoded" : NULL;
}

static size_t run(int id, unsigned flags, size_t value_count, const unsigned values[], size_t given_size,
                  size_t *buffer_size, void **buffer) {
    pl_filter filter = {id, flags & H5Z_FLAG_DEFMASK, NULL, (int)value_count, values};
    plait_context context = {.comm = MPI_COMM_NULL}; /* only takes a failure */
    pl_coder *coder = NULL;
    void *result = NULL;
    int64_t room = 0, size = 0;
    const char *library = pl_filter_lacks(&filter);
    const char *fault = library ? "it needs a plugin in HDF5_PLUGIN_PATH, as this plait was built without "
                                : "plait has no codec for its filter's settings";
    if (pl_filter_is_native(&filter) && !pl_coder_create(&context, &coder))
        fault = (flags & H5Z_FLAG_REVERSE ? decode : encode)(coder, &filter, *buffer, (int64_t)given_size, &result,
                                                             &room, &size);
    pl_coder_destroy(coder);
    if (fault || !size) {
        H5free_memory(result);
        if (fault)
            H5Epush2(H5E_DEFAULT, "plait", __func__, __LINE__, H5E_ERR_CLS, H5E_PLINE, H5E_CALLBACK, "%s%s", fault,
                     library ? library : "");
        return 0;
    }
    H5free_memory(*buffer);
    *buffer = result;
    *buffer_size = (size_t)room;
    return (size_t)size;
}

static pl_chunk_sizes sizes_of(hid_t creation, hid_t type) {
    hid_t base = H5Tget_class(type) == H5T_ARRAY ? H5Tget_super(type) : H5I_INVALID_HID;
    int64_t element = (int64_t)H5Tget_size(type);
    pl_chunk_sizes sizes = {element, base < 0 ? element : (int64_t)H5Tget_size(base), element};
    hsize_t chunk[H5S_MAX_RANK];
    for (int axis = H5Pget_chunk(creation, H5S_MAX_RANK, chunk) - 1; axis >= 0; axis--)
        sizes.whole *= (int64_t)chunk[axis];
    pl_h5_release(base);
    return sizes;
}

/* Puts a new dataset's sizes among the filter's values. */
static herr_t fit(int id, hid_t creation, hid_t type) {
    unsigned given[PL_MOST_VALUES] = {0}, fitted[PL_MOST_VALUES];
    int start = id == PL_FILTER_BITSHUFFLE ? PL_BITSHUFFLE_OWN_VALUES : 0;
    size_t count = (size_t)(PL_MOST_VALUES - start);
    pl_filter filter = {id, .values = given};
    if (H5Pget_filter_by_id2(creation, id, &filter.flags, &count, given + start, 0, NULL, NULL) < 0)
        return -1;
    filter.value_count = start + (int)count;
    pl_filter_fit(&filter, sizes_of(creation, type), fitted);
    return H5Pmodify_filter(creation, id, filter.flags, (size_t)filter.value_count, filter.values);
}

/* HDF5 does not tell a callback which filter it stands for. */
#define DEFINE_CLASS(name, id)                                                                                         \
    static size_t run_##name(unsigned flags, size_t count, const unsigned values[], size_t size, size_t *buffer_size,  \
                             void **buffer) {                                                                          \
        return run(id, flags, count, values, size, buffer_size, buffer);                                               \
    }                                                                                                                  \
    static herr_t fit_##name(hid_t creation, hid_t type, hid_t space) {                                                \
        (void)space;                                                                                                   \
        return fit(id, creation, type);                                                                                \
    }                                                                                                                  \
    static const H5Z_class2_t name##_class = {H5Z_CLASS_T_VERS, id, true, true, #name, NULL, fit_##name, run_##name}

/* The names are stored with a dataset, and PyTables knows Blosc by its name. */
DEFINE_CLASS(lzf, PL_FILTER_LZF);
DEFINE_CLASS(blosc, PL_FILTER_BLOSC);
DEFINE_CLASS(lz4, PL_FILTER_LZ4);
DEFINE_CLASS(bitshuffle, PL_FILTER_BITSHUFFLE);
DEFINE_CLASS(zstd, PL_FILTER_ZSTD);

static const H5Z_class2_t *const CLASSES[] = {&lzf_class, &blosc_class, &lz4_class, &bitshuffle_class, &zstd_class};

/* Whether a chunk of zeros passes through the filter, as it does not through a plugin that calls another HDF5. */
static bool works(int id) {
    static const unsigned char ZEROS[TRIAL_SIZE];
    hid_t file = pl_h5_trial_file(), creation = H5Pcreate(H5P_DATASET_CREATE), dataset = H5I_INVALID_HID;
    hid_t space = H5Screate_simple(1, &(hsize_t){TRIAL_SIZE}, NULL);
    if (H5Pset_chunk(creation, 1, &(hsize_t){TRIAL_SIZE}) >= 0 && H5Pset_filter(creation, id, 0, 0, NULL) >= 0)
        dataset = H5Dcreate2(file, "trial", H5T_NATIVE_UCHAR, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    bool passes = H5Dwrite(dataset, H5T_NATIVE_UCHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, ZEROS) >= 0;
    pl_h5_release(dataset);
    pl_h5_release(space);
    pl_h5_release(creation);
    pl_h5_release(file);
    return passes;
}

static bool is_registered(int id) {
    unsigned abilities = 0;
    return H5Zget_filter_info(id, &abilities) >= 0 && abilities;
}

/* Of a filter that this build can run, with some settings at least; or NULL. */
static const H5Z_class2_t *class_for(const pl_filter *filter) {
    for (int64_t at = 0; at < PL_COUNT(CLASSES); at++)
        if (CLASSES[at]->id == filter->id && !pl_filter_lacks(filter))
            return CLASSES[at];
    return NULL;
}

/* HDF5 has one filter for all of bitshuffle's compressors, so plait's would hide a plugin that has more. */
static bool lacks_a_part(int id) {
    return id == PL_FILTER_BITSHUFFLE &&
           (pl_filter_lacks(&(pl_filter){.id = PL_FILTER_LZ4}) || pl_filter_lacks(&(pl_filter){.id = PL_FILTER_ZSTD}));
}

static bool load(const pl_filter *filter, bool prefers_plugin) {
    const H5Z_class2_t *own = class_for(filter);
    if (is_registered(filter->id))
        return true;
    if (!own)
        return H5Zfilter_avail(filter->id) > 0;
    return (prefers_plugin && H5Zfilter_avail(own->id) > 0 && works(own->id)) || H5Zregister(own) >= 0;
}

/* Plugins come last, since some crash on a chunk that is damaged or does not shrink. */
bool pl_h5_load_filter(const pl_filter *filter) {
    return load(filter, lacks_a_part(filter->id) || !pl_filter_is_native(filter));
}

void pl_h5_prefer_plugins(void) {
    pl_h5_handler handler = pl_h5_silence();
    for (int64_t at = 0; at < PL_COUNT(CLASSES); at++)
        load(&(pl_filter){.id = CLASSES[at]->id}, true);
    pl_h5_restore(handler);
}
