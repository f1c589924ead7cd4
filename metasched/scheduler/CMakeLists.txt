add_library(scheduler STATIC agenda.c answers.c figures.c scheduler.c)
target_link_libraries(scheduler PUBLIC store PRIVATE engine policies)
