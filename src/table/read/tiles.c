/* Skipping the stage. Where long pieces cover a unit of contiguous data exactly once, as when ranks share out all of a
 * table, the kernel can copy each piece straight to the caller's memory or into its parcel. */
#include "core/tasks.h"
#include "file/scatter.h"
#include "sort/radix.h"
#include "table/read/stage.h"

enum {
    LEAST_MEAN_ROWS = 128 /* shorter pieces are copied faster from the stage */
};

void pl_tile_unit(plait_context *context, pl_routing *routing, pl_unit *unit) {
    const pl_claim *claims = routing->served.items;
    int64_t rows = 0, count = 0, first = routing->tiles.count;
    for (int64_t i = unit->claims.start; i < unit->claims.end && rows <= pl_length(unit->rows); i++) {
        rows += claims[i].rows;
        count += claims[i].piece_count;
    }
    if (rows != pl_length(unit->rows) || rows < count * LEAST_MEAN_ROWS ||
        !PL_RESERVE(context, &routing->tiles, first + count))
        return;
    pl_tile *tiles = routing->tiles.items + first, *tile = tiles;
    for (int64_t i = unit->claims.start; i < unit->claims.end; i++) {
        int64_t packed = 0;
        for (const pl_piece *piece = claims[i].pieces; piece < claims[i].pieces + claims[i].piece_count; piece++) {
            *tile++ =
                (pl_tile){piece->row, piece->count, i, claims[i].rank == context->rank ? piece->position : packed};
            packed += piece->count;
        }
    }
    pl_sort_records(context, tiles, count, sizeof *tiles);
    for (int64_t i = 0, row = unit->rows.start; i < count; row += tiles[i++].count)
        if (tiles[i].row != row)
            return;
    routing->tiles.count += count;
    unit->tiles = (pl_range){first, first + count};
}

bool pl_stage_is_tiled(const pl_stage *stage) {
    for (int64_t i = stage->units.start; i < stage->units.end; i++)
        if (!pl_length(stage->routing->units.items[i].tiles))
            return false;
    for (int64_t i = stage->round.start; i < stage->round.end; i++) {
        const pl_load *load = &stage->loads.items[i];
        const pl_strip *strip = &stage->strips[load->strip];
        bool wants_whole_rows = strip->whole && strip->elements == strip->dataset->row_elements;
        bool is_contiguous = load->source.access == PL_BY_ADDRESS && !load->source.has_holes;
        bool needs_no_conversion = strip->as_stored && pl_type_equal(load->source.spec->type, strip->type);
        if (!wants_whole_rows || !is_contiguous || !needs_no_conversion)
            return false;
    }
    return true;
}

static void read_tiles(void *state, int worker, int64_t task) {
    (void)worker;
    const pl_stage *stage = state;
    const pl_load *load = pl_round_load(stage, task);
    plait_context *context = stage->table->context;
    const pl_routing *routing = stage->routing;
    const pl_strip *strip = &stage->strips[load->strip];
    const pl_unit *first = &routing->units.items[load->units.start], *last = first + pl_length(load->units) - 1;
    int64_t row_size = strip->elements * strip->type->size;
    for (int64_t next = first->tiles.start; next < last->tiles.end && pl_ok(context);) {
        struct iovec places[PL_MOST_PLACES];
        int64_t offset = load->source.address + (routing->tiles.items[next].row - first->file_start) * row_size;
        int count = (int)pl_min(last->tiles.end - next, PL_MOST_PLACES);
        for (int i = 0; i < count; i++) {
            const pl_tile *tile = &routing->tiles.items[next++];
            const pl_claim *claim = &routing->served.items[tile->claim];
            char *rows =
                claim->rank == context->rank ? strip->values : claim->parcel + claim->rows * strip->packed_after;
            places[i] = (struct iovec){rows + tile->place * row_size, (size_t)(tile->count * row_size)};
        }
        pl_inputs_scatter(context, stage->table->inputs, load->source.file, offset, places, count);
    }
}

void pl_stage_read_tiles(pl_stage *stage) {
    pl_run_tasks(stage->table->context, &(pl_tasks){stage, pl_length(stage->round), read_tiles, NULL});
}
