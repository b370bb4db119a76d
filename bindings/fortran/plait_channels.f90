! plait/couple.h.
module plait_channels
    use, intrinsic :: iso_c_binding
    use mpi_f08, only: MPI_Comm
    use plait_core
    use plait_partitions
    use plait_support
    implicit none
    private
    public :: plait_transport_available, plait_channel_open_server, plait_channel_open_client, plait_channel_partition, &
        plait_channel_peer_ranks, plait_channel_begin_send, plait_channel_send, plait_channel_begin_receive, &
        plait_channel_receive, plait_channel_end_phase, plait_channel_close, plait_channel_destroy, plait_layout_create, &
        plait_layout_create_batches, plait_layout_open, plait_layout_count, plait_layout_peer_count, plait_layout_peers, &
        plait_layout_destroy

    integer(c_int), parameter, public :: PLAIT_TRANSPORT_MPI = 0, PLAIT_TRANSPORT_BP4 = 1, PLAIT_TRANSPORT_BP5 = 2, &
        PLAIT_TRANSPORT_SST = 3

    type, bind(c), public :: plait_channel
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c), public :: plait_layout
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: plait_channel_options
        real(c_double) :: timeout = 0
        character(:), allocatable :: folder, parameters
        integer :: server_rank = 0, transport = PLAIT_TRANSPORT_MPI
        logical :: redev = .false.
    end type

    type, bind(c) :: c_options
        integer(c_size_t) :: size
        real(c_double) :: timeout
        type(c_ptr) :: folder, parameters
        integer(c_int64_t) :: server_rank
        integer(c_int) :: transport, redev
    end type

    interface plait_channel_open_server
        module procedure server_from_integer, server_from_f08
    end interface

    interface plait_channel_open_client
        module procedure client_from_integer, client_from_f08
    end interface

    interface
        integer(c_int) function plait_channel_begin_send(channel) bind(c)
            import
            type(plait_channel), value :: channel
        end function

        integer(c_int) function plait_channel_begin_receive(channel) bind(c)
            import
            type(plait_channel), value :: channel
        end function

        integer(c_int) function plait_channel_end_phase(channel) bind(c)
            import
            type(plait_channel), value :: channel
        end function

        integer(c_int) function plait_channel_close(channel) bind(c)
            import
            type(plait_channel), value :: channel
        end function

        integer(c_int) function c_send(channel, field, type, layout, values) bind(c, name="plait_channel_send")
            import
            type(plait_channel), value :: channel
            character(kind=c_char), intent(in) :: field(*)
            integer(c_int), value :: type
            type(plait_layout), value :: layout
            type(c_ptr), value :: values
        end function

        integer(c_int) function c_receive(channel, field, type, layout, values) bind(c, name="plait_channel_receive")
            import
            type(plait_channel), value :: channel
            character(kind=c_char), intent(in) :: field(*)
            integer(c_int), value :: type
            type(plait_layout), value :: layout
            type(c_ptr), value :: values
        end function

        integer(c_int) function plait_transport_available(transport) bind(c)
            import
            integer(c_int), value :: transport
        end function

        integer(c_int) function plait_channel_peer_ranks(channel) bind(c)
            import
            type(plait_channel), value :: channel
        end function

        subroutine plait_channel_destroy(channel) bind(c)
            import
            type(plait_channel), value :: channel
        end subroutine

        integer(c_int) function plait_layout_create(channel, count, destinations, layout) bind(c)
            import
            type(plait_channel), value :: channel
            integer(c_int64_t), value :: count
            integer(c_int), intent(in) :: destinations(*)
            type(plait_layout), intent(out) :: layout
        end function

        integer(c_int) function plait_layout_create_batches(channel, batch_count, destinations, counts, layout) bind(c)
            import
            type(plait_channel), value :: channel
            integer(c_int64_t), value :: batch_count
            integer(c_int), intent(in) :: destinations(*)
            integer(c_int64_t), intent(in) :: counts(*)
            type(plait_layout), intent(out) :: layout
        end function

        integer(c_int64_t) function plait_layout_count(layout) bind(c)
            import
            type(plait_layout), value :: layout
        end function

        integer(c_int) function plait_layout_peer_count(layout) bind(c)
            import
            type(plait_layout), value :: layout
        end function

        subroutine plait_layout_peers(layout, ranks, counts) bind(c)
            import
            type(plait_layout), value :: layout
            integer(c_int), intent(out), optional :: ranks(*)
            integer(c_int64_t), intent(out), optional :: counts(*)
        end subroutine

        subroutine plait_layout_destroy(layout) bind(c)
            import
            type(plait_layout), value :: layout
        end subroutine

        type(c_ptr) function c_partition(channel) bind(c, name="plait_channel_partition")
            import
            type(plait_channel), value :: channel
        end function

        integer(c_int) function c_layout_open(channel, field, layout) bind(c, name="plait_layout_open")
            import
            type(plait_channel), value :: channel
            character(kind=c_char), intent(in) :: field(*)
            type(plait_layout), intent(out) :: layout
        end function

        integer(c_int) function c_server(context, name, launch, partition, options, channel) &
                bind(c, name="plait_channel_open_server_f")
            import
            type(plait_context), value :: context
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: launch
            type(plait_partition), value :: partition
            type(c_options), intent(in) :: options
            type(plait_channel), intent(out) :: channel
        end function

        integer(c_int) function c_client(context, name, launch, options, channel) &
                bind(c, name="plait_channel_open_client_f")
            import
            type(plait_context), value :: context
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: launch
            type(c_options), intent(in) :: options
            type(plait_channel), intent(out) :: channel
        end function
    end interface

