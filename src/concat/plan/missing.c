/* Datasets that some inputs lack, and what the option `missing` makes of them.
 *
 * A gap is an input that lacks a column though a sibling or its dimension has rows there, or that lacks a stacked
 * dataset. An input that lacks a whole table leaves nothing out of step, and is no gap. */
#include "concat/plan/missing.h"

#include "concat/conventions/conventions.h"
#include "concat/conventions/scales.h"
#include "concat/plan/computed.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/siblings.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "dataset/gaps.h"

/* What the ranks reduce of an entry. */
enum {
    HAS_GAP,
    LAST_WITH_ROWS,
    IS_UNEVEN, /* of a group: its columns are not simply one table */
    WIDTH
};

static bool is_stacked(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && pl_action_of(entry)->adds_axis;
}

static bool can_have_gaps(const pl_job *job, const pl_job_entry *entry) {
    return (pl_is_table_column(entry) || is_stacked(entry)) && !pl_is_settled_by_convention(job, entry);
}

static const pl_siblings *table_of(const pl_siblings *groups, const pl_job_entry *entry) {
    return &groups[groups[entry->parent].table];
}

/* -1 if it has no joined dimension, or the input does not have that. */
static int64_t dimension_length(const pl_job *job, const pl_job_entry *entry, int64_t input) {
    int64_t dimension = pl_joined_dimension(job, entry);
    return dimension == PL_NONE ? -1 : pl_dimension_length(job, &job->entries.items[dimension], input);
}

/* The next two give the first gap among the inputs, or else their end. */
static int64_t find_gap_in_stack(const pl_job_entry *entry, pl_range inputs) {
    for (; inputs.start < inputs.end; inputs.start++) {
        const pl_placement *slab = pl_entry_placement(entry, inputs.start);
        if (slab ? !slab->source.rows && entry->seen->largest_size
                 : !pl_ranges_contain(&entry->seen->present, inputs.start))
            break;
    }
    return inputs.start;
}

/* An empty dataset says that it has no rows, which is believed unless all is to be filled. */
static int64_t find_gap_in_column(const pl_job *job, const pl_siblings *group, const pl_job_entry *entry,
                                  pl_range inputs) {
    const pl_ranges *has = job->options.missing == PLAIT_MISSING_FILL ? &entry->seen->filled : &entry->seen->present;
    bool has_dimension = pl_joined_dimension(job, entry) != PL_NONE;
    while (inputs.start < inputs.end) {
        pl_range lacking = pl_first_outside(has, inputs);
        int64_t input = has_dimension ? lacking.start : pl_first_inside(&group->inputs, lacking).start;
        if (input < lacking.end && !pl_entry_placement(entry, input) &&
            (dimension_length(job, entry, input) > 0 || pl_ranges_contain(&group->inputs, input)))
            return input;
        inputs.start = input < lacking.end ? input + 1 : lacking.end;
    }
    return inputs.end;
}

/* Among this rank's inputs from `start` on, or PL_NONE. */
static int64_t next_gap(const pl_job *job, const pl_siblings *groups, const pl_job_entry *entry, int64_t start) {
    pl_range own = pl_own_inputs(job), rest = {pl_max(start, own.start), own.end};
    int64_t gap = is_stacked(entry) ? find_gap_in_stack(entry, rest)
                                    : find_gap_in_column(job, table_of(groups, entry), entry, rest);
    return gap < own.end ? gap : PL_NONE;
}

static void refuse_gap(pl_job *job, const pl_siblings *group, const pl_job_entry *entry, int64_t input) {
    const char *advice = pl_job_text(job, "--missing can fill or drop the missing one, and --exclude leaves it out");
    if (is_stacked(entry)) {
        pl_refuse(job, input, entry, "is missing or empty, and %s needs it in every input; %s",
                  PL_SPELL(job->context, entry->rule.reason), advice);
        return;
    }
    const pl_job_entry *sibling = pl_sibling_with_rows(job, group, input);
    sibling = sibling ? sibling : pl_dimension_entry(job, entry, entry->axis);
    pl_fail(job->context, PLAIT_ERROR_DATA,
            "%s has rows of %s but none of %s, though %s has; the two would fall out of step; %s", job->inputs[input],
            sibling->path, entry->path, job->inputs[entry->seen->first_filled], advice);
}

static bool is_uneven(const pl_job *job, const pl_siblings *group) {
    PL_EACH(number, group->columns)
        if (pl_holds_ends(&job->entries.items[*number]))
            return true;
    PL_EACH(share, job->shares) {
        int64_t common = 0;
        PL_EACH(number, group->columns) {
            int64_t rows = pl_column_rows(&job->entries.items[*number], share->input);
            if (rows && common && rows != common)
                return true;
            common = rows ? rows : common;
        }
    }
    return false;
}

