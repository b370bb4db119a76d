# Stops a build that mixes the headers and libraries of different installations. It would succeed, and then not work.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

# The same libraries in the same order give the same folders of headers, and the same run path.
get_target_property(libraries plait_objects LINK_LIBRARIES)
list(FILTER libraries INCLUDE REGEX ".::") # the imported ones
try_run(exit_code compiled ${PROJECT_BINARY_DIR}/CMakeFiles/check_libraries ${CMAKE_CURRENT_LIST_DIR}/check_libraries.c
        COMPILE_DEFINITIONS -D_GNU_SOURCE LINK_LIBRARIES ${libraries} ${CMAKE_DL_LIBS}
        LINK_OPTIONS -Wl,--no-as-needed,--allow-shlib-undefined
        COMPILE_OUTPUT_VARIABLE complaint RUN_OUTPUT_VARIABLE verdict)
if(compiled AND exit_code EQUAL 0)
  return()
endif()
if(compiled)
  set(complaint "${verdict}")
endif()
message(FATAL_ERROR "The libraries that were found do not work together:\n ${complaint}\n"
        " HDF5: ${HDF5_INCLUDE_DIRS} ${HDF5_LIBRARIES}\n MPI: ${MPI_C_INCLUDE_DIRS} ${MPI_C_LIBRARIES}\n"
        "In a new build folder, choose one installation of each with -DHDF5_ROOT=DIR and -DMPI_HOME=DIR, or for pip "
        "with -Ccmake.define.HDF5_ROOT=DIR and so on. A parallel HDF5 needs the MPI that it was built with, and a "
        "serial one serves as well. ADIOS2 is left out with -DPLAIT_WITH_ADIOS2=OFF. In a conda environment, take "
        "everything from it: conda install -c conda-forge mpich hdf5 libdeflate jansson")
