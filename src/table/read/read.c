/* A read from start to end: requests are checked, grouped by grid, cut into strips, bundled, and served in rounds. */
#include "core/budget.h"
#include "core/tasks.h"
#include "table/read/batch.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

enum {
    LOADS_PER_THREAD = 16,
    CHUNK_RECORD_WEIGHT = 3 * sizeof(pl_chunk), /* in the keeper's answer, as received, and in a load */
    LOAD_WEIGHT = 1024                          /* mostly its spec */
};

/* What lies between two wanted chunks may be another rank's to read, and calls are dear on a parallel file system. */
static const pl_merging MERGING = {.free_gap = 0, .least_alone = PL_MIB, .is_planned = true};

typedef struct reading {
    plait_table *table;
    plait_context *context;
    const plait_selection *selection;
    int64_t count;
    const pl_request *requests;
    const pl_dataset **datasets;
    bool *lacking; /* for each range, if a lone rank has had the others from kept chunks; else NULL */
    PL_LIST(pl_strip) bundle;
    int64_t bundle_row_size;
    pl_read_round round;
} reading;

void pl_request_box(const pl_dataset *dataset, const pl_request *request, pl_box *out) {
    pl_spec_box(dataset->spec, 1, out);
    out->rank = (int)pl_max(dataset->spec->rank, 1);
    out->start[0] = 0;
    out->count[0] = 1;
    if (out->rank > 1) {
        out->start[1] = request->first_column;
        out->count[1] = request->column_count ? request->column_count : dataset->spec->shape[1] - request->first_column;
    }
}

/* The strip that is the whole of a request. */
static pl_strip whole_strip(const reading *r, int64_t number) {
    const pl_request *request = &r->requests[number];
    const pl_dataset *dataset = r->datasets[number];
    pl_strip strip = {
        .dataset = dataset, .type = request->type ? request->type : dataset->type, .values = request->values};
    pl_request_box(dataset, request, &strip.request);
    strip.box = strip.request;
    strip.elements = pl_box_volume(&strip.box);
    strip.as_stored =
        pl_type_equal(strip.type, dataset->type) || (strip.type->kind == PL_STRING && dataset->type->kind == PL_STRING);
    return strip;
}

plait_status pl_table_check_conversion(const plait_table *table, const pl_dataset *dataset, const pl_type *type) {
    char stored[PL_TYPE_TEXT_SIZE], wanted[PL_TYPE_TEXT_SIZE], why[PL_TYPE_TEXT_SIZE];
    if (dataset->rows && !pl_table_converts(dataset->type, type))
        pl_fail(table->context,
                pl_type_holds(dataset->type, PL_UNSUPPORTED) ? PLAIT_ERROR_UNSUPPORTED : PLAIT_ERROR_DATA,
                "%s: %s holds %s, which cannot be read as %s%s", table->name, dataset->path,
                pl_type_describe(dataset->type, stored), pl_type_describe(type, wanted),
                pl_type_describe_obstacle(dataset->type, type, why));
    return pl_status(table->context);
}

static void check_request(const reading *r, int64_t number) {
    const pl_request *request = &r->requests[number];
    const pl_dataset *dataset = r->datasets[number];
    const char *file = r->table->name, *path = dataset->path;
    int64_t columns = dataset->spec->rank > 1 ? dataset->spec->shape[1] : 1, size = 0;
    if (request->first_column < 0 || request->column_count < 0 || request->first_column > columns ||
        request->column_count > columns - request->first_column || (request->first_column && dataset->spec->rank < 2)) {
        pl_fail(r->context, PLAIT_ERROR_ARGUMENT,
                "%s: %s has %" PRId64 " columns, so %" PRId64 " from column %" PRId64 " on cannot be read", file, path,
                columns, request->column_count, request->first_column);
        return;
    }
    pl_strip strip = whole_strip(r, number);
    if (pl_table_check_conversion(r->table, dataset, strip.type))
        return;
    if (r->selection->end > dataset->rows)
        pl_fail(r->context, PLAIT_ERROR_ARGUMENT, "%s: %s has %" PRId64 " rows, but rank %d asks for row %" PRId64,
                file, path, dataset->rows, r->context->rank, r->selection->end - 1);
    else if (!pl_multiply(strip.elements, strip.type->size, &size) || !pl_multiply(size, r->selection->rows, &size))
        pl_fail(r->context, PLAIT_ERROR_LIMIT, "%s: %s: the rows asked for overflow a size", file, path);
    else if (size && !request->values)
        pl_fail(r->context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave no room for the rows of %s", r->context->operation,
                r->context->rank, path);
}

/* Rounds are small, so that rows are still in the cache when they are copied on, but grow with the number of ranks, so
 * that messages stay large. */
