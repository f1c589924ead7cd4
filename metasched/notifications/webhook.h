/* The secret that a webhook's calls are signed with. */
#pragma once

/* "whsec_", and a random key in base64. */
char *webhook_new_secret(void);
