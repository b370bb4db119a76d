/* Rows that cannot be stored yet, and that stay on the ranks that gave them: those of blocks, and those of a band that
 * is too large for rank 0. A rank has at most one piece in any row, so a dataset's pieces are found by bisection. */
#include "table/write/writer.h"

#include "core/box_cut.h"
#include "core/budget.h"

static const int64_t STEP_SIZE = 256 * PL_KIB;

/* A piece is its address in the spool, and its packed box. */
static int64_t piece_width(const pl_writer_object *dataset) {
    return 1 + 2 * (int64_t)dataset->spec->rank;
}

static int64_t count_pieces(const pl_writer_object *dataset) {
    return dataset->pieces.count / piece_width(dataset);
}

/* Returns its address. */
static int64_t piece_at(const pl_writer_object *dataset, int64_t number, pl_box *box) {
    const int64_t *piece = dataset->pieces.items + number * piece_width(dataset);
    pl_box_unpack(dataset->spec->rank, piece + 1, box);
    return piece[0];
}

static int64_t first_reaching(const pl_writer_object *dataset, int64_t row) {
    pl_box box;
    return PL_SEARCH(at, 0, count_pieces(dataset), (piece_at(dataset, at, &box), pl_box_rows(&box).end > row));
}

bool pl_next_held_part(const pl_writer_object *dataset, const pl_box *box, int64_t *cursor, pl_box *part) {
    pl_range rows = pl_box_rows(box);
    *cursor = *cursor ? *cursor : first_reaching(dataset, rows.start);
    while (*cursor < count_pieces(dataset)) {
        piece_at(dataset, (*cursor)++, part);
        if (part->start[0] >= rows.end)
            break;
        if (pl_box_overlap(part, box, part))
            return true;
    }
    return false;
}

void pl_get_held(const plait_writer *writer, const pl_writer_object *dataset, const pl_box *part, char *stored) {
    pl_box piece;
    int64_t size = dataset->spec->type->size;
    int64_t address = piece_at(dataset, first_reaching(dataset, part->start[0]), &piece);
    for (pl_box_run run = {0}; pl_box_next_run(part, &piece, part, &run) && pl_ok(writer->context);)
        pl_spool_read(writer->held, address + run.from * size, run.length * size, stored + run.to * size);
}

static void add_piece(plait_writer *writer, const pl_new_rows *added, const pl_box *box) {
    plait_context *context = writer->context;
    pl_writer_object *dataset = added->dataset;
    if (!writer->held && pl_spool_create(context, pl_budget(context, PL_FOR_WAITING_ROWS), &writer->held))
        return;
    int64_t size = dataset->spec->type->size, volume = pl_box_volume(box);
    int64_t most = pl_min(pl_divide_up(STEP_SIZE, size), volume);
    if (!PL_RESERVE(context, &dataset->pieces, dataset->pieces.count + piece_width(dataset)))
        return;
    int64_t *piece = dataset->pieces.items + dataset->pieces.count;
    piece[0] = pl_spool_size(writer->held);
    pl_box_pack(box, piece + 1);
    dataset->pieces.count += piece_width(dataset);
    writer->piece_count++;

    char *stored = pl_allocate(context, most, (size_t)size);
    pl_box step;
    for (int64_t done = 0; done < volume && pl_ok(context); done += pl_box_volume(&step)) {
        pl_box_cut(box, done, most, &step);
        pl_writer_get_part(writer, added, &step, stored);
        pl_spool_append(writer->held, stored, pl_box_volume(&step) * size);
    }
    free(stored);
}

void pl_writer_hold(plait_writer *writer, const pl_new_rows *added) {
    pl_writer_object *dataset = added->dataset;
    pl_box box, unstored;
    /* The tail always follows the pieces, so it becomes one. */
    pl_tail_box(dataset, &box);
    if (writer->h5 && pl_box_volume(&box) && pl_tail_load(writer, &dataset->tail))
        add_piece(writer, added, &box);
    pl_tail_drop(writer, &dataset->tail, dataset->tail.recent.count);

    pl_new_box(added, &box);
    pl_spec_rows_box(dataset->spec, (pl_range){dataset->stored, added->end}, &unstored);
    if (pl_box_overlap(&box, &unstored, &box))
        add_piece(writer, added, &box);
    dataset->tail_start = added->end;
}

void pl_drop_held(plait_writer *writer, pl_writer_object *dataset) {
    for (int64_t at = 0; at < count_pieces(dataset); at++) {
        pl_box box;
        int64_t address = piece_at(dataset, at, &box);
        pl_spool_discard(writer->held, address, pl_box_volume(&box) * dataset->spec->type->size);
    }
    writer->piece_count -= count_pieces(dataset);
    dataset->pieces.count = 0;
    if (writer->piece_count)
        return;
    pl_spool_destroy(writer->held);
    writer->held = NULL;
}
