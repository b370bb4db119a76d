! What the other modules need to speak to C. Not part of the interface.
module plait_support
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: to_c, from_c, address_of, flag

contains

    pure function to_c(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: to_c
        to_c = trim(text) // c_null_char
    end function

    function from_c(pointer) result(text)
        type(c_ptr), value :: pointer
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        interface
            integer(c_size_t) function strlen(pointer) bind(c)
                import
                type(c_ptr), value :: pointer
            end function
        end interface
        call c_f_pointer(pointer, letters, [strlen(pointer)])
        allocate (character(size(letters)) :: text)
        text = transfer(letters, text)
    end function

    ! For a buffer that plait keeps after the call, where a compiler's temporary copy would be lost. An array with gaps
    ! becomes NULL, which plait refuses. The procedure that the user calls must be bind(c): for any other, gfortran
    ! passes a copy of a component such as particles%x, which then seems to have no gaps.
    type(c_ptr) function address_of(buffer)
        type(*), target :: buffer(..)
        address_of = c_null_ptr
        if (is_contiguous(buffer)) address_of = c_loc(buffer)
    end function

    pure integer(c_int) function flag(given)
        logical, intent(in), optional :: given
        flag = 0
        if (present(given)) flag = merge(1, 0, given)
    end function
end module
