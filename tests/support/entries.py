"""What the tests of references and of masking share."""

from hypothesis import strategies as st


def config_of(mcpctl, *flags):
    return mcpctl("get", "a", "--json", *flags).json["config"]


fragments = st.sampled_from([*"${}<>:-=A_ \\\"'@/", "${", "$<", ":-", "secret:", "token", "://", "\ufffc"])
texts = st.lists(fragments, max_size=14).map("".join)
