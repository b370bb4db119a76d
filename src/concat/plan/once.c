/* Checking that what is kept once is the same in every input. Each rank compares its inputs with the kept one. */
#include "concat/plan/once.h"

#include "concat/move/values.h"
#include "concat/plan/attributes.h"
#include "concat/plan/dimensions.h"
#include "concat/steps.h"
#include "core/collective.h"

#include <inttypes.h>

enum {
    MOST_SCALAR_WARNINGS = 4
};

static bool is_kept_once(const pl_job_entry *entry) {
    const pl_action *action = pl_action_of(entry);
    return !action->grows && !action->changes_values && !(entry->dimension.is_string_length && entry->free_axes) &&
           entry->seen->input_count > 1 && entry->seen->largest_size;
}

static pl_attribute read_scalar(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_arena *arena) {
    const pl_type *type = pl_compared_type(entry, source->spec->type);
    void *value = pl_arena_allocate(job->context, arena, 1, (size_t)type->size);
    if (value)
        pl_read_compared(job, entry, source, &(pl_box){0}, type, arena, value);
    return (pl_attribute){.type = type, .space = PL_SPACE_SCALAR, .count = 1, .values = value};
}

static bool scalars_equal(pl_job *job, const pl_job_entry *entry, const pl_source *kept, const pl_source *other) {
    pl_arena arena = {0};
    pl_attribute a = read_scalar(job, entry, kept, &arena), b = read_scalar(job, entry, other, &arena);
    bool equal = !pl_ok(job->context) || pl_attributes_equal(job->context, &a, &b);
    pl_arena_clear(&arena);
    return equal;
}

const char *pl_once_advice(pl_job *job, const pl_job_entry *entry) {
    if (entry->rule.advice)
        return pl_job_text(job, "; %s", PL_SPELL(job->context, entry->rule.advice));
    if (!job->is_netcdf || !pl_is_dimension(job, entry))
        return pl_job_text(job, "; --stack keeps each input's");
    if (job->tiling || job->options.new_dimension)
        return "";
    return pl_job_text(job, "; --dimension joins along it, and --tiles places the inputs by their coordinates");
}

static const char *explain(pl_job *job, const pl_job_entry *entry) {
    const char *advice = pl_once_advice(job, entry);
    return entry->rule.given ? advice : pl_job_text(job, "; it is %s%s", entry->rule.reason, advice);
}

/* Each of the ranks that share an input compares its own part of it, which it has located. */
static void compare_arrays(pl_job *job, const pl_job_entry *entry, const pl_source *kept, const pl_placement *own) {
    const pl_source *source = &own->source;
    if (kept->rows != source->rows && !(entry->free_axes & 1U)) {
        pl_refuse(job, source->input, entry, "is kept once, but has %" PRId64 " rows here and %" PRId64 " in %s%s",
                  source->rows, kept->rows, job->inputs[kept->input], explain(job, entry));
        return;
    }
    pl_difference found;
    pl_box whole;
    pl_spec_box(entry->spec, entry->free_axes & 1U ? entry->rows : source->rows, &whole);
    if (pl_find_difference(job, entry, &whole, own, &(pl_placement){*kept, .taken = pl_box_rows(&whole)}, &found))
        pl_refuse(job, source->input, entry, "is kept once, but row %" PRId64 " differs from that in %s%s",
                  pl_box_row(&found.box, found.index), job->inputs[kept->input], explain(job, entry));
}

/* `state` has, for each entry, how far from the last input its first differing scalar is; 0 if there is none. */
static void compare_placement(pl_job *job, void *state, const pl_job_entry *entry, const pl_placement *placement) {
    int64_t *differs = (int64_t *)state + (entry - job->entries.items);
    int64_t input = placement->source.input, first = entry->seen->variants.items[0].input;
    pl_source kept;
    if (input == first || !pl_length(placement->taken) || *differs || pl_find_source(job, entry, first, &kept))
        return;
    if (entry->spec->rank)
        compare_arrays(job, entry, &kept, placement);
    else if (!scalars_equal(job, entry, &kept, &placement->source))
        *differs = job->input_count - input;
    if (*differs && entry->rule.given)
        pl_refuse(job, input, entry, "is kept once, but differs from that in %s; --stack keeps each input's",
                  job->inputs[first]);
}

/* Files of one instrument differ in hundreds of scalars, which must not crowd out other warnings. */
static void warn_of_scalars(pl_job *job, const int64_t *differs) {
    pl_names others = {0};
    int warned = 0;
    PL_EACH(entry, job->entries) {
        int64_t from_end = differs[entry - job->entries.items];
        if (from_end && warned++ < MOST_SCALAR_WARNINGS)
            pl_job_warn(job, "%s: %s: the scalar differs from that in %s, which is kept; --stack keeps each input's",
                        job->inputs[job->input_count - from_end], entry->path,
                        job->inputs[entry->seen->variants.items[0].input]);
        else if (from_end)
            pl_names_add(&others, entry->path);
    }
    if (others.length)
        pl_job_warn(job, "these scalars differ too, and the first of each is kept: %s", pl_names_text(&others));
}

plait_status pl_check_once(pl_job *job) {
    plait_context *context = job->context;
    int64_t *differs = pl_entry_vector(job, 1);
    if (!differs)
        return pl_status(context);
    pl_each_placement_by_input(job, is_kept_once, compare_placement, differs);
    if (!pl_agree(context) && !pl_allreduce(context, differs, job->entries.count, MPI_MAX))
        warn_of_scalars(job, differs);
    free(differs);
    return pl_status(context);
}
