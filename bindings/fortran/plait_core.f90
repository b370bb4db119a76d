! plait/core.h. A handle is a struct of one pointer, which C receives as that pointer. Every C call has its own
! interface body here and in the other modules: gfortran 12 forgets `value` in calls declared by `procedure(...)`.
module plait_core
    use, intrinsic :: iso_c_binding
    use mpi_f08, only: MPI_Comm
    use plait_support
    implicit none
    private
    public :: plait_context_create, plait_context_create_local, plait_context_error, plait_context_destroy
    public :: plait_context_rank, plait_context_size, plait_context_agree
    public :: plait_block_start, plait_version, plait_text

    integer(c_int), parameter, public :: PLAIT_OK = 0, PLAIT_ERROR_ARGUMENT = 1, PLAIT_ERROR_MISMATCH = 2, &
        PLAIT_ERROR_MEMORY = 3, PLAIT_ERROR_IO = 4, PLAIT_ERROR_NOT_FOUND = 5, PLAIT_ERROR_EXISTS = 6, &
        PLAIT_ERROR_LOCKED = 7, PLAIT_ERROR_FORMAT = 8, PLAIT_ERROR_DATA = 9, PLAIT_ERROR_UNSUPPORTED = 10, &
        PLAIT_ERROR_LIMIT = 11, PLAIT_ERROR_MPI = 12, PLAIT_ERROR_TIMEOUT = 13, PLAIT_ERROR_CANCELLED = 14
    integer(c_int), parameter, public :: PLAIT_TYPE_STORED = 0, PLAIT_TYPE_INT8 = 1, PLAIT_TYPE_INT16 = 2, &
        PLAIT_TYPE_INT32 = 3, PLAIT_TYPE_INT64 = 4, PLAIT_TYPE_UINT8 = 5, PLAIT_TYPE_UINT16 = 6, PLAIT_TYPE_UINT32 = 7, &
        PLAIT_TYPE_UINT64 = 8, PLAIT_TYPE_FLOAT32 = 9, PLAIT_TYPE_FLOAT64 = 10, PLAIT_TYPE_LONG_DOUBLE = 11, &
        PLAIT_TYPE_COMPLEX128 = 12, PLAIT_TYPE_STRING = 13, PLAIT_TYPE_BOOL = 14, PLAIT_TYPE_FLOAT16 = 15, &
        PLAIT_TYPE_COMPLEX64 = 16, PLAIT_TYPE_SEQUENCE = 32
    integer(c_int), parameter, public :: PLAIT_COMPRESSION_DEFAULT = 0, PLAIT_COMPRESSION_NONE = 1, &
        PLAIT_COMPRESSION_GZIP = 2, PLAIT_COMPRESSION_ZSTD = 3
    integer(c_int), parameter, public :: PLAIT_IO_AUTO = 0, PLAIT_IO_POSIX = 1, PLAIT_IO_MPIIO = 2

    type, bind(c), public :: plait_context
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! One element of a ragged dataset. Its type is PLAIT_TYPE_SEQUENCE plus that of its items.
    type, bind(c), public :: plait_sequence
        integer(c_int64_t) :: count = 0
        type(c_ptr) :: items = c_null_ptr
    end type

    type, bind(c) :: c_options
        integer(c_size_t) :: size
        integer(c_int64_t) :: memory = 0
        integer(c_int) :: threads = 0, io = 0
    end type

    interface plait_context_create
        module procedure create_from_integer, create_from_f08
    end interface

    interface
        subroutine plait_context_destroy(context) bind(c)
            import
            type(plait_context), value :: context
        end subroutine

        integer(c_int) function plait_context_rank(context) bind(c)
            import
            type(plait_context), value :: context
        end function

        integer(c_int) function plait_context_size(context) bind(c)
            import
            type(plait_context), value :: context
        end function

        integer(c_int) function c_agree(context, status, message, match) bind(c, name="plait_context_agree")
            import
            type(plait_context), value :: context
            integer(c_int), value :: status
            character(kind=c_char), intent(in) :: message(*), match(*)
        end function

        integer(c_int64_t) function plait_block_start(count, parts, part) bind(c)
            import
            integer(c_int64_t), value :: count
            integer(c_int), value :: parts, part
        end function

        integer(c_int) function c_create(comm, options, context) bind(c, name="plait_context_create_f")
            import
            integer(c_int), value :: comm
            type(c_options), intent(in) :: options
            type(plait_context), intent(out) :: context
        end function

        integer(c_int) function c_create_local(options, context) bind(c, name="plait_context_create_local")
            import
            type(c_options), intent(in) :: options
            type(plait_context), intent(out) :: context
        end function

        type(c_ptr) function c_error(context) bind(c, name="plait_context_error")
            import
            type(plait_context), value :: context
        end function

        type(c_ptr) function c_version() bind(c, name="plait_version")
            import
        end function
    end interface

contains

    type(c_options) function options_of(memory, threads, io) result(options)
        integer(c_int64_t), intent(in), optional :: memory
        integer, intent(in), optional :: threads, io
        options%size = c_sizeof(options)
        if (present(memory)) options%memory = memory
        if (present(threads)) options%threads = threads
        if (present(io)) options%io = io
    end function

    integer(c_int) function plait_context_create_local(context, memory, threads) result(status)
        type(plait_context), intent(out) :: context
        integer(c_int64_t), intent(in), optional :: memory
        integer, intent(in), optional :: threads
        status = c_create_local(options_of(memory, threads), context)
    end function

    integer(c_int) function create_from_integer(comm, context, memory, threads, io) result(status)
        integer, intent(in) :: comm
        type(plait_context), intent(out) :: context
        integer(c_int64_t), intent(in), optional :: memory
        integer, intent(in), optional :: threads, io
        status = c_create(comm, options_of(memory, threads, io), context)
    end function

    integer(c_int) function create_from_f08(comm, context, memory, threads, io) result(status)
        type(MPI_Comm), intent(in) :: comm
        type(plait_context), intent(out) :: context
        integer(c_int64_t), intent(in), optional :: memory
        integer, intent(in), optional :: threads, io
        status = create_from_integer(comm%MPI_VAL, context, memory, threads, io)
    end function

    integer(c_int) function plait_context_agree(context, status, message, match) result(agreed)
        type(plait_context), intent(in) :: context
        integer, intent(in) :: status
        character(*), intent(in) :: message
        character(*), intent(in), optional :: match
        if (present(match)) then
            agreed = c_agree(context, status, to_c(message), to_c(match))
        else
            agreed = c_agree(context, status, to_c(message), c_null_char)
        end if
    end function

    function plait_context_error(context) result(message)
        type(plait_context), intent(in) :: context
        character(:), allocatable :: message
        message = from_c(c_error(context))
    end function

    function plait_version() result(version)
        character(:), allocatable :: version
        version = from_c(c_version())
    end function

    ! A value that was read as PLAIT_TYPE_STRING.
    function plait_text(pointer) result(text)
        type(c_ptr), intent(in) :: pointer
        character(:), allocatable :: text
        text = from_c(pointer)
    end function
end module
