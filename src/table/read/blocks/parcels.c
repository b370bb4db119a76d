/* Taking pieces from hauls to their places: directly on their reader, and as parcels to the other ranks.
 *
 * A parcel is a label and then a piece's values in the dataset's type, which the claimant converts. Where a round would
 * overfill any rank's buffers, as when all ranks want the same cells, its parcels go in several slices. */
#include "array/user_block.h"
#include "core/budget.h"
#include "core/radix.h"
#include "core/tasks.h"
#include "exchange/plan.h"
#include "table/read/blocks/pieces.h"
#include "type/values.h"

#include <string.h>

typedef struct label {
    int64_t number, size;
} label;

typedef struct parcel {
    int64_t key; /* its claimant, and later its slice */
    const pl_piece *piece;
    const pl_haul *haul;
    int64_t offset; /* of its label in the mail */
} parcel;

typedef struct sharing {
    pl_block_read *read;
    plait_context *context;
    const pl_type *stored;
    PL_LIST(parcel) parcels;
    pl_range slice;            /* of the parcels */
    PL_LIST(int64_t) arrivals; /* where their labels lie */
} sharing;

/* Copies a piece out of a haul. */
static void copy_piece(const pl_block_read *read, const pl_piece *piece, const pl_haul *haul, char *to,
                       const int64_t *to_steps) {
    int64_t size = read->strip.dataset->type->size, steps[PL_MAX_RANK];
    const char *from = haul->values;
    pl_dense_steps(read->rank, haul->box + read->rank, size, steps);
    for (int axis = 0; axis < read->rank; axis++) {
        from += (piece->axes[axis] - haul->box[axis]) * steps[axis];
        steps[axis] *= pl_piece_strides(read, piece)[axis];
    }
    pl_copy_stepped(read->rank, pl_piece_counts(read, piece), size, from, steps, to, to_steps);
}

static void gather_piece(const pl_block_read *read, const pl_piece *piece, const pl_haul *haul, char *dense) {
    int64_t steps[PL_MAX_RANK];
    pl_dense_steps(read->rank, pl_piece_counts(read, piece), read->strip.dataset->type->size, steps);
    copy_piece(read, piece, haul, dense, steps);
}

static void refuse_value(const pl_block_read *read, const pl_piece *piece, int64_t index, const char *dense) {
    const pl_dataset *dataset = read->strip.dataset;
    pl_box point = {.rank = read->rank};
    char place[PL_BOX_TEXT_SIZE], value[PL_TYPE_TEXT_SIZE], type[PL_TYPE_TEXT_SIZE];
    pl_values_describe(dataset->type, 1, dense + index * dataset->type->size, value);
    for (int axis = read->rank - 1; axis >= 0; axis--) {
        int64_t count = pl_piece_counts(read, piece)[axis];
        point.start[axis] = piece->axes[axis] + index % count * pl_piece_strides(read, piece)[axis];
        point.count[axis] = 1;
        index /= count;
    }
    pl_fail(read->context, PLAIT_ERROR_DATA, "%s: %s: element %s holds %s, which does not fit %s",
            read->round.table->paths[pl_file_of_cell(read, piece->cell)], dataset->path,
            pl_box_index_text(&point, 0, place), value, pl_type_describe(read->strip.type, type));
}

/* A worker's room for a piece in the dataset's type, which is returned, and in the caller's. NULL on failure. */
static char *room_for(const pl_block_read *read, int worker, const pl_piece *piece, char **converted) {
    int64_t count = pl_piece_volume(read, piece);
    int64_t size = pl_round_up(count * read->strip.dataset->type->size, _Alignof(max_align_t));
    char *room =
        pl_buffer_reuse(read->context, &read->round.workers[worker].values, size + count * read->strip.type->size);
    *converted = room ? room + size : NULL;
    return room;
}

static void put_in_place(const pl_block_read *read, const pl_piece *piece, const char *dense) {
    int64_t steps[PL_MAX_RANK], size = read->strip.type->size;
    pl_dense_steps(read->rank, pl_piece_counts(read, piece), size, steps);
    pl_copy_stepped(read->rank, pl_piece_counts(read, piece), size, dense, steps, piece->values, piece->steps);
}

