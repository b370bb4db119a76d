/* The filters that HDF5 runs for plait: its own, the host program's, plait's codecs, and else plugins. Call with HDF5
 * silenced, on the calling thread. */
#ifndef PL_H5_FILTERS_H
#define PL_H5_FILTERS_H

#include "codec/codec.h"
#include "h5/library.h"

enum {
    PL_BITSHUFFLE_OWN_VALUES = 3 /* which that filter puts before those that it is given, when a dataset is made */
};

/* Unless HDF5 has the filter, gives it plait's codec or else has it look for a plugin. HDF5 keeps either from then on.
 * Returns whether it can now run the filter. */
bool pl_h5_load_filter(const pl_filter *filter);
/* Has HDF5 take plugins for those of plait's codecs that it does not have yet, as a second opinion. Silences HDF5. */
void pl_h5_prefer_plugins(void);

/* Of the bytes that chunks hold when they are decoded. Zeros if they are unknown. */
typedef struct pl_h5_chunk_bounds {
    int64_t least, most;
} pl_h5_chunk_bounds;

/* HDF5 does not tell a filter how large a chunk is. This does, for this thread's next calls of HDF5. */
void pl_h5_expect_chunks(pl_h5_chunk_bounds bounds);

#endif
