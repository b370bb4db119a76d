/* What HDF5 needs in order to create a dataset of a given spec. Call with HDF5 silenced. */
#ifndef PL_H5_WRITE_CREATION_H
#define PL_H5_WRITE_CREATION_H

#include "core/map.h"
#include "h5/library.h"
#include "h5/model.h"

/* A dataset's datatype and creation property list. */
typedef struct pl_h5_properties {
    hid_t type, creation;
} pl_h5_properties;

/* Those of one file, kept because making them costs about as much as creating a dataset. Starts zeroed. */
typedef struct pl_h5_property_cache {
    PL_LIST(pl_h5_properties) list;
    pl_map numbers; /* by packed spec */
    pl_buffer key;
} pl_h5_property_cache;

/* Valid until the next call. NULL after a failure, to which the caller adds the names. */
const pl_h5_properties *pl_h5_properties_for(plait_context *context, pl_h5_property_cache *cache, hid_t file,
                                             const pl_spec *spec, bool tracks_order);
/* Releases everything; the cache can be used again. */
void pl_h5_property_cache_clear(pl_h5_property_cache *cache);

/* These return a negative number and leave the cause on HDF5's stack; `most` may be NULL. */
hid_t pl_h5_make_space(pl_space space, int rank, const int64_t *shape, const hsize_t *most);
hid_t pl_h5_spec_space(const pl_spec *spec, int64_t rows);

/* Sets up the creation list of any object: no timestamps, and attributes in order if asked. False on failure. */
bool pl_h5_set_creation(hid_t list, bool tracks_order);
/* HDF5 1.8's format, and a newer one only for what that cannot hold. False on failure. */
bool pl_h5_set_format(hid_t access);

#endif
