/* Two-phase I/O, which turns the ranks' many short runs into a few large calls. In each round, every aggregator has one
 * window of its file domain in memory.
 *
 * A round takes as many steps as the busiest rank needs to stay in its budget. In a step a rank sends each aggregator
 * a request: a list of runs, and for a write their values. For a read the values come back in a second message. */
#include "array/domains.h"
#include "core/budget.h"
#include "core/collective.h"
#include "exchange/mail.h"

#include <string.h>

enum {

    WORTH_A_READ = 64 << 10, /* skipping this much pays for one more call */
    NO_ROUND = -1
};

/* `repeats` runs of `count` positions, `step` apart. */
typedef struct run {
    int64_t position, count, step, repeats;
} run;

/* Followed by its runs, and then any values, padded to the alignment of the next request. */
typedef struct request {
    int64_t rank, run_count, values_size;
} request;

typedef struct mover {
    plait_context *context;
    const pl_array_io *io;
    const pl_view *view;
    const pl_domains *domains;
    int64_t element_size;

    PL_LIST(pl_range) left;  /* this rank's indices that have yet to move, by domain */
    PL_LIST(pl_range) asked; /* those of this step that go through other ranks */
    pl_range own;            /* and those that stay on this one */
    pl_mail mail;

    pl_range window; /* positions */
    char *values;    /* of the window: in `buffer`, or in the deferred part */
    bool loaded;
    pl_buffer buffer;
} mover;

static void copy_run(const pl_view_run *source, int64_t size, char *packed, bool packing) {
    bool contiguous = source->stride == size;
    size_t step = (size_t)(contiguous ? source->count * size : size);
    for (int64_t at = 0; at < (contiguous ? 1 : source->count); at++) {
        char *own = source->values + at * source->stride, *other = packed + at * size;
        memcpy(packing ? other : own, packing ? own : other, step);
    }
}

/* Between the user's memory and `packed`, in the direction of the transfer. Returns the end of what it used. */
static char *copy_packed(const mover *m, pl_range indices, char *packed) {
    while (pl_length(indices)) {
        pl_view_run next = pl_view_next_run(m->view, indices);
        copy_run(&next, m->element_size, packed, m->io->writing);
        packed += next.count * m->element_size;
        indices.start += next.count;
    }
    return packed;
}

static char *in_window(const mover *m, int64_t position) {
    return m->values + (position - m->window.start) * m->element_size;
}

static void move_window_part(const mover *m, pl_range positions) {
    pl_view part =
        pl_view_of_range(positions, m->domains->positions.end, m->element_size, in_window(m, positions.start));
    if (pl_ok(m->context))
        pl_move_independently(m->io, &part);
}

/* The window's values from `position` on. A read fetches them now if the window was not worth loading whole. */
static char *window_values(const mover *m, int64_t position, int64_t count) {
    if (!m->io->writing && !m->loaded)
        move_window_part(m, (pl_range){position, position + count});
    return in_window(m, position);
}

static void close_window(mover *m) {
    if (m->io->writing && pl_length(m->window) && m->values == (char *)m->buffer.items)
        move_window_part(m, m->window);
}

static void open_window(mover *m, int64_t round) {
    int domain = pl_domain_of_rank(m->domains, m->context->rank);
    m->window = domain < 0 ? (pl_range){0} : pl_domain_positions(m->domains, domain, (pl_range){round, round + 1});
    const pl_view *deferred = &m->domains->deferred;
    int64_t into_deferred = m->window.start - deferred->block.start[0];
    m->loaded = into_deferred >= 0 && into_deferred < deferred->count;
    if (m->loaded)
        m->values = deferred->values + into_deferred * m->element_size;
    else if (PL_RESERVE(m->context, &m->buffer, pl_length(m->window) * m->element_size))
        m->values = (char *)m->buffer.items;
}

static void list_indices(mover *m) {
    for (int64_t index = 0; index < m->view->count && pl_ok(m->context);) {
        int domain = pl_domain_at(m->domains, pl_view_position(m->view, index));
        int64_t end = pl_view_index(m->view, pl_domain_positions(m->domains, domain, (pl_range){0, INT64_MAX}).end);
        (void)PL_PUSH(m->context, &m->left, (pl_range){index, end});
        index = end;
    }
}

/* Collective; agrees. The first round in which any rank has something left. */
static int64_t next_round(const mover *m) {
    int64_t first = INT64_MAX;
    PL_EACH(left, m->left)
        if (pl_length(*left))
            first = pl_min(first, pl_round_at(m->domains, pl_view_position(m->view, left->start)));
    int64_t negated = -first;
    if (pl_agree_max(m->context, &negated) || negated == -INT64_MAX)
        return NO_ROUND;
    return -negated;
}

static bool extend_run(run *last, const pl_view_run *next) {
    if (last->repeats == 1 && next->position == last->position + last->count) {
        last->count += next->count;
        return true;
    }
    if (last->repeats == 1)
        last->step = next->position - last->position;
    bool continues = next->count == last->count && next->position == last->position + last->repeats * last->step;
    last->repeats += continues;
    return continues;
}

static void put_runs(mover *m, pl_range indices) {
    run last = {0};
    while (pl_length(indices)) {
        pl_view_run next = pl_view_next_run(m->view, indices);
        indices.start += next.count;
        if (last.repeats && extend_run(&last, &next))
            continue;
        if (last.repeats)
            pl_put(m->context, &m->mail.outgoing, &last, sizeof last);
        last = (run){next.position, next.count, 0, 1};
    }
    pl_put(m->context, &m->mail.outgoing, &last, sizeof last);
}