static int64_t round_size(const plait_context *context) {
    return pl_min(pl_clamp(context->size * (512 * PL_KIB), PL_MIB, 16 * PL_MIB), pl_budget(context, PL_FOR_READ_ROUND));
}

/* Threads need several loads each. So does decoding, whose time varies, or the ranks would wait for one another. */
static int64_t round_rows(const reading *r) {
    const plait_options *options = &r->context->options;
    bool varies = options->threads > 1;
    for (int64_t i = 0; i < r->round.strip_count; i++)
        varies |= r->round.strips[i].dataset->spec->pipeline.count > 0;
    int64_t size = round_size(r->context);
    if (varies)
        size = pl_max(size, PL_MIB * LOADS_PER_THREAD * options->threads);
    return pl_min(size, pl_budget(r->context, PL_FOR_READ_ROUND)) / r->bundle_row_size;
}

/* Takes as many sections as the chunk lists leave room for, and divides them into rounds. Returns how many rounds. */
static int64_t plan_rounds(reading *r, pl_range *taken) {
    const pl_read_round *round = &r->round;
    int64_t most_rows = round_rows(r), budget = pl_budget(r->context, PL_FOR_READ_LIST);
    int64_t room = pl_min(budget, 16 * PL_MIB) / pl_min(r->context->size, 16), cell_weight = 0;
    for (int64_t i = 0; i < round->strip_count; i++)
        if (round->strips[i].dataset->spec->layout == PL_CHUNKED)
            cell_weight += CHUNK_RECORD_WEIGHT * pl_spec_chunks_across(round->strips[i].dataset->spec);
    int64_t rounds = 0, rows = 0;
    for (taken->start = taken->end; taken->end < round->routing->sections.count; taken->end++) {
        pl_section *section = &round->routing->sections.items[taken->end];
        bool fits = rows + pl_length(section->rows) <= most_rows;
        if (room < 0 && (!fits || room < -budget))
            break;
        room -=
            pl_divide_up(pl_length(section->rows), section->cell_rows) * cell_weight + round->strip_count * LOAD_WEIGHT;
        section->buffered = fits ? rows : 0;
        rounds += section->buffered == 0;
        rows = section->buffered + pl_length(section->rows);
    }
    return rounds;
}

/* Moves on to the next round, which is empty on a rank that has fewer than others, and makes room for it. */
static void start_round(reading *r, pl_range taken) {
    pl_read_round *round = &r->round;
    const pl_section *sections = round->routing->sections.items;
    int64_t rows = 0, alignment = _Alignof(max_align_t), offset = 0;
    for (round->sections.start = round->sections.end;
         round->sections.end < taken.end && sections[round->sections.end].buffered == rows;)
        rows += pl_length(sections[round->sections.end++].rows);
    round->loads.start = round->loads.end;
    while (round->loads.end < round->located.count &&
           round->located.items[round->loads.end].sections.start < round->sections.end)
        round->loads.end++;
    round->is_oversized = false;
    if (!PL_RESERVE(r->context, &round->buffer, rows * r->bundle_row_size + round->strip_count * alignment))
        return;
    for (pl_strip *strip = round->strips; strip < round->strips + round->strip_count; strip++) {
        strip->buffered = (char *)round->buffer.items + offset;
        offset += pl_round_up(rows * strip->elements * strip->dataset->type->size, alignment);
    }
}

static plait_status serve_bundle(reading *r) {
    pl_read_round *round = &r->round;
    round->strips = r->bundle.items;
    round->strip_count = r->bundle.count;
    round->sections = (pl_range){0};
    plait_status status = PLAIT_OK;
    for (pl_range taken = {0}; !status && round->strip_count;) {
        int64_t rounds = plan_rounds(r, &taken);
        if (pl_agree_max(r->context, &rounds) || !rounds)
            break;
        status = pl_locate_loads(round, taken);
        for (; !status && rounds > 0; rounds--) {
            start_round(r, taken);
            status = pl_deliver_round(round);
        }
    }
    r->bundle.count = r->bundle_row_size = 0;
    return pl_status(r->context);
}

static bool are_alike(const pl_strip *a, const pl_strip *b) {
    bool is_flat = pl_strip_is_flat(a);
    return a->whole == b->whole && is_flat == pl_strip_is_flat(b) && (is_flat || a->as_stored == b->as_stored);
}

/* Every rank decides alike here, and the bundle always has room for one more strip. */
static plait_status add_strip(reading *r, const pl_strip *strip) {
    int64_t row_size = strip->elements * pl_table_value_weight(strip->dataset->type);
    int64_t most = round_size(r->context) / PL_SECTIONS_IN_STRIPE / r->round.routing->largest_section;
    bool joins = r->bundle.count == 0 || (r->bundle_row_size + row_size <= most &&
                                          r->bundle.count < r->bundle.capacity && are_alike(strip, r->bundle.items));
    if (!joins && serve_bundle(r))
        return pl_status(r->context);
    r->bundle.items[r->bundle.count++] = *strip;
    r->bundle_row_size += row_size;
    return PLAIT_OK;
}