static void survey(pl_job *job, const pl_siblings *groups, const pl_job_entry *entry, int64_t *found) {
    bool fills = job->options.missing == PLAIT_MISSING_FILL;
    const pl_siblings *own = &groups[entry - job->entries.items];
    found[IS_UNEVEN] = fills && own->columns.count && is_uneven(job, own);
    if (!can_have_gaps(job, entry))
        return;
    found[HAS_GAP] = next_gap(job, groups, entry, 0) != PL_NONE;
    PL_EACH(slab, entry->placements)
        if (slab->source.rows)
            found[LAST_WITH_ROWS] = slab->source.input;
}

/* A dataset may stop short of its dimension, so gaps in that alone do no harm after its last rows. */
static void refuse_gaps(pl_job *job, const pl_siblings *groups, const pl_job_entry *entry, int64_t last_with_rows) {
    const pl_siblings *group = table_of(groups, entry);
    for (int64_t gap = 0; pl_ok(job->context) && (gap = next_gap(job, groups, entry, gap)) != PL_NONE; gap++)
        if (is_stacked(entry) || pl_ranges_contain(&group->inputs, gap) || gap < last_with_rows)
            refuse_gap(job, group, entry, gap);
}

/* How many rows fill a gap, as far as the siblings have told. */
typedef struct tally {
    int64_t rows;
    const pl_job_entry *witness, *dissenter;
    bool has_relatives;
} tally;

static void hear(tally *told, const pl_job_entry *sibling, int64_t rows) {
    if (!told->witness) {
        told->witness = sibling;
        told->rows = rows;
    } else if (rows != told->rows) {
        told->dissenter = sibling;
    }
}

static tally ask_siblings(pl_job *job, const pl_siblings *group, const pl_relation *relations,
                          const pl_job_entry *entry, int64_t input) {
    tally told = {0};
    for (int64_t at = 0; at < group->columns.count; at++) {
        const pl_job_entry *sibling = &job->entries.items[group->columns.items[at]];
        int64_t rows = pl_column_rows(sibling, input);
        if (sibling == entry)
            continue;
        told.has_relatives |= relations[at].is_in_step || relations[at].is_content || relations[at].has_content;
        if (relations[at].is_in_step && rows)
            hear(&told, sibling, rows);
        if (relations[at].is_content)
            hear(&told, sibling, pl_last_end(job, sibling, input));
        if (relations[at].has_content && rows && pl_ranges_contain(&sibling->seen->filled, input))
            pl_refuse(job, input, entry, "is missing, but %s, which it divides, is not; --exclude leaves both out",
                      sibling->path);
    }
    return told;
}

/* `relations` is NULL in a group that is one table. */
static int64_t count_like_siblings(pl_job *job, const pl_siblings *group, const pl_relation *relations,
                                   const pl_job_entry *entry, int64_t input) {
    if (!relations) {
        const pl_job_entry *sibling = pl_sibling_with_rows(job, group, input);
        return sibling ? pl_column_rows(sibling, input) : 0;
    }
    tally told = ask_siblings(job, group, relations, entry, input);
    if (told.has_relatives && !told.dissenter)
        return told.rows;
    if (pl_ranges_contain(&entry->seen->present, input))
        return 0;
    if (told.witness && told.dissenter)
        pl_refuse(job, input, entry,
                  "is missing, and %s and %s disagree on how many rows would fill it; --exclude leaves it out",
                  told.witness->path, told.dissenter->path);
    else
        pl_refuse(job, input, entry,
                  "is missing, and no dataset beside it is as long in the other inputs, to tell how many rows would "
                  "fill it; --exclude leaves it out");
    return 0;
}

/* The output being appended to stands for as many inputs as its other stacks have rows. */
static int64_t count_stacked(pl_job *job, const pl_job_entry *entry, int64_t input) {
    if (!pl_is_appended_to(job, input))
        return 1;
    tally told = {0};
    PL_EACH(other, job->entries)
        if (is_stacked(other) && other->old_rows)
            hear(&told, other, other->old_rows);
    if (!told.witness || told.dissenter)
        pl_refuse(job, input, entry, "is missing, and nothing tells how many inputs lacked it; join the files anew");
    return told.rows;
}

static bool needs_siblings(const pl_job *job, const pl_job_entry *entry) {
    return !is_stacked(entry) && !(job->is_netcdf && pl_joined_dimension(job, entry) != PL_NONE);
}

static int64_t count_missing(pl_job *job, const pl_siblings *group, const pl_relation *relations,
                             const pl_job_entry *entry, int64_t input) {
    if (is_stacked(entry))
        return count_stacked(job, entry, input);
    int64_t length = dimension_length(job, entry, input);
    if (length >= 0 || !needs_siblings(job, entry))
        return pl_max(length, 0);
    return count_like_siblings(job, group, relations, entry, input);
}

