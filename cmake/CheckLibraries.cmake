# Stops a build that mixes the headers and libraries of different installations. It would succeed, and then not work.
# Only a proven mix stops it: a login node may be unable to run what its compute nodes can.
option(PLAIT_CHECK_LIBRARIES "Run a program that checks that HDF5 and MPI agree with their headers" ON)

function(plait_check_libraries)
  # The same libraries in the same order give the same folders of headers, and the same run path.
  get_target_property(libraries plait_objects LINK_LIBRARIES)
  list(FILTER libraries INCLUDE REGEX ".::") # the imported ones, as nothing else is built yet
  list(APPEND libraries m ${CMAKE_DL_LIBS})
  try_run(PLAIT_CHECK_EXIT PLAIT_CHECK_BUILT ${PROJECT_BINARY_DIR}/CMakeFiles/check_libraries
          ${PROJECT_SOURCE_DIR}/cmake/check_libraries.c COMPILE_DEFINITIONS -D_GNU_SOURCE LINK_LIBRARIES ${libraries}
          LINK_OPTIONS -Wl,--no-as-needed,--allow-shlib-undefined
          COMPILE_OUTPUT_VARIABLE build_log RUN_OUTPUT_VARIABLE said)
  set(found " HDF5: ${HDF5_INCLUDE_DIRS} ${HDF5_LIBRARIES}\n MPI: ${MPI_C_INCLUDE_DIRS} ${MPI_C_LIBRARIES}\n")
  if(NOT PLAIT_CHECK_BUILT)
    message(WARNING "HDF5 and MPI are unchecked, as a small program with them does not build:\n ${build_log}\n${found}")
  elseif(PLAIT_CHECK_EXIT EQUAL 42)
    message(FATAL_ERROR "The libraries that were found do not work together:\n ${said}\n${found}"
            "In a new build folder, choose one installation of each with -DHDF5_ROOT=DIR and -DMPI_HOME=DIR, or for "
            "pip with -Ccmake.define.HDF5_ROOT=DIR and so on. A parallel HDF5 needs the MPI that it was built with, "
            "and a serial one serves as well. ADIOS2 is left out with -DPLAIT_WITH_ADIOS2=OFF. In a conda environment, "
            "take everything from it: conda install -c conda-forge mpich hdf5 libdeflate isa-l jansson\n"
            "To build all the same, give -DPLAIT_CHECK_LIBRARIES=OFF.")
  elseif(NOT PLAIT_CHECK_EXIT EQUAL 0)
    message(WARNING "plait may not run on this machine, as a small program with its libraries fails "
            "(${PLAIT_CHECK_EXIT}):\n ${said}\n${found}")
  endif()
endfunction()

if(PLAIT_CHECK_LIBRARIES AND NOT CMAKE_CROSSCOMPILING)
  plait_check_libraries()
endif()
