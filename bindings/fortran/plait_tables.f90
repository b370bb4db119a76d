! plait/selection.h and plait/table.h.
module plait_tables
    use, intrinsic :: iso_c_binding
    use plait_blocks
    use plait_core
    use plait_support
    use plait_writers, only: plait_writer
    implicit none
    private
    public :: plait_selection_create, plait_selection_create_rows, plait_selection_row_count, plait_selection_destroy, &
        plait_table_open, plait_table_describe, plait_table_read, plait_table_read_block, plait_table_read_blocks, &
        plait_table_list_attributes, plait_table_destroy, plait_writer_describe

    type, bind(c), public :: plait_selection
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c), public :: plait_table
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! `shape` is in Fortran's order of axes, so rows run along the last.
    type, public :: plait_dataset_info
        integer(c_int64_t) :: rows = 0, row_elements = 0, element_size = 0
        integer(c_int) :: type = 0
        integer(c_int64_t), allocatable :: shape(:)
        integer(c_int64_t) :: item_size = 0
        integer(c_int) :: item_type = 0
    end type

    ! `values` belongs to the table until it next lists attributes, and is null if they cannot be read.
    type, public :: plait_attribute
        character(:), allocatable :: name
        integer(c_int) :: type = 0
        integer(c_int64_t), allocatable :: shape(:)
        integer(c_int64_t) :: count = 0
        type(c_ptr) :: values = c_null_ptr
    end type

    type, bind(c) :: c_attribute
        type(c_ptr) :: name
        integer(c_int) :: type, rank
        type(c_ptr) :: shape
        integer(c_int64_t) :: count
        type(c_ptr) :: values, type_name
    end type

    type, bind(c) :: c_info
        integer(c_size_t) :: size
        integer(c_int64_t) :: rows, row_elements, element_size
        integer(c_int) :: type, rank
        type(c_ptr) :: shape, type_name, chunk, layout, filters
        integer(c_int64_t) :: item_size
        integer(c_int) :: item_type
    end type

    interface plait_table_open
        module procedure open_one, open_many
    end interface

    interface
        integer(c_int) function plait_selection_create(context, count, numbers, selection) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: numbers(*)
            type(plait_selection), intent(out) :: selection
        end function

        integer(c_int) function plait_selection_create_rows(context, count, numbers, selection) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: numbers(*)
            type(plait_selection), intent(out) :: selection
        end function

        integer(c_int64_t) function plait_selection_row_count(selection) bind(c)
            import
            type(plait_selection), value :: selection
        end function

        subroutine plait_selection_destroy(selection) bind(c)
            import
            type(plait_selection), value :: selection
        end subroutine

        subroutine plait_table_destroy(table) bind(c)
            import
            type(plait_table), value :: table
        end subroutine

        integer(c_int) function c_open(context, count, paths, table) bind(c, name="plait_table_open")
            import
            type(plait_context), value :: context
            integer(c_int64_t), value :: count
            type(c_ptr), intent(in) :: paths(*)
            type(plait_table), intent(out) :: table
        end function

        integer(c_int) function c_describe(table, path, info) bind(c, name="plait_table_describe")
            import
            type(plait_table), value :: table
            character(kind=c_char), intent(in) :: path(*)
            type(c_info), intent(inout) :: info
        end function

        integer(c_int) function c_describe_written(writer, path, info) bind(c, name="plait_writer_describe")
            import
            type(plait_writer), value :: writer
            character(kind=c_char), intent(in) :: path(*)
            type(c_info), intent(inout) :: info
        end function

        integer(c_int) function c_read(table, selection, path, type, values) bind(c, name="plait_table_read")
            import
            type(plait_table), value :: table
            type(plait_selection), value :: selection
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: type
            type(*) :: values(*)
        end function

        integer(c_int) function c_read_blocks(table, path, type, count, blocks, values) &
                bind(c, name="plait_table_read_blocks")
            import
            type(plait_table), value :: table
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: type
            integer(c_int64_t), value :: count
            type(c_block), intent(in) :: blocks(*)
            type(c_ptr), intent(in) :: values(*)
        end function

        integer(c_int) function c_list_attributes(table, path, count, list) bind(c, name="plait_table_list_attributes")
            import
            type(plait_table), value :: table
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int64_t), intent(inout) :: count
            type(c_ptr), intent(out) :: list
        end function
    end interface

