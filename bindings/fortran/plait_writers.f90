! plait/table_writer.h. Shapes are in Fortran's order of axes.
module plait_writers
    use, intrinsic :: iso_c_binding
    use plait_blocks
    use plait_core
    use plait_support
    implicit none
    private
    public :: plait_writer_create, plait_writer_open, plait_writer_add_dataset, plait_writer_append, &
        plait_writer_write_block, plait_writer_append_block, plait_writer_set_attribute, plait_writer_set_text, &
        plait_writer_commit, plait_writer_destroy

    type, bind(c), public :: plait_writer
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c) :: c_options
        integer(c_size_t) :: size
        integer(c_int) :: replace, no_sync
    end type

    type, bind(c) :: c_dataset_options
        integer(c_size_t) :: size
        type(c_ptr) :: row_shape = c_null_ptr
        integer(c_int64_t) :: row_rank = 0, string_size = 0, chunk_size = 0
        integer(c_int) :: compression = 0, level = 0
        type(c_ptr) :: chunk_shape = c_null_ptr
    end type

    interface
        integer(c_int) function plait_writer_commit(writer) bind(c)
            import
            type(plait_writer), value :: writer
        end function

        subroutine plait_writer_destroy(writer) bind(c)
            import
            type(plait_writer), value :: writer
        end subroutine

        integer(c_int) function c_create(context, path, options, writer) bind(c, name="plait_writer_create")
            import
            type(plait_context), value :: context
            character(kind=c_char), intent(in) :: path(*)
            type(c_options), intent(in) :: options
            type(plait_writer), intent(out) :: writer
        end function

        integer(c_int) function c_add(writer, path, type, options) bind(c, name="plait_writer_add_dataset")
            import
            type(plait_writer), value :: writer
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: type
            type(c_dataset_options), intent(in) :: options
        end function

        integer(c_int) function c_append(writer, path, type, count, values) bind(c, name="plait_writer_append")
            import
            type(plait_writer), value :: writer
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: type
            integer(c_int64_t), value :: count
            type(*), intent(in) :: values(*)
        end function

        integer(c_int) function c_set(writer, path, name, type, rank, shape, values) &
                bind(c, name="plait_writer_set_attribute")
            import
            type(plait_writer), value :: writer
            character(kind=c_char), intent(in) :: path(*), name(*)
            integer(c_int), value :: type, rank
            integer(c_int64_t), intent(in) :: shape(*)
            type(c_ptr), value :: values
        end function
    end interface

    abstract interface
        integer(c_int) function block_call(writer, path, type, options, block, values) bind(c)
            import
            type(plait_writer), value :: writer
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: type
            type(c_dataset_options), intent(in) :: options
            type(c_block), intent(in) :: block
            type(*), intent(in) :: values(*)
        end function
    end interface

    procedure(c_create), bind(c, name="plait_writer_open") :: c_open
    procedure(block_call), bind(c, name="plait_writer_write_block") :: c_write_block
    procedure(block_call), bind(c, name="plait_writer_append_block") :: c_append_block

