add_library(cli_up STATIC account.c apps.c centre.c down.c launch.c layout.c part.c plan.c
  postgres.c restore.c sites.c up.c)
target_link_libraries(cli_up PUBLIC cli)
