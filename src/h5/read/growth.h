/* What stands in the way of adding rows to a dataset that another program may have made. Only for the calling thread.
 */
#ifndef PL_H5_READ_GROWTH_H
#define PL_H5_READ_GROWTH_H

#include "h5/read/reader.h"

typedef struct pl_growth {
    bool shared_space;   /* its dataspace is a shared header message, which HDF5's resize overruns */
    bool plain_edges;    /* chunks that reach past an edge are stored without its filters */
    bool has_all_chunks; /* HDF5 allocates them before they are written, so there are no holes */
} pl_growth;

/* For a chunked dataset. */
plait_status pl_h5_learn_growth(pl_h5_file *file, const char *path, pl_growth *out);

/* Whether the last name of the path is a soft, external or user-defined link, wherever that leads. */
bool pl_h5_is_link(pl_h5_file *file, const char *path);

/* Whether the object's header is of the first version, which must hold each attribute in a message of under 64 KiB. */
bool pl_h5_has_first_header(pl_h5_file *file, const char *path);

/* Whether plait may add collections of its own to the file's global heap: addresses and lengths are 8 bytes wide, and
 * HDF5 keeps no pages or lists of free space. */
bool pl_h5_takes_collections(const pl_h5_file *file);

/* Whether the filter's settings let it change values. Filters from plugins are not known to. */
bool pl_filter_is_lossy(const pl_filter *filter);

/* Has HDF5 load what encodes a filter, which a write does not: it would skip an optional one. False if there is none.
 */
bool pl_h5_load_encoder(const pl_filter *filter);

#endif
