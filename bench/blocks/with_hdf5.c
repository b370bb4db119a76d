/* The benchmark's grid through parallel HDF5: in cubes of 256 KiB that no two ranks share. It has gzip
 * 6 as is usual, or shuffle and gzip 1, its fastest way to a file as small as plait's. */
#include "grid.h"

#include <hdf5.h>

static const hsize_t CHUNK[AXES] = {32, 32, 32};

static hid_t select_box(const int64_t *shape, const int64_t *start, const int64_t *count) {
    hsize_t lengths[AXES], first[AXES], taken[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        lengths[axis] = (hsize_t)shape[axis];
        first[axis] = (hsize_t)start[axis];
        taken[axis] = (hsize_t)count[axis];
    }
    hid_t space = H5Screate_simple(AXES, lengths, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, first, NULL, taken, NULL);
    return space;
}

bool write_grid(const grid *mine) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_coll_metadata_write(access, true);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, AXES, CHUNK);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    if (mine->shuffle)
        H5Pset_shuffle(creation);
    H5Pset_deflate(creation, mine->shuffle ? 1 : 6);
    hid_t in_file = select_box(mine->shape, mine->start, mine->count);
    hid_t in_memory = select_box(mine->memory_shape, mine->memory_start, mine->count);

    hid_t file = H5Fcreate(mine->path, H5F_ACC_EXCL, H5P_DEFAULT, access);
    hid_t dataset = H5Dcreate2(file, DATASET, H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, creation, H5P_DEFAULT);
    bool ok = H5Dwrite(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, mine->values) >= 0 &&
              H5Dclose(dataset) >= 0 && H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0 && H5Fclose(file) >= 0;
    H5Sclose(in_memory);
    H5Sclose(in_file);
    H5Pclose(creation);
    H5Pclose(transfer);
    H5Pclose(access);
    return ok;
}

bool read_grid(const grid *mine) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, mine->is_independent ? H5FD_MPIO_INDEPENDENT : H5FD_MPIO_COLLECTIVE);
    hid_t in_file = select_box(mine->shape, mine->start, mine->count);
    hid_t in_memory = select_box(mine->memory_shape, mine->memory_start, mine->count);

    hid_t file = H5Fopen(mine->path, H5F_ACC_RDONLY, access);
    hid_t dataset = H5Dopen2(file, DATASET, H5P_DEFAULT);
    bool ok = H5Dread(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, mine->values) >= 0 &&
              H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0;
    H5Sclose(in_memory);
    H5Sclose(in_file);
    H5Pclose(transfer);
    H5Pclose(access);
    return ok;
}
