/* One packing for a variable whose inputs differ in theirs, or in their type.
 *
 * It is the first input's as far as that can be, so that its chunks are copied and an append adds to it. Differing
 * scales are unpacked, and differing valid ranges are applied and dropped. The marker for what is missing must be no
 * input's real value, so each candidate is looked for in the inputs that could hold it. An output that was appended to
 * may have another packing than one join would choose, so verify takes the output's. */
#include "concat/conventions/cf/cf.h"
#include "concat/conventions/netcdf.h"
#include "concat/plan/attributes.h"
#include "concat/plan/computed.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/packings.h"
#include "core/collective.h"
#include "dataset/repacking.h"

#include <math.h>

/* What the ranks learn of a variable's inputs. Each is a set of bits. */
enum {
    TRAITS,
    MEANT_TYPES, /* by plait_type */
    UNPACKED_TYPES,
    WIDTH
};

enum {
    DIFFERS = 1,
    DIFFERS_IN_SCALING = 2,
    DIFFERS_IN_RANGE = 4,
    DECLARES_MISSING = 8
};

/* For the marker, in the order in which they are tried. */
typedef enum candidate {
    FIRST_INPUTS,
    USUAL,
    SPARE
} candidate;

typedef struct variable {
    pl_job_entry *entry;
    int64_t odd_input;
    pl_packing first;  /* of the first input that has values */
    pl_packing common; /* but for its markers */
    pl_packing *chosen;
    int64_t traits;
    bool grows, is_settled;
} variable;

typedef PL_LIST(variable) variable_list;

static bool holds_numbers(const pl_job_entry *entry) {
    if (entry->kind != PL_DATASET || !entry->seen->largest_size || entry->type || entry->is_converted_time ||
        pl_action_of(entry)->is_computed)
        return false;
    PL_EACH(variant, entry->seen->variants)
        if (!pl_can_be_packed(variant->spec->type))
            return false;
    return true;
}

static int64_t find_odd_input(const pl_job_entry *entry) {
    for (const char *const *name = PL_PACKING_ATTRIBUTES; *name; name++)
        if (pl_input_at_odds(pl_entry_attribute(entry, *name)) != PL_NONE)
            return pl_input_at_odds(pl_entry_attribute(entry, *name));
    PL_EACH(variant, entry->seen->variants)
        if (!pl_type_equal(variant->spec->type, entry->seen->variants.items[0].spec->type))
            return variant->input;
    return PL_NONE;
}

static void list_variables(pl_job *job, variable_list *all) {
    PL_EACH(entry, job->entries) {
        variable own = {entry, .odd_input = holds_numbers(entry) ? find_odd_input(entry) : PL_NONE};
        pl_source first;
        if (own.odd_input == PL_NONE || !pl_ok(job->context))
            continue;
        own.chosen = pl_arena_allocate(job->context, &job->arena, 1, sizeof *own.chosen);
        if (!pl_find_source(job, entry, entry->seen->first_filled, &first) &&
            pl_find_packing(job, entry, &first, &own.first))
            (void)PL_PUSH(job->context, all, own);
    }
}

static int64_t type_bit(const pl_type *type) {
    return INT64_C(1) << pl_type_public(type);
}

static void survey(pl_job *job, const variable *of, int64_t *found) {
    PL_EACH(placement, of->entry->placements) {
        pl_packing own;
        if (!pl_has_input_values(placement) || !pl_own_packing(job, of->entry, &placement->source, &own))
            continue;
        found[TRAITS] |= pl_same_packing(&own, &of->first) ? 0 : DIFFERS;
        found[TRAITS] |= pl_same_scaling(&own, &of->first) ? 0 : DIFFERS_IN_SCALING;
        found[TRAITS] |= pl_same_valid_range(&own, &of->first) ? 0 : DIFFERS_IN_RANGE;
        found[TRAITS] |= pl_declares_missing(&own) ? DECLARES_MISSING : 0;
        found[MEANT_TYPES] |= type_bit(&own.meant);
        found[UNPACKED_TYPES] |=
            type_bit(own.unpacked_size ? pl_type_number(PL_FLOAT, own.unpacked_size, true) : &own.meant);
    }
}

