/* Robot episodes, as robomimic, robosuite and Isaac Lab record them. Each is a group /data/demo_N; /data says in which
 * environment they were made and counts their steps, and each dataset of /mask lists some of them by name. */
#include "concat/conventions/conventions.h"
#include "concat/plan/counts.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/name_lists.h"
#include "concat/verify/verify.h"
#include "core/collective.h"

static const char FORMAT[] = "robot episodes", DATA[] = "/data", EPISODE[] = "/data/demo_", MASKS[] = "/mask/";
static const char TOTAL[] = "total";

static bool is_episode(const char *path) {
    if (strncmp(path, EPISODE, strlen(EPISODE)) != 0)
        return false;
    const char *number = path + strlen(EPISODE);
    return *number && !number[strspn(number, "0123456789")];
}

/* One whole input is true as it is. */
static bool is_copied(const pl_job *job) {
    PL_EACH(pattern, job->rules.patterns)
        if (pattern->use == PL_INCLUDES || pattern->use == PL_EXCLUDES)
            return false;
    return job->input_count == 1;
}

static bool numbers_on(pl_job *job, const char *path, pl_object_kind kind) {
    const plait_concat_options *options = &job->options;
    bool is_placed_otherwise = job->selection || options->new_dimension || options->tiles || options->tile_offset;
    return is_episode(path) && kind != PL_DATASET && !is_placed_otherwise && !is_copied(job) &&
           !pl_rules_given(&job->rules, path).given;
}

static bool has_episodes(const pl_job *job) {
    PL_EACH(rename, job->renaming.list)
        if (rename->kind == PL_NUMBERED && is_episode(rename->from))
            return true;
    return false;
}

static void refuse_to_extract(pl_job *job) {
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_GROUP && is_episode(entry->path) && entry->seen->input_count > 1)
            pl_refuse(job, entry->seen->first_input, entry,
                      "is a robot episode, and another input has one of that name; join them with `plait concat` "
                      "first, or give --format plain to lay them end to end");
}

/* The output has one value for all episodes. Isaac Lab reads a file without `format_version` in an older way. */
static void require_one_setting(pl_job *job, const pl_job_entry *entry, const char *name, bool absence_counts) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    if (!merged || merged->is_given)
        return;
    int64_t odd = merged->differs_in == PL_NONE && absence_counts ? merged->absent_from : merged->differs_in;
    if (odd != PL_NONE)
        pl_refuse(job, odd, entry,
                  "attribute '%s' is not as in %s, so its episodes would be replayed with the wrong settings; --nest "
                  "keeps the files apart, and if the difference is harmless --first-attr %s joins them",
                  name, job->inputs[merged->input], name);
}

static void note_time_of_recording(pl_job_entry *data) {
    PL_EACH(merged, data->attributes)
        if (!merged->is_given && (!strcmp(merged->value.name, "date") || !strcmp(merged->value.name, "time")))
            merged->rule = PL_NOTE_IF_DIFFERENT;
}

static bool is_mask(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && !strncmp(entry->path, MASKS, strlen(MASKS)) && !entry->rule.given;
}

static void check_mask(pl_job *job, const pl_job_entry *mask) {
    PL_EACH(variant, mask->seen->variants)
        if (variant->spec->rank != 1 || !pl_type_is_text(variant->spec->type))
            pl_refuse(job, variant->input, mask,
                      "is no list of episodes' names, so it cannot follow them; --exclude leaves it out");
}

/* One that is empty in all inputs needs no new names, and no input need have it. */
static void choose_masks(pl_name_lists *masks) {
    pl_job *job = masks->job;
    pl_names partial = {0};
    PL_EACH(entry, job->entries) {
        bool is_partial = is_mask(entry) && entry->seen->input_count < job->input_count;
        if (is_partial && job->options.missing == PLAIT_MISSING_DROP)
            pl_leave_out(job, entry, true);
        if (!is_mask(entry) || !entry->seen->largest_size)
            continue;
        check_mask(job, entry);
        (void)PL_PUSH(job->context, &masks->entries, entry);
        if (is_partial)
            pl_names_add(&partial, entry->path);
    }
    if (partial.length)
        pl_job_note(job, "these masks name no episode of the inputs that lack them: %s", pl_names_text(&partial));
}

