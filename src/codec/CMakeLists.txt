if(PLAIT_WITH_ISAL)
  pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET GLOBAL libisal)
  target_link_libraries(plait_objects PUBLIC PkgConfig::ISAL)
  target_compile_definitions(plait_objects PUBLIC PLAIT_WITH_ISAL)
endif()

set(libraries "") # with their versions, for plait_dependencies

# Each of these is used if it is found, unless its option is off.
function(plait_add_codec name library module)
  option(PLAIT_WITH_${name} "Use ${library}, if it is found" ON)
  if(PLAIT_WITH_${name})
    pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(PLAIT_WITH_${name} AND ${name}_FOUND)
    target_link_libraries(plait_objects PUBLIC PkgConfig::${name})
    target_compile_definitions(plait_objects PUBLIC PLAIT_WITH_${name})
    set(version ${${name}_VERSION})
  else()
    message(STATUS "Without ${library}, its chunks need HDF5's plugin")
    set(version "not built in")
  endif()
  set(libraries "${libraries}${library} ${version}\\n" PARENT_SCOPE)
endfunction()

plait_add_codec(ZSTD libzstd libzstd)
plait_add_codec(LZ4 liblz4 liblz4)
plait_add_codec(BLOSC c-blosc blosc>=1.16)
plait_add_codec(LZF liblzf liblzf)
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/h5/library.c TARGET_DIRECTORY plait_objects
             APPEND PROPERTY COMPILE_DEFINITIONS PL_CODEC_LIBRARIES="${libraries}")
