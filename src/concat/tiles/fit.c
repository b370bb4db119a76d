/* Fitting tiles together. The ranks take turns at the datasets: one is sent the boxes of all of a dataset's tiles, cuts
 * the whole into pieces, and tells each tile's rank what to write and what only to compare. No values are sent. */
#include "concat/move/values.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/growth.h"
#include "concat/tiles/tiling.h"
#include "concat/times/times.h"
#include "core/box_cover.h"
#include "core/collective.h"
#include "exchange/mail.h"

#include <string.h>

typedef enum verdict {
    UNDECIDED, /* a whole tile, on its way to be fitted */
    WRITE,
    COMPARE, /* with `input`, which has the box too */
    GAP
} verdict;

/* A message about a box of a tile. */
typedef struct piece {
    int64_t verdict, entry;
    int64_t rank, placement; /* that has the tile, and its place in that rank's list */
    int64_t input;
    int64_t tile[]; /* as in pl_placement, with the origin of `input` */
} piece;

typedef PL_LIST(const piece *) piece_list;

static const pl_job_entry *entry_of(const pl_job *job, const piece *about) {
    return &job->entries.items[about->entry];
}

static int64_t piece_size(const pl_job_entry *entry) {
    return (int64_t)(sizeof(piece) + 3 * (size_t)entry->spec->rank * sizeof(int64_t));
}

static const int64_t *origin_of(const pl_job *job, const piece *about) {
    return about->tile + 2 * (ptrdiff_t)entry_of(job, about)->spec->rank;
}

static void send_piece(pl_job *job, pl_mail *mail, int64_t rank, const piece *header, const pl_box *box,
                       const int64_t *origin) {
    piece *sent = pl_buffer_extend(job->context, &mail->outgoing, piece_size(entry_of(job, header)));
    if (!sent)
        return;
    *sent = *header;
    pl_box_pack(box, sent->tile);
    memcpy(sent->tile + 2 * (ptrdiff_t)box->rank, origin, (size_t)box->rank * sizeof *origin);
    pl_mail_address(job->context, mail, (int)rank);
}

/* Collective; agrees first and last. Lists what arrives in the given order. */
static plait_status exchange_pieces(pl_job *job, pl_mail *mail, int (*order)(const void *, const void *),
                                    piece_list *out) {
    if (pl_mail_send(job->context, mail))
        return pl_status(job->context);
    for (int64_t at = 0; at < mail->received.count;) {
        const piece *next = (const piece *)(mail->received.items + at);
        (void)PL_PUSH(job->context, out, next);
        at += piece_size(entry_of(job, next));
    }
    if (out->count)
        qsort((void *)out->items, (size_t)out->count, sizeof(const piece *), order);
    return pl_agree(job->context);
}

static int by_entry(const void *left, const void *right) {
    const piece *a = *(const piece *const *)left, *b = *(const piece *const *)right;
    return PL_COMPARE({a->entry, b->entry}, {a->input, b->input}, {a->rank, b->rank});
}

/* So that each input is opened once. */
static int by_input(const void *left, const void *right) {
    const piece *a = *(const piece *const *)left, *b = *(const piece *const *)right;
    return PL_COMPARE({a->input, b->input}, {a->entry, b->entry}, {a->placement, b->placement},
                      {(intptr_t)a, (intptr_t)b});
}

static int fitting_rank(const pl_job *job, const pl_job_entry *entry) {
    return (int)((entry - job->entries.items) % job->context->size);
}

static void send_tiles(pl_job *job, const pl_job_entry *entry, pl_mail *mail) {
    PL_EACH(placement, entry->placements) {
        piece header = {UNDECIDED, entry - job->entries.items, job->context->rank, placement - entry->placements.items,
                        placement->source.input};
        pl_box box;
        pl_box_unpack(entry->spec->rank, placement->tile, &box);
        send_piece(job, mail, fitting_rank(job, entry), &header, &box, placement->tile + 2 * (ptrdiff_t)box.rank);
    }
}

/* One dataset's tiles, on the rank that fits them. */
typedef struct fitting {
    pl_job *job;
    const pl_job_entry *entry;
    const piece **tiles;
    int64_t count;
    bool takes_one; /* of tiles that overlap, whatever the others hold */
    pl_mail *replies;
} fitting;

/* A gap in a dataset that some input lacks is no land. */
static bool is_in_all_tiles(const pl_job *job, const pl_job_entry *entry) {
    int64_t new_inputs = job->input_count - (job->options.append != 0);
    return entry->seen->input_count - (entry->old_spec != NULL) == new_inputs;
}

static const char *gap_advice(pl_job *job, const pl_job_entry *entry) {
    if (!is_in_all_tiles(job, entry))
        return pl_job_text(job, "; some inputs lack the dataset, and --exclude leaves it out");
    if (job->tiling->doubts_count)
        return pl_job_text(job, "; if it is land, --first-attr %s lets it read as missing", job->tiling->count_name);
    return "";
}

