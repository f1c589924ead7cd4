add_library(engine STATIC cycle.c engine.c explain.c forecast.c heap.c queue.c shares.c verbs.c)
target_link_libraries(engine PUBLIC info_service)
install(FILES policy.h DESTINATION include/gridspan COMPONENT plugins)