/* Collective. The leading row is kept from the first input that gives any. */
static void move_leading_row(pl_job *job, pl_job_entry *entry) {
    int64_t own = entry->placements.count ? entry->placements.items[0].source.input : job->input_count;
    int64_t from_end = job->input_count - own;
    if (!pl_agree_max(job->context, &from_end))
        entry->seen->first_filled = job->input_count - from_end;
}

/* Collective; a failure may wait for the next agreement. */
static void fill(pl_job *job, const pl_siblings *groups, pl_job_entry *entry, bool is_group_uneven,
                 pl_names *doubtful) {
    const pl_siblings *group = table_of(groups, entry);
    int64_t leading_rows = pl_action_of(entry)->leading_rows;
    pl_relation *relations = is_group_uneven && needs_siblings(job, entry) ? pl_relate_column(job, group, entry) : NULL;
    const void *value = pl_find_missing_value(job, entry, doubtful);
    for (int64_t gap = 0; pl_ok(job->context) && (gap = next_gap(job, groups, entry, gap)) != PL_NONE; gap++) {
        int64_t rows = count_missing(job, group, relations, entry, gap);
        pl_remove_slabs(entry, gap);
        if (rows > 0)
            pl_add_constant_slab(job, entry, gap, leading_rows + rows, value);
    }
    free(relations);
    if (leading_rows)
        move_leading_row(job, entry);
}

static void skip(pl_job *job, const pl_siblings *groups, pl_job_entry *entry, int64_t last_with_rows) {
    bool has_places = job->is_netcdf && pl_recognises_formats(job) && pl_joined_dimension(job, entry) != PL_NONE;
    for (int64_t gap = 0; (gap = next_gap(job, groups, entry, gap)) != PL_NONE; gap++) {
        if (has_places && gap < last_with_rows)
            pl_refuse(job, gap, entry,
                      "is missing, and later values would move along its dimension; --missing can fill or drop it");
        pl_remove_slabs(entry, gap);
    }
    pl_job_explain(job, "%s gets no rows from the inputs that lack it", entry->path);
}

static void drop(pl_job *job, pl_job_entry *entry, pl_names *dropped) {
    if (entry->old_spec)
        pl_refuse(job, 0, entry, "is missing from a new input, but an append drops nothing; join the files anew");
    pl_names_add(dropped, entry->path);
    pl_leave_out(job, entry, false);
}

/* Collective in the same way. */
static void settle_gaps(pl_job *job, const pl_siblings *groups, const int64_t *found) {
    pl_names dropped = {0}, doubtful = {0};
    PL_EACH(entry, job->entries) {
        const int64_t *own = found + WIDTH * (entry - job->entries.items);
        if (!own[HAS_GAP])
            continue;
        if (job->options.missing == PLAIT_MISSING_FILL)
            fill(job, groups, entry, found[WIDTH * groups[entry->parent].table + IS_UNEVEN], &doubtful);
        else if (job->options.missing == PLAIT_MISSING_SKIP)
            skip(job, groups, entry, own[LAST_WITH_ROWS]);
        else if (job->options.missing == PLAIT_MISSING_DROP)
            drop(job, entry, &dropped);
        else
            refuse_gaps(job, groups, entry, own[LAST_WITH_ROWS]);
    }
    pl_note_missing_values(job, &doubtful);
    if (!dropped.length)
        return;
    pl_rebuild_reference_lists(job);
    pl_job_note(job, "left out, as some inputs lack them: %s", pl_names_text(&dropped));
}

plait_status pl_fill_missing(pl_job *job) {
    plait_context *context = job->context;
    int64_t count = job->entries.count, *found = pl_allocate_zeroed(context, WIDTH * count, sizeof *found);
    pl_siblings *groups = pl_list_siblings(job);
    if (job->options.missing == PLAIT_MISSING_FILL || job->options.missing == PLAIT_MISSING_DROP)
        pl_adopt_subgroups(job, groups);
    for (int64_t at = 0; at < count && found && groups && pl_ok(context); at++)
        survey(job, groups, &job->entries.items[at], found + WIDTH * at);
    if (!pl_agree(context) && !pl_allreduce(context, found, WIDTH * count, MPI_MAX) && found && groups)
        settle_gaps(job, groups, found);
    pl_free_siblings(groups, count);
    free(found);
    return pl_agree(context);
}

void pl_fill_like(pl_job *job, pl_job_entry *entry, const pl_job_entry *like, const void *value) {
    value = value ? value : pl_choose_missing_value(job, entry);
    PL_EACH(share, job->shares) {
        int64_t rows = pl_column_rows(like, share->input);
        if (!rows || pl_column_rows(entry, share->input) || !pl_ok(job->context))
            continue;
        pl_remove_slabs(entry, share->input);
        pl_add_constant_slab(job, entry, share->input, rows, value);
    }
}
