! Moves particles to the ranks that own their slabs of space, and writes them to particles.h5.
program particles
    use, intrinsic :: iso_c_binding
    use mpi_f08
    use plait
    implicit none
    integer(c_int64_t), parameter :: count = 1000
    real(c_double) :: positions(3, count)
    real(c_double), allocatable :: owned(:, :)
    integer :: ranks, provided
    type(plait_context) :: context
    type(plait_plan) :: plan
    type(plait_writer) :: writer

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call check(plait_context_create(MPI_COMM_WORLD, context))
    call random_number(positions)

    call check(plait_plan_create(context, count, int(positions(1, :) * ranks), plan))
    allocate (owned(3, plait_plan_received_count(plan)))
    call check(plait_exchange(plan, 3 * c_sizeof(0.0_c_double), positions, owned))

    call check(plait_writer_create(context, "particles.h5", writer, replace=.true.))
    call check(plait_writer_add_dataset(writer, "position", PLAIT_TYPE_FLOAT64, row_shape=[3_c_int64_t]))
    call check(plait_writer_append(writer, "position", PLAIT_TYPE_FLOAT64, size(owned, 2, c_int64_t), owned))
    call check(plait_writer_set_text(writer, "position", "units", "m"))
    call check(plait_writer_commit(writer))

    call plait_writer_destroy(writer)
    call plait_plan_destroy(plan)
    call plait_context_destroy(context)
    call MPI_Finalize()

contains

    subroutine check(status)
        integer, intent(in) :: status
        if (status /= PLAIT_OK) error stop plait_context_error(context)
    end subroutine
end program
