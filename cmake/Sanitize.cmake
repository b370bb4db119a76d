# Builds everything with the address, leak and undefined-behaviour sanitizers. Any finding ends the program.
add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_link_options(-fsanitize=address,undefined)

add_library(plait_leak_check STATIC tests/support/leak_check.c)
target_link_libraries(plait_leak_check PRIVATE MPI::MPI_C)
link_libraries($<BUILD_INTERFACE:plait_leak_check>)

# Tests ask for absurd sizes, and preload a library that injects faults. Exit codes 1 and 2 are plait's own.
set(PLAIT_SANITIZER_ENVIRONMENT
    ASAN_OPTIONS=allocator_may_return_null=1:verify_asan_link_order=0:exitcode=99
    LSAN_OPTIONS=print_suppressions=0
    UBSAN_OPTIONS=print_stacktrace=1:exitcode=99)
