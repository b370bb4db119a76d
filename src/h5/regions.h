/* HDF5's selections, to and from regions. */
#ifndef PL_H5_REGIONS_H
#define PL_H5_REGIONS_H

#include "type/region.h"

#include <hdf5.h>

/* Sets all but the path. Free `coordinates`. */
bool pl_h5_region_import(plait_context *context, hid_t file, const void *reference, pl_region *out);
bool pl_h5_region_export(plait_context *context, hid_t file, const pl_region *region, void *reference);

#endif