contains

    integer(c_int) function open_many(context, paths, table) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: paths(:)
        type(plait_table), intent(out) :: table
        character(len(paths) + 1, c_char), allocatable, target :: texts(:)
        type(c_ptr), allocatable :: pointers(:)
        integer :: at
        allocate (texts(size(paths)), pointers(size(paths)))
        do at = 1, size(paths)
            texts(at) = to_c(paths(at))
            pointers(at) = c_loc(texts(at))
        end do
        status = c_open(context, size(paths, kind=c_int64_t), pointers, table)
    end function

    integer(c_int) function open_one(context, path, table) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: path
        type(plait_table), intent(out) :: table
        status = open_many(context, [path], table)
    end function

    integer(c_int) function plait_table_describe(table, path, info) result(status)
        type(plait_table), intent(in) :: table
        character(*), intent(in) :: path
        type(plait_dataset_info), intent(out) :: info
        type(c_info) :: found
        found%size = c_sizeof(found)
        status = c_describe(table, to_c(path), found)
        if (status == PLAIT_OK) info = info_of(found)
    end function

    integer(c_int) function plait_writer_describe(writer, path, info) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path
        type(plait_dataset_info), intent(out) :: info
        type(c_info) :: found
        found%size = c_sizeof(found)
        status = c_describe_written(writer, to_c(path), found)
        if (status == PLAIT_OK) info = info_of(found)
    end function

    type(plait_dataset_info) function info_of(found) result(info)
        type(c_info), intent(in) :: found
        integer(c_int64_t), pointer :: lengths(:)
        info = plait_dataset_info(found%rows, found%row_elements, found%element_size, found%type)
        info%item_size = found%item_size
        info%item_type = found%item_type
        allocate (info%shape(found%rank))
        if (found%rank == 0) return
        call c_f_pointer(found%shape, lengths, [found%rank])
        info%shape(found%rank:1:-1) = lengths
    end function

    integer(c_int) function plait_table_read(table, selection, path, type, values) result(status)
        type(plait_table), intent(in) :: table
        type(plait_selection), intent(in) :: selection
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        type(*) :: values(*)
        status = c_read(table, selection, to_c(path), type, values)
    end function

    integer(c_int) function plait_table_read_block(table, path, type, block, values) result(status)
        type(plait_table), intent(in) :: table
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        type(plait_file_block), intent(in) :: block
        type(*), target :: values(*)
        integer(c_int64_t), target :: rooms(32, BLOCK_LISTS)
        status = c_read_blocks(table, to_c(path), type, 1_c_int64_t, [reversed(block, rooms)], [c_loc(values)])
    end function

    ! `values` has the c_loc of each block's array. Another number of them is refused, as a negative count.
    integer(c_int) function plait_table_read_blocks(table, path, type, blocks, values) result(status)
        type(plait_table), intent(in) :: table
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        type(plait_file_block), intent(in) :: blocks(:)
        type(c_ptr), intent(in) :: values(:)
        integer(c_int64_t), allocatable, target :: rooms(:, :, :)
        type(c_block), allocatable :: described(:)
        integer(c_int64_t) :: count
        integer :: at, axes
        axes = 1
        do at = 1, size(blocks)
            if (allocated(blocks(at)%start)) axes = max(axes, size(blocks(at)%start))
        end do
        allocate (rooms(axes, BLOCK_LISTS, size(blocks)), described(size(blocks)))
        do at = 1, size(blocks)
            described(at) = reversed(blocks(at), rooms(:, :, at))
        end do
        count = merge(size(blocks), -1, size(values) == size(blocks))
        status = c_read_blocks(table, to_c(path), type, count, described, values)
    end function

    integer(c_int) function plait_table_list_attributes(table, path, attributes) result(status)
        type(plait_table), intent(in) :: table
        character(*), intent(in) :: path
        type(plait_attribute), allocatable, intent(out) :: attributes(:)
        type(c_attribute), pointer :: found(:)
        integer(c_int64_t), pointer :: lengths(:)
        integer(c_int64_t) :: count, at
        type(c_ptr) :: list
        count = 0
        status = c_list_attributes(table, to_c(path), count, list)
        allocate (attributes(count))
        if (count > 0) call c_f_pointer(list, found, [count])
        do at = 1, count
            call c_f_pointer(found(at)%shape, lengths, [found(at)%rank])
            attributes(at)%name = from_c(found(at)%name)
            attributes(at)%type = found(at)%type
            attributes(at)%shape = lengths(found(at)%rank:1:-1)
            attributes(at)%count = found(at)%count
            attributes(at)%values = found(at)%values
        end do
    end function
end module
