/* Learning whether the inputs are tiles and where each lies, and keeping that. */
#include "concat/tiles/tiling.h"

#include "concat/conventions/conventions.h"
#include "concat/conventions/netcdf.h"
#include "concat/conventions/scales.h"
#include "concat/plan/dimensions.h"
#include "concat/plan/input_attributes.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "dataset/fill.h"

#include <inttypes.h>

bool pl_start_tiling(pl_job *job, const char *reason, const char *count_name) {
    job->tiling = pl_arena_copy(job->context, &job->arena, &(pl_tiling){.reason = reason, .count_name = count_name},
                                sizeof(pl_tiling));
    if (count_name)
        pl_name_format(job, reason);
    return job->tiling != NULL;
}

void pl_tiling_destroy(pl_tiling *tiling) {
    if (tiling)
        pl_map_clear(&tiling->extents);
}

void pl_set_extent(pl_job *job, const pl_job_entry *dimension, int64_t input, pl_extent extent) {
    int64_t key[] = {dimension - job->entries.items, input};
    pl_map_put(job->context, &job->tiling->extents, key, sizeof key,
               pl_arena_copy(job->context, &job->arena, &extent, sizeof extent));
}

const pl_extent *pl_get_extent(const pl_job *job, const pl_job_entry *dimension, int64_t input) {
    int64_t key[] = {dimension - job->entries.items, input};
    return pl_map_find(&job->tiling->extents, key, sizeof key);
}

const pl_integers *pl_input_integers(pl_job *job, int64_t input, const pl_job_entry *entry, const char *name) {
    const pl_attribute *attribute = pl_input_attribute(job, input, entry, name);
    return attribute ? pl_attribute_integers(job->context, &job->arena, attribute) : NULL;
}

const int64_t *pl_require_integers(pl_job *job, int64_t input, const pl_job_entry *entry, const char *name, int count) {
    const pl_integers *found = pl_input_integers(job, input, entry, name);
    if (!found)
        pl_refuse(job, input, entry, "lacks the attribute '%s', so its place among the tiles is not known", name);
    else if (found->count != count)
        pl_refuse(job, input, entry, "attribute '%s' must hold %d whole number%s", name, count, count == 1 ? "" : "s");
    return found && found->count == count ? found->items : NULL;
}

const pl_merged_attribute *pl_tile_attribute(const pl_job_entry *entry, const char *name) {
    const pl_merged_attribute *merged = entry->kind == PL_ABSENT ? NULL : pl_entry_attribute(entry, name);
    return merged && merged->rule == PL_PLACES_TILE ? merged : NULL;
}

bool pl_shows_tiles(const pl_job *job, const pl_merged_attribute *place, bool is_part) {
    return place->differs_in != PL_NONE || (is_part && pl_is_appended_to(job, place->absent_from));
}

void pl_decompose(pl_job *job, pl_job_entry *dimension, int64_t length) {
    dimension->dimension.is_tiled = dimension->dimension.is_decomposed = true;
    dimension->dimension.length = length;
    int64_t old_length = job->options.append ? pl_dimension_length(job, dimension, 0) : -1;
    if (old_length >= 0 && old_length != length)
        pl_refuse(job, 0, dimension, "has length %" PRId64 ", but the tiles are of a domain that has %" PRId64,
                  old_length, length);
    if (old_length >= 0)
        pl_set_extent(job, dimension, 0, (pl_extent){.taken = {0, length}});
}

void pl_warn_of_lone_tile(pl_job *job, const char *count_name) {
    const pl_merged_attribute *count = pl_tile_attribute(pl_job_find(job, "/"), count_name);
    const pl_integers *files = count ? pl_attribute_integers(job->context, &job->arena, &count->value) : NULL;
    if (job->input_count == 1 && files && files->count == 1 && files->items[0] > 1)
        pl_job_warn(job,
                    "%s: is one of %" PRId64 " tiles, by its %s, and is copied as it is; give all to assemble them",
                    job->inputs[0], files->items[0], count_name);
}