static int64_t carried_size(const mover *m, const request *head) {
    return m->io->writing ? pl_round_up(head->values_size, sizeof(int64_t)) : 0;
}

static void put_request(mover *m, int rank, pl_range indices) {
    pl_buffer *bytes = &m->mail.outgoing;
    int64_t start = bytes->count;
    pl_buffer_extend(m->context, bytes, sizeof(request));
    put_runs(m, indices);
    request head = {m->context->rank, (bytes->count - start - (int64_t)sizeof head) / (int64_t)sizeof(run),
                    pl_length(indices) * m->element_size};
    char *values = pl_buffer_extend(m->context, bytes, carried_size(m, &head));
    if (!values || !pl_ok(m->context))
        return;
    memcpy(bytes->items + start, &head, sizeof head);
    if (m->io->writing)
        memset(copy_packed(m, indices, values), 0, (size_t)(carried_size(m, &head) - head.values_size));
    pl_mail_address(m->context, &m->mail, rank);
    (void)PL_PUSH(m->context, &m->asked, indices);
}

static void put_requests(mover *m, int64_t round) {
    int64_t room = pl_budget(m->context, PL_FOR_AGGREGATOR_STEP);
    m->own = (pl_range){0};
    m->asked.count = 0;
    for (int64_t at = 0; at < m->left.count && room > 0 && pl_ok(m->context); at++) {
        pl_range *left = &m->left.items[at];
        if (!pl_length(*left))
            continue;
        int domain = pl_domain_at(m->domains, pl_view_position(m->view, left->start));
        pl_range window = pl_domain_positions(m->domains, domain, (pl_range){round, round + 1});
        pl_range now = {left->start, pl_max(left->start, pl_view_index(m->view, window.end))};
        int rank = pl_domain_rank(m->domains, domain);
        if (rank == m->context->rank) {
            m->own = now;
        } else if (pl_length(now)) {
            int64_t cost = m->element_size + (int64_t)sizeof(run);
            now.end = now.start + pl_clamp(room / cost, 1, pl_length(now));
            room -= pl_length(now) * cost;
            put_request(m, rank, now);
        }
        left->start = now.end;
    }
}

static const request *request_at(const mover *m, int64_t at) {
    return (const request *)(m->mail.received.items + at);
}

static int64_t request_size(const mover *m, const request *head) {
    return (int64_t)sizeof *head + head->run_count * (int64_t)sizeof(run) + carried_size(m, head);
}

/* A few scattered rows are read one by one. Not with a conversion, which must see no element twice. */
static void load_if_worthwhile(mover *m) {
    int64_t calls = 0, size = pl_length(m->own) * m->element_size;
    for (pl_range own = m->own; pl_length(own); calls++)
        own.start += pl_view_next_run(m->view, own).count;
    for (int64_t at = 0; at < m->mail.received.count; at += request_size(m, request_at(m, at))) {
        const request *head = request_at(m, at);
        size += head->values_size;
        for (int64_t number = 0; number < head->run_count; number++)
            calls += ((const run *)(head + 1))[number].repeats;
    }
    m->loaded =
        calls && (m->io->conversion.convert || size + calls * WORTH_A_READ >= pl_length(m->window) * m->element_size);
    if (m->loaded)
        move_window_part(m, m->window);
}

static void serve_request(mover *m, const request *head) {
    bool writing = m->io->writing;
    const run *runs = (const run *)(head + 1);

    char *packed =
        writing ? (char *)(runs + head->run_count) : pl_buffer_extend(m->context, &m->mail.outgoing, head->values_size);
    for (const run *next = runs; packed && next < runs + head->run_count; next++)
        for (int64_t repeat = 0; repeat < next->repeats; repeat++) {
            char *values = window_values(m, next->position + repeat * next->step, next->count);
            size_t size = (size_t)(next->count * m->element_size);
            memcpy(writing ? values : packed, writing ? packed : values, size);
            packed += size;
        }
    if (!writing)
        pl_mail_address(m->context, &m->mail, (int)head->rank);
}

static void serve(mover *m) {
    if (!m->io->writing && !m->loaded)
        load_if_worthwhile(m);
    for (int64_t at = 0; at < m->mail.received.count && pl_ok(m->context); at += request_size(m, request_at(m, at)))
        serve_request(m, request_at(m, at));
    while (pl_length(m->own) && pl_ok(m->context)) {
        pl_view_run next = pl_view_next_run(m->view, m->own);
        copy_run(&next, m->element_size, window_values(m, next.position, next.count), m->io->writing);
        m->own.start += next.count;
    }
}

/* Replies arrive by rank, which is the order in which they were asked for. */
static void take_replies(const mover *m) {
    char *packed = (char *)m->mail.received.items;
    PL_EACH(indices, m->asked)
        packed = copy_packed(m, *indices, packed);
}

plait_status pl_move_collectively(const pl_array_io *io, const pl_view *view, const pl_domains *domains) {
    mover m = {
        .context = io->handle->context, .io = io, .view = view, .domains = domains, .element_size = view->element_size};
    list_indices(&m);
    for (int64_t round = next_round(&m), current = NO_ROUND; round != NO_ROUND; round = next_round(&m)) {
        if (round != current) {
            close_window(&m);
            open_window(&m, current = round);
        }
        put_requests(&m, round);
        if (pl_mail_send(m.context, &m.mail))
            break;
        serve(&m);
        if (!io->writing && !pl_mail_send(m.context, &m.mail))
            take_replies(&m);
    }
    if (pl_ok(m.context))
        close_window(&m);
    free(m.left.items);
    free(m.asked.items);
    pl_mail_clear(&m.mail);
    free(m.buffer.items);
    return pl_agree(m.context);
}
