/* Handing buffered rows to their claimants: a rank's own by copying, and the others' as parcels.
 *
 * A parcel is a label and then, strip after strip, some of a claim's rows. Where a round would overfill any rank's
 * buffers, as when all ranks want the same rows, every claim is sent in the same number of slices. */
#include "core/budget.h"
#include "core/radix.h"
#include "core/tasks.h"
#include "exchange/plan.h"
#include "table/read/round.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

typedef struct label {
    int64_t claim, rows, size;
} label;

typedef struct parcel {
    int64_t rank;
    const pl_section *section; /* on the sender */
    pl_claim *claim;
    int64_t rows;
    int64_t offset, size; /* of its rows in the buffer */
} parcel;

typedef struct delivery {
    pl_read_round *round;
    plait_context *context;
    bool flat, whole; /* true of all strips */

    int64_t row_size; /* of all strips; an estimate unless they are flat */
    PL_LIST(parcel) outgoing, incoming;
    int *destinations;
    int64_t *sizes;
    plait_plan *plan;
} delivery;

static void mark_delivered(pl_claim *claim, int64_t rows) {
    if (rows == claim->rows)
        return;
    pl_walk w = pl_start_walk(claim, rows);
    while (w.left)
        pl_step(&w);
    claim->next_run = (w.run - claim->runs) % claim->run_count;
    claim->next_row = w.skipped;
}

static void refuse_value(const delivery *d, const pl_strip *strip, const pl_section *section, int64_t row,
                         const void *value) {
    char shown[PL_TYPE_TEXT_SIZE], type[PL_TYPE_TEXT_SIZE];
    pl_fail(d->context, PLAIT_ERROR_DATA, "%s: %s: row %" PRId64 " holds %s, which does not fit %s",
            d->round->table->paths[section->file], strip->dataset->path, row - section->file_start,
            pl_values_describe(strip->dataset->type, 1, value, shown), pl_type_describe(strip->type, type));
}

/* Converts a parcel's rows of one strip, to `packed` or, if that is NULL, to their places on this rank. */
static void gather(const delivery *d, const pl_strip *strip, const parcel *p, pl_arena *arena, char *packed) {
    const pl_type *stored = strip->dataset->type;
    int64_t from_size = strip->elements * stored->size, to_size = strip->elements * strip->type->size;
    /* Buffered values may point into memory that lasts only for the round. */
    bool copies = strip->as_stored && (d->flat || packed || pl_loads_results(strip, p->section));
    for (pl_walk w = pl_start_walk(p->claim, p->rows); w.left;) {
        int64_t done = p->rows - w.left;
        pl_claimed_run run = pl_step(&w);
        const char *from = strip->buffered + (p->section->buffered + run.row - p->section->rows.start) * from_size;
        char *to = packed ? packed + done * to_size : strip->values + run.position * to_size;
        if (copies) {
            memcpy(to, from, (size_t)(run.count * to_size));
            continue;
        }
        int64_t fitted = pl_convert(d->context, arena, run.count * strip->elements, stored, from, strip->type, to);
        if (fitted < run.count * strip->elements) {
            refuse_value(d, strip, p->section, run.row + fitted / strip->elements, from + fitted * stored->size);
            return;
        }
    }
}

static void scatter_part(const pl_strip *strip, pl_claimed_run run, const char *from) {
    pl_box part = pl_box_with_rows(&strip->box, (pl_range){run.position, run.position + run.count});
    pl_box request = pl_box_with_rows(&strip->request, (pl_range){0, run.position + run.count});
    pl_box_copy(&part, from, &request, strip->values, (size_t)strip->type->size);
}

static void scatter(const pl_strip *strip, const parcel *p, const char *from) {
    int64_t row_size = strip->elements * strip->type->size;
    for (pl_walk w = pl_start_walk(p->claim, p->rows); w.left;) {
        pl_claimed_run run = pl_step(&w);
        if (strip->whole)
            memcpy(strip->values + run.position * row_size, from, (size_t)(run.count * row_size));
        else
            scatter_part(strip, run, from);
        from += run.count * row_size;
    }
}

/* Only parcels place a part of a row, or go in slices, so for those a rank sends them even to itself. */
static bool stays_here(const delivery *d, const pl_section *section, const pl_claim *claim) {
    bool is_loaded = !d->round->is_oversized || pl_loads_results(d->round->strips, section);
    return d->whole && is_loaded && claim->rank == d->context->rank;
}

static void run_tasks(delivery *d, int64_t count, void (*run)(void *state, int worker, int64_t task)) {
    pl_run_tasks(d->context, &(pl_tasks){.state = d, .count = count, .run = run});
}

/* A task is one section of one strip. */
static void copy_own_rows(void *state, int worker, int64_t task) {
    const delivery *d = state;
    const pl_read_round *round = d->round;
    pl_arena *results = &round->workers[worker].results;
    int64_t sections = round->sections.end - round->sections.start;
    const pl_strip *strip = &round->strips[task / sections];
    const pl_section *section = &round->routing->sections.items[round->sections.start + task % sections];
    for (int64_t i = section->claims.start; i < section->claims.end && pl_ok(d->context); i++) {
        pl_claim *claim = &round->routing->served.items[i];
        if (stays_here(d, section, claim) && !pl_loads_in_place(strip, section))
            gather(d, strip, &(parcel){.section = section, .claim = claim, .rows = claim->rows}, results, NULL);
    }
}