/* NULL if none holds them all. */
static const pl_type *unify(pl_job *job, int64_t bits) {
    const pl_type *types[PLAIT_TYPE_LONG_DOUBLE + 1];
    int count = 0;
    for (plait_type type = 0; type <= PLAIT_TYPE_LONG_DOUBLE; type++)
        if (bits >> type & 1)
            types[count++] = pl_type_native(type);
    return pl_type_unify(job->context, &job->arena, types, count);
}

static void refuse_types(pl_job *job, const variable *of, int64_t bits) {
    char text[PL_TYPE_TEXT_SIZE];
    pl_names names = {0};
    for (plait_type type = 0; type <= PLAIT_TYPE_LONG_DOUBLE; type++)
        if (bits >> type & 1)
            pl_names_add(&names, pl_type_describe(pl_type_native(type), text));
    pl_refuse(job, of->odd_input, of->entry, "no type holds the inputs' values without loss, which are of %s",
              pl_names_text(&names));
}

static void set_type(pl_packing *packing, const pl_type *type) {
    packing->stored = packing->meant = *type;
}

/* What is kept once stays the first input's. */
static void find_common_packing(pl_job *job, variable *of, const int64_t *found) {
    pl_packing *common = &of->common;
    bool unpacks = found[TRAITS] & DIFFERS_IN_SCALING;
    *of->chosen = *common = of->first;
    of->entry->packing = found[TRAITS] & DIFFERS ? of->chosen : NULL;
    of->traits = found[TRAITS];
    of->grows = pl_action_of(of->entry)->grows && pl_entry_rank(of->entry);
    of->is_settled = !of->entry->packing || !of->grows;
    if (of->is_settled)
        return;
    int64_t types = found[unpacks ? UNPACKED_TYPES : MEANT_TYPES];
    const pl_type *type = unify(job, types);
    if (!type)
        refuse_types(job, of, types);
    else if (unpacks && of->entry->dimension.is_tiled && !of->entry->dimension.is_decomposed)
        pl_refuse(job, of->odd_input, of->entry, "is packed otherwise than in %s, so its values cannot place the input",
                  job->inputs[of->entry->seen->first_filled]);
    else if (type_bit(type) != type_bit(&common->meant))
        set_type(common, type);
    if (unpacks) {
        common->scale = 1;
        common->offset = 0;
        common->unpacked_size = 0;
    }
    if (found[TRAITS] & (DIFFERS_IN_SCALING | DIFFERS_IN_RANGE)) {
        common->least = -INFINITY;
        common->most = INFINITY;
    }
}

static void set_marker(pl_packing *packing, long double marker, bool is_declared) {
    packing->markers[0] = marker;
    packing->marker_count = 1;
    packing->has_fill_value = is_declared;
    packing->has_missing_value = false;
}

static void propose_spare_marker(pl_packing *packing, bool is_declared) {
    const pl_type *type = &packing->meant;
    if (type->kind == PL_FLOAT) {
        set_marker(packing, NAN, true);
    } else if (type->size < 8) {
        set_type(packing, pl_type_number(PL_INTEGER, 2 * type->size, type->is_signed));
        set_marker(packing, pl_default_fill(type), is_declared);
    } else {
        set_marker(packing, type->is_signed ? INT64_MIN : (long double)UINT64_MAX, true);
    }
}

