! Goes through the Fortran module. test_fortran.py makes the inputs, and judges the files that this writes.
program calls
    use, intrinsic :: iso_c_binding, long => c_int64_t
    use mpi_f08
    use plait
    implicit none
    type :: pair
        integer(long) :: x = 0, y = 0
    end type
    integer :: rank, ranks, provided
    type(plait_context) :: context

    call ok(plait_context_create_local(context, threads=1))
    call plait_context_destroy(context)
    call expect(plait_context_create_local(context, memory=1_long) == PLAIT_ERROR_ARGUMENT, "local options")
    call plait_context_destroy(context)
    call expect(plait_context_create(MPI_COMM_WORLD, context) == PLAIT_ERROR_ARGUMENT, "before MPI starts")
    call plait_context_destroy(context)

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call ok(plait_context_create(MPI_COMM_WORLD%MPI_VAL, context, memory=2_long**24, threads=1, io=PLAIT_IO_POSIX))
    call expect(len(plait_version()) >= 5, "version")
    call expect(plait_context_rank(context) == rank, "rank")
    call expect(plait_context_size(context) == ranks, "size")
    call ok(plait_context_agree(context, PLAIT_OK, "", match="step"))
    call expect(plait_context_agree(context, merge(PLAIT_ERROR_DATA, PLAIT_OK, rank == ranks - 1), "mine") &
        == PLAIT_ERROR_DATA, "one rank's failure")
    call expect(plait_context_error(context) == "mine", "its message")
    call try_exchange()
    call try_forests()
    call try_files()
    call try_tables()
    if (ranks > 1) call try_coupling()
    call plait_context_destroy(context)
    call MPI_Finalize()

