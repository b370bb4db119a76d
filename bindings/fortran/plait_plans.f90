! plait/exchange.h.
module plait_plans
    use, intrinsic :: iso_c_binding
    use plait_core
    use plait_support
    implicit none
    private
    public :: plait_plan_create, plait_plan_create_batches, plait_plan_create_varying, plait_plan_item_count, &
        plait_plan_received_count, plait_plan_source_count, plait_plan_sources, plait_plan_source_offsets, plait_exchange, &
        plait_exchange_reverse, plait_exchange_begin, plait_exchange_reverse_begin, plait_exchange_progress, &
        plait_exchange_end, plait_plan_destroy

    type, bind(c), public :: plait_plan
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface
        integer(c_int) function plait_exchange(plan, item_size, send, receive) bind(c)
            import
            type(plait_plan), value :: plan
            integer(c_size_t), value :: item_size
            type(*), intent(in) :: send(*)
            type(*) :: receive(*)
        end function

        integer(c_int) function plait_exchange_reverse(plan, item_size, send, receive) bind(c)
            import
            type(plait_plan), value :: plan
            integer(c_size_t), value :: item_size
            type(*), intent(in) :: send(*)
            type(*) :: receive(*)
        end function

        type(c_ptr) function c_sources(plan) bind(c, name="plait_plan_sources")
            import
            type(plait_plan), value :: plan
        end function

        type(c_ptr) function c_source_offsets(plan) bind(c, name="plait_plan_source_offsets")
            import
            type(plait_plan), value :: plan
        end function

        integer(c_int) function c_begin(plan, item_size, send, receive) bind(c, name="plait_exchange_begin")
            import
            type(plait_plan), value :: plan
            integer(c_size_t), value :: item_size
            type(c_ptr), value :: send, receive
        end function

        integer(c_int) function c_reverse_begin(plan, item_size, send, receive) &
                bind(c, name="plait_exchange_reverse_begin")
            import
            type(plait_plan), value :: plan
            integer(c_size_t), value :: item_size
            type(c_ptr), value :: send, receive
        end function

        integer(c_int) function plait_plan_create(context, count, destinations, plan) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int64_t), value :: count
            integer(c_int), intent(in) :: destinations(*)
            type(plait_plan), intent(out) :: plan
        end function

        integer(c_int) function plait_plan_create_batches(context, batch_count, destinations, counts, plan) bind(c)
            import
            type(plait_context), value :: context
            integer(c_int64_t), value :: batch_count
            integer(c_int), intent(in) :: destinations(*)
            integer(c_int64_t), intent(in) :: counts(*)
            type(plait_plan), intent(out) :: plan
        end function

        integer(c_int) function plait_plan_create_varying(plan, lengths, received_lengths, varying) bind(c)
            import
            type(plait_plan), value :: plan
            integer(c_int64_t), intent(in) :: lengths(*)
            integer(c_int64_t), intent(out) :: received_lengths(*)
            type(plait_plan), intent(out) :: varying
        end function

        integer(c_int) function plait_exchange_progress(plan, done) bind(c)
            import
            type(plait_plan), value :: plan
            integer(c_int), intent(out) :: done
        end function

        integer(c_int64_t) function plait_plan_item_count(plan) bind(c)
            import
            type(plait_plan), value :: plan
        end function

        integer(c_int64_t) function plait_plan_received_count(plan) bind(c)
            import
            type(plait_plan), value :: plan
        end function

        integer(c_int) function plait_plan_source_count(plan) bind(c)
            import
            type(plait_plan), value :: plan
        end function

        integer(c_int) function plait_exchange_end(plan) bind(c)
            import
            type(plait_plan), value :: plan
        end function

        subroutine plait_plan_destroy(plan) bind(c)
            import
            type(plait_plan), value :: plan
        end subroutine
    end interface

contains

    function plait_plan_sources(plan) result(sources)
        type(plait_plan), intent(in) :: plan
        integer(c_int), allocatable :: sources(:)
        integer(c_int), pointer :: held(:)
        allocate (sources(plait_plan_source_count(plan)))
        if (size(sources) == 0) return
        call c_f_pointer(c_sources(plan), held, shape(sources))
        sources(:) = held
    end function

    function plait_plan_source_offsets(plan) result(offsets)
        type(plait_plan), intent(in) :: plan
        integer(c_int64_t), allocatable :: offsets(:)
        integer(c_int64_t), pointer :: held(:)
        allocate (offsets(plait_plan_source_count(plan) + 1), source=0_c_int64_t)
        if (size(offsets) == 1) return
        call c_f_pointer(c_source_offsets(plan), held, shape(offsets))
        offsets(:) = held
    end function

    integer(c_int) function plait_exchange_begin(plan, item_size, send, receive) result(status) bind(c, name="")
        type(plait_plan), intent(in) :: plan
        integer(c_size_t), intent(in) :: item_size
        type(*), target, asynchronous :: send(..), receive(..)
        status = c_begin(plan, item_size, address_of(send), address_of(receive))
    end function

    integer(c_int) function plait_exchange_reverse_begin(plan, item_size, send, receive) result(status) bind(c, name="")
        type(plait_plan), intent(in) :: plan
        integer(c_size_t), intent(in) :: item_size
        type(*), target, asynchronous :: send(..), receive(..)
        status = c_reverse_begin(plan, item_size, address_of(send), address_of(receive))
    end function
end module