/* False if the variable has no such candidate. */
static bool propose(const variable *of, candidate which) {
    pl_packing *packing = of->chosen;
    *packing = of->common;
    bool keeps_scaling = pl_same_scaling(packing, &of->first);
    if (which == FIRST_INPUTS) {
        if (!pl_same_packing(packing, &of->first)) {
            set_marker(packing, of->first.markers[0], true);
            packing->has_missing_value = of->first.has_missing_value;
        }
        return keeps_scaling && pl_declares_missing(&of->first);
    }
    bool is_declared = of->traits & (DIFFERS_IN_SCALING | DIFFERS_IN_RANGE | DECLARES_MISSING);
    packing->stored = packing->meant;
    if (which == USUAL)
        set_marker(packing, keeps_scaling ? pl_default_fill(&packing->meant) : NAN, is_declared);
    else
        propose_spare_marker(packing, is_declared);
    return true;
}

static bool could_hold_a_marker(const pl_packing *own, const pl_packing *chosen) {
    bool is_unpacked = !pl_same_scaling(own, chosen);
    for (int at = 0; at < chosen->marker_count; at++) {
        long double marker = chosen->markers[at];
        if (!isnan(marker) && (is_unpacked || (pl_holds_number(&own->meant, marker) && !pl_is_missing(own, marker))))
            return true;
    }
    return false;
}

/* Among the real values in this rank's part of an input. */
static bool holds_a_marker(pl_job *job, const variable *of, const pl_placement *placement) {
    pl_packing own;
    if (!pl_has_input_values(placement) || !pl_own_packing(job, of->entry, &placement->source, &own) ||
        !could_hold_a_marker(&own, of->chosen))
        return false;
    if (pl_same_scaling(&own, of->chosen))
        own.unpacked_size = 0;
    pl_source source = pl_whole_source(job, placement);
    pl_box box;
    pl_blocks blocks;
    pl_spec_box(source.spec, source.rows, &box);
    if (!placement->has_new_axis)
        pl_box_set_range(&box, 0, placement->taken);
    pl_blocks_start(job->context, source.spec, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &box, &blocks);
    bool holds = false;
    while (!holds && pl_blocks_next(&blocks)) {
        int64_t count = pl_box_volume(&blocks.box);
        long double *numbers = pl_arena_allocate(job->context, &blocks.arena, count, sizeof *numbers);
        if (numbers)
            pl_read_unpacked(job->context, job->box_reader, 0, &source, &own, &blocks.box, numbers);
        for (int64_t at = 0; numbers && at < count; at++)
            holds |= !isnan(numbers[at]) && pl_is_marker(of->chosen, numbers[at]);
        pl_progress(job->context, "plan", 0, 0);
    }
    if (holds)
        pl_blocks_stop(&blocks);
    return holds;
}

/* Collective, and agrees last. `failed` has room for a number for each variable. */
static plait_status try_candidate(pl_job *job, const variable_list *all, candidate which, int64_t *failed) {
    PL_EACH(of, *all) {
        int64_t *own = &failed[of - all->items];
        *own = !of->is_settled && !propose(of, which);
        PL_EACH(placement, of->entry->placements)
            *own = *own || (!of->is_settled && holds_a_marker(job, of, placement));
    }
    if (pl_agree(job->context) || pl_allreduce(job->context, failed, all->count, MPI_MAX))
        return pl_status(job->context);
    PL_EACH(of, *all) {
        of->is_settled = !failed[of - all->items];
        if (!of->is_settled && which == SPARE)
            pl_refuse(job, of->odd_input, of->entry,
                      "no number is left that could mark the missing values of all inputs");
    }
    return pl_agree(job->context);
}

static void add_change(pl_job *job, pl_placement *placement, const pl_packing *from, const pl_packing *to) {
    const pl_repacking *table = pl_arena_copy(job->context, &job->arena, &(pl_repacking){*from, *to}, sizeof *table);
    pl_add_change(job, placement, (pl_change){.kind = PL_REPACK, .table = table, .table_size = sizeof *table});
}

static bool stops_short(const pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    bool has_rank = placement->source.spec->rank + placement->has_new_axis == pl_entry_rank(entry);
    for (int axis = 0; has_rank && axis < pl_entry_rank(entry); axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
        if (dimension &&
            pl_placement_length(placement, axis) < pl_dimension_length(job, dimension, placement->source.input))
            return true;
    }
    return false;
}

