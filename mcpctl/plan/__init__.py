"""What a sync would do, as pure functions of a state and facts. Nothing here reads or writes by itself."""
