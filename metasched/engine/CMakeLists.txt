add_library(engine STATIC engine.c queue.c)
target_link_libraries(engine PUBLIC info_service)
