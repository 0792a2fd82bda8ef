def set_up(computer):
    (computer.home / ".cursor").rmdir()
