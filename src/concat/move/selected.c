/* To gather rows, each rank reads those that its own placements supply, in rising order, and a reduction unites them.
 */
#include "concat/move/selected.h"

#include "concat/move/values.h"
#include "concat/plan/computed.h"
#include "core/budget.h"
#include "core/collective.h"
#include "core/radix.h"
#include "table/selection.h"

#include <inttypes.h>
#include <string.h>

static const int64_t MOST_READ_AT_ONCE = 4 * PL_MIB;

/* One addition to a list. */
typedef struct segment {
    pl_range places;   /* in the list */
    int64_t first_row; /* the others follow it, */
    int64_t address;   /* unless this is not PL_NONE: they then are in the job's spool */
} segment;

struct pl_row_list {
    segment *segments;
    int64_t count, rows;
    int64_t end; /* one past the highest row */
};

typedef struct wanted_row {
    int64_t row; /* to sort by */
    int64_t place;
} wanted_row;

pl_row_list *pl_row_list_create(pl_job *job, int64_t additions) {
    pl_row_list list = {.segments = pl_arena_allocate(job->context, &job->arena, additions, sizeof(segment))};
    return list.segments ? pl_arena_copy(job->context, &job->arena, &list, sizeof list) : NULL;
}

void pl_row_list_add(pl_job *job, pl_row_list *list, int64_t count, const int64_t *rows) {
    if (!count)
        return;
    segment added = {{list->rows, list->rows + count}, rows[0], PL_NONE};
    bool is_run = true;
    for (int64_t at = 0; at < count; at++) {
        is_run &= rows[at] == rows[0] + at;
        list->end = pl_max(list->end, rows[at] + 1);
    }
    if (!is_run) {
        added.address = pl_spool_size(job->computed);
        pl_spool_append(job->computed, rows, count * (int64_t)sizeof *rows);
    }
    list->segments[list->count++] = added;
    list->rows += count;
}

static void add_segment(pl_job *job, const segment *own, pl_range wanted, pl_ranges *ranges) {
    pl_range part = pl_overlap(wanted, own->places);
    int64_t skipped = part.start - own->places.start, count = pl_length(part);
    if (own->address == PL_NONE) {
        pl_ranges_add(job->context, ranges, (pl_range){own->first_row + skipped, own->first_row + skipped + count});
        return;
    }
    int64_t *rows = pl_allocate(job->context, count, sizeof *rows), size = sizeof *rows;
    if (rows && !pl_spool_read(job->computed, own->address + skipped * size, count * size, rows))
        for (int64_t at = 0; at < count; at++)
            pl_ranges_add(job->context, ranges, (pl_range){rows[at], rows[at] + 1});
    free(rows);
}

static void slice_list(pl_job *job, const pl_row_list *list, pl_range wanted, pl_ranges *ranges) {
    int64_t first = PL_SEARCH(at, 0, list->count, list->segments[at].places.end > wanted.start);
    for (int64_t at = first; at < list->count && list->segments[at].places.start < wanted.end; at++)
        add_segment(job, &list->segments[at], wanted, ranges);
}

static void slice_selection(pl_job *job, pl_range wanted, pl_ranges *ranges) {
    for (int64_t at = 0, row = 0; at < job->selection->count && row < wanted.end; at++) {
        pl_range range = job->selection->ranges[at], part = pl_overlap(wanted, (pl_range){row, row + pl_length(range)});
        pl_ranges_add(job->context, ranges, (pl_range){range.start + part.start - row, range.start + part.end - row});
        row += pl_length(range);
    }
}

int64_t pl_selected_count(const pl_job *job, const pl_job_entry *entry) {
    return entry->selected ? entry->selected->rows : job->selection->rows;
}

plait_selection *pl_selected_rows(pl_job *job, const pl_job_entry *entry, pl_range wanted) {
    pl_ranges ranges = {0};
    if (entry->selected)
        slice_list(job, entry->selected, wanted, &ranges);
    else
        slice_selection(job, wanted, &ranges);
    return pl_selection_adopt(job->context, &ranges);
}

void pl_check_selected_rows(pl_job *job, const pl_job_entry *entry) {
    int64_t end = entry->selected ? entry->selected->end : job->selection->end, size = 0;
    if (!pl_multiply(2 * pl_selected_count(job, entry), pl_spec_row_size(entry->spec), &size))
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: the extracted size overflows 62 bits", job->output_path,
                entry->path);
    else if (end > entry->rows)
        pl_refuse(job, entry->seen->first_input, entry,
                  "has %" PRId64 " rows, so there is no row %" PRId64 "; --include picks the datasets that have it",
                  entry->rows, end - 1);
}

/* A row takes room as a range, as a wanted_row, and as that again while it is sorted. */
int64_t pl_gather_height(const pl_job *job, int64_t row_size) {
    int64_t each = 2 * row_size + (int64_t)(sizeof(pl_range) + 2 * sizeof(wanted_row));
    return pl_max(pl_budget(job->context, PL_FOR_EXTRACT_BATCH) / each, 1);
}