/* Whether the source's own fill value will do for the records that it lacks. */
static bool pads_with_marker(pl_job *job, const pl_spec *spec, const pl_packing *packing) {
    return spec->fill && pl_can_be_packed(spec->type) &&
           pl_is_marker(packing, pl_number(job->context, spec->type, spec->fill));
}

/* `packing` is the output's. */
static void add_changes(pl_job *job, pl_job_entry *entry, const pl_packing *packing) {
    PL_EACH(placement, entry->placements) {
        pl_packing own = *packing;
        if (pl_has_input_values(placement) && !pl_own_packing(job, entry, &placement->source, &own))
            return;
        bool pads_wrongly =
            stops_short(job, entry, placement) && !pads_with_marker(job, placement->source.spec, packing);
        if (pads_wrongly || pl_needs_repacking(&own, packing))
            add_change(job, placement, &own, packing);
    }
}

/* netCDF keeps the dataset's fill value equal to the variable's. */
static void set_type_and_fill(pl_job *job, pl_job_entry *entry, const pl_packing *packing) {
    int64_t fill = 0;
    long double marker = packing->has_fill_value ? packing->markers[0] : pl_default_fill(&packing->stored);
    pl_packing plain = {.meant = packing->has_fill_value ? packing->meant : packing->stored};
    pl_store_numbers(&plain, 1, &marker, &fill);
    entry->type = &packing->stored;
    entry->fill_like = pl_h5_keep_spec(job->open_files.reader, &(pl_spec){.type = entry->type, .fill = &fill});
}

static void take_first_input(pl_job *job, pl_job_entry *entry, const pl_packing *packing) {
    pl_object found;
    if (pl_find_in_input(job, entry->seen->first_filled, entry->path, &found))
        return;
    pl_take_packing_attributes(job, entry, found.attributes);
    entry->type = &packing->stored;
    entry->fill_like = found.spec;
}

static void explain(pl_job *job, const variable *of) {
    char type[PL_TYPE_TEXT_SIZE];
    const char *path = of->entry->path;
    pl_type_describe(&of->chosen->meant, type);
    if (of->traits & DIFFERS_IN_SCALING)
        pl_job_explain(job, "%s is packed differently in the inputs, and is unpacked to %s", path, type);
    else
        pl_job_explain(job,
                       "%s differs in its type or in what marks missing values; it becomes %s, with %.17Lg for those",
                       path, type, of->chosen->markers[0]);
}

static void apply(pl_job *job, const variable *of) {
    pl_job_entry *entry = of->entry;
    bool is_first_inputs = pl_same_packing(of->chosen, &of->first);
    if (of->grows)
        add_changes(job, entry, of->chosen);
    if (is_first_inputs) {
        take_first_input(job, entry, of->chosen);
    } else {
        pl_declare_packing(job, entry, of->chosen);
        set_type_and_fill(job, entry, of->chosen);
    }
    entry->rewrites |= !is_first_inputs || !pl_is_appended_to(job, entry->seen->first_filled);
    if (entry->packing && of->grows)
        explain(job, of);
}

/* False if the output's packing cannot hold the inputs' values, and so is not what any join would give. */
static bool adopt(pl_job *job, const variable *of, pl_h5_file *output) {
    pl_object found;
    pl_packing packing;
    if (pl_h5_find(output, of->entry->path, &found) || found.kind != PL_DATASET ||
        !pl_can_be_packed(found.spec->type) || !pl_read_packing(found.spec, found.attributes, &packing) ||
        !pl_same_scaling(&packing, &of->common) || !pl_type_covers(job->context, &packing.meant, &of->common.meant))
        return false;
    *of->chosen = packing;
    add_changes(job, of->entry, of->chosen);
    pl_take_packing_attributes(job, of->entry, found.attributes);
    set_type_and_fill(job, of->entry, of->chosen);
    return true;
}

