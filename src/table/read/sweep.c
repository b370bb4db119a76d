/* Windows lie on a grid of whole chunks where they can, so that few chunks are decoded twice. */
#include "table/read/sweep.h"

static int64_t fit_to_chunks(const pl_dataset *like, int64_t most) {
    int64_t chunk = like->spec ? pl_max(like->spec->chunk[0], 1) : 1;
    return most >= chunk ? most / chunk * chunk : pl_max(most, 1);
}

pl_sweep pl_sweep_whole(plait_table *table, const pl_dataset *like, int64_t most) {
    return (pl_sweep){.table = table, .ahead = {0, like->rows}, .height = fit_to_chunks(like, most)};
}

pl_sweep pl_sweep_blocks(plait_table *table, const pl_dataset *like, int64_t most) {
    pl_sweep sweep = pl_sweep_whole(table, like, most);
    sweep.ahead = pl_own_block(table->context, like->rows);
    return sweep;
}

pl_sweep pl_sweep_stripes(plait_table *table, const pl_dataset *like, int64_t most) {
    const plait_context *context = table->context;
    pl_sweep sweep = pl_sweep_whole(table, like, most);
    sweep.height = pl_clamp(pl_divide_up(like->rows, context->size), 1, sweep.height);
    sweep.ahead.start = sweep.height * context->rank;
    sweep.gap = sweep.height * (context->size - 1);
    return sweep;
}

bool pl_sweep_next(pl_sweep *sweep, int64_t count, const pl_request *requests) {
    plait_context *context = sweep->table->context;
    int64_t start = pl_min(sweep->ahead.start, sweep->ahead.end);
    sweep->window = (pl_range){start, pl_min((start / sweep->height + 1) * sweep->height, sweep->ahead.end)};
    sweep->ahead.start = sweep->window.end + sweep->gap;
    int64_t longest = pl_length(sweep->window);
    pl_range rows = {longest ? pl_max(start - sweep->lead, 0) : start, sweep->window.end};
    if (pl_agree_max(context, &longest) || !longest)
        return false;
    plait_selection *selection = pl_selection_create(context, 1, &rows);
    plait_status status = pl_table_read(sweep->table, selection, count, requests, NULL);
    plait_selection_destroy(selection);
    return !status;
}