/* Lists those of the rows that this rank supplies, in rising order, and returns their number. */
static int64_t list_own_rows(pl_job *job, const pl_job_entry *entry, pl_range wanted, wanted_row *out) {
    pl_box bounds;
    plait_selection *selection = pl_own_bounds(entry, &bounds) ? pl_selected_rows(job, entry, wanted) : NULL;
    int64_t count = 0;
    for (int64_t at = 0, place = 0; selection && at < selection->count; at++) {
        pl_range range = selection->ranges[at], own = pl_overlap(range, pl_box_rows(&bounds));
        for (int64_t row = own.start; row < own.end; row++)
            out[count++] = (wanted_row){row, place + row - range.start};
        place += pl_length(range);
    }
    plait_selection_destroy(selection);
    return pl_sort_records(job->context, out, count, sizeof *out) ? count : 0;
}

static void read_own_rows(pl_job *job, const pl_job_entry *entry, const wanted_row *rows, int64_t count,
                          const pl_type *type, unsigned char *values) {
    int64_t row_size = pl_spec_row_elements(entry->spec) * type->size;
    int64_t height = pl_max(MOST_READ_AT_ONCE / pl_max(row_size, 1), 1);
    pl_buffer block = {0};
    for (int64_t first = 0, end = 0; first < count && pl_ok(job->context); first = end) {
        end = PL_SEARCH(at, first, count, rows[at].row - rows[first].row >= height);
        pl_range span = {rows[first].row, rows[end - 1].row + 1};
        if (pl_buffer_reuse(job->context, &block, pl_length(span) * row_size))
            pl_fill_rows(job, entry, span, type, block.items);
        for (int64_t at = first; at < end && pl_ok(job->context); at++)
            memcpy(values + rows[at].place * row_size, block.items + (rows[at].row - span.start) * row_size,
                   (size_t)row_size);
    }
    free(block.items);
}

plait_status pl_gather_selected(pl_job *job, const pl_job_entry *entry, pl_range wanted, const pl_type *type,
                                pl_buffer *values) {
    plait_context *context = job->context;
    int64_t size = pl_round_up(pl_length(wanted) * pl_spec_row_elements(entry->spec) * type->size, sizeof(int64_t));
    wanted_row *rows = pl_allocate(context, pl_length(wanted), sizeof *rows);
    void *words = pl_buffer_reuse(context, values, size);
    if (rows && words) {
        memset(words, 0, (size_t)size);
        read_own_rows(job, entry, rows, list_own_rows(job, entry, wanted, rows), type, words);
    }
    free(rows);
    if (!pl_agree(context))
        pl_allreduce(context, words, size / (int64_t)sizeof(int64_t), MPI_BOR);
    return pl_status(context);
}

void pl_keep_own_rows(pl_job *job, pl_job_entry *entry, pl_range rows, const void *values) {
    pl_range own = pl_overlap(rows, pl_own_block(job->context, pl_selected_count(job, entry)));
    if (!pl_length(own) || !pl_ok(job->context))
        return;
    const char *first = (const char *)values + (own.start - rows.start) * pl_spec_row_size(entry->spec);
    pl_placement slab = pl_spool_slab(job, entry, entry->seen->first_input, pl_length(own), first);
    slab.at = own.start;
    (void)PL_PUSH(job->context, &entry->computed, slab);
}

void pl_shrink_to_selection(pl_job *job, pl_job_entry *entry) {
    int64_t rows = pl_selected_count(job, entry);
    job->summary.value_bytes += (rows - entry->rows) * pl_spec_row_size(entry->spec);
    entry->rows = rows;
    entry->placements.count = 0;
    if (entry->spec->layout == PL_CHUNKED)
        pl_choose_chunks(entry->spec, entry->rows, job->options.chunk_size, NULL);
}

void pl_take_kept_rows(pl_job *job, pl_job_entry *entry) {
    pl_shrink_to_selection(job, entry);
    pl_take_computed_placements(entry);
    entry->is_gathered = true;
}

plait_status pl_gather_dataset(pl_job *job, pl_job_entry *entry) {
    int64_t rows = pl_selected_count(job, entry), height = pl_gather_height(job, pl_spec_row_size(entry->spec));
    pl_buffer values = {0};
    pl_check_selected_rows(job, entry);
    plait_status status = pl_agree(job->context);
    for (int64_t row = 0; row < rows && !status && pl_spec_row_size(entry->spec); row += height) {
        pl_range window = {row, pl_min(row + height, rows)};
        status = pl_gather_selected(job, entry, window, entry->spec->type, &values);
        pl_keep_own_rows(job, entry, window, values.items);
    }
    free(values.items);
    if (!status)
        pl_take_kept_rows(job, entry);
    return pl_agree(job->context);
}
