/* The helper's closed list of requests, served as a mapped account. */
#pragma once

/* Returns when the gateway closes the socket, or sends what is no message. */
void requests_serve(int socket, const char *spool);
