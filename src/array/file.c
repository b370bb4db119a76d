/* Opening, sizing, syncing and committing a plait_file. */
#include "array/state.h"
#include "core/collective.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static plait_status open_file(plait_context *context, const char *path, pl_output_access access,
                              const plait_file_options *given, plait_file **out) {
    plait_file_options options;
    pl_options_read(context, given, &options, sizeof options);
    if (!out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL", context->operation);
    pl_output_options chosen = {.replace = options.replace || options.keep_previous,
                                .no_sync = options.no_sync != 0,
                                .keep_previous = options.keep_previous != 0,
                                .from_program = true,
                                .hints = options.hints && *options.hints != MPI_INFO_NULL ? options.hints : NULL};
    plait_file *file = pl_allocate_zeroed(context, 1, sizeof *file);
    pl_output *output = NULL;
    if (access == PL_ACCESS_CREATE)
        pl_output_create(context, path, &chosen, &output);
    else
        pl_output_open(context, path, access, &chosen, &output);
    if (file && output && out) {
        file->context = context;
        file->output = output;
        *out = file;
        return PLAIT_OK;
    }
    free(file);
    if (out)
        *out = NULL;
    return pl_status(context);
}

plait_status pl_file_create(plait_context *context, const char *path, const plait_file_options *options,
                            plait_file **out) {
    return open_file(context, path, PL_ACCESS_CREATE, options, out);
}

plait_status pl_file_open(plait_context *context, const char *path, plait_file_mode mode,
                          const plait_file_options *options, plait_file **out) {
    if ((unsigned)mode > PLAIT_FILE_IN_PLACE)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: unknown mode %d", context->operation, (int)mode);
    pl_output_access access = mode == PLAIT_FILE_APPEND     ? PL_ACCESS_UPDATE
                              : mode == PLAIT_FILE_IN_PLACE ? PL_ACCESS_IN_PLACE
                                                            : PL_ACCESS_READ;
    return open_file(context, path, access, options, out);
}

const char *pl_file_path(const plait_file *file) {
    return file->output->path;
}

plait_status pl_file_check(plait_file *file) {
    if (file->output->finished)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: was closed by plait_file_commit", pl_file_path(file));
    if (file->request.begun)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: a transfer has begun; call plait_file_end first",
                       pl_file_path(file));
    return pl_status(file->context);
}

plait_status pl_file_check_writable(plait_file *file, int64_t offset) {
    if (file->output->access == PL_ACCESS_READ)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: is open only for reading", pl_file_path(file));
    if (offset < 0)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: an offset or size is negative", pl_file_path(file));
    if (offset < file->output->old_size)
        return pl_fail(file->context, PLAIT_ERROR_ARGUMENT,
                       "%s: is open for appending, so its first %" PRId64 " bytes cannot change", pl_file_path(file),
                       file->output->old_size);
    return pl_file_check(file);
}

plait_status pl_file_note_damage(plait_file *file) {
    if (!file->damage && !pl_ok(file->context)) {
        file->damage = pl_status(file->context);
        (void)snprintf(file->damage_message, sizeof file->damage_message, "%s", plait_context_error(file->context));
    }
    return pl_status(file->context);
}

plait_status pl_file_commit(plait_file *file) {
    pl_file_check(file);
    if (pl_agree(file->context))
        return pl_status(file->context);
    if (file->damage)
        pl_fail(file->context, file->damage, "%s (an earlier failure, which rules out the commit)",
                file->damage_message);

    return pl_output_commit(file->output);
}

static plait_status make_visible(plait_file *file, bool durable) {
    plait_context *context = file->context;
    pl_handle *handle = &file->output->handle;
    if (!pl_file_check(file) && (durable || !context->one_node) && pl_handle_sync(handle))
        pl_file_note_damage(file);
    return pl_agree(context);
}

plait_status pl_file_flush(plait_file *file) {
    return make_visible(file, false);
}

plait_status pl_file_size(plait_file *file, int64_t *size) {
    if (!size)
        pl_fail(file->context, PLAIT_ERROR_ARGUMENT, "%s: `size` is NULL", file->context->operation);
    int64_t seen = 0;
    if (!pl_file_check(file))
        pl_handle_size(&file->output->handle, &seen);
    if (!pl_agree_max(file->context, &seen) && size)
        *size = seen;
    return pl_status(file->context);
}

plait_status pl_file_resize(plait_file *file, int64_t size) {
    pl_match_int(file->context, size);
    pl_file_check_writable(file, size);
    if (pl_file_flush(file))
        return pl_status(file->context);
    if (file->context->rank == 0 && pl_handle_resize(&file->output->handle, size))
        pl_file_note_damage(file);
    return pl_file_flush(file);
}

