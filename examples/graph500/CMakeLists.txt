add_executable(graph500 edges.c job.c main.c report.c search.c validate.c)
target_link_libraries(graph500 PRIVATE plait::plait m)
