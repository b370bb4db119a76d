/* Making a routing: ranges are cut into claims, a broker picks each section's reader, and the claims go to the readers.
 *
 * Sections are dealt to brokers in stripes, which keeps the reads long. */
#include "table/read/routing.h"

#include "core/budget.h"
#include "core/radix.h"
#include "table/read/auction.h"

#include <string.h>

enum {
    MOST_CELLS = 64,
    MOST_SECTION_ROWS = 1 << 16,
    LEAST_SECTIONS_PER_RANK = 64, /* keeps small the share of a rank's block that lies in its two boundary sections */
    POINTED_TO_BYTES = 128
};

/* One file's part of a grid. */
typedef struct segment {
    int64_t start, first_section;
    int64_t cell_rows, section_rows;
} segment;

typedef struct router {
    plait_table *table;
    pl_routing *routing;
    segment *segments; /* and one more, which marks the end */
    int64_t stripe_sections;
    pl_bid *bids; /* for the claims in `asked` */
} router;

int64_t pl_table_value_weight(const pl_type *type) {
    return type->size + (pl_type_is_flat(type) ? 0 : POINTED_TO_BYTES);
}

void pl_grid_start(const plait_table *table, const pl_dataset *dataset, int64_t *grid) {
    int64_t section_size = pl_budget(table->context, PL_FOR_READ_SPAN);
    int64_t fitting = section_size / pl_table_value_weight(dataset->type) / pl_max(dataset->row_elements, 1);
    for (grid[0] = MOST_SECTION_ROWS; grid[0] > pl_max(fitting, 1);)
        grid[0] /= 2;
    for (int64_t file = table->kept.start; file < table->kept.end; file++) {
        const pl_object *object = pl_table_object(table, dataset, file);
        grid[2 * file + PL_GRID_ROWS] = object->rows;
        grid[2 * file + PL_GRID_CHUNK_ROWS] = object->rows ? pl_min(object->spec->chunk[0], object->rows) : 0;
    }
}

static void lay_out(router *r, const int64_t *grid) {
    int64_t files = r->table->file_count, ranks = r->table->context->size, rows = 0;
    for (int64_t file = 0; file < files; file++)
        rows += grid[2 * file + PL_GRID_ROWS];
    int64_t section_rows = ranks == 1 ? grid[0] : pl_min(grid[0], rows / ranks / LEAST_SECTIONS_PER_RANK);
    for (int64_t file = 0; file < files; file++) {
        segment *part = &r->segments[file];
        int64_t file_rows = grid[2 * file + PL_GRID_ROWS], chunk_rows = grid[2 * file + PL_GRID_CHUNK_ROWS];
        part->cell_rows = chunk_rows ? chunk_rows : pl_divide_up(grid[0], MOST_CELLS);
        part->section_rows = part->cell_rows * pl_clamp(section_rows / part->cell_rows, 1, MOST_CELLS);
        part[1].start = part->start + file_rows;
        part[1].first_section = part->first_section + pl_divide_up(file_rows, part->section_rows);
        r->routing->largest_section = pl_max(r->routing->largest_section, pl_min(part->section_rows, file_rows));
    }
    int64_t sections = pl_max(r->segments[files].first_section, 1);
    r->stripe_sections =
        pl_max(pl_min(PL_SECTIONS_IN_STRIPE * grid[0] / pl_max(rows / sections, 1), sections / ranks), 1);
}

static const segment *segment_of(const router *r, int64_t row) {
    return r->segments + PL_SEARCH(at, 0, r->table->file_count - 1, r->segments[at + 1].start > row);
}

static pl_range section_around(const segment *part, int64_t row) {
    int64_t start = row - (row - part->start) % part->section_rows;
    return (pl_range){start, pl_min(start + part->section_rows, part[1].start)};
}

static bool cut_runs(const router *r, const plait_selection *selection, const bool *lacking) {
    plait_context *context = r->table->context;
    pl_routing *routing = r->routing;
    pl_range section = {0};
    if (!PL_RESERVE(context, &routing->runs, selection->count + selection->count / 8))
        return false;
    for (int64_t i = 0, position = 0; i < selection->count; i++) {
        if (lacking && !lacking[i]) {
            position += pl_length(selection->ranges[i]);
            continue;
        }
        for (pl_range left = selection->ranges[i]; left.start < left.end;) {
            if (left.start < section.start || left.start >= section.end)
                section = section_around(segment_of(r, left.start), left.start);
            int64_t count = pl_min(left.end, section.end) - left.start;
            if (!PL_PUSH(context, &routing->runs, (pl_claimed_run){left.start, count, position}))
                return false;
            left.start += count;
            position += count;
        }
    }
    return pl_sort_records(context, routing->runs.items, routing->runs.count, sizeof(pl_claimed_run));
}

static void make_claims(const router *r) {
    plait_context *context = r->table->context;
    pl_routing *routing = r->routing;
    const pl_claimed_run *run = routing->runs.items, *end = run + routing->runs.count;
    while (run < end && pl_ok(context)) {
        const segment *part = segment_of(r, run->row);
        pl_range section = section_around(part, run->row);
        pl_claim claim = {.section = part->first_section + (section.start - part->start) / part->section_rows,
                          .rank = context->rank,
                          .number = routing->asked.count,
                          .runs = run};
        for (; run < end && run->row < section.end; run++) {
            int64_t first = (run->row - section.start) / part->cell_rows;
            int64_t last = (run->row + run->count - 1 - section.start) / part->cell_rows;
            claim.cells |= (UINT64_MAX << first) & (UINT64_MAX >> (MOST_CELLS - 1 - last));
            claim.rows += run->count;
        }
        claim.run_count = run - claim.runs;
        PL_PUSH(context, &routing->asked, claim);
    }
}

