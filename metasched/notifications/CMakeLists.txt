add_library(notifications STATIC courier.c mail.c outlets.c parcel.c targets.c webhook.c wording.c)
target_link_libraries(notifications PUBLIC store)
