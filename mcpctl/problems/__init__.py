"""The rules that say what is wrong, for every command that judges: pure functions of facts and a plan."""