static void convert_into_place(pl_block_read *read, int worker, const pl_piece *piece, const char *dense,
                               char *converted) {
    const pl_type *type = read->strip.type;
    int64_t count = pl_piece_volume(read, piece);
    pl_arena *results = &read->round.workers[worker].results;
    int64_t fitted = pl_convert(read->context, results, count, read->strip.dataset->type, dense, type, converted);
    if (fitted < count)
        refuse_value(read, piece, fitted, dense);
    if (!pl_ok(read->context))
        return;
    pl_values_replace_null_texts(type, count, converted);
    put_in_place(read, piece, converted);
}

void pl_place_from_haul(pl_block_read *read, int worker, const pl_piece *piece, const pl_haul *haul) {
    if (read->strip.as_stored) {
        copy_piece(read, piece, haul, piece->values, piece->steps);
        return;
    }
    char *converted = NULL, *dense = room_for(read, worker, piece, &converted);
    if (!dense)
        return;
    gather_piece(read, piece, haul, dense);
    convert_into_place(read, worker, piece, dense, converted);
}

/* What values point to can be measured only once they are loaded. */
static int64_t measure_values(const sharing *s) {
    const pl_read_round *round = &s->read->round;
    int64_t bytes = 0, values = 0;
    for (int worker = 0; worker < pl_worker_count(s->context); worker++)
        bytes += round->workers[worker].buffered.total;
    PL_EACH(p, s->parcels)
        values += pl_piece_volume(s->read, p->piece);
    return s->stored->size + bytes / pl_clamp(round->buffer.count / s->stored->size, 1, values);
}

static void list_parcels(sharing *s) {
    const pl_block_read *read = s->read;
    for (int64_t number = read->round.loads.start; number < read->round.loads.end && pl_ok(s->context); number++) {
        pl_range claims = read->round.located.items[number].sections;
        const pl_haul *haul = &read->hauls.items[number];
        for (int64_t at = claims.start; haul->is_shared && at < claims.end; at++) {
            const pl_piece *piece = pl_piece_at(read, &read->claims.received, at);
            if (piece->claimant != s->context->rank)
                PL_PUSH(s->context, &s->parcels, (parcel){piece->claimant, piece, haul, 0});
        }
    }
    pl_sort_records(s->context, s->parcels.items, s->parcels.count, sizeof(parcel));
    if (s->parcels.count)
        s->read->value_size = measure_values(s);
}

static int64_t weigh(const sharing *s, const parcel *p) {
    return (int64_t)sizeof(label) + pl_piece_volume(s->read, p->piece) * s->read->value_size;
}

/* Deals each claimant's parcels to the slices by their bytes. Each pair of ranks starts with another slice, which
 * spreads those that have little for each other. */
static void deal_parcels(sharing *s, const int64_t *sizes, int64_t slices) {
    int64_t dealt = 0;
    PL_EACH(p, s->parcels) {
        int64_t share = dealt / pl_divide_up(*sizes, slices);
        p->key = (share + p->piece->claimant + s->context->rank) % slices;
        dealt += weigh(s, p);
        if (dealt == *sizes) {
            sizes++;
            dealt = 0;
        }
    }
    pl_sort_records(s->context, s->parcels.items, s->parcels.count, sizeof(parcel));
}

/* Collective; agrees first. A plan tells each rank how much would arrive if nothing were sliced. Returns how many
 * slices there are, or 0 after a failure. */
static int64_t cut_slices(sharing *s) {
    plait_context *context = s->context;
    int *claimants = pl_allocate(context, s->parcels.count, sizeof *claimants);
    int64_t *sizes = pl_allocate_zeroed(context, s->parcels.count, sizeof *sizes);
    int64_t count = 0, busiest = 0, slices = 0;
    for (int64_t at = 0; at < s->parcels.count && pl_ok(context); at++) {
        const parcel *p = &s->parcels.items[at];
        count += !at || p->key != p[-1].key;
        claimants[count - 1] = (int)p->key;
        sizes[count - 1] += weigh(s, p);
        busiest += weigh(s, p);
    }
    plait_plan *plan = NULL;
    if (!pl_plan_create_batches(context, count, claimants, sizes, &plan)) {
        busiest = pl_max(busiest, plait_plan_received_count(plan));
        if (!pl_agree_max(context, &busiest))
            slices = pl_divide_up(busiest, pl_budget(context, PL_FOR_READ_MESSAGES));
    }
    if (slices)
        deal_parcels(s, sizes, slices);
    plait_plan_destroy(plan);
    free(claimants);
    free(sizes);
    return slices;
}

