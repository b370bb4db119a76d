/* The steps by which an update takes effect. docs/journal.md says what a kill after each of them leaves. */
#include "file/update.h"

#include "core/collective.h"
#include "file/output_state.h"

pl_update_check *pl_update_check_of(pl_output *output) {
    return output->access == PL_ACCESS_UPDATE ? &output->check : NULL;
}

plait_status pl_update_cede(pl_output *output, pl_range bytes) {
    return pl_patches_drop(output->patches, pl_overlap(bytes, (pl_range){0, output->old_size}));
}

plait_status pl_update_push(pl_output *output) {
    return output->context->size > 1 ? pl_handle_push(&output->handle) : PLAIT_OK;
}

static plait_status store(const pl_output *output, pl_handle *handle) {
    return output->options.no_sync ? pl_handle_push(handle) : pl_handle_sync(handle);
}

/* Collective. Which of two patches to one byte stayed would be a race. */
static plait_status refuse_overlaps(pl_output *output) {
    if (output->context->size > 1)
        pl_patches_require_disjoint(output->patches, output->path);
    return pl_agree(output->context);
}

/* Each rank saves the old bytes under its own patches, and stores what it has added. */
static plait_status save_old_bytes(pl_output *output, int64_t *records_size) {
    plait_context *context = output->context;
    int64_t position = pl_journal_records_size(output->patches);
    pl_prefix_sum_total(context, &position, records_size, 1);
    pl_seal seal = {*records_size, output->size_set ? output->size : output->old_size};
    pl_handle *journal = &output->journal.handle;
    if (context->rank == 0)
        pl_journal_write_seal(journal, seal);
    if (pl_ok(context))
        pl_journal_write_records(journal, PL_JOURNAL_RECORDS + position, &output->handle, output->patches);
    if (pl_ok(context))
        store(output, journal);
    if (pl_ok(context) && context->rank != 0)
        store(output, &output->handle);
    return pl_agree(context);
}

static plait_status begin_patching(pl_output *output) {
    plait_context *context = output->context;
    if (context->rank != 0)
        return pl_agree(context);
    if (output->size_set)
        pl_handle_resize(&output->handle, pl_max(output->size, output->old_size));
    if (pl_ok(context) && !store(output, &output->handle))
        pl_journal_advance(&output->journal, PL_JOURNAL_PATCHING, !output->options.no_sync);
    return pl_agree(context);
}

static plait_status write_patch(void *handle, int64_t offset, int64_t size, const void *bytes) {
    return pl_handle_write(handle, offset, size, bytes);
}

static plait_status apply_patches(pl_output *output) {
    if (!pl_patches_each(output->patches, write_patch, &output->handle))
        store(output, &output->handle);
    return pl_agree(output->context);
}

/* Collective. Recovery takes a file with a byte that is neither old nor new for one that another program has changed,
 * and leaves it alone. Here it is known to be this update's doing, so rank 0 puts the old bytes back itself. */
static plait_status run_check(pl_output *output, int64_t records_size) {
    plait_context *context = output->context;
    if (output->check.run)
        output->check.run(output->check.state);
    if (output->proof.run && !pl_agree(context))
        output->proof.run(output->proof.state, &(pl_file_view){.place = output->resolved},
                          &(pl_file_view){output->resolved, &output->journal.handle, records_size, output->old_size});
    pl_output_announce_commit(output);
    if (pl_agree(context) && context->rank == 0 && !context->ended)
        pl_journal_mend(&output->journal.handle, &output->handle,
                        &(pl_finding){PL_REMEDY_ROLL_BACK, output->old_size, records_size});
    return pl_status(context);
}

/* On rank 0. Once the journal says so the update stands, and recovery would do whatever is left undone here. */
static void conclude(pl_output *output) {
    bool sync = !output->options.no_sync;
    if (pl_journal_advance(&output->journal, PL_JOURNAL_DONE, sync)) {
        pl_journal_advance(&output->journal, PL_JOURNAL_PATCHING, sync);
        return;
    }
    bool cut = !output->size_set || output->size >= output->old_size ||
               (!pl_handle_resize(&output->handle, output->size) && !store(output, &output->handle));
    pl_forgive(output->context);
    pl_handle_abandon(&output->handle);
    if (cut)
        pl_journal_remove(&output->journal);
}

plait_status pl_update_commit(pl_output *output) {
    plait_context *context = output->context;
    int64_t records_size = 0;
    if (!refuse_overlaps(output) && !save_old_bytes(output, &records_size) && !begin_patching(output) &&
        !apply_patches(output) && !run_check(output, records_size) && context->rank == 0)
        conclude(output);
    pl_handle_abandon(&output->handle);
    /* The others let go first, so that rank 0 can undo a failure before the call returns. */
    if (context->rank != 0)
        pl_handle_abandon(&output->journal.handle);
    pl_agree(context);
    pl_journal_abandon(&output->journal);
    return pl_agree(context);
}
