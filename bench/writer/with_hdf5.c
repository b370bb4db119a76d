/* Writes the benchmark's table through parallel HDF5: collectively, at gzip 6, in chunks of at most 256 KiB that no two
 * ranks share. */
#include "job.h"

#include <hdf5.h>

static bool write_column(const job *table, const column *source, hid_t file, hid_t transfer) {
    hsize_t rows = (hsize_t)table->rows, all = rows * (hsize_t)table->ranks, first = rows * (hsize_t)table->rank;
    hsize_t chunk = (256 << 10) / (hsize_t)source->size;
    while (rows % chunk)
        chunk--;
    hid_t type = source->is_float ? H5T_NATIVE_FLOAT : source->size == 8 ? H5T_NATIVE_INT64 : H5T_NATIVE_INT32;
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, &chunk);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    if (table->shuffle)
        H5Pset_shuffle(creation);
    H5Pset_deflate(creation, 6);
    hid_t whole = H5Screate_simple(1, &all, NULL), mine = H5Screate_simple(1, &rows, NULL);
    hid_t dataset = H5Dcreate2(file, source->name, type, whole, H5P_DEFAULT, creation, H5P_DEFAULT);
    bool ok = H5Sselect_hyperslab(whole, H5S_SELECT_SET, &first, NULL, &rows, NULL) >= 0 &&
              H5Dwrite(dataset, type, mine, whole, transfer, source->values) >= 0 && H5Dclose(dataset) >= 0;
    H5Sclose(mine);
    H5Sclose(whole);
    H5Pclose(creation);
    return ok;
}

bool write_table(const job *table) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_coll_metadata_write(access, true);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate(table->path, H5F_ACC_EXCL, H5P_DEFAULT, access);
    bool ok = file >= 0;
    for (int at = 0; ok && at < COLUMNS; at++)
        ok = write_column(table, &table->columns[at], file, transfer);
    ok = ok && H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0 && H5Fclose(file) >= 0;
    H5Pclose(transfer);
    H5Pclose(access);
    return ok;
}
