/* Makes one of plait's own allocations, reads, writes or syncs go wrong. Calls made by MPI and HDF5 are left alone.
 *
 * Any program: preload lib/libplait_faults.so and set
 *     PLAIT_FAULT_KIND    allocation, read, write or sync; or change, for writes and syncs together
 *     PLAIT_FAULT_AT      which call of that kind, from 1; unset or 0 only counts them
 *     PLAIT_FAULT_ACTION  fail (the default), persist, short, kill, tear or signal
 *     PLAIT_FAULT_SIGNAL  the number of that signal
 *     PLAIT_FAULT_RANK    default 0
 *     PLAIT_FAULT_REPORT  a file in which that rank leaves its count when it exits
 * With AddressSanitizer, also ASAN_OPTIONS=verify_asan_link_order=0.
 *
 * A C test: link plait_faults_linked and use the calls below. The test's own calls count too while a fault is set. */
#ifndef FAULTS_H
#define FAULTS_H

#include <stdint.h>

typedef enum fault_kind {
    FAULT_ALLOCATION = 1,
    FAULT_READ = 2,
    FAULT_WRITE = 4,
    FAULT_SYNC = 8, /* also rename, link, truncate and reserve; and unlink, which can only be killed */
    FAULT_CHANGE = FAULT_WRITE | FAULT_SYNC
} fault_kind;

typedef enum fault_action {
    FAULT_FAIL,    /* with ENOMEM, EIO, or for a write ENOSPC */
    FAULT_PERSIST, /* that call fails, and so does every later one of its kind */
    FAULT_SHORT,   /* a read or write moves half its bytes, as it may */
    FAULT_KILL,    /* SIGKILL before the call */
    FAULT_TEAR,    /* SIGKILL after half of a write, or before any other call */
    FAULT_SIGNAL   /* PLAIT_FAULT_SIGNAL before the call, which is then made */
} fault_action;

/* On this rank only. Counts from zero again. */
void fault_set(fault_kind kind, int64_t at, fault_action action);

/* Ends the fault and returns how many calls were counted: it struck if that is at least `at`. */
int64_t fault_clear(void);

#endif
