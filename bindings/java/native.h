/* The native methods of plait.Native, whose prototypes javac writes. Pointers travel as longs. */
#ifndef PLAIT_JAVA_NATIVE_H
#define PLAIT_JAVA_NATIVE_H

#include <plait.h>
#include <plait_Native.h>

#define UNUSED __attribute__((unused))
#define NATIVE(name, ...) Java_plait_Native_##name(UNUSED JNIEnv *env, UNUSED jclass owner, ##__VA_ARGS__)
#define AT(address) ((void *)(intptr_t)(address))

/* The callbacks of a context. */
void set_callbacks(plait_options *options);

#endif
