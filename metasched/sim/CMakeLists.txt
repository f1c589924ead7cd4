add_library(sim STATIC chart.c metrics.c replay.c report.c sim.c valuation.c workload.c)
target_link_libraries(sim PUBLIC common PRIVATE engine policies value ZLIB::ZLIB)
