"""What each page needs beyond the common machine. tests/real/test_manual.py says how it is used."""