static void list_parcels(delivery *d) {
    const pl_read_round *round = d->round;
    for (int64_t number = round->sections.start; number < round->sections.end && pl_ok(d->context); number++) {
        const pl_section *section = &round->routing->sections.items[number];
        for (int64_t i = section->claims.start; i < section->claims.end; i++) {
            pl_claim *claim = &round->routing->served.items[i];
            if (!stays_here(d, section, claim))
                PL_PUSH(d->context, &d->outgoing, (parcel){.rank = claim->rank, .section = section, .claim = claim});
        }
    }
    pl_sort_records(d->context, d->outgoing.items, d->outgoing.count, sizeof(parcel));
    d->destinations = pl_allocate(d->context, d->outgoing.count, sizeof *d->destinations);
    d->sizes = pl_allocate(d->context, d->outgoing.count, sizeof *d->sizes);
}

/* Returns the bytes to send. The odd rows of different claims fall in different slices. */
static int64_t size_parcels(delivery *d, int64_t slice, int64_t slices) {
    int64_t total = 0;
    for (int64_t i = 0; i < d->outgoing.count; i++) {
        parcel *p = &d->outgoing.items[i];
        p->rows = p->claim->rows / slices + ((slice + i + d->context->rank) % slices < p->claim->rows % slices);
        p->claim->slice_rows = p->rows;
        p->size = p->rows * d->row_size;
        total += p->rows ? (int64_t)sizeof(label) : 0;
        p->offset = total;
        total += p->size;
    }
    return total;
}

static plait_status make_plan(delivery *d) {
    int64_t count = pl_ok(d->context) ? d->outgoing.count : 0;
    for (int64_t i = 0; i < count; i++) {
        const parcel *p = &d->outgoing.items[i];
        d->destinations[i] = (int)p->rank;
        d->sizes[i] = p->rows ? (int64_t)sizeof(label) + p->size : 0;
    }
    plait_plan_destroy(d->plan);
    d->plan = NULL;
    return pl_plan_create_batches(d->context, count, d->destinations, d->sizes, &d->plan);
}

static void seal(const delivery *d, const parcel *p) {
    memcpy(d->round->sending.items + p->offset - sizeof(label), &(label){p->claim->number, p->rows, p->size},
           sizeof(label));
    mark_delivered(p->claim, p->rows);
}

static void pack_flat(void *state, int worker, int64_t task) {
    (void)worker;
    const delivery *d = state;
    const pl_read_round *round = d->round;
    const parcel *p = &d->outgoing.items[task];
    if (!p->rows)
        return;
    char *to = (char *)round->sending.items + p->offset;
    for (const pl_strip *strip = round->strips; strip < round->strips + round->strip_count; strip++) {
        gather(d, strip, p, NULL, to);
        to += p->rows * strip->elements * strip->type->size;
    }
    seal(d, p);
}

static char *room_for_values(const delivery *d, int worker, const pl_strip *strip, int64_t rows) {
    pl_buffer *values = &d->round->workers[worker].values;
    return pl_ok(d->context) ? pl_buffer_reuse(d->context, values, rows * strip->elements * strip->type->size) : NULL;
}

static void pack_pointed(delivery *d) {
    pl_read_round *round = d->round;
    round->sending.count = 0;
    for (int64_t i = 0; i < d->outgoing.count && pl_ok(d->context); i++) {
        parcel *p = &d->outgoing.items[i];
        if (!p->rows || !pl_buffer_extend(d->context, &round->sending, sizeof(label)))
            continue;
        p->offset = round->sending.count;
        for (const pl_strip *strip = round->strips; strip < round->strips + round->strip_count; strip++) {
            pl_arena copies = {0};
            char *values = room_for_values(d, 0, strip, p->rows);
            if (values)
                gather(d, strip, p, &copies, values);
            if (pl_ok(d->context))
                pl_values_pack(d->context, strip->type, p->rows * strip->elements, values, &round->sending);
            pl_arena_clear(&copies);
        }
        p->size = round->sending.count - p->offset;
        seal(d, p);
    }
}

static void unpack_parcel(void *state, int worker, int64_t task) {
    const delivery *d = state;
    const parcel *p = &d->incoming.items[task];
    const pl_read_round *round = d->round;
    pl_cursor bytes = {.at = round->arriving.items + p->offset, .left = p->size};
    for (const pl_strip *strip = round->strips; strip < round->strips + round->strip_count; strip++) {
        int64_t count = p->rows * strip->elements;
        char *unpacked = d->flat ? NULL : room_for_values(d, worker, strip, p->rows);
        if (unpacked)
            pl_values_unpack(d->context, &round->workers[worker].results, strip->type, count, &bytes, unpacked);
        if (pl_ok(d->context))
            scatter(strip, p, unpacked ? unpacked : pl_take(&bytes, count * strip->type->size));
    }
    mark_delivered(p->claim, p->rows);
}

