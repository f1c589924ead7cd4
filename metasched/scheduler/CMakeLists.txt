add_library(scheduler STATIC answers.c scheduler.c)
target_link_libraries(scheduler PUBLIC store PRIVATE engine policies)
