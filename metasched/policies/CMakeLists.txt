add_library(policies STATIC arrival.c least_loaded.c)
target_link_libraries(policies PUBLIC engine)
unit_test(engine policies)
