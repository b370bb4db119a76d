/* An NXdata group has a signal, and fields that label its axes. The group's attributes say which is which; in older
 * files the fields' own do. Each may be a link to a dataset elsewhere, which several groups then share. */
#include "concat/conventions/nexus.h"
#include "concat/plan/attributes.h"

#include <string.h>

static const char ERRORS[] = "_errors";

/* For each axis of a field, the signal's that it lies along. */
typedef struct span {
    int count; /* 0 if that is not known */
    int64_t axes[PL_MAX_RANK];
} span;

typedef struct plot {
    pl_job *job;
    const pl_job_entry *group, *signal;
} plot;

/* Old files give numbers as text too. 0 if there is none. */
static int64_t number_in(pl_job *job, const pl_job_entry *entry, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    const char *text = pl_entry_text(job->context, &job->arena, entry, name);
    const pl_integers *numbers = merged ? pl_attribute_integers(job->context, &job->arena, &merged->value) : NULL;
    if (text)
        return strtol(text, NULL, 10);
    return numbers && numbers->count == 1 ? numbers->items[0] : 0;
}

/* The name's place in a list of texts, or in one text that has them all; -1 if it has none. */
static int64_t place_among(pl_job *job, const pl_attribute *names, const char *name) {
    static const char SEPARATORS[] = ":, []'\"";
    int64_t place = 0;
    for (int64_t at = 0; names->values && at < names->count; at++) {
        pl_attribute one = {
            .type = names->type, .count = 1, .values = (const char *)names->values + at * names->type->size};
        const char *text = NULL;
        size_t length = 0;
        char *words = pl_attribute_text(&one, &text, &length)
                          ? pl_arena_copy(job->context, &job->arena, text, (int64_t)length)
                          : NULL;
        char *rest = NULL;
        for (char *word = words ? strtok_r(words, SEPARATORS, &rest) : NULL; word;
             word = strtok_r(NULL, SEPARATORS, &rest), place++)
            if (!strcmp(word, name))
                return place;
        place += !length;
    }
    return -1;
}

/* These two are as the inputs have them, before any stacking; the second in the first that has values. */
static int rank_of(const pl_job_entry *entry) {
    return pl_entry_rank(entry) - pl_action_of(entry)->adds_axis;
}

static int64_t length_of(const pl_job_entry *entry, int axis) {
    const pl_variant *first = entry->seen->variants.items;
    return entry->seen->variants.count ? pl_spec_length(first->spec, first->rows, axis + pl_action_of(entry)->adds_axis)
                                       : 0;
}

/* Best if it has a value for each index, and next if it has the edges between them. */
static int fit(const plot *of, const pl_job_entry *field, int64_t axis) {
    int64_t excess = length_of(field, 0) - length_of(of->signal, (int)axis);
    return excess == 0 ? 2 : excess == 1;
}

/* The standard counts `axis` from the last, and many writers from the first. */
static int64_t numbered_axis(const plot *of, const pl_job_entry *field) {
    int64_t number = number_in(of->job, field, "axis"), rank = rank_of(of->signal);
    if (number < 1 || number > rank)
        return -1;
    return fit(of, field, rank - number) >= fit(of, field, number - 1) ? rank - number : number - 1;
}

static span span_by_indices(const plot *of, const char *name) {
    pl_job *job = of->job;
    const char *attribute = pl_arena_format(job->context, &job->arena, "%s_indices", name);
    const pl_merged_attribute *merged = attribute ? pl_entry_attribute(of->group, attribute) : NULL;
    const pl_integers *indices = merged ? pl_attribute_integers(job->context, &job->arena, &merged->value) : NULL;
    char *text = merged ? (char *)pl_entry_text(job->context, &job->arena, of->group, attribute) : NULL;
    span found = {0};
    for (; indices && found.count < indices->count; found.count++)
        found.axes[found.count] = indices->items[found.count];
    while (text && found.count < PL_MAX_RANK && (text = strpbrk(text, "0123456789")))
        found.axes[found.count++] = strtol(text, &text, 10);
    return found;
}

static span span_of(const plot *of, const char *name, const pl_job_entry *field) {
    const pl_merged_attribute *axes = pl_entry_attribute(of->group, "axes");
    span found = span_by_indices(of, name);
    if (field == of->signal || !strcmp(name, ERRORS + 1))
        for (found.count = 0; found.count < rank_of(of->signal); found.count++)
            found.axes[found.count] = found.count;
    if (found.count)
        return found;
    axes = axes ? axes : pl_entry_attribute(of->signal, "axes");
    found.axes[0] = axes ? place_among(of->job, &axes->value, name) : -1;
    if (found.axes[0] < 0)
        found.axes[0] = numbered_axis(of, field);
    found.count = found.axes[0] >= 0;
    return found;
}

