! plait/file.h.
module plait_files
    use, intrinsic :: iso_c_binding
    use plait_blocks
    use plait_core
    use plait_support
    implicit none
    private
    public :: plait_file_create, plait_file_open, plait_file_commit, plait_file_destroy, plait_file_delete, plait_file_size, &
        plait_file_resize, plait_file_reserve, plait_file_flush, plait_file_sync, plait_file_write_at, plait_file_read_at, &
        plait_file_write_ordered, plait_file_read_ordered, plait_file_write_rows, plait_file_read_rows, &
        plait_file_write_block, plait_file_read_block, plait_file_write_block_begin, plait_file_read_block_begin, &
        plait_file_end, plait_file_block

    integer(c_int), parameter, public :: PLAIT_FILE_READ = 0, PLAIT_FILE_APPEND = 1, PLAIT_FILE_IN_PLACE = 2

    type, bind(c), public :: plait_file
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c) :: c_options
        integer(c_size_t) :: size
        type(c_ptr) :: hints
        integer(c_int) :: replace, keep_previous, no_sync
    end type

    interface
        integer(c_int) function plait_file_commit(file) bind(c)
            import
            type(plait_file), value :: file
        end function

        integer(c_int) function plait_file_flush(file) bind(c)
            import
            type(plait_file), value :: file
        end function

        integer(c_int) function plait_file_sync(file) bind(c)
            import
            type(plait_file), value :: file
        end function

        integer(c_int) function plait_file_end(file) bind(c)
            import
            type(plait_file), value :: file
        end function

        integer(c_int) function plait_file_resize(file, size) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function plait_file_reserve(file, size) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: size
        end function

        integer(c_int) function plait_file_write_at(file, offset, size, bytes) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset, size
            type(*) :: bytes(*)
        end function

        integer(c_int) function plait_file_read_at(file, offset, size, bytes) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset, size
            type(*) :: bytes(*)
        end function

        integer(c_int) function plait_file_write_ordered(file, offset, size, bytes, end) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset, size
            type(*) :: bytes(*)
            integer(c_int64_t), intent(out), optional :: end
        end function

        integer(c_int) function plait_file_read_ordered(file, offset, size, bytes, end) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset, size
            type(*) :: bytes(*)
            integer(c_int64_t), intent(out), optional :: end
        end function

        integer(c_int) function plait_file_write_rows(file, offset, row_size, count, rows, values) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset, row_size, count
            integer(c_int64_t), intent(in) :: rows(*)
            type(*) :: values(*)
        end function

        integer(c_int) function plait_file_read_rows(file, offset, row_size, count, rows, values) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset, row_size, count
            integer(c_int64_t), intent(in) :: rows(*)
            type(*) :: values(*)
        end function

        integer(c_int) function c_write_block(file, offset, block, values) bind(c, name="plait_file_write_block")
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset
            type(c_block), intent(in) :: block
            type(c_ptr), value :: values
        end function

        integer(c_int) function c_read_block(file, offset, block, values) bind(c, name="plait_file_read_block")
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset
            type(c_block), intent(in) :: block
            type(c_ptr), value :: values
        end function

        integer(c_int) function c_write_block_begin(file, offset, block, values) &
                bind(c, name="plait_file_write_block_begin")
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset
            type(c_block), intent(in) :: block
            type(c_ptr), value :: values
        end function

        integer(c_int) function c_read_block_begin(file, offset, block, values) &
                bind(c, name="plait_file_read_block_begin")
            import
            type(plait_file), value :: file
            integer(c_int64_t), value :: offset
            type(c_block), intent(in) :: block
            type(c_ptr), value :: values
        end function

        integer(c_int) function plait_file_size(file, size) bind(c)
            import
            type(plait_file), value :: file
            integer(c_int64_t), intent(out) :: size
        end function

        subroutine plait_file_destroy(file) bind(c)
            import
            type(plait_file), value :: file
        end subroutine

        integer(c_int) function c_create(context, path, options, hints, file) bind(c, name="plait_file_create_f")
            import
            type(plait_context), value :: context
            character(kind=c_char), intent(in) :: path(*)
            type(c_options), intent(in) :: options
            integer(c_int), intent(in), optional :: hints
            type(plait_file), intent(out) :: file
        end function

        integer(c_int) function c_open(context, path, mode, options, hints, file) bind(c, name="plait_file_open_f")
            import
            type(plait_context), value :: context
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: mode
            type(c_options), intent(in) :: options
            integer(c_int), intent(in), optional :: hints
            type(plait_file), intent(out) :: file
        end function

        integer(c_int) function c_delete(context, path) bind(c, name="plait_file_delete")
            import
            type(plait_context), value :: context
            character(kind=c_char), intent(in) :: path(*)
        end function
    end interface