contains

    ! Opens the server's end if there is a partition, and else a client's.
    integer(c_int) function open_channel(context, name, launch, channel, options, partition) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: name
        integer, intent(in) :: launch
        type(plait_channel), intent(out) :: channel
        type(plait_channel_options), intent(in), optional :: options
        type(plait_partition), intent(in), optional :: partition
        type(plait_channel_options), target :: given
        type(c_options) :: converted
        if (present(options)) given = options
        converted = c_options(c_sizeof(converted), given%timeout, c_null_ptr, c_null_ptr, given%server_rank, &
                              given%transport, flag(given%redev))
        if (allocated(given%folder)) then
            given%folder = to_c(given%folder)
            converted%folder = c_loc(given%folder)
        end if
        if (allocated(given%parameters)) then
            given%parameters = to_c(given%parameters)
            converted%parameters = c_loc(given%parameters)
        end if
        if (present(partition)) then
            status = c_server(context, to_c(name), launch, partition, converted, channel)
        else
            status = c_client(context, to_c(name), launch, converted, channel)
        end if
    end function

    integer(c_int) function server_from_integer(context, name, launch, partition, channel, options) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: name
        integer, intent(in) :: launch
        type(plait_partition), intent(in) :: partition
        type(plait_channel), intent(out) :: channel
        type(plait_channel_options), intent(in), optional :: options
        status = open_channel(context, name, launch, channel, options, partition)
    end function

    integer(c_int) function server_from_f08(context, name, launch, partition, channel, options) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: name
        type(MPI_Comm), intent(in) :: launch
        type(plait_partition), intent(in) :: partition
        type(plait_channel), intent(out) :: channel
        type(plait_channel_options), intent(in), optional :: options
        status = open_channel(context, name, launch%MPI_VAL, channel, options, partition)
    end function

    integer(c_int) function client_from_integer(context, name, launch, channel, options) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: name
        integer, intent(in) :: launch
        type(plait_channel), intent(out) :: channel
        type(plait_channel_options), intent(in), optional :: options
        status = open_channel(context, name, launch, channel, options)
    end function

    integer(c_int) function client_from_f08(context, name, launch, channel, options) result(status)
        type(plait_context), intent(in) :: context
        character(*), intent(in) :: name
        type(MPI_Comm), intent(in) :: launch
        type(plait_channel), intent(out) :: channel
        type(plait_channel_options), intent(in), optional :: options
        status = open_channel(context, name, launch%MPI_VAL, channel, options)
    end function

    type(plait_partition) function plait_channel_partition(channel) result(partition)
        type(plait_channel), intent(in) :: channel
        partition%handle = c_partition(channel)
    end function

    integer(c_int) function plait_channel_send(channel, field, type, layout, values) result(status) bind(c, name="")
        type(plait_channel), intent(in) :: channel
        character(*, c_char), intent(in) :: field
        integer(c_int), intent(in) :: type
        type(plait_layout), intent(in) :: layout
        type(*), target, asynchronous :: values(..)
        status = c_send(channel, to_c(field), type, layout, address_of(values))
    end function

    integer(c_int) function plait_channel_receive(channel, field, type, layout, values) result(status) bind(c, name="")
        type(plait_channel), intent(in) :: channel
        character(*, c_char), intent(in) :: field
        integer(c_int), intent(in) :: type
        type(plait_layout), intent(in) :: layout
        type(*), target, asynchronous :: values(..)
        status = c_receive(channel, to_c(field), type, layout, address_of(values))
    end function

    integer(c_int) function plait_layout_open(channel, field, layout) result(status)
        type(plait_channel), intent(in) :: channel
        character(*), intent(in) :: field
        type(plait_layout), intent(out) :: layout
        status = c_layout_open(channel, to_c(field), layout)
    end function
end module
