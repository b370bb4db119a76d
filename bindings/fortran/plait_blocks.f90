! plait_file_block, and its form in C, which files, tables and writers share. Only the first is part of the interface.
module plait_blocks
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: reversed

    integer, parameter, public :: BLOCK_LISTS = 7

    ! In Fortran's order of axes, the first fastest. Starts count from 0. `memory_shape` and `memory_start` are for halo
    ! cells, and `stride` is for reads. A scalar's block has no lists.
    type, public :: plait_file_block
        integer(c_int64_t) :: element_size = 0
        integer(c_int64_t), allocatable :: shape(:), start(:), count(:), memory_shape(:), memory_start(:), stride(:)
    end type

    type, bind(c), public :: c_block
        integer(c_size_t) :: size = 0
        integer(c_int64_t) :: axes = 0, element_size = 0
        type(c_ptr) :: lists(BLOCK_LISTS) = c_null_ptr
    end type

contains

    ! A list of the wrong length makes the axis count negative, so that plait refuses the call on every rank.
    subroutine reverse(list, rooms, block, at)
        integer(c_int64_t), allocatable, intent(in) :: list(:)
        integer(c_int64_t), target, intent(inout) :: rooms(:, :)
        type(c_block), intent(inout) :: block
        integer, intent(in) :: at
        if (.not. allocated(list)) return
        if (size(list) /= block%axes .or. size(list) > size(rooms, 1)) block%axes = -1
        if (block%axes < 0) return
        rooms(size(list):1:-1, at) = list
        block%lists(at) = c_loc(rooms(1, at))
    end subroutine

    ! The result points into `rooms`, which has BLOCK_LISTS columns.
    type(c_block) function reversed(block, rooms)
        type(plait_file_block), intent(in) :: block
        integer(c_int64_t), target, intent(inout) :: rooms(:, :)
        reversed = c_block(c_sizeof(reversed), 0, block%element_size)
        if (allocated(block%start)) reversed%axes = size(block%start)
        if (allocated(block%shape)) reversed%axes = size(block%shape)
        call reverse(block%shape, rooms, reversed, 1)
        call reverse(block%start, rooms, reversed, 2)
        call reverse(block%count, rooms, reversed, 3)
        call reverse(block%memory_shape, rooms, reversed, 4)
        call reverse(block%memory_start, rooms, reversed, 5)
        call reverse(block%stride, rooms, reversed, 7)
    end function
end module
