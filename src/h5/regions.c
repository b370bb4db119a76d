/* HDF5's selections, to and from regions. */
#include "h5/types.h"

#include "h5/library.h"

_Static_assert(sizeof(hsize_t) == sizeof(uint64_t), "coordinates are passed as they are");

static herr_t list_selection(hid_t space, H5S_sel_type kind, int64_t items, pl_region *region) {
    hsize_t *list = (hsize_t *)region->coordinates;
    if (!region->count)
        return 0;
    if (kind == H5S_SEL_ALL)
        return H5Sget_select_bounds(space, list, list + region->rank);
    if (kind == H5S_SEL_POINTS)
        return H5Sget_select_elem_pointlist(space, 0, (hsize_t)items, list);
    return H5Sget_select_hyper_blocklist(space, 0, (hsize_t)items, list);
}

bool pl_h5_region_import(plait_context *context, hid_t file, const void *reference, pl_region *out) {
    hid_t space = H5Rget_region(file, H5R_DATASET_REGION, reference);
    H5S_sel_type kind = space < 0                      ? H5S_SEL_ERROR
                        : H5Sget_select_npoints(space) ? H5Sget_select_type(space)
                                                       : H5S_SEL_NONE;
    *out = (pl_region){.is_points = kind == H5S_SEL_POINTS, .rank = H5Sget_simple_extent_ndims(space)};
    int64_t items = kind == H5S_SEL_POINTS       ? H5Sget_select_elem_npoints(space)
                    : kind == H5S_SEL_HYPERSLABS ? H5Sget_select_hyper_nblocks(space)
                                                 : kind == H5S_SEL_ALL;
    bool ok = kind != H5S_SEL_ERROR && items >= 0 &&
              pl_multiply(items, (int64_t)out->rank * (out->is_points ? 1 : 2), &out->count);
    out->coordinates = ok ? pl_allocate(context, out->count, sizeof *out->coordinates) : NULL;
    ok = out->coordinates && list_selection(space, kind, items, out) >= 0;
    pl_h5_release(space);
    if (!ok)
        pl_fail(context, PLAIT_ERROR_FORMAT, "a region reference is damaged");
    return ok;
}

static bool select_region(hid_t space, const pl_region *region) {
    const hsize_t *list = (const hsize_t *)region->coordinates;
    if (!region->rank)
        return true;
    if (region->is_points)
        return H5Sselect_elements(space, H5S_SELECT_SET, (size_t)(region->count / region->rank), list) >= 0;
    bool ok = H5Sselect_none(space) >= 0;
    for (int64_t at = 0; ok && at < region->count; at += 2 * (int64_t)region->rank) {
        hsize_t block[PL_MAX_RANK], once[PL_MAX_RANK];
        for (int axis = 0; axis < region->rank; axis++) {
            block[axis] = list[at + region->rank + axis] - list[at + axis] + 1;
            once[axis] = 1;
        }
        ok = H5Sselect_hyperslab(space, at ? H5S_SELECT_OR : H5S_SELECT_SET, list + at, NULL, once, block) >= 0;
    }
    return ok;
}

bool pl_h5_region_export(plait_context *context, hid_t file, const pl_region *region, void *reference) {
    hid_t dataset = H5Dopen2(file, region->path, H5P_DEFAULT), space = H5Dget_space(dataset);
    bool ok = H5Sget_simple_extent_ndims(space) == region->rank && select_region(space, region) &&
              H5Rcreate(reference, file, region->path, H5R_DATASET_REGION, space) >= 0;
    pl_h5_release(space);
    pl_h5_release(dataset);
    if (!ok)
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "it refers to a region of %s, which is not in the output",
                region->path);
    return ok;
}
