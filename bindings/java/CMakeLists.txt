# The jar and its native library lie side by side, built or installed, which is how one finds the other.
file(GLOB classes CONFIGURE_DEPENDS plait/*.java)
add_jar(plait_jar ${classes} OUTPUT_NAME plait OUTPUT_DIR ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
        GENERATE_NATIVE_HEADERS plait_jar_headers DESTINATION ${PROJECT_BINARY_DIR}/java-headers)

add_library(plait_java SHARED calls.c process.c structs.c ${PROJECT_SOURCE_DIR}/src/cli/frame/interrupt.c)
target_include_directories(plait_java PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/frame)
target_include_directories(plait_java SYSTEM PRIVATE ${PLAIT_JNI_HEADERS} ${PLAIT_JNI_HEADERS}/linux)
target_link_libraries(plait_java PRIVATE plait::plait plait_jar_headers HDF5::HDF5)
# process.c has a constructor that must run before those of MPI's libraries, and a handler that must last until exit.
target_link_options(plait_java PRIVATE LINKER:--as-needed LINKER:-z,initfirst LINKER:-z,nodelete)
set_property(TARGET plait_java APPEND PROPERTY INSTALL_RPATH $ORIGIN)
set_property(TARGET plait_java PROPERTY SOVERSION ${PROJECT_VERSION_MAJOR}) # cpack warns of a library without one

install(TARGETS plait_java LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES $<TARGET_PROPERTY:plait_jar,JAR_FILE> TYPE LIB)
