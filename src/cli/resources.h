/* What the program arranges for its process, and the library must not. */
#ifndef SLABCORR_CLI_RESOURCES_H
#define SLABCORR_CLI_RESOURCES_H

/* A closed one would hand its number to the next file, and messages would be written into that. */
void resources_hold_standard_streams(void);

/* At a limit on file size, a write then fails with a message and does not end the process. */
void resources_survive_size_limit(void);

/* Raises the limit on open files, and lets inputs be mapped by handling SIGBUS. Any other SIGBUS
 * goes to the handler that was in place, so call it once, after MPI has set its own. */
void resources_prepare_for_reading(void);

#endif