static void refuse_gap(const fitting *fit, const pl_box *gap) {
    pl_job *job = fit->job;
    pl_box around = *gap, tile;
    for (int axis = 0; axis < gap->rank; axis++)
        pl_box_set_range(&around, axis, (pl_range){gap->start[axis] - 1, pl_box_range(gap, axis).end + 1});
    pl_names beside = {0};
    int64_t last = PL_NONE;
    for (int64_t at = 0; at < fit->count; at++) {
        pl_box_unpack(gap->rank, fit->tiles[at]->tile, &tile);
        if (fit->tiles[at]->input == last || !pl_box_overlap(&tile, &around, &tile))
            continue;
        last = fit->tiles[at]->input;
        pl_names_add(&beside, job->inputs[last]);
    }
    char place[PL_BOX_TEXT_SIZE], shape[PL_TYPE_TEXT_SIZE];
    pl_refuse(job, PL_NONE, fit->entry, "no input has %s of its shape %s%s%s%s", pl_box_text(gap, place),
              pl_shape_text(fit->entry->spec, fit->entry->rows, shape), beside.length ? "; that gap lies beside " : "",
              pl_names_text(&beside), gap_advice(job, fit->entry));
}

/* Each value of a part of the piece goes to the first tile in the list that has it. */
static void give_to_first(const fitting *fit, const pl_cover_piece *cut, pl_box part) {
    int64_t first = cut->holder;
    pl_box taken = part, tile;
    for (int64_t at = 0; at < cut->touching_count; at++) {
        pl_box_unpack(part.rank, fit->tiles[cut->touching[at]]->tile, &tile);
        if (cut->touching[at] < first && pl_box_overlap(&tile, &part, &tile)) {
            first = cut->touching[at];
            taken = tile;
        }
    }
    piece header = *fit->tiles[first];
    header.verdict = WRITE;
    send_piece(fit->job, fit->replies, header.rank, &header, &taken, origin_of(fit->job, fit->tiles[first]));
    for (int axis = 0; axis < part.rank; axis++) {
        pl_range all = pl_box_range(&part, axis), inner = pl_box_range(&taken, axis);
        pl_range sides[] = {{all.start, inner.start}, {inner.end, all.end}};
        for (int side = 0; side < PL_COUNT(sides); side++) {
            pl_box_set_range(&part, axis, sides[side]);
            if (pl_length(sides[side]))
                give_to_first(fit, cut, part);
        }
        pl_box_set_range(&part, axis, inner);
    }
}

static void refuse_to_replace(const fitting *fit, const pl_cover_piece *cut) {
    pl_job *job = fit->job;
    if (job->options.overlap != PLAIT_OVERLAP_LAST || !pl_is_appended_to(job, fit->tiles[cut->holder]->input))
        return;
    for (int64_t at = 0; at < cut->touching_count; at++)
        if (cut->touching[at] != cut->holder)
            pl_refuse(job, fit->tiles[cut->touching[at]]->input, fit->entry,
                      "repeats times of %s, and --overlap cannot replace tiles in place; join the files anew",
                      job->output_path);
}

static void judge(void *state, const pl_cover_piece *cut) {
    const fitting *fit = state;
    pl_job *job = fit->job;
    bool may_be_land = job->tiling->has_land && is_in_all_tiles(job, fit->entry);
    if (cut->holder < 0 && !may_be_land) {
        refuse_gap(fit, &cut->box);
    } else if (cut->holder >= 0 && fit->takes_one) {
        refuse_to_replace(fit, cut);
        give_to_first(fit, cut, cut->box);
        return;
    } else if (cut->holder < 0) {
        piece header = {GAP, fit->entry - job->entries.items, .input = job->input_count - 1, .placement = INT64_MAX};
        send_piece(job, fit->replies, job->context->rank, &header, &cut->box, cut->box.start);
    }
    for (int64_t at = 0; at < cut->touching_count; at++) {
        const piece *holder = fit->tiles[cut->holder], *own = fit->tiles[cut->touching[at]];
        piece header = {own == holder ? WRITE : COMPARE, own->entry, own->rank, own->placement, holder->input};
        send_piece(job, fit->replies, own->rank, &header, &cut->box, origin_of(job, holder));
    }
}

/* The time coordinate itself is still compared, since it shows whether the steps are the same. */
static bool may_repeat_times(pl_job *job, const pl_job_entry *entry) {
    for (int axis = 0; job->options.overlap && axis < entry->spec->rank; axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
        if (dimension && dimension != entry && pl_time_of_steps(job, dimension) == dimension)
            return true;
    }
    return false;
}

/* The first tile in the list holds an overlap. What the output holds already stays first. */
static void put_last_first(const fitting *fit) {
    int64_t low = 0, high = fit->count - 1;
    while (low <= high && pl_is_appended_to(fit->job, fit->tiles[low]->input))
        low++;
    for (; low < high; low++, high--) {
        const piece *earlier = fit->tiles[low];
        fit->tiles[low] = fit->tiles[high];
        fit->tiles[high] = earlier;
    }
}

