add_library(info_service STATIC
  allot.c caps.c enclave.c fit.c ledger.c occupancy.c prospects.c reservation.c run.c site.c timeline.c whereabouts.c)
target_link_libraries(info_service PUBLIC common)
unit_test(fit info_service)
