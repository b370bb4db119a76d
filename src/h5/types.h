/* HDF5's datatypes to and from pl_type, and values to and from the form that HDF5 gives them in memory.
 *
 * The caller silences HDF5's error printing, and adds the file's and object's names to a failure. Only for the calling
 * thread. */
#ifndef PL_H5_TYPES_H
#define PL_H5_TYPES_H

#include "core/box.h"
#include "core/map.h"
#include "type/region.h"

#include <hdf5.h>

/* `stored` is from H5Dget_type, H5Aget_type or H5Topen. What plait cannot read becomes PL_UNSUPPORTED, at whatever
 * depth. NULL on failure, as for nesting deeper than PL_MAX_NESTING. */
const pl_type *pl_h5_type_import(plait_context *context, pl_arena *arena, hid_t stored);

/* Serves both as file type and as memory type; the caller closes it. Negative on failure. */
hid_t pl_h5_type_export(plait_context *context, const pl_type *type);

/* The paths of one file's objects, found by one search when a reference first needs them. Starts zeroed. */
typedef struct pl_h5_paths {
    bool searched;
    pl_map by_address;
    pl_arena text;
} pl_h5_paths;

/* Call after H5Dread or H5Aread with the exported type. In place: moves what the values point to into the arena, frees
 * HDF5's copies (also on failure), and turns object references into paths; one to a deleted object becomes NULL.
 * `location` is the dataset or attribute that was read, or anything else in its file, whose `paths` these are. Does
 * nothing for a flat type. */
bool pl_h5_values_import(plait_context *context, pl_arena *arena, hid_t location, pl_h5_paths *paths,
                         const pl_type *type, int64_t count, void *values);
void pl_h5_paths_clear(pl_h5_paths *paths);

/* The values as H5Dwrite and H5Awrite take them: `values` itself, or a copy in the arena with paths turned into
 * references within `location`'s file. NULL on failure, which names a target that is missing; check pl_ok where
 * `values` may be NULL. */
const void *pl_h5_values_export(plait_context *context, pl_arena *arena, hid_t location, const pl_type *type,
                                int64_t count, const void *values);

/* H5Dread or H5Dwrite of a box, as values of `type`, which `memory_type` is exported from. False on failure, with the
 * cause on HDF5's error stack. */
bool pl_h5_move_box(hid_t dataset, bool writing, const pl_box *box, const pl_type *type, hid_t memory_type,
                    void *values);

/* A region reference's selection, to and from a pl_region. Importing sets all but the path; free `coordinates`. */
bool pl_h5_region_import(plait_context *context, hid_t file, const void *reference, pl_region *out);
bool pl_h5_region_export(plait_context *context, hid_t file, const pl_region *region, void *reference);

#endif