static void unpack(delivery *d, int64_t total) {
    const pl_read_round *round = d->round;
    d->incoming.count = 0;
    for (int64_t offset = 0; offset < total;) {
        label l;
        memcpy(&l, round->arriving.items + offset, sizeof l);
        offset += (int64_t)sizeof l;
        parcel p = {.claim = &round->routing->asked.items[l.claim], .rows = l.rows, .offset = offset, .size = l.size};
        if (!PL_PUSH(d->context, &d->incoming, p))
            return;
        offset += l.size;
    }
    run_tasks(d, d->incoming.count, unpack_parcel);
}

static void read_into_parcels(const delivery *d, int64_t total) {
    pl_read_round *round = d->round;
    if (!PL_RESERVE(d->context, &round->sending, total))
        return;
    PL_EACH(p, d->outgoing) {
        p->claim->parcel = (char *)round->sending.items + p->offset;
        seal(d, p);
    }
    pl_scatter_round(round);
}

static plait_status exchange_parcels(delivery *d) {
    pl_read_round *round = d->round;
    int64_t arriving = plait_plan_received_count(d->plan);
    PL_RESERVE(d->context, &round->arriving, arriving);
    if (pl_agree(d->context) || pl_exchange(d->plan, 1, round->sending.items, round->arriving.items))
        return pl_status(d->context);
    unpack(d, arriving);
    return PLAIT_OK;
}

static plait_status send_slice(delivery *d, int64_t slice, int64_t slices) {
    int64_t total = size_parcels(d, slice, slices);
    if (d->round->is_oversized)
        pl_load_slice(d->round);
    if (!d->flat)
        pack_pointed(d);
    else if (pl_ok(d->context) && PL_RESERVE(d->context, &d->round->sending, total))
        run_tasks(d, d->outgoing.count, pack_flat);
    bool planned = d->flat && slices == 1;
    return !planned && make_plan(d) ? pl_status(d->context) : exchange_parcels(d);
}

/* The first plan tells each rank how much would arrive if nothing were sliced. */
static plait_status send_parcels(delivery *d) {
    plait_context *context = d->context;
    int64_t sent = size_parcels(d, 0, 1);
    if (make_plan(d))
        return pl_status(context);
    int64_t busiest = pl_max(sent, plait_plan_received_count(d->plan));
    plait_status status = pl_agree_max(context, &busiest);
    int64_t slices = pl_divide_up(busiest, pl_budget(context, PL_FOR_READ_MESSAGES));
    if (status)
        return status;
    if (d->flat && slices <= 1 && pl_can_scatter_round(d->round)) {
        read_into_parcels(d, sent);
        return slices ? exchange_parcels(d) : PLAIT_OK;
    }
    if (d->flat)
        pl_load_round(d->round);
    run_tasks(d, d->round->strip_count * pl_length(d->round->sections), copy_own_rows);
    for (int64_t slice = 0; slice < slices && !status; slice++)
        status = send_slice(d, slice, slices);
    return status;
}

static void survey_strips(delivery *d) {
    const pl_read_round *round = d->round;
    d->flat = pl_strip_is_flat(round->strips);
    d->whole = round->strips->whole;
    for (pl_strip *strip = round->strips; strip < round->strips + round->strip_count; strip++) {
        strip->packed_after = d->row_size;
        d->row_size += strip->elements * (d->flat ? strip->type->size : strip->type->size + strip->dataset->type->size);
    }
}

/* About how many different rows of a section go into parcels. */
static int64_t count_sent_rows(const delivery *d, const pl_section *section) {
    const pl_claim *claims = d->round->routing->served.items;
    int64_t rows = 0;
    for (int64_t i = section->claims.start; i < section->claims.end; i++)
        rows += stays_here(d, section, &claims[i]) ? 0 : claims[i].rows;
    return pl_min(rows, pl_length(section->rows));
}

/* What values point to can be measured only once they are loaded. */
static void load_and_measure(delivery *d) {
    pl_read_round *round = d->round;
    int64_t bytes = pl_load_round(round), rows = 0;
    for (int64_t at = round->sections.start; at < round->sections.end; at++)
        rows += count_sent_rows(d, &round->routing->sections.items[at]);
    d->row_size += pl_min(bytes / pl_max(rows, 1), pl_budget(d->context, PL_FOR_READ_MESSAGES));
}

plait_status pl_deliver_round(pl_read_round *round) {
    plait_context *context = round->table->context;
    delivery d = {.round = round, .context = context};
    survey_strips(&d);
    if (!d.flat)
        load_and_measure(&d);
    list_parcels(&d);
    plait_status status = send_parcels(&d);
    plait_plan_destroy(d.plan);
    free(d.outgoing.items);
    free(d.incoming.items);
    free(d.destinations);
    free(d.sizes);
    return status;
}