/* A field's uncertainties lie as it does. */
static span find_span(const plot *of, const char *name, const pl_job_entry *field) {
    pl_job *job = of->job;
    span found = span_of(of, name, field);
    int64_t stem = (int64_t)strlen(name) - (int64_t)strlen(ERRORS);
    const char *base =
        stem > 0 && !strcmp(name + stem, ERRORS) ? pl_arena_copy(job->context, &job->arena, name, stem) : NULL;
    const pl_job_entry *described = base && !found.count ? pl_nexus_field(job, of->group, base) : NULL;
    if (described)
        found = span_of(of, base, described);
    for (int at = 0; at < found.count; at++)
        if (found.axes[at] < 0 || found.axes[at] >= rank_of(of->signal))
            return (span){0};
    return found.count == pl_entry_rank(field) ? found : (span){0};
}

/* -1 if it is stacked or kept once. An append goes on along the one axis that can grow. */
static int joined_axis(const pl_job_entry *signal) {
    const pl_spec *old = signal->old_spec;
    if (!pl_has_joined_axis(signal) || pl_action_of(signal)->adds_axis)
        return -1;
    bool follows_old = old && signal->old_rows && !signal->has_given_axis && __builtin_popcount(old->unlimited) == 1;
    return follows_old ? __builtin_ctz(old->unlimited) : signal->axis;
}

static bool has_own_axis_pattern(const pl_job *job, const pl_job_entry *field) {
    const pl_path_pattern *pattern = pl_rules_axis(&job->rules, field->path);
    return pattern && !pattern->is_bare;
}

static void refuse_for_stack(const plot *of, const pl_job_entry *field, const char *cause) {
    if (of->job->input_count > 1)
        pl_refuse(
            of->job, field->seen->first_input, field,
            "%s; --stack %s gives each input's signal a row of its own, and --format plain joins it as plain data",
            cause, of->signal->path);
}

/* `deciders` has, for each dataset, the signal that has decided its rule. */
static void decide(const plot *of, pl_job_entry *field, span lies, const pl_job_entry **deciders) {
    pl_job *job = of->job;
    const pl_job_entry **decider = &deciders[field - job->entries.items];
    int along = joined_axis(of->signal), axis = -1;
    for (int at = 0; at < lies.count; at++)
        axis = lies.axes[at] == along ? at : axis;
    if (*decider) {
        if (axis != (field->rule.action == PL_ONCE ? -1 : field->axis))
            refuse_for_stack(axis < 0 ? &(plot){job, .signal = *decider} : of, field,
                             "is joined for one NXdata, and kept once for another");
        return;
    }
    if (field->rule.action != PL_JOIN || field->dimensions || has_own_axis_pattern(job, field))
        return;
    *decider = of->signal;
    field->axis = (int)pl_max(axis, 0);
    field->has_given_axis = axis > 0 || (axis == 0 && field->has_given_axis);
    if (axis < 0) {
        field->rule = (pl_rule){.action = PL_ONCE, .reason = "on another axis of its NXdata than the joined one"};
        pl_job_explain(job, "%s labels an axis of %s that is not joined, and is kept once", field->path,
                       of->signal->path);
        return;
    }
    field->rule.reason = field->rule.reason ? field->rule.reason : "on the joined axis of its NXdata";
    if (field->seen->largest_size && length_of(field, axis) == length_of(of->signal, along) + 1)
        refuse_for_stack(of, field, "holds the edges of bins, which cannot be laid end to end");
}

/* The dataset that a member of an NXdata leads to, or NULL. */
static pl_job_entry *field_of(pl_job *job, const pl_job_entry *member) {
    bool is_member = member->kind != PL_ABSENT && member->kind != PL_GROUP && member->parent != PL_NONE &&
                     pl_is_nexus_group(job, &job->entries.items[member->parent], "NXdata");
    pl_job_entry *field = is_member ? pl_job_dataset(job, member->path) : NULL;
    return field && pl_entry_rank(field) ? field : NULL;
}

static bool is_signal(pl_job *job, const pl_job_entry *member, const pl_job_entry *field) {
    const char *name = pl_entry_text(job->context, &job->arena, &job->entries.items[member->parent], "signal");
    return name ? !strcmp(name, pl_last_name(member->path)) : number_in(job, field, "signal") == 1;
}

void pl_choose_nexus_axes(pl_job *job) {
    const pl_job_entry **signals = (void *)pl_allocate_zeroed(job->context, 2 * job->entries.count, sizeof *signals);
    if (!signals)
        return;
    const pl_job_entry **deciders = signals + job->entries.count;
    PL_EACH(member, job->entries) {
        const pl_job_entry *field = field_of(job, member);
        if (field && !signals[member->parent] && is_signal(job, member, field))
            signals[member->parent] = field;
    }
    PL_EACH(member, job->entries) {
        pl_job_entry *field = field_of(job, member);
        if (!field || !signals[member->parent])
            continue;
        plot of = {job, &job->entries.items[member->parent], signals[member->parent]};
        span lies = find_span(&of, pl_last_name(member->path), field);
        if (lies.count)
            decide(&of, field, lies, deciders);
    }
    free((void *)signals);
}
