/* Ways round the caches of an NFS client, which no other host can invalidate. Nothing here is collective.
 *
 * A client widens a write to whole pages, with whatever it has cached of them, so two hosts that write different bytes
 * of one page undo each other's work. For up to a minute it also trusts a file's size and times, what a name stands
 * for, and that a name stands for nothing. */
#ifndef PL_FILE_NFS_H
#define PL_FILE_NFS_H

#include <stdbool.h>
#include <sys/stat.h>

bool pl_on_nfs(int descriptor);

/* As fstatat, but asks the server, and gives only the device, inode, mode, size and time of modification. `path` is ""
 * for the descriptor's own file. */
int pl_stat_afresh(int descriptor, const char *path, struct stat *status);

/* Makes the next lookup of the path's last name, or of any other in its folder, see what other hosts have done. */
void pl_refresh_folder(const char *path);
/* The same for every name along the path. */
void pl_refresh_path(const char *path);

/* Forgets the cached bytes and size of a file on NFS. */
void pl_refresh_file(int descriptor);

#endif
