def set_up(computer):
    computer.write("~/notes/todo.txt", "Buy milk.\n")