contains

    integer(c_int) function plait_writer_create(context, path, writer, replace, no_sync) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: path
        type(plait_writer), intent(out) :: writer
        logical, intent(in), optional :: replace, no_sync
        type(c_options) :: options
        options = c_options(c_sizeof(options), flag(replace), flag(no_sync))
        status = c_create(context, to_c(path), options, writer)
    end function

    integer(c_int) function plait_writer_open(context, path, writer, no_sync) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: path
        type(plait_writer), intent(out) :: writer
        logical, intent(in), optional :: no_sync
        type(c_options) :: options
        options = c_options(c_sizeof(options), 0, flag(no_sync))
        status = c_open(context, to_c(path), options, writer)
    end function

    ! The result points into `room`. A chunk shape without the dataset's `axes` becomes zeros, which plait refuses.
    type(c_dataset_options) function storage(axes, room, string_size, chunk_size, compression, level, chunk_shape)
        integer(c_int64_t), intent(in) :: axes
        integer(c_int64_t), target, intent(out) :: room(32)
        integer(c_int64_t), intent(in), optional :: string_size, chunk_size, chunk_shape(:)
        integer(c_int), intent(in), optional :: compression, level
        storage = c_dataset_options(c_sizeof(storage))
        if (present(string_size)) storage%string_size = string_size
        if (present(chunk_size)) storage%chunk_size = chunk_size
        if (present(compression)) storage%compression = compression
        if (present(level)) storage%level = level
        room = 0
        if (.not. present(chunk_shape)) return
        if (size(chunk_shape) == axes .and. axes <= size(room)) room(axes:1:-1) = chunk_shape
        storage%chunk_shape = c_loc(room)
    end function

    integer(c_int) function plait_writer_add_dataset(writer, path, type, row_shape, string_size, chunk_size, &
                                                     compression, level, chunk_shape) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        integer(c_int64_t), intent(in), optional :: row_shape(:), string_size, chunk_size, chunk_shape(:)
        integer(c_int), intent(in), optional :: compression, level
        type(c_dataset_options) :: options
        integer(c_int64_t), allocatable, target :: row(:)
        integer(c_int64_t), target :: chunk(32)
        integer(c_int64_t) :: row_rank
        row_rank = 0
        if (present(row_shape)) row_rank = size(row_shape)
        options = storage(1 + row_rank, chunk, string_size, chunk_size, compression, level, chunk_shape)
        if (present(row_shape)) then
            row = [row_shape(row_rank:1:-1), 0_c_int64_t]
            options%row_shape = c_loc(row)
            options%row_rank = row_rank
        end if
        status = c_add(writer, to_c(path), type, options)
    end function

    integer(c_int) function plait_writer_append(writer, path, type, count, values) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        integer(c_int64_t), intent(in) :: count
        type(*), intent(in) :: values(*)
        status = c_append(writer, to_c(path), type, count, values)
    end function

    integer(c_int) function plait_writer_write_block(writer, path, type, block, values, string_size, chunk_size, &
                                                     compression, level, chunk_shape) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        type(plait_file_block), intent(in) :: block
        type(*), intent(in) :: values(*)
        integer(c_int64_t), intent(in), optional :: string_size, chunk_size, chunk_shape(:)
        integer(c_int), intent(in), optional :: compression, level
        integer(c_int64_t), target :: rooms(32, BLOCK_LISTS), chunk(32)
        type(c_block) :: given
        type(c_dataset_options) :: options
        given = reversed(block, rooms)
        options = storage(given%axes, chunk, string_size, chunk_size, compression, level, chunk_shape)
        status = c_write_block(writer, to_c(path), type, options, given, values)
    end function

    integer(c_int) function plait_writer_append_block(writer, path, type, block, values, string_size, chunk_size, &
                                                      compression, level, chunk_shape) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        type(plait_file_block), intent(in) :: block
        type(*), intent(in) :: values(*)
        integer(c_int64_t), intent(in), optional :: string_size, chunk_size, chunk_shape(:)
        integer(c_int), intent(in), optional :: compression, level
        integer(c_int64_t), target :: rooms(32, BLOCK_LISTS), chunk(32)
        type(c_block) :: given
        type(c_dataset_options) :: options
        given = reversed(block, rooms)
        options = storage(1 + given%axes, chunk, string_size, chunk_size, compression, level, chunk_shape)
        status = c_append_block(writer, to_c(path), type, options, given, values)
    end function

    ! `values` is a scalar, or an array without gaps, and gives the attribute its shape.
    integer(c_int) function plait_writer_set_attribute(writer, path, name, type, values) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path, name
        integer(c_int), intent(in) :: type
        type(*), target :: values(..)
        integer(c_int64_t) :: lengths(15)
        lengths(rank(values):1:-1) = shape(values, c_int64_t)
        status = c_set(writer, to_c(path), to_c(name), type, rank(values), lengths, address_of(values))
    end function

    integer(c_int) function plait_writer_set_text(writer, path, name, text) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path, name, text
        character(len(text) + 1, c_char), target :: ended
        type(c_ptr), target :: pointer
        ended = to_c(text)
        pointer = c_loc(ended)
        status = c_set(writer, to_c(path), to_c(name), PLAIT_TYPE_STRING, 0, [0_c_int64_t], c_loc(pointer))
    end function
end module
