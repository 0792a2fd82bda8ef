"""Says why a server does not work on this machine, or in one of its clients."""
