/* A rank's block of an array that is split over a Cartesian communicator. */
#include "array/file.h"
#include "core/box.h"

#include <inttypes.h>

plait_status plait_file_grid_block(plait_context *context, MPI_Comm grid, int64_t axes, const int64_t *shape,
                                   const int64_t *mapping, int64_t *start, int64_t *count) {
    if (!pl_enter(context, __func__) || pl_require_mpi(context))
        return pl_status(context);
    if (axes < 1 || axes > PL_MAX_RANK || !shape || !start || !count)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: needs 1 to %d axes, a shape, a start and a count",
                       context->operation, PL_MAX_RANK);
    int topology = MPI_UNDEFINED, dimensions = 0;
    if (grid != MPI_COMM_NULL && !MPI_Topo_test(grid, &topology) && topology == MPI_CART)
        MPI_Cartdim_get(grid, &dimensions);
    if (dimensions != axes)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                       "%s: the grid is not a Cartesian communicator of %" PRId64 " dimensions", context->operation,
                       axes);
    int parts[PL_MAX_RANK], periodic[PL_MAX_RANK], place[PL_MAX_RANK];
    bool used[PL_MAX_RANK] = {false};
    MPI_Cart_get(grid, dimensions, parts, periodic, place);
    for (int axis = 0; axis < axes; axis++) {
        int64_t along = mapping ? mapping[axis] : axis;
        if (along < 0 || along >= axes || used[along])
            return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the mapping must name each dimension of the grid once",
                           context->operation);
        if (shape[axis] < 0)
            return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the shape is negative on axis %d", context->operation,
                           axis);
        used[along] = true;
        start[axis] = plait_block_start(shape[axis], parts[along], place[along]);
        count[axis] = plait_block_start(shape[axis], parts[along], place[along] + 1) - start[axis];
    }
    return PLAIT_OK;
}