/* Flat values only get their room here, and are then gathered on all threads. */
static void add_parcel(const sharing *s, parcel *p) {
    pl_mail *mail = &s->read->round.mail;
    int64_t count = pl_piece_volume(s->read, p->piece);
    p->offset = mail->outgoing.count;
    pl_buffer_extend(s->context, &mail->outgoing, sizeof(label));
    if (pl_type_is_flat(s->stored)) {
        pl_buffer_extend(s->context, &mail->outgoing, count * s->stored->size);
    } else {
        char *unused = NULL, *dense = room_for(s->read, 0, p->piece, &unused);
        if (!dense)
            return;
        gather_piece(s->read, p->piece, p->haul, dense);
        pl_values_pack(s->context, s->stored, count, dense, &mail->outgoing);
    }
    label l = {p->piece->number, mail->outgoing.count - p->offset - (int64_t)sizeof l};
    if (pl_ok(s->context))
        memcpy(mail->outgoing.items + p->offset, &l, sizeof l);
    pl_mail_address(s->context, mail, (int)p->piece->claimant);
}

static void fill_parcel(void *state, int worker, int64_t task) {
    (void)worker;
    const sharing *s = state;
    const parcel *p = &s->parcels.items[s->slice.start + task];
    gather_piece(s->read, p->piece, p->haul, (char *)s->read->round.mail.outgoing.items + p->offset + sizeof(label));
}

static void open_parcel(void *state, int worker, int64_t task) {
    const sharing *s = state;
    pl_block_read *read = s->read;
    const unsigned char *start = read->round.mail.received.items + s->arrivals.items[task];
    label l;
    memcpy(&l, start, sizeof l);
    pl_cursor bytes = {.at = start + sizeof l, .left = l.size};
    const pl_piece *piece = pl_piece_at(read, &read->asked, l.number);
    if (read->strip.as_stored) {
        put_in_place(read, piece, (const char *)bytes.at);
        return;
    }
    char *converted = NULL, *dense = room_for(read, worker, piece, &converted);
    pl_arena pointed_to = {0};
    bool is_packed = !pl_type_is_flat(s->stored);
    if (dense && is_packed)
        pl_values_unpack(s->context, &pointed_to, s->stored, pl_piece_volume(read, piece), &bytes, dense);
    if (pl_ok(s->context))
        convert_into_place(read, worker, piece, is_packed ? dense : (const char *)bytes.at, converted);
    pl_arena_clear(&pointed_to);
}

static void run_tasks(sharing *s, int64_t count, void (*run)(void *state, int worker, int64_t task)) {
    pl_run_tasks(s->context, &(pl_tasks){.state = s, .count = count, .run = run});
}

static plait_status send_slice(sharing *s, int64_t slice) {
    pl_mail *mail = &s->read->round.mail;
    s->slice.start = s->slice.end;
    while (s->slice.end < s->parcels.count && s->parcels.items[s->slice.end].key == slice && pl_ok(s->context))
        add_parcel(s, &s->parcels.items[s->slice.end++]);
    if (pl_type_is_flat(s->stored))
        run_tasks(s, pl_length(s->slice), fill_parcel);
    if (pl_mail_send(s->context, mail))
        return pl_status(s->context);
    s->arrivals.count = 0;
    for (int64_t offset = 0; offset < mail->received.count && PL_PUSH(s->context, &s->arrivals, offset);) {
        label l;
        memcpy(&l, mail->received.items + offset, sizeof l);
        offset += (int64_t)sizeof l + l.size;
    }
    run_tasks(s, s->arrivals.count, open_parcel);
    return PLAIT_OK;
}

plait_status pl_share_hauls(pl_block_read *read) {
    sharing s = {.read = read, .context = read->context, .stored = read->strip.dataset->type};
    list_parcels(&s);
    int64_t most = s.parcels.count;
    plait_status status = pl_agree_max(s.context, &most);
    int64_t slices = !status && most ? cut_slices(&s) : 0;
    if (most && !slices)
        status = pl_status(s.context);
    for (int64_t slice = 0; slice < slices && !status; slice++)
        status = send_slice(&s, slice);
    free(s.parcels.items);
    free(s.arrivals.items);
    return status;
}
