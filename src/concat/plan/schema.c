/* Each dataset's type and shape in the output, and the inputs that cannot be joined. */
#include "concat/job.h"
#include "key/definition.h"

#include <string.h>

/* Rows of no width are placeholders as soon as any input has values. */
static void drop_placeholders(pl_job_entry *entry) {
    if (!entry->seen->largest_size)
        return;
    int64_t kept = 0;
    PL_EACH(variant, entry->seen->variants)
        if (pl_spec_row_size(variant->spec))
            entry->seen->variants.items[kept++] = *variant;
    entry->seen->variants.count = kept;
    PL_EACH(placement, entry->placements)
        if (!pl_spec_row_size(placement->source.spec)) {
            placement->source.rows = 0;
            placement->taken = (pl_range){0};
        }
}

static const pl_type *unsupported_part(const pl_type *type) {
    if (type->kind == PL_UNSUPPORTED || type->base)
        return type->base ? unsupported_part(type->base) : type;
    const pl_type *part = NULL;
    for (int at = 0; !part && type->kind == PL_COMPOUND && at < type->member_count; at++)
        part = unsupported_part(type->members[at].type);
    return part;
}

static void check_variants(pl_job *job, const pl_job_entry *entry) {
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    const pl_variant *first = entry->seen->variants.items;
    PL_EACH(variant, entry->seen->variants) {
        if (!pl_same_row_shape(first->spec, variant->spec))
            pl_refuse(job, variant->input, entry, "has shape %s, but %s in %s; --exclude leaves it out",
                      pl_shape_text(variant->spec, -1, here), pl_shape_text(first->spec, -1, there),
                      job->inputs[first->input]);
    }
    const pl_type *unsupported = unsupported_part(entry->seen->largest->type);
    if (unsupported)
        pl_refuse(job, entry->seen->first_input, entry, "%s cannot be joined; --exclude leaves it out",
                  unsupported->description);
}

static const pl_type *common_type(pl_job *job, const pl_job_entry *entry) {
    plait_context *context = job->context;
    const pl_variant *variants = entry->seen->variants.items;
    int64_t count = entry->seen->variants.count;
    if (count < 2 || variants[0].spec->space == PL_SPACE_SCALAR)
        return count ? variants[0].spec->type : entry->seen->largest->type;
    const pl_type **types = pl_arena_allocate(context, &job->arena, count, sizeof(const pl_type *));
    if (!types)
        return NULL;
    for (int64_t at = 0; at < count; at++)
        types[at] = variants[at].spec->type;
    const pl_type *common = pl_type_unify(context, &job->arena, types, count);
    int64_t odd = 1;
    while (!common && odd < count - 1 && pl_type_unify(context, &job->arena, types, odd + 1))
        odd++;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    if (!common)
        pl_refuse(job, variants[odd].input, entry, "no type holds both its %s and the %s of %s%s without loss",
                  pl_type_describe(types[odd], here), pl_type_describe(types[0], there), job->inputs[variants[0].input],
                  odd > 1 ? " (and the types in between)" : "");
    return common;
}

static void check_rule(pl_job *job, pl_job_entry *entry) {
    const pl_spec *spec = entry->spec;
    const pl_action *action = pl_action_of(entry);
    if (action->needs && entry->seen->largest_size) {
        bool is_column = spec->space == PL_SPACE_SIMPLE && pl_spec_row_size(spec) == spec->type->size;
        if (spec->type->kind != PL_INTEGER || !spec->rank || (action->needs == PL_NEEDS_INTEGER_COLUMN && !is_column))
            pl_refuse(job, entry->seen->first_filled, entry, "%s needs %s", PL_SPELL(job->context, action->option),
                      action->needs == PL_NEEDS_INTEGERS ? "an array of integers" : "one column of integers");
    } else if (spec->space != PL_SPACE_SIMPLE && action->grows) {
        entry->rule = (pl_rule){.action = PL_ONCE, .reason = spec->space == PL_SPACE_SCALAR ? "scalar" : "no value"};
    }
}