static void choose_rules(pl_job *job) {
    if (job->selection)
        refuse_to_extract(job);
    pl_job_entry *data = has_episodes(job) ? pl_job_find(job, DATA) : NULL;
    if (!data)
        return;
    pl_claim(job, data, FORMAT);
    require_one_setting(job, data, "env_args", false);
    require_one_setting(job, data, "env", false);
    require_one_setting(job, data, "env_info", false);
    require_one_setting(job, pl_job_find(job, "/"), "format_version", true);
    note_time_of_recording(data);
    pl_name_lists masks = {job, DATA, {0}};
    choose_masks(&masks);
    if (masks.entries.count)
        pl_job_explain(job, "the masks get their episodes' new names");
    pl_rename_in_lists(&masks, "a mask of episodes");
    free((void *)masks.entries.items);
}

static bool count_steps(pl_job *job, const char *path, int64_t *steps) {
    const pl_job_entry *episode = pl_job_find(job, path);
    if (episode && pl_entry_count(job, episode, "num_samples", steps))
        return true;
    const pl_job_entry *actions = pl_job_dataset(job, pl_child_path(job->context, &job->arena, path, "actions", ""));
    *steps = actions ? actions->rows : 0;
    return actions != NULL;
}

/* Collective. */
static int64_t sum_of_totals(pl_job *job, const pl_job_entry *data) {
    pl_range inputs = pl_own_inputs(job);
    int64_t sum = 0, total = 0;
    for (int64_t input = inputs.start; input < inputs.end; input++)
        if (pl_has_start_of(job, input) && pl_read_count(job, pl_input_attribute(job, input, data, TOTAL), &total))
            sum += pl_clamp(total, 0, INT64_MAX / job->input_count);
    pl_allreduce(job->context, &sum, 1, MPI_SUM);
    return sum;
}

/* The episodes are counted anew, since some may be left out. */
static void count_episodes(pl_job *job) {
    pl_job_entry *data = has_episodes(job) ? pl_job_find(job, DATA) : NULL;
    if (!data)
        return;
    int64_t episodes = 0, total = 0, steps = 0;
    bool knows_steps = true;
    PL_EACH(rename, job->renaming.list) {
        if (rename->kind != PL_NUMBERED || !is_episode(rename->from))
            continue;
        episodes++;
        knows_steps = knows_steps && count_steps(job, rename->to, &steps) && pl_add(total, steps, &total);
    }
    if (pl_agree(job->context))
        return;
    pl_mend_count(job, data, TOTAL, knows_steps ? total : sum_of_totals(job, data));
    pl_mend_count(job, data, "num_demos", episodes);
    if (pl_entry_attribute(data, TOTAL))
        pl_job_explain(job, "the attribute 'total' of /data counts the steps of all episodes");
}

static void verify_masks(pl_verifier *verify) {
    pl_job *job = verify->job;
    if (!has_episodes(job))
        return;
    pl_name_lists masks = {job, DATA, {0}};
    PL_EACH(entry, job->entries)
        if (is_mask(entry) && pl_action_of(entry)->is_computed)
            (void)PL_PUSH(job->context, &masks.entries, entry);
    pl_verify_name_lists(&masks, verify);
    free((void *)masks.entries.items);
}

static const pl_known_attribute ATTRIBUTES[] = {{TOTAL, .is_noted = true}, {0}};

const pl_convention PL_EPISODES = {.sees_carried = true,
                                   .numbers_on = numbers_on,
                                   .attributes = ATTRIBUTES,
                                   .choose_rules = choose_rules,
                                   .mend_attributes = count_episodes,
                                   .verify_meaning = verify_masks};