/* Takes those that it settles off the list. */
static void adopt_from_output(pl_job *job, variable_list *all) {
    pl_open_files alone = pl_output_alone(job);
    pl_h5_file *output = pl_open_input(&alone, 0);
    int64_t kept = 0;
    if (output)
        pl_h5_confine(output);
    PL_EACH(of, *all)
        if (!output || of->is_settled || !adopt(job, of, output))
            all->items[kept++] = *of;
    all->count = kept;
    pl_close_inputs(&alone);
}

/* Collective, and agrees last. */
static plait_status choose(pl_job *job, variable_list *all) {
    plait_context *context = job->context;
    int64_t *found = pl_allocate_zeroed(context, WIDTH * all->count, sizeof *found);
    PL_EACH(of, *all)
        if (found)
            survey(job, of, found + WIDTH * (of - all->items));
    if (!pl_agree(context) && !pl_allreduce(context, found, WIDTH * all->count, MPI_BOR) && found)
        PL_EACH(of, *all)
            find_common_packing(job, of, found + WIDTH * (of - all->items));
    if (job->verifying && pl_ok(context))
        adopt_from_output(job, all);
    plait_status status = pl_agree(context);
    for (candidate which = FIRST_INPUTS; which <= SPARE && !status; which++)
        status = try_candidate(job, all, which, found);
    free(found);
    return status;
}

/* Even inputs that agree may lack records, and a fill value for them. */
static void pad_agreeing_inputs(pl_job *job, pl_job_entry *entry) {
    bool any_is_short = false;
    pl_packing packing;
    PL_EACH(placement, entry->placements)
        any_is_short |= stops_short(job, entry, placement);
    if (any_is_short && pl_entry_packing(job, entry, entry->seen->largest, &packing))
        add_changes(job, entry, &packing);
}

static bool is_overruled(pl_job *job, const pl_job_entry *entry, int64_t input, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    if (!merged || !merged->is_given)
        return false;
    const pl_attribute *own = pl_input_attribute(job, input, entry, name);
    return !own || !pl_attributes_equal(job->context, own, &merged->value);
}

/* Collective. One warning, on the first such input, stands for all. */
static void warn_of_overruled_scaling(pl_job *job) {
    int64_t first = INT64_MAX, count = job->entries.count;
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements) {
            int64_t input = placement->source.input;
            if (pl_has_input_values(placement) &&
                (is_overruled(job, entry, input, "scale_factor") || is_overruled(job, entry, input, "add_offset")))
                first = pl_min(first, input * count + (entry - job->entries.items));
        }
    if (!pl_allreduce(job->context, &first, 1, MPI_MIN) && first != INT64_MAX)
        pl_job_warn(job, "%s: %s: its values change: as an option asks, another input's scale and offset are kept",
                    job->inputs[first / count], job->entries.items[first % count].path);
}

/* Where no input has values, a mixture of their attributes would not suit the first one's type. */
static void keep_first_packing(pl_job_entry *entry) {
    for (const char *const *name = PL_PACKING_ATTRIBUTES; *name; name++) {
        pl_merged_attribute *merged = pl_entry_attribute(entry, *name);
        if (merged && !merged->is_given && merged->input != entry->seen->first_input)
            pl_entry_drop_attribute(entry, merged);
        pl_keep_first_attribute(entry, *name);
    }
}

void pl_choose_packings(pl_job *job) {
    variable_list all = {0};
    warn_of_overruled_scaling(job);
    list_variables(job, &all);
    if (!pl_agree(job->context) && all.count && !choose(job, &all))
        PL_EACH(of, all)
            apply(job, of);
    PL_EACH(entry, job->entries)
        if (holds_numbers(entry) && pl_action_of(entry)->grows && !pl_is_dimension_without_variable(entry))
            pad_agreeing_inputs(job, entry);
        else if (entry->kind == PL_DATASET && !entry->seen->largest_size)
            keep_first_packing(entry);
    free(all.items);
}
