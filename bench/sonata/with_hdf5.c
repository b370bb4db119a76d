/* The peers: libsonata's way of reading, and one collective read of parallel HDF5 for each attribute. */
#include "method.h"

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ROWS = (4 << 20) / sizeof(float)
};

static hid_t open_attribute(hid_t file, int attribute) {
    char path[64];
    (void)snprintf(path, sizeof path, "/edges/default/0/a%d", attribute);
    return H5Dopen2(file, path, H5P_DEFAULT);
}

static int read_selected(hid_t dataset, hid_t selected, hsize_t rows, hid_t transfer, float *values) {
    hid_t memory = H5Screate_simple(1, &rows, NULL);
    int failed = H5Dread(dataset, H5T_NATIVE_FLOAT, memory, selected, transfer, values) < 0;
    H5Sclose(memory);
    return failed;
}

/* Ranges less than 4 MiB apart join a block until it has 4 MiB; the block is read whole, and they are copied out. */
static int copy_from_blocks(hid_t dataset, const edge_list *edges, float *block, float *values) {
    const int64_t *range = edges->ranges, *end = range + 2 * edges->count;
    hid_t space = H5Dget_space(dataset);
    int failed = space < 0;
    while (range < end && !failed) {
        const int64_t *next = range + 2, start = range[0];
        while (next < end && next[0] - next[-1] < BLOCK_ROWS && next[-1] - start < BLOCK_ROWS)
            next += 2;
        hsize_t rows = (hsize_t)(next[-1] - start);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &(hsize_t){(hsize_t)start}, NULL, &rows, NULL);
        failed = read_selected(dataset, space, rows, H5P_DEFAULT, block);
        for (; range < next; values += range[1] - range[0], range += 2)
            memcpy(values, block + (range[0] - start), (size_t)(range[1] - range[0]) * sizeof *values);
    }
    H5Sclose(space);
    return failed;
}

int read_in_blocks(const char *path, const edge_list *edges, float *const *values) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    float *block = malloc((size_t)(2 * (int64_t)BLOCK_ROWS + edges->rows) * sizeof *block);
    int failed = file < 0 || !block;
    for (int attribute = 0; attribute < ATTRIBUTES && !failed; attribute++) {
        hid_t dataset = open_attribute(file, attribute);
        failed = copy_from_blocks(dataset, edges, block, values[attribute]);
        H5Dclose(dataset);
    }
    free(block);
    H5Fclose(file);
    return failed;
}

#ifdef H5_HAVE_PARALLEL
/* Joins halves, because adding ranges to a selection one by one takes quadratic time. */
static hid_t select_ranges(hid_t space, const int64_t *ranges, int64_t count) {
    if (count > 1) {
        hid_t left = select_ranges(space, ranges, count / 2);
        hid_t right = select_ranges(space, ranges + count / 2 * 2, count - count / 2);
        hid_t both = H5Scombine_select(left, H5S_SELECT_OR, right);
        H5Sclose(left);
        H5Sclose(right);
        return both;
    }
    hid_t one = H5Scopy(space);
    if (count)
        H5Sselect_hyperslab(one, H5S_SELECT_SET, &(hsize_t){(hsize_t)ranges[0]}, NULL,
                            &(hsize_t){(hsize_t)(ranges[1] - ranges[0])}, NULL);
    else
        H5Sselect_none(one);
    return one;
}

int read_collectively(const char *path, const edge_list *edges, float *const *values) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER), selected = H5I_INVALID_HID;
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_all_coll_metadata_ops(access, 1);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    int failed = file < 0;
    for (int attribute = 0; attribute < ATTRIBUTES && !failed; attribute++) {
        hid_t dataset = open_attribute(file, attribute), space = H5Dget_space(dataset);
        if (selected < 0)
            selected = select_ranges(space, edges->ranges, edges->count);
        failed = read_selected(dataset, selected, (hsize_t)edges->rows, transfer, values[attribute]);
        H5Sclose(space);
        H5Dclose(dataset);
    }
    H5Sclose(selected);
    H5Fclose(file);
    H5Pclose(transfer);
    H5Pclose(access);
    return failed;
}
#else
int read_collectively(const char *path, const edge_list *edges, float *const *values) {
    (void)path, (void)edges, (void)values;
    return fputs("this HDF5 is not a parallel one\n", stderr) | 1;
}
#endif
