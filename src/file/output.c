/* Opening one file on all ranks, and committing it. */
#include "file/output.h"

#include "core/collective.h"
#include "file/output_state.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    COPY_STEP = 1 << 20,
    SMALLEST_CLONE = 16 << 10
};

/* How the other ranks find the file that rank 0 has opened. */
typedef struct address {
    int64_t device, inode;
    bool nameless;
    char path[PATH_MAX];
} address;

static pl_output *allocate_output(plait_context *context, const char *path, pl_output_access access,
                                  const pl_output_options *options) {
    if (!pl_require_name(context, path))
        return NULL;
    size_t length = strlen(path) + 1;
    pl_output *output = pl_allocate_zeroed(context, 1, sizeof *output + length);
    if (!output)
        return NULL;
    memcpy(output->path, path, length);
    output->context = context;
    output->access = access;
    output->handle = pl_handle_of(context, output->path, -1);
    output->journal.handle = output->handle;
    if (options)
        output->options = *options;
    if (!output->options.hints && context->hints != MPI_INFO_NULL)
        output->options.hints = &context->hints;
    output->handle.write_back = !output->options.no_sync;
    pl_match_text(context, path);
    pl_match_int(context, access);
    pl_match_int(context, output->options.replace + 2 * output->options.no_sync + 4 * output->options.keep_previous);
    return output;
}

static plait_status hand_over(plait_context *context, pl_output *output, pl_output **out) {
    *out = pl_ok(context) ? output : NULL;
    if (!*out)
        pl_output_destroy(output);
    return pl_status(context);
}

static address address_of(int descriptor) {
    struct stat status = {0};
    (void)fstat(descriptor, &status);
    return (address){.device = (int64_t)status.st_dev, .inode = (int64_t)status.st_ino};
}

/* Collective; agrees. All ranks have opened the file that rank 0 has `found`. Containers on one node may each have a
 * mount of their own. */
static plait_status compare_mounts(pl_output *output, const address *found) {
    int64_t apart = !output->context->one_node || address_of(output->handle.descriptor).device != found->device;
    pl_agree_max(output->context, &apart);
    output->apart = apart;
    return pl_status(output->context);
}

static void choose_back_end(pl_output *output, const char *path) {
    if (output->apart && output->access != PL_ACCESS_READ && pl_handle_share(&output->handle))
        return;
    /* On NFS, MPI-IO would write through the cache, and its locks would wait for ever on that of an existing file. */
    bool wants_mpiio = output->context->options.io == PLAIT_IO_MPIIO && !output->handle.uncached;
    if (wants_mpiio && (output->access == PL_ACCESS_CREATE || !pl_on_nfs(output->handle.descriptor)))
        pl_handle_use_mpiio(&output->handle, path, output->options.hints ? *output->options.hints : MPI_INFO_NULL);
}

static void start_draft(pl_draft *draft, bool nameless, address *found) {
    if (pl_draft_start(draft, nameless))
        return;
    *found = address_of(draft->descriptor);
    found->nameless = !draft->hidden[0];
    if (found->nameless)
        (void)snprintf(found->path, sizeof found->path, "/proc/%d/fd/%d", (int)getpid(), draft->descriptor);
    else
        memcpy(found->path, draft->hidden, sizeof found->path);
}

/* Ranks in containers of their own share a node, but not its process ids. */
static bool can_reach(const address *found) {
    struct stat status;
    return !found->nameless || (!stat(found->path, &status) && (int64_t)status.st_dev == found->device &&
                                (int64_t)status.st_ino == found->inode);
}

/* Collective. Rank 0 starts the draft and all open it. False if some rank cannot reach a nameless one. */
static bool share_draft(pl_output *output, bool nameless, address *found) {
    plait_context *context = output->context;
    *found = (address){0};
    if (output->draft)
        start_draft(output->draft, nameless, found);
    pl_broadcast(context, 0, found, sizeof *found);
    int64_t unreachable = !can_reach(found);
    if (found->path[0] && !unreachable)
        pl_handle_open(&output->handle, found->path, O_RDWR);
    if (pl_agree_max(context, &unreachable) || !unreachable)
        return true;
    pl_handle_abandon(&output->handle);
    return false;
}

