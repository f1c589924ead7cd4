add_library(value STATIC ahp.c appraisal.c criteria.c figure.c scores.c sheet.c)
target_link_libraries(value PUBLIC common)
unit_test(value value engine policies)
