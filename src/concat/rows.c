/* Where each piece's rows go in the output, and by how much its values shift. Both are prefix sums over the ranks. */
#include "concat/attributes.h"
#include "concat/gather.h"
#include "core/collective.h"

#include <inttypes.h>
#include <string.h>

static bool ends_input(const pl_job *job, const pl_piece *piece) {
    return pl_job_share(job, piece->input)->end >= 1;
}

/* netCDF lets a variable stop short of its unlimited dimension; the missing records read as its fill value. */
static void pad_to_dimensions(pl_job *job) {
    pl_map lengths = {0};
    for (int pass = 0; pass < 2; pass++)
        PL_EACH(entry, job->catalog.entries)
            PL_EACH(piece, entry->pieces) {
                if (entry->scale == PL_NONE || entry->rule.action != PL_JOIN || !entry->rows)
                    break;
                int64_t key[] = {entry->scale, piece->input}, length = pl_map_get(&lengths, key, sizeof key);
                if (pass == 0 && piece->rows > length)
                    pl_map_set(job->context, &lengths, key, sizeof key, piece->rows);
                if (pass == 0 || piece->rows >= length || !ends_input(job, piece))
                    continue;
                if (!pl_same_row_shape(piece->form, entry->form) || (pl_is_held(job, piece->input)))
                    pl_refuse(job, piece->input, entry, "has %" PRId64 " rows, but its dimension has %" PRId64,
                              piece->rows, length);
                piece->taken.end = length;
            }
    pl_map_clear(&lengths);
}

static int64_t value_at(pl_job *job, const pl_entry *entry, const pl_piece *piece, int64_t row) {
    pl_piece readable = *piece;
    /* Only the chunks of the rows that this rank takes are listed. */
    if (row < piece->taken.start || row >= piece->taken.end)
        readable.access = PL_BY_HDF5;
    pl_box box;
    pl_form_box(piece->form, 1, &box);
    box.start[0] = row;
    int64_t value = 0;
    pl_read_piece(job, 0, entry, &readable, &box, pl_type_native(PLAIT_TYPE_INT64), NULL, &value);
    return value;
}

static void drop_leading_zero(pl_job *job, const pl_entry *entry, pl_piece *piece) {
    int64_t first = value_at(job, entry, piece, 0);
    if (first)
        pl_refuse(job, piece->input, entry, "starts with %" PRId64 ", and --indptr needs a leading zero", first);
    piece->taken.start = 1;
}

static void trim_pieces(pl_job *job, pl_entry *entry) {
    PL_EACH(piece, entry->pieces) {
        bool later = piece->input != entry->first_filled;
        if (entry->rule.action == PL_ONCE && entry->variants.count && piece->input != entry->variants.items[0].input)
            piece->taken = (pl_range){0};
        else if (entry->rule.action == PL_INDPTR && later && entry->largest_size && !piece->taken.start &&
                 piece->taken.end)
            drop_leading_zero(job, entry, piece);
    }
}

static void find_target(pl_job *job, pl_entry *entry) {
    const pl_entry *target = pl_job_dataset(job, entry->rule.target);
    if (!target || target->rule.action == PL_ONCE)
        pl_refuse(job, entry->first_input, entry, "its --rebase target %s is not a joined dataset", entry->rule.target);
    else
        entry->numbered = target - job->catalog.entries.items;
}

/* The output rows that an input adds to an entry, on the rank that has the input's end. */
static int64_t rows_added(const pl_job *job, const pl_entry *entry, const pl_piece *piece) {
    bool drops_zero = entry->rule.action == PL_INDPTR && piece->input != entry->first_filled && piece->rows;
    return ends_input(job, piece) ? pl_max(piece->rows, piece->taken.end) - drops_zero : 0;
}

/* Sets each piece's shift as if this rank came first, and returns what the rank adds to the shifts of later ones. The
 * last of the ranks that share an input adds it, so that all of them get the same shift for it. */
static int64_t shift_by_rows(pl_job *job, pl_entry *entry) {
    const pl_entry *target = &job->catalog.entries.items[entry->numbered];
    int64_t sum = 0, next = 0;
    PL_EACH(piece, entry->pieces) {
        for (; next < target->pieces.count && target->pieces.items[next].input < piece->input; next++)
            sum += rows_added(job, target, &target->pieces.items[next]);
        bool has_rows = next < target->pieces.count && target->pieces.items[next].input == piece->input;
        piece->shift = sum;
        piece->limit = has_rows ? target->pieces.items[next].rows : 0;
    }
    for (; next < target->pieces.count; next++)
        sum += rows_added(job, target, &target->pieces.items[next]);
    return sum;
}