/* The largest part of a row, made of whole chunks, of which a section fits the round's buffer. */
static pl_box choose_tile(const reading *r, const pl_strip *strip) {
    const pl_spec *spec = strip->dataset->spec;
    int64_t most = pl_budget(r->context, PL_FOR_READ_ROUND) / r->round.routing->largest_section /
                   pl_table_value_weight(strip->dataset->type);
    pl_box tile = strip->request;
    for (int axis = 1; axis < tile.rank && pl_box_volume(&tile) > most; axis++) {
        int64_t grain = pl_max(spec->chunk[axis], 1), across = pl_box_volume(&tile) / tile.count[axis];
        tile.count[axis] = pl_max(most / across / grain, 1) * grain;
        tile.start[axis] -= tile.start[axis] % grain;
    }
    return tile;
}

static plait_status add_request(reading *r, int64_t number) {
    pl_strip strip = whole_strip(r, number);
    int64_t elements = strip.elements, point[PL_MAX_RANK] = {0};
    if (!elements)
        return PLAIT_OK;
    pl_box first = choose_tile(r, &strip), tiles = {.rank = first.rank};
    for (int axis = 0; axis < tiles.rank; axis++)
        tiles.count[axis] =
            pl_divide_up(strip.request.start[axis] + strip.request.count[axis] - first.start[axis], first.count[axis]);
    do {
        pl_box tile = first;
        for (int axis = 0; axis < tile.rank; axis++)
            tile.start[axis] += point[axis] * tile.count[axis];
        pl_box_overlap(&tile, &strip.request, &strip.box);
        strip.elements = pl_box_volume(&strip.box);
        strip.whole = strip.elements == elements;
    } while (!add_strip(r, &strip) && pl_box_next(&tiles, tiles.rank, point));
    return pl_status(r->context);
}

/* Serves together the requests that have the same grid. A grid that has been served starts with 0. */
static void serve_grids(reading *r, pl_range batch, int64_t *grids) {
    int64_t length = pl_grid_length(r->table);
    for (int64_t first = batch.start; first < batch.end && pl_ok(r->context); first++) {
        int64_t *grid = grids + (first - batch.start) * length;
        if (!grid[0] || !r->datasets[first]->rows)
            continue;
        r->round.routing = pl_routing_get(r->table, r->selection, r->lacking, grid);
        for (int64_t i = first; i < batch.end && pl_ok(r->context); i++) {
            int64_t *other = grids + (i - batch.start) * length;
            if (!memcmp(other, r->round.routing->grid, (size_t)length * sizeof *grid) && !add_request(r, i))
                other[0] = 0;
        }
        if (pl_ok(r->context))
            serve_bundle(r);
    }
}

static void serve_requests(reading *r) {
    plait_context *context = r->context;
    int64_t length = pl_grid_length(r->table);
    int64_t step =
        pl_clamp(pl_budget(context, PL_FOR_READ_LIST) / (length * (int64_t)sizeof length), 1, r->bundle.capacity);
    int64_t *grids = pl_allocate(context, pl_min(step, r->count) * length + 1, sizeof *grids);
    for (int64_t first = 0; !pl_agree(context) && first < r->count; first += step) {
        int64_t end = pl_min(first + step, r->count), known = end - first;
        memset(grids, 0, (size_t)(known * length) * sizeof *grids);
        for (int64_t i = 0; i < known; i++)
            pl_grid_start(r->table, r->datasets[first + i], grids + i * length);
        grids[known * length] = !r->round.is_batch;
        pl_allreduce(context, grids, known * length + 1, MPI_MAX);
        r->round.is_batch = !grids[known * length];
        serve_grids(r, (pl_range){first, end}, grids);
        if (pl_ok(context) && !r->table->open_files.updated && !r->lacking)
            pl_inputs_check(r->table->open_files.inputs);
    }
    free(grids);
}

/* By what this rank wants. The requests have passed their checks. */
static bool is_batch(const reading *r) {
    int64_t room = pl_budget(r->context, PL_FOR_KEPT_CHUNKS);
    for (int64_t i = 0; i < r->count && room >= 0; i++) {
        int64_t elements = whole_strip(r, i).elements * r->selection->rows;
        if (!pl_is_batch(r->table, r->datasets[i], elements, r->selection->count))
            return false;
        room -= elements * r->datasets[i]->type->size;
    }
    bool keeps = room >= 0;
    double risked = 0;
    for (int64_t i = 0; i < r->count && room >= 0; i++) {
        const pl_spec *spec = r->datasets[i]->spec;
        double across = spec->layout == PL_CHUNKED ? (double)pl_spec_chunks_across(spec) : 0;
        keeps = pl_note_batch(r->datasets[i], (double)r->selection->count * across, &risked);
    }
    return keeps;
}