static plait_status choose_readers(router *r) {
    plait_context *context = r->table->context;
    pl_routing *routing = r->routing;
    r->bids = pl_allocate(context, routing->asked.count, sizeof *r->bids);
    for (int64_t i = 0; i < routing->asked.count && pl_ok(context); i++) {
        const pl_claim *claim = &routing->asked.items[i];
        r->bids[i] = (pl_bid){claim->section, claim->rows, (int)(claim->section / r->stripe_sections % context->size)};
    }
    return pl_choose_readers(context, &routing->mail, routing->asked.count, r->bids);
}

static plait_status send_claims(const router *r) {
    plait_context *context = r->table->context;
    pl_routing *routing = r->routing;
    pl_mail *mail = &routing->mail;
    for (int64_t i = 0; i < routing->asked.count && pl_ok(context); i++) {
        const pl_claim *claim = &routing->asked.items[i];
        if (r->bids[i].reader == context->rank) {
            PL_PUSH(context, &routing->served, *claim);
            continue;
        }
        pl_put(context, &mail->outgoing, claim, sizeof *claim);
        pl_put(context, &mail->outgoing, claim->runs, claim->run_count * (int64_t)sizeof(pl_claimed_run));
        pl_mail_address(context, mail, r->bids[i].reader);
    }
    if (pl_mail_send(context, mail))
        return pl_status(context);
    free(mail->outgoing.items);
    mail->outgoing = (pl_buffer){0};
    for (pl_cursor claims = pl_mail_cursor(mail); claims.left > 0 && pl_ok(context);) {
        pl_claim claim = *(const pl_claim *)pl_take(&claims, sizeof claim);
        claim.runs = pl_take(&claims, claim.run_count * (int64_t)sizeof(pl_claimed_run));
        PL_PUSH(context, &routing->served, claim);
    }
    return PLAIT_OK;
}

static void make_sections(const router *r) {
    plait_context *context = r->table->context;
    pl_routing *routing = r->routing;
    pl_claim *claims = routing->served.items;
    pl_sort_records(context, claims, routing->served.count, sizeof *claims);
    for (int64_t first = 0, end = 0; first < routing->served.count && pl_ok(context); first = end) {
        uint64_t cells = 0;
        for (; end < routing->served.count && claims[end].section == claims[first].section; end++)
            cells |= claims[end].cells;
        const pl_claimed_run *run = claims[first].runs;
        const segment *part = segment_of(r, run->row);
        pl_range rows = section_around(part, run->row);
        int skipped = __builtin_ctzll(cells), reached = MOST_CELLS - __builtin_clzll(cells);
        rows = pl_overlap(rows,
                          (pl_range){rows.start + skipped * part->cell_rows, rows.start + reached * part->cell_rows});
        bool is_own =
            end - first == 1 && claims[first].rank == context->rank && claims[first].rows > pl_length(rows) / 2;
        bool whole = is_own && claims[first].run_count == 1 && run->count == pl_length(rows);
        pl_section section = {.file = part - r->segments,
                              .file_start = part->start,
                              .rows = rows,
                              .cell_rows = part->cell_rows,
                              .cells = cells >> skipped,
                              .claims = {first, end},
                              .position = whole ? run->position : -1,
                              .is_own = is_own};
        pl_list_targets(context, routing, &section);
        PL_PUSH(context, &routing->sections, section);
    }
}

static void destroy(pl_routing *routing) {
    if (!routing)
        return;
    free(routing->grid);
    free(routing->runs.items);
    free(routing->asked.items);
    free(routing->served.items);
    free(routing->sections.items);
    free(routing->targets.items);
    pl_mail_clear(&routing->mail);
    free(routing);
}

static pl_routing *make(plait_table *table, const plait_selection *selection, const bool *lacking,
                        const int64_t *grid) {
    plait_context *context = table->context;
    pl_routing draft = {.grid = pl_allocate(context, pl_grid_length(table), sizeof *grid)};
    pl_routing *routing = pl_allocate(context, 1, sizeof *routing);
    router r = {table, routing, pl_allocate_zeroed(context, table->file_count + 1, sizeof(segment)), 1, NULL};
    if (routing)
        *routing = draft;
    else
        free(draft.grid);
    if (!pl_agree(context) && routing) {
        memcpy(routing->grid, grid, (size_t)pl_grid_length(table) * sizeof *grid);
        lay_out(&r, grid);
        if (cut_runs(&r, selection, lacking))
            make_claims(&r);
        if (!choose_readers(&r) && !send_claims(&r)) {
            make_sections(&r);
            pl_agree(context);
        }
    }
    free(r.segments);
    free(r.bids);
    if (pl_ok(context))
        return routing;
    destroy(routing);
    return NULL;
}

pl_routing *pl_routing_get(plait_table *table, const plait_selection *selection, const bool *lacking,
                           const int64_t *grid) {
    for (int i = 0; i < PL_TABLE_ROUTINGS; i++)
        if (table->routings[i] && !memcmp(table->routings[i]->grid, grid, (size_t)pl_grid_length(table) * sizeof *grid))
            return table->routings[i];
    pl_routing **oldest = &table->routings[table->routings_made++ % PL_TABLE_ROUTINGS];
    destroy(*oldest);
    *oldest = make(table, selection, lacking, grid);
    return *oldest;
}

void pl_routing_forget(plait_table *table) {
    for (int i = 0; i < PL_TABLE_ROUTINGS; i++) {
        destroy(table->routings[i]);
        table->routings[i] = NULL;
    }
    table->routings_made = 0;
    table->routed_serial = 0;
}
