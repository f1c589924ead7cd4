add_library(policies STATIC
  ageing.c backfill.c budgets.c busy.c data.c fairshare.c lineup.c orders.c placement.c preempt.c queues.c
  reservations.c value.c)
target_link_libraries(policies PUBLIC common PRIVATE ${CMAKE_DL_LIBS})
unit_test(engine engine policies)
unit_test(properties engine policies)
unit_test(short_cuts engine policies)
unit_test(booked_room engine policies)
unit_test(data_policy engine policies)
unit_test(licences engine policies)
