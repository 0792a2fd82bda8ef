PRINT_HEADERS = """#!/bin/sh
echo '{"Authorization": "Bearer short-lived-token"}'
"""


def set_up(computer):
    computer.program("op", "#!/bin/sh\nexit 1\n")  # The page only records the command.
    computer.write("~/bin/print-headers", PRINT_HEADERS).chmod(0o755)
