/* Each dataset's type and shape in the output, and the inputs that cannot be joined. */
#include "concat/conventions/conventions.h"
#include "concat/plan/axes.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/shifts.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "key/definition.h"

#include <string.h>

static void make_key(pl_job *job, pl_job_entry *entry) {
    if (!pl_is_joined_by_rows(entry) || pl_action_of(entry)->adds_axis || job->tiling)
        pl_refuse(job, entry->seen->first_input, entry,
                  "is a key, and so can only be joined along its first axis; --exclude leaves it out");
    entry->rule = (pl_rule){.action = PL_KEY, .reason = "renumbered"};
}

/* These are the rows that pl_common_schema has dropped. */
static void drop_placeholders(pl_job_entry *entry) {
    PL_EACH(placement, entry->placements)
        if (entry->seen->largest_size && !pl_spec_row_size(placement->source.spec)) {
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

static void check_rule(pl_job *job, pl_job_entry *entry) {
    const pl_spec *spec = entry->spec;
    const pl_action *action = pl_action_of(entry);
    if (spec->space != PL_SPACE_SIMPLE && action->grows && !(action->needs && entry->seen->largest_size))
        entry->rule = (pl_rule){.action = PL_ONCE, .reason = spec->space == PL_SPACE_SCALAR ? "scalar" : "no value"};
    pl_check_shifts(job, entry);
}

/* What is kept once may differ in rows here, since pl_check_once words that better. */
static pl_shape_rule shape_rule(pl_job *job, const pl_job_entry *entry) {
    uint32_t free_axes = pl_joined_axes(entry) | pl_padded_axes(job, entry) | entry->free_axes;
    pl_drop_rows_of_no_width(&job->catalog, entry->seen);
    return (pl_shape_rule){free_axes, .type = entry->type, .advice = pl_shape_advice(job, entry, free_axes)};
}

/* Only the joined axis can grow, unless other datasets share the others. */
static void choose_unlimited_axes(pl_job_entry *entry) {
    if (entry->axis > 0 && !entry->dimensions)
        entry->spec->unlimited = 0;
    if (pl_has_joined_axis(entry))
        entry->spec->unlimited |= 1U << entry->axis;
}

static void decide_dataset(pl_job *job, pl_job_entry *entry) {
    plait_context *context = job->context;
    const pl_type *unsupported = unsupported_part(entry->seen->largest->type);
    if (unsupported)
        pl_refuse(job, entry->seen->first_input, entry, "%s cannot be joined; --exclude leaves it out",
                  unsupported->description);
    pl_shape_rule shapes = shape_rule(job, entry);
    pl_dataset common = pl_common_schema(&job->catalog, entry->seen, &shapes);
    entry->spec = pl_ok(context) ? pl_arena_copy(context, &job->arena, common.spec, sizeof *common.spec) : NULL;
    if (!entry->spec)
        return;
    entry->spec->type = common.type;
    drop_placeholders(entry);
    if (entry->axis > 0)
        pl_turn_slabs(job, entry);
    const pl_job_entry *named = common.spec->type_path ? pl_job_find(job, common.spec->type_path) : NULL;
    if (!named || named->kind != PL_NAMED_TYPE || !pl_type_equal(named->seen->largest->type, common.type))
        entry->spec->type_path = NULL;
    if (!entry->rule.given && pl_is_key_dataset(&job->catalog.by_path, entry->path, entry->seen->largest))
        make_key(job, entry);
    check_rule(job, entry);
    choose_unlimited_axes(entry);
}

static const char *key_name(pl_job *job, const pl_job_entry *entry) {
    return pl_key_from_path(job->context, &job->arena, entry->path).name;
}

/* Once one dataset has shown that NAME is a key, every NAME.seq that fits belongs to it, as in a check or a split. */
static void complete_keys(pl_job *job) {
    pl_map names = {0};
    PL_EACH(entry, job->entries) {
        const char *name = entry->kind == PL_DATASET && entry->rule.action == PL_KEY ? key_name(job, entry) : NULL;
        if (name)
            pl_map_set(job->context, &names, name, strlen(name), 0);
    }
    PL_EACH(entry, job->entries) {
        bool is_plain = entry->kind == PL_DATASET && entry->rule.action == PL_JOIN;
        const char *name = is_plain && pl_fits_key(entry->path, entry->seen->largest) ? key_name(job, entry) : NULL;
        if (name && pl_map_get(&names, name, strlen(name)) != PL_NONE)
            make_key(job, entry);
    }
    pl_map_clear(&names);
}

plait_status pl_decide_schema(pl_job *job) {
    pl_take_given_axes(job);
    pl_choose_shifts(job);
    job->summary.warnings += pl_rules_check_use(job->context, &job->rules);
    if (pl_conventions_choose_rules(job))
        return pl_status(job->context);
    pl_take_growing_axes(job);
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && entry->seen->input_count && !pl_action_of(entry)->is_computed &&
            pl_ok(job->context))
            decide_dataset(job, entry);
    complete_keys(job);
    return pl_settle_dimensions(job);
}