contains

    integer(c_int) function plait_file_create(context, path, file, replace, keep_previous, no_sync, hints) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: path
        type(plait_file), intent(out) :: file
        logical, intent(in), optional :: replace, keep_previous, no_sync
        integer(c_int), intent(in), optional :: hints
        type(c_options) :: options
        options = c_options(c_sizeof(options), c_null_ptr, flag(replace), flag(keep_previous), flag(no_sync))
        status = c_create(context, to_c(path), options, hints, file)
    end function

    integer(c_int) function plait_file_open(context, path, mode, file, no_sync, hints) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: mode
        type(plait_file), intent(out) :: file
        logical, intent(in), optional :: no_sync
        integer(c_int), intent(in), optional :: hints
        type(c_options) :: options
        options = c_options(c_sizeof(options), c_null_ptr, 0, 0, flag(no_sync))
        status = c_open(context, to_c(path), mode, options, hints, file)
    end function

    integer(c_int) function plait_file_delete(context, path) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: path
        status = c_delete(context, to_c(path))
    end function

    integer(c_int) function plait_file_write_block(file, offset, block, values) result(status)
        type(plait_file), intent(in) :: file
        integer(c_int64_t), intent(in) :: offset
        type(plait_file_block), intent(in) :: block
        type(*), target, intent(in) :: values(*)
        integer(c_int64_t), target :: rooms(32, BLOCK_LISTS)
        status = c_write_block(file, offset, reversed(block, rooms), c_loc(values))
    end function

    integer(c_int) function plait_file_read_block(file, offset, block, values) result(status)
        type(plait_file), intent(in) :: file
        integer(c_int64_t), intent(in) :: offset
        type(plait_file_block), intent(in) :: block
        type(*), target :: values(*)
        integer(c_int64_t), target :: rooms(32, BLOCK_LISTS)
        status = c_read_block(file, offset, reversed(block, rooms), c_loc(values))
    end function

    ! In these two `block` is a plait_file_block, a type that the bind(c) which address_of needs does not let them name.
    integer(c_int) function plait_file_write_block_begin(file, offset, block, values) result(status) bind(c, name="")
        type(plait_file), intent(in) :: file
        integer(c_int64_t), intent(in) :: offset
        type(*), target, intent(in) :: block
        type(*), target, asynchronous :: values(..)
        type(plait_file_block), pointer :: given
        integer(c_int64_t), target :: rooms(32, BLOCK_LISTS)
        call c_f_pointer(c_loc(block), given)
        status = c_write_block_begin(file, offset, reversed(given, rooms), address_of(values))
    end function

    integer(c_int) function plait_file_read_block_begin(file, offset, block, values) result(status) bind(c, name="")
        type(plait_file), intent(in) :: file
        integer(c_int64_t), intent(in) :: offset
        type(*), target, intent(in) :: block
        type(*), target, asynchronous :: values(..)
        type(plait_file_block), pointer :: given
        integer(c_int64_t), target :: rooms(32, BLOCK_LISTS)
        call c_f_pointer(c_loc(block), given)
        status = c_read_block_begin(file, offset, reversed(given, rooms), address_of(values))
    end function
end module
