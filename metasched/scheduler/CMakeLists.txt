add_library(scheduler STATIC scheduler.c)
target_link_libraries(scheduler PUBLIC store PRIVATE engine policies)
