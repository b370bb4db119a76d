/* Offers plait's codecs to HDF5 as filters. Each behaves as its plugin does, since a host program may come to use it.
 */
#include "h5/filters.h"

#include <string.h>

enum {
    CHECKSUM_ROOM = 64 /* that filters before a compressor may add */
};

static _Thread_local int64_t expected_size;

void pl_h5_expect_chunks(int64_t size) {
    expected_size = size;
}

/* HDF5 does not say how large a chunk is, and its header is not to be trusted: the room doubles until the chunk fits,
 * or is larger than any that is expected. Returns NULL, or the fault. */
static const char *decode(pl_coder *coder, const pl_filter *filter, const void *stored, int64_t stored_size, void **raw,
                          int64_t *room, int64_t *size) {
    int64_t most = expected_size ? 2 * expected_size + CHECKSUM_ROOM : UINT32_MAX;
    for (*room = expected_size ? expected_size + CHECKSUM_ROOM : 4 * stored_size + CHECKSUM_ROOM;; *room *= 2) {
        H5free_memory(*raw);
        *raw = H5allocate_memory((size_t)*room, false);
        *size = *room;
        const char *fault = *raw ? pl_undo_filter(coder, filter, stored, stored_size, *raw, size) : PL_DECODE_NO_MEMORY;
        /* HDF5 before 2 reads a whole chunk out of the buffer, however little was decoded. */
        if (!fault && expected_size > *size)
            memset((char *)*raw + *size, 0, (size_t)(expected_size - *size));
        if (fault != PL_DECODE_TOO_LARGE || *room >= most)
            return fault;
    }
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
    const char *fault = "plait has no codec for its filter's settings";
    if (pl_filter_is_native(&filter) && !pl_coder_create(&context, &coder))
        fault = (flags & H5Z_FLAG_REVERSE ? decode : encode)(coder, &filter, *buffer, (int64_t)given_size, &result,
                                                             &room, &size);
    pl_coder_destroy(coder);
    if (fault || !size) {
        H5free_memory(result);
        if (fault)
            H5Epush2(H5E_DEFAULT, "plait", __func__, __LINE__, H5E_ERR_CLS, H5E_PLINE, H5E_CALLBACK, "%s", fault);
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

bool pl_h5_load_filter(const pl_filter *filter) {
    if (H5Zfilter_avail(filter->id) > 0)
        return true;
    for (int64_t at = 0; at < PL_COUNT(CLASSES); at++)
        if (CLASSES[at]->id == filter->id && !pl_filter_lacks(filter))
            return H5Zregister(CLASSES[at]) >= 0;
    return false;
}
