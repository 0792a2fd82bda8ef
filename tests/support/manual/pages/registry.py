from support.registry import npm_package, server_json


def set_up(computer):
    package = npm_package(
        environmentVariables=[
            {"name": "NOTES_TOKEN", "isRequired": True, "isSecret": True},
            {"name": "NOTES_FOLDER"},
        ],
        packageArguments=[{"type": "named", "name": "--read-only", "format": "boolean"}],
    )
    remote = {"type": "streamable-http", "url": "https://notes.example.com/mcp"}
    computer.registry.publish(server_json(packages=[package], remotes=[remote]))
    computer.registry.publish(server_json("org.old/notes", "0.3.0", "Notes in a folder."), "deprecated")