/* Rows past the last end would become the start of the next input's first vector. */
static void check_last_end(pl_job *job, const pl_entry *entry, const pl_entry *target, int64_t input, int64_t last) {
    const pl_piece *values = pl_entry_piece(target, input);
    int64_t rows = values ? values->rows : 0;
    if (rows != last && input < job->input_count - 1)
        pl_refuse(job, input, entry,
                  "ends with %" PRId64 ", but %s has %" PRId64
                  " rows, so later inputs' values would be misplaced; --offsets %s joins it anyway",
                  last, target->path, rows, entry->path);
}

static int64_t shift_by_ends(pl_job *job, pl_entry *entry) {
    const pl_entry *target = entry->rule.target ? pl_job_dataset(job, entry->rule.target) : NULL;
    int64_t sum = 0;
    PL_EACH(piece, entry->pieces) {
        piece->shift = sum;
        int64_t last = piece->rows && ends_input(job, piece) ? value_at(job, entry, piece, piece->rows - 1) : 0;
        /* The bound keeps the sum over ranks from overflowing. */
        if (last < 0 || !pl_add(sum, last, &sum) || sum > INT64_MAX / job->context->size)
            pl_refuse(job, piece->input, entry, "ends with %" PRId64 ", which cannot be an offset", last);
        if (target && target->rule.action == PL_JOIN && ends_input(job, piece))
            check_last_end(job, entry, target, piece->input, last);
    }
    return sum;
}

static void widen_to_hold(pl_entry *entry, int64_t largest) {
    const pl_type *type = entry->form->type;
    int64_t bits = 8 * type->size - type->is_signed;
    if (bits < 63 && largest >> bits) {
        entry->form->type = pl_type_native(type->is_signed ? PLAIT_TYPE_INT64 : PLAIT_TYPE_UINT64);
        entry->form->type_path = NULL;
    }
}

static void remember_rule(pl_job *job, pl_entry *entry) {
    const pl_rule *rule = &entry->rule;
    char *text = pl_format(job->context, "%s%s%s", pl_action_name(rule->action), rule->target ? "=" : "",
                           rule->target ? rule->target : "");
    pl_entry_set_text(&job->catalog, entry, PL_RULE_ATTRIBUTE, text);
    free(text);
}

enum {
    ROWS,
    SHIFT,
    WIDTH
};

static void count_own(pl_job *job, pl_entry *entry, int64_t *sums) {
    pl_action action = entry->rule.action;
    trim_pieces(job, entry);
    if (action == PL_REBASE)
        find_target(job, entry);
    PL_EACH(piece, entry->pieces) {
        piece->at = sums[ROWS];
        sums[ROWS] += pl_length(piece->taken);
    }
    if (entry->numbered != PL_NONE)
        sums[SHIFT] = shift_by_rows(job, entry);
    else if ((action == PL_OFFSETS || action == PL_INDPTR) && entry->largest_size)
        sums[SHIFT] = shift_by_ends(job, entry);
    entry->mine = (pl_range){0, sums[ROWS]};
}

static void settle(pl_job *job, pl_entry *entry, const int64_t *before, const int64_t *total) {
    pl_action action = entry->rule.action;
    entry->rows = total[ROWS];
    entry->mine = (pl_range){before[ROWS], before[ROWS] + entry->mine.end};
    PL_EACH(piece, entry->pieces) {
        piece->at += before[ROWS];
        piece->shift += before[SHIFT];
    }
    if (action >= PL_OFFSETS && action <= PL_REBASE && entry->largest_size)
        widen_to_hold(entry, total[SHIFT]);
    if (action >= PL_OFFSETS && action <= PL_REBASE && entry->rule.given)
        remember_rule(job, entry);
    int64_t size = 0;
    if (!pl_multiply(entry->rows, pl_form_row_size(entry->form), &size) || size > INT64_MAX / 2 ||
        !pl_add(job->summary.value_bytes, size, &job->summary.value_bytes))
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined size overflows 62 bits", job->output_path,
                entry->path);
}

plait_status pl_place_rows(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->catalog.entries.count, *before = pl_entry_vector(job, 2 * WIDTH);
    if (!before)
        return pl_status(context);
    int64_t *total = before + WIDTH * count;
    pl_entry *entries = job->catalog.entries.items;
    pad_to_dimensions(job);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (entries[at].kind == PL_DATASET)
            count_own(job, &entries[at], before + WIDTH * at);
    memcpy(total, before, (size_t)(WIDTH * count) * sizeof *total);
    if (!pl_agree(context) && !pl_prefix_sum(context, before, WIDTH * count) &&
        !pl_allreduce(context, total, WIDTH * count, MPI_SUM))
        for (int64_t at = 0; at < count; at++)
            if (entries[at].kind == PL_DATASET)
                settle(job, &entries[at], before + WIDTH * at, total + WIDTH * at);
    free(before);
    return pl_agree(context);
}
