def set_up(computer):
    computer.run("mcpctl add database --scope project -e DB_HOST=db.example.com -- npx -y my-db-server")
    computer.run("mcpctl set database launcher=true")
    computer.move_in()
    computer.run("git add .")
