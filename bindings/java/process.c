/* Living in the JVM's process: its signals, its log and its exit. */
#include "native.h"

#include "interrupt.h"

#include <hdf5.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* The JVM takes faults on purpose, for null checks and safepoints, and the other signals run its shutdown hooks. */
static const int jvm_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPIPE, SIGHUP, SIGINT, SIGTERM, SIGQUIT, SIGUSR2};
enum {
    SIGNAL_COUNT = sizeof jvm_signals / sizeof *jvm_signals
};
static struct sigaction jvm_actions[SIGNAL_COUNT];

static JavaVM *jvm;
static jclass native_class;
static jmethodID warn_method;
static atomic_bool in_call;
static plait_context *voting; /* of all ranks, and never closed, so that a rank can vote whatever it has closed */

static void save_signals(void) {
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaction(jvm_signals[i], NULL, &jvm_actions[i]);
}

static void restore_signals(void) {
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaction(jvm_signals[i], &jvm_actions[i], NULL);
}

/* UCX and PSM install handlers as they are loaded. Putting the JVM's back leaves a moment in which another thread may
 * fault, so they are also asked not to. */
__attribute__((constructor)) static void before_mpi_is_loaded(void) {
    setenv("UCX_HANDLE_ERRORS", "none", 0);
    setenv("UCX_DEBUG_SIGNO", "0", 0);
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    save_signals();
}

/* Runs after Java's shutdown hooks, and before HDF5 and MPI end, which they must not do under a call's feet.
 * A rank that ends well goes on voting until all do, so that one that still makes calls gets exceptions. */
static void at_exit(int exit_code, void *unused) {
    (void)unused;
    interrupt_remove_files();
    /* After a signal, a launcher kills the rest once one rank is dead, and rank 0 may still have files to remove. */
    if (exit_code > 128 && plait_context_rank(voting) != 0)
        usleep(500000);
    if (in_call)
        _exit(exit_code);
    while (voting && exit_code == 0 && plait_mpi_running()) {
        plait_status status = plait_context_agree(voting, PLAIT_OK, NULL, "exit");
        if (status == PLAIT_OK || status == PLAIT_ERROR_MPI)
            voting = NULL;
    }
}

/* Handlers of exit run last to first, so HDF5 is made to register its own now. */
JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    restore_signals();
    jvm = vm;
    return H5open() < 0 || on_exit(at_exit, NULL) ? JNI_ERR : JNI_VERSION_1_8;
}

void NATIVE(setUp) {
    native_class = (*env)->NewGlobalRef(env, owner);
    warn_method = (*env)->GetStaticMethodID(env, owner, "warn", "(J)V");
}

jboolean NATIVE(setInCall, jboolean is_in_call) {
    return atomic_exchange(&in_call, is_in_call);
}

jboolean NATIVE(needsMpi) {
    return plait_mpi_running() || !plait_launched_alone();
}

jlong NATIVE(startMpi) {
    save_signals();
    plait_status status = plait_mpi_start();
    restore_signals();
    if (status)
        return (jlong) "MPI has ended, or could not start";
    const char *error = plait_launch_error(plait_mpi_world_size());
    if (error || voting)
        return (jlong)error;
    plait_context *made = NULL;
    if (plait_context_create_f(plait_mpi_world(), NULL, &made))
        return (jlong)plait_context_error(made);
    voting = made;
    on_exit(at_exit, NULL);
    return 0;
}

jlong NATIVE(votingContext) {
    return (jlong)voting;
}

static void warn(void *user_data, const char *message) {
    (void)user_data;
    JNIEnv *env = NULL;
    (*jvm)->GetEnv(jvm, (void **)&env, JNI_VERSION_1_8);
    (*env)->CallStaticVoidMethod(env, native_class, warn_method, (jlong)message);
    (*env)->ExceptionClear(env); /* out of memory: the call must go on, as it does on the other ranks */
}

void set_callbacks(plait_options *options) {
    options->warning = warn;
    options->temporary_file = interrupt_note_temporary_file;
}
