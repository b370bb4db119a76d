/* Offers liblzf to HDF5 as a filter. A stored chunk is one LZF stream, with no framing. */
#include "h5/library.h"

#ifdef PL_WITH_LZF
#include "codec/codec.h"
#include "core/sizes.h"

#include <lzf.h>

enum {
    CHUNK_SIZE_VALUE = 2, /* its position among the filter's values, if it is there */
    BEST_RATIO = 88       /* three stored bytes stand for at most 264 */
};

typedef unsigned lzf_function(const void *from, unsigned size, void *to, unsigned room);

/* Replaces the buffer by the result, and returns its size; or 0 if that needs more than `room`, or on failure. */
static size_t replace(lzf_function *function, size_t size, int64_t room, size_t *buffer_size, void **buffer) {
    void *result = H5allocate_memory((size_t)room, false);
    size_t result_size = result ? function(*buffer, (unsigned)size, result, (unsigned)room) : 0;
    H5free_memory(result_size ? *buffer : result);
    if (result_size) {
        *buffer = result;
        *buffer_size = (size_t)room;
    }
    return result_size;
}

/* HDF5 stores a chunk that does not shrink without this filter. */
static size_t filter(unsigned flags, size_t value_count, const unsigned values[], size_t size, size_t *buffer_size,
                     void **buffer) {
    if (size == 0 || size > UINT32_MAX)
        return 0;
    if (!(flags & H5Z_FLAG_REVERSE))
        return replace(lzf_compress, size, (int64_t)size, buffer_size, buffer);
    int64_t most = pl_min(BEST_RATIO * (int64_t)size, UINT32_MAX);
    int64_t room = pl_clamp(value_count > CHUNK_SIZE_VALUE ? values[CHUNK_SIZE_VALUE] : 0, (int64_t)size, most);
    /* The filters before this one may have made the chunk larger than it says. */
    for (;; room = pl_min(2 * room, most)) {
        size_t decoded = replace(lzf_decompress, size, room, buffer_size, buffer);
        if (decoded || room == most)
            return decoded;
    }
}

bool pl_h5_register_lzf(void) {
    static const H5Z_class2_t LZF = {H5Z_CLASS_T_VERS, PL_FILTER_LZF, true, true, "lzf", .filter = filter};
    return H5Zregister(&LZF) >= 0;
}
#else
bool pl_h5_register_lzf(void) {
    return false;
}
#endif