/* Returns whether any range is left for the rounds. */
static bool copy_kept_rows(reading *r) {
    bool *lacking = pl_allocate_zeroed(r->context, r->selection->count, sizeof *lacking);
    for (int64_t i = 0; lacking && i < r->count; i++) {
        pl_strip strip = whole_strip(r, i);
        if (!pl_copy_kept_rows(r->table, r->selection, &strip, lacking)) {
            free(lacking);
            return true;
        }
    }
    r->lacking = lacking;
    return lacking && memchr(lacking, true, (size_t)r->selection->count);
}

/* Collective. */
static void read_in_rounds(reading *r) {
    plait_table *table = r->table;
    pl_read_round_open(&r->round, table);
    int64_t most_strips = pl_budget(r->context, PL_FOR_READ_LIST) / (int64_t)sizeof(pl_strip);
    PL_RESERVE(r->context, &r->bundle, pl_min(r->count, most_strips));
    int64_t changed = r->selection->serial != table->routed_serial || r->lacking;
    if (pl_agree_max(r->context, &changed))
        return;
    if (changed)
        pl_routing_forget(table);
    table->routed_serial = r->lacking ? 0 : r->selection->serial;
    serve_requests(r);
}

static plait_status find_datasets(reading *r) {
    plait_context *context = r->context;
    const char **paths = pl_allocate(context, r->count, sizeof *paths);
    r->datasets = pl_allocate(context, r->count, sizeof(pl_dataset *));
    pl_buffer types = {0};
    if (!r->selection)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave no selection", context->operation, context->rank);
    for (int64_t i = 0; i < r->count && pl_ok(context); i++) {
        const pl_request *request = &r->requests[i];
        paths[i] = request->path;
        pl_put_int(context, &types, request->type != NULL);
        if (request->type)
            pl_type_pack(context, request->type, &types);
        pl_match_int(context, request->first_column);
        pl_match_int(context, request->column_count);
    }
    pl_match(context, types.items, (size_t)types.count);
    pl_table_require(r->table, r->count, paths, r->datasets);
    free(types.items);
    free(paths);
    return pl_status(context);
}

static void release_worker(pl_read_worker *worker, pl_arena *results) {
    free(worker->wanted_rows.items);
    free(worker->values.items);
    pl_arena_clear(&worker->fetched);
    pl_arena_clear(&worker->buffered);
    if (results)
        pl_arena_adopt(results, &worker->results);
    pl_arena_clear(&worker->results);
}

void pl_read_round_open(pl_read_round *round, plait_table *table) {
    round->table = table;
    round->reader = pl_box_reader_create(&table->open_files, MERGING);
    round->workers = pl_allocate_zeroed(table->context, pl_worker_count(table->context), sizeof *round->workers);
}

void pl_read_round_close(pl_read_round *round, pl_arena *results) {
    for (int i = 0; round->workers && i < pl_worker_count(round->table->context); i++)
        release_worker(&round->workers[i], results);
    free(round->workers);
    /* They may have come from a file that was changing. */
    if (pl_status(round->table->context) == PLAIT_ERROR_IO || pl_status(round->table->context) == PLAIT_ERROR_FORMAT)
        pl_kept_chunks_forget(round->table->kept_chunks, round->table->open_files.inputs);
    pl_box_reader_destroy(round->reader);
    pl_spool_destroy(round->chunk_lists);
    free(round->located.items);
    free(round->buffer.items);
    pl_arena_clear(&round->arena);
    pl_mail_clear(&round->mail);
    free(round->sending.items);
    free(round->arriving.items);
}

plait_status pl_table_read(plait_table *table, const plait_selection *selection, int64_t count,
                           const pl_request *requests, pl_arena *arena) {
    plait_context *context = table->context;
    reading r = {table, context, selection, count, requests, .round = {.table = table}};
    if (!find_datasets(&r)) {
        for (int64_t i = 0; i < count && pl_ok(context); i++)
            check_request(&r, i);
        pl_table_check_pairs(table, count, r.datasets);
        r.round.is_batch = pl_ok(context) && is_batch(&r);
        if (!r.round.is_batch || context->size > 1 || copy_kept_rows(&r))
            read_in_rounds(&r);
        if (r.lacking)
            pl_inputs_check_used(table->open_files.inputs);
    }
    if (!pl_ok(context))
        pl_routing_forget(table);
    pl_read_round_close(&r.round, arena);
    free(r.bundle.items);
    free(r.datasets);
    free(r.lacking);
    return pl_status(context);
}
