/* NeXus, whose groups say by their class what they hold. */
#include "concat/conventions/nexus.h"

#include "concat/conventions/conventions.h"

#include <string.h>

/* Fields that describe the instrument, the sample or the file, unless they have more axes: then one counts frames. */
static const struct {
    const char *class, *name; /* NULL for any */
    int most_axes;
} CONSTANTS[] = {
    {NULL, "definition", 1},
    {NULL, "depends_on", 1},
    {NULL, "pixel_mask", 2},
    {NULL, "flatfield", 2},
    {"NXdetector", "flatfield_error", 2},
    {"NXdetector", "flatfield_errors", 2},
    {"NXdetector", "angular_calibration", 2},
    {"NXdetector", "countrate_correction_lookup_table", 1},
    {"NXdetector", "detector_number", 3},
    {"NXdetector", "x_pixel_offset", 2},
    {"NXdetector", "y_pixel_offset", 2},
    {"NXdetector", "z_pixel_offset", 2},
    {"NXdetector_module", NULL, 1},
    {"NXoff_geometry", NULL, 2},
    {"NXcylindrical_geometry", NULL, 2},
    {"NXsample", "unit_cell", 1},
    {"NXsample", "unit_cell_abc", 1},
    {"NXsample", "unit_cell_alphabetagamma", 1},
    {"NXsample", "orientation_matrix", 2},
    {"NXsample", "ub_matrix", 2},
};

/* Fields that hold row numbers of the first of their targets that the group has. */
static const struct {
    const char *class, *name, *targets[2];
} INDEXES[] = {
    {"NXevent_data", "event_index", {"event_id", "event_time_offset"}},
    {"NXevent_data", "cue_index", {"event_id", "event_time_offset"}},
    {"NXlog", "cue_index", {"time", "value"}},
};

bool pl_is_nexus_group(const pl_job *job, const pl_job_entry *entry, const char *class) {
    const pl_merged_attribute *own = entry->kind == PL_GROUP ? pl_entry_attribute(entry, "NX_class") : NULL;
    return own && pl_attribute_is(&own->value, "NX_class", class) && !pl_claimed_by(job, entry);
}

pl_job_entry *pl_nexus_field(pl_job *job, const pl_job_entry *group, const char *name) {
    return pl_job_dataset(job, pl_child_path(job->context, &job->arena, group->path, name, ""));
}

static bool is_constant(const pl_job *job, const pl_job_entry *group, const char *name, int rank) {
    for (int at = 0; at < PL_COUNT(CONSTANTS); at++)
        if ((!CONSTANTS[at].name || !strcmp(name, CONSTANTS[at].name)) && rank <= CONSTANTS[at].most_axes &&
            pl_is_nexus_group(job, group, CONSTANTS[at].class))
            return true;
    return false;
}

/* What an NXdata joins has been given its axis by now. */
static void keep_constants_once(pl_job *job) {
    pl_names names = {0};
    PL_EACH(entry, job->entries) {
        bool is_open = pl_entry_rank(entry) && entry->rule.action == PL_JOIN && !entry->rule.reason &&
                       !entry->dimensions && entry->parent != PL_NONE;
        if (!is_open ||
            !is_constant(job, &job->entries.items[entry->parent], pl_last_name(entry->path), pl_entry_rank(entry)))
            continue;
        entry->rule = (pl_rule){.action = PL_ONCE, .reason = "part of the experiment's setup"};
        pl_names_add(&names, entry->path);
    }
    if (names.length)
        pl_job_explain(job, "these describe the setup, and are kept once: %s", pl_names_text(&names));
}

static void rebase_index(pl_job *job, pl_job_entry *group, int row) {
    pl_job_entry *index = pl_nexus_field(job, group, INDEXES[row].name), *target = NULL;
    if (!index || index->rule.action != PL_JOIN || !pl_entry_rank(index))
        return;
    for (int at = 0; at < PL_COUNT(INDEXES[row].targets) && !target; at++)
        target = pl_nexus_field(job, group, INDEXES[row].targets[at]);
    if (target)
        index->rule = (pl_rule){.action = PL_REBASE, .reason = "NeXus convention", .target = target->path};
    else if (job->input_count > 1 && index->seen->largest_size)
        pl_refuse(job, index->seen->first_filled, index,
                  "numbers the rows of %s, which is not joined; include that too", INDEXES[row].targets[0]);
}

static void rebase_indexes(pl_job *job) {
    PL_EACH(group, job->entries) {
        for (int row = 0; row < PL_COUNT(INDEXES); row++)
            if (pl_is_nexus_group(job, group, INDEXES[row].class))
                rebase_index(job, group, row);
        if (!pl_is_nexus_group(job, group, "NXevent_data"))
            continue;
        pl_claim(job, group, "NeXus");
        pl_job_explain(job, "%s: each pulse's index is shifted by the events of the earlier inputs", group->path);
    }
}

static void choose_rules(pl_job *job) {
    bool is_nexus = false;
    PL_EACH(entry, job->entries)
        is_nexus |= entry->path[1] && pl_is_nexus_group(job, entry, NULL);
    if (!is_nexus)
        return;
    pl_name_format(job, "NeXus");
    if (job->tiling)
        return;
    pl_choose_nexus_axes(job);
    keep_constants_once(job);
    pl_shift_nexus_times(job);
    rebase_indexes(job);
}

static bool is_text(const pl_attribute *attribute, pl_action_id action) {
    (void)action;
    return pl_type_is_text(attribute->type);
}

static const pl_known_attribute ATTRIBUTES[] = {
    {"start", .applies = is_text, .is_noted = true}, {"offset", .applies = is_text, .is_noted = true}, {0}};

const pl_convention PL_NEXUS = {.attributes = ATTRIBUTES, .choose_rules = choose_rules};
