! plait/forest.h.
module plait_forests
    use, intrinsic :: iso_c_binding
    use plait_core
    use plait_support
    implicit none
    private
    public :: plait_forest_create, plait_forest_broadcast, plait_forest_reduce, plait_forest_broadcast_begin, &
        plait_forest_reduce_begin, plait_forest_progress, plait_forest_end, plait_forest_destroy

    integer(c_int), parameter, public :: PLAIT_REDUCTION_SUM = 0, PLAIT_REDUCTION_MIN = 1, PLAIT_REDUCTION_MAX = 2, &
        PLAIT_REDUCTION_REPLACE = 3

    type, bind(c), public :: plait_forest
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface
        integer(c_int) function c_create(context, root_count, leaf_count, owners, indices, positions, forest) &
                bind(c, name="plait_forest_create")
            import
            type(plait_context), value :: context
            integer(c_int64_t), value :: root_count, leaf_count
            integer(c_int), intent(in) :: owners(*)
            integer(c_int64_t), intent(in) :: indices(*)
            integer(c_int64_t), intent(in), optional :: positions(*)
            type(plait_forest), intent(out) :: forest
        end function

        ! The buffers are targets without an intent, so that they may be the same array.
        integer(c_int) function plait_forest_broadcast(forest, item_size, roots, leaves) bind(c)
            import
            type(plait_forest), value :: forest
            integer(c_size_t), value :: item_size
            type(*), target :: roots(*), leaves(*)
        end function

        integer(c_int) function plait_forest_reduce(forest, reduction, type, width, leaves, roots) bind(c)
            import
            type(plait_forest), value :: forest
            integer(c_int), value :: reduction, type
            integer(c_int64_t), value :: width
            type(*), target :: leaves(*), roots(*)
        end function

        integer(c_int) function c_broadcast_begin(forest, item_size, roots, leaves) &
                bind(c, name="plait_forest_broadcast_begin")
            import
            type(plait_forest), value :: forest
            integer(c_size_t), value :: item_size
            type(c_ptr), value :: roots, leaves
        end function

        integer(c_int) function c_reduce_begin(forest, reduction, type, width, leaves, roots) &
                bind(c, name="plait_forest_reduce_begin")
            import
            type(plait_forest), value :: forest
            integer(c_int), value :: reduction, type
            integer(c_int64_t), value :: width
            type(c_ptr), value :: leaves, roots
        end function

        integer(c_int) function plait_forest_progress(forest, done) bind(c)
            import
            type(plait_forest), value :: forest
            integer(c_int), intent(out) :: done
        end function

        integer(c_int) function plait_forest_end(forest) bind(c)
            import
            type(plait_forest), value :: forest
        end function

        subroutine plait_forest_destroy(forest) bind(c)
            import
            type(plait_forest), value :: forest
        end subroutine
    end interface

contains

    integer(c_int) function plait_forest_create(context, root_count, leaf_count, owners, indices, forest, positions) &
            result(status)
        type(plait_context), intent(in) :: context
        integer(c_int64_t), intent(in) :: root_count, leaf_count, indices(*)
        integer(c_int), intent(in) :: owners(*)
        type(plait_forest), intent(out) :: forest
        integer(c_int64_t), intent(in), optional :: positions(*)
        status = c_create(context, root_count, leaf_count, owners, indices, positions, forest)
    end function

    integer(c_int) function plait_forest_broadcast_begin(forest, item_size, roots, leaves) result(status) &
            bind(c, name="")
        type(plait_forest), intent(in) :: forest
        integer(c_size_t), intent(in) :: item_size
        type(*), target, asynchronous :: roots(..), leaves(..)
        status = c_broadcast_begin(forest, item_size, address_of(roots), address_of(leaves))
    end function

    integer(c_int) function plait_forest_reduce_begin(forest, reduction, type, width, leaves, roots) result(status) &
            bind(c, name="")
        type(plait_forest), intent(in) :: forest
        integer(c_int), intent(in) :: reduction, type
        integer(c_int64_t), intent(in) :: width
        type(*), target, asynchronous :: leaves(..), roots(..)
        status = c_reduce_begin(forest, reduction, type, width, address_of(leaves), address_of(roots))
    end function
end module