static void reserve(plait_file *file, int64_t size) {
    int descriptor = file->output->handle.descriptor, result = 0;
    do
        result = fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, size);
    while (result && errno == EINTR);
    if (!result)
        return;
    if (errno == EOPNOTSUPP || errno == ENOSYS) {
        pl_fail(file->context, PLAIT_ERROR_UNSUPPORTED, "%s: its file system cannot reserve space", pl_file_path(file));
        return;
    }
    pl_fail_errno(file->context, errno, "%s: cannot reserve %" PRId64 " bytes", pl_file_path(file), size);
    /* What was reserved before the disk filled would keep it full. Other hosts may have bytes past this size. */
    struct stat status;
    if (!file->output->apart && !fstat(descriptor, &status))
        (void)!ftruncate(descriptor, status.st_size);
}

plait_status plait_file_reserve(plait_file *file, int64_t size) {
    if (!pl_file_enter(file, __func__))
        return pl_file_status(file);
    pl_match_int(file->context, size);
    pl_file_check_writable(file, size < 0 ? size : INT64_MAX);
    if (pl_agree(file->context))
        return pl_status(file->context);
    if (file->context->rank == 0 && size > 0)
        reserve(file, size);
    return pl_agree(file->context);
}

static void delete_file(plait_context *context, const char *path) {
    struct stat status;
    pl_refresh_path(path);
    if (lstat(path, &status)) {
        pl_fail_errno(context, errno, "%s", path);
        return;
    }
    char resolved[PATH_MAX] = "";
    pl_handle handle = pl_handle_of(context, path, -1);
    if (!S_ISLNK(status.st_mode) && !pl_require_regular(context, path, &status) &&
        !pl_path_resolve(context, path, resolved) && !pl_recover_outgoing(context, path, resolved))
        handle.descriptor = pl_open(resolved, O_RDONLY);
    if (handle.descriptor >= 0)
        pl_lock(&handle, false);
    if (pl_ok(context) && unlink(path))
        pl_fail_errno(context, errno, "%s: cannot delete", path);
    if (pl_ok(context) && resolved[0])
        pl_journal_discard(context, resolved);
    pl_handle_abandon(&handle);
}

static plait_status agree_on_path(plait_context *context, const char *path) {
    pl_require_name(context, path);
    pl_match_text(context, path);
    return pl_agree(context);
}

plait_status plait_file_delete(plait_context *context, const char *path) {
    if (!pl_enter(context, __func__) || agree_on_path(context, path))
        return pl_status(context);
    if (context->rank == 0 && path)
        delete_file(context, path);
    return pl_agree(context);
}

plait_status plait_file_recover(plait_context *context, const char *path, int *rolled_back) {
    if (rolled_back)
        *rolled_back = 0;
    if (!pl_enter(context, __func__) || agree_on_path(context, path))
        return pl_status(context);
    char resolved[PATH_MAX];
    pl_identity identity;
    bool undone = false;
    if (context->rank == 0 && !pl_identify(context, path, &identity) && !pl_path_resolve(context, path, resolved))
        pl_recover_on_request(context, path, resolved, &undone);
    int64_t any = undone;
    if (!pl_agree_max(context, &any) && rolled_back)
        *rolled_back = (int)any;
    return pl_status(context);
}

plait_status plait_file_create(plait_context *context, const char *path, const plait_file_options *options,
                               plait_file **out) {
    if (out)
        *out = NULL;
    return pl_enter(context, __func__) ? pl_file_create(context, path, options, out) : pl_status(context);
}

plait_status plait_file_open(plait_context *context, const char *path, plait_file_mode mode,
                             const plait_file_options *options, plait_file **out) {
    if (out)
        *out = NULL;
    return pl_enter(context, __func__) ? pl_file_open(context, path, mode, options, out) : pl_status(context);
}

plait_status plait_file_commit(plait_file *file) {
    return pl_file_enter(file, __func__) ? pl_file_commit(file) : pl_file_status(file);
}

plait_status plait_file_size(plait_file *file, int64_t *size) {
    return pl_file_enter(file, __func__) ? pl_file_size(file, size) : pl_file_status(file);
}

plait_status plait_file_resize(plait_file *file, int64_t size) {
    return pl_file_enter(file, __func__) ? pl_file_resize(file, size) : pl_file_status(file);
}

plait_status plait_file_flush(plait_file *file) {
    return pl_file_enter(file, __func__) ? pl_file_flush(file) : pl_file_status(file);
}

plait_status plait_file_sync(plait_file *file) {
    return pl_file_enter(file, __func__) ? make_visible(file, true) : pl_file_status(file);
}

void plait_file_destroy(plait_file *file) {
    if (!file)
        return;
    pl_file_request_clear(&file->request);
    pl_output_destroy(file->output);
    free(file);
}