pl_source pl_gap_source(pl_job *job, const pl_job_entry *entry) {
    pl_spec spec = {.type = entry->spec->type, .rank = entry->spec->rank};
    if (pl_is_dimension_without_variable(entry))
        pl_take_fill(job->context, &job->arena, &spec, entry->seen->largest);
    else
        spec.fill = pl_missing_value(job, entry);
    return pl_unwritten_source(pl_h5_keep_spec(job->open_files.reader, &spec), entry->path, job->input_count - 1);
}

static bool has_named_dimension(const pl_job *job) {
    PL_EACH(entry, job->entries)
        if (pl_is_dimension(job, entry) && pl_is_named_dimension(job, entry))
            return true;
    return false;
}

/* An option that says how to join the inputs wins over what their attributes say. So does one that will be refused. */
static bool may_recognise_tiles(const pl_job *job) {
    if (job->options.dimension && !has_named_dimension(job))
        return false;
    PL_EACH(entry, job->entries)
        if (pl_action_of(entry)->adds_axis && !job->options.tiles)
            return false;
    return !job->selection && !job->rules.has_axes && !(job->options.key && *job->options.key);
}

static void choose_rule(pl_job *job, pl_job_entry *entry) {
    bool has_offset = pl_has_tile_offset(job, entry);
    for (int axis = 0; axis < pl_entry_rank(entry); axis++) {
        const pl_job_entry *dimension = pl_dimension_entry(job, entry, axis);
        if (has_offset || (dimension && dimension->dimension.is_tiled))
            entry->tiled_axes |= 1U << axis;
    }
    if (entry->tiled_axes)
        entry->rule = (pl_rule){.action = PL_TILE, .reason = job->tiling->reason};
    else if (job->options.tile_offset)
        entry->rule = (pl_rule){.action = PL_ONCE, .reason = "without an offset for each of its axes"};
    else
        entry->rule = (pl_rule){.action = PL_ONCE, .reason = "on no dimension along which the tiles lie"};
}

/* A tile's own name is untrue of the whole. */
static void drop_set_attributes(pl_job *job) {
    static const char *const NAMES[] = {"filename", "file_name", "associate_file"};
    pl_job_entry *root = pl_job_find(job, "/");
    pl_entry_drop_attribute(root, pl_entry_attribute(root, job->tiling->count_name));
    for (int at = 0; at < PL_COUNT(NAMES); at++) {
        pl_merged_attribute *name = pl_entry_attribute(root, NAMES[at]);
        if (name && !name->is_given && !pl_is_appended_to(job, name->input))
            pl_entry_drop_attribute(root, name);
    }
}

static plait_status find_places(pl_job *job) {
    if (job->options.tile_offset)
        return pl_tile_by_offsets(job);
    if (!job->is_netcdf && !job->options.tiles)
        return PLAIT_OK;
    if (job->is_netcdf && may_recognise_tiles(job) && pl_conventions_find_tiles(job))
        return pl_status(job->context);
    if (!job->tiling && job->options.tiles)
        pl_start_tiling(job, "--tiles", NULL);
    /* Without a dimension, tiles that lie apart along it would look like copies of one. */
    if (job->tiling)
        pl_require_scales(job);
    if (pl_agree(job->context) || !job->tiling || pl_tile_by_coordinates(job))
        return pl_status(job->context);
    return job->tiling->count_name ? pl_check_sets(job) : PLAIT_OK;
}

plait_status pl_find_tiles(pl_job *job) {
    plait_status status = find_places(job);
    if (status || !job->tiling)
        return status;
    PL_EACH(entry, job->entries)
        if (pl_entry_rank(entry) && entry->rule.action == PL_JOIN)
            choose_rule(job, entry);
    if (job->tiling->count_name)
        drop_set_attributes(job);
    return PLAIT_OK;
}
