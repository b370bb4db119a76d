! plait/partition.h. A point's coordinates lie together, as in points(dimensions, count).
module plait_partitions
    use, intrinsic :: iso_c_binding
    use plait_core
    implicit none
    private
    public :: plait_partition_create_cuts, plait_partition_create_bisection, plait_partition_create_classes, &
        plait_partition_create_blocks, plait_partition_locate_points, plait_partition_locate_classes, &
        plait_partition_locate_ids, plait_partition_destroy

    type, bind(c), public :: plait_partition
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface
        integer(c_int) function plait_partition_create_cuts(context, dimensions, count, cuts, ranks, partition) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int), value :: dimensions
            integer(c_int64_t), value :: count
            real(c_double), intent(in) :: cuts(*)
            integer(c_int), intent(in) :: ranks(*)
            type(plait_partition), intent(out) :: partition
        end function

        integer(c_int) function plait_partition_create_bisection(context, parts, dimensions, count, points, weights, &
                                                                 partition) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int), value :: parts, dimensions
            integer(c_int64_t), value :: count
            real(c_double), intent(in) :: points(*)
            real(c_double), intent(in), optional :: weights(*)
            type(plait_partition), intent(out) :: partition
        end function

        integer(c_int) function plait_partition_create_classes(context, count, dimensions, ids, ranks, partition) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int64_t), value :: count
            integer(c_int), intent(in) :: dimensions(*), ids(*), ranks(*)
            type(plait_partition), intent(out) :: partition
        end function

        integer(c_int) function plait_partition_create_blocks(context, parts, count, partition) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int), value :: parts
            integer(c_int64_t), value :: count
            type(plait_partition), intent(out) :: partition
        end function

        integer(c_int) function plait_partition_locate_points(partition, dimensions, count, points, ranks) bind(c)
            import
            type(plait_partition), value :: partition
            integer(c_int), value :: dimensions
            integer(c_int64_t), value :: count
            real(c_double), intent(in) :: points(*)
            integer(c_int), intent(out) :: ranks(*)
        end function

        integer(c_int) function plait_partition_locate_classes(partition, count, dimensions, ids, ranks) bind(c)
            import
            type(plait_partition), value :: partition
            integer(c_int64_t), value :: count
            integer(c_int), intent(in) :: dimensions(*), ids(*)
            integer(c_int), intent(out) :: ranks(*)
        end function

        integer(c_int) function plait_partition_locate_ids(partition, count, ids, ranks) bind(c)
            import
            type(plait_partition), value :: partition
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: ids(*)
            integer(c_int), intent(out) :: ranks(*)
        end function

        subroutine plait_partition_destroy(partition) bind(c)
            import
            type(plait_partition), value :: partition
        end subroutine
    end interface
end module
