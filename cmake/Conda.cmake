# Has pip's build take from its Python's conda environment all that this holds, and only the rest from the system.
# Any other mix breaks: one header from there puts all its headers in sight, and its Python loads its libraries first.
# The user's own settings win. This runs before project(), since it may choose the compiler.
set(conda "${Python_ROOT_DIR}")
if(NOT EXISTS "${conda}/conda-meta" OR conda IN_LIST CMAKE_IGNORE_PREFIX_PATH)
  return()
endif()
message(STATUS "Using what the conda environment ${conda} holds")

set(ENV{PKG_CONFIG_PATH} "$ENV{PKG_CONFIG_PATH}:${conda}/lib/pkgconfig")
if(EXISTS "${conda}/include/hdf5.h" AND NOT DEFINED ENV{HDF5_ROOT})
  set(HDF5_ROOT "${conda}" CACHE PATH "Where HDF5 is installed")
endif()
if(EXISTS "${conda}/include/mpi.h" AND NOT DEFINED ENV{MPI_HOME})
  set(MPI_HOME "${conda}" CACHE PATH "Where MPI is installed")
  if(NOT EXISTS "${conda}/include/adios2_c.h")
    set(PLAIT_WITH_ADIOS2 OFF CACHE BOOL "The system's ADIOS2 would bring the system's MPI")
  endif()
endif()
if(EXISTS "${conda}/lib/libgomp.so")
  set(OpenMP_gomp_LIBRARY "${conda}/lib/libgomp.so" CACHE FILEPATH "The OpenMP library that its Python loads")
endif()

# The system's HDF5 names versions of curl's symbols, which the environment's curl has without versions.
add_link_options(LINKER:--allow-shlib-undefined)

set(conda_has_all TRUE)
foreach(header mpi.h hdf5.h libdeflate.h jansson.h)
  if(NOT EXISTS "${conda}/include/${header}")
    set(conda_has_all FALSE)
  endif()
endforeach()

# The environment's compiler and pkg-config see nothing of the system.
get_filename_component(compiler "$ENV{CC}" PROGRAM PROGRAM_ARGS compiler_options)
if(CMAKE_C_COMPILER)
  set(compiler "${CMAKE_C_COMPILER}")
endif()
cmake_path(IS_PREFIX conda "${compiler}" compiler_is_condas)
if(compiler_is_condas AND conda_has_all)
  set(ENV{PKG_CONFIG_LIBDIR} "${conda}/lib/pkgconfig")
  return()
endif()
if(compiler_is_condas AND EXISTS /usr/bin/cc)
  set(ENV{CC} "/usr/bin/cc -B/usr/bin/")
endif()
if(EXISTS /usr/bin/pkg-config AND NOT DEFINED ENV{PKG_CONFIG})
  set(ENV{PKG_CONFIG} /usr/bin/pkg-config)
endif()