plait_status pl_output_create(plait_context *context, const char *path, const pl_output_options *options,
                              pl_output **out) {
    pl_output *output = allocate_output(context, path, PL_ACCESS_CREATE, options);
    if (context->rank == 0 && output && pl_ok(context))
        pl_draft_create(context, output->path, &output->options, &output->draft);
    if (pl_agree(context) || !output)
        return hand_over(context, output, out);
    address found;
    if (!share_draft(output, context->one_node, &found))
        share_draft(output, false, &found);
    if (pl_ok(context) && !compare_mounts(output, &found)) {
        memcpy(output->resolved, found.path, sizeof output->resolved);
        choose_back_end(output, found.nameless ? NULL : found.path);
        pl_agree(context);
    }
    return hand_over(context, output, out);
}

static plait_status open_existing(pl_output *output) {
    return pl_handle_open(&output->handle, output->resolved, output->access == PL_ACCESS_READ ? O_RDONLY : O_RDWR);
}

/* On rank 0, whose lock stands for the whole job. */
static void claim_existing(pl_output *output, address *found) {
    plait_context *context = output->context;
    pl_identity identity;
    if (pl_identify(context, output->path, &identity) || pl_path_resolve(context, output->path, output->resolved) ||
        pl_recover(context, output->path, output->resolved) || open_existing(output) ||
        pl_lock(&output->handle, output->access != PL_ACCESS_READ))
        return;
    *found = address_of(output->handle.descriptor);
    memcpy(found->path, output->resolved, sizeof found->path);
    if (output->access != PL_ACCESS_UPDATE) {
        pl_handle_size(&output->handle, &output->size);
        return;
    }
    pl_journal_init(&output->journal, context, output->path, output->resolved);
    pl_journal_create(&output->journal, &output->handle, !output->options.no_sync, &output->old_size);
    output->size = output->old_size;
}

static void join_existing(pl_output *output, const address *found) {
    memcpy(output->resolved, found->path, sizeof output->resolved);
    pl_refresh_folder(output->resolved); /* or this host might open a file that has since been replaced */
    if (open_existing(output) || output->access != PL_ACCESS_UPDATE)
        return;
    pl_journal_init(&output->journal, output->context, output->path, output->resolved);
    pl_journal_join(&output->journal);
}

/* On rank 0, which opened the file first, once all have. Had another file taken its name meanwhile, the ranks would
 * read a mixture of the two, or write to one that is gone. */
static void check_not_replaced(const pl_output *output) {
    if (!pl_still_named(&output->handle, output->resolved))
        pl_fail(output->context, PLAIT_ERROR_IO, "%s: was replaced or removed while it was being opened; try again",
                output->path);
}

plait_status pl_output_open(plait_context *context, const char *path, pl_output_access access,
                            const pl_output_options *options, pl_output **out) {
    pl_output *output = allocate_output(context, path, access, options);
    if (output && access == PL_ACCESS_UPDATE)
        pl_patches_create(context, &output->patches);
    if (output && access == PL_ACCESS_UPDATE && !output->options.from_program)
        pl_progress(context, "update", 0, 1);
    if (pl_agree(context) || !output)
        return hand_over(context, output, out);
    address found = {0};
    if (context->rank == 0)
        claim_existing(output, &found);
    if (pl_agree_max(context, &output->old_size) || pl_broadcast(context, 0, &found, sizeof found))
        return hand_over(context, output, out);
    if (context->rank != 0)
        join_existing(output, &found);
    if (compare_mounts(output, &found))
        return hand_over(context, output, out);
    choose_back_end(output, output->resolved);
    if (access == PL_ACCESS_UPDATE && pl_ok(context))
        pl_journal_share(&output->journal, output->apart);
    if (!pl_agree(context) && context->rank == 0)
        check_not_replaced(output);
    pl_agree(context);
    return hand_over(context, output, out);
}

plait_status pl_output_update(plait_context *context, const char *path, const pl_output_options *options,
                              pl_output **out) {
    return pl_output_open(context, path, PL_ACCESS_UPDATE, options, out);
}

const char *pl_output_path(const pl_output *output) {
    return output->path;
}

bool pl_output_threaded(const pl_output *output) {
    return !output->handle.mpiio;
}

/* How many bytes of a range lie below the old end of an update. */
static int64_t old_part(const pl_output *output, int64_t offset, int64_t size) {
    return offset < 0 ? 0 : pl_clamp(output->old_size - offset, 0, size);
}

