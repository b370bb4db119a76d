/* Columns that give each row the number of its input, and name the inputs in an attribute.
 *
 * An input that has the column already was joined earlier. It brings its own names, and its numbers are shifted past
 * the names so far. Any other input is one name, and its rows are zeros that are shifted likewise. */
#include "concat/conventions/remembered.h"
#include "concat/conventions/scales.h"
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/siblings.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "dataset/gaps.h"

#include <inttypes.h>
#include <string.h>

typedef PL_LIST(const pl_job_entry *) entry_list;

static bool is_source_column(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && entry->rule.action == PL_SOURCE;
}

static void add_entry(pl_job *job, const char *typed) {
    const char *path = pl_absolute_path(job->context, &job->arena, typed);
    const char *above = path ? pl_parent_path(job->context, &job->arena, path) : NULL;
    if (!above)
        return;
    const pl_job_entry *group = pl_job_find(job, above), *present = pl_job_find(job, path);
    pl_spec spec = {.type = pl_type_native(PLAIT_TYPE_INT32), .rank = 1, .unlimited = 1U};
    if (!group || group->kind != PL_GROUP) {
        pl_fail(job->context, PLAIT_ERROR_NOT_FOUND, "--source-column '%s': the output has no group %s", typed, above);
    } else if (pl_is_settled_by_convention(job, group) || (present && is_source_column(present))) {
        return;
    } else if (present) {
        pl_refuse(job, present->seen->first_input, present, "is in the way of --source-column; give another path");
    } else {
        pl_job_add_dataset(job, path, &spec, (pl_rule){PL_SOURCE, "--source-column", .given = true});
    }
}

/* Collective. The datasets whose rows are the group's: its columns but for what running ends point into, or else its
 * stacks. */
static entry_list list_row_givers(pl_job *job, const pl_siblings *group, int64_t parent) {
    entry_list givers = {0};
    bool *is_content = pl_allocate_zeroed(job->context, group->columns.count, sizeof *is_content);
    PL_EACH(number, group->columns) {
        const pl_job_entry *column = &job->entries.items[*number];
        pl_relation *relations = pl_holds_ends(column) ? pl_relate_column(job, group, column) : NULL;
        for (int64_t at = 0; relations && is_content && at < group->columns.count; at++)
            is_content[at] |= relations[at].has_content;
        free(relations);
    }
    for (int64_t at = 0; is_content && at < group->columns.count; at++)
        if (!is_content[at])
            (void)PL_PUSH(job->context, &givers, &job->entries.items[group->columns.items[at]]);
    free(is_content);
    PL_EACH(entry, job->entries)
        if (!group->columns.count && entry->parent == parent && entry->kind == PL_DATASET &&
            pl_action_of(entry)->adds_axis)
            (void)PL_PUSH(job->context, &givers, entry);
    return givers;
}

static int64_t rows_given(const pl_job *job, const pl_job_entry *giver, int64_t input) {
    int64_t dimension = pl_action_of(giver)->adds_axis ? PL_NONE : pl_joined_dimension(job, giver);
    if (dimension == PL_NONE)
        return pl_column_rows(giver, input);
    return pl_max(pl_dimension_length(job, &job->entries.items[dimension], input), 0);
}

static int64_t count_rows(pl_job *job, const pl_job_entry *entry, const entry_list *givers, int64_t input) {
    const pl_job_entry *witness = NULL;
    int64_t common = 0;
    PL_EACH(giver, *givers) {
        int64_t rows = rows_given(job, *giver, input);
        if (rows && witness && rows != common)
            pl_refuse(job, input, entry, "cannot have the rows of both %s and %s, which are %" PRId64 " and %" PRId64,
                      witness->path, (*giver)->path, common, rows);
        if (rows && !witness) {
            witness = *giver;
            common = rows;
        }
    }
    return common;
}

/* A group whose datasets are all empty has no rows yet, but may get some. */
static bool can_have_rows(const pl_job *job, int64_t group) {
    PL_EACH(entry, job->entries)
        if (entry->parent == group && entry->kind == PL_DATASET && pl_has_joined_axis(entry) &&
            !is_source_column(entry))
            return true;
    return false;
}

/* So that netCDF reads it as a variable of that dimension. */
static void attach_to_dimension(pl_job *job, pl_job_entry *entry, const pl_job_entry *giver) {
    int64_t dimension = pl_dimension_on(giver, giver->axis);
    static const pl_type REFERENCE = {.kind = PL_REFERENCE, .size = sizeof(char *)};
    static const pl_type SCALES = {.kind = PL_SEQUENCE, .size = sizeof(pl_sequence), .base = &REFERENCE};
    static const int64_t ONE = 1;
    if (dimension == PL_NONE || entry->seen->input_count)
        return;
    const char *path = job->entries.items[dimension].path;
    pl_sequence scales = {1, pl_arena_copy(job->context, &job->arena, (const void *)&path, sizeof path)};
    const void *axes = pl_arena_copy(job->context, &job->arena, &scales, sizeof scales);
    entry->dimensions = pl_arena_copy(job->context, &job->arena, &dimension, sizeof dimension);
    entry->seen->tracks_order = giver->seen->tracks_order;
    if (!pl_ok(job->context))
        return;
    pl_entry_set_attribute(job->context, entry,
                           &(pl_attribute){PL_DIMENSION_LIST, &SCALES, PL_SPACE_SIMPLE, 1, &ONE, 1, axes});
    pl_rebuild_reference_lists(job);
}

