/* Where the parts of weir that go with this program are. */
#pragma once

/* NULL if it is not near, so that the library's default applies. */
char *cli_supervisor_path(void);

/* An absolute path, or NULL after printing why not. */
char *cli_engine_directory(void);