plait_status pl_output_write(pl_output *output, int64_t offset, int64_t size, const void *bytes) {
    int64_t old = old_part(output, offset, size);
    if (!old)
        return pl_handle_write(&output->handle, offset, size, bytes);
    if (pl_patches_add(output->patches, offset, old, bytes))
        return pl_status(output->context);
    return pl_handle_write(&output->handle, offset + old, size - old, (const char *)bytes + old);
}

plait_status pl_output_copy(pl_output *output, int64_t offset, int64_t size, pl_inputs *inputs, int64_t file,
                            int64_t file_offset) {
    int source = pl_inputs_borrow(inputs, file, file_offset, size);
    if (source < 0)
        return pl_status(output->context);
    bool clone = size >= SMALLEST_CLONE && !old_part(output, offset, size);
    int64_t done = clone ? pl_handle_clone(&output->handle, offset, size, source, file_offset) : 0;
    pl_inputs_return(inputs, file);
    /* What the kernel would not copy goes through memory, which also tells which of the two files is at fault. */
    char *buffer = done < size ? pl_allocate(output->context, pl_min(size - done, COPY_STEP), 1) : NULL;
    while (buffer && done < size) {
        int64_t part = pl_min(size - done, COPY_STEP);
        if (pl_inputs_read(inputs, file, file_offset + done, part, buffer) ||
            pl_output_write(output, offset + done, part, buffer))
            break;
        done += part;
    }
    free(buffer);
    return done < size ? pl_status(output->context) : PLAIT_OK;
}

plait_status pl_output_read(pl_output *output, int64_t offset, int64_t size, void *bytes) {
    if (pl_handle_read_padded(&output->handle, offset, size, bytes))
        return pl_status(output->context);
    int64_t old = old_part(output, offset, size);
    return old ? pl_patches_overlay(output->patches, offset, old, bytes) : PLAIT_OK;
}

int64_t pl_output_size(const pl_output *output) {
    return output->size;
}

void pl_output_set_size(pl_output *output, int64_t size) {
    output->size = size;
    output->size_set = true;
}

void pl_output_demand(pl_output *output, pl_proof proof) {
    output->proof = proof;
}

/* A program that is cancelling its work may still want to save its own state. */
void pl_output_announce_commit(const pl_output *output) {
    if (!output->options.from_program && pl_ok(output->context))
        pl_progress(output->context, "commit", 1, 1);
}

static plait_status sync_and_close(pl_output *output) {
    if (!output->options.no_sync && pl_handle_sync(&output->handle))
        return pl_status(output->context);
    return pl_handle_close(&output->handle);
}

plait_status pl_output_commit(pl_output *output) {
    plait_context *context = output->context;
    if (output->finished)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a file can be committed only once", output->path);
    output->finished = true;
    pl_output_announce_commit(output);
    if (output->access == PL_ACCESS_UPDATE)
        return pl_update_commit(output);
    if (context->rank != 0 && pl_ok(context))
        sync_and_close(output);
    if (pl_agree(context))
        return pl_status(context);
    if (context->rank == 0) {
        output->handle.unsynced = output->access != PL_ACCESS_READ;
        if (output->size_set)
            pl_handle_resize(&output->handle, output->size);
        if (pl_ok(context))
            sync_and_close(output);
    }
    if (output->proof.run && !pl_agree(context)) {
        output->proof.run(output->proof.state, &(pl_file_view){.place = output->resolved}, NULL);
        pl_agree(context);
    }
    if (context->rank == 0) {
        pl_output_announce_commit(output);
        if (pl_ok(context) && output->draft)
            pl_draft_publish(output->draft);
    }
    return pl_agree(context);
}

void pl_output_destroy(pl_output *output) {
    if (!output)
        return;
    pl_handle_abandon(&output->handle);
    /* A program's other ranks may still be writing, and only their locks would show it. */
    if (output->options.from_program && output->journal.unseen && output->context->size > 1)
        output->journal.tidies = false;
    pl_journal_abandon(&output->journal);
    pl_patches_destroy(output->patches);
    if (output->check.release)
        output->check.release(output->check.state);
    pl_draft_destroy(output->draft);
    free(output);
}

void pl_output_close(pl_output *output) {
    plait_context *updating = output && output->access == PL_ACCESS_UPDATE ? output->context : NULL;
    pl_output_destroy(output);
    if (updating)
        pl_agree(updating);
}
