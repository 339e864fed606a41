"""Having the system start the filter: one module for each kind of service manager."""
