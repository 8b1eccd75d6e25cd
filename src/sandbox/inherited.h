/* The descriptors that a wrapper holds only so that the command can inherit them.
 *
 * A pipe's other end sees no end of file while any copy is open, so each wrapper lets go of its
 * own once the command has started. They are the ones that are not close-on-exec. */
#pragma once

/* Fills each closed standard stream, so that no file of the caller's own gets its number. The
 * command still finds it closed. */
void inherited_reserve_streams(void);

/* Replaces a standard stream with one on which reading and writing fail. */
void inherited_drop_stream(int stream);

/* Closes all but the standard streams. */
void inherited_drop_others(void);
