"""All that a plan learns from this machine. Each question is asked once, when it is first needed."""
