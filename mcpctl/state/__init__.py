"""What is declared and decided on this machine: config files, locks, trust, profiles and renames."""
