/* Setting up the tool behind a built-in driver. */
#pragma once

#include "cve/tool.h"

/* The config entry for a tool in folder, or in its usual place if that is NULL. */
json_object *install_entry(const Settings *settings, const Driver *driver, const char *folder,
                           const char *weir);
/* Fetches what can be fetched without root, unless it is there, and then checks that the tool
 * could start. */
bool install_tool(const Settings *settings, const Driver *driver, json_object *entry,
                  WeirError **error);