static void decide_dataset(pl_job *job, pl_job_entry *entry) {
    drop_placeholders(entry);
    check_variants(job, entry);
    const pl_spec *first = entry->seen->variants.count ? entry->seen->variants.items[0].spec : entry->seen->largest;
    const pl_type *type = pl_ok(job->context) ? common_type(job, entry) : NULL;
    entry->spec = type ? pl_arena_copy(job->context, &job->arena, first, sizeof *first) : NULL;
    if (!entry->spec)
        return;
    entry->spec->type = type;
    const pl_job_entry *named = first->type_path ? pl_job_find(job, first->type_path) : NULL;
    if (!named || named->kind != PL_NAMED_TYPE || !pl_type_equal(named->seen->largest->type, type))
        entry->spec->type_path = NULL;
    if (!entry->rule.given && pl_is_key_dataset(&job->catalog.by_path, entry->path, entry->seen->largest))
        entry->rule = (pl_rule){.action = PL_KEY, .reason = "renumbered"};
    check_rule(job, entry);
}

/* The first input of `wanted`, a list of ranges, that lacks the entry; or PL_NONE. */
static int64_t first_absence(const pl_job_entry *entry, const pl_range *wanted, int64_t count) {
    const pl_range *present = entry->present.items;
    int64_t at = 0;
    for (const pl_range *range = wanted; range < wanted + count; range++) {
        while (at < entry->present.count && present[at].end <= range->start)
            at++;
        if (at == entry->present.count || present[at].start > range->start)
            return range->start;
        if (present[at].end < range->end)
            return present[at].end;
    }
    return PL_NONE;
}

static bool is_column(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && entry->seen->largest_size && pl_action_of(entry)->is_column;
}

typedef PL_LIST(pl_range) range_list;

/* Adds the inputs in which the column has rows. An indptr's lone zero is no row. */
static void add_filled_inputs(plait_context *context, range_list *filled, const pl_job_entry *column) {
    PL_EACH(placement, column->placements) {
        pl_range *last = filled->count ? &filled->items[filled->count - 1] : NULL;
        if (placement->source.rows <= pl_action_of(column)->leading_rows)
            continue;
        if (last && last->start <= placement->source.input && placement->source.input <= last->end)
            last->end = pl_max(last->end, placement->source.input + 1);
        else
            (void)PL_PUSH(context, filled, (pl_range){placement->source.input, placement->source.input + 1});
    }
}

static int by_start(const void *left, const void *right) {
    const pl_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* A column that one input lacks, beside siblings that have rows there, would leave the group's rows out of step. */
static void check_columns(pl_job *job) {
    range_list *filled = pl_allocate_zeroed(job->context, job->entries.count, sizeof *filled);
    if (!filled)
        return;
    PL_EACH(entry, job->entries)
        if (is_column(entry))
            add_filled_inputs(job->context, &filled[entry->parent], entry);
    for (int64_t at = 0; at < job->entries.count; at++)
        if (filled[at].count)
            qsort(filled[at].items, (size_t)filled[at].count, sizeof(pl_range), by_start);
    PL_EACH(entry, job->entries) {
        const range_list *wanted = is_column(entry) ? &filled[entry->parent] : NULL;
        int64_t input = wanted && wanted->count ? first_absence(entry, wanted->items, wanted->count) : PL_NONE;
        if (input != PL_NONE)
            pl_refuse(job, input, entry,
                      "is missing beside datasets that have rows, though %s has it; --exclude %s leaves it out",
                      job->inputs[entry->seen->first_filled], entry->path);
    }
    for (int64_t at = 0; at < job->entries.count; at++)
        free(filled[at].items);
    free(filled);
}

/* Row i of a stacked dataset must be input i. */
static void check_stacks(pl_job *job) {
    if (!job->shares.count)
        return;
    pl_range mine = {job->shares.items[0].input, job->shares.items[job->shares.count - 1].input + 1};
    PL_EACH(entry, job->entries) {
        int64_t input =
            entry->kind == PL_DATASET && pl_action_of(entry)->adds_axis ? first_absence(entry, &mine, 1) : PL_NONE;
        PL_EACH(placement, entry->placements)
            if (input == PL_NONE && pl_action_of(entry)->adds_axis && !placement->source.rows &&
                entry->seen->largest_size)
                input = placement->source.input;
        if (input != PL_NONE)
            pl_refuse(job, input, entry,
                      "is missing or empty, and --stack needs it in every input; --exclude leaves it out");
    }
}

void pl_decide_schema(pl_job *job) {
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && pl_ok(job->context))
            decide_dataset(job, entry);
    if (!pl_ok(job->context))
        return;
    check_columns(job);
    check_stacks(job);
}
