/* The thread that removes what retention no longer keeps, on a connection of its own. */
#pragma once

struct housekeeper;

struct housekeeper *housekeeper_start(const char *database);

/* Waits for the batch in hand, and frees it. */
void housekeeper_stop(struct housekeeper *housekeeper);
