client_sources = files()
supervisor_sources = files()