contains

    subroutine ok(status)
        integer, intent(in) :: status
        if (status /= PLAIT_OK) error stop plait_context_error(context)
    end subroutine

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop what
    end subroutine

    ! x(i, j, k) is i + 3 j + 6 k, counting from 0.
    subroutine try_table_blocks(table)
        type(plait_table), intent(in) :: table
        type(plait_file_block) :: block, points(2)
        integer(c_int), target :: field(0:2, 1, 2), found(2)
        field = -1
        block = plait_file_block(start=[0, 1, rank], count=[2, 1, 2], stride=[2, 1, 2], &
                                 memory_shape=shape(field), memory_start=[1, 0, 0])
        call ok(plait_table_read_block(table, "x", PLAIT_TYPE_INT32, block, field))
        call expect(all(field(0, 1, :) == -1) .and. all([field(1:, 1, :)] - 6 * rank == [3, 5, 15, 17]), "a block")
        points(1) = plait_file_block(start=[2, 0, 7], count=[1, 1, 1])
        points(2) = plait_file_block(start=[0, 0, rank], count=[1, 1, 1])
        call ok(plait_table_read_blocks(table, "x", PLAIT_TYPE_INT32, points, [c_loc(found(1)), c_loc(found(2))]))
        call expect(all(found == [44, 6 * rank]), "blocks")
        call expect(plait_table_read_blocks(table, "x", PLAIT_TYPE_INT32, points, [c_loc(found)]) == PLAIT_ERROR_ARGUMENT, &
                    "too few arrays")
        block%stride = [1]
        call expect(plait_table_read_block(table, "x", PLAIT_TYPE_INT32, block, field) == PLAIT_ERROR_ARGUMENT, "a short list")
    end subroutine

    subroutine try_exchange()
        type(plait_plan) :: plan
        integer(long), target, asynchronous :: sent(3), got(2)
        type(pair), target, asynchronous :: pairs(2)
        integer :: before, status
        before = modulo(rank - 1, ranks)
        sent = [1, 2, 3] + 10 * rank
        call expect(plait_plan_create(context, 1_long, [ranks], plan) == PLAIT_ERROR_ARGUMENT, "a bad destination")
        call expect(index(plait_context_error(context), "rank") > 0, "its message")
        call ok(plait_plan_create(context, 3_long, [mod(rank + 1, ranks), -1, mod(rank + 1, ranks)], plan))
        call expect(all(plait_plan_sources(plan) == [before]) .and. all(plait_plan_source_offsets(plan) == [0, 2]), "sources")
        status = plait_exchange_begin(plan, 8_c_size_t, sent, pairs%x)
        if (status == PLAIT_OK) status = plait_exchange_end(plan)
        call expect(status == PLAIT_ERROR_ARGUMENT, "a component has gaps")
        call ok(plait_exchange_begin(plan, 8_c_size_t, sent, got))
        call ok(plait_exchange_end(plan))
        call expect(all(got == [1, 3] + 10 * before), "exchange")
        call ok(plait_exchange_reverse(plan, 8_c_size_t, -got, sent))
        call expect(all(sent == ([1, 2, 3] + 10 * rank) * [-1, 1, -1]), "reverse")
        call plait_plan_destroy(plan)
    end subroutine

    ! Columns 1 and 2 are a rank's part of a ring, and columns 0 and 3 are ghosts.
    subroutine try_forests()
        type(plait_forest) :: forest
        real(c_double), target, asynchronous :: cells(2, 0:3)
        integer(c_int32_t) :: roots(1), leaves(1)
        integer :: before, after
        before = modulo(rank - 1, ranks)
        after = mod(rank + 1, ranks)
        call expect(plait_forest_create(context, 1_long, 1_long, [0], [1_long], forest) == PLAIT_ERROR_ARGUMENT, &
            "a bad index")
        call ok(plait_forest_create(context, 1_long, 1_long, [0], [0_long], forest))
        roots = -1
        leaves = rank
        call ok(plait_forest_reduce(forest, PLAIT_REDUCTION_MAX, PLAIT_TYPE_INT32, 1_long, leaves, roots))
        call ok(plait_forest_broadcast(forest, 4_c_size_t, roots, leaves))
        call expect(leaves(1) == ranks - 1, "the largest rank")
        call plait_forest_destroy(forest)

        call ok(plait_forest_create(context, 4_long, 2_long, [after, before], [1_long, 2_long], forest, &
            positions=[3_long, 0_long]))
        cells = reshape([0, 0, 1, 2, 3, 4, 0, 0] + 10 * rank, [2, 4])
        call ok(plait_forest_broadcast_begin(forest, 16_c_size_t, cells, cells))
        call ok(plait_forest_end(forest))
        call expect(all(nint(cells(:, 0)) == [3, 4] + 10 * before), "the first ghost")
        call expect(all(nint(cells(:, 3)) == [1, 2] + 10 * after), "the last ghost")
        call ok(plait_forest_reduce_begin(forest, PLAIT_REDUCTION_SUM, PLAIT_TYPE_FLOAT64, 2_long, cells, cells))
        call ok(plait_forest_end(forest))
        call expect(all(nint([cells(:, 1:2)]) == 2 * ([1, 2, 3, 4] + 10 * rank)), "the sum of the ghosts")
        cells = reshape([0, 0, 1, 2, 3, 4, 0, 0], [2, 4])
        call ok(plait_forest_broadcast(forest, 8_c_size_t, cells(2, :), cells(2, :)))
        call ok(plait_forest_reduce(forest, PLAIT_REDUCTION_SUM, PLAIT_TYPE_FLOAT64, 1_long, cells(2, :), cells(2, :)))
        call expect(all(nint([cells]) == [0, 4, 1, 4, 3, 8, 0, 2]), "one array with gaps as roots and leaves")
        call plait_forest_destroy(forest)
    end subroutine

    ! The array (5, 2) holds 100 * j + i. Its first axis is split, and each block has a halo of one cell.
    subroutine try_files()
        type(plait_file) :: file
        type(plait_file_block) :: block
        integer(c_int32_t), allocatable, target, asynchronous :: field(:, :)
        type(pair), target, asynchronous :: pairs(14)
        integer(c_int32_t) :: rows(2)
        integer(long) :: first, count, end, i
        first = plait_block_start(5_long, ranks, rank)
        count = plait_block_start(5_long, ranks, rank + 1) - first
        allocate (field(0:count + 1, 2), source=-1)
        do i = 1, count
            field(i, :) = int(first + i) + [100, 200]
        end do
        block = plait_file_block(4, [5_long, 2_long], [first, 0_long], [count, 2_long], shape(field, long), [1_long, 0_long])
        call ok(plait_file_create(context, "array.bin  ", file, replace=.true., hints=MPI_INFO_NULL%MPI_VAL))
        call expect(plait_file_write_block_begin(file, 0_long, block, field(::2, :)) == PLAIT_ERROR_ARGUMENT, "gaps")
        call expect(plait_file_write_block_begin(file, 0_long, block, pairs%x) == PLAIT_ERROR_ARGUMENT, "a component")
        call ok(plait_file_write_block_begin(file, 0_long, block, field))
        call ok(plait_file_end(file))
        call ok(plait_file_write_ordered(file, 40_long, 4_long, [rank], end))
        call expect(end == 40 + 4 * ranks, "the end of the ordered write")
        call ok(plait_file_commit(file))
        call plait_file_destroy(file)

        call ok(plait_file_open(context, "array.bin", PLAIT_FILE_READ, file))
        call ok(plait_file_read_rows(file, 0_long, 4_long, 2_long, [7_long, 0_long], rows))
        call expect(all(rows == [203, 101]), "rows")
        block = plait_file_block(4, [5_long, 2_long], [3_long, 0_long], [1_long, 2_long])
        call ok(plait_file_read_block(file, 0_long, block, rows))
        call expect(all(rows == [104, 204]), "block")
        block%start = [0_long]
        call expect(plait_file_read_block(file, 0_long, block, field) == PLAIT_ERROR_ARGUMENT, "too few starts")
        call plait_file_destroy(file)
    end subroutine

    subroutine try_attributes(table)
        type(plait_table), intent(in) :: table
        type(plait_attribute), allocatable :: attributes(:)
        logical(c_bool), pointer :: mask(:, :)
        call ok(plait_table_list_attributes(table, "x", attributes))
        call expect(size(attributes) == 2, "the attributes")
        call expect(attributes(1)%name == "mask" .and. attributes(1)%type == PLAIT_TYPE_BOOL, "an attribute's type")
        call c_f_pointer(attributes(1)%values, mask, attributes(1)%shape)
        call expect(logical(size(mask, 1) == 3 .and. mask(3, 1) .and. count(mask) == 1), "its values")
        call expect(size(attributes(2)%shape) == 0 .and. .not. c_associated(attributes(2)%values), "a reference")
    end subroutine

    subroutine try_tables()
        type(plait_table) :: table
        type(plait_selection) :: selection
        type(plait_dataset_info) :: info
        type(plait_writer) :: writer
        real(c_double) :: values(3, 2, 2)
        type(c_ptr) :: names(2)
        type(plait_dataset_info) :: ragged
        type(plait_sequence) :: hits(2)
        real(c_double), pointer :: items(:)
        call ok(plait_table_open(context, [character(9) :: "a.h5", "second.h5"], table))
        call ok(plait_table_describe(table, "x", info))
        call expect(all(info%shape == [3, 2, 8]) .and. info%type == PLAIT_TYPE_INT16, "describe")
        call try_table_blocks(table)
        call try_attributes(table)
        call ok(plait_selection_create_rows(context, 2_long, [7_long, int(rank, long)], selection))
        call ok(plait_table_read(table, selection, "x", PLAIT_TYPE_FLOAT64, values))
        call ok(plait_table_read(table, selection, "name", PLAIT_TYPE_STRING, names))
        call expect(plait_text(names(1)) == "row 7", "text")
        call ok(plait_table_describe(table, "hits", ragged))
        call expect(ragged%item_size == 2 .and. ragged%item_type == PLAIT_TYPE_INT16, "describe ragged rows")
        call ok(plait_table_read(table, selection, "hits", PLAIT_TYPE_SEQUENCE + PLAIT_TYPE_FLOAT64, hits))
        call c_f_pointer(hits(1)%items, items, [hits(1)%count])
        call expect(nint(sum(items)) == 21 .and. hits(2)%count == rank, "ragged rows")
        call plait_selection_destroy(selection)

        call ok(plait_writer_create(context, "out.h5", writer))
        call ok(plait_writer_add_dataset(writer, "hits", PLAIT_TYPE_SEQUENCE + ragged%item_type))
        call ok(plait_writer_append(writer, "hits", PLAIT_TYPE_SEQUENCE + PLAIT_TYPE_FLOAT64, &
                                    merge(0_long, 2_long, rank == 1), hits))
        call plait_table_destroy(table)
        call ok(plait_writer_add_dataset(writer, "g/x", PLAIT_TYPE_INT32, row_shape=info%shape(1:2), level=3))
        call ok(plait_writer_append(writer, "g/x", PLAIT_TYPE_FLOAT64, 2_long, values))
        call ok(plait_writer_set_attribute(writer, "g", "box", PLAIT_TYPE_INT32, reshape([1, 2, 3, 4, 5, 6], [3, 2])))
        call ok(plait_writer_set_attribute(writer, "/", "done", PLAIT_TYPE_BOOL, .true._c_bool))
        call ok(plait_writer_set_attribute(writer, "/", "phase", PLAIT_TYPE_COMPLEX64, (1.0_c_float, 2.0_c_float)))
        call ok(plait_writer_set_attribute(writer, "/", "step", PLAIT_TYPE_INT32, 42))
        call ok(plait_writer_commit(writer))
        call plait_writer_destroy(writer)
        call try_written_blocks()
    end subroutine

    ! Each rank has one column of a field, inside a halo.
    subroutine try_written_blocks()
        type(plait_writer) :: writer
        type(plait_file_block) :: block
        type(plait_dataset_info) :: info
        integer(c_int32_t) :: field(0:3, 0:2)
        type(plait_table) :: table
        field = -1
        field(1:2, 1) = [2 * rank, 2 * rank + 1]
        block = plait_file_block(shape=[2, ranks], start=[0, rank], count=[2, 1], memory_shape=[4, 3], memory_start=[1, 1])
        call ok(plait_writer_open(context, "out.h5", writer, no_sync=.true.))
        call expect(plait_writer_write_block(writer, "field", PLAIT_TYPE_INT32, block, field, chunk_shape=[1_long]) &
                    == PLAIT_ERROR_ARGUMENT, "too few lengths of a chunk")
        call ok(plait_writer_write_block(writer, "field", PLAIT_TYPE_INT32, block, field, chunk_shape=[1_long, 4_long]))
        call ok(plait_writer_add_dataset(writer, "steps", PLAIT_TYPE_INT8, block%shape, chunk_shape=[2_long, 1_long, 5_long]))
        call ok(plait_writer_append_block(writer, "steps", PLAIT_TYPE_INT32, block, field))
        call ok(plait_writer_describe(writer, "steps", info))
        call expect(all(info%shape == [2, ranks, 1]), "describe what is written")
        call ok(plait_writer_write_block(writer, "one", PLAIT_TYPE_INT32, plait_file_block(), [7 + rank]))
        call ok(plait_writer_commit(writer))
        call plait_writer_destroy(writer)
        call ok(plait_table_open(context, ["out.h5"], table))
        call ok(plait_table_read_block(table, "one", PLAIT_TYPE_INT32, plait_file_block(), field))
        call expect(field(0, 0) == 7, "a scalar")
        call plait_table_destroy(table)
    end subroutine

    ! Rank 0 is a client, and the others a server that doubles what it is sent.
    subroutine try_coupling()
        type(MPI_Comm) :: side
        type(plait_partition) :: partition
        type(plait_channel) :: channel
        type(plait_layout) :: layout
        type(plait_channel_options) :: options
        integer(long), allocatable, target, asynchronous :: values(:)
        integer :: owners(3)
        options = plait_channel_options(timeout=60, folder=".", server_rank=1)
        call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), 0, side)
        call plait_context_destroy(context)
        call ok(plait_context_create(side, context))
        if (rank == 0) then
            values = [9, 0, 4]
            call ok(plait_channel_open_client(context, "twice", MPI_COMM_WORLD%MPI_VAL, channel, options))
            call ok(plait_partition_locate_ids(plait_channel_partition(channel), 3_long, values, owners))
            call ok(plait_layout_create(channel, 3_long, owners, layout))
            call ok(plait_channel_begin_send(channel))
            call ok(plait_channel_send(channel, "ids", PLAIT_TYPE_INT64, layout, values))
            call ok(plait_channel_end_phase(channel))
            call ok(plait_channel_begin_receive(channel))
            call ok(plait_channel_receive(channel, "doubled", PLAIT_TYPE_INT64, layout, values))
            call ok(plait_channel_end_phase(channel))
            call expect(all(values == [18, 0, 8]), "the reply")
        else
            call ok(plait_partition_create_blocks(context, 0, 10_long, partition))
            call ok(plait_channel_open_server(context, "twice", MPI_COMM_WORLD, partition, channel, options))
            call ok(plait_channel_begin_receive(channel))
            call ok(plait_layout_open(channel, "ids", layout))
            allocate (values(plait_layout_count(layout)))
            call ok(plait_channel_receive(channel, "ids", PLAIT_TYPE_INT64, layout, values))
            call ok(plait_channel_end_phase(channel))
            values(:) = 2 * values
            call ok(plait_channel_begin_send(channel))
            call ok(plait_channel_send(channel, "doubled", PLAIT_TYPE_INT64, layout, values))
            call ok(plait_channel_end_phase(channel))
        end if
        call ok(plait_channel_close(channel))
        call plait_layout_destroy(layout)
        call plait_channel_destroy(channel)
        call plait_partition_destroy(partition)
    end subroutine
end program
