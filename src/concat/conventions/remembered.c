/* plait's own convention: an output remembers a rule that shifts values, so that a later join cannot forget it. The
 * attribute holds the action's name, as in "offsets" or "rebase=TARGET". */
#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"

#include <string.h>

static const char ATTRIBUTE[] = "plait_rule";

static void recall_rule(pl_job *job, const pl_object *dataset, pl_rule *rule) {
    const pl_attribute *attribute = pl_find_attribute(dataset->attributes, ATTRIBUTE);
    const char *text = NULL;
    size_t length = 0;
    if (!attribute || !pl_attribute_text(attribute, &text, &length))
        return;
    for (pl_action_id id = 0; id < PL_ACTION_COUNT; id++) {
        const pl_action *action = &PL_ACTIONS[id];
        size_t name = strlen(action->name);
        bool fits = action->has_target ? length > name : length == name;
        if (!action->is_remembered || !fits || memcmp(text, action->name, name) != 0)
            continue;
        *rule = (pl_rule){.action = id, .reason = "remembered from an earlier join"};
        if (action->has_target)
            rule->target = pl_arena_copy(job->context, &job->arena, text + name + 1, (int64_t)(length - name - 1));
    }
}

static void remember_rules(pl_job *job) {
    PL_EACH(entry, job->entries) {
        const pl_action *action = pl_action_of(entry);
        const char *target = entry->rule.target;
        if (entry->kind != PL_DATASET || !entry->rule.given || !action->is_remembered)
            continue;
        char *text =
            pl_arena_format(job->context, &job->arena, "%s%s%s", action->name, target ? "=" : "", target ? target : "");
        pl_entry_set_text(&job->catalog, entry, ATTRIBUTE, text);
    }
}

static const pl_known_attribute ATTRIBUTES[] = {{ATTRIBUTE, .rule = PL_KEEP_FIRST}, {0}};

const pl_convention PL_REMEMBERED_RULES = {
    .is_plain = true, .recognise_dataset = recall_rule, .attributes = ATTRIBUTES, .mend_attributes = remember_rules};