/* What the output holds already is cut apart from the rest, so that it holds all its pieces. */
static void fit_dataset(fitting *fit) {
    plait_context *context = fit->job->context;
    const pl_job_entry *entry = fit->entry;
    const int64_t **boxes = pl_allocate(context, fit->count, sizeof *boxes);
    if (!boxes)
        return;
    fit->takes_one = may_repeat_times(fit->job, entry);
    if (fit->takes_one && fit->job->options.overlap == PLAIT_OVERLAP_LAST)
        put_last_first(fit);
    for (int64_t at = 0; at < fit->count; at++)
        boxes[at] = fit->tiles[at]->tile;
    int64_t length = pl_entry_length(entry, entry->axis), old_length = pl_min(pl_old_length(entry), length);
    pl_range sides[] = {{0, old_length}, {old_length, length}};
    for (int side = 0; side < PL_COUNT(sides); side++) {
        pl_box part;
        pl_entry_box(entry, &part);
        pl_box_set_range(&part, entry->axis, sides[side]);
        pl_cut_into_pieces(context, &part, fit->count, boxes, judge, fit);
    }
    free((void *)boxes);
}

static void fit_datasets(pl_job *job, const piece_list *tiles, pl_mail *replies) {
    int64_t next = 0;
    PL_EACH(entry, job->entries) {
        if (!pl_is_tiled(entry) || fitting_rank(job, entry) != job->context->rank)
            continue;
        fitting fit = {job, entry, .tiles = tiles->count ? tiles->items + next : NULL, .replies = replies};
        for (; next < tiles->count && entry_of(job, tiles->items[next]) == entry; next++)
            fit.count++;
        fit_dataset(&fit);
    }
}

/* `other` is that of the last overlap, and is kept if this one has the same. */
static void compare_overlap(pl_job *job, const piece *overlap, pl_placement *other) {
    const pl_job_entry *entry = entry_of(job, overlap);
    const pl_placement *own = &entry->placements.items[overlap->placement];
    bool is_known = other->source.path == entry->path && other->source.input == overlap->input;
    if (!is_known && pl_locate_source(job, entry, overlap->input, &other->source))
        return;
    other->source.bundles = NULL;
    other->tile = (int64_t *)overlap->tile;
    pl_box box;
    pl_difference found;
    char place[PL_BOX_TEXT_SIZE];
    pl_box_unpack(entry->spec->rank, overlap->tile, &box);
    if (pl_find_difference(job, entry, &box, own, other, &found))
        pl_refuse(job, own->source.input, entry,
                  "overlaps the tile of %s, but they disagree: %s is %s here and %s there", job->inputs[overlap->input],
                  pl_box_index_text(&found.box, found.index, place), found.own, found.other);
}

static void keep_piece(pl_job *job, const piece *kept) {
    pl_job_entry *entry = &job->entries.items[kept->entry];
    pl_placement placement = {0};
    if (kept->verdict == GAP)
        placement.source = pl_gap_source(job, entry);
    else
        placement = entry->placements.items[kept->placement];
    placement.transform.kind = pl_holds_regions(entry->spec->type) ? PL_SHIFT_REGIONS : PL_UNCHANGED;
    pl_box box;
    pl_box_unpack(entry->spec->rank, kept->tile, &box);
    /* An append reads the old values at its edge, which the scan has located only if that is the last rows. */
    if (pl_is_appended_to(job, kept->input) && entry->axis > 0)
        pl_locate_source(job, entry, kept->input, &placement.source);
    if (pl_ok(job->context) && pl_make_tile(job->context, &job->arena, &placement, &box, origin_of(job, kept)))
        (void)PL_PUSH(job->context, &entry->computed, placement);
}

static void follow_verdicts(pl_job *job, const piece_list *pieces) {
    pl_placement other = {0};
    for (int64_t at = 0; at < pieces->count && pl_ok(job->context); at++) {
        if (pieces->items[at]->verdict == COMPARE)
            compare_overlap(job, pieces->items[at], &other);
        else
            keep_piece(job, pieces->items[at]);
    }
    PL_EACH(entry, job->entries) {
        if (!pl_is_tiled(entry))
            continue;
        pl_take_computed_placements(entry);
        pl_index_tiles(job->context, &job->arena, &entry->placements);
    }
}

plait_status pl_fit_tiles(pl_job *job) {
    pl_mail requests = {0}, replies = {0};
    piece_list tiles = {0}, pieces = {0};
    PL_EACH(entry, job->entries)
        if (pl_is_tiled(entry) && pl_ok(job->context))
            send_tiles(job, entry, &requests);
    plait_status status = exchange_pieces(job, &requests, by_entry, &tiles);
    if (!status)
        fit_datasets(job, &tiles, &replies);
    pl_mail_clear(&requests);
    if (!status && !exchange_pieces(job, &replies, by_input, &pieces))
        follow_verdicts(job, &pieces);
    pl_mail_clear(&replies);
    free((void *)tiles.items);
    free((void *)pieces.items);
    return pl_agree(job->context);
}
