/* The steps by which an update takes effect. docs/journal.md says what a kill after each of them leaves. */
#include "core/collective.h"
#include "core/sizes.h"
#include "file/output_state.h"

static plait_status sync_unless_told(const pl_output *output, pl_handle *handle) {
    return output->options.no_sync ? PLAIT_OK : pl_handle_sync(handle);
}

/* Each rank saves the old bytes under its own patches, and puts what it has added on storage. */
static plait_status save_old_bytes(pl_output *output, pl_seal *seal) {
    plait_context *context = output->context;
    int64_t position = seal->records_size = pl_journal_records_size(output->patches);
    pl_prefix_sum(context, &position, 1);
    pl_allreduce(context, &seal->records_size, 1, MPI_SUM);
    pl_handle *journal = &output->journal.handle;
    if (pl_ok(context) &&
        !pl_journal_write_records(journal, PL_JOURNAL_RECORDS + position, &output->handle, output->patches) &&
        !sync_unless_told(output, journal) && !pl_handle_push(journal) && context->rank != 0)
        sync_unless_told(output, &output->handle);
    return pl_agree(context);
}

static plait_status begin_patching(pl_output *output, pl_seal *seal) {
    if (output->context->rank == 0) {
        seal->stage = PL_STAGE_PATCHING;
        seal->new_size = output->size_set ? output->size : output->old_size;
        if (!(output->size_set && pl_handle_resize(&output->handle, pl_max(output->size, output->old_size))) &&
            !sync_unless_told(output, &output->handle))
            pl_journal_seal(&output->journal, *seal, !output->options.no_sync);
    }
    return pl_agree(output->context);
}

static plait_status write_patch(void *handle, int64_t offset, int64_t size, const void *bytes) {
    return pl_handle_write(handle, offset, size, bytes);
}

static plait_status apply_patches(pl_output *output) {
    if (!pl_patches_each(output->patches, write_patch, &output->handle) && !sync_unless_told(output, &output->handle))
        pl_handle_push(&output->handle);
    return pl_agree(output->context);
}

/* On rank 0. Once the seal says so the update stands, and recovery would do whatever is left undone here. */
static void conclude(pl_output *output, pl_seal seal) {
    bool sync = !output->options.no_sync;
    pl_seal done = {PL_STAGE_DONE, seal.records_size, seal.new_size};
    if (pl_journal_seal(&output->journal, done, sync)) {
        pl_journal_seal(&output->journal, seal, sync);
        return;
    }
    bool cut = seal.new_size >= output->old_size ||
               (!pl_handle_resize(&output->handle, seal.new_size) && !sync_unless_told(output, &output->handle));
    pl_forgive(output->context);
    pl_handle_abandon(&output->handle);
    if (cut)
        pl_journal_remove(&output->journal);
}

plait_status pl_update_commit(pl_output *output) {
    plait_context *context = output->context;
    pl_seal seal = {0};
    if (!pl_agree(context) && !save_old_bytes(output, &seal) && !begin_patching(output, &seal) &&
        !apply_patches(output) && context->rank == 0)
        conclude(output, seal);
    pl_handle_abandon(&output->handle);
    /* The others let go first, so that rank 0 can undo a failure before the call returns. */
    if (context->rank != 0)
        pl_handle_abandon(&output->journal.handle);
    pl_agree(context);
    pl_journal_abandon(&output->journal);
    return pl_agree(context);
}
