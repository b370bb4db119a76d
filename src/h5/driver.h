/* A virtual file driver that passes HDF5's reads and writes to callbacks, and learns where HDF5 keeps raw data.
 *
 * To learn an address, hand HDF5 the marker as the buffer of H5Dread_chunk, H5Dwrite_chunk, or an H5Dwrite of a whole
 * contiguous dataset without conversion. The driver notes where the bytes would have moved, and moves none. */
#ifndef PL_H5_DRIVER_H
#define PL_H5_DRIVER_H

#include "core/sizes.h"
#include "h5/library.h"

/* Callbacks record their own failures in the context. Offsets count from the start of the file, user block included. */
typedef struct pl_h5_storage {
    void *state;
    /* Gives the number that the other callbacks know the file by, or -1, which need not be a failure: HDF5 tries
     * several names for a virtual dataset's source. NULL makes every name file 0. */
    int64_t (*open)(void *state, const char *name);
    int64_t (*size)(void *state, int64_t file); /* asked at opening; 0 for H5Fcreate */
    plait_status (*read)(void *state, int64_t file, int64_t offset, int64_t size, void *bytes);
    /* These two are NULL for files that are only read. HDF5 cannot close a file after a failed write, so it is never
     * told of one: check the context. `resize` gives the file's whole size whenever HDF5 flushes or closes it. */
    plait_status (*write)(void *state, int64_t file, int64_t offset, int64_t size, const void *bytes);
    void (*resize)(void *state, int64_t file, int64_t size);
} pl_h5_storage;

typedef struct pl_h5_driver pl_h5_driver;

/* Call all of these with HDF5 silenced. */
plait_status pl_h5_driver_create(plait_context *context, const pl_h5_storage *storage, pl_h5_driver **out);
/* Close its files first. No callback runs afterwards, even for a file that HDF5 failed to close. */
void pl_h5_driver_destroy(pl_h5_driver *driver);

/* The file access list for H5Fopen and H5Fcreate. The driver owns it; the caller may set more in it. */
hid_t pl_h5_driver_access(const pl_h5_driver *driver);

/* Stands for a buffer of any size, and takes no memory. NULL after a failure. */
void *pl_h5_marker(pl_h5_driver *driver);
/* The bytes of the file that the marker stood for since then. False unless they were one run. */
bool pl_h5_marked(const pl_h5_driver *driver, pl_range *out);

#endif
