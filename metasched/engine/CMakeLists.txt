add_library(engine STATIC
  census.c cycle.c desk.c engine.c explain.c forecast.c heap.c lending.c locality.c parking.c planner.c queue.c
  room.c shares.c sieve.c turns.c verbs.c)
target_link_libraries(engine PUBLIC info_service)
install(FILES policy.h DESTINATION include/gridspan COMPONENT plugins)

# The example sees nothing of Gridspan but the header, as it is installed.
if(GRIDSPAN_TESTS)
  configure_file(policy.h ${PROJECT_BINARY_DIR}/include/gridspan/policy.h COPYONLY)
  add_library(spare_gpus MODULE ${PROJECT_SOURCE_DIR}/docs/examples/plugin/spare_gpus.c)
  target_include_directories(spare_gpus PRIVATE ${PROJECT_BINARY_DIR}/include)
endif()