/* The inputs' names, on their way to all ranks. */
typedef struct name_list {
    pl_job *job;
    pl_buffer packed;
    int64_t count;
} name_list;

static void pack(void *state, pl_buffer *bytes) {
    const name_list *names = state;
    pl_put(names->job->context, bytes, names->packed.items, names->packed.count);
}

static void absorb(void *state, pl_cursor *bytes) {
    name_list *names = state;
    pl_put(names->job->context, &names->packed, bytes->at, bytes->left);
}

static void add_name(name_list *names, const char *text, size_t length) {
    pl_put(names->job->context, &names->packed, text, (int64_t)length);
    pl_put(names->job->context, &names->packed, "", 1);
    names->count++;
}

static bool has_column(const pl_job_entry *entry, int64_t input) {
    return pl_ranges_contain(&entry->seen->present, input);
}

static void add_names_of(name_list *names, const pl_job_entry *entry, int64_t input) {
    pl_job *job = names->job;
    if (!has_column(entry, input)) {
        add_name(names, job->inputs[input], strlen(job->inputs[input]));
        return;
    }
    const pl_attribute *own = pl_input_attribute(job, input, entry, PL_SOURCE_NAMES);
    if (!own || !pl_type_is_text(own->type)) {
        pl_refuse(job, input, entry,
                  "numbers the inputs of an earlier join elsewhere, but names none here; --exclude "
                  "leaves it out");
        return;
    }
    for (int64_t at = 0; at < own->count; at++) {
        const char *text = "";
        size_t length = 0;
        pl_attribute one = {.type = own->type, .count = 1, .values = (const char *)own->values + at * own->type->size};
        pl_attribute_text(&one, &text, &length);
        add_name(names, text, length);
    }
}

static void set_names(pl_job *job, pl_job_entry *entry, const pl_buffer *packed, int64_t count) {
    const char *text = pl_arena_copy(job->context, &job->arena, packed->items, packed->count);
    const char **names = (const char **)pl_arena_allocate(job->context, &job->arena, count, sizeof *names);
    const int64_t *shape = pl_arena_copy(job->context, &job->arena, &count, sizeof count);
    if (!text || !names || !shape)
        return;
    for (int64_t at = 0; at < count; text += strlen(text) + 1)
        names[at++] = text;
    pl_entry_set_given_attribute(job->context, entry,
                                 &(pl_attribute){PL_SOURCE_NAMES, pl_type_native(PLAIT_TYPE_STRING), PL_SPACE_SIMPLE, 1,
                                                 shape, count, (const void *)names});
}

/* Collective. Of the ranks that share an input the last counts its names, so that all of them shift it alike. */
static void number_inputs(pl_job *job, pl_job_entry *entry) {
    name_list names = {.job = job};
    PL_EACH(share, job->shares) {
        pl_placement *slab = pl_entry_placement(entry, share->input);
        if (slab)
            slab->transform = (pl_transform){PL_SHIFT_IDS, .shift = names.count};
        if (pl_has_end_of(job, share->input) && pl_ok(job->context))
            add_names_of(&names, entry, share->input);
    }
    int64_t before = names.count, total = 0;
    pl_buffer all = {0};
    if (!pl_agree(job->context) && !pl_prefix_sum_total(job->context, &before, &total, 1) &&
        !pl_merge_and_broadcast(job->context, &names, pack, absorb, &all))
        set_names(job, entry, &all, total);
    PL_EACH(slab, entry->placements)
        slab->transform.shift += before;
    free(all.items);
    free(names.packed.items);
}

/* Collective. */
static plait_status fill_column(pl_job *job, const pl_siblings *group, pl_job_entry *entry) {
    entry_list givers = list_row_givers(job, group, entry->parent);
    if (!entry->seen->input_count && !can_have_rows(job, entry->parent))
        pl_refuse(job, PL_NONE, &job->entries.items[entry->parent], "has no rows for --source-column to number");
    if (entry->spec->type->kind != PL_INTEGER || entry->spec->rank != 1)
        pl_refuse(job, entry->seen->first_input, entry, "should number inputs, but is no list of integers");
    if (job->options.append && !entry->old_spec)
        pl_refuse(job, 0, entry, "is missing, so the old rows' inputs are unknown; join the files anew");
    if (givers.count)
        attach_to_dimension(job, entry, givers.items[0]);
    PL_EACH(share, job->shares) {
        int64_t rows = has_column(entry, share->input) ? 0 : count_rows(job, entry, &givers, share->input);
        if (rows && pl_ok(job->context))
            pl_add_constant_slab(job, entry, share->input, rows, NULL);
    }
    free((void *)givers.items);
    number_inputs(job, entry);
    pl_job_explain(job, "%s gives each row its input's number, and its attribute '%s' names the inputs", entry->path,
                   PL_SOURCE_NAMES);
    return pl_agree(job->context);
}

plait_status pl_add_source_columns(pl_job *job) {
    for (const char *const *typed = job->options.source_column; typed && *typed && pl_ok(job->context); typed++)
        add_entry(job, *typed);
    bool has_any = false;
    PL_EACH(entry, job->entries)
        has_any |= is_source_column(entry);
    pl_siblings *groups = has_any ? pl_list_siblings(job) : NULL;
    plait_status status = pl_agree(job->context);
    PL_EACH(entry, job->entries)
        if (!status && groups && is_source_column(entry))
            status = fill_column(job, &groups[entry->parent], entry);
    pl_free_siblings(groups, job->entries.count);
    return status;
}
