/* Finding a column's gaps, and refusing one in which a sibling has rows. Time follows the gaps, not the inputs. */
#include "dataset/gaps.h"

pl_range pl_first_inside(const pl_ranges *list, pl_range inputs) {
    int64_t next = PL_SEARCH(at, 0, list->count, list->items[at].end > inputs.start);
    bool overlaps = next < list->count && list->items[next].start < inputs.end;
    return overlaps ? pl_overlap(list->items[next], inputs) : (pl_range){inputs.end, inputs.end};
}

pl_range pl_first_outside(const pl_ranges *list, pl_range inputs) {
    pl_range inside = pl_first_inside(list, inputs);
    if (inside.start == inputs.start)
        inputs.start = inside.end;
    return (pl_range){inputs.start, pl_first_inside(list, inputs).start};
}

void pl_check_gaps(const pl_catalog *catalog, const pl_entry *column, const pl_gap_rule *rule) {
    const char *const *inputs = catalog->files->paths;
    const pl_ranges *has = &column->filled;
    pl_range gap = pl_first_outside(has, rule->inputs);
    while (column->largest_size && gap.start < gap.end && pl_ok(catalog->context)) {
        pl_sibling sibling = rule->find_sibling(rule->state, gap);
        if (sibling.path)
            pl_fail(catalog->context, PLAIT_ERROR_DATA,
                    "%s has rows of %s but none of %s, though %s has; the two would fall out of step; %s",
                    inputs[sibling.input], sibling.path, column->path, inputs[column->first_filled], rule->advice);
        gap = pl_first_outside(has, (pl_range){gap.end, rule->inputs.end});
    }
}
