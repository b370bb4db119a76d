/* Writing small HDF5 files for the reader's C tests. */
#ifndef H5_SAMPLES_H
#define H5_SAMPLES_H

#include "mpi_test.h"

#include <hdf5.h>

/* A `chunk` of 0 makes it contiguous. With no values it stays unwritten. The caller closes it. */
static inline hid_t put_dataset(hid_t file, const char *path, hid_t type, hsize_t rows, hsize_t width, hsize_t chunk,
                                const void *values) {
    hid_t space = H5Screate_simple(width > 1 ? 2 : 1, (hsize_t[]){rows, width}, NULL);
    hid_t links = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    if (chunk) {
        H5Pset_chunk(layout, width > 1 ? 2 : 1, (hsize_t[]){chunk, width});
        H5Pset_deflate(layout, 1);
    }
    hid_t dataset = H5Dcreate2(file, path, type, space, links, layout, H5P_DEFAULT);
    assert_true(dataset >= 0);
    assert_true(!values || H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Sclose(space);
    H5Pclose(links);
    H5Pclose(layout);
    return dataset;
}

#endif
