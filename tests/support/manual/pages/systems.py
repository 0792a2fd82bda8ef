def set_up(computer):
    computer.move_in()
