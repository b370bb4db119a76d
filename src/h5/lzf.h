/* h5py's LZF filter, for an HDF5 that has no plugin for it: h5py has it built in, so few machines have one. */
#ifndef PL_H5_LZF_H
#define PL_H5_LZF_H

#include <stdbool.h>

enum {
    PL_FILTER_LZF = 32000
};

/* HDF5 keeps it from then on, as it does a plugin. Call with HDF5 silenced. False on failure, or in a build
 * without liblzf. */
bool pl_h5_register_lzf(void);

#endif
