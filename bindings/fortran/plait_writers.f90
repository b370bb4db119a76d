! plait/table_writer.h. Shapes are in Fortran's order of axes.
module plait_writers
    use, intrinsic :: iso_c_binding
    use plait_core
    use plait_support
    implicit none
    private
    public :: plait_writer_create, plait_writer_add_dataset, plait_writer_append, plait_writer_set_attribute, &
        plait_writer_set_text, plait_writer_commit, plait_writer_destroy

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

    integer(c_int) function plait_writer_add_dataset(writer, path, type, row_shape, string_size, chunk_size, compression, &
                                                     level) result(status)
        type(plait_writer), intent(in) :: writer
        character(*), intent(in) :: path
        integer(c_int), intent(in) :: type
        integer(c_int64_t), intent(in), optional :: row_shape(:), string_size, chunk_size
        integer(c_int), intent(in), optional :: compression, level
        type(c_dataset_options) :: options
        integer(c_int64_t), allocatable, target :: reversed(:)
        options%size = c_sizeof(options)
        if (present(row_shape)) then
            reversed = [row_shape(size(row_shape):1:-1), 0_c_int64_t]
            options%row_shape = c_loc(reversed)
            options%row_rank = size(row_shape)
        end if
        if (present(string_size)) options%string_size = string_size
        if (present(chunk_size)) options%chunk_size = chunk_size
        if (present(compression)) options%compression = compression
        if (present(level)) options%level = level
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
