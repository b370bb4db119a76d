/* Scatter reads, which skip the round's buffer. Where long runs cover a section of contiguous data exactly once, as
 * when ranks share out all of a table, the kernel can copy each run straight to the caller's memory or into its parcel.
 */
#include "core/radix.h"
#include "core/tasks.h"
#include "file/inputs.h"
#include "table/read/round.h"

enum {
    LEAST_MEAN_ROWS = 128 /* shorter runs are copied faster from the round's buffer */
};

void pl_list_targets(plait_context *context, pl_routing *routing, pl_section *section) {
    const pl_claim *claims = routing->served.items;
    int64_t rows = 0, count = 0, first = routing->targets.count;
    for (int64_t i = section->claims.start; i < section->claims.end && rows <= pl_length(section->rows); i++) {
        rows += claims[i].rows;
        count += claims[i].run_count;
    }
    if (rows != pl_length(section->rows) || rows < count * LEAST_MEAN_ROWS ||
        !PL_RESERVE(context, &routing->targets, first + count))
        return;
    pl_target *targets = routing->targets.items + first, *target = targets;
    for (int64_t i = section->claims.start; i < section->claims.end; i++) {
        const pl_claim *claim = &claims[i];
        int64_t packed = 0;
        for (const pl_claimed_run *run = claim->runs; run < claim->runs + claim->run_count; run++) {
            int64_t place = claim->rank == context->rank ? run->position : packed;
            *target++ = (pl_target){run->row, run->count, i, place};
            packed += run->count;
        }
    }
    pl_sort_records(context, targets, count, sizeof *targets);
    for (int64_t i = 0, row = section->rows.start; i < count; row += targets[i++].count)
        if (targets[i].row != row)
            return;
    routing->targets.count += count;
    section->targets = (pl_range){first, first + count};
}

bool pl_can_scatter_round(const pl_read_round *round) {
    for (int64_t i = round->sections.start; i < round->sections.end; i++)
        if (!pl_length(round->routing->sections.items[i].targets))
            return false;
    for (int64_t i = round->loads.start; i < round->loads.end; i++) {
        const pl_load *load = &round->located.items[i];
        const pl_strip *strip = &round->strips[load->strip];
        bool wants_whole_rows = strip->whole && strip->elements == strip->dataset->row_elements;
        bool is_contiguous = load->source.access == PL_BY_ADDRESS && !load->source.has_holes;
        bool needs_no_conversion = strip->as_stored && pl_type_equal(load->source.spec->type, strip->type);
        if (!wants_whole_rows || !is_contiguous || !needs_no_conversion)
            return false;
    }
    return true;
}

static void scatter_load(void *state, int worker, int64_t task) {
    (void)worker;
    const pl_read_round *round = state;
    const pl_load *load = pl_load_at(round, task);
    plait_context *context = round->table->context;
    const pl_routing *routing = round->routing;
    const pl_strip *strip = &round->strips[load->strip];
    const pl_section *first = &routing->sections.items[load->sections.start],
                     *last = first + pl_length(load->sections) - 1;
    int64_t row_size = strip->elements * strip->type->size;
    for (int64_t next = first->targets.start; next < last->targets.end && pl_ok(context);) {
        struct iovec places[PL_MOST_PLACES];
        int64_t offset = load->source.address + (routing->targets.items[next].row - first->file_start) * row_size;
        int count = (int)pl_min(last->targets.end - next, PL_MOST_PLACES);
        for (int i = 0; i < count; i++) {
            const pl_target *target = &routing->targets.items[next++];
            const pl_claim *claim = &routing->served.items[target->claim];
            char *rows =
                claim->rank == context->rank ? strip->values : claim->parcel + claim->rows * strip->packed_after;
            places[i] = (struct iovec){rows + target->place * row_size, (size_t)(target->count * row_size)};
        }
        pl_inputs_scatter(round->table->open_files.inputs, load->source.file, offset, places, count);
    }
}

void pl_scatter_round(pl_read_round *round) {
    pl_run_tasks(round->table->context, &(pl_tasks){round, pl_length(round->loads), scatter_load, NULL});
}
